import hashlib
import tempfile
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path as FilePath
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor

from .. import tape
from .._case import Case, from_native, write_case
from .._errors import InputError
from .._problem import Problem, native_case
from .._settings import Path, Settings
from . import _operators


class Mechanics:
    """The equations of a case as operators of PyTorch: its elements, law, supports and constraints, in its units.

    It copies the case. Displacements and forces are [B, N, 3], or [B, N] for conduction, and `young` is [B, E]. Any of
    them may lack the first axis, and one that is left out is the case's own. They are float32 or float64.

    The operators have first derivatives, in reverse mode. A graph from torch.export holds the case, and needs
    fempinn.torch to be imported before it is loaded. On a GPU they keep the order of the current stream without
    waiting for it, and a CUDA graph may capture them after one ordinary call. `solve` and `error_bound` are the
    exceptions, since their arrays pass through the host.
    """

    def __init__(
        self, case: Case | Problem | Path, *, allow_external_files: bool = False, **settings: Unpack[Settings]
    ) -> None:
        given = case if isinstance(case, Case) else from_native(native_case(case, allow_external_files))
        with tempfile.TemporaryDirectory() as folder:
            write_case(replace(given, settings=given.settings | settings), path := FilePath(folder, "case.h5"))
            self._file = torch.from_numpy(np.fromfile(path, np.uint8))
        self._physics = given.physics  # A digest of the case has its address, which must not be used again.
        self._key = hashlib.sha256(self._file.numpy()).hexdigest()
        programs = _operators.programs_of(self._file, self._key)
        stored, self._is_scalar, self._is_linear = programs.case, programs.is_scalar, programs.is_linear
        self._nodal = [len(stored.mesh.nodes), 1 if self._is_scalar else 3]
        self._elements, self._stresses = len(stored.mesh.elements), 3 if self._is_scalar else 6
        self._lattice = self._extents_of_lattice(stored) if programs.host_adjoint is None else []
        self._has_thermal_strain = programs.has_thermal_strain

        names = ("conductivity", "heat", "temperature") if self._is_scalar else ("young", "forces", "displacement")
        at_rest, *loads = (getattr(stored, name) for name in names)
        forces, prescribed = (
            torch.zeros(1, *self._nodal) if x is None else torch.tensor(x).reshape(-1, *self._nodal) for x in loads
        )
        # Beside a tensor of moduli the user's `young` is a factor, and a stored case has the product.
        own = np.array(1.0 if getattr(given, names[0]) is None else getattr(given, names[0]), np.float64)
        young = torch.tensor(own * np.ones(self._elements)).reshape(-1, self._elements)
        largest = young.amax(0)
        factors = torch.where(largest > 0, torch.tensor(at_rest).reshape(-1, self._elements).amax(0) / largest, 1)
        self._has_factors = bool((factors != 1).any())
        self._own = {"young": young, "forces": forces, "prescribed": prescribed, "factors": factors}
        if stored.temperature is not None and not self._is_scalar:
            self._own["temperature"] = torch.tensor(stored.temperature).reshape(-1, self._nodal[0])
        self._copies: dict[tuple[str, torch.device, torch.dtype], Tensor] = {}

    def constrain(self, u: Tensor, prescribed: Tensor | None = None) -> Tensor:
        """The displacement that has the free values of `u`, and satisfies the supports and the constraints."""
        return self._users(self._apply("constrain", self._nodal, u=u, prescribed=prescribed))

    def internal_force(self, u: Tensor, young: Tensor | None = None) -> Tensor:
        """The gradient of the strain energy, which for a linear law is the stiffness product K u."""
        return self._users(self._apply("internal_force", self._nodal, u=u, young=young))

    def residual(self, u: Tensor, young: Tensor | None = None, forces: Tensor | None = None) -> Tensor:
        """The forces that `u` leaves unbalanced at the free degrees of freedom."""
        u, young, forces = self._batch(u=u, young=young, forces=forces)
        return self._users(self._residual(u, young, forces))

    def energy(self, u: Tensor, young: Tensor | None = None, forces: Tensor | None = None) -> Tensor:
        """[B]: the potential energy, which the solution makes least among the displacements that `constrain` gives."""
        u, young, forces = self._batch(u=u, young=young, forces=forces)
        return self._evaluate("strain_energy", [], u, young) - (u * forces).sum((1, 2))

    def stress(self, u: Tensor, young: Tensor | None = None) -> Tensor:
        """[B, N, 6], or the heat flux [B, N, 3], averaged over the elements at each node."""
        return self._apply("stress", [self._nodal[0], self._stresses], u=u, young=young)

    def element_stress(self, u: Tensor, young: Tensor | None = None) -> Tensor:
        """[B, E, 6], or the heat flux [B, E, 3]: the mean over each element."""
        return self._apply("element_stress", [self._elements, self._stresses], u=u, young=young)

    def reference_solve(self, forces: Tensor) -> Tensor:
        """The displacement of the linear body whose moduli are the geometric mean of the case's samples."""
        return self._users(self._apply("reference_solve", self._nodal, forces=forces))

    def error_bound(self, u: Tensor, young: Tensor | None = None, forces: Tensor | None = None) -> Tensor:
        """[B]: never below the relative error of `u` in the energy norm. At large deformation it is an estimate.

        The prescribed values are those that `u` has. It has no gradient.
        """
        return self._evaluate("error_bound", [], *(x.detach() for x in self._batch(u=u, young=young, forces=forces)))

    def solve(
        self,
        young: Tensor | None = None,
        forces: Tensor | None = None,
        prescribed: Tensor | None = None,
        *,
        temperature: Tensor | None = None,
        nodes: Tensor | None = None,
        tolerance: float | None = None,
    ) -> Tensor:
        """The finite-element displacement, differentiable in every tensor.

        `temperature` [B, N] is what the laws of a solid read, for thermal strain. It may be the answer of a second
        Mechanics, of conduction. `young` is then the modulus at the reference temperature, and scales the whole law.
        Laws that read the temperature need a body with no voids and no free motion, whose nodes stay in place.

        `nodes` [N, 3] moves the mesh. Its gradient takes central differences, which cost about 50 set-ups on
        hexahedra, and it is not for plane cases, films or constraints.

        On a body that is free to move, the loss must not change with that motion.
        """
        if temperature is not None and not self._has_thermal_strain:
            raise InputError("a temperature needs a solid whose laws read it; that of conduction is `prescribed`")
        if nodes is not None and list(nodes.shape) != [self._nodal[0], 3]:
            raise InputError(f"nodes has the shape {list(nodes.shape)}; expected [{self._nodal[0]}, 3]")
        heated = {"temperature": temperature} if temperature is not None or "temperature" in self._own else {}
        inputs = self._batch(young=young, forces=forces, prescribed=prescribed, **heated)
        return self._users(_operators.solve(inputs, nodes, self._file, self._key, tolerance or 0.0))

    def predict(
        self,
        network: Callable[[Tensor], Tensor] | None,
        young: Tensor | None = None,
        forces: Tensor | None = None,
        prescribed: Tensor | None = None,
        *,
        stages: int = 2,
    ) -> Tensor:
        """The displacement by a few steps from the reference body, each of which the network corrects.

        It sees an image [B, 13, D, H, W] of the elements: a stress that balances the residual, that stress weighted by
        the pattern of the moduli, and the pattern. It gives six corrections to the stress. For conduction those are 7
        and 3. None leaves them out.
        """
        if not self._is_linear:
            raise InputError("predict is for linear laws; fempinn.run trains a network at large deformation")
        young, forces, prescribed = self._batch(young=young, forces=forces, prescribed=prescribed)
        of_elements = [self._elements, self._stresses]
        reference = self._evaluate("reference_young", [self._elements], young[:1].detach()).expand_as(young)
        compliance = reference / young
        softness = compliance.log()[..., None]
        pattern = softness.mean(1, keepdim=True) - softness
        u = self._evaluate("constrain", self._nodal, torch.zeros_like(forces), prescribed)
        u = u - self._evaluate(
            "reference_solve", self._nodal, self._evaluate("internal_force", self._nodal, u, reference)
        )
        for _ in range(stages):
            residual = self._residual(u, young, forces)
            response = self._evaluate("reference_solve", self._nodal, residual)
            load = self._evaluate("internal_force", self._nodal, response, reference * compliance)
            if network is not None:
                stress = self._evaluate("element_stress", of_elements, response, reference)
                size = _root_mean_square(stress)
                features = torch.cat([stress / size, stress / size * pattern.tanh(), pattern], 2)
                image = self._evaluate("to_lattice", [*self._lattice, 2 * self._stresses + 1], features)
                given, expected = network(image.movedim(4, 1)), [self._stresses, *self._lattice]
                if list(given.shape[1:]) != expected:
                    raise InputError(f"the network must give {expected} for a sample, not {list(given.shape[1:])}")
                correction = self._evaluate("from_lattice", of_elements, given.movedim(1, 4))
                load = load + self._evaluate("stress_force", self._nodal, size * compliance[..., None] * correction)
            direction = self._evaluate("reference_solve", self._nodal, load)
            curvature = (direction * self._evaluate("internal_force", self._nodal, direction, young)).sum((1, 2), True)
            u = u + (residual * direction).sum((1, 2), True) / torch.where(curvature > 0, curvature, 1) * direction
        return self._users(u)

    def loss(self, u: Tensor, young: Tensor | None = None, forces: Tensor | None = None) -> Tensor:
        """Needs no labels, and is least where `u` is the solution. `u` has to satisfy the supports.

        Its value is the mean of an estimate of the relative error in the energy norm. Its gradient is that of each
        sample's potential energy, over the square of that error, so that all samples count alike.
        """
        u, young, forces = self._batch(u=u, young=young, forces=forces)
        with torch.no_grad():
            residual = self._residual(u, young, forces)
            response = self._evaluate("reference_solve", self._nodal, residual)
            squared_error = (residual * response).sum((1, 2)).abs()
            size = 2 * self._evaluate("strain_energy", [], u, young) + squared_error + torch.finfo(u.dtype).tiny
        slope = -(residual * u).sum((1, 2)) / (squared_error + 1e-10 * size)
        return ((squared_error / size).sqrt() + (slope - slope.detach())).mean()

    def _extents_of_lattice(self, case: Case) -> list[int]:
        engine, extents = tape.Engine(device="cpu", threads=1), list[int]()
        mechanics = tape.Mechanics(engine, case, reference_solve=False)
        field = engine.variable("field", (1, self._elements, 1))
        engine.record(lambda: extents.extend(mechanics.to_lattice(field).shape[1:-1]))
        return extents

    def _residual(self, u: Tensor, young: Tensor, forces: Tensor) -> Tensor:
        return self._evaluate("reduce", self._nodal, forces - self._evaluate("internal_force", self._nodal, u, young))

    def _evaluate(self, name: str, shape: list[int], *inputs: Tensor) -> Tensor:
        return _operators.evaluate(list(inputs), self._file, self._key, name, [-1, *shape])

    def _apply(self, name: str, shape: list[int], **given: Tensor | None) -> Tensor:
        return self._evaluate(name, shape, *self._batch(**given))

    def _users(self, nodal: Tensor) -> Tensor:
        return nodal[..., 0] if self._is_scalar else nodal

    def _of_case(self, name: str, device: torch.device, dtype: torch.dtype) -> Tensor:
        """It is copied to a device once. A copy that a tracer makes is of no use outside it, and is not kept."""
        if (copy := self._copies.get((name, device, dtype))) is None:
            copy = self._own[name].to(device, dtype)
            if not torch.compiler.is_compiling() and type(copy) is Tensor and not copy.is_inference():
                self._copies[name, device, dtype] = copy
        return copy

    def _batch(self, **given: Tensor | None) -> list[Tensor]:
        """Brings the tensors to one batch, type and device, with the moduli as the stored case has them."""
        present = [x for x in given.values() if x is not None]
        for name, x in given.items():
            if x is not None and not (isinstance(x, Tensor) and x.dtype in (torch.float32, torch.float64)):
                raise InputError(f"{name} must be a tensor of float32 or float64, not {getattr(x, 'dtype', type(x))}")
        device = present[0].device if present else torch.device("cpu")
        dtype = torch.float32 if present and all(x.dtype == torch.float32 for x in present) else torch.float64
        tensors = []
        for name, x in given.items():
            shape = {"young": [self._elements], "temperature": self._nodal[:1]}.get(name, self._nodal)
            users = shape[:1] if self._is_scalar else shape
            if x is not None and list(x.shape) != users and list(x.shape[1:]) != users:
                raise InputError(f"{name} has the shape {list(x.shape)}; expected {users}, or a batch of those")
            tensor = self._of_case(name, device, dtype) if x is None else x.to(device, dtype).reshape(-1, *shape)
            is_scaled = name == "young" and self._has_factors
            tensors.append(tensor * self._of_case("factors", device, dtype) if is_scaled else tensor)
        counts = [x.shape[0] for x in tensors if x.shape[0] != 1] or [1]
        if any(count != counts[0] for count in counts):
            names = [name if x is not None else f"the case's {name}" for name, x in given.items()]
            sizes = ", ".join(f"{len(x)} in {name}" for name, x in zip(names, tensors, strict=True))
            raise InputError(f"the numbers of samples disagree: {sizes}")
        return [x.expand(counts[0], *x.shape[1:]) for x in tensors]


def _root_mean_square(x: Tensor) -> Tensor:
    return x.detach().square().mean((1, 2), keepdim=True).sqrt() + torch.finfo(x.dtype).tiny


_of_cases: OrderedDict[str, Mechanics] = OrderedDict()


def _digest(case: Case) -> str:
    """A case may have been changed since it was last seen."""
    digest = hashlib.sha256()
    values: list[Any] = [getattr(case, field.name) for field in fields(case)[1:]]
    for value in (case.mesh.nodes, case.mesh.elements, case.mesh.element_kinds, *values):
        array = np.asarray(value)
        is_numeric = array.dtype.kind in "biuf"
        digest.update(f"{array.dtype}{array.shape}".encode() if is_numeric else repr(value).encode())
        digest.update(np.ascontiguousarray(array).data if is_numeric else b"")
    return digest.hexdigest()


def _key_of(case: Case) -> str:
    key = _digest(case)
    _of_cases[key] = _of_cases.pop(key) if key in _of_cases else Mechanics(case)
    while len(_of_cases) > _operators.KEPT_CASES:
        _of_cases.popitem(last=False)
    return key


def solve(
    case: Case | Mechanics | Problem | Path,
    young: Tensor | None = None,
    forces: Tensor | None = None,
    prescribed: Tensor | None = None,
    *,
    temperature: Tensor | None = None,
    nodes: Tensor | None = None,
    tolerance: float | None = None,
) -> Tensor:
    """`Mechanics(case).solve(...)`: the displacement [B, N, 3]. The set-up for a Case is kept from call to call.

    torch.compile takes a Mechanics in any version of PyTorch, and a bare Case from 2.13 on.
    """
    if isinstance(case, Case):
        case = _of_cases[_constant_key_of(case)]
    mechanics = case if isinstance(case, Mechanics) else Mechanics(case)
    return mechanics.solve(young, forces, prescribed, temperature=temperature, nodes=nodes, tolerance=tolerance)


_constant_key_of = torch.compiler.assume_constant_result(_key_of)
