import copy
import json
import threading
from os import PathLike, fspath
from typing import Any, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import ComputationError, InputError, warn
from ._problem import Problem, open_problem
from ._results import Floats, Model, Results, model_of, read_model
from ._settings import Path, Settings, checked_path, to_texts
from ._solver import OneAtATime, Sample


class Predictor:
    """A model, ready to answer inside a program's own loop.

    One that was trained on fields takes a sample in `predict`. A reduced model, or a problem that has [parameters], is
    called with each parameter as a keyword, in any letter case. Those arrays broadcast against each other.
    """

    def __init__(
        self,
        model: Model | Results | Problem | Path,
        *,
        allow_external_files: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        self._lock = threading.Lock()
        self._parametric: _core.ParametricModel | None = None
        self._samples: OneAtATime | None = None
        if isinstance(model, str | PathLike) and _holds_fields_model(model, allow_external_files):
            model = read_model(model, allow_external_files=allow_external_files)
        if isinstance(model, str | PathLike | Problem):
            self._parametric = open_problem(model, allow_external_files)
        elif isinstance(native := model_of(model)._native, _core.Model):
            self._samples = OneAtATime(_core.OneAtATime(native, to_texts(settings), warn))
            return
        else:
            self._parametric = cast(_core.ParametricModel, copy.copy(model_of(model))._native)
        for name, text in to_texts(settings):
            self._native.set(name, text)

    def predict(
        self,
        *,
        young: ArrayLike | None = None,
        forces: ArrayLike | None = None,
        prescribed: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
        pressure: ArrayLike | None = None,
        tolerance: float | None = None,
    ) -> Sample:
        """Loads that are left out are zero. It iterates on until the error bound is within `tolerance`, or else 5%."""
        if self._samples is None:
            raise InputError("this model takes parameters and not fields; call the Predictor with them as keywords")
        return self._samples.answer(
            tolerance, young=young, forces=forces, prescribed=prescribed, inputs=inputs, pressure=pressure
        )

    @property
    def _native(self) -> _core.ParametricModel:
        if self._parametric is None:
            raise InputError("this model has no parameters; Predictor.predict gives it moduli and loads")
        return self._parametric

    @property
    def parameters(self) -> dict[str, tuple[float, float]]:
        """The range of each parameter."""
        return {name: (low, high) for name, low, high in self._native.parameters()}

    @property
    def outputs(self) -> list[str]:
        return self._native.outputs()

    def __call__(self, /, **parameters: ArrayLike) -> dict[str, NDArray[Any]]:
        """The outputs, with "error_bound" (or "error_estimate"), and "solved" where the solver gave the answer."""
        return self._answers(parameters, None)

    def write_fields(self, path: Path, /, **parameters: ArrayLike) -> dict[str, NDArray[Any]]:
        """Answers as a call does, and writes each point's fields to a results file."""
        return self._answers(parameters, checked_path("path", path))

    def derivatives(self, /, **parameters: ArrayLike) -> dict[str, dict[str, Floats]]:
        """The derivative of each output with respect to each parameter."""
        points, shape = self._points(parameters)
        with self._lock:
            slopes = self._native.derivatives(points, warn)
        return {
            output: {name: slopes[:, i, j].reshape(shape) for j, name in enumerate(self.parameters)}
            for i, output in enumerate(self.outputs)
        }

    def calibrate(self, measured: Path) -> dict[str, Any]:
        """Fits parameters to a table of experiments, and returns what `fempinn calibrate --json` prints."""
        with self._lock:
            return json.loads(self._native.calibrate(checked_path("measured", measured), warn))

    def _answers(self, parameters: dict[str, ArrayLike], fields: Path | None) -> dict[str, NDArray[Any]]:
        points, shape = self._points(parameters)
        with self._lock:
            values, errors, solved, failure = self._native.predict(points, fields, warn)
        if failure and np.isnan(errors).all():
            raise ComputationError(failure)
        if failure:
            warn(f"{np.isnan(errors).sum()} of the points have no solution, and their outputs are NaN: {failure}")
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


def _holds_fields_model(path: Path, allow_external_files: bool) -> bool:
    return not _core.is_parametric(path, allow_external_files) and not fspath(path).lower().endswith(".toml")
