"""The rules for the functions of torch.nn's layers."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from .. import tape
from ..tape._layers import by_axis
from ._rules import require, rule
from ._values import Value, channels_last, elementwise


def _stored(x: Value | None) -> tape.Tensor | None:
    return None if x is None else x.stored


def _scaled(x: Value, weight: Value | None, bias: Value | None, *, by_channel: bool = True) -> Value:
    for function, operand in ((tape.Tensor.__mul__, weight), (tape.Tensor.__add__, bias)):
        if operand is not None:
            x = elementwise(function, x, operand.reshaped((*operand.shape, *[1] * (x.ndim - 2) * by_channel)))
    return x


def transposed_order(axes: int) -> tuple[int, ...]:
    return (1, *range(2, axes), 0)


@rule("conv1d", "conv2d", "conv3d")
def _convolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Value:
    require(x.ndim == weight.ndim, f"of {weight.ndim - 2} axes on a tensor of {list(x.shape)}")
    margins = None if padding == "same" else 0 if padding == "valid" else padding
    weights = weight.in_order(channels_last(weight.ndim))
    options = {"stride": stride, "padding": margins, "dilation": dilation, "groups": groups}
    return x.as_image(lambda image: tape.convolve(image, weights, _stored(bias), **options))


@rule("conv_transpose1d", "conv_transpose2d", "conv_transpose3d")
def _transposed_convolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Value:
    require(x.ndim == weight.ndim, f"of {weight.ndim - 2} axes on a tensor of {list(x.shape)}")
    require(groups == 1, "with groups")
    weights = weight.in_order(transposed_order(weight.ndim))
    options = {"stride": stride, "padding": padding, "output_padding": output_padding, "dilation": dilation}
    return x.as_image(lambda image: tape.convolve_transposed(image, weights, _stored(bias), **options))


@rule("linear")
def _linear(x: Value, weight: Value, bias: Value | None = None) -> Value:
    order = (*(axis for axis in x.order if axis != x.ndim - 1), x.ndim - 1)
    return Value(tape.linear(x.in_order(order), weight.in_order(), _stored(bias)), order)


@rule("pad")
def _pad(x: Value, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Value:
    for place, (before, after) in enumerate(zip(pad[::2], pad[1::2], strict=True)):
        x = x.map(partial(tape.pad, axis=x.place(-1 - place), before=before, after=after, mode=mode, value=value or 0))
    return x


def _pool(axes: int, kind: str, x: Value, size: Any, stride: Any, padding: Any, ceil_mode: bool) -> Value:
    require(x.ndim == axes + 2, f"on a tensor of {list(x.shape)}")
    require(not ceil_mode, "with ceil_mode")
    return x.as_image(lambda image: tape.pool(image, size, kind, stride=stride or None, padding=padding))


def _max_pool(
    axes: int,
    x: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Value:
    require(set(by_axis(dilation, x.stored)) == {1} and not return_indices, "with a dilation or with indices")
    return _pool(axes, "max", x, kernel_size, stride, padding, ceil_mode)


def _mean_pool(
    axes: int,
    x: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    counts_all = count_include_pad or not any(by_axis(padding, x.stored))
    require(counts_all and divisor_override is None, "with another divisor than the size of its window")
    return _pool(axes, "mean", x, kernel_size, stride, padding, ceil_mode)


def _adaptive_pool(axes: int, kind: str, x: Value, output_size: Any, return_indices: bool = False) -> Value:
    sizes = [divmod(n, count or n) for n, count in zip(x.shape[2:], by_axis(output_size, x.stored), strict=True)]
    require(not any(rest for _, rest in sizes) and not return_indices, "with windows of unequal sizes, or with indices")
    return _pool(axes, kind, x, [size for size, _ in sizes], None, 0, False)


for _axes in (1, 2, 3):
    rule(f"max_pool{_axes}d")(partial(_max_pool, _axes))
    rule(f"avg_pool{_axes}d")(partial(_mean_pool, _axes))
    rule(f"adaptive_max_pool{_axes}d")(partial(_adaptive_pool, _axes, "max"))
    rule(f"adaptive_avg_pool{_axes}d")(partial(_adaptive_pool, _axes, "mean"))


@rule("interpolate")
def _interpolate(
    x: Value,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Value:
    require((mode == "nearest" or mode.endswith("linear")) and not antialias, f"in the mode {mode}, or with antialias")
    if size is None:
        extents = [n * factor for n, factor in zip(x.shape[2:], by_axis(scale_factor, x.stored), strict=True)]
        size = [math.floor(extent) for extent in extents]
        require(size == extents or recompute_scale_factor, "by a factor that gives no whole extent; give the size")
    kind = "nearest" if mode == "nearest" else "linear"
    return x.as_image(lambda image: tape.resize(image, size, kind, align_corners=bool(align_corners)))


@rule("group_norm")
def _group_norm(x: Value, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Value:
    return _scaled(x.as_image(lambda image: tape.group_norm(image, num_groups, eps)), weight, bias)


@rule("layer_norm")
def _layer_norm(
    x: Value, normalized_shape: Sequence[int], weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Value:
    axes = [x.place(-1 - axis) for axis in range(len(normalized_shape))]
    return _scaled(x.map(lambda stored: tape.normalize(stored, axes, eps)), weight, bias, by_channel=False)


@rule("instance_norm")
def _instance_norm(
    x: Value,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Value:
    require(running_mean is None, "with running statistics")
    return _group_norm(x, x.shape[1], weight, bias, eps)


@rule("batch_norm")
def _batch_norm(
    x: Value,
    running_mean: Value,
    running_var: Value,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Value:
    require(not training, "in training, where it mixes the samples of a batch; use GroupNorm, or call eval()")
    centred = _scaled(x, None, running_mean.map(lambda mean: -mean))
    return _scaled(_scaled(centred, running_var.map(lambda variance: 1 / (variance + eps).sqrt()), None), weight, bias)


@rule("dropout", "dropout1d", "dropout2d", "dropout3d", is_view=True)
def _dropout(x: Value, p: float = 0.5, training: bool = True) -> Value:
    require(p == 0 or not training, "in training; call eval()")
    return x


@rule("lstm")
def _lstm(
    x: Value,
    start: object,
    weights: Sequence[Value],
    has_biases: bool,
    layers: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Value, Value, str]:
    """The translation has seen to it that it starts from zeros. A text stands for a result that it lacks."""
    count, directions = 4 if has_biases else 2, 2 if bidirectional else 1
    require(len(weights) == count * directions * layers, "with proj_size")
    require(dropout == 0 or not training or layers == 1, "with dropout in training")
    order = (1, 0, 2) if batch_first else (0, 1, 2)
    sequence, ends = x.in_order(order), []
    for layer in range(layers):
        results = []
        for direction in range(directions):
            first = count * (directions * layer + direction)
            inward, recurrent, *biases = (weight.in_order() for weight in weights[first : first + count])
            bias = biases[0] + biases[1] if biases else tape.full(inward.shape[:1], 0, inward)
            hidden = tape.lstm(sequence[::-1] if direction else sequence, inward, recurrent, bias)
            ends.append(hidden[-1:])
            results.append(hidden[::-1] if direction else hidden)
        sequence = tape.concatenate(results, 2)
    return Value(sequence, order), Value.plain(tape.concatenate(ends, 0)), "the last cell state of an LSTM"
