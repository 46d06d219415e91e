from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._errors import InputError, OutOfMemoryError, warn
from .._settings import Settings, to_texts
from ._tensor import Operand, Tensor, as_tensor


class Node(NamedTuple):
    """An entry in the log of an engine."""

    operation: str
    inputs: tuple[int, ...]
    numbers: tuple[float, ...]
    name: str
    size: int


@dataclass(frozen=True)
class MemoryPlan:
    arena_bytes: int
    """The one allocation that holds all variables and all the tensors of the programs."""
    predicted_peak_bytes: int
    """The peak memory of the whole process, or of the GPU."""
    recomputed_calls: int


class Variable(Tensor):
    """An array in an engine's memory. While a program is recorded it serves as a tensor."""

    def __init__(self, engine: "Engine", name: str, shape: Sequence[int], dtype: str, kind: str) -> None:
        self.engine, self.name, self.shape, self.dtype, self._kind = engine, name, tuple(shape), dtype, kind
        self._native = engine._native.variable(name, self.shape, dtype, kind == "weight")

    def _on_tape(self) -> tuple[_core.Tensor, int]:
        return self.engine._recording().read(self._native), self.engine._note(self._kind, (), (), self.size, self.name)

    def assign(self, value: Operand) -> None:
        """Records that the program gives it this value. What no assignment depends on is never computed."""
        tensor = as_tensor(value, self).like(self).broadcast_to(*self.shape)
        self.engine._recording().assign(self._native, tensor._on_tape()[0])

    def write(self, values: ArrayLike) -> None:
        """Copies values in. An array of its own type, in C order, takes no further memory."""
        array = np.asarray(values, self.dtype, order="C")
        if array.shape != self.shape:
            raise InputError(f"{self.name} has the shape {list(self.shape)}, and is given {list(array.shape)}")
        self._native.write(array if array.ndim else array[None])
        if self.engine._log is not None:
            self.engine._logged_arrays[self.name] = np.array(array, np.float64)

    def read(self) -> NDArray[Any]:
        """A copy of its values. The engine takes its memory for this, as it does to run a program."""
        if self.engine._is_recording:
            raise InputError(f"{self.name} has no values while a program is recorded; it serves as a tensor itself")
        self.engine._native.bind()
        values = np.empty(self.size, self.dtype)
        self._native.read(values)
        return values.reshape(self.shape)


class Engine:
    """Variables, programs and the one allocation that they share. Nothing can be added once a program has run.

    It takes the settings `device`, `threads`, `precision`, `tf32` and `workspace`. One thread may use it at a time.
    With `cuda_stream`, the handle of a stream that is not a default one, it works on that stream of the current GPU.
    """

    def __init__(self, *, cuda_stream: int = 0, **settings: Unpack[Settings]) -> None:
        self._native = _core.Engine(to_texts(settings), warn, cuda_stream)
        self.dtype = str(settings.get("precision") or "float32")
        self.weights: list[Variable] = []
        self._constants: dict[tuple[str, tuple[int, ...], bytes], Variable] = {}
        self._is_recording = False
        self._log: list[Node] | None = None
        self._logged_arrays: dict[str, NDArray[np.float64]] = {}
        self._label = ""

    def variable(self, name: str, shape: Sequence[int], dtype: str | None = None) -> Variable:
        """Makes a variable for data or results, which starts as zeros."""
        if dtype not in (None, "float32", "float64", "int32"):
            raise InputError(f"a variable is float32, float64 or int32, not {dtype}")
        return Variable(self, name, shape, dtype or self.dtype, "values")

    def weight(self, name: str, values: ArrayLike) -> Variable:
        """A variable that is trained, with its first values. It is added to `weights`."""
        self.weights.append(weight := Variable(self, name, np.shape(values), self.dtype, "weight"))
        weight.write(values)
        return weight

    def constant(self, values: ArrayLike, dtype: str | None = None) -> Variable:
        """Equal arrays share one variable."""
        dtype = dtype or self.dtype
        array = np.asarray(values, dtype)
        if (key := (dtype, array.shape, array.tobytes())) not in self._constants:
            name, kind = f"constant {len(self._constants)}", "indices" if dtype == "int32" else "values"
            self._constants[key] = Variable(self, name, array.shape, dtype, kind)
            self._constants[key].write(array)
        return self._constants[key]

    def record(self, body: Callable[[], object]) -> Callable[[], None]:
        """Calls `body` once, and returns the program that does what it has assigned."""

        def assigns() -> None:
            with self._records():
                body()

        return partial(self._native.run, self._native.record("program", assigns))

    def gradients(self, loss: Tensor, variables: Sequence[Variable]) -> list[Tensor]:
        """Records the backward pass of a scalar."""
        found = self._recording().gradients(loss._on_tape()[0], [variable._native for variable in variables])
        return [Tensor(self, gradient) for gradient in found]

    def training_step(
        self, loss: Callable[[], Tensor], optimizer: str = "adam", weights: Sequence[Variable] | None = None
    ) -> Callable[[float], float]:
        """Records a loss, its backward pass, and the update of the weights by "adam" or "soap".

        The step takes a learning rate, returns the loss before the update, and allocates nothing.
        """
        if optimizer not in ("adam", "soap"):
            raise InputError(f"the optimizer must be 'adam' or 'soap', not {optimizer!r}")

        def scalar() -> _core.Tensor:
            with self._records():
                if not isinstance(value := loss(), Tensor):
                    raise TypeError(f"the loss must return a tensor, not a {type(value).__name__}")
                return value._on_tape()[0]

        natives = [weight._native for weight in (self.weights if weights is None else weights)]
        return partial(self._native.step, self._native.record_step(natives, optimizer == "soap", scalar))

    def fit(self, arena_bytes: int | None = None) -> MemoryPlan:
        """Plans the memory without taking it. To stay within `arena_bytes` it recomputes activations."""
        plan = MemoryPlan(*self._native.fit(arena_bytes))
        if arena_bytes is not None and plan.arena_bytes > arena_bytes:
            raise OutOfMemoryError(f"the programs need an arena of {plan.arena_bytes} bytes, and not {arena_bytes}")
        return plan

    def fit_smallest(self) -> MemoryPlan:
        """The same for the least memory that it finds, at up to twice the arithmetic."""
        return MemoryPlan(*self._native.fit(0))

    @contextmanager
    def _records(self) -> Iterator[None]:
        self._is_recording = True
        try:
            yield
        finally:
            self._is_recording = False

    def _recording(self) -> _core.Engine:
        if not self._is_recording:
            raise InputError("a variable is a tensor only inside Engine.record or Engine.training_step; use read")
        return self._native

    def _note(self, operation: str, inputs: Sequence[int], numbers: Sequence[float], size: int, name: str = "") -> int:
        if self._log is None:
            return -1
        self._log.append(Node(operation, tuple(inputs), tuple(numbers), name or self._label, size))
        return len(self._log) - 1
