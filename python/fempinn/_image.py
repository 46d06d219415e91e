from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._errors import InputError


class Image:
    """Voxels [z, y, x], or pixels [y, x], with labels or grey values. It copies them, at two bytes a voxel.

    `spacing` is one length, or those along x, y and z.
    """

    def __init__(self, voxels: ArrayLike, spacing: float | Sequence[float] = 1) -> None:
        array, lengths = np.asarray(voxels), np.ravel(np.asarray(spacing, float))
        if array.dtype.kind not in "biuf" or array.ndim not in (2, 3):
            raise InputError(
                f"an image is [z, y, x] or [y, x] of real numbers, not {list(array.shape)} of {array.dtype}"
            )
        if np.ma.is_masked(voxels):
            raise InputError("the image has masked voxels; fill them with a value, and list that as void")
        if len(lengths) not in (1, array.ndim, 3):
            raise InputError("spacing must be one length, or those along x, y and z")
        planes = array if array.ndim == 3 else array[None]
        self._native = _core.Image.of_planes(
            planes.shape[::-1], np.resize(lengths, 3).tolist(), lambda z: np.ascontiguousarray(planes[z], np.float64)
        )
