"""Files of format version 1, which every later version must open. Never write these again: add a folder beside them.

Each checkpoint is that of `run NAME.h5 --steps 4`, and the results are those of going on from it to eight steps.
"""

import shutil
from pathlib import Path

import meshio
import numpy as np
import pytest
from support import fempinn, read, summary

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version-1"


def assert_near(actual, expected):
    """Another processor rounds differently."""
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


def nodes_of_one_material(results):
    """Version 1 averaged the stress across materials, so it differs at the other nodes."""
    interface = results["mesh/elements"].ravel()[results.get("sides/corners", [])]
    nodes = np.setdiff1d(results["mesh/elements"], interface)
    assert len(nodes) > len(results["mesh/nodes"]) / 2
    return nodes


def assert_same_fields(actual, expected):
    rows = np.searchsorted(actual["samples"], expected["samples"])
    for field in {"displacement", "internal_force", "reaction"} & expected.keys():
        assert_near(actual[field][rows], expected[field])
    nodes = nodes_of_one_material(actual)
    assert_near(actual["stress"][rows][:, nodes], expected["stress"][:, nodes])


@pytest.mark.parametrize("name", ["energy-soap", "equilibrium-adam", "inverse-lbfgs"])
def test_version_1(name):
    case, results = FIXTURES / f"{name}.h5", FIXTURES / f"{name}.results.h5"
    expected = read(results)
    flags = ["--device", "cpu"]
    if name == "energy-soap":
        flags += ["--tolerance", "inf"]  # The file holds a raw prediction, whose bound is over 5%.

    shutil.copyfile(FIXTURES / f"{name}.results.checkpoint.h5", "resumed.checkpoint.h5")
    assert summary("run", case, "-o", "resumed.h5", "--steps", 8, "--resume", *flags)["resumed_steps"] == 4
    resumed = read("resumed.h5")
    assert resumed.keys() >= expected.keys()
    assert list(resumed["history/loss"][:4]) == list(expected["history/loss"][:4])
    assert_near(resumed["history/loss"], expected["history/loss"])
    assert_same_fields(resumed, expected)

    fempinn("predict", results, case, "-o", "predicted.h5", *flags)
    assert_same_fields(read("predicted.h5"), expected)

    fempinn("export", results, "fields.vtu")
    np.testing.assert_array_equal(meshio.read("fields.vtu").point_data["stress"], expected["stress"][0])
