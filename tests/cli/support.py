"""Runs the binary that the environment variable FEMPINN names, on tiny cases written with h5py."""

import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np

FEMPINN = str(Path(os.environ["FEMPINN"]).resolve())
MEBIBYTE = 1 << 20
TINY = "--network cnn --channels 4 --depth 1 --steps 3 --threads 1".split()
CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]


def fempinn(*words, status=0, **options):
    done = subprocess.run([FEMPINN, *map(str, words)], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    assert "HDF5-DIAG" not in done.stderr
    return done


def summary(*words):
    return json.loads(fempinn(*words, "--json").stdout)


def refusal(*words, status=2):
    """The message of a command that fails, and leaves no file behind."""
    before = set(Path().rglob("*"))
    message = fempinn(*words, status=status).stderr
    assert set(Path().rglob("*")) == before
    return message


def least_budget(message):
    return int(re.search(r"--memory (\d+)MiB", message)[1]) * MEBIBYTE


def beam(cells=(3, 2, 2), samples=5):
    """Datasets by path, for unit cubes clamped at x = 0. A key such as "settings@steps" is an attribute."""
    rng = np.random.default_rng(1)
    nodes = np.stack(np.meshgrid(*(np.arange(n + 1.0) for n in cells), indexing="ij"), -1).reshape(-1, 3)
    numbers = np.arange(len(nodes)).reshape([n + 1 for n in cells])
    nx, ny, nz = cells
    elements = np.stack([numbers[i : i + nx, j : j + ny, k : k + nz].ravel() for i, j, k in CORNERS], 1)
    # Whole numbers, so that every storage type holds the same case.
    return {
        "mesh/nodes": nodes,
        "mesh/elements": elements,
        "material/young": rng.integers(500, 2000, (samples, len(elements))).astype(float),
        "material/poisson": 0.25,
        "supports/fixed": np.repeat(nodes[:, :1] == 0, 3, 1).astype(np.uint8),
        "loads/forces": rng.integers(-9, 10, (samples, len(nodes), 3)).astype(float),
    }


def crushed_blocks(failing=(2,)):
    """Five squeezed rubber blocks. Those that are `failing` are squeezed by 110%, which has no solution."""
    case = beam((2, 2, 2))
    end, squeeze = case["mesh/nodes"][:, :1] == 2, np.linspace(0.05, 0.3, 5)
    squeeze[list(failing)] = 2.2
    return case | {
        "material/young": 1.0,
        "material@model": "neo-hookean",
        "supports/fixed": case["supports/fixed"] | end,
        "supports/displacement": -squeeze[:, None, None] * end * [1, 0, 0],
        "loads/forces": None,
    }


def with_inputs(samples=5, channels=2):
    data = {name: values for name, values in beam(samples=samples).items() if name.startswith(("mesh", "loads"))}
    inputs = np.random.default_rng(2).normal(size=(samples, channels, len(data["mesh/nodes"])))
    return data | {"inputs": inputs, "settings@formulation": "equilibrium"}


def write(data, path="case.h5", **storage):
    with h5py.File(path, "w") as file:
        for name, values in data.items():
            if "@" not in name and values is not None:
                file.create_dataset(name, data=values, **(storage if np.ndim(values) else {}))
        for name, value in data.items():
            if "@" in name:
                owner, attribute = name.split("@")
                (file[owner] if owner in file else file.require_group(owner)).attrs[attribute] = value
    return path


def read(path):
    data = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: data.update({name: item[()]}) if isinstance(item, h5py.Dataset) else None)
    return data


def understood(path):
    """The case as fempinn reads it: its datasets, and its settings."""
    fempinn("import", path, "understood.h5")
    with h5py.File("understood.h5") as file:
        settings = {f"settings@{name}": value for name, value in file["settings"].attrs.items()}
    return read("understood.h5") | settings


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(actual[name], expected[name], err_msg=name, strict=False)
        assert np.shape(actual[name]) == np.shape(expected[name]), name


def changed(values, index, value):
    values = np.array(values, dtype=float)
    values[index] = value
    return values
