"""fempinn's assembly as an operation of PyTorch. Nothing else in the package imports PyTorch."""

import inspect
import itertools
import math
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch

from . import _core
from ._errors import DeviceError, InputError
from ._mesh import Mesh

__all__ = ["Mesh", "internal_force"]


class _Assembly:
    """A mesh's tables, and a number by which an operator of PyTorch, which takes no objects, can ask for them."""

    def __init__(self, mesh: Mesh, gauss_order: int) -> None:
        self.native = _core.Assembly(mesh._native, int(gauss_order))
        self.number = next(_numbers)
        _by_number[self.number] = self


_numbers = itertools.count()
_by_number: WeakValueDictionary[int, _Assembly] = WeakValueDictionary()
_by_mesh: WeakKeyDictionary[Mesh, dict[int, _Assembly]] = WeakKeyDictionary()


def internal_force(stress: torch.Tensor, mesh: Mesh, *, gauss_order: int = 2) -> torch.Tensor:
    """The nodal forces [batch, 3, 1, nodes] of a nodal stress [batch, 6, 1, nodes]: the integral of B^T stress.

    The components are xx, yy, zz, xy, yz, xz. The axes after them may be any that number the nodes in row-major order,
    as in [batch, 6, nodes] or [batch, 6, D, H, W], and the result has the same. Make the mesh once: its tables are
    built on first use.
    """
    if not isinstance(mesh, Mesh):
        raise TypeError(f"mesh must be a fempinn.Mesh(nodes, elements), not a {type(mesh).__name__}")
    if not isinstance(stress, torch.Tensor):
        raise TypeError(f"stress must be a tensor, not a {type(stress).__name__}")
    if stress.device.type != "cpu":
        raise DeviceError(
            f"stress is on {stress.device}, but internal_force runs on the CPU: "
            "use internal_force(stress.cpu(), mesh).to(stress.device), which is differentiable too"
        )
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
        by_order[gauss_order] = _Assembly(mesh, gauss_order)
    return _Assemble.apply(stress, by_order[gauss_order])


def _empty_result(field: torch.Tensor, number: int) -> torch.Tensor:
    return field.new_empty(field.shape[0], 9 - field.shape[1], *field.shape[2:])


def _assembled(field: torch.Tensor, number: int) -> torch.Tensor:
    if number not in _by_number:
        raise InputError("the mesh that this graph was traced with is gone: keep it for as long as the graph")
    result = _empty_result(field, number)
    if len(field):
        _by_number[number].native.apply(field.detach().flatten(2), result.flatten(2), torch.get_num_threads())
    return result


# PyTorch's tracers see only operators, and would miss a write through a pointer.
_operators = torch.library.Library("fempinn", "DEF")
_operators.define("assemble(Tensor field, int number) -> Tensor")
_operators.impl("assemble", _assembled, "CPU")
_operators.impl("assemble", _empty_result, "Meta")


class _Assemble(torch.autograd.Function):
    """Takes six components to three, and by the transpose three to six. Each is the other's backward pass."""

    @staticmethod
    def forward(field: torch.Tensor, assembly: _Assembly) -> torch.Tensor:
        return torch.ops.fempinn.assemble.default(field, assembly.number)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[torch.Tensor, _Assembly], output: torch.Tensor) -> None:
        context.assembly = inputs[1]

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _Assemble.apply(gradient, context.assembly), None

    @staticmethod
    def jvp(context: Any, tangent: torch.Tensor, _: None) -> torch.Tensor:
        return _Assemble.apply(tangent, context.assembly)

    @staticmethod
    def vmap(_: Any, axes: tuple[int, None], field: torch.Tensor, assembly: _Assembly) -> tuple[torch.Tensor, int]:
        field = field.movedim(axes[0], 0)
        return _Assemble.apply(field.flatten(0, 1), assembly).unflatten(0, field.shape[:2]), 0


# PyTorch asks for it at every call, and it is slow to work out.
vars(_Assemble.forward)["__signature__"] = inspect.signature(_Assemble.forward)
