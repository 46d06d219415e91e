"""Runs a module on tensors that hold no values, and records each function that it calls on the tape."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from .. import tape
from .._errors import InputError
from ._layer_rules import transposed_order
from ._rules import OF_SHAPES, RULES, VIEWS, Unsupported, expanded, require
from ._values import Order, Value, channels_last

FACTS = set("shape size dim ndim ndimension numel len dtype device layout requires_grad is_cuda is_nested".split())
FACTS |= set("is_floating_point is_complex is_contiguous is_sparse is_meta grad_fn is_leaf hash repr format".split())
"""What can be asked of a tensor without its values."""
FILLED = set("zeros_like ones_like full_like new_zeros new_ones new_full new_tensor".split())
RANDOM = ("rand", "bernoulli", "normal", "uniform", "multinomial")
IN_PLACE = set("iadd isub imul idiv itruediv ipow".split())


@dataclass
class Storage:
    """What a tensor shares with its views."""

    changes: int = 0


@dataclass
class Traced:
    tensor: torch.Tensor
    """It is kept, so that its id stays its own."""
    value: Value | str
    storage: Storage
    changes: int = 0


class Tracer(TorchFunctionMode):
    """Functions of tensors that depend on no input and no trained weight run as usual, and give constants."""

    def __init__(self, engine: tape.Engine, weights: Mapping[torch.Tensor, Value], names: Mapping[Any, str]) -> None:
        super().__init__()
        self.engine, self.names, self._buffers = engine, names, set[int]()
        self.dtype = next((weight.dtype for weight in weights), getattr(torch, engine.dtype))
        self.traced = {id(weight): Traced(weight, value, Storage()) for weight, value in weights.items()}

    def call(self, function: Callable[..., Any], *inputs: Any) -> Any:
        """Values go in and come out, also in lists and dictionaries."""
        arguments = tree_map(lambda value: self._stand_in(value, Storage()), inputs)
        buffers = [(layer, dict(layer._buffers)) for layer in self.names]
        self._buffers = {id(buffer) for _, own in buffers for buffer in own.values()}
        try:
            with torch.enable_grad(), self:
                result = function(*arguments)
        finally:
            changed = [name for layer, own in buffers for name in own if layer._buffers[name] is not own[name]]
            for layer, own in buffers:
                layer._buffers.update(own)
        if changed:
            raise InputError(f"the network changes its buffer '{changed[0]}' as it runs, which fempinn lacks")
        return tree_map(self._value, result)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = {key: torch.device("cpu") if _is_meta(own) else own for key, own in (kwargs or {}).items()}
        full_name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        name = full_name.strip("_")
        is_traced = any(id(x) in self.traced for x in tree_leaves((args, options)))
        if name in ("to", "type_as") and id(args[0]) not in self.traced:
            return func(*(self._real(x) for x in args), **options)
        if name in FILLED and is_traced:
            return func(self._real(args[0]), *args[1:], **options)
        in_place = options.get("inplace", False) or name in IN_PLACE or full_name in (f"{name}_", "__setitem__")
        try:
            require(
                not (in_place and args and id(args[0]) in self._buffers),
                "on a buffer, as a batch norm does before eval()",
            )
            require(not name.startswith(RANDOM), "for random numbers")
            if name in FACTS or not is_traced:
                return func(*args, **options)
            options.pop("inplace", None)
            self.engine._label = self._layer()
            require(not _is_in_custom_function(), "in a torch.autograd.Function with a backward pass of its own")
            return self._record(func, name[1:] if name in IN_PLACE else name, args, options, in_place=in_place)
        except Unsupported as cause:
            how, mark, advice = str(cause).partition(";")
            raise InputError(f"{self._place()} calls {name} {how}, which fempinn lacks{mark}{advice}") from None
        except (InputError, TypeError) as cause:
            text = re.sub(r"^[\w.<>]+\(\)", "it", str(cause))
            raise InputError(f"{self._place()} calls {name} in a way that fempinn cannot take: {text}") from None

    def _record(self, func: Any, name: str, args: Any, options: dict[str, Any], *, in_place: bool) -> Any:
        if name not in RULES and name not in OF_SHAPES:
            raise Unsupported("on a tensor that depends on its input or its weights")
        if name == "lstm":
            is_at_rest = isinstance(args[1], tuple | list) and not any(id(x) in self.traced or x.any() for x in args[1])
            require(is_at_rest, "on a packed sequence, or from a state that is not zero")
            args = (args[0], None, *args[2:])
        if name in OF_SHAPES:
            shape = func(torch.empty(args[0].shape, device="meta"), *args[1:], **options).shape
            result = OF_SHAPES[name](self._value(args[0]), tuple(shape))
        elif name == "getitem":
            index = tree_map(lambda x: self._value(x) if id(x) in self.traced else _plain(x), args[1])
            result = RULES[name](self._value(args[0]), index)
        else:
            renamed = {{"axis": "dim", "keepdims": "keepdim"}.get(key, key): own for key, own in options.items()}
            result = RULES[name](*tree_map(self._value, args), **tree_map(self._value, renamed))
        if not torch.is_grad_enabled():
            require(not in_place, "in place under no_grad")
            result = tree_map(lambda own: own.map(tape.Tensor.detach) if isinstance(own, Value) else own, result)
        source = self.traced.get(id(args[0])) if args else None
        if in_place:
            require(source and not isinstance(args[0], torch.nn.Parameter), "in place on a weight or a constant")
            assert source is not None
            source.storage.changes += 1
            source.value, source.changes = result, source.storage.changes
            return args[0]
        shares = source is not None and (name in VIEWS or name in OF_SHAPES or name == "detach")
        return tree_map(lambda value: self._stand_in(value, source.storage if source and shares else Storage()), result)

    def _stand_in(self, value: Any, storage: Storage) -> Any:
        tensor = torch.empty(value.shape if isinstance(value, Value) else (1, 1, 1), dtype=self.dtype, device="meta")
        self.traced[id(tensor)] = Traced(tensor, value, storage, storage.changes)
        return tensor

    def _real(self, x: Any) -> Any:
        """For what takes only the type, the device or the shape of a tensor."""
        if isinstance(x, torch.Tensor) and x.is_meta:
            return torch.zeros((), dtype=x.dtype).expand(x.shape)
        return torch.device("cpu") if _is_meta(x) else x

    def _value(self, x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        if (traced := self.traced.get(id(x))) is None:
            if x.requires_grad:
                raise InputError(
                    "a tensor requires a gradient, and is no parameter of the network; detach or freeze it"
                )
            return self._constant(_plain(x).astype(np.float64))
        if isinstance(traced.value, str):
            return _Missing(traced.value)
        if traced.changes != traced.storage.changes:
            raise InputError("it reads a tensor after another view of it was changed in place")
        return traced.value

    def _constant(self, array: Any) -> Value:
        """It is stored once along each axis that it does not vary on, as that of the batch."""
        least = array
        for axis in range(array.ndim):
            first = least.take([0], axis)
            least = first if (least == first).all() else least
        return expanded(Value.plain(self.engine.constant(least)), array.shape)

    def _layer(self) -> str:
        """The name of the innermost module that is running."""
        owners = (frame.f_locals.get("self") for frame in _frames())
        return next((self.names[own] for own in owners if isinstance(own, torch.nn.Module) and own in self.names), "")

    def _place(self) -> str:
        return f"the layer '{layer}'" if (layer := self._layer()) else "the network" if self.names else "the loss"


def _frames() -> Iterator[FrameType]:
    """The frames of the function that is being traced, from the innermost."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not Tracer.call.__code__:
        yield frame
        frame = frame.f_back


def _is_in_custom_function() -> bool:
    return any(frame.f_code is torch.autograd.Function.apply.__code__ for frame in _frames())


class _Missing:
    def __init__(self, what: str) -> None:
        self.what = what

    def __getattr__(self, name: str) -> Any:
        raise InputError(f"fempinn does not give {self.what}")


def _is_meta(x: object) -> bool:
    return isinstance(x, torch.device) and x.type == "meta"


def _plain(x: Any) -> Any:
    if not isinstance(x, torch.Tensor):
        return x
    return x.detach().cpu().numpy()


class Translated:
    """A module of PyTorch as a layer on fempinn's tape. It takes and gives tensors with PyTorch's axes.

    The parameters that require a gradient become weights of the engine. The module keeps its own until `write_back`.
    These are translated, here and by `fempinn.run`:

    - Convolutions in 1D to 3D, with any stride, dilation and padding mode, and either transposed or with groups.
    - Max and average pools, adaptive ones of equal windows, nearest and linear interpolation, and `pad`. Values that
      tie in a max pool share the gradient, which PyTorch gives to one of them.
    - Linear, LSTM from a state of zeros, and group, layer and instance norms. Batch norm and dropout need `eval()`.
    - ReLU, leaky ReLU, PReLU, ReLU6, ELU, SELU, GELU, SiLU, Mish, softplus, softsign, tanh, hardtanh, sigmoid and
      softmax.
    - Arithmetic, comparisons, `where`, `clamp`, matrix products, sums, means, extremes, variances, the usual losses,
      views, slices, `cat`, `stack`, `flip` and `roll`.
    """

    def __init__(self, module: torch.nn.Module, engine: tape.Engine) -> None:
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"the network must be a torch.nn.Module, not a {type(module).__name__}")
        for name, part in (*module.named_parameters(), *module.named_modules()):
            if part._backward_hooks or getattr(part, "_backward_pre_hooks", None):
                raise InputError(f"'{name}' of the network has a hook on its gradient, which fempinn lacks")
        self._module, self._engine, self._parameters = module, engine, trained_parameters(module)
        self.weights = {
            name: engine.weight(name, _plain(parameter).transpose(order))
            for name, (parameter, order) in self._parameters.items()
        }
        """By their names in the module. Those of convolutions have their channels last."""

    def __call__(self, *inputs: tape.Tensor) -> Any:
        found = self._of_values(*map(Value.plain, inputs))
        return tree_map(lambda value: value.in_order() if isinstance(value, Value) else None, found)

    def write_back(self) -> None:
        """Copies the engine's weights into the module."""
        write_weights(self._module, {name: weight.read() for name, weight in self.weights.items()})

    def _of_values(self, *inputs: Value) -> Any:
        names = {layer: name for name, layer in self._module.named_modules()}
        return Tracer(self._engine, self._values(), names).call(self._module, *inputs)

    def _values(self) -> dict[torch.Tensor, Value]:
        return {own: Value(self.weights[name], order) for name, (own, order) in self._parameters.items()}


def trained_parameters(module: torch.nn.Module) -> dict[str, tuple[torch.Tensor, Order]]:
    """The parameters that require a gradient, each with the order that its axes are stored in."""
    orders = {}
    for layer in module.modules():
        if isinstance(layer, torch.nn.modules.conv._ConvNd) and (weight := layer._parameters.get("weight")) is not None:
            orders[weight] = transposed_order(weight.ndim) if layer.transposed else channels_last(weight.ndim)
    named = module.named_parameters()
    return {name: (own, orders.get(own, tuple(range(own.ndim)))) for name, own in named if own.requires_grad}


def write_weights(module: torch.nn.Module, weights: Mapping[str, Any]) -> None:
    with torch.no_grad():
        for name, (parameter, order) in trained_parameters(module).items():
            if name in weights:
                parameter.permute(order).copy_(torch.from_numpy(weights[name]))
