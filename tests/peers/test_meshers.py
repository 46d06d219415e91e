"""One mesh must give one answer, in every form that Gmsh and meshio write it."""

import subprocess

import meshio
import numpy as np
import pytest
from peers import STEEL, fempinn, needs, relative_error, solve_problem

# A wedge-shaped bar of two volumes. Each volume is in two groups, so version 2.2 holds each element twice.
GEOMETRY = """
Point(1) = {0, 0, 0}; Point(2) = {0, 2, 0}; Point(3) = {0, 1, 1}; Point(4) = {0, 0, 1};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 1};
Curve Loop(1) = {1:4}; Plane Surface(1) = {1};
Transfinite Curve{:} = 4; Transfinite Surface{1}; Recombine Surface{1};
a[] = Extrude {2, 0, 0} { Surface{1}; Layers{3}; Recombine; };
b[] = Extrude {3, 0, 0} { Surface{a[0]}; Layers{2}; Recombine; };
Physical Surface("base") = {1};
Physical Surface("tip") = {b[0]};
Physical Surface(77) = {a[4], -b[4]};
Physical Curve("edge") = {1};
Physical Point("corner") = {1};
Physical Volume("root") = {a[1]};
Physical Volume("end") = {b[1]};
Physical Volume("all") = {a[1], b[1]};
"""

TABLES = (
    STEEL
    + """
[[material]]
region = "end"
young = 70e9
poisson = 0.33
[[support]]
on = "base"
[[load]]
on = "tip"
traction = [2e6, 0, 0]
[[load]]
on = {top}
pressure = 1e5
[[load]]
on = "all"
body_force = [0, 1e4, 0]
"""
)


def gmsh(folder, name, *options, geometry=GEOMETRY):
    (folder / "bar.geo").write_text(geometry)
    subprocess.run(["gmsh", "-3", "bar.geo", "-o", name, *options], cwd=folder, check=True, capture_output=True)
    return name


def by_position(fields):
    return fields["displacement"][np.lexsort(fields["nodes"].round(9).T)]


@needs("gmsh")
def test_gmsh_formats(tmp_path):
    forms = [("-format", version, *binary) for version in ("msh41", "msh22") for binary in ((), ("-bin",))]
    forms.append(("-format", "msh41", "-save_all", "-save_parametric"))
    answers = [solve_problem(gmsh(tmp_path, "bar.msh", *form), TABLES.format(top=77), tmp_path) for form in forms]
    answers.append(solve_problem(gmsh(tmp_path, "bar.inp"), TABLES.format(top="'PhysicalSurface77'"), tmp_path))
    for fields in answers:
        assert fields["reaction"].sum(0) == pytest.approx([-3e6, -7.5e4, 5e5], rel=1e-6)
        assert relative_error(by_position(fields), by_position(answers[0])) < 1e-7


@needs("gmsh")
@pytest.mark.parametrize(
    ("options", "geometry", "cause"),
    [
        (["-order", "2"], GEOMETRY, "27-node hexahedra"),
        (["-format", "msh22", "-bin"], GEOMETRY.replace("Recombine Surface{1};", ""), "6-node prisms"),
    ],
    ids=["second order", "prisms"],
)
def test_other_volumes_are_refused(options, geometry, cause, tmp_path):
    (tmp_path / "bar.toml").write_text(f"mesh = '{gmsh(tmp_path, 'bar.msh', *options, geometry=geometry)}'\n{STEEL}")
    done = fempinn("solve", tmp_path / "bar.toml")
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cube.inp", {}),
        *(("cube.msh", {"file_format": f, "binary": b}) for f in ("gmsh", "gmsh22") for b in (False, True)),
    ],
)
def test_meshio_formats(name, options, tmp_path):
    points = np.array([[x, y, z] for z in (0, 2) for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)]], float)
    meshio.write(tmp_path / name, meshio.Mesh(points, {"hexahedron": [range(8)]}), **options)
    rollers = "".join(f"[[support]]\non = {{ {axis} = 'min' }}\ncomponents = '{axis}'\n" for axis in "xyz")
    fields = solve_problem(name, STEEL + rollers + "[[load]]\non = { z = 'max' }\npressure = 210e6", tmp_path)
    assert relative_error(fields["displacement"], points * [3e-4, 3e-4, -1e-3]) < 1e-7
