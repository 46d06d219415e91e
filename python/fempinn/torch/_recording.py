"""A function of the tape, recorded for tensors of one shape, type and device."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from .. import tape
from .._errors import DeviceError, warn

Function = Callable[..., tape.Tensor]


class Recording:
    """Tensors are copied to and from its planned memory on their own device, in order with PyTorch's current stream.

    `make` sets up what the function needs in an engine. With `wanted`, the last tensor is a cotangent, and the result
    is the gradient of its product with the function, with respect to that input.
    """

    def __init__(
        self,
        make: Callable[[tape.Engine], Function],
        shapes: Sequence[Sequence[int]],
        dtype: torch.dtype,
        device: torch.device,
        threads: int,
        wanted: int | None = None,
    ) -> None:
        precision = str(dtype).removeprefix("torch.")
        # A default stream cannot hold the capture of a graph, so the engine has one that waits for the current one.
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        with self._in_order():
            engine = self._engine(precision, threads)
            function = make(engine)
            variables = [engine.variable(f"tensor {place}", shape) for place, shape in enumerate(shapes)]

            def body() -> None:
                result = function(*(variables if wanted is None else variables[:-1]))
                if wanted is not None:
                    (result,) = engine.gradients((result * variables[-1]).sum(), [variables[wanted]])
                variables.append(engine.variable("result", result.shape))
                variables[-1].assign(result)

            self._program = engine.record(body)
            engine._native.bind()
            *self._inputs, self._result = map(self._memory_of, variables)

    def __call__(self, tensors: Sequence[Tensor], result: Tensor | None = None) -> Tensor:
        """Any `result` may have any strides."""
        result = tensors[0].new_empty(self._result.shape) if result is None else result
        with self._in_order():
            for memory, tensor in zip(self._inputs, tensors, strict=True):
                memory.copy_(tensor.detach())
            self._program()
            return result.copy_(self._result)

    def _engine(self, precision: str, threads: int) -> tape.Engine:
        if self._stream is not None:
            try:
                return tape.Engine(cuda_stream=self._stream.cuda_stream, precision=precision)
            except DeviceError as error:
                warn(f"the tensors go to the CPU and back: {error}")
                self._stream = None
        return tape.Engine(device="cpu", threads=threads, precision=precision)

    @contextmanager
    def _in_order(self) -> Iterator[None]:
        if (own := self._stream) is None:
            yield
            return
        current = torch.cuda.current_stream(own.device)
        own.wait_stream(current)
        try:
            with torch.cuda.device(own.device), torch.cuda.stream(own):
                yield
        finally:
            current.wait_stream(own)

    def _memory_of(self, variable: tape.Variable) -> Tensor:
        data, typestr = (variable._native.address(), False), np.dtype(variable.dtype).str
        interface = {"shape": variable.shape, "typestr": typestr, "data": data, "version": 3}
        with torch.inference_mode(False):
            if self._stream is None:
                return torch.from_numpy(np.asarray(SimpleNamespace(__array_interface__=interface)))
            return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device=self._stream.device)
