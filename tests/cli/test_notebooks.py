import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "examples"


def pictures_in(notebook):
    return sum("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))


def named(path):
    """Those that import PyTorch run in a Python that has it."""
    return path.stem + ("-torch" if '"import torch' in path.read_text() else "")


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=named)
def test_notebook(path, monkeypatch):
    name = path.stem
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES), prepend=":")
    if name != "inclusion":
        pytest.importorskip("fempinn._core")
    if name == "bracket":
        shutil.copytree(EXAMPLES / "bracket", "bracket")
    notebook = nbformat.read(path, as_version=4)
    stored = pictures_in(notebook)
    NotebookClient(notebook, timeout=300).execute()
    assert pictures_in(notebook) == stored >= 2, "scripts/notebooks stores the outputs"
