import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Unpack

from . import _core
from ._case import Case, to_native
from ._errors import ComputationError, FempinnWarning, InputError
from ._problem import Problem, parametric_model, text_of
from ._results import Model, Results, model_of, read_model, to_results
from ._settings import Path, Settings, checked_path, to_texts


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The state of a run after a training step."""

    step: int
    fraction: float
    seconds: float
    seconds_left: float
    learning_rate: float
    loss: float
    residual: float | None
    """In the energy formulation, whose loss hides its progress: the relative residual that the stages leave."""
    resident_bytes: int
    device_bytes: int


def plan(
    case: Case | Problem | Path, *, allow_external_files: bool = False, **settings: Unpack[Settings]
) -> dict[str, Any]:
    """What `run` would need, without allocating it, as `fempinn plan --json` prints it."""
    if model := parametric_model(case, allow_external_files):
        return json.loads(_prepared(model, settings).plan(_warn))
    return json.loads(_job(case, None, allow_external_files, settings).plan())


def run(
    case: Case | Problem | Path,
    output: Path | None = None,
    *,
    resume: bool = False,
    progress: Callable[[Progress], object] | None = None,
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> Results:
    """Trains a model, and returns it with the fields of the held-out samples.

    With `output` it also writes them there, and keeps a checkpoint that `resume` goes on from. `progress` is called
    after each step. If it returns a false value other than None, training ends there. If it raises, or on Ctrl-C, the
    checkpoint is saved and the exception goes on to the caller.
    """
    if resume and output is None:
        raise InputError("resume needs the output of the run that is to go on")
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not a {type(progress).__name__}")

    def goes_on(**figures: Any) -> bool:
        assert progress is not None
        answer = progress(Progress(**figures))
        return answer is None or bool(answer)

    if model := parametric_model(case, allow_external_files):
        summary = _prepared(model, settings).train(output, _warn)
        return to_results(model.mesh(), {}, model, summary=json.loads(summary))
    job = _job(case, output, allow_external_files, settings)
    return _results(job, job.run(bool(resume), None if progress is None else goes_on))


def solve(
    case: Case | Problem | Path,
    output: Path | None = None,
    *,
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> Results:
    """Solves every sample by ordinary finite elements, in float64. With `output` it also writes the results there."""
    job = _job(case, output, allow_external_files, settings)
    return _results(job, job.solve())


def predict(
    model: Model | Results | Path,
    case: Case | Problem | Path,
    output: Path | None = None,
    *,
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> Results:
    """Applies a model to every sample. It iterates on until the error bound is within `tolerance`, by default 5%."""
    source = model if isinstance(model, str | PathLike) else None
    if isinstance(model, str | PathLike):
        model = read_model(model, allow_external_files=allow_external_files)
    native = model_of(model)._native
    if not isinstance(native, _core.Model):
        raise InputError("a reduced model takes parameters and not a case; give it to fempinn.Predictor")
    job = _job(case, output, allow_external_files, settings)
    return _results(job, job.predict(native, source))


def _warn(line: str) -> None:
    warnings.warn(line, FempinnWarning, stacklevel=3)


def _prepared(model: _core.ParametricModel, settings: Settings) -> _core.ParametricModel:
    for name, text in to_texts(settings):
        model.set(name, text)
    for note in model.notes():
        warnings.warn(note, FempinnWarning, stacklevel=3)
    return model


def _job(case: Case | Problem | Path, output: Path | None, allow_external_files: bool, settings: Settings) -> _core.Job:
    if output is not None:
        checked_path("output", output)
    if isinstance(case, Problem):
        native = _core.case_of_text(text_of(case))
    elif isinstance(case, Case):
        native = to_native(case)
    else:
        native = _core.read_case(checked_path("case", case, "a fempinn.Case or a path"), allow_external_files)
    for note in native.notes():
        warnings.warn(note, FempinnWarning, stacklevel=3)
    return _core.Job(native, to_texts(settings), output, _warn)


def _results(job: _core.Job, summary: str) -> Results:
    results = to_results(*job.take_results(), summary=json.loads(summary))
    if job.failure():
        error = ComputationError(job.failure())
        error.results = results
        raise error
    return results
