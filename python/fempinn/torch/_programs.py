"""What the operators compute, on NumPy's arrays."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import tape
from .._case import Case, to_native
from .._errors import ComputationError, InputError
from .._mesh import Mesh
from .._solver import Solver

Array: TypeAlias = NDArray[Any]
MOST_ADJOINT_ITERATIONS = 5000


class Programs:
    """Each operation is recorded for the shapes and the type that it is first given. Nodal arrays have three axes."""

    def __init__(self, case: Case, threads: int) -> None:
        self.case, self.threads, self.lock = case, threads, threading.RLock()
        self.is_scalar = case.conductivity is not None
        self.is_linear = not to_native(case).has_large_deformation()
        self._recorded = lru_cache(maxsize=32)(partial(_recorded, case, threads))
        self._solvers: dict[bool, Solver] = {}

    def evaluate(self, name: str, inputs: Sequence[Array]) -> Array:
        if name == "error_bound":
            return self._error_bound(*inputs)
        return self._recorded(name, tuple(x.shape for x in inputs), inputs[0].dtype.name, None)(inputs)

    def pullback(self, name: str, inputs: Sequence[Array], cotangent: Array, wanted: int) -> Array:
        """The gradient of cotangent . result with respect to one of the inputs."""
        if name == "reference_solve":  # It is symmetric, and so one factor serves both passes.
            return self.evaluate(name, [cotangent])
        return self._recorded(name, tuple(x.shape for x in inputs), inputs[0].dtype.name, wanted)([*inputs, cotangent])

    def solve(self, young: Array, forces: Array, prescribed: Array, tolerance: float) -> Array:
        prescribed = np.where(self._held(), prescribed, 0)
        found = [self._answer(*sample, None, tolerance) for sample in zip(young, forces, prescribed, strict=True)]
        fields = [sample.temperature if self.is_scalar else sample.displacement for sample in found]
        return np.array(fields).reshape(forces.shape)

    def solve_backward(self, young: Array, u: Array, cotangent: Array, tolerance: float) -> list[Array]:
        """The gradients for the moduli, the forces and the prescribed values. That for the forces is the adjoint."""
        adjoint = self._adjoint(young, u, cotangent, tolerance)
        of_u, of_young = (self.pullback("internal_force", [u, young], adjoint, wanted) for wanted in (0, 1))
        return [-of_young, adjoint, self.pullback("constrain", [u, u], cotangent - of_u, 1)]

    def moved(self, nodes: Array) -> "Programs":
        mesh = self.case.mesh
        if self.case.film is not None or self.case.plane or self._has_constraints():
            raise InputError("the nodes of a plane case, or of one with films or constraints, cannot be moved")
        moved = Mesh(nodes, mesh.elements, index_base=0, element_kinds=mesh.element_kinds)
        return Programs(replace(self.case, mesh=moved), self.threads)

    def nodes_gradient(self, young: Array, u: Array, adjoint: Array) -> Array:
        """That of -adjoint . internal force, by central differences. Nodes that share no element move together."""
        nodes, elements = self.case.mesh.nodes, self.case.mesh.elements
        corners = nodes[np.where(elements < 0, elements[:, :1], elements)]
        step = 1e-5 * np.ptp(corners, axis=1).max(axis=1).min()
        colours, gradient = _colours(elements, len(nodes)), np.zeros(nodes.shape)

        def work(shift: Array) -> Array:
            return (young * self.moved(nodes + shift).pullback("internal_force", [u, young], adjoint, 1)).sum(axis=0)

        for colour in range(colours.max() + 1):
            owners, places = np.nonzero((colours[elements] == colour) & (elements >= 0))
            for axis in range(3):
                shift = step * np.outer(colours == colour, np.arange(3) == axis)
                np.add.at(
                    gradient[:, axis], elements[owners, places], (work(-shift) - work(shift))[owners] / (2 * step)
                )
        return gradient

    def _has_constraints(self) -> bool:
        return self.case.physics is not None and self.case.physics._native.has_constraints()

    def _held(self) -> Array:
        return np.array(False) if self.case.fixed is None else self.case.fixed.reshape(len(self.case.mesh.nodes), -1)

    def _solver(self, is_for_bounds: bool) -> Solver:
        if is_for_bounds not in self._solvers:
            field = "temperature" if self.is_scalar else "displacement"
            self._solvers[is_for_bounds] = Solver(self.case, fields=[field], threads=self.threads, device="cpu")
        return self._solvers[is_for_bounds]

    def _answer(self, young: Array, forces: Array, prescribed: Array, guess: Array | None, tolerance: float) -> Any:
        loads = [x if x is None or not self.is_scalar else x[:, 0] for x in (forces, prescribed, guess)]
        solver = self._solver(guess is not None)
        return solver.solve(
            young=young, forces=loads[0], prescribed=loads[1], guess=loads[2], tolerance=tolerance or None
        )

    def _error_bound(self, u: Array, young: Array, forces: Array) -> Array:
        found = [
            self._answer(e, f, np.where(self._held(), x, 0), x, np.inf)
            for x, e, f in zip(u, young, forces, strict=True)
        ]
        return np.array([one.error_estimate if one.error_bound is None else one.error_bound for one in found], u.dtype)

    def _adjoint(self, young: Array, u: Array, loads: Array, tolerance: float) -> Array:
        if not self.is_linear:
            return self._tangent_solve(young, u, loads, tolerance or 1e-8)
        if not young.all():  # No load can act on a node that only voids hold.
            elements, carries = self.case.mesh.elements, np.zeros((len(u), u.shape[1] + 1, 1), bool)
            for sample, moduli in enumerate(young):
                carries[sample, elements[moduli > 0]] = True
            loads = loads * carries[:, :-1]
        zeros = np.zeros_like(u)
        try:
            adjoint = self.solve(young, self.evaluate("reduce", [loads]), zeros, tolerance)
        except InputError as error:
            if "not in balance" not in str(error):
                raise
            raise InputError(
                "the loss changes with a motion that the supports leave free, so the solve cannot give its gradient. "
                "Hold that motion, or use a loss that does not see it, such as one of the stress"
            ) from error
        has_offsets = self._has_constraints() and self.evaluate("constrain", [zeros, zeros]).any()
        return adjoint - self.solve(young, zeros, zeros, tolerance) if has_offsets else adjoint

    def _tangent_solve(self, young: Array, u: Array, loads: Array, tolerance: float) -> Array:
        """Conjugate gradients on the tangent stiffness, with the reference solve as their preconditioner."""

        def dot(a: Array, b: Array) -> Array:
            return (a * b).sum(axis=(1, 2), keepdims=True)

        def ratio(a: Array, b: Array) -> Array:
            return np.divide(a, b, out=np.zeros_like(a), where=b != 0)

        solution, residual = np.zeros_like(u), self.evaluate("reduce", [loads])
        direction = self.evaluate("reference_solve", [residual])
        size = first_size = dot(residual, direction)
        for _ in range(MOST_ADJOINT_ITERATIONS):
            if (size <= tolerance**2 * first_size).all():
                return solution
            image = self.evaluate("reduce", [self.pullback("internal_force", [u, young], direction, 0)])
            length = ratio(size, dot(direction, image))
            solution, residual = solution + length * direction, residual - length * image
            response = self.evaluate("reference_solve", [residual])
            earlier, size = size, dot(residual, response)
            direction = response + ratio(size, earlier) * direction
        raise ComputationError(f"the adjoint solve did not converge in {MOST_ADJOINT_ITERATIONS} iterations")


def _recorded(
    case: Case, threads: int, name: str, shapes: tuple[tuple[int, ...], ...], dtype: str, wanted: int | None
) -> Callable[[Sequence[Array]], Array]:
    engine = tape.Engine(device="cpu", threads=threads, precision=dtype)
    mechanics = tape.Mechanics(engine, case, reference_solve=name.startswith("reference"), precision=dtype)
    inputs = [engine.variable(f"input {place}", shape) for place, shape in enumerate(shapes)]
    results = []

    def body() -> None:
        result = getattr(mechanics, name)(*inputs)
        if wanted is not None:
            inputs.append(cotangent := engine.variable("cotangent", result.shape))
            (result,) = engine.gradients((result * cotangent).sum(), [inputs[wanted]])
        results.append(engine.variable("result", result.shape))
        results[0].assign(result)

    program = engine.record(body)
    engine._native.bind()

    def run(arrays: Sequence[Array]) -> Array:
        for variable, array in zip(inputs, arrays, strict=True):
            variable.write(array)
        program()
        return results[0].read()

    return run


def _colours(elements: Array, nodes: int) -> Array:
    """A number for each node, which no other node of its elements has."""
    at_node: list[list[int]] = [[] for _ in range(nodes)]
    for element, row in enumerate(elements.tolist()):
        for node in row:
            if node >= 0:
                at_node[node].append(element)
    taken, colours = [0] * len(elements), np.zeros(nodes, int)
    for node, own in enumerate(at_node):
        used = 0
        for element in own:
            used |= taken[element]
        lowest_free = ~used & (used + 1)
        colours[node] = lowest_free.bit_length() - 1
        for element in own:
            taken[element] |= lowest_free
    return colours
