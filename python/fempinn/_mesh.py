from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import index_set, real_array
from ._errors import InputError, warn
from ._meshio import MeshioMesh, named_sets, points_of, solid_table, surface_names


class Mesh:
    """Tetrahedra, wedges and hexahedra, with nodes in the order of Abaqus. It copies the arrays, and is constant.

    `nodes` is [N, 3]. `elements` is [E, 4], 6, 8, 10, 15 or 20, or has one more column with the elements' ids first.
    Where cells are mixed, short rows end in -1. It counts the nodes from 0 or from 1: `index_base` says which, where
    the numbers do not. Messages and exports use the ids. `element_kinds` names each element's own kind, as a deck that
    mixes types does. The sets name groups of nodes and of elements, by their rows from 0.

    With `nodes` of [N, 2], the elements are triangles and quadrilaterals of 3, 4, 6 or 8 nodes, without ids. The mesh
    is then one layer of solids of some `thickness`, whose first N nodes are those that were given.

    `Mesh(meshio.read(path))` takes the solid cells of a meshio mesh, in order, and its groups as sets. A
    physical group of Gmsh also goes by its tag, as in "surface 3". Each value of whole-number cell data with up to
    20,000 values is a set such as "medit:ref 2", or "medit:ref 2 (surface)" if lines or points have that value too.
    """

    _was_reordered = False
    _plane_nodes = 0
    _surfaces: Sequence[str] = ()
    _node_sets: Mapping[str, NDArray[np.int64]] = {}
    _element_sets: Mapping[str, NDArray[np.int64]] = {}

    def __init__(
        self,
        nodes: ArrayLike | MeshioMesh,
        elements: ArrayLike | None = None,
        *,
        index_base: int | None = None,
        thickness: float | None = None,
        node_ids: ArrayLike | None = None,
        element_ids: ArrayLike | None = None,
        element_kinds: Sequence[str] = (),
        node_sets: Mapping[str, ArrayLike] = {},
        element_sets: Mapping[str, ArrayLike] = {},
    ) -> None:
        if index_base not in (None, 0, 1):
            raise InputError(f"index_base must be 0 or 1, not {index_base!r}")
        is_from_meshio = isinstance(nodes, MeshioMesh)
        if is_from_meshio != (elements is None):
            raise TypeError("a fempinn.Mesh is made of nodes and elements, or of a meshio mesh alone")
        if isinstance(nodes, MeshioMesh):
            elements, elements_of_blocks = solid_table(nodes)
            own_node_sets, own_element_sets = named_sets(nodes, elements_of_blocks)
            node_sets, element_sets = {**own_node_sets, **node_sets}, {**own_element_sets, **element_sets}
            self._surfaces = surface_names(nodes)
            nodes, index_base = points_of(nodes), 0
        points = np.ascontiguousarray(real_array("nodes", cast(ArrayLike, nodes), "N, 3", "N, 2"), np.float64)
        table = np.ascontiguousarray(real_array("elements", cast(ArrayLike, elements), "E, columns"), np.float64)
        ids = _ids("node_ids", node_ids, len(points)), _ids("element_ids", element_ids, len(table))
        notes: list[str] = []
        if points.shape[1] == 2:
            base = _plane_base(table, len(points)) if index_base is None else int(index_base)
            layer = np.pad(points, ((0, 0), (0, 1)))
            self._native = _core.make_slab(layer, table, base, 1.0 if thickness is None else thickness, *ids)
            self._plane_nodes = len(points)
        elif thickness is not None:
            raise InputError("only a two-dimensional mesh, with nodes of [N, 2], has a thickness")
        else:
            given_base, kinds = None if index_base is None else int(index_base), [str(kind) for kind in element_kinds]
            self._native, notes = _core.make_mesh(points, table, given_base, *ids, kinds, is_from_meshio)
        self._node_sets = _sets("node_sets", node_sets, len(points))
        self._element_sets = _sets("element_sets", element_sets, len(table))
        self._was_reordered = bool(notes)
        for note in notes:
            warn(note)

    @property
    def nodes(self) -> NDArray[np.float64]:
        """[N, 3]"""
        return self._arrays["nodes"]

    @property
    def elements(self) -> NDArray[np.int32]:
        """[E, nodes of the largest cell], counted from 0 however they were given. Short rows end in -1."""
        return self._arrays["elements"]

    @property
    def node_ids(self) -> NDArray[np.int64] | None:
        return self._arrays.get("node_ids")

    @property
    def element_ids(self) -> NDArray[np.int64] | None:
        return self._arrays.get("element_ids")

    @property
    def element_kinds(self) -> list[str]:
        """[E], or empty where the setting `element` serves all."""
        return self._native.element_kinds()

    @property
    def node_sets(self) -> dict[str, NDArray[np.int64]]:
        """Rows of `nodes`, in ascending order."""
        return dict(self._node_sets)

    @property
    def element_sets(self) -> dict[str, NDArray[np.int64]]:
        """Rows of `elements`, in ascending order."""
        return dict(self._element_sets)

    def __repr__(self) -> str:
        return f"<fempinn.Mesh of {len(self.nodes)} nodes and {len(self.elements)} elements>"

    def __reduce__(self) -> tuple[Any, ...]:
        base = self._native.index_base
        rebuild = partial(
            Mesh,
            index_base=base,
            node_ids=self.node_ids,
            element_ids=self.element_ids,
            element_kinds=self.element_kinds,
            node_sets=self.node_sets,
            element_sets=self.element_sets,
        )
        table = np.where(self.elements < 0, self.elements, self.elements + base)
        return (
            rebuild,
            (self.nodes, table),
            {"_was_reordered": self._was_reordered, "_plane_nodes": self._plane_nodes, "_surfaces": self._surfaces},
        )

    @classmethod
    def _wrap(cls, native: _core.Mesh) -> Self:
        mesh = cls.__new__(cls)
        mesh._native = native
        return mesh

    @cached_property
    def _arrays(self) -> dict[str, NDArray[Any]]:
        arrays = self._native.arrays()
        for array in arrays.values():
            array.flags.writeable = False
        return arrays


def _plane_base(table: NDArray[np.float64], nodes: int) -> int:
    if not (table == 0).any() and not (table == nodes).any():
        raise InputError(f"elements has neither node 0 nor node {nodes}, so index_base must say which it counts from")
    return 0 if (table == 0).any() else 1


def _sets(name: str, given: Mapping[str, ArrayLike], count: int) -> dict[str, NDArray[np.int64]]:
    return {key: index_set(f"{name}[{key!r}]", members, count) for key, members in given.items()}


def _ids(name: str, given: ArrayLike | None, count: int) -> NDArray[np.int64] | None:
    if given is None:
        return None
    values = real_array(name, given, str(count))
    if not np.all((values == np.floor(values)) & (np.abs(values) <= 2**53)):
        raise InputError(f"{name} must hold whole numbers, up to 2**53")
    return values.astype(np.int64)
