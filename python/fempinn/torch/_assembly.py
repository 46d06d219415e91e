"""The assembly of a nodal stress, as an operator. On the CPU it reads and writes tensors where they are."""

import hashlib
import inspect
import math
import threading
from collections import deque
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import torch

from .. import _core, tape
from .._errors import DeviceError, InputError
from .._mesh import Mesh
from ._recording import Function, Recording


class _Assembly:
    """A mesh's tables, and the arguments that stand for them in an operator of PyTorch, which takes no objects.

    The arguments hold the whole mesh, so a graph that is saved and loaded elsewhere can build the tables again. The
    last is a digest of the others, by which tables that exist are found at once.
    """

    def __init__(self, mesh: Mesh, gauss_order: int) -> None:
        self.native = _core.Assembly(mesh._native, gauss_order)
        self.nodes, self.elements, self.gauss_order = np.array(mesh.nodes), np.array(mesh.elements), gauss_order
        self.lock, self.recorded = threading.Lock(), lru_cache(maxsize=8)(partial(_recorded, mesh._native, gauss_order))
        digest = hashlib.sha256(self.nodes.data)
        digest.update(self.elements.data)
        self.key = f"{len(self.nodes)}-{gauss_order}-{digest.hexdigest()}"

    def arguments(self) -> tuple[torch.Tensor, torch.Tensor, int, str]:
        """The tensors are new at each call: those made under a tracer are of no use outside it."""
        return torch.from_numpy(self.nodes), torch.from_numpy(self.elements), self.gauss_order, self.key


def _recorded(mesh: _core.Mesh, order: int, shape: torch.Size, dtype: torch.dtype, device: torch.device) -> Recording:
    """Records the assembly for a field [batch, nodes, components] that is not on the CPU."""

    def make(engine: tape.Engine) -> Function:
        return lambda field: tape.Tensor(engine, engine._native.assemble(mesh, order, field._on_tape()[0]))

    return Recording(make, [shape], dtype, device, torch.get_num_threads())


_by_key: WeakValueDictionary[str, _Assembly] = WeakValueDictionary()
_by_mesh: WeakKeyDictionary[Mesh, dict[int, _Assembly]] = WeakKeyDictionary()
_rebuilt: deque[_Assembly] = deque(maxlen=16)  # The latest tables of graphs whose Mesh is gone.


def internal_force(stress: torch.Tensor, mesh: Mesh, *, gauss_order: int = 2) -> torch.Tensor:
    """The nodal forces [batch, 3, 1, nodes] of a nodal stress [batch, 6, 1, nodes]: the integral of B^T stress.

    The components are xx, yy, zz, xy, yz, xz. The axes after them may be any that number the nodes in row-major order,
    as in [batch, 6, nodes] or [batch, 6, D, H, W], and the result has the same. Make the mesh once: its tables are
    built on first use. `gauss_order` is that of eight-node hexahedra; every other cell has its own full rule.

    It has backward, double backward and forward derivatives, also under torch.func, but none for the coordinates. The
    bits do not depend on the batch, the strides or the threads. A graph from torch.export holds the mesh.
    torch.compile compiles around the call, so fullgraph=True does not work.
    """
    if not isinstance(mesh, Mesh):
        raise TypeError(f"mesh must be a fempinn.Mesh(nodes, elements), not a {type(mesh).__name__}")
    if not isinstance(stress, torch.Tensor):
        raise TypeError(f"stress must be a tensor, not a {type(stress).__name__}")
    if stress.device.type == "meta":
        raise DeviceError("stress is on the meta device, which holds no values")
    if stress.dtype not in (torch.float32, torch.float64) or stress.layout != torch.strided:
        raise InputError(f"stress must be a dense tensor of float32 or float64, not {stress.layout} of {stress.dtype}")
    nodes = len(mesh.nodes)
    if stress.dim() < 3 or stress.shape[1] != 6 or math.prod(stress.shape[2:]) != nodes:
        raise InputError(
            f"stress has the shape {list(stress.shape)}; expected [batch, 6, 1, N], with N = {nodes} nodes"
        )
    if gauss_order not in (1, 2, 3):
        raise InputError(f"gauss_order must be 1, 2 or 3, not {gauss_order!r}")

    by_order = _by_mesh.setdefault(mesh, {})
    if gauss_order not in by_order:
        assembly = _Assembly(mesh, int(gauss_order))
        by_order[gauss_order] = _by_key.setdefault(assembly.key, assembly)
    return _Assemble.apply(stress, *by_order[gauss_order].arguments())


def _empty_result(field: torch.Tensor, *_: object) -> torch.Tensor:
    return field.new_empty(field.shape[0], 9 - field.shape[1], *field.shape[2:])


def _assembled(field: torch.Tensor, nodes: torch.Tensor, elements: torch.Tensor, order: int, key: str) -> torch.Tensor:
    assembly = _by_key.get(key)
    if assembly is None:
        assembly = _by_key[key] = _Assembly(Mesh(nodes.numpy(), elements.numpy(), index_base=0), order)
        _rebuilt.append(assembly)
    result = _empty_result(field)
    source, target = field.detach().flatten(2), result.flatten(2)
    if len(field) and field.is_cpu:
        assembly.native.apply(source, target, torch.get_num_threads())
    elif len(field):
        with assembly.lock:
            assembly.recorded(source.mT.shape, field.dtype, field.device)([source.mT], target.mT)
    return result


def _differentiated(field: torch.Tensor, *mesh: object) -> torch.Tensor:
    """An exported graph calls the operator itself, and not _Assemble, so the operator has to lead back there."""
    has_tangent = torch.autograd.forward_ad.unpack_dual(field).tangent is not None
    if has_tangent or (field.requires_grad and torch.is_grad_enabled()):
        return _Assemble.apply(field, *mesh)
    with torch._C._AutoDispatchBelowAutograd():
        return torch.ops.fempinn.assemble.default(field, *mesh)


# PyTorch's tracers see only operators, and would miss a write through a pointer.
_operators = torch.library.Library("fempinn", "DEF")
_operators.define("assemble(Tensor field, Tensor nodes, Tensor elements, int gauss_order, str key) -> Tensor")
_operators.impl("assemble", _assembled, "CompositeExplicitAutograd")
_operators.impl("assemble", _empty_result, "Meta")
_operators.impl("assemble", _differentiated, "Autograd")


class _Assemble(torch.autograd.Function):
    """Takes six components to three, and by the transpose three to six. Each is the other's backward pass."""

    @staticmethod
    def forward(field: torch.Tensor, nodes: torch.Tensor, elements: torch.Tensor, order: int, key: str) -> torch.Tensor:
        return torch.ops.fempinn.assemble.default(field, nodes, elements, order, key)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        context.mesh = inputs[1:]

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None, None, None]:
        return _Assemble.apply(gradient, *context.mesh), None, None, None, None

    @staticmethod
    def jvp(context: Any, tangent: torch.Tensor, *_: object) -> torch.Tensor:
        return _Assemble.apply(tangent, *context.mesh)

    @staticmethod
    def vmap(_: Any, axes: tuple[Any, ...], field: torch.Tensor, *mesh: object) -> tuple[torch.Tensor, int]:
        field = field.movedim(axes[0], 0)
        return _Assemble.apply(field.flatten(0, 1), *mesh).unflatten(0, field.shape[:2]), 0


# PyTorch asks for it at every call, and it is slow to work out.
vars(_Assemble.forward)["__signature__"] = inspect.signature(_Assemble.forward)
