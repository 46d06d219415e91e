"""The solid cells and the groups of a mesh that meshio has read. The package does not import meshio."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import index_set
from ._errors import InputError

Indices: TypeAlias = NDArray[np.int64]
Members: TypeAlias = dict[int, Indices]
"""The cells of a group: for the number of each block of cells, their rows in it."""

PLANE_CELLS = {"triangle": 3, "quad": 4, "triangle6": 6, "quad8": 8}
DIMENSION_NAMES = ("point", "curve", "surface", "volume")


@runtime_checkable
class MeshioMesh(Protocol):
    points: Any
    cells: Any
    point_data: Any
    cell_data: Any
    field_data: Any
    point_sets: Any
    cell_sets: Any


def points_of(source: MeshioMesh) -> NDArray[Any]:
    """[N, 2] if the mesh is two-dimensional."""
    points = np.asarray(source.points)
    return points[:, :2] if _is_plane(source) else points


def _is_plane(source: MeshioMesh) -> bool:
    """Whether it has no solids, but surfaces, and lies in a plane across z."""
    if max((block.dim for block in source.cells if len(block.data)), default=0) != 2:
        return False
    extents = np.ptp(source.points, axis=0)
    return len(extents) == 2 or bool(extents[2] <= 1e-6 * extents.max())


def solid_table(source: MeshioMesh) -> tuple[Indices, dict[int, Indices]]:
    """The table of elements, and for each block of solid cells the element of each of its rows.

    A cell that repeats an earlier one is the same element: Gmsh's format 2.2 lists it once for each of its groups.
    """
    widths, dimension = (PLANE_CELLS, 2) if _is_plane(source) else (_core.meshio_cells(), 3)
    blocks = {number: block for number, block in enumerate(source.cells) if block.dim == dimension and len(block.data)}
    if not blocks:
        found = ", ".join(sorted({block.type for block in source.cells})) or "none"
        raise InputError(f"the meshio mesh has no solid cells; its types of cell are: {found}")
    for block in blocks.values():
        if block.type not in widths:
            raise InputError(f"the meshio mesh has {block.type} cells; those supported are {', '.join(widths)}")
        if np.shape(block.data)[1:] != (widths[block.type],):
            raise InputError(f"the {block.type} cells of the meshio mesh have the shape {list(np.shape(block.data))}")

    ends = np.cumsum([len(block.data) for block in blocks.values()])
    table = np.full((ends[-1], max(widths[block.type] for block in blocks.values())), -1, np.int64)
    for rows, block in zip(np.split(table, ends[:-1]), blocks.values(), strict=True):
        rows[:, : widths[block.type]] = block.data

    _, firsts, same = np.unique(table.view(f"V{table[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    return table[kept], dict(zip(blocks, np.split(np.searchsorted(kept, firsts)[same], ends[:-1]), strict=True))


def named_sets(source: MeshioMesh, elements: dict[int, Indices]) -> tuple[dict[str, Indices], dict[str, Indices]]:
    """The sets of nodes and of elements. Groups of one name are joined."""
    node_parts, element_parts = defaultdict(list), defaultdict(list)
    for name, nodes in _point_groups(source):
        node_parts[name].append(nodes)
    for name, members in _cell_groups(source):
        for block, rows in members.items():
            if block in elements:
                element_parts[name].append(elements[block][rows])
            else:
                node_parts[name].append(np.ravel(source.cells[block].data[rows]).astype(np.int64))
    return (
        {name: np.concatenate(parts) for name, parts in node_parts.items()},
        {name: np.concatenate(parts) for name, parts in element_parts.items()},
    )


def surface_names(source: MeshioMesh) -> list[str]:
    """The groups that have faces, or in a plane edges."""
    dimension = 1 if _is_plane(source) else 2
    groups = _cell_groups(source)
    return sorted({name for name, members in groups if any(source.cells[block].dim == dimension for block in members)})


def _point_groups(source: MeshioMesh) -> Iterator[tuple[str, Indices]]:
    for name, nodes in source.point_sets.items():
        yield str(name), index_set(f"the point set {name!r}", nodes, len(source.points))
    # A MED file gives each point the number of a family, and each family the names of its groups.
    for family, names in getattr(source, "point_tags", {}).items() if "point_tags" in source.point_data else ():
        for name in names:
            yield name, np.flatnonzero(source.point_data["point_tags"] == family)


def _cell_groups(source: MeshioMesh) -> Iterator[tuple[str, Members]]:
    for name, listed in source.cell_sets.items():
        if name != "gmsh:bounding_entities":
            yield str(name), _members_of_set(source, name, listed)

    for array, values in source.cell_data.items():
        if array == "gmsh:geometrical":
            continue
        labelled = _labelled_cells(source, values)
        for (value, dimension), members in labelled.items():
            if array == "gmsh:physical":
                yield from ((name, members) for name in _physical_names(source, value, dimension))
                continue
            # Solids and the other cells go to different dictionaries, so only the others can clash.
            is_shared = dimension < 3 and sum((value, other) in labelled for other in range(3)) > 1
            yield f"{array} {value}" + (f" ({DIMENSION_NAMES[dimension]})" if is_shared else ""), members
            if array == "cell_tags":
                yield from ((name, members) for name in getattr(source, "cell_tags", {}).get(value, ()))


def _members_of_set(source: MeshioMesh, name: str, listed: Sequence[Any]) -> Members:
    return {
        number: index_set(f"the cell set {name!r}", rows, len(block.data))
        for number, (block, rows) in enumerate(zip(source.cells, listed, strict=False))
        if rows is not None and len(rows)
    }


def _physical_names(source: MeshioMesh, tag: int, dimension: int) -> list[str]:
    """A physical group's names, as in a problem file. Gmsh's tag 0 is no group."""
    given = [name for name, entry in source.field_data.items() if np.array_equal(entry, [tag, dimension])]
    return [*given, f"{DIMENSION_NAMES[dimension]} {tag}"] if tag else []


def _labelled_cells(source: MeshioMesh, values: Sequence[Any]) -> dict[tuple[int, int], Members]:
    """The cells of each value and dimension, or none unless the data are one whole number for each cell."""
    labelled: dict[tuple[int, int], Members] = defaultdict(dict)
    for number, (block, given) in enumerate(zip(source.cells, values, strict=False)):
        column = np.ravel(given)
        if column.dtype.kind not in "biuf" or len(column) != len(block.data):
            return {}
        if not np.all((column == np.floor(column)) & (np.abs(column.astype(float)) <= 2**53)):
            return {}
        order = np.argsort(column, kind="stable")
        labels, starts = np.unique(column[order], return_index=True)
        for label, rows in zip(labels, np.split(order, starts[1:]), strict=False):
            labelled[int(label), block.dim][number] = rows
        if len(labelled) > _core.most_selections():
            return {}
    return labelled
