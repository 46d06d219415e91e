import pytest

import fempinn


@pytest.fixture
def beam(tmp_path, monkeypatch):
    """A small case with a small network, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    case = fempinn.example("cantilever", cells=(4, 2, 2), samples=8)
    case.settings.update(network="cnn", channels=4, depth=1, steps=4, threads=1, tf32=False, element="incompatible")
    return case
