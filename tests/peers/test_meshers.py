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


PRISMS = GEOMETRY.replace("Recombine Surface{1};", "")
TETRAHEDRA = PRISMS.replace(" Recombine;", "")
INCOMPLETE = "Mesh.SecondOrderIncomplete = 1;\n"


@needs("gmsh")
@pytest.mark.parametrize("order", ["1", "2"])
@pytest.mark.parametrize("geometry", [GEOMETRY, PRISMS, TETRAHEDRA], ids=["hexahedra", "prisms", "tetrahedra"])
def test_gmsh_formats(geometry, order, tmp_path):
    def answer(name, *options, top=77, more=""):
        mesh = gmsh(tmp_path, name, "-order", order, *options, geometry=geometry + more)
        return solve_problem(mesh, TABLES.format(top=top), tmp_path)

    forms = [("-format", version, *binary) for version in ("msh41", "msh22") for binary in ((), ("-bin",))]
    forms.append(("-format", "msh41", "-save_all", "-save_parametric"))
    answers = [answer("bar.msh", *form) for form in forms]
    answers += [answer("bar.msh", more=INCOMPLETE), answer("bar.inp", top="'PhysicalSurface77'", more=INCOMPLETE)]
    for fields in answers:
        assert fields["reaction"].sum(0) == pytest.approx([-3e6, -7.5e4, 5e5], rel=1e-6)
        assert relative_error(by_position(fields), by_position(answers[0])) < 1e-7


CAPPED_BOX = """
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Transfinite Curve{:} = 3; Transfinite Surface{1};
Recombine Surface{1};
"""


@needs("gmsh")
@pytest.mark.parametrize(
    ("order", "geometry", "advice", "mended"),
    [("1", CAPPED_BOX, "take Recombine off", CAPPED_BOX.replace("Recombine", "//")), ("3", PRISMS, "-order 2", PRISMS)],
    ids=["pyramids", "third order"],
)
def test_other_volumes_are_refused_with_advice_that_works(order, geometry, advice, mended, tmp_path):
    tables = STEEL + "[[support]]\non = { x = 0 }\n[[load]]\nbody_force = [1, 0, 0]"
    mesh = gmsh(tmp_path, "bar.msh", "-order", order, geometry=geometry)
    (tmp_path / "bar.toml").write_text(f"mesh = '{mesh}'\n{tables}")
    done = fempinn("solve", tmp_path / "bar.toml")
    assert done.returncode == 2
    assert advice in done.stderr
    solve_problem(gmsh(tmp_path, "bar.msh", "-order", "2", geometry=mended), tables, tmp_path)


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
