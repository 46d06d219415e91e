"""The custom operators. An operator takes no objects, so a case comes as the bytes of its file, and their digest.

A graph that is saved and loaded elsewhere then holds all that it needs.
"""

import tempfile
import warnings
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .._case import Case, read_case
from ._programs import Programs, array_of

KEPT_CASES = 8
_programs: OrderedDict[tuple[str, int], Programs] = OrderedDict()


def case_of(file: Tensor) -> Case:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        (path := Path(folder, "case.h5")).write_bytes(file.cpu().numpy().tobytes())
        return read_case(path)


def programs_of(file: Tensor, key: str) -> Programs:
    place = key, torch.get_num_threads()
    _programs[place] = programs = _programs.pop(place, None) or Programs(case_of(file), place[1])
    while len(_programs) > KEPT_CASES:
        _programs.popitem(last=False)
    return programs


@torch.library.custom_op("fempinn::evaluate", mutates_args=())
def evaluate(inputs: list[Tensor], file: Tensor, key: str, name: str, shape: list[int]) -> Tensor:
    """One of the operations of tape.Mechanics. All inputs have the same batch, and `shape` has -1 for that."""
    if len(inputs[0]) == 0:
        return inputs[0].new_empty(0, *shape[1:])
    with (programs := programs_of(file, key)).lock:
        return programs.evaluate(name, inputs)


@torch.library.custom_op("fempinn::pullback", mutates_args=())
def pullback(inputs: list[Tensor], file: Tensor, key: str, name: str, wanted: int) -> Tensor:
    """The last input is the cotangent."""
    if len(inputs[0]) == 0:
        return inputs[wanted].new_empty(inputs[wanted].shape)
    with (programs := programs_of(file, key)).lock:
        return programs.evaluate(name, inputs, wanted)


@torch.library.custom_op("fempinn::solve", mutates_args=())
def solve(inputs: list[Tensor], nodes: Tensor | None, file: Tensor, key: str, tolerance: float) -> Tensor:
    """The inputs are those of Programs.solve. A tolerance of 0 is the case's."""
    with (programs := programs_of(file, key)).lock:
        own = programs if nodes is None else programs.moved(array_of(nodes))
        return own.solve(inputs, tolerance)


@torch.library.custom_op("fempinn::solve_backward", mutates_args=())
def solve_backward(
    inputs: list[Tensor], nodes: Tensor | None, file: Tensor, key: str, tolerance: float
) -> list[Tensor]:
    """The inputs are those of Programs.solve_backward. Any nodes' gradient comes last."""
    young, u, *_ = precise = [x.detach().double() for x in inputs]
    with (programs := programs_of(file, key)).lock:
        own = programs if nodes is None else programs.moved(array_of(nodes))
        found = own.solve_backward(precise, tolerance)
        gradients = [gradient.to(inputs[1]) for gradient in found]
        return gradients if nodes is None else [*gradients, own.nodes_gradient(young, u, found[1]).to(nodes)]


def _empty(*likes: Tensor | None) -> list[Tensor]:
    return [like.new_empty(like.shape) for like in likes if like is not None]


evaluate.register_fake(lambda inputs, file, key, name, shape: inputs[0].new_empty(inputs[0].shape[0], *shape[1:]))
pullback.register_fake(lambda inputs, file, key, name, wanted: _empty(inputs[wanted])[0])
solve.register_fake(lambda inputs, *_: _empty(inputs[1])[0])
solve_backward.register_fake(lambda inputs, nodes, *_: _empty(*inputs, nodes))


def _save_evaluation(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    tensors, file, ctx.key, ctx.name, _ = inputs
    ctx.needs = [tensor.requires_grad for tensor in tensors]
    ctx.save_for_backward(file, *tensors)


def _evaluation_backward(ctx: Any, cotangent: Tensor) -> tuple[Any, ...]:
    file, *tensors = ctx.saved_tensors
    gradients = [
        pullback([*tensors, cotangent], file, ctx.key, ctx.name, place) if is_needed else None
        for place, is_needed in enumerate(ctx.needs)
    ]
    return gradients, None, None, None, None


def _save_solve(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    tensors, nodes, file, ctx.key, ctx.tolerance = inputs
    ctx.save_for_backward(tensors[0], output, nodes, file, *tensors[3:])


def _solve_backward(ctx: Any, cotangent: Tensor) -> tuple[Any, ...]:
    young, u, nodes, file, *temperature = ctx.saved_tensors
    gradients = solve_backward([young, u, cotangent, *temperature], nodes, file, ctx.key, ctx.tolerance)
    return list(gradients[: 3 + len(temperature)]), None if nodes is None else gradients[-1], None, None, None


evaluate.register_autograd(_evaluation_backward, setup_context=_save_evaluation)
solve.register_autograd(_solve_backward, setup_context=_save_solve)


def _batched(operator: Callable[..., Any]) -> Callable[..., tuple[Any, Any]]:
    """For vmap: the mapped axis joins the batch."""

    def rule(info: Any, axes: tuple[Any, ...], inputs: list[Tensor], *others: Any) -> tuple[Any, Any]:
        if operator in (solve, solve_backward) and others[0] is not None:
            raise NotImplementedError("vmap does not go with a solve that is given nodes")
        mapped = [
            x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(inputs, axes[0], strict=True)
        ]
        result = operator([x.flatten(0, 1) for x in mapped], *others)
        if isinstance(result, Tensor):
            return result.unflatten(0, mapped[0].shape[:2]), 0
        return [x.unflatten(0, mapped[0].shape[:2]) for x in result], [0] * len(result)

    return rule


for _operator in (evaluate, pullback, solve, solve_backward):
    _operator.register_vmap(_batched(_operator))
