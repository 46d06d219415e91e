"""What the operators compute."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import _core, tape
from .._case import Case, to_native
from .._errors import ComputationError, InputError
from .._mesh import Mesh
from .._solver import Solver
from ._recording import Function, Recording

Array: TypeAlias = NDArray[Any]
MOST_ADJOINT_ITERATIONS = 5000


class Programs:
    """Each operation is recorded for the kind of tensors that it is first given. Nodal tensors have three axes."""

    def __init__(self, case: Case, threads: int) -> None:
        self.case, self.threads, self.lock = case, threads, threading.RLock()
        self.is_scalar = case.conductivity is not None
        native = to_native(replace(case, settings=case.settings | {"device": "cpu", "threads": threads}))
        self.is_linear, self.has_thermal_strain = not native.has_large_deformation(), native.has_thermal_strain()
        self.host_adjoint = _core.Adjoint(native) if native.has_host_laws() else None
        self._recorded = lru_cache(maxsize=32)(partial(_recorded, case, threads))
        self._solvers: dict[tuple[bool, torch.device | None], Solver] = {}

    def evaluate(self, name: str, inputs: Sequence[Tensor], wanted: int | None = None) -> Tensor:
        """With `wanted`, the last input is a cotangent, and this is the gradient with respect to one of the others."""
        if name == "error_bound":
            return self._error_bound(*inputs)
        if self.host_adjoint is not None:
            raise InputError(
                f"{name} is not for thermal strain or a law that is not linear at small strain. Mechanics has only "
                "solve and error_bound for those, and a fempinn.Solver gives their stress"
            )
        if name == "reference_solve":  # It is symmetric, and so one factor serves both passes.
            inputs, wanted = inputs[-1:], None
        return self._recorded(name, tuple(x.shape for x in inputs), inputs[0].dtype, inputs[0].device, wanted)(inputs)

    def solve(self, inputs: Sequence[Tensor], tolerance: float) -> Tensor:
        """The inputs are the moduli, the forces, the prescribed values, and any temperature of a solid."""
        found, forces = self._answers(inputs, False, tolerance), inputs[1]
        fields = np.array([sample.temperature if self.is_scalar else sample.displacement for sample in found])
        return torch.from_numpy(fields.reshape(forces.shape)).to(forces)

    def solve_backward(self, inputs: Sequence[Tensor], tolerance: float) -> list[Tensor]:
        """The solve's gradients. The displacement and its cotangent replace its second and third input."""
        young, u, cotangent = inputs[:3]
        if self.host_adjoint is not None:
            arrays = [np.ascontiguousarray(array_of(x)) for x in inputs]
            found = [
                self.host_adjoint.gradients(moduli, (*temperature, None)[0], solution, slope, tolerance or 1e-8)
                for moduli, solution, slope, *temperature in zip(*arrays, strict=True)
            ]
            return [torch.from_numpy(np.array([own[k] for own in found])).view_as(x) for k, x in enumerate(inputs)]
        adjoint = self._adjoint(young, u, cotangent, tolerance)
        of_u, of_young = (self.evaluate("internal_force", [u, young, adjoint], wanted) for wanted in (0, 1))
        return [-of_young, adjoint, self.evaluate("constrain", [u, u, cotangent - of_u], 1)]

    def moved(self, nodes: Array) -> "Programs":
        mesh = self.case.mesh
        if self.host_adjoint is not None:
            raise InputError(
                "the nodes cannot be moved under thermal strain, or a law that is not linear at small strain"
            )
        if self.case.film is not None or self.case.plane or self._has_constraints():
            raise InputError("the nodes of a plane case, or of one with films or constraints, cannot be moved")
        moved = Mesh(nodes, mesh.elements, index_base=0, element_kinds=mesh.element_kinds)
        return Programs(replace(self.case, mesh=moved), self.threads)

    def nodes_gradient(self, young: Tensor, u: Tensor, adjoint: Tensor) -> Tensor:
        """The gradient of -adjoint . internal force, by central differences. Nodes of one colour move together."""
        nodes, elements = self.case.mesh.nodes, self.case.mesh.elements
        corners = nodes[np.where(elements < 0, elements[:, :1], elements)]
        step = 1e-5 * np.ptp(corners, axis=1).max(axis=1).min()
        colours, gradient = _colours(elements, len(nodes)), np.zeros(nodes.shape)
        inputs = [x.cpu() for x in (u, young, adjoint)]  # Each set-up serves one product, which does not repay a GPU.

        def work(shift: Array) -> Array:
            return array_of((inputs[1] * self.moved(nodes + shift).evaluate("internal_force", inputs, 1)).sum(0))

        for colour in range(colours.max() + 1):
            owners, places = np.nonzero((colours[elements] == colour) & (elements >= 0))
            for axis in range(3):
                shift = step * np.outer(colours == colour, np.arange(3) == axis)
                np.add.at(
                    gradient[:, axis], elements[owners, places], (work(-shift) - work(shift))[owners] / (2 * step)
                )
        return torch.from_numpy(gradient)

    def _has_constraints(self) -> bool:
        return self.case.physics is not None and self.case.physics._native.has_constraints()

    def _answers(self, inputs: Sequence[Tensor], are_guesses: bool, tolerance: float) -> list[Any]:
        """A solver takes its arrays from the host, wherever it computes. Guesses hold the prescribed values."""
        young, forces, values = inputs[:3]
        temperatures = array_of(inputs[3]) if len(inputs) > 3 else [None] * len(young)
        gpu = young.device if young.is_cuda else None
        loads, given = (array_of(x[..., 0] if self.is_scalar else x) for x in (forces, values))
        prescribed = np.where(False if self.case.fixed is None else self.case.fixed.reshape(given.shape[1:]), given, 0)
        with torch.cuda.device(gpu) if gpu else nullcontext():
            if (are_guesses, gpu) not in self._solvers:
                fields, device = ["temperature" if self.is_scalar else "displacement"], "auto" if gpu else "cpu"
                self._solvers[are_guesses, gpu] = Solver(self.case, fields=fields, threads=self.threads, device=device)
            solve = partial(self._solvers[are_guesses, gpu].solve, tolerance=tolerance or None)
            found = []
            for k, moduli in enumerate(array_of(young)):
                guess = given[k] if are_guesses else None
                try:
                    found.append(
                        solve(
                            young=moduli,
                            forces=loads[k],
                            prescribed=prescribed[k],
                            temperature=temperatures[k],
                            guess=guess,
                        )
                    )
                except (ComputationError, InputError) as error:
                    cause = str(error).replace("sample 0", "it")
                    raise type(error)(
                        f"in sample {k} of the batch, {cause}" if len(young) > 1 else str(error)
                    ) from None
            return found

    def _error_bound(self, u: Tensor, young: Tensor, forces: Tensor) -> Tensor:
        found = self._answers([young, forces, u], True, np.inf)
        return u.new_tensor([one.error_estimate if one.error_bound is None else one.error_bound for one in found])

    def _adjoint(self, young: Tensor, u: Tensor, loads: Tensor, tolerance: float) -> Tensor:
        if not self.is_linear:
            return self._tangent_solve(young, u, loads, tolerance or 1e-8)
        if not young.all():  # No load can act on a node that only voids hold.
            elements, carries = self.case.mesh.elements, np.zeros((len(u), u.shape[1] + 1, 1), bool)
            for sample, moduli in enumerate(array_of(young)):
                carries[sample, elements[moduli > 0]] = True
            loads = loads * torch.from_numpy(carries[:, :-1]).to(loads)
        zeros = torch.zeros_like(u)
        try:
            adjoint = self.solve([young, self.evaluate("reduce", [loads]), zeros], tolerance)
        except InputError as error:
            if "not in balance" not in str(error):
                raise
            raise InputError(
                "the loss changes with a motion that the supports leave free, so the solve cannot give its gradient. "
                "Hold that motion, or use a loss that does not see it, such as one of the stress"
            ) from error
        has_offsets = self._has_constraints() and self.evaluate("constrain", [zeros, zeros]).any()
        return adjoint - self.solve([young, zeros, zeros], tolerance) if has_offsets else adjoint

    def _tangent_solve(self, young: Tensor, u: Tensor, loads: Tensor, tolerance: float) -> Tensor:
        """Conjugate gradients on the tangent stiffness, with the reference solve as their preconditioner."""

        def dot(a: Tensor, b: Tensor) -> Tensor:
            return (a * b).sum((1, 2), keepdim=True)

        def ratio(a: Tensor, b: Tensor) -> Tensor:
            return torch.where(b != 0, a / b, 0)

        solution, residual = torch.zeros_like(u), self.evaluate("reduce", [loads])
        direction = self.evaluate("reference_solve", [residual])
        size = first_size = dot(residual, direction)
        for _ in range(MOST_ADJOINT_ITERATIONS):
            if (size <= tolerance**2 * first_size).all():
                return solution
            image = self.evaluate("reduce", [self.evaluate("internal_force", [u, young, direction], 0)])
            length = ratio(size, dot(direction, image))
            solution, residual = solution + length * direction, residual - length * image
            response = self.evaluate("reference_solve", [residual])
            earlier, size = size, dot(residual, response)
            direction = response + ratio(size, earlier) * direction
        raise ComputationError(f"the adjoint solve did not converge in {MOST_ADJOINT_ITERATIONS} iterations")


def array_of(tensor: Tensor) -> Array:
    return tensor.detach().to("cpu", torch.float64).numpy()


def _recorded(
    case: Case,
    threads: int,
    name: str,
    shapes: tuple[torch.Size, ...],
    dtype: torch.dtype,
    device: torch.device,
    wanted: int | None,
) -> Recording:
    def make(engine: tape.Engine) -> Function:
        solves = name.startswith("reference")
        return getattr(tape.Mechanics(engine, case, reference_solve=solves, precision=engine.dtype), name)

    return Recording(make, shapes, dtype, device, threads, wanted)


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
