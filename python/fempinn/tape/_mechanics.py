from collections.abc import Callable
from typing import Unpack

from .. import _core
from .._case import Case
from .._problem import Problem, native_case
from .._settings import Path, Settings, to_texts
from ._engine import Engine
from ._tensor import Operand, Tensor, as_tensor


class Mechanics:
    """The equations of a case as operations on the tape: its elements, law, supports and constraints, in its units.

    Displacements and forces are [B, N, 3], or [B, N, 1] for conduction. `young` is [B, E] or [1, E], and takes the
    place of the case's. Conduction has the three components of the heat flux in the place of six stresses.
    """

    def __init__(
        self,
        engine: Engine,
        case: Case | Problem | Path,
        *,
        reference_solve: bool = True,
        allow_external_files: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        native = native_case(case, allow_external_files)
        self._native = engine._native.mechanics(native, to_texts(settings), reference_solve)

    def constrain(self, u: Tensor, prescribed: Operand = 0) -> Tensor:
        """The displacement that has the free values of `u`, and satisfies the supports and the constraints."""
        return _recorded(self._native.constrain, u, as_tensor(prescribed, u).broadcast_to(*u.shape))

    def reduce(self, forces: Tensor) -> Tensor:
        """The forces that act on the free degrees of freedom, and zeros at the others."""
        return _recorded(self._native.reduce, forces)

    def internal_force(self, u: Tensor, young: Tensor) -> Tensor:
        """The gradient of the strain energy, which for a linear law is the stiffness product K u."""
        return _recorded(self._native.internal_force, u, young)

    def strain_energy(self, u: Tensor, young: Tensor) -> Tensor:
        """[B]"""
        return _recorded(self._native.strain_energy, u, young).like(u)

    def stress(self, u: Tensor, young: Tensor) -> Tensor:
        """[B, N, 6], averaged over the elements at each node."""
        return _recorded(self._native.stress, u, young)

    def element_stress(self, u: Tensor, young: Tensor) -> Tensor:
        """[B, E, 6]: the mean over each element."""
        return _recorded(self._native.element_stress, u, young)

    def stress_force(self, element_stress: Tensor) -> Tensor:
        """The nodal forces of a stress that is constant in each element."""
        return _recorded(self._native.stress_force, element_stress)

    def gradient(self, u: Tensor) -> Tensor:
        """[B, 3, 3, G, E]: the slope of component i along axis j, at the G Gauss points of each element."""
        return _recorded(self._native.gradient, u)

    def integral(self, field: Tensor) -> Tensor:
        """[B], of values [B, G, E] at the Gauss points."""
        return _recorded(self._native.integral, field)

    def reference_solve(self, forces: Tensor) -> Tensor:
        """The displacement of the linear body with the `reference_young`: exact, or on a large mesh to about 1%."""
        return _recorded(self._native.reference_solve, forces)

    def reference_young(self, like: Tensor) -> Tensor:
        """[1, E]: each element's geometric mean over the case's samples, in the type of another tensor."""
        return _recorded(self._native.reference_young, like)

    def to_lattice(self, field: Tensor, *, at_nodes: bool = False) -> Tensor:
        """From [B, E, C], or [B, N, C], to an image [B, D, H, W, C] for convolutions."""
        return _recorded(lambda x: self._native.to_lattice(x, at_nodes), field)

    def from_lattice(self, image: Tensor, *, at_nodes: bool = False) -> Tensor:
        return _recorded(lambda x: self._native.from_lattice(x, at_nodes), image)


def _recorded(operation: Callable[..., _core.Tensor], first: Tensor, *others: Operand) -> Tensor:
    natives = [as_tensor(x, first).like(first)._on_tape()[0] for x in (first, *others)]
    return Tensor(first.engine, operation(*natives))
