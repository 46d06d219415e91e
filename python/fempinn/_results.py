import pathlib
import tempfile
from dataclasses import dataclass, field, fields
from typing import Any, Never, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _pictures
from ._errors import InputError, warn
from ._mesh import Mesh
from ._settings import Path, Settings, checked_path, from_texts
from ._tables import html_table

Floats: TypeAlias = NDArray[np.float64]


class Model:
    """A trained network or a reduced model. It comes with the results of `run`, or from `read_model`."""

    _native: _core.Model | _core.ParametricModel

    def __init__(self, *_: Never) -> None:
        raise TypeError("a fempinn.Model comes from run(...).model or read_model(path)")

    @property
    def settings(self) -> Settings:
        """The settings that shape its network and its elements."""
        return from_texts(self._native.settings())

    @classmethod
    def _wrap(cls, native: _core.Model | _core.ParametricModel) -> Self:
        model = cls.__new__(cls)
        model._native = native
        return model

    def __getstate__(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            write_model(self, f"{folder}/model.h5")
            return pathlib.Path(folder, "model.h5").read_bytes()

    def __setstate__(self, state: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "model.h5").write_bytes(state)
            self._native = read_model(f"{folder}/model.h5")._native


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results:
    """The fields of P samples, named as in a results file.

    Those that the command does not give are None, or have no rows if they are stress, von_mises or internal_force.
    """

    mesh: Mesh
    samples: NDArray[np.int64]
    """[P]: which samples of the case these are, from 0."""
    stress: Floats
    """[P, N, 6], in the order xx, yy, zz, xy, yz, xz."""
    von_mises: Floats
    """[P, N]"""
    internal_force: Floats
    """[P, N, 3]"""
    displacement: Floats | None = None
    """[P, N, 3]"""
    reaction: Floats | None = None
    """[P, N, 3]"""
    error_bound: Floats | None = None
    """[P]: never below the relative error in the energy norm."""
    error_estimate: Floats | None = None
    """[P]: in the place of the bound at large deformation."""
    error_density: Floats | None = None
    """[P, E]"""
    modulus: Floats | None = None
    """[P, E]"""
    element_stress: Floats | None = None
    """[P, E, 6]: the mean over each element."""
    element_energy: Floats | None = None
    """[P, E]: each element's strain energy."""
    plastic_strain: Floats | None = None
    """[P, E]: the mean equivalent plastic strain."""
    temperature: Floats | None = None
    """[P, N]"""
    heat_flux: Floats | None = None
    """[P, N, 3]"""
    heat_reaction: Floats | None = None
    """[P, N]: the heat that enters where the temperature is prescribed."""
    discretization_estimate: Floats | None = None
    """[P]: an estimate, not a bound, of the mesh's own relative error in the energy norm."""
    young: Floats | None = None
    """[E]: the moduli that an inverse run found."""
    young_uncertainty: Floats | None = None
    """[E]: an estimate of the relative standard error of each of those, if all else were known."""
    poisson: Floats | None = None
    """[]: the Poisson's ratio that an inverse run found."""
    history: dict[str, NDArray[Any]] = field(default_factory=dict)
    """What `run` noted at each step: "loss", "resident_bytes" and others, each [steps]."""
    parameters: dict[str, Floats] = field(default_factory=dict)
    """The values [P] of each parameter, if the problem has any."""
    outputs: dict[str, Floats] = field(default_factory=dict)
    """The values [P] of each output, if the problem has any."""
    steps: list["Results"] = field(default_factory=list)
    """The results of the load steps before the last."""
    model: Model | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    """What the command prints with --json. It is empty in results that were read from a file."""

    def __repr__(self) -> str:
        arrays = [f"{name} {list(value.shape)}" for name, value in vars(self).items() if isinstance(value, np.ndarray)]
        return f"<fempinn.Results: {', '.join(arrays)}>"

    def _repr_html_(self) -> str:
        shown = {name: value for name, value in vars(self).items() if name not in ("summary", "model", "steps")}
        return html_table("fempinn.Results", shown)

    def to_meshio(self, sample: int = 0) -> Any:
        """A meshio.Mesh with the fields of one of the P samples."""
        return _pictures.to_meshio(self, sample)

    def to_pyvista(self, sample: int = 0) -> Any:
        """The same as a pyvista.UnstructuredGrid."""
        import pyvista

        return pyvista.from_meshio(self.to_meshio(sample))

    def plot(
        self,
        field: str | ArrayLike | None = None,
        component: str | None = None,
        *,
        sample: int = 0,
        magnification: float | None = None,
        axes: Any = None,
        label: str | None = None,
        colours: str = "viridis",
    ) -> Any:
        """Colours the deformed surface with Matplotlib, and returns the axes.

        The field is a name, by default von_mises or temperature, or values [N] or [E]. A vector with no component shows
        its length. Without a `magnification`, a small displacement is scaled up until it can be seen.
        """
        return _pictures.plot(self, field, component, sample, magnification, axes, label, colours)


def read_results(path: Path, *, allow_external_files: bool = False) -> Results:
    """Reads all that `run`, `solve` or `predict` wrote to a file."""
    mesh, arrays, model = _core.read_results(checked_path("path", path), allow_external_files)
    if _core.is_parametric(path, allow_external_files):
        return to_results(mesh, arrays, _core.ParametricModel(path, allow_external_files), summary={})
    return to_results(mesh, arrays, model, summary={})


def read_model(path: Path, *, allow_external_files: bool = False) -> Model:
    """Reads only the model from a file that `run` or `write_model` wrote."""
    if _core.is_parametric(checked_path("path", path), allow_external_files):
        return Model._wrap(_core.ParametricModel(path, allow_external_files))
    return Model._wrap(_core.read_model(path, allow_external_files))


def write_model(model: Model | Results, path: Path) -> None:
    """Writes a file that `predict` takes, in Python, on the command line and in C. An earlier model is kept."""
    native, path = model_of(model)._native, checked_path("path", path)
    for note in _core.write_model(native, path) if isinstance(native, _core.Model) else native.write(path):
        warn(note)


def model_of(model: Model | Results) -> Model:
    found = model.model if isinstance(model, Results) else model
    if found is None:
        raise InputError("there is no model: only the results of run have one")
    if not isinstance(found, Model):
        raise TypeError(f"model must be a fempinn.Model or the results of run, not a {type(found).__name__}")
    return found


def to_results(
    mesh: _core.Mesh,
    arrays: dict[str, NDArray[Any]],
    model: _core.Model | _core.ParametricModel | None,
    summary: dict[str, Any],
) -> Results:
    """`arrays` has the datasets by their paths."""
    nodes = len((wrapped := Mesh._wrap(mesh)).nodes)
    given: dict[str, Any] = {
        "samples": np.empty(0),
        "stress": np.empty((0, nodes, 6)),
        "von_mises": np.empty((0, nodes)),
        "internal_force": np.empty((0, nodes, 3)),
    }
    given |= {entry.name: arrays[entry.name] for entry in fields(Results) if entry.name in arrays}
    given["samples"] = given["samples"].astype(np.int64)
    given["history"] = {
        path.removeprefix("history/"): values.astype(np.int64) if path.endswith("_bytes") else values
        for path, values in arrays.items()
        if path.startswith("history/")
    }
    for group in ("parameters", "outputs"):
        given[group] = {path.split("/")[1]: values for path, values in arrays.items() if path.startswith(f"{group}/")}
    steps: dict[int, dict[str, NDArray[Any]]] = {}
    for path, values in arrays.items():
        if path.startswith("steps/"):
            _, step, name = path.split("/")
            steps.setdefault(int(step), {})[name] = values
    given["steps"] = [to_results(mesh, steps[step], None, summary={}) for step in sorted(steps)]
    return Results(mesh=wrapped, model=Model._wrap(model) if model else None, summary=summary, **given)
