"""What follows a solve, on the quadratic tetrahedra that Gmsh makes."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from peers import STEEL, fempinn, needs, solve_problem

LE10 = """
[[support]]
on = { x = "min" }
components = "x"
[[support]]
on = { y = "min" }
components = "y"
[[support]]
on = "outer"
components = "xy"
[[support]]
on = "middle"
components = "z"
[[load]]
on = { z = "max" }
pressure = 1e6
"""

# The wall is one element thick, and curved, so that its two faces are opposed and near each other.
TUBE = """
SetFactory("OpenCASCADE");
Cylinder(1) = {0, 0, 0, 2, 0, 0, 1}; Cylinder(2) = {0, 0, 0, 2, 0, 0, 0.85};
BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };
Mesh.MeshSizeMax = 0.4;
"""


def quadratic_mesh(geometry, folder):
    subprocess.run(["gmsh", "-3", "-order", "2", geometry, "-o", folder / "part.msh"], check=True, capture_output=True)
    return folder / "part.msh"


@needs("gmsh")
def test_nafems_le10(tmp_path):
    fields = solve_problem(quadratic_mesh(Path(__file__).with_name("le10.geo"), tmp_path), STEEL + LE10, tmp_path)
    point_d = np.linalg.norm(fields["nodes"] - [2, 0, 0.3], axis=1).argmin()
    assert fields["stress"][point_d, 1] == pytest.approx(-5.38e6, rel=0.01)


@needs("gmsh")
def test_curved_mesh_raises_no_alarm(tmp_path):
    (tmp_path / "tube.geo").write_text(TUBE)
    tables = "[[support]]\non = { x = 'min' }\n[[load]]\non = { x = 'max' }\nforce = [0, 0, 1e3]\n"
    (tmp_path / "tube.toml").write_text(f"mesh = '{quadratic_mesh(tmp_path / 'tube.geo', tmp_path)}'\n{STEEL}{tables}")
    done = fempinn("solve", tmp_path / "tube.toml", "--json", "--threads", 1)
    assert done.returncode == 0, done.stderr
    told = json.loads(done.stdout)
    assert not {"lone_peak", "least_scaled_jacobian"} & told.keys()
    assert 0 < told["discretization_estimate"] < 0.15
