"""The graphs that `run` trains: a translation for a batch of any size, as data."""

import hashlib
import inspect
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch

from .. import _core, tape
from .._errors import InputError
from ..tape._engine import Node
from ._translation import Tracer, Translated
from ._values import Value, channels_last

Graph: TypeAlias = tuple[list[tuple[Any, ...]], dict[str, Any]]
Trace: TypeAlias = Callable[[tape.Engine, list[tape.Tensor]], tape.Tensor]
TRIAL_BATCHES = (2, 3, 5)
MULTIPLES = (1, 2, 4, 8, 16, 32)
"""A network that halves its images is given them padded to the first of these that suits it."""


class Fields(dict[str, torch.Tensor]):
    """The predicted fields, by key or as attributes."""

    def __getattr__(self, name: str) -> torch.Tensor:
        if name not in self:
            raise AttributeError(
                f"the loss's argument is not named after a field, so it is a dictionary of {' and '.join(self)}, "
                f"which has no '{name}'"
            )
        return self[name]


def attach(job: _core.Job, network: torch.nn.Module | None, loss: Callable[..., Any] | None, layout: str) -> None:
    if layout not in ("lattice", "nodes"):
        raise InputError(f"layout must be 'lattice' or 'nodes', not {layout!r}")
    if loss is not None and not callable(loss):
        raise TypeError(f"loss must be a function, not a {type(loss).__name__}")
    code = getattr(loss, "__code__", None)
    described = [
        network,
        layout,
        code and (code.co_code, code.co_names, [x for x in code.co_consts if not inspect.iscode(x)]),
    ]
    job.set_own_network(
        None if network is None else partial(_network_graph, network, layout == "nodes"),
        None if loss is None else partial(_loss_graph, loss, network),
        layout == "nodes",
        hashlib.sha256(repr(described).encode()).hexdigest(),
    )


def _network_graph(module: torch.nn.Module, is_on_nodes: bool, image: list[int], outputs: int) -> Graph:
    def trace(multiple: int, engine: tape.Engine, inputs: list[tape.Tensor]) -> tape.Tensor:
        x = inputs[0][:, 0] if is_on_nodes else inputs[0]
        extents = x.shape[1:-1]
        for axis, extent in enumerate(extents, 1):
            x = tape.pad(x, axis, 0, 0 if is_on_nodes and axis == 1 else -extent % multiple)
        result = Translated(module, engine)._of_values(Value(x, channels_last(x.ndim)))
        expected = (x.shape[0], outputs, *x.shape[1:-1])
        if not isinstance(result, Value) or result.shape != expected:
            found = list(result.shape[1:]) if isinstance(result, Value) else "no single tensor"
            raise InputError(
                f"for a sample of {[image[-1], *x.shape[1:-1]]}, it must give {list(expected[1:])}, not {found}"
            )
        y = result.in_order(channels_last(x.ndim))[(slice(None), *map(slice, extents))]
        return y[:, None] if is_on_nodes else y

    causes = []
    for multiple in MULTIPLES:
        try:
            return _graph(partial(trace, multiple), [image], keeps_samples=True)
        except (InputError, RuntimeError, ValueError) as cause:
            causes.append(cause)
    lacking = next((cause for cause in causes if "which fempinn lacks" in str(cause)), causes[0])
    given = [image[-1], *image[1 if is_on_nodes else 0 : -1]]
    raise InputError(f"the network is given [B, {', '.join(map(str, given))}]: {lacking}") from lacking


def _loss_graph(
    loss: Callable[..., Any], network: torch.nn.Module | None, fields: list[tuple[str, list[int]]]
) -> Graph:
    names = [name for name, _ in fields]
    wanted = [
        name for name, own in inspect.signature(loss).parameters.items() if own.default is inspect.Parameter.empty
    ]
    if len(wanted) != 1 and not set(wanted) <= set(names):
        raise InputError(
            f"the arguments of the loss must be among the fields {', '.join(names)}, not {', '.join(wanted)}"
        )

    def of_all(*tensors: torch.Tensor) -> Any:
        given = Fields(zip(names, tensors, strict=True))
        return loss(*(given[name] for name in wanted)) if set(wanted) <= set(names) else loss(given)

    def trace(engine: tape.Engine, inputs: list[tape.Tensor]) -> tape.Tensor:
        weights = {} if network is None else Translated(network, engine)._values()
        result = Tracer(engine, weights, {}).call(of_all, *map(Value.plain, inputs))
        if not isinstance(result, Value) or math.prod(result.shape) != 1:
            raise InputError("the loss must give one number, as a tensor")
        return result.stored

    return _graph(trace, [shape for _, shape in fields], keeps_samples=False)


def _graph(trace: Trace, shapes: Sequence[Sequence[int]], *, keeps_samples: bool) -> Graph:
    """Two batches tell how each number grows with the batch, and a third checks that."""
    (first, arrays), *others = (_logged(trace, shapes, batch) for batch in TRIAL_BATCHES)
    mixing = InputError("it must treat a batch of any size alike, and what it does depends on that size")
    for log, own in others:
        if len(log) != len(first) or own.keys() != arrays.keys():
            raise mixing
        if not all(np.array_equal(own[name], arrays[name], equal_nan=True) for name in own):
            raise mixing
    nodes: list[tuple[Any, ...]] = []
    for alike in zip(first, *(log for log, _ in others), strict=True):
        if len({(node.operation, node.inputs, len(node.numbers), node.name) for node in alike}) > 1:
            raise mixing
        grows = [first[k].size != others[0][0][k].size for k in (*alike[0].inputs[:1], len(nodes))]
        if keeps_samples and grows == [True, False] and alike[0].operation != "full":
            raise InputError(f"it mixes the samples of a batch, in a {alike[0].operation}, which fempinn lacks")
        numbers, slopes = [], []
        for a, b, c in zip(*(node.numbers for node in alike), strict=True):
            slopes.append(0 if a == b else (b - a) / (TRIAL_BATCHES[1] - TRIAL_BATCHES[0]))
            numbers.append(a - slopes[-1] * TRIAL_BATCHES[0])
            if not math.isclose(numbers[-1] + slopes[-1] * TRIAL_BATCHES[2], c):
                raise mixing
        nodes.append((alike[0].operation, alike[0].inputs, numbers, slopes, alike[0].name))
    return nodes, arrays


def _logged(trace: Trace, shapes: Sequence[Sequence[int]], batch: int) -> tuple[list[Node], dict[str, Any]]:
    """The nodes that the result depends on, and their arrays. The engine never takes its memory."""
    engine = tape.Engine(device="cpu", threads=1, precision="float64")
    engine._log = log = list[Node]()

    def body() -> None:
        inputs = [engine.variable("input", (batch, *shape))._on_tape() for shape in shapes]
        log[:] = [node._replace(operation="input", numbers=(place,), name="") for place, node in enumerate(log)]
        result = trace(engine, [tape.Tensor(engine, *recorded) for recorded in inputs])
        log.append(Node("reshape", (result._on_tape()[1],), result.shape, "", result.size))

    engine.record(body)
    needed = {len(log) - 1}
    for place in reversed(range(len(log))):
        needed.update(log[place].inputs if place in needed else ())
    places = {old: new for new, old in enumerate(sorted(needed))}
    nodes = [log[old]._replace(inputs=tuple(places[k] for k in log[old].inputs)) for old in places]
    leaves = {node.name for node in nodes if not node.inputs}
    return nodes, {name: array for name, array in engine._logged_arrays.items() if name in leaves}
