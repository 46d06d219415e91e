"""PyTorch's functions on the tape. A rule has the name and the arguments of its function."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import tape
from ..tape._tensor import whole_index
from ._values import Value, elementwise

RULES: dict[str, Callable[..., Any]] = {}
VIEWS: set[str] = set()
"""The functions whose results may share their values with their first argument."""
Rule = TypeVar("Rule", bound=Callable[..., Any])


class Unsupported(Exception):
    """Its text follows the name of the function."""


def rule(*names: str, is_view: bool = False) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        VIEWS.update(names if is_view else ())
        return function

    return register


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unsupported(otherwise)


def listed(arguments: Sequence[Any]) -> list[Any]:
    """Many functions take either several numbers or one list of them."""
    return list(arguments[0] if len(arguments) == 1 and isinstance(arguments[0], Sequence) else arguments)


def clamp(x: tape.Tensor, low: Any, high: Any) -> tape.Tensor:
    x = x if low is None else tape.where(x < low, low, x)
    return x if high is None else tape.where(x > high, high, x)


def gelu(x: tape.Tensor, approximate: str = "none") -> tape.Tensor:
    if approximate == "none":
        return tape.gelu(x)
    return x * (math.sqrt(8 / math.pi) * x * (1 + 0.044715 * x.square())).sigmoid()


def hardtanh(x: tape.Tensor, min_val: float = -1, max_val: float = 1) -> tape.Tensor:
    return tape.where(x > min_val, tape.where(x < max_val, x, max_val), min_val)


OF_EACH_VALUE: dict[str, Callable[..., tape.Tensor]] = {
    **{
        name: getattr(tape.Tensor, name)
        for name in "abs square sqrt exp log sin cos tanh sigmoid silu relu detach".split()
    },
    "neg": operator.neg,
    "rsqrt": lambda x: 1 / x.sqrt(),
    "reciprocal": lambda x: 1 / x,
    "leaky_relu": lambda x, negative_slope=0.01: tape.leaky_relu(x, negative_slope),
    "elu": tape.elu,
    "selu": lambda x: 1.0507009873554805 * tape.elu(x, 1.6732632423543772),
    "gelu": gelu,
    "softplus": lambda x, beta=1, threshold=20: tape.where(beta * x > threshold, x, tape.softplus(beta * x) / beta),
    "mish": lambda x: x * tape.softplus(x).tanh(),
    "softsign": lambda x: x / (1 + x.abs()),
    "hardtanh": hardtanh,
    "relu6": lambda x: hardtanh(x, 0, 6),
    "invert": lambda x: 1 - x,
}
OF_TWO_VALUES: dict[str, Callable[..., tape.Tensor]] = {
    "add radd": operator.add,
    "sub subtract": operator.sub,
    "rsub": lambda a, b: b - a,
    "mul multiply rmul and": operator.mul,
    "div divide truediv true_divide": operator.truediv,
    "rdiv rtruediv": lambda a, b: b / a,
    "pow": operator.pow,
    "rpow": lambda a, b: b**a,
    "maximum": tape.maximum,
    "minimum": tape.minimum,
    "lt": operator.lt,
    "gt": operator.gt,
    "le": lambda a, b: 1 - (a > b),
    "ge": lambda a, b: 1 - (a < b),
    "eq": tape.equal,
}


def _of_each(function: Callable[..., tape.Tensor], x: Value, *numbers: Any, **options: Any) -> Value:
    return x.map(lambda stored: function(stored, *numbers, **options))


for _name, _function in OF_EACH_VALUE.items():
    rule(_name)(partial(_of_each, _function))
for _names, _function in OF_TWO_VALUES.items():
    rule(*_names.split())(partial(elementwise, _function))
rule("where")(partial(elementwise, tape.where))


@rule("clamp", "clip")
def _clamp(x: Value, min: Any = None, max: Any = None) -> Value:
    return elementwise(clamp, x, min, max)


@rule("prelu")
def _prelu(x: Value, weight: Value) -> Value:
    return elementwise(tape.leaky_relu, x, weight.reshaped((*weight.shape, *[1] * (x.ndim - 2))))


@rule("contiguous", "float", "double", "type_as", "cpu", "to", is_view=True)
def _unchanged(x: Value, *arguments: Any, **options: Any) -> Value:
    types = [kind for kind in (*arguments, *options.values()) if hasattr(kind, "is_floating_point")]
    require(all(kind.is_floating_point for kind in types), "to a type that is not floating-point")
    return x


rule("clone")(_unchanged)


def _over_axes(function: Callable[..., tape.Tensor], x: Value, dim: Any = None, keepdim: bool = False) -> Value:
    axes = [range(x.ndim)[axis] for axis in (range(x.ndim) if dim is None else listed([dim]))]
    result = x.map(lambda stored: function(stored, [x.place(axis) for axis in axes], keep=True))
    return result if keepdim else result.reshaped([n for axis, n in enumerate(x.shape) if axis not in axes])


rule("sum")(partial(_over_axes, tape.Tensor.sum))
rule("mean")(partial(_over_axes, tape.Tensor.mean))
rule("amax")(partial(_over_axes, tape.Tensor.max))
rule("amin")(partial(_over_axes, lambda x, axes, keep: -(-x).max(axes, keep=keep)))


@rule("max")
def _max(x: Value, other: Any = None, **options: Any) -> Value:
    require(not options and not isinstance(other, int), "along an axis, which also gives indices; use amax")
    return RULES["amax"](x) if other is None else elementwise(tape.maximum, x, other)


@rule("min")
def _min(x: Value, other: Any = None, **options: Any) -> Value:
    require(not options and not isinstance(other, int), "along an axis, which also gives indices; use amin")
    return RULES["amin"](x) if other is None else elementwise(tape.minimum, x, other)


@rule("var")
def _var(x: Value, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None) -> Value:
    mean = _over_axes(tape.Tensor.mean, x, dim, True)
    total = _over_axes(tape.Tensor.sum, elementwise(lambda a, b: (a - b).square(), x, mean), dim, keepdim)
    return total.map(
        lambda sums: sums / (x.stored.size // sums.size - (unbiased if correction is None else correction))
    )


rule("std")(lambda *arguments, **options: _var(*arguments, **options).map(tape.Tensor.sqrt))
rule("softmax")(lambda x, dim, dtype=None, _stacklevel=0: x.map(lambda stored: tape.softmax(stored, x.place(dim))))


def _loss(
    penalty: Callable[..., tape.Tensor], x: Value, target: Value, reduction: str = "mean", **options: Any
) -> Value:
    given = {name: option for name, option in options.items() if option is not None}
    each = elementwise(lambda a, b: penalty(a - b, **given), x, target)
    return each if reduction == "none" else RULES[reduction](each)


def _huber(error: tape.Tensor, delta: float = 1) -> tape.Tensor:
    slope = clamp(error, -delta, delta).detach()
    return slope * (error - 0.5 * slope)


rule("mse_loss")(partial(_loss, tape.Tensor.square))
rule("l1_loss")(partial(_loss, tape.Tensor.abs))
rule("huber_loss")(partial(_loss, _huber))
rule("smooth_l1_loss")(partial(_loss, lambda error, beta=1: _huber(error, beta) / beta))


@rule("matmul", "mm", "bmm")
def _matmul(a: Value, b: Value) -> Value:
    if b.ndim == 1:
        return Value.plain((a.in_order() @ b.in_order()[:, None])[..., 0])
    return Value.plain(a.in_order() @ b.in_order())


@rule("permute", is_view=True)
def _permute(x: Value, *axes: Any, dims: Any = None) -> Value:
    return x.permuted(listed(axes) if dims is None else dims)


@rule("transpose", "swapaxes", "mT", "t", is_view=True)
def _transpose(x: Value, dim0: int = -2, dim1: int = -1) -> Value:
    axes = list(range(x.ndim))
    axes[dim0], axes[dim1] = axes[dim1], axes[dim0]
    return x.permuted(axes)


rule("T", is_view=True)(lambda x: x.permuted(range(x.ndim)[::-1]))


@rule("movedim", "moveaxis", is_view=True)
def _movedim(x: Value, source: Any, destination: Any) -> Value:
    axes = [axis for axis in range(x.ndim) if axis not in [range(x.ndim)[moved] for moved in listed([source])]]
    for place, axis in sorted(zip((range(x.ndim)[to] for to in listed([destination])), listed([source]), strict=True)):
        axes.insert(place, axis)
    return x.permuted(axes)


def _positions(x: Value, axis: int, positions: range | Sequence[int]) -> Value:
    if isinstance(positions, range):
        return x.map(lambda stored: stored.part(x.place(axis), positions))
    return x.map(lambda stored: stored.take(positions, x.place(axis)))


@rule("getitem", is_view=True)
def _getitem(x: Value, index: Any) -> Value:
    parts = whole_index(index, x.ndim)
    lists = [part for part in parts if isinstance(part, list | np.ndarray)]
    require(not any(isinstance(part, Value) for part in parts), "with an index that is computed")
    require(len(lists) < 2 and all(np.ndim(own) == 1 for own in lists), "with more than one list of positions")
    axis, shape = 0, list[int]()
    for part in parts:
        if part is None:
            shape.append(1)
            continue
        every = range(x.shape[axis])
        chosen = np.arange(len(every))[part].tolist() if isinstance(part, list | np.ndarray) else every[part]
        x = _positions(x, axis, range(chosen, chosen + 1) if isinstance(chosen, int) else chosen)
        shape += [] if isinstance(chosen, int) else [len(chosen)]
        axis += 1
    return x.reshaped(shape)


rule("narrow", is_view=True)(lambda x, dim, start, length: _positions(x, dim, range(x.shape[dim])[start:][:length]))


@rule("split", is_view=True)
def _split(x: Value, split_size: Any, dim: int = 0) -> tuple[Value, ...]:
    length = x.shape[dim]
    starts = (
        list(range(0, length, split_size)) if isinstance(split_size, int) else np.cumsum([0, *split_size[:-1]]).tolist()
    )
    return tuple(_positions(x, dim, range(a, b)) for a, b in zip(starts, [*starts[1:], length], strict=True))


rule("chunk", is_view=True)(lambda x, chunks, dim=0: _split(x, math.ceil(x.shape[dim] / chunks), dim))


@rule("unbind", is_view=True)
def _unbind(x: Value, dim: int = 0) -> tuple[Value, ...]:
    return tuple(_getitem(x, (*[slice(None)] * range(x.ndim)[dim], k)) for k in range(x.shape[dim]))


@rule("cat", "concat", "concatenate")
def _cat(tensors: Sequence[Value], dim: int = 0) -> Value:
    order = max(tensors, key=lambda x: x.stored.size).order
    return Value(tape.concatenate([x.in_order(order) for x in tensors], order.index(range(len(order))[dim])), order)


@rule("stack")
def _stack(tensors: Sequence[Value], dim: int = 0) -> Value:
    shape, axis = tensors[0].shape, range(tensors[0].ndim + 1)[dim]
    return _cat([x.reshaped((*shape[:axis], 1, *shape[axis:])) for x in tensors], axis)


@rule("flip")
def _flip(x: Value, *axes: Any, dims: Any = None) -> Value:
    for axis in listed(axes if dims is None else [dims]):
        x = _positions(x, axis, range(x.shape[axis])[::-1])
    return x


@rule("roll")
def _roll(x: Value, shifts: Any, dims: Any) -> Value:
    for shift, axis in zip(listed([shifts]), listed([dims]), strict=True):
        x = _positions(x, axis, np.roll(np.arange(x.shape[axis]), shift).tolist())
    return x


@rule("repeat")
def _repeat(x: Value, *counts: Any) -> Value:
    times = listed(counts)
    x = x.reshaped((*[1] * (len(times) - x.ndim), *x.shape))
    given = x.shape
    x = expanded(x, [count if n == 1 else n for n, count in zip(given, times, strict=True)])
    for axis, count in enumerate(times):
        x = _cat([x] * count, axis) if count > 1 and given[axis] > 1 else x
    return x


def expanded(x: Value, shape: Sequence[int]) -> Value:
    x = x.reshaped((*[1] * (len(shape) - x.ndim), *x.shape))
    return x.map(lambda stored: stored.broadcast_to(*(shape[axis] for axis in x.order)))


OF_SHAPES: dict[str, Callable[[Value, Sequence[int]], Value]] = {
    **dict.fromkeys("view reshape flatten unflatten squeeze unsqueeze view_as reshape_as".split(), Value.reshaped),
    **dict.fromkeys(("expand", "expand_as", "broadcast_to"), expanded),
}
"""The views whose shapes PyTorch works out."""
