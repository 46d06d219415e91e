import ast
import sys
from pathlib import Path

from installed import call
from nanobind.stubgen import StubGen

import fempinn
from fempinn import _core


def test_the_stub_is_what_the_module_declares():
    def declarations(text):
        return [ast.unparse(node) for node in ast.parse(text).body if not isinstance(node, ast.Import | ast.ImportFrom)]

    generator = StubGen(_core, include_docstrings=False)
    generator.put(_core)
    written = Path(fempinn.__file__).with_name("_core.pyi").read_text()
    assert declarations(written) == declarations(generator.get()), "run python -m nanobind.stubgen -m fempinn._core"


def test_the_typed_settings_are_those_of_the_library():
    assert set(fempinn.Settings.__annotations__) == set(_core.setting_names())


def test_python_m_runs_the_installed_command_and_nothing_imports_pytorch(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/torch.py").write_text("raise SystemExit('PyTorch was imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"), prepend=":")
    assert fempinn.__version__ in call(sys.executable, "-m", "fempinn", "--version")
