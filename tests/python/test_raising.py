"""The loads of a problem file are exact on linear tetrahedra, which are solved as quadratic ones."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

import fempinn

pytestmark = pytest.mark.filterwarnings("ignore::fempinn.FempinnWarning")

STRESS = np.array([[1.0, 0.4, -0.7], [0.4, 2.0, 0.3], [-0.7, 0.3, -3.0]])
VOIGT = STRESS[[0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]]
TRACTIONS = "".join(
    f"[[load]]\non = {{ {name} = {side} }}\ntraction = {((2 * side - 1) * row).tolist()}\n"
    for name, row in zip("xyz", STRESS, strict=True)
    for side in (0, 1)
)
FLOOR = "[[support]]\non = { z = 0 }\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def problem(tables, poisson=0.3):
    """Writes a graded unit cube of 48 tetrahedra, and a problem file on it. Returns its nodes."""
    nodes = np.array(list(itertools.product([0, 0.3, 1], repeat=3)))
    lines = ["*NODE", *(f"{k + 1}, {x}, {y}, {z}" for k, (x, y, z) in enumerate(nodes)), "*ELEMENT, TYPE=C3D4"]
    paths = itertools.product(itertools.product((0, 9), (0, 3), (0, 1)), itertools.permutations((9, 3, 1)))
    for number, (origin, steps) in enumerate(paths, 1):
        corners = np.cumsum([sum(origin), *steps])
        if np.linalg.det(nodes[corners[1:]] - nodes[corners[0]]) < 0:
            corners = corners[[1, 0, 2, 3]]
        lines.append(", ".join(map(str, [number, *corners + 1])))
    Path("cube.inp").write_text("\n".join(lines) + "\n")
    material = f"[[material]]\nyoung = 1000\npoisson = {poisson}\n"
    Path("cube.toml").write_text(f'mesh = "cube.inp"\n{material}{tables}[settings]\ntolerance = 1e-11\nthreads = 1\n')
    return nodes


def command(*words):
    done = subprocess.run([os.environ["FEMPINN"], *words, "--json"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def solved(source, field, *options):
    command("solve", source, "-o", "solution.h5", *options)
    with h5py.File("solution.h5") as results:
        return results[field][...]


@pytest.mark.parametrize("options", [(), ("--element", "full")])
def test_tractions_on_all_faces_give_a_uniform_stress(options):
    problem(TRACTIONS)
    command("import", "cube.toml", "cube.h5")
    for source in ("cube.toml", "cube.h5"):
        np.testing.assert_allclose(solved(source, "stress", *options)[0], np.tile(VOIGT, (27, 1)), atol=1e-9)


@pytest.mark.parametrize("on_top", ["pressure = 2", "force = [0, 0, -2]"])
def test_a_column_under_its_weight_is_exact_in_every_sample(on_top):
    loads = f"[[load]]\nbody_force = [0, 0, -1]\n[[load]]\non = {{ z = 1 }}\n{on_top}\n"
    height = problem(FLOOR + loads + "[family]\nsamples = 3\nload_variation = 0.5\n", poisson=0)[:, 2]
    command("import", "cube.toml", "cube.h5")
    for source in ("cube.toml", "cube.h5"):
        stress = solved(source, "stress")[..., 2]
        top, bottom = stress[:, -1:], stress[:, :1]
        assert len(np.unique(top.round(3))) == 3
        np.testing.assert_allclose(stress, bottom + (top - bottom) * height, atol=1e-9)


def test_python_keeps_the_exact_loads_until_the_forces_are_replaced():
    problem(TRACTIONS)
    case = fempinn.read_case("cube.toml")
    assert case.forces.shape == (27, 3)
    case.forces = -2 * case.forces
    np.testing.assert_allclose(fempinn.solve(case).stress[0], np.tile(-2 * VOIGT, (27, 1)), atol=1e-9)

    case.forces = np.zeros((27, 3))
    case.forces[[0, -1]] = [[-1], [1]]
    replaced = fempinn.solve(case).displacement
    case.quadratic_forces = None
    np.testing.assert_array_equal(replaced, fempinn.solve(case).displacement)


def test_a_run_and_its_predictions_agree_with_the_solver():
    problem(FLOOR + "[[load]]\non = { z = 1 }\ntraction = [1, 0, 0]\n[family]\nsamples = 4\nstiffness_contrast = 3\n")
    command("run", "cube.toml", "-o", "model.h5", "--steps", "2", "--channels", "4", "--depth", "1")
    command("predict", "model.h5", "cube.toml", "-o", "prediction.h5")
    with h5py.File("prediction.h5") as results:
        np.testing.assert_allclose(results["displacement"], solved("cube.toml", "displacement"), atol=1e-9)
