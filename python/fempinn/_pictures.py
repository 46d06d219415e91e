"""Results for other packages to show. Each of those is imported only when it is asked for."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InputError

if TYPE_CHECKING:
    from ._results import Results

# The corners of each face, anticlockwise as seen from outside. A triangle has its last twice.
TETRAHEDRON = [[0, 2, 1, 1], [0, 1, 3, 3], [1, 2, 3, 3], [2, 0, 3, 3]]
WEDGE = [[0, 2, 1, 1], [3, 4, 5, 5], [0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]]
HEXAHEDRON = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
FACES = {4: TETRAHEDRON, 10: TETRAHEDRON, 6: WEDGE, 15: WEDGE, 8: HEXAHEDRON, 20: HEXAHEDRON}
AT_NODES = "displacement reaction internal_force stress von_mises temperature heat_flux heat_reaction".split()
IN_ELEMENTS = "modulus error_density element_stress element_energy plastic_strain".split()
COMPONENTS = {3: ("x", "y", "z"), 6: ("xx", "yy", "zz", "xy", "yz", "xz")}


def fields_of(results: "Results", names: list[str], sample: int) -> dict[str, NDArray[Any]]:
    if not -len(results.samples) <= sample < len(results.samples):
        raise InputError(f"there is no sample {sample} among the {len(results.samples)} of these results")
    given = {name: getattr(results, name) for name in names}
    return {name: values[sample] for name, values in given.items() if values is not None and len(values)}


def to_meshio(results: "Results", sample: int) -> Any:
    import meshio

    elements = results.mesh.elements
    sizes, names = (elements >= 0).sum(axis=1), {size: name for name, size in _core.meshio_cells().items()}
    runs = np.split(np.arange(len(elements)), np.flatnonzero(np.diff(sizes)) + 1)
    return meshio.Mesh(
        np.array(results.mesh.nodes),
        [(names[sizes[rows[0]]], elements[rows, : sizes[rows[0]]]) for rows in runs],
        point_data=fields_of(results, AT_NODES, sample),
        cell_data={name: [own[rows] for rows in runs] for name, own in fields_of(results, IN_ELEMENTS, sample).items()},
    )


def outer_faces(elements: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The faces that only one element has, [F, 4], and that element, [F]."""
    sizes = (elements >= 0).sum(axis=1)
    cells = [(np.flatnonzero(sizes == size), FACES[size]) for size in np.unique(sizes).tolist()]
    faces = np.concatenate([elements[rows][:, sides].reshape(-1, 4) for rows, sides in cells])
    owners = np.concatenate([np.repeat(rows, len(sides)) for rows, sides in cells])
    keys = np.where(faces == np.roll(faces, 1, axis=1), -1, faces)
    _, first, count = np.unique(np.sort(keys, axis=1), axis=0, return_index=True, return_counts=True)
    outer = first[count == 1]
    return faces[outer], owners[outer]


def plot(
    results: "Results",
    field: Any,
    component: str | None,
    sample: int,
    magnification: float | None,
    axes: Any,
    label: str | None,
    colours: str,
) -> Any:
    import matplotlib.pyplot as plt
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection

    own = fields_of(results, AT_NODES + IN_ELEMENTS, sample)
    nodes, elements = results.mesh.nodes, results.mesh.elements
    field = ("temperature" if "temperature" in own else "von_mises") if field is None else field
    if isinstance(field, str):
        if field not in own:
            raise InputError(f"these results have no field '{field}'; they have {', '.join(own)}")
        values, is_nodal = _scalars(own[field], field, component), field in AT_NODES
        label = label or f"{field} {component or ''}".strip()
    elif (values := np.asarray(field)).shape in ((len(nodes),), (len(elements),)):
        is_nodal = len(values) == len(nodes)
    else:
        raise InputError(f"a field to plot has one value for each node or element, not the shape {list(values.shape)}")

    if (displacement := own.get("displacement")) is not None and displacement.any():
        fitting = 0.08 * np.ptp(nodes, axis=0).max() / np.abs(displacement).max()
        nodes = nodes + (max(fitting, 1) if magnification is None else magnification) * displacement
    solid = np.flatnonzero(own["modulus"]) if "modulus" in own else np.arange(len(elements))
    faces, owners = outer_faces(elements[solid])
    on_faces = values[faces].mean(axis=1) if is_nodal else values[solid[owners]]

    axes = axes or plt.figure().add_subplot(projection="3d")
    scale = ScalarMappable(Normalize(on_faces.min(), on_faces.max()), colours)
    fill = np.asarray(scale.to_rgba(on_faces))[:, :3]
    surface = Poly3DCollection(nodes[faces], facecolors=fill, edgecolors=0.75 * fill, linewidths=0.7)
    axes.add_collection3d(surface)
    surface.set_clip_on(False)
    low, high = nodes[faces].min(axis=(0, 1)), nodes[faces].max(axis=(0, 1))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    axes.set_box_aspect(high - low, zoom=1.05)
    axes.set_axis_off()
    plt.colorbar(scale, ax=axes, label=label or "", orientation="horizontal", shrink=0.75, pad=0)
    return axes


def _scalars(values: NDArray[Any], field: str, component: str | None) -> NDArray[Any]:
    names = COMPONENTS[values.shape[1]] if values.ndim == 2 else ()
    if component in names:
        return values[:, names.index(component)]
    if component is not None or len(names) == 6:
        raise InputError(f"the component of {field} must be {' or '.join(names) or 'None'}, not {component!r}")
    return np.linalg.norm(values, axis=1) if names else values
