"""From whatever NumPy can read to the arrays and numbers that the library takes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError


def real_array(name: str, values: ArrayLike, *shapes: str, sizes: Mapping[str, int] = {}) -> NDArray[Any]:
    """The values in one of the shapes, such as "S, N, 3". A letter that `sizes` lacks stands for any length from 1.

    An array of float32 or float64 is not copied, whatever its strides. Masked values become NaN.
    """
    try:
        array = np.asanyarray(values)
    except ValueError as error:
        raise InputError(f"{name} is not an array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, but its dtype is {array.dtype}")

    def fits(axes: list[str]) -> bool:
        return len(axes) == array.ndim and all(
            0 < length == (int(axis) if axis.isdigit() else sizes.get(axis, length))
            for axis, length in zip(axes, array.shape, strict=True)
        )

    if not any(fits(shape.replace(",", " ").split()) for shape in shapes):
        expected = " or ".join(f"[{shape}]" if shape else "one value" for shape in shapes)
        known = "".join(f", with {letter} = {size}" for letter, size in sizes.items() if letter in expected)
        raise InputError(f"{name} has the shape {list(array.shape)}; expected {expected}{known}")
    floats = np.require(array, np.float32 if array.dtype == np.float32 else np.float64, ["ALIGNED"])
    return np.asarray(np.ma.filled(floats, np.nan))


def index_set(name: str, members: ArrayLike, count: int) -> NDArray[np.int64]:
    """A constant array of rows below `count`, in ascending order and without repeats. A mask gives its true rows."""
    given = np.asarray(members)
    if given.dtype == bool and given.shape == (count,):
        given = np.flatnonzero(given)
    if given.dtype.kind not in "iuf" or not np.all((given >= 0) & (given < count) & (given == np.floor(given))):
        raise InputError(f"{name} must hold whole numbers from 0 to {count - 1}, or be a mask of the shape [{count}]")
    rows = np.unique(given.astype(np.int64))
    rows.flags.writeable = False
    return rows


def whole_number(name: str, value: float) -> int:
    if not isinstance(value, Real) or not 0 <= value < 2**63 or value != int(value):
        raise InputError(f"{name} must be a whole number from 0 on, not {value!r}")
    return int(value)
