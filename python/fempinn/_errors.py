"""One exception for each exit status of the command."""

import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._homogenize import Homogenization
    from ._results import Results


class Error(Exception):
    """The base of fempinn's exceptions."""


class ComputationError(Error, RuntimeError):
    """Divergence, no convergence, or a failed write."""

    results: "Results | None" = None
    """If only some samples have failed, the results of the others."""
    homogenization: "Homogenization | None" = None
    """If a cell's bounds have not come close enough, the bounds that were reached."""


class InputError(Error, ValueError):
    """A case, a file or a setting was refused."""


class OutOfMemoryError(Error, MemoryError):
    """The job does not fit. The message gives the smallest budget that would do."""


class DeviceError(Error, RuntimeError):
    """The device that was asked for is not there."""


class FempinnWarning(UserWarning):
    """What the command would print as a warning, or as a note on how it read a case."""


def warn(line: str) -> None:
    """The warning points at the user's own call."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fempinn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(line, FempinnWarning, stacklevel=level)
