"""Images are channels-last, [B, ..., C], with one to three axes in between."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import numpy as np

from .._errors import InputError
from ._tensor import Tensor, apply, concatenate, full, maximum

Sizes: TypeAlias = int | Sequence[int]
"""One for all the axes of an image, or one for each."""
PAD_MODES: dict[str, Any] = {"circular": "wrap", "reflect": "reflect", "replicate": "edge"}


def by_axis(sizes: Any, image: Tensor) -> list[Any]:
    if not 3 <= image.ndim <= 5:
        raise InputError(f"an image must be [B, ..., C], with one to three axes in between, not {list(image.shape)}")
    each = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    if len(each) not in (1, image.ndim - 2):
        raise InputError(f"{sizes} does not suit an image of {image.ndim - 2} axes")
    return each * ((image.ndim - 2) // len(each))


def linear(x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """[..., inputs] to [..., outputs], for weights [outputs, inputs]."""
    product = apply("matmul", [x, weights], [1])
    return product if bias is None else product + bias


def lstm(x: Tensor, input_weights: Tensor, recurrent_weights: Tensor, bias: Tensor) -> Tensor:
    """[length, B, inputs] to [length, B, hidden], from a state of zeros. The weights are laid out as PyTorch's."""
    return apply("lstm", [x, input_weights, recurrent_weights, bias])


def pad(x: Tensor, axis: int, before: int, after: int, mode: str = "constant", value: float = 0) -> Tensor:
    """The other modes are "circular", "reflect" and "replicate". A negative width cuts values off."""
    axis %= x.ndim
    x = x.part(axis, range(max(-before, 0), x.shape[axis] + min(after, 0)))
    widths = max(before, 0), max(after, 0)
    if widths == (0, 0):
        return x
    if mode in PAD_MODES:
        return x.take(np.pad(np.arange(x.shape[axis]), widths, PAD_MODES[mode]), axis)
    if mode != "constant":
        raise InputError(f"there is no padding mode {mode!r}")
    first, last = ([full((*x.shape[:axis], n, *x.shape[axis + 1 :]), value, x)] if n else [] for n in widths)
    return concatenate([*first, x, *last], axis)


def pool(image: Tensor, size: Sizes, kind: str = "max", *, stride: Sizes | None = None, padding: Sizes = 0) -> Tensor:
    """The "max" or the "mean" over windows. A mean counts the padding as zeros."""
    if kind not in ("max", "mean"):
        raise InputError(f"a pool takes the 'max' or the 'mean', not {kind!r}")
    windows = zip(by_axis(size, image), by_axis(stride or size, image), by_axis(padding, image), strict=True)
    for axis, (width, step, margin) in enumerate(windows, 1):
        image = pad(image, axis, margin, margin, value=-math.inf if kind == "max" else 0)
        count = (image.shape[axis] - width) // step + 1
        shape = (*image.shape[:axis], count, *image.shape[axis + 1 :])
        if step == width:
            groups = image.part(axis, range(count * width)).reshape(-1, width, math.prod(shape[axis + 1 :]))
            image = (groups.max(1) if kind == "max" else groups.mean(1)).reshape(*shape)
        else:
            taps = [image.part(axis, range(tap, tap + (count - 1) * step + 1, step)) for tap in range(width)]
            image = reduce(maximum, taps) if kind == "max" else reduce(add, taps) / width
    return image


def resize(image: Tensor, extents: Sizes, mode: str = "nearest", *, align_corners: bool = False) -> Tensor:
    """By the "nearest" value or by "linear" interpolation, at the positions that PyTorch takes."""
    if mode not in ("nearest", "linear"):
        raise InputError(f"an image is resized by 'nearest' or 'linear', not {mode!r}")
    old, new = image.shape[1:-1], by_axis(extents, image)
    if mode == "nearest" and all(fine % coarse == 0 for coarse, fine in zip(old, new, strict=True)):
        units = [1] * (3 - len(old))
        fine = apply("upsample", [image.reshape(image.shape[0], *units, *image.shape[1:])], [*units, *new])
        return fine.reshape(image.shape[0], *new, image.shape[-1])
    for axis, (before, after) in enumerate(zip(old, new, strict=True), 1):
        points = np.arange(after)
        if mode == "nearest":
            image = image.take((points.astype(np.float32) * (np.float32(before) / np.float32(after))).astype(int), axis)
        elif before != after:
            at = points * (before - 1) / max(after - 1, 1) if align_corners else (points + 0.5) * before / after - 0.5
            share, lower = np.modf(np.maximum(at, 0))
            left, right = image.take(lower, axis), image.take(np.minimum(lower + 1, before - 1), axis)
            image = left + (right - left) * share.reshape(-1, *[1] * (image.ndim - axis - 1))
    return image


def normalize(x: Tensor, axes: int | Sequence[int], epsilon: float = 1e-5) -> Tensor:
    """To a mean of 0 and a variance of 1 over some axes, as in a layer norm."""
    centred = x - x.mean(axes, keep=True)
    return centred * (1 / (centred.square().mean(axes, keep=True) + epsilon).sqrt())


def group_norm(image: Tensor, groups: int, epsilon: float = 1e-5) -> Tensor:
    """The same over each sample's groups of channels."""
    batch, channels = image.shape[0], image.shape[-1]

    def group_mean(values: Tensor) -> Tensor:
        means = values.mean(1).reshape(batch, groups, -1).mean(2, keep=True)
        return means.broadcast_to(batch, groups, channels // groups).reshape(batch, 1, channels)

    points = image.reshape(batch, -1, channels)
    centred = points - group_mean(points)
    return (centred * (1 / (group_mean(centred.square()) + epsilon).sqrt())).reshape(*image.shape)
