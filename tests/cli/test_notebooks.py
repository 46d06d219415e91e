import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from support import FEMPINN

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["bracket", "first_run", "real_part", "inclusion", "rubber", "scan"])
def test_notebook(name, monkeypatch):
    monkeypatch.setenv("FEMPINN", FEMPINN)
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES), prepend=":")
    if name != "inclusion":
        pytest.importorskip("fempinn._core")
    if name == "bracket":
        shutil.copytree(EXAMPLES / "bracket", "bracket")
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "notebooks are stored without outputs"
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
