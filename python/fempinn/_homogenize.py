import json
from dataclasses import dataclass
from typing import Any, Unpack

from . import _core
from ._errors import ComputationError, warn
from ._problem import Problem, text_of
from ._results import Floats
from ._settings import Path, Settings, checked_path, to_texts


@dataclass(frozen=True, eq=False, kw_only=True)
class Homogenization:
    """The effective tensors of P samples, with M materials. K is 6 for a stiffness, and 3 for a conductivity."""

    tensor: Floats
    """[P, K, K]: the stiffness, for engineering shears, or the conductivity."""
    lower: Floats
    """[P, K, K]: as a quadratic form, never above the tensor of the exact finite-element solution."""
    upper: Floats
    """[P, K, K]: never below it."""
    gap: Floats
    """[P]: the largest relative difference between the two forms."""
    phase_fraction: Floats
    """[P, M]"""
    phase_strain: Floats
    """[P, M, K, K]: each material's mean strain, or gradient, under each unit load."""
    phase_stress: Floats
    """[P, M, K, K]: likewise its mean stress, or minus its flux."""
    summary: dict[str, Any]
    """What the command prints with --json."""


def homogenize(
    problem: Problem | Path,
    output: Path | None = None,
    *,
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> Homogenization:
    """Takes an image or a mesh as a periodic cell. The local `fields` that are named go to the `output`."""
    if isinstance(problem, Problem):
        cell = _core.PeriodicCell.of_text(text_of(problem))
    else:
        path = checked_path("problem", problem, "a fempinn.Problem or a path")
        cell = _core.PeriodicCell.of_file(path, allow_external_files)
    summary, arrays, failure = cell.homogenize(to_texts(settings), output, warn)
    found = Homogenization(summary=json.loads(summary), **arrays)
    if failure:
        error = ComputationError(failure)
        error.homogenization = found
        raise error
    return found
