"""What the comparisons of tensor programs with PyTorch share."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

TOLERANCE = 1e-5


def read_tensors(path: Path, shapes: Sequence[Sequence[int]]) -> list[torch.Tensor]:
    """Splits a file of raw float32 into tensors of these shapes."""
    values = torch.from_numpy(np.fromfile(path, dtype=np.float32))
    parts = torch.split(values, [math.prod(shape) for shape in shapes])
    return [part.reshape(tuple(shape)) for part, shape in zip(parts, shapes, strict=True)]


def agree(pairs: Mapping[str, tuple[torch.Tensor, torch.Tensor]]) -> bool:
    """Prints the largest difference of each pair (ours, PyTorch's) relative to the largest value."""
    errors = {
        name: float((ours - theirs.detach()).abs().max() / theirs.detach().abs().max())
        for name, (ours, theirs) in pairs.items()
    }
    for name, error in errors.items():
        print(f"{name:<32} differs by {error:.1e}")
    return all(error <= TOLERANCE for error in errors.values())
