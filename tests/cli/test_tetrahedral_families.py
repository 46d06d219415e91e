"""A problem file's family on quadratic tetrahedra, from training to prediction."""

from pathlib import Path

import numpy as np
import pytest
from support import beam, fempinn, read, summary

TETRAHEDRA = [(0, 1, 2, 6), (0, 2, 3, 6), (0, 3, 7, 6), (0, 7, 4, 6), (0, 4, 5, 6), (0, 5, 1, 6)]
EDGES = [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)]

PROBLEM = """
mesh = "beam.inp"
[[material]]
young = 1000
poisson = 0.3
model = "{model}"
[[support]]
on = {{ x = 0 }}
[[load]]
on = {{ z = 1 }}
pressure = 2
[family]
samples = 12
stiffness_contrast = 10
load_variation = 0.5
"""


def write_quadratic_beam():
    block = beam(cells=(3, 1, 1))
    vertices = block["mesh/nodes"][block["mesh/elements"][:, TETRAHEDRA].reshape(-1, 4)]
    points = np.concatenate([vertices, vertices[:, EDGES].mean(2)], 1)
    nodes, elements = np.unique(points.reshape(-1, 3), axis=0, return_inverse=True)
    lines = ["*NODE", *(f"{k}, {x}, {y}, {z}" for k, (x, y, z) in enumerate(nodes, 1)), "*ELEMENT, TYPE=C3D10"]
    lines += [", ".join(map(str, [k, *row])) for k, row in enumerate(elements.reshape(-1, 10) + 1, 1)]
    Path("beam.inp").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("model", ["linear", "neo-hookean"])
def test_a_family_trains_and_predicts(model):
    write_quadratic_beam()
    Path("beam.toml").write_text(PROBLEM.format(model=model))
    error = "error_bound" if model == "linear" else "error_estimate"
    network, network_off, _ = summary("run", "beam.toml", *"--steps 60 --channels 8 --threads 1".split())["methods"]
    assert network[error] < 0.8 * network_off[error]

    fempinn("solve", "beam.toml", "--threads", 1)
    fempinn("predict", "beam.results.h5", "beam.toml", "--tolerance", 1e-8, "--threads", 1)
    solved, predicted = read("beam.solution.h5"), read("beam.prediction.h5")
    for name in ("displacement", "stress"):
        np.testing.assert_allclose(predicted[name], solved[name], atol=1e-5 * np.abs(solved[name]).max())
