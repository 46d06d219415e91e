"""How cases, plans and results show in a notebook."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np


def html_table(title: str, rows: Mapping[str, object]) -> str:
    """It leaves out what is None or empty."""
    cells = [(name, text) for name, value in rows.items() if (text := _described(name, value))]
    left = 'style="text-align: left"'
    lines = "".join(f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(text)}</td></tr>" for name, text in cells)
    return f"<table><caption {left}>{escape(title)}</caption>{lines}</table>"


def _described(name: str, value: object) -> str:
    if isinstance(value, np.ndarray):
        finite = value[np.isfinite(value)]
        return (
            f"{list(value.shape)}, from {float(finite.min()):.4g} to {float(finite.max()):.4g}" if finite.size else ""
        )
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {text}" for key, own in value.items() if (text := _described(key, own)))
    if isinstance(value, list | tuple):
        return "; ".join(_described(name, own) for own in value[:5]) + ("; ..." if len(value) > 5 else "")
    if isinstance(value, int) and name.endswith("bytes"):
        return f"{value / 2**20:.1f} MiB"
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


class Plan(dict[str, Any]):
    """What `fempinn plan --json` prints."""

    def _repr_html_(self) -> str:
        return html_table("fempinn.plan", self)
