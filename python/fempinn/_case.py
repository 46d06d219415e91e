import pathlib
import tempfile
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import real_array, whole_number
from ._errors import InputError, warn
from ._mesh import Mesh
from ._settings import Path, Settings, checked_path, from_texts, to_texts
from ._tables import html_table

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
    "elasticity": ("6, 6", "E, 6, 6"),
    "temperature": ("N", "S, N"),
}
SCALAR_SHAPES = {
    "conductivity": ("", "E", "S, E"),
    "conductivity_tensor": ("6", "E, 6"),
    "fixed": ("N",),
    "temperature": ("N", "S, N"),
    "heat": ("N", "S, N"),
    "film": ("E, 6",),
    "observed_temperature": ("S, N",),
}
NATIVE_SCALAR_NAMES = {
    "conductivity": "young",
    "temperature": "displacement",
    "heat": "forces",
    "observed_temperature": "observed_displacement",
}
VECTORS = ("displacement", "forces", "observed_displacement")
PLANES = (None, "strain", "stress")


class Physics:
    """The laws and the constraints of a case that was read, where its arrays do not describe them."""

    def __init__(self, native: _core.Case) -> None:
        self._native = native

    def __getstate__(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            _core.write_case(self._native, path := pathlib.Path(folder, "physics.h5"))
            return path.read_bytes()

    def __setstate__(self, state: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := pathlib.Path(folder, "physics.h5")).write_bytes(state)
            self._native = cast(_core.Case, _core.read_case(path, False).physics())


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
    """One of "linear" and, for large deformation, "neo-hookean" and "st-venant-kirchhoff"."""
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
    elasticity: Values = None
    """[6, 6] or [E, 6, 6], in the place of `poisson`. `young`, if it is given too, is a factor on it."""
    conductivity: Values = None
    """One value, [E] or [S, E]. It makes this a case of heat conduction, whose `fixed` is [N]."""
    conductivity_tensor: Values = None
    """[6] or [E, 6], in the order of the stresses. `conductivity`, if it is given too, is a factor on it."""
    temperature: Values = None
    """[N] or [S, N]: the prescribed values of heat conduction, or what the laws of `physics` read."""
    heat: Values = None
    """[N] or [S, N]: what enters at each node."""
    film: Values = None
    """[E, 6]: the film coefficient on each element's faces. The ambient's part belongs in `heat`."""
    observed_temperature: Values = None
    """[S, N], NaN where there is no measurement."""
    plane: str | None = None
    """Either "stress" or "strain", for a two-dimensional mesh."""
    physics: Physics | None = None
    """From `read_case`. Under its laws, `young` or `conductivity` is the modulus at rest, and scales the whole law."""
    settings: Settings = field(default_factory=Settings)

    def _repr_html_(self) -> str:
        return html_table("fempinn.Case", {own.name: getattr(self, own.name) for own in fields(self)})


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
        warn(note)
    native.validate()
    return from_native(native)


def write_case(case: Case, path: Path) -> None:
    """Checks the case and writes it as HDF5. An earlier case or model of that name is kept, as NAME.1.h5 and on."""
    if not isinstance(case, Case):
        raise TypeError(f"write_case takes a fempinn.Case and then a path, but was first given a {type(case).__name__}")
    native = to_native(case)
    for note in native.notes():
        warn(note)
    for note in _core.write_case(native, checked_path("path", path)):
        warn(note)


def to_native(case: Case) -> _core.Case:
    if not isinstance(case.mesh, Mesh):
        raise TypeError(f"the mesh of a case must be a fempinn.Mesh, not a {type(case.mesh).__name__}")
    if not isinstance(case.material, str):
        raise TypeError(f'the material of a case must be a name, such as "linear", not {case.material!r}')
    if case.material != "linear" and case.young is None:
        raise InputError(f"the material {case.material} needs young and poisson")
    is_scalar = case.conductivity is not None or case.conductivity_tensor is not None
    elements = len(case.mesh.elements)
    arrays = _scalar_arrays(case) if is_scalar else _solid_arrays(case)
    physics = case.physics._native if case.physics else None
    laws: list[str] = [name for name in ("poisson", "elasticity", "conductivity_tensor") if name in arrays]
    laws += ["the laws of physics"] if physics and physics.has_laws() else []
    laws += ["material"] if case.material != "linear" and laws != ["poisson"] and laws else []
    if len(laws) > 1:
        raise InputError(f"a case takes {laws[0]} or {laws[1]}, but not both")

    for name in ("pressure", "film"):
        if case.mesh._was_reordered and name in arrays and arrays[name][..., :2].any():
            raise InputError(
                "the mesh was mirrored, and reordering its corners swapped the faces S1 and S2, so it is not clear "
                f"which the {name} means. Give it for the faces of Mesh(mesh.nodes, mesh.elements), and use that mesh"
            )

    constants = {
        name: np.ascontiguousarray(np.full(elements, array) if name == "poisson" else array, np.float64)
        for name in ("poisson", "film", "elasticity", "conductivity_tensor")
        if (array := arrays.pop(name, None)) is not None
    }
    if (fixed := arrays.pop("fixed", None)) is not None:
        if np.isnan(fixed).any():
            raise InputError(f"fixed is NaN in row {np.isnan(fixed).any(axis=1).argmax()}")
        fixed = np.ascontiguousarray(fixed != 0, np.uint8)

    def by_sample(name: str, array: NDArray[Any]) -> NDArray[Any]:
        """A view [S, rows, columns]."""
        if name == "young":
            return np.broadcast_to(array, (len(array) if array.ndim == 2 else 1, elements))[:, None]
        return array[None] if array.ndim == 2 else array[:, :, 0] if array.ndim == 4 else array

    samples = {name: by_sample(name, array) for name, array in arrays.items()}
    plane, settings = _plane_of(case, is_scalar), to_texts(case.settings)
    return _core.make_case(
        case.mesh._native, samples, constants, fixed, case.material, is_scalar, plane, physics, settings
    )


def _plane_of(case: Case, is_scalar: bool) -> int:
    if case.plane not in PLANES or (case.plane is None and case.mesh._plane_nodes and not is_scalar):
        raise InputError(f'a case on a two-dimensional mesh needs plane="stress" or plane="strain", not {case.plane!r}')
    return PLANES.index(case.plane or ("strain" if case.mesh._plane_nodes else None))


def _checked_arrays(case: Case, shapes_by_name: dict[str, tuple[str, ...]]) -> dict[str, NDArray[Any]]:
    """On a two-dimensional mesh, an array may have only the plane's own nodes, and two components."""
    for name in (SHAPES | SCALAR_SHAPES).keys() - shapes_by_name.keys():
        if getattr(case, name) is not None:
            raise InputError(
                f"{name} does not go with {'conductivity' if name in SHAPES else 'a case with no conductivity'}"
            )
    nodes, own = len(case.mesh.nodes), case.mesh._plane_nodes
    arrays = {}
    for name, shapes in shapes_by_name.items():
        if (given := getattr(case, name)) is None:
            continue
        is_nodal = own > 0 and shapes[-1].endswith(("N", "N, 3")) and name != "inputs"
        flat = [shape.replace("N, 3", "n, 2").replace("N", "n") for shape in shapes if is_nodal]
        array = real_array(name, given, *shapes, *flat, sizes={"N": nodes, "E": len(case.mesh.elements), "n": own})
        whole = (nodes, 3) if shapes[-1].endswith("3") else (nodes,)
        if is_nodal and (tail := array.shape[-len(whole) :]) != whole:
            widths = [(0, 0)] * (array.ndim - len(whole)) + [(0, a - b) for a, b in zip(whole, tail, strict=True)]
            array = np.pad(array, widths, constant_values=np.nan if name.startswith("observed") else 0)
        arrays[name] = array
    return arrays


def _solid_arrays(case: Case) -> dict[str, NDArray[Any]]:
    arrays = _checked_arrays(case, SHAPES)
    if "temperature" in arrays:
        if not case.physics:
            raise InputError("a temperature needs a conductivity, or the physics of a case with thermal strain")
        arrays["temperature"] = arrays["temperature"][..., None]
    if (matrix := arrays.get("elasticity")) is not None:
        if np.abs(matrix - matrix.swapaxes(-1, -2)).max() > 1e-6 * np.abs(matrix).max():
            raise InputError("elasticity is not symmetric")
        arrays["elasticity"] = matrix[(..., *np.triu_indices(6))]
    return arrays


def _scalar_arrays(case: Case) -> dict[str, NDArray[Any]]:
    arrays = {
        NATIVE_SCALAR_NAMES.get(name, name): array for name, array in _checked_arrays(case, SCALAR_SHAPES).items()
    }
    return {name: array[..., None] if name in ("fixed", *VECTORS) else array for name, array in arrays.items()}


def from_native(native: _core.Case) -> Case:
    mesh = Mesh._wrap(native.mesh)
    nodes = len(mesh.nodes)
    physics = native.physics()
    arrays = native.arrays()
    for name, array in arrays.items():
        if name == "inputs":
            array = array.reshape(len(array), -1, nodes)
        elif name == "pressure":
            array = array.reshape(len(array), len(mesh.elements), -1)
        elif name == "quadratic_forces":
            array = array.reshape(len(array), -1, 3)
        elif name in (*VECTORS, "observed_stress"):
            array = array.reshape(len(array), nodes, -1)
        is_shared = name in ("young", "displacement", "forces", "quadratic_forces", "pressure", "temperature")
        arrays[name] = array[0] if is_shared and len(array) == 1 else array != 0 if name == "fixed" else array
    if native.is_scalar():
        own_names = {theirs: name for name, theirs in NATIVE_SCALAR_NAMES.items()}
        arrays.pop("quadratic_forces", None)
        arrays = {
            own_names.get(name, name): array[..., 0] if name in ("fixed", *VECTORS) else array
            for name, array in arrays.items()
        }
    given: dict[str, Any] = {
        **arrays,
        "physics": Physics(physics) if physics else None,
        "plane": PLANES[native.plane()],
    }
    return Case(mesh, material=native.material(), settings=from_texts(native.settings()), **given)
