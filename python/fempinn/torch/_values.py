"""What stands on the tape for a tensor of PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .. import tape

Order: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Value:
    """Axis k of the `stored` tensor is PyTorch's axis order[k]. Values move only when an operation needs them to."""

    stored: tape.Tensor
    order: Order

    @staticmethod
    def plain(tensor: tape.Tensor) -> "Value":
        return Value(tensor, tuple(range(tensor.ndim)))

    @property
    def ndim(self) -> int:
        return len(self.order)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored.shape[self.place(axis)] for axis in range(self.ndim))

    def place(self, axis: int) -> int:
        """The place of one of PyTorch's axes among the stored ones."""
        return self.order.index(range(self.ndim)[axis])

    def in_order(self, order: Sequence[int] | None = None) -> tape.Tensor:
        return self.stored.permute(*map(self.place, range(self.ndim) if order is None else order))

    def map(self, function: Callable[[tape.Tensor], tape.Tensor]) -> "Value":
        """Applies a function that keeps the number of axes."""
        return Value(function(self.stored), self.order)

    def as_image(self, function: Callable[[tape.Tensor], tape.Tensor]) -> "Value":
        """Applies a function of a channels-last image."""
        return Value(function(self.in_order(channels_last(self.ndim))), channels_last(self.ndim))

    def permuted(self, axes: Sequence[int]) -> "Value":
        axes = [range(self.ndim)[axis] for axis in axes]
        return Value(self.stored, tuple(axes.index(axis) for axis in self.order))

    def reshaped(self, shape: Sequence[int]) -> "Value":
        if tuple(shape) == self.shape:
            return self
        old, new = ([axis for axis, extent in enumerate(own) if extent != 1] for own in (self.shape, shape))
        if [self.shape[axis] for axis in old] != [shape[axis] for axis in new]:
            return Value.plain(self.in_order().reshape(*shape))
        units = [axis for axis in range(len(shape)) if axis not in new]
        order = (*units, *(new[old.index(axis)] for axis in self.order if axis in old))
        return Value(self.stored.reshape(*(shape[axis] for axis in order)), order)


def channels_last(axes: int) -> Order:
    return (0, *range(2, axes), 1)


def elementwise(function: Callable[..., tape.Tensor], *operands: Any) -> Value:
    """The operands broadcast, and take the order of the one that has the most axes longer than 1."""
    values = [x for x in operands if isinstance(x, Value)]
    axes = len(np.broadcast_shapes(*(x.shape for x in values)))
    widened = [x.reshaped((*[1] * (axes - x.ndim), *x.shape)) if isinstance(x, Value) else x for x in operands]
    leader = max((x for x in widened if isinstance(x, Value)), key=lambda x: sum(n > 1 for n in x.shape))
    return Value(function(*(x.in_order(leader.order) if isinstance(x, Value) else x for x in widened)), leader.order)
