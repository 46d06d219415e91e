"""Each law, constraint and kind of step in a deck must give what CalculiX gives."""

import numpy as np
import pytest
from peers import compare_with_calculix, needs
from solid_blocks import FACES, VERTICES, deck_of, solid_block

pytestmark = needs("ccx")

SKEW = np.array([[1, 0.2, 0], [0.1, 1, 0.3], [-0.2, 0, 1]])
TIGHT = "*CONTROLS, PARAMETERS=FIELD\n1e-7, 1e-7, , , 1e-7, 1e-5, 1e-7, 1e-8\n"
ELASTIC = "*ELASTIC\n100., 0.3"
CELLS = [(4, ""), (10, ""), (6, ""), (15, ""), (8, ""), (8, "I"), (20, ""), (20, "R")]
CLAMP = "*BOUNDARY\nX0, 1, 3\n"
PULL = "*CLOAD\nX1, 1, 0.1\nX1, 2, -0.03"


def listed(keyword, name, mask):
    return f"*{keyword}, {keyword}={name}\n" + "".join(f"{k + 1}\n" for k in np.flatnonzero(mask))


def model(cell=8, suffix="", material=ELASTIC, section=""):
    """A skew block of 3 x 2 x 2 cubes, with two spare nodes. Returns its text, and its nodes before the skewing."""
    nodes, rows = solid_block((cell,), (3, 2, 2))
    text = (
        deck_of(nodes @ SKEW, rows, suffix).replace(ELASTIC, material).replace("MATERIAL=M\n", f"MATERIAL=M{section}\n")
    )
    text += listed("NSET", "X0", nodes[:, 0] == 0) + listed("NSET", "X1", nodes[:, 0] == 3)
    text += listed("ELSET", "END", [nodes[row, 0].max() == 3 for row in rows])
    return text + "*NODE\n901, 4., 1., 0.5\n902, 0., 0., 0.\n", nodes


def step(history, options="", procedure="*STATIC"):
    field = "NT" if "HEAT" in procedure else "U"
    return f"*STEP{options}\n{TIGHT}{procedure}\n{history}\n*NODE PRINT, NSET=ALL, GLOBAL=YES\n{field}\n*END STEP\n"


def compare(deck, folder, within=1e-5):
    compare_with_calculix(deck, deck, folder, within=within)


def temperatures(nodes):
    return "\n".join(f"{k + 1}, {20 + 10 * x * x + 15 * y * z:.6f}" for k, (x, y, z) in enumerate(nodes))


ROOT = np.random.default_rng(2).normal(size=(6, 6))
UPPER = [
    f"{value:.4f}" for column, row in enumerate(ROOT @ ROOT.T * 10 + 30 * np.eye(6)) for value in row[: column + 1]
]
ELASTICITIES = {
    "ANISO": "\n".join(", ".join(UPPER[k : k + 8]) for k in (0, 8, 16)),
    "ORTHO": "200., 30., 90., 20., 25., 70., 15., 22.\n31.",
    "ENGINEERING CONSTANTS": "200., 30., 50., 0.3, 0.2, 0.35, 12., 17.\n9., 20.",
}
TURNED = "*ORIENTATION, NAME=O\n1., 2., 0.5, -1., 0.3, 1.\n"


@pytest.mark.parametrize("kind", ELASTICITIES)
@pytest.mark.parametrize(("cell", "suffix", "further"), [(8, "", ""), (8, "I", "2, 25.\n"), (10, "", "")])
def test_anisotropy(kind, cell, suffix, further, tmp_path):
    text, _ = model(cell, suffix, f"*ELASTIC, TYPE={kind}\n{ELASTICITIES[kind]}", ", ORIENTATION=O")
    compare(text + TURNED + further + CLAMP + step(PULL), tmp_path)


@pytest.mark.parametrize(("cell", "suffix"), CELLS)
def test_thermal_strain(cell, suffix, tmp_path):
    material = "*ELASTIC\n100., 0.3, 0.\n60., 0.35, 200.\n*EXPANSION, ZERO=5.\n1e-4, 0.\n2e-4, 200."
    text, nodes = model(cell, suffix, material)
    start = "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 15.\n901, 15.\n902, 15.\n"
    compare(text + CLAMP + start + step(f"*TEMPERATURE\n{temperatures(nodes)}"), tmp_path)


@pytest.mark.parametrize("expansion", ["ORTHO\n1e-4, 3e-4, 2e-4", "ANISO\n1e-4, 3e-4, 2e-4, 1e-4, -5e-5, 3e-5"])
def test_anisotropic_expansion(expansion, tmp_path):
    text, nodes = model(material=f"{ELASTIC}\n*EXPANSION, TYPE={expansion}", section=", ORIENTATION=O")
    start = "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 0.\n901, 0.\n902, 0.\n"
    compare(text + TURNED + CLAMP + start + step(f"*TEMPERATURE\n{temperatures(nodes)}"), tmp_path)


HEAT = "*HEAT TRANSFER, STEADY STATE"
COLD = "*INITIAL CONDITIONS, TYPE=TEMPERATURE\nALL, 0.\n901, 0.\n902, 0.\n"


@pytest.mark.parametrize(("cell", "suffix"), CELLS)
@pytest.mark.parametrize("conductivity", [", TYPE=ANISO\n5., 3., 4., 1., 0.5, -0.7", "\n5., 0.\n9., 100."])
@pytest.mark.parametrize("surface", ["*DFLUX\nEND, S{}, 20.", "*FILM\nBODY, F{0}, 5., 1.\nEND, F{0}, 70., 3."])
def test_heat(cell, suffix, conductivity, surface, tmp_path):
    text, _ = model(cell, suffix, f"*CONDUCTIVITY{conductivity}", ", ORIENTATION=O")
    faces = "\n".join(surface.format(face) for face in (1, FACES[VERTICES[cell]]))
    history = f"*BOUNDARY\nX0, 11, 11, 10.\n*CFLUX\nX1, 11, 0.5\n*DFLUX\nBODY, BF, 4.\n{faces}"
    compare(text + TURNED + COLD + step(history, procedure=HEAT), tmp_path)


RUBBERS = {
    "elastic": ELASTIC,
    "orthotropic": f"*ELASTIC, TYPE=ORTHO\n{ELASTICITIES['ORTHO']}",
    "neo-Hookean": "*HYPERELASTIC, NEO HOOKE\n20., 0.01",
    "Mooney-Rivlin": "*HYPERELASTIC, MOONEY-RIVLIN\n15., 5., 0.01",
    "Yeoh": "*HYPERELASTIC, YEOH\n20., -3., 4., 0.01, 0.02, 0.03",
}


@pytest.mark.parametrize("name", RUBBERS)
@pytest.mark.parametrize(("cell", "suffix"), [(8, ""), (20, "")])
def test_large_deformation(name, cell, suffix, tmp_path):
    text, _ = model(cell, suffix, RUBBERS[name])
    history = "*DLOAD\nEND, P2, 1.5\nBODY, GRAV, 0.5, 0., 1., 0."
    compare(text + CLAMP + step(history, ", NLGEOM", "*STATIC\n0.25, 1."), tmp_path, 1e-4)


@pytest.mark.parametrize(("cell", "suffix"), [(8, ""), (10, ""), (20, "R")])
def test_plasticity_over_steps(cell, suffix, tmp_path):
    text, _ = model(cell, suffix, f"{ELASTIC}\n*PLASTIC\n0.1, 0.\n0.15, 0.002\n0.4, 0.05")
    pulls = [f"*BOUNDARY\nX1, 2, 2, {distance}" for distance in (0.03, -0.005)]
    compare(text + CLAMP + "".join(step(pull, "", "*STATIC, DIRECT\n0.125, 1.") for pull in pulls), tmp_path, 1e-4)


SPIN = "*DLOAD\nBODY, CENTRIF, 0.1, -1., 0., 0., 0., 0.6, 0.8"
END_FACES = "*SURFACE, NAME=TIP\nEND, S4\n"
MOMENT = "*CLOAD\n901, 1, 0.2\n901, 2, 0.1\n901, 4, 0.3\n901, 6, -0.2"
# Each is what stands before the steps, and then what stands in each.
DECKS = {
    "spin": (CLAMP, SPIN),
    "equation": (
        CLAMP + "*EQUATION\n5\n36, 1, 1., 35, 2, -0.5, 20, 3, 2., 21, 1, 0.3\n901, 1, 1.\n",
        f"{PULL}\n*BOUNDARY\n901, 1, 1, 0.01",
    ),
    "rectangular axes": (CLAMP + "*TRANSFORM, NSET=X1\n1., 1., 0., 0., 1., 1.\n", f"{PULL}\n*BOUNDARY\nX1, 3, 3, 0.01"),
    "cylindrical axes": (
        CLAMP + "*TRANSFORM, NSET=X1, TYPE=C\n0., -1., 0., 1., -1., 0.2\n",
        f"{PULL}\n*BOUNDARY\nX1, 3, 3, 0.01",
    ),
    "rigid body": (
        CLAMP + "*RIGID BODY, NSET=X1, REF NODE=901, ROT NODE=902\n",
        "*CLOAD\n901, 2, 0.1\n*BOUNDARY\n902, 1, 1, 0.01",
    ),
    "rigid elements": (CLAMP + "*RIGID BODY, ELSET=END\n", PULL),
    "kinematic coupling": (
        CLAMP + END_FACES + "*COUPLING, REF NODE=901, SURFACE=TIP, CONSTRAINT NAME=C\n*KINEMATIC\n1, 3\n",
        MOMENT,
    ),
    "distributing coupling": (
        CLAMP + END_FACES + "*COUPLING, REF NODE=901, SURFACE=TIP, CONSTRAINT NAME=C\n*DISTRIBUTING\n1, 6\n",
        MOMENT,
    ),
    "loads that last": (
        CLAMP,
        f"{PULL}\n*DLOAD\nEND, P2, 0.3\nEND, P1, 0.1",
        "*CLOAD\nX1, 2, 0.05\nX1, 2, 0.01\n*DLOAD\nEND, P2, -0.1",
    ),
    "loads that go": (
        CLAMP,
        f"{PULL}\n{SPIN}\nEND, P1, 0.1",
        "*CLOAD, OP=NEW\nX1, 3, 0.05",
        "*DLOAD, OP=NEW\nEND, P2, 0.1",
    ),
    "changed gravity": (CLAMP, "*DLOAD\nBODY, GRAV, 1., 0., 0., 1.", "*DLOAD\nBODY, GRAV, 3., 0., 0., 1."),
    "supports that go": (CLAMP, f"{PULL}\n*BOUNDARY\nX1, 3, 3, 0.01", "*BOUNDARY, OP=NEW\nX0, 1, 3"),
}


@pytest.mark.parametrize("name", DECKS)
def test_constraints_and_steps(name, tmp_path):
    before, *histories = DECKS[name]
    compare(model()[0] + before + "".join(map(step, histories)), tmp_path)


@pytest.mark.parametrize("kind", ["CPE3", "CPE4", "CPE6", "CPE8", "CPE8R", "CPS3", "CPS4", "CPS6", "CPS8", "CPS8R"])
def test_plane_elements(kind, tmp_path):
    nodes, rows = solid_block(({3: 6, 4: 8, 6: 15, 8: 20}[int(kind[3])],), (3, 2, 1))
    floor = nodes[:, 2] == 0
    lines = ["*NODE, NSET=ALL", *(f"{k + 1}, {x:.9f}, {y:.9f}" for k, (x, y, _) in enumerate(nodes @ SKEW) if floor[k])]
    lines += [f"*ELEMENT, TYPE={kind}, ELSET=BODY"]
    lines += [", ".join(map(str, [k + 1, *(n + 1 for n in row if floor[n])])) for k, row in enumerate(rows)]
    lines += ["*MATERIAL, NAME=M", ELASTIC, "*SOLID SECTION, ELSET=BODY, MATERIAL=M\n0.4\n"]
    sets = listed("NSET", "X0", floor & (nodes[:, 0] == 0)) + listed("NSET", "X1", floor & (nodes[:, 0] == 3))
    compare("\n".join(lines) + sets + "*BOUNDARY\nX0, 1, 2\n" + step(f"{PULL}\n*DLOAD\nBODY, P2, 0.2"), tmp_path)
