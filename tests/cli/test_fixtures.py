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


@pytest.mark.parametrize("name", ["energy-soap", "equilibrium-adam", "inverse-lbfgs"])
def test_version_1(name):
    case, results = FIXTURES / f"{name}.h5", FIXTURES / f"{name}.results.h5"
    expected = read(results)

    shutil.copyfile(FIXTURES / f"{name}.results.checkpoint.h5", "resumed.checkpoint.h5")
    assert summary("run", case, "-o", "resumed.h5", "--steps", 8, "--resume", "--device", "cpu")["resumed_steps"] == 4
    resumed = read("resumed.h5")
    assert resumed.keys() >= expected.keys()
    assert list(resumed["history/loss"][:4]) == list(expected["history/loss"][:4])
    for dataset in "history/loss", "stress":
        assert_near(resumed[dataset], expected[dataset])

    fempinn("predict", results, case, "-o", "predicted.h5", "--device", "cpu")
    assert_near(read("predicted.h5")["stress"][expected["samples"]], expected["stress"])

    fempinn("export", results, "fields.vtu")
    np.testing.assert_array_equal(meshio.read("fields.vtu").point_data["stress"], expected["stress"][0])
