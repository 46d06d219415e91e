import copy
import json
import threading
import warnings
from os import PathLike
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import ComputationError, FempinnWarning, InputError
from ._problem import Problem, open_problem
from ._results import Floats, Model, Results, model_of
from ._settings import Path, Settings, checked_path, to_texts


class Predictor:
    """Answers a problem that has [parameters]: from its reduced model, or from a problem file by finite elements.

    Each parameter is a keyword, in any letter case. Arrays broadcast against each other, as in NumPy.
    """

    def __init__(
        self,
        model: Model | Results | Problem | Path,
        *,
        allow_external_files: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        if isinstance(model, str | PathLike | Problem):
            self._native = open_problem(model, allow_external_files)
        elif isinstance(native := copy.copy(model_of(model))._native, _core.ParametricModel):
            self._native = native
        else:
            raise InputError("this model has no parameters; fempinn.predict applies it to a case")
        for name, text in to_texts(settings):
            self._native.set(name, text)
        self._lock = threading.Lock()

    @property
    def parameters(self) -> dict[str, tuple[float, float]]:
        """The range of each."""
        return {name: (low, high) for name, low, high in self._native.parameters()}

    @property
    def outputs(self) -> list[str]:
        return self._native.outputs()

    def __call__(self, /, **parameters: ArrayLike) -> dict[str, NDArray[Any]]:
        """The outputs, with "error_bound" (or "error_estimate"), and "solved" where the solver gave the answer."""
        return self._answers(parameters, None)

    def write_fields(self, path: Path, /, **parameters: ArrayLike) -> dict[str, NDArray[Any]]:
        """The same, and it writes each point's fields to a results file."""
        return self._answers(parameters, checked_path("path", path))

    def derivatives(self, /, **parameters: ArrayLike) -> dict[str, dict[str, Floats]]:
        """That of each output, with respect to each parameter."""
        points, shape = self._points(parameters)
        with self._lock:
            slopes = self._native.derivatives(points, _warn)
        return {
            output: {name: slopes[:, i, j].reshape(shape) for j, name in enumerate(self.parameters)}
            for i, output in enumerate(self.outputs)
        }

    def calibrate(self, measured: Path) -> dict[str, Any]:
        """Fits parameters to a table of experiments, and returns what `fempinn calibrate --json` prints."""
        with self._lock:
            return json.loads(self._native.calibrate(checked_path("measured", measured), _warn))

    def _answers(self, parameters: dict[str, ArrayLike], fields: Path | None) -> dict[str, NDArray[Any]]:
        points, shape = self._points(parameters)
        with self._lock:
            values, errors, solved, failure = self._native.predict(points, fields, _warn)
        if failure and np.isnan(errors).all():
            raise ComputationError(failure)
        if failure:
            _warn(f"{np.isnan(errors).sum()} of the points have no solution, and their outputs are NaN: {failure}")
        columns = dict(zip(self.outputs, values.T, strict=True))
        columns["error_estimate" if self._native.errors_are_estimates() else "error_bound"] = errors
        columns["solved"] = solved.astype(bool)
        return {name: column.reshape(shape) for name, column in columns.items()}

    def _points(self, parameters: dict[str, ArrayLike]) -> tuple[Floats, tuple[int, ...]]:
        names = {name.lower(): name for name in self.parameters}
        given = {name.lower(): values for name, values in parameters.items()}
        if unknown := [name for name in parameters if name.lower() not in names]:
            raise InputError(f"there is no parameter '{unknown[0]}'; the problem has {', '.join(names.values())}")
        if missing := [name for key, name in names.items() if key not in given]:
            raise InputError(f"every parameter needs a value, and these have none: {', '.join(missing)}")
        try:
            columns = np.broadcast_arrays(*(np.asarray(given[key], np.float64) for key in names))
        except (TypeError, ValueError) as error:
            raise InputError(f"the parameters must be numbers, in arrays of matching shapes: {error}") from None
        if not columns:
            return np.empty((1, 0)), ()
        return np.stack([column.ravel() for column in columns], axis=1), columns[0].shape


def _warn(line: str) -> None:
    warnings.warn(line, FempinnWarning, stacklevel=3)
