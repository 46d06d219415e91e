import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._errors import InputError

if TYPE_CHECKING:
    from ._engine import Engine

Operand: TypeAlias = "Tensor | float | NDArray[Any]"
"""A number or an array takes the type of the tensor beside it, and is constant."""
Axes: TypeAlias = int | Sequence[int] | None


def _of_one(name: str) -> Callable[["Tensor"], "Tensor"]:
    return lambda x: apply(name, [x])


def _of_two(name: str, *, is_reflected: bool = False) -> Callable[["Tensor", Operand], "Tensor"]:
    return lambda x, other: apply(name, [other, x] if is_reflected else [x, other])


class Tensor:
    """A value in a program that is being recorded. It has at most six axes, and broadcasts as in NumPy."""

    __array_ufunc__ = None
    _channel_parts: Sequence["Tensor"] = ()
    """The tensors that were concatenated along the last axis to make this one."""

    def __init__(self, engine: "Engine", native: _core.Tensor, node: int = -1) -> None:
        self.engine, self.shape, self.dtype = engine, tuple(native.shape()), native.dtype()
        self._recorded = native, node

    def _on_tape(self) -> tuple[_core.Tensor, int]:
        """The native tensor, and its place in the engine's log."""
        return self._recorded

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __repr__(self) -> str:
        return f"<fempinn.tape.{type(self).__name__} of {self.dtype} {list(self.shape)}>"

    def __bool__(self) -> bool:
        raise InputError("a tensor has no values while it is recorded, so Python cannot branch on it; use where")

    __neg__, __abs__, abs = _of_one("negate"), _of_one("abs"), _of_one("abs")
    square, sqrt, exp, log = _of_one("square"), _of_one("sqrt"), _of_one("exp"), _of_one("log")
    sin, cos, tanh = _of_one("sin"), _of_one("cos"), _of_one("tanh")
    sigmoid, silu, relu, detach = _of_one("sigmoid"), _of_one("silu"), _of_one("relu"), _of_one("detach")
    __add__, __radd__ = _of_two("add"), _of_two("add", is_reflected=True)
    __sub__, __rsub__ = _of_two("subtract"), _of_two("subtract", is_reflected=True)
    __mul__, __rmul__ = _of_two("multiply"), _of_two("multiply", is_reflected=True)
    __truediv__, __rtruediv__ = _of_two("divide"), _of_two("divide", is_reflected=True)
    __lt__, __gt__ = _of_two("less"), _of_two("less", is_reflected=True)
    __rpow__ = _of_two("pow", is_reflected=True)

    def __pow__(self, exponent: Operand) -> "Tensor":
        return self.square() if isinstance(exponent, int | float) and exponent == 2 else apply("pow", [self, exponent])

    def __matmul__(self, other: Operand) -> "Tensor":
        """[..., M, K] by [K, N], or by [..., K, N]."""
        right = as_tensor(other, self)
        if right.ndim < 3 or self.ndim < 2:
            return apply("matmul", [self, right], [0])
        batch = np.broadcast_shapes(self.shape[:-2], right.shape[:-2])
        factors = [x.broadcast_to(*batch, *x.shape[-2:]).reshape(-1, *x.shape[-2:]) for x in (self, right)]
        return apply("matmul", factors, [0]).reshape(*batch, self.shape[-2], right.shape[-1])

    def __getitem__(self, index: Any) -> "Tensor":
        """Whole numbers, slices, None and the ellipsis."""
        x, axis, shape = self, 0, list[int]()
        for part in whole_index(index, self.ndim):
            if part is None:
                shape.append(1)
                continue
            if not isinstance(part, slice | int | np.integer):
                raise InputError(f"a tensor takes no index of the type {type(part).__name__}; use take")
            chosen = range(self.shape[axis])[part]
            x = x.part(axis, chosen if isinstance(chosen, range) else range(chosen, chosen + 1))
            shape += [len(chosen)] if isinstance(chosen, range) else []
            axis += 1
        return x.reshape(*shape)

    def part(self, axis: int, positions: range) -> "Tensor":
        if positions == range(self.shape[axis]):
            return self
        if positions.step == 1:
            return apply("slice", [self], [axis, positions.start, positions.stop])
        return self.take(positions, axis)

    def take(self, indices: ArrayLike, axis: int) -> "Tensor":
        """The values at some positions along an axis. A position of -1 gives zeros."""
        return apply("gather", [self, self.engine.constant(np.ravel(indices), "int32")], [axis])

    def reshape(self, *shape: int) -> "Tensor":
        return self if shape == self.shape else apply("reshape", [self], shape)

    def permute(self, *axes: int) -> "Tensor":
        return self if axes == tuple(range(self.ndim)) else apply("permute", [self], axes)

    def broadcast_to(self, *shape: int) -> "Tensor":
        return self if shape == self.shape else apply("broadcast_to", [self], shape)

    def like(self, other: "Tensor") -> "Tensor":
        """The same values, in the floating-point type of another tensor."""
        return self if self.dtype == other.dtype else apply("cast", [self, other])

    def sum(self, axes: Axes = None, *, keep: bool = False) -> "Tensor":
        return self._reduced("sum", axes, keep)

    def mean(self, axes: Axes = None, *, keep: bool = False) -> "Tensor":
        return self._reduced("mean", axes, keep)

    def max(self, axes: Axes = None, *, keep: bool = False) -> "Tensor":
        """Equal extremes share the gradient."""
        return self._reduced("max", axes, keep)

    def _reduced(self, name: str, axes: Axes, keep: bool) -> "Tensor":
        chosen = list(range(self.ndim) if axes is None else [axes] if isinstance(axes, int) else axes)
        result = apply(name, [self], chosen) if chosen else self
        gone = {axis % self.ndim for axis in chosen}
        return result if keep else result.reshape(*(n for axis, n in enumerate(self.shape) if axis not in gone))


def whole_index(index: Any, axes: int) -> list[Any]:
    """Completes an index with a slice for each axis that an ellipsis, or its end, stands for."""
    parts = list(index) if isinstance(index, tuple) else [index]
    at = next((place for place, part in enumerate(parts) if part is Ellipsis), len(parts))
    if (missing := axes - sum(part is not None and part is not Ellipsis for part in parts)) < 0:
        raise InputError(f"the index has too many parts for {axes} axes")
    return [*parts[:at], *[slice(None)] * missing, *parts[at + 1 :]]


def apply(name: str, operands: Sequence[Operand], numbers: Sequence[float] = ()) -> Tensor:
    """Records one of the library's operations."""
    if (like := next((x for x in operands if isinstance(x, Tensor)), None)) is None:
        raise TypeError(f"{name} needs a tensor among its operands")
    natives, nodes = zip(*(as_tensor(x, like)._on_tape() for x in operands), strict=True)
    result = _core.apply(name, natives, numbers)
    return Tensor(like.engine, result, like.engine._note(name, nodes, numbers, math.prod(result.shape())))


def as_tensor(x: Operand, like: Tensor) -> Tensor:
    if isinstance(x, Tensor):
        return x
    return full((), float(x), like) if np.ndim(x) == 0 else like.engine.constant(x, like.dtype)


def full(shape: Sequence[int], value: float, like: Tensor) -> Tensor:
    """One value everywhere, in the type of another tensor. It takes no memory."""
    return apply("full", [like], [value, *shape])


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    joined = apply("concatenate", parts, [axis])
    joined._channel_parts = tuple(parts) if axis in (-1, joined.ndim - 1) else ()
    return joined


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    """`a` where the condition is not zero. Comparisons give 1 where they hold, and 0 elsewhere."""
    return apply("where", [condition, a, b])


def equal(a: Operand, b: Operand) -> Tensor:
    return apply("equal", [a, b])


def maximum(a: Operand, b: Operand) -> Tensor:
    return apply("maximum", [a, b])


def minimum(a: Operand, b: Operand) -> Tensor:
    return apply("minimum", [a, b])
