import json
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, cast

if TYPE_CHECKING:
    from torch.nn import Module

Path: TypeAlias = str | PathLike[str]


class Settings(TypedDict, total=False):
    """The keywords of plan, run, solve and predict. They are the command's flags, with the same defaults."""

    formulation: str | None
    network: "str | Module | None"
    channels: int | None
    depth: int | None
    stages: int | None
    steps: int | None
    time_limit: float | None
    batch: int | None
    optimizer: str | None
    learning_rate: float | None
    huber_delta: float | None
    regularization: float | None
    held_out: int | None
    seed: int | None
    checkpoint_every: int | None
    element: str | None
    gauss_order: int | None
    touching: str | None
    tolerance: float | None
    load_factors: str | Sequence[float] | None
    fields: str | Sequence[str] | None
    device: str | None
    device_description: Path | None
    tf32: bool | None
    threads: int | None
    precision: str | None
    memory: int | str | None
    workspace: int | str | None
    compress: bool | None


def checked_path(name: str, path: Path, expected: str = "a path") -> Path:
    if not isinstance(path, str | bytes | PathLike):
        raise TypeError(f"{name} must be {expected}, not a {type(path).__name__}")
    return path


def to_texts(settings: Mapping[str, object]) -> list[tuple[str, str]]:
    """The library parses them, as it does flags. None leaves a setting as it is."""
    if not isinstance(settings, Mapping):
        raise TypeError(f"settings must be a dictionary, not a {type(settings).__name__}")

    def text(name: str, value: object) -> str:
        is_list = name in ("fields", "load_factors") and isinstance(value, Iterable) and not isinstance(value, str)
        return ",".join(map(str, cast(Iterable[object], value))) if is_list else str(value)

    return [(name, text(name, value)) for name, value in settings.items() if value is not None]


def from_texts(pairs: Iterable[tuple[str, str]]) -> Any:
    def parse(text: str) -> object:
        try:
            return json.loads(text)
        except ValueError:
            return text

    return {name: parse(text) for name, text in pairs}
