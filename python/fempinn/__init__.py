"""Neural networks trained on the finite-element equations of a solid mesh."""

# First, so that a conda environment's libstdc++ is loaded before the system's older one, which its PyTorch cannot use.
import numpy  # noqa: F401

from . import _core
from ._case import Case, example, read_case, write_case
from ._commands import Progress, plan, predict, run, solve
from ._errors import ComputationError, DeviceError, Error, FempinnWarning, InputError, OutOfMemoryError
from ._homogenize import Homogenization, homogenize
from ._image import Image
from ._mesh import Mesh
from ._predictor import Predictor
from ._problem import Problem
from ._results import Model, Results, read_model, read_results, write_model
from ._settings import Settings
from ._solver import Sample, Solver

__version__ = _core.version()

__all__ = [
    "Case",
    "ComputationError",
    "DeviceError",
    "Error",
    "FempinnWarning",
    "Homogenization",
    "Image",
    "InputError",
    "Mesh",
    "Model",
    "OutOfMemoryError",
    "Predictor",
    "Problem",
    "Progress",
    "Results",
    "Sample",
    "Settings",
    "Solver",
    "example",
    "homogenize",
    "plan",
    "predict",
    "read_case",
    "read_model",
    "read_results",
    "run",
    "solve",
    "write_case",
    "write_model",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
