import warnings
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import real_array
from ._errors import FempinnWarning, InputError


class Mesh:
    """Eight-node hexahedra, with corners in the order of Abaqus and VTK. It copies the arrays, and is constant.

    `nodes` is [N, 3]. `elements` is [E, 8], or [E, 9] with the elements' ids first, and counts the nodes from 0 or from
    1: `index_base` says which, where the numbers do not. Messages and exports use the ids. `element_kinds` names
    each element's own kind, as a deck that mixes types does.
    """

    _was_reordered = False

    def __init__(
        self,
        nodes: ArrayLike,
        elements: ArrayLike,
        *,
        index_base: int | None = None,
        node_ids: ArrayLike | None = None,
        element_ids: ArrayLike | None = None,
        element_kinds: Sequence[str] = (),
    ) -> None:
        if index_base not in (None, 0, 1):
            raise InputError(f"index_base must be 0 or 1, not {index_base!r}")
        points = np.ascontiguousarray(real_array("nodes", nodes, "N, 3"), np.float64)
        table = np.ascontiguousarray(real_array("elements", elements, "E, 8", "E, 9"), np.float64)
        self._native, notes = _core.make_mesh(
            points,
            table,
            None if index_base is None else int(index_base),
            _ids("node_ids", node_ids, len(points)),
            _ids("element_ids", element_ids, len(table)),
            [str(kind) for kind in element_kinds],
        )
        self._was_reordered = bool(notes)
        for note in notes:
            warnings.warn(note, FempinnWarning, stacklevel=2)

    @property
    def nodes(self) -> NDArray[np.float64]:
        """[N, 3]"""
        return self._arrays["nodes"]

    @property
    def elements(self) -> NDArray[np.int32]:
        """[E, 8], counted from 0 however they were given."""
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
        )
        return rebuild, (self.nodes, self.elements + base)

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


def _ids(name: str, given: ArrayLike | None, count: int) -> NDArray[np.int64] | None:
    if given is None:
        return None
    values = real_array(name, given, str(count))
    if not np.all((values == np.floor(values)) & (np.abs(values) <= 2**53)):
        raise InputError(f"{name} must hold whole numbers, up to 2**53")
    return values.astype(np.int64)
