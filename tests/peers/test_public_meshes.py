"""Decks and meshes from other projects. They are kept outside the repository, in ../shared/meshes."""

import re

import numpy as np
import pytest
from peers import SHARED_MESHES, STEEL, fempinn, solve, solve_problem

pytestmark = pytest.mark.skipif(not SHARED_MESHES.is_dir(), reason=f"{SHARED_MESHES} is absent")

# Where each is held, and where it is loaded.
MESHES = {
    "block-hex20.msh": ("{ x = 'min' }", "{ x = 'max' }"),
    "cae-extruded.inp": ("'temp_left'", "'Surf-1'"),
    "cae-two-instances.inp": ("{ z = 'min' }", "{ z = 'max' }"),
    "cylinder-tet10.inp": ("{ z = 'min' }", "{ z = 'max' }"),
    "gmsh22-periodic-cube.msh": ("{ x = 0 }", "1"),
    "gmsh41-box-groups.msh": ("'boundary_zneg'", "['boundary_zpos', 'fault']"),
    "gmsh41-example.msh": ("{ z = 0 }", "{ z = -0.5 }"),
    "gmsh41bin-sphere-cut.msh": ("'horizontal'", "'curved'"),
    "gmsh41bin-truncated-cube.msh": ("'bottom'", "'top'"),
    "plate-hole.vtu": ("{ x = 0 }", "{ x = 100 }"),
    "sphere-tet10.msh": ("{ z = ['min', -0.3] }", "{ z = [0.3, 'max'] }"),
    "tet4.inp": ("['LOWER_BOTTOM', 'UPPER_TO_LOWER']", "'UPPER_TOP'"),
}


@pytest.mark.parametrize("name", MESHES)
def test_mesh_solves(name, tmp_path):
    mesh = SHARED_MESHES / name
    held, loaded = MESHES[name]
    tables = f"{STEEL}[[support]]\non = {held}\n[[load]]\non = {loaded}\nforce = [3, 2, 1]\n"
    if name == "tet4.inp":  # Its two blocks were meshed apart, for contact.
        tables += "[settings]\ntouching = 'separate'"
    fields = solve_problem(mesh, tables, tmp_path)
    assert fields["reaction"].sum(0) == pytest.approx([-3, -2, -1], rel=1e-4)


def test_pressure_block(tmp_path):
    fields = solve(SHARED_MESHES / "pressure-block.inp", tmp_path)
    assert fields["displacement"][fields["ids"] <= 4, 0] == pytest.approx([4.40718e-5] * 4, rel=2e-6)


def test_nafems_le10(tmp_path):
    fields = solve(SHARED_MESHES / "nafems-le10.inp", tmp_path)
    # The skin is a quarter of an elliptical ring, less what its straight edges cut off.
    area = np.pi / 4 * (3.25 * 2.75 - 2 * 1)
    assert fields["reaction"][:, 2].sum() == pytest.approx(1e6 * area, rel=0.02)


def test_contact_is_refused():
    done = fempinn("plan", SHARED_MESHES / "cae-soil-shear.inp")
    assert done.returncode == 2
    for cause in ["610: *INITIAL CONDITIONS", "616: *CONTACT PAIR"]:
        assert f"cae-soil-shear.inp, line {cause}" in done.stderr


def test_mesh_of_the_contact_deck_is_read_as_the_refusal_advises(tmp_path):
    deck = (SHARED_MESHES / "cae-soil-shear.inp").read_text()
    (tmp_path / "copy.inp").write_text(re.sub(r"(?m)^\*(Rigid Body|Contact Pair)[^*]*", "", deck))
    tables = "[[support]]\non = { z = 'min' }\n[[support]]\non = { z = 'max' }\n[[load]]\nbody_force = [1, 0, 0]\n"
    assert len(solve_problem("copy.inp", f"{STEEL}{tables}[settings]\ntouching = 'separate'", tmp_path)["nodes"]) == 281
