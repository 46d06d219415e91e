import json
import os
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from . import _core
from ._case import Case, to_native
from ._errors import InputError, warn
from ._image import Image
from ._mesh import Mesh
from ._settings import Path, checked_path


class Problem:
    """A problem as a problem file would give it, with or without parameters.

    Each keyword is one of that file's tables: `parameters`, `shape` and `settings` are dictionaries, and `material`,
    `support`, `load`, `constraint` and `output` are lists of them. The mesh is a `Mesh`, whose sets can be selected by
    name, a file, an `Image` or a list of those, whose voids are `image={"void": [0]}`. Messages count the lines
    of `str(problem)`.
    """

    def __init__(
        self,
        mesh: Mesh | Image | Sequence[Image] | Path,
        *,
        plane: str | None = None,
        thickness: float | None = None,
        **tables: Mapping[str, Any] | Iterable[Mapping[str, Any]],
    ) -> None:
        self._mesh = mesh if isinstance(mesh, Mesh) else None
        self._images = [mesh] if isinstance(mesh, Image) else list(mesh) if isinstance(mesh, list | tuple) else []
        lines = [f"mesh = {_toml(os.path.abspath(mesh))}"] if isinstance(mesh, str | PathLike) else []
        if not (self._mesh or lines or self._images) or not all(isinstance(one, Image) for one in self._images):
            raise TypeError("a fempinn.Problem takes a Mesh, a path, an Image or a list of Images")
        self._has_parameters = bool(tables.get("parameters"))
        lines += [
            f"{key} = {_toml(top)}" for key, top in (("plane", plane), ("thickness", thickness)) if top is not None
        ]
        for name, given in tables.items():
            heading, each = (f"[{name}]", [given]) if isinstance(given, Mapping) else (f"[[{name}]]", list(given))
            for table in each:
                if not isinstance(table, Mapping):
                    raise InputError(f"{name} must be a dictionary, or a list of them")
                lines += [heading, *(f"{_toml(str(key))} = {_toml(value)}" for key, value in table.items())]
        self._text = "\n".join(lines) + "\n"

    def __str__(self) -> str:
        return self._text


def text_of(source: Problem) -> _core.ProblemText:
    if (mesh := source._mesh) is None:
        return _core.ProblemText(str(source), None, {}, {}, False, [], [image._native for image in source._images])
    nodes, elements = (
        {name: rows.tolist() for name, rows in sets.items()} for sets in (mesh.node_sets, mesh.element_sets)
    )
    return _core.ProblemText(str(source), mesh._native, nodes, elements, mesh._plane_nodes > 0, mesh._surfaces, [])


def native_case(case: Case | Problem | Path, allow_external_files: bool) -> _core.Case:
    if isinstance(case, Problem):
        native = _core.case_of_text(text_of(case))
    elif isinstance(case, Case):
        native = to_native(case)
    else:
        native = _core.read_case(checked_path("case", case, "a fempinn.Case or a path"), allow_external_files)
    for note in native.notes():
        warn(note)
    return native


def open_problem(source: Problem | Path, allow_external_files: bool) -> _core.ParametricModel:
    if isinstance(source, Problem):
        return _core.ParametricModel.of_text(text_of(source))
    return _core.ParametricModel(source, allow_external_files)


def parametric_model(source: object, allow_external_files: bool) -> _core.ParametricModel | None:
    """None for a case, or for a problem or a file that has no parameters."""
    if (isinstance(source, Problem) and source._has_parameters) or (
        isinstance(source, str | PathLike) and _core.is_parametric(source, allow_external_files)
    ):
        return open_problem(source, allow_external_files)
    return None


def _toml(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(str(key))} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(value)
    raise InputError(f"a problem holds numbers, texts, lists and dictionaries, and not a {type(value).__name__}")
