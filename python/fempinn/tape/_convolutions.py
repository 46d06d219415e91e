"""Every convolution as the one that the library has: in three dimensions, with an odd kernel that is centred.

The weights are rearranged to suit it. An array of `taps` has the place of each one among them, or -1 for a zero.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from ._layers import Sizes, by_axis, pad
from ._tensor import Tensor, apply

Taps: TypeAlias = NDArray[np.int64]


def convolve(
    image: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    stride: Sizes = 1,
    padding: Sizes | None = None,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """The cross-correlation of [B, ..., inputs] with weights [outputs, ..., inputs / groups].

    The padding is of zeros, and by default keeps the extents at a stride of 1. For other kinds, `pad` the image.
    """
    taps = _taps_of(weights, image, dilation, groups)
    if len(image._channel_parts) == 2 and groups == 1 and image.size > 8 * weights.size:
        # A skip connection is convolved where it lies, so neither the joined image nor its gradient is ever made.
        first, second = image._channel_parts
        own = partial(convolve, stride=stride, padding=padding, dilation=dilation)
        split, axis = first.shape[-1], weights.ndim - 1
        return own(first, weights.part(axis, range(split)), bias) + own(
            second, weights.part(axis, range(split, weights.shape[-1]))
        )
    kernel = taps.shape[1:-1]
    margins = [((k - 1) // 2, k // 2) for k in kernel] if padding is None else [(n, n) for n in by_axis(padding, image)]
    return _correlated(image, weights, bias, taps, by_axis(stride, image), margins)


def convolve_transposed(
    image: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    dilation: Sizes = 1,
) -> Tensor:
    """For weights [outputs, ..., inputs]: each point q adds tap t to the point stride q + t - padding of the result."""
    taps = _taps_of(weights, image, dilation, 1)
    steps, outputs = by_axis(stride, image), weights.shape[0]
    margins, extents = list[tuple[int, int]](), list[int]()
    options = zip(steps, by_axis(padding, image), by_axis(output_padding, image), strict=True)
    # The points of the result that have one remainder by the stride are a plain convolution, in channels apart.
    for axis, (step, margin, extra) in reversed(list(enumerate(options, 1))):
        length, kernel = image.shape[axis], taps.shape[axis]
        extents.insert(0, (length - 1) * step + kernel - 2 * margin + extra)
        first, last = max((kernel - 1 - margin) // step, 0), -((step - 1 + margin) // step)
        places = step * np.arange(first, last - 1, -1) + margin
        taps = np.concatenate([_taken(taps, places + remainder, axis) for remainder in range(step)])
        margins.insert(0, (first, max(math.ceil(extents[0] / step) - length - last, 0)))
    result = _correlated(image, weights, None, taps, [1] * len(steps), margins)

    counts = result.shape[1:-1]
    for axis, step in enumerate(steps):
        later, tail = math.prod(counts[axis + 1 :]), math.prod(steps[axis + 1 :]) * outputs
        result = result.reshape(-1, later, step, tail).permute(0, 2, 1, 3)
    result = result.reshape(image.shape[0], *(n * step for n, step in zip(counts, steps, strict=True)), outputs)
    for axis, extent in enumerate(extents, 1):
        result = result.part(axis, range(extent))
    return result if bias is None else result + bias


def _taken(taps: Taps, places: Taps, axis: int) -> Taps:
    """Places beyond the kernel give zeros."""
    longer = np.insert(taps, taps.shape[axis], -1, axis)
    return longer.take(np.where((places >= 0) & (places < taps.shape[axis]), places, -1), axis)


def _taps_of(weights: Tensor, image: Tensor, dilation: Sizes, groups: int) -> Taps:
    if weights.ndim != image.ndim or weights.shape[-1] * groups != image.shape[-1]:
        raise InputError(
            f"a convolution of {weights.shape[-1] * groups} channels along {weights.ndim - 2} axes is given "
            f"{image.shape[-1]} channels along {image.ndim - 2}"
        )
    taps: Taps = np.arange(weights.size).reshape(weights.shape)
    for axis, gap in enumerate(by_axis(dilation, image), 1):
        places, between = np.divmod(np.arange((taps.shape[axis] - 1) * gap + 1), gap)
        taps = _taken(taps, np.where(between, -1, places), axis)
    inputs = np.arange(image.shape[-1])
    blocks = np.split(taps, groups)
    return np.concatenate([_taken(block, inputs - k * weights.shape[-1], -1) for k, block in enumerate(blocks)])


def _correlated(
    image: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    taps: Taps,
    steps: Sequence[int],
    margins: Sequence[tuple[int, int]],
) -> Tensor:
    lengths, kernel = image.shape[1:-1], taps.shape[1:-1]
    counts = [(n + sum(m) - k) // s + 1 for n, m, k, s in zip(lengths, margins, kernel, steps, strict=True)]
    if min(counts) < 1:
        raise InputError(f"a kernel of {list(kernel)} is larger than the image of {list(lengths)} and its padding")
    shared = {step for step, length, count in zip(steps, lengths, counts, strict=True) if length * count > 1}
    stride, wanted = shared.pop() if len(shared) == 1 else 1, []
    for axis, (length, count, step, (margin, _)) in enumerate(zip(lengths, counts, steps, margins, strict=True), 1):
        size = taps.shape[axis]
        if length * count == 1:
            taps = _taken(taps, np.array([margin]), axis)
            wanted.append(range(1))
            continue
        shift = int(size % 2 == 0 and margin < size // 2)
        taps = _taken(taps, np.arange(size | 1) - shift, axis)
        lead = size // 2 - shift - margin
        first = max(math.ceil(lead / stride), 0)
        wanted.append(range(first, first + (count - 1) * (step // stride) + 1, step // stride))
        before = stride * first - lead
        image = pad(image, axis, before, max(stride * wanted[-1][-1] + 1 - length - before, 0))

    if taps.size != weights.size or (taps.ravel() != np.arange(taps.size)).any():
        weights = weights.reshape(-1).take(taps, 0)
    units = [1] * (5 - image.ndim)
    operands = [
        image.reshape(image.shape[0], *units, *image.shape[1:]),
        weights.reshape(len(taps), *units, *taps.shape[1:]),
    ]
    result = apply("convolve", operands if bias is None else [*operands, bias], [stride])
    result = result.reshape(image.shape[0], *result.shape[1 + len(units) :])
    for axis, positions in enumerate(wanted, 1):
        result = result.part(axis, positions)
    return result
