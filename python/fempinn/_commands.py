import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack, cast

from . import _core
from ._case import Case
from ._errors import ComputationError, InputError, warn
from ._problem import Problem, native_case, parametric_model
from ._progress_bar import progress_bar
from ._results import Model, Results, model_of, read_model, to_results
from ._settings import Path, Settings, checked_path, to_texts
from ._tables import Plan

if TYPE_CHECKING:
    from torch.nn import Module

Source = Case | Problem | Path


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
    case: Source | Sequence[Source],
    *,
    start: Model | Results | Path | None = None,
    loss: Callable[..., Any] | None = None,
    layout: str = "lattice",
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> dict[str, Any]:
    """What `run` would need, without allocating it, as `fempinn plan --json` prints it."""
    network, (first, *further) = _own_network(settings), _listed(case)
    if model := parametric_model(first, allow_external_files):
        _refuse_for_parameters(network, loss, start, *further)
        return Plan(json.loads(_prepared(model, settings).plan(warn)))
    job = _training_job(_job(first, None, allow_external_files, settings), network, loss, layout)
    _share_weights(job, further, start, allow_external_files)
    return Plan(json.loads(job.plan()))


def run(
    case: Source | Sequence[Source],
    output: Path | None = None,
    *,
    start: Model | Results | Path | None = None,
    loss: Callable[..., Any] | None = None,
    layout: str = "lattice",
    resume: bool = False,
    progress: Callable[[Progress], object] | None = None,
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> Results:
    """Trains a model, and returns it with the fields of the held-out samples.

    With `output` it also writes them there, and keeps a checkpoint that `resume` goes on from. `progress` is called
    after each step. If it returns a false value other than None, training ends there. If it raises, or on Ctrl-C, the
    checkpoint is saved and the exception goes on to the caller.

    A list of cases, on any meshes, trains one model that predicts on any mesh; the fields are those of the first.
    `start` is a model, of any mesh, whose weights training starts from.

    `network` may be a torch.nn.Module, which gets the trained weights. It sees images [B, C, D, H, W], or with the
    `layout` "nodes" [B, C, 1, N]. `loss` is a function of the predicted fields in PyTorch, and adds to the usual one.
    Its arguments are named after the fields, or it takes one dictionary of them all, and it may use the weights.

    In "energy" the module sees three channels of a Jacobi step on the residual, the logarithm of the moduli over the
    reference body's, and the share of a node's axes that are held. In "equilibrium" each input has a mean of 0 and a
    variance of 1. If the module halves its images, as a U-Net does, they are padded with zeros to suit it.
    """
    if resume and output is None:
        raise InputError("resume needs the output of the run that is to go on")
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function, not a {type(progress).__name__}")

    network, (first, *further) = _own_network(settings), _listed(case)
    if model := parametric_model(first, allow_external_files):
        _refuse_for_parameters(network, loss, start, *further)
        summary = _prepared(model, settings).train(output, warn)
        return to_results(model.mesh(), {}, model, summary=json.loads(summary))
    job = _training_job(_job(first, output, allow_external_files, settings), network, loss, layout)
    _share_weights(job, further, start, allow_external_files)
    with progress_bar("training") as bar:

        def goes_on(**figures: Any) -> bool:
            if bar:
                bar(figures["fraction"], 1)
            answer = progress(Progress(**figures)) if progress else None
            return answer is None or bool(answer)

        summary = job.run(bool(resume), goes_on if progress or bar else None)
    return _results(job, summary, network)


def solve(
    case: Source,
    output: Path | None = None,
    *,
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> Results:
    """Solves every sample by ordinary finite elements, in float64. With `output` it also writes the results there."""
    job = _job(case, output, allow_external_files, settings)
    return _results(job, _counted(job, "solving", job.solve))


def predict(
    model: Model | Results | Path,
    case: Source,
    output: Path | None = None,
    *,
    allow_external_files: bool = False,
    **settings: Unpack[Settings],
) -> Results:
    """Applies a model to every sample. It iterates on until the error bound is within `tolerance`, by default 5%."""
    source = model if isinstance(model, str | PathLike) else None
    native = _network_model(model, allow_external_files)
    job = _job(case, output, allow_external_files, settings)
    return _results(job, _counted(job, "predicting", lambda: job.predict(native, source)))


def _prepared(model: _core.ParametricModel, settings: Settings) -> _core.ParametricModel:
    for name, text in to_texts(settings):
        model.set(name, text)
    for note in model.notes():
        warn(note)
    return model


def _job(case: Source, output: Path | None, allow_external_files: bool, settings: Settings) -> _core.Job:
    if output is not None:
        checked_path("output", output)
    return _core.Job(native_case(case, allow_external_files), to_texts(settings), output, warn)


def _training_job(job: _core.Job, network: "Module | None", loss: Callable[..., Any] | None, layout: str) -> _core.Job:
    if network is not None or loss is not None:
        from .torch._graphs import attach

        attach(job, network, loss, layout)
    return job


def _own_network(settings: Settings) -> "Module | None":
    """Takes a module out of the settings, and leaves the name of a built-in network there."""
    network = settings.get("network")
    return None if network is None or isinstance(network, str) else cast("Module", settings.pop("network"))


def _refuse_for_parameters(*extras: object) -> None:
    if any(extra is not None for extra in extras):
        raise InputError(
            "a problem with parameters takes no network or loss of one's own, no further cases and no start"
        )


def _listed(case: Source | Sequence[Source]) -> list[Source]:
    cases = list(case) if isinstance(case, list | tuple) else [cast(Source, case)]
    if not cases:
        raise InputError("the list of cases is empty")
    return cases


def _share_weights(
    job: _core.Job, further: list[Source], start: Model | Results | Path | None, allow_external_files: bool
) -> None:
    for case in further:
        job.add_case(native_case(case, allow_external_files))
    if start is not None:
        job.start_from(_network_model(start, allow_external_files))


def _network_model(model: Model | Results | Path, allow_external_files: bool) -> _core.Model:
    if isinstance(model, str | PathLike):
        model = read_model(model, allow_external_files=allow_external_files)
    native = model_of(model)._native
    if not isinstance(native, _core.Model):
        raise InputError("a reduced model takes parameters and not a case; give it to fempinn.Predictor")
    return native


def _counted(job: _core.Job, title: str, work: Callable[[], str]) -> str:
    with progress_bar(title) as bar:
        if bar:
            job.count_samples(bar)
        return work()


def _results(job: _core.Job, summary: str, network: "Module | None" = None) -> Results:
    mesh, arrays, model = job.take_results()
    results = to_results(mesh, arrays, model, summary=json.loads(summary))
    if network is not None and model is not None:
        from .torch._translation import write_weights

        write_weights(network, model.weights())
    if job.failure():
        error = ComputationError(job.failure())
        error.results = results
        raise error
    return results
