import threading
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import real_array
from ._case import Case
from ._errors import warn
from ._mesh import Mesh
from ._problem import Problem, native_case
from ._results import Floats
from ._settings import Path, Settings, to_texts


class Sample:
    """The fields of one sample, named as in `Results` and without its first axis. Those that it lacks are None."""

    displacement: Floats | None = None
    reaction: Floats | None = None
    internal_force: Floats | None = None
    stress: Floats | None = None
    von_mises: Floats | None = None
    modulus: Floats | None = None
    error_density: Floats | None = None
    element_stress: Floats | None = None
    element_energy: Floats | None = None
    plastic_strain: Floats | None = None
    temperature: Floats | None = None
    heat_flux: Floats | None = None
    heat_reaction: Floats | None = None
    error_bound: float | None = None
    error_estimate: float | None = None
    discretization_estimate: float | None = None
    iterations: int | None = None
    """The iterations that a Solver took."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __repr__(self) -> str:
        parts = [
            f"{name} {list(own.shape) if np.ndim(own) else format(own, '.3g')}" for name, own in vars(self).items()
        ]
        return f"<fempinn.Sample: {', '.join(parts)}>"


class OneAtATime:
    """Takes the caller's arrays to a solver or a model, and a Sample back."""

    def __init__(self, native: _core.OneAtATime, plane_nodes: int = 0) -> None:
        self._native, self._lock, self._plane_nodes = native, threading.Lock(), plane_nodes
        self.mesh = Mesh._wrap(native.mesh())
        nodes, elements = len(self.mesh.nodes), len(self.mesh.elements)
        nodal = (nodes,) if native.is_scalar() else (nodes, 3)
        self._shapes = {  # In the order of the binding's arguments.
            "young": (elements,),
            "forces": nodal,
            "prescribed": nodal,
            "inputs": (-1, nodes),
            "pressure": (elements, 6),
            "guess": nodal,
            "temperature": (nodes,),
        }

    def answer(self, tolerance: float | None, **given: ArrayLike | None) -> Sample:
        arrays = [None if (own := given.get(name)) is None else self._checked(name, own) for name in self._shapes]
        sample = Sample()
        with self._lock:
            sample.__dict__ = self._native.answer(*arrays, tolerance)  # type: ignore[call-arg, arg-type]
        return sample

    def _checked(self, name: str, values: ArrayLike) -> Floats:
        shape = self._shapes[name]
        if type(values) is np.ndarray and values.shape == shape and values.dtype == np.float64:
            return np.ascontiguousarray(values)
        shapes = [", ".join(map(str, shape)).replace("-1", "C"), *([""] if name == "young" else [])]
        is_plane = self._plane_nodes > 0 and name in ("forces", "prescribed", "guess")
        shapes += [", ".join(map(str, (self._plane_nodes, 2)[: len(shape)]))] if is_plane else []
        array = real_array(name, values, *shapes)
        if is_plane:
            array = np.pad(array, [(0, whole - own) for whole, own in zip(shape, array.shape, strict=True)])
        return np.ascontiguousarray(np.broadcast_to(array, shape) if name == "young" else array, np.float64)


class Solver:
    """Solves one body again and again by finite elements, and keeps its set-up from call to call.

    It copies the first sample of the case, which needs no loads. With the setting `fields` it computes only those.
    """

    def __init__(
        self, case: Case | Problem | Path, *, allow_external_files: bool = False, **settings: Unpack[Settings]
    ) -> None:
        native = _core.OneAtATime(native_case(case, allow_external_files), to_texts(settings), warn)
        self._samples = OneAtATime(native, case.mesh._plane_nodes if isinstance(case, Case) else 0)

    @property
    def mesh(self) -> Mesh:
        return self._samples.mesh

    def solve(
        self,
        *,
        young: ArrayLike | None = None,
        forces: ArrayLike | None = None,
        prescribed: ArrayLike | None = None,
        pressure: ArrayLike | None = None,
        temperature: ArrayLike | None = None,
        guess: ArrayLike | None = None,
        tolerance: float | None = None,
    ) -> Sample:
        """An array that is left out is the case's own. For conduction they are conductivity, heat and temperature.

        It starts from `guess`, a displacement, or else from zero. An infinite tolerance leaves a guess as it is, and so
        gives its error bound and its stresses. `temperature` [N] is what the laws of a solid read, for thermal strain.
        """
        return self._samples.answer(
            tolerance,
            young=young,
            forces=forces,
            prescribed=prescribed,
            pressure=pressure,
            guess=guess,
            temperature=temperature,
        )
