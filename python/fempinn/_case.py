import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import real_array, whole_number
from ._errors import FempinnWarning, InputError
from ._mesh import Mesh
from ._settings import Path, Settings, checked_path, from_texts, to_texts

Values: TypeAlias = Any
"""Whatever NumPy reads as an array, or None. A case that was read holds NumPy's arrays."""

SHAPES = {
    "young": ("", "E", "S, E"),
    "poisson": ("", "E"),
    "fixed": ("N, 3",),
    "displacement": ("N, 3", "S, N, 3"),
    "forces": ("N, 3", "S, N, 3"),
    "quadratic_forces": ("Q, 3", "S, Q, 3"),
    "pressure": ("E, 6", "S, E, 6"),
    "inputs": ("S, C, N", "S, C, 1, N"),
    "observed_displacement": ("N, 3", "S, N, 3"),
    "observed_stress": ("N, 6", "S, N, 6"),
}


@dataclass(eq=False, slots=True)
class Case:
    """A family of S problems on a mesh of N nodes and E elements, in any consistent units.

    The arrays are checked and read whenever the case is used. Those of float32 or float64 are read where they are.
    """

    mesh: Mesh
    _: KW_ONLY
    young: Values = None
    """One value, [E] or [S, E]."""
    poisson: Values = None
    """One value or [E]."""
    material: str = "linear"
    """Or "neo-hookean" or "st-venant-kirchhoff", for large deformation."""
    fixed: Values = None
    """[N, 3], non-zero where the displacement is prescribed."""
    displacement: Values = None
    """[N, 3] or [S, N, 3]: the prescribed values, zero if absent."""
    forces: Values = None
    """[N, 3] or [S, N, 3]."""
    quadratic_forces: Values = None
    """[Q, 3] or [S, Q, 3]: a problem file's loads on the quadratic mesh. Used while `forces` are a multiple of them."""
    pressure: Values = None
    """[E, 6] or [S, E, 6], at large deformation: on each element's faces S1 to S6, as far as it has them."""
    inputs: Values = None
    """[S, C, N] or [S, C, 1, N]: all that the network sees in the equilibrium formulation."""
    observed_displacement: Values = None
    """[S, N, 3], NaN where there is no measurement."""
    observed_stress: Values = None
    """[S, N, 6], likewise."""
    settings: Settings = field(default_factory=Settings)


def example(
    name: str,
    *,
    cells: Sequence[int] | None = None,
    samples: int | None = None,
    contrast: float | None = None,
    seed: int = 0,
) -> Case:
    """A ready case, as `fempinn example` writes it: "cantilever", "bent", "rubber", "equilibrium" or "inclusion"."""
    if cells is not None and len(cells) != 3:
        raise InputError(f"cells must be three numbers, not {cells}")
    counts = None if cells is None else [whole_number("cells", count) for count in cells]
    samples = None if samples is None else whole_number("samples", samples)
    return from_native(_core.example_case(name, counts, samples, contrast, whole_number("seed", seed)))


def read_case(path: Path, *, allow_external_files: bool = False) -> Case:
    """Reads all of an HDF5 case, a deck (.inp) or a problem file (.toml) into memory."""
    native = _core.read_case(checked_path("path", path), allow_external_files)
    for note in native.notes():
        warnings.warn(note, FempinnWarning, stacklevel=2)
    native.validate()
    return from_native(native)


def write_case(case: Case, path: Path) -> None:
    """Checks the case and writes it as HDF5. An earlier case or model of that name is kept, as NAME.1.h5 and on."""
    if not isinstance(case, Case):
        raise TypeError(f"write_case takes a fempinn.Case and then a path, but was first given a {type(case).__name__}")
    native = to_native(case)
    for note in native.notes():
        warnings.warn(note, FempinnWarning, stacklevel=2)
    for note in _core.write_case(native, checked_path("path", path)):
        warnings.warn(note, FempinnWarning, stacklevel=2)


def to_native(case: Case) -> _core.Case:
    if not isinstance(case.mesh, Mesh):
        raise TypeError(f"the mesh of a case must be a fempinn.Mesh, not a {type(case.mesh).__name__}")
    if not isinstance(case.material, str):
        raise TypeError(f'the material of a case must be a name, such as "linear", not {case.material!r}')
    if case.material != "linear" and case.young is None:
        raise InputError(f"the material {case.material} needs young and poisson")
    nodes, elements = len(case.mesh.nodes), len(case.mesh.elements)
    arrays = {
        name: real_array(name, getattr(case, name), *shapes, sizes={"N": nodes, "E": elements})
        for name, shapes in SHAPES.items()
        if getattr(case, name) is not None
    }

    if case.mesh._was_reordered and "pressure" in arrays and arrays["pressure"][..., :2].any():
        raise InputError(
            "the mesh was mirrored, and reordering its corners swapped the faces S1 and S2, so it is not clear which "
            "the pressure means. Give it for the faces of Mesh(mesh.nodes, mesh.elements), and use that mesh"
        )

    poisson, fixed = arrays.pop("poisson", None), arrays.pop("fixed", None)
    if poisson is not None:
        poisson = np.full(elements, poisson, np.float64)
    if fixed is not None:
        if np.isnan(fixed).any():
            raise InputError(f"fixed is NaN in row {np.isnan(fixed).any(axis=1).argmax()}")
        fixed = np.ascontiguousarray(fixed != 0, np.uint8)

    def by_sample(name: str, array: NDArray[Any]) -> NDArray[Any]:
        """A view [S, rows, columns]."""
        if name == "young":
            return np.broadcast_to(array, (len(array) if array.ndim == 2 else 1, elements))[:, None]
        return array[None] if array.ndim == 2 else array[:, :, 0] if array.ndim == 4 else array

    fields = {name: by_sample(name, array) for name, array in arrays.items()}
    return _core.make_case(case.mesh._native, fields, poisson, fixed, case.material, to_texts(case.settings))


def from_native(native: _core.Case) -> Case:
    mesh = Mesh._wrap(native.mesh)
    nodes = len(mesh.nodes)
    arrays = native.arrays()
    for name, array in arrays.items():
        if name == "inputs":
            array = array.reshape(len(array), -1, nodes)
        elif name == "pressure":
            array = array.reshape(len(array), len(mesh.elements), -1)
        elif name == "quadratic_forces":
            array = array.reshape(len(array), -1, 3)
        elif name in ("displacement", "forces", "observed_displacement", "observed_stress"):
            array = array.reshape(len(array), nodes, -1)
        is_shared = name in ("young", "displacement", "forces", "quadratic_forces", "pressure") and len(array) == 1
        arrays[name] = array[0] if is_shared else array != 0 if name == "fixed" else array
    return Case(mesh, material=native.material(), settings=from_texts(native.settings()), **arrays)
