import json
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias, TypedDict

Path: TypeAlias = str | PathLike[str]


class Settings(TypedDict, total=False):
    """The keywords of plan, run, solve and predict. They are the command's flags, with the same defaults."""

    formulation: str
    network: str
    channels: int
    depth: int
    stages: int
    steps: int
    time_limit: float
    batch: int
    optimizer: str
    learning_rate: float
    huber_delta: float
    regularization: float
    held_out: int
    seed: int
    checkpoint_every: int
    element: str
    gauss_order: int
    tolerance: float
    device: str
    device_description: Path
    tf32: bool
    threads: int
    precision: str
    memory: int | str
    workspace: int | str


def to_texts(settings: Mapping[str, object]) -> list[tuple[str, str]]:
    """The library parses them, as it does flags. None leaves a setting as it is."""
    return [(name, str(value)) for name, value in settings.items() if value is not None]


def from_texts(pairs: Iterable[tuple[str, str]]) -> Any:
    def parse(text: str) -> object:
        try:
            return json.loads(text)
        except ValueError:
            return text

    return {name: parse(text) for name, text in pairs}
