"""Decks on a distorted block with shuffled ids must give the displacements that CalculiX gives."""

import numpy as np
import pytest
from peers import compare_with_calculix as compare
from peers import needs
from solid_blocks import BLOCKS, CORNERS, FACES, VERTICES, deck_of, solid_block

pytestmark = needs("ccx")

CELLS = (4, 3, 2)
RANDOM = np.random.default_rng(6)
GRID = np.indices(np.add(CELLS, 1)).transpose(1, 2, 3, 0)
POINTS = GRID + RANDOM.uniform(-0.2, 0.2, GRID.shape)
NODES = RANDOM.permutation(500)[: GRID.size // 3].reshape(GRID.shape[:3]) + 1
ELEMENTS = RANDOM.permutation(100)[: np.prod(CELLS)].reshape(CELLS) + 1

SECTIONS = """*ELSET, ELSET=BODY
HARD, SOFT
*SURFACE, NAME=SKIN
Z1, S2
Y0, S3
*SOLID SECTION, ELSET=HARD, MATERIAL=STEEL
*SOLID SECTION, ELSET=SOFT, MATERIAL=RESIN
"""
MATERIALS = """*MATERIAL, NAME=STEEL
*ELASTIC
2100., 0.3
*DENSITY
7.8
*MATERIAL, NAME=RESIN
*ELASTIC
300., 0.42
*DENSITY
1.2
"""


def sets(keyword, ids):
    """The two ends of each axis, as X0 and X1 and so on."""
    ends = {f"{name}{end}": ids.take(-end, axis) for axis, name in enumerate("XYZ") for end in (0, 1)}
    return "".join(f"*{keyword}, {keyword}={name}\n" + ",\n".join(map(str, ends[name].flat)) + "\n" for name in ends)


def block(points=POINTS):
    lines = ["*NODE, NSET=ALL"]
    lines += [f"{NODES[at]}, " + ", ".join(f"{x:.12f}" for x in points[at]) for at in np.ndindex(NODES.shape)]
    for at in np.ndindex(CELLS):
        lines.append(f"*ELEMENT, TYPE=C3D8, ELSET={'HARD' if sum(at) % 3 else 'SOFT'}")
        lines.append(", ".join(map(str, [ELEMENTS[at], *(NODES[tuple(np.add(at, corner))] for corner in CORNERS)])))
    return "\n".join(lines) + "\n" + sets("NSET", NODES) + sets("ELSET", ELEMENTS) + SECTIONS


def step(history):
    return f"*STEP\n*STATIC\n{history}\n*NODE PRINT, NSET=ALL\nU\n*END STEP\n"


CLAMP = "*BOUNDARY\nX0, 1, 3\n"
PULL = "*CLOAD\nX1, 1, 1.\nX1, 2, -0.3\nZ1, 3, 0.2"

# Each is what stands before the step, and what stands in it.
DECKS = {
    "forces": (CLAMP, PULL),
    "repeated forces": (CLAMP, f"{PULL}\n{NODES[2, 1, 1]}, 2, 4.\n*CLOAD, OP=NEW\nX1, 2, 1.5d0"),
    **{f"pressure on face {face}": (CLAMP, f"*DLOAD\nSOFT, P{face}, 2.") for face in range(1, 7)},
    "repeated pressures": (CLAMP, f"*DLOAD\nZ1, P2, 2.\n{ELEMENTS[3, 0, 1]}, P2, -7."),
    "pressure on a surface": (CLAMP, "*DSLOAD\nSKIN, P, 3."),
    "surface in a dload": (CLAMP, "*DLOAD\nSKIN, P, 3."),
    "gravity": (CLAMP, "*DLOAD\nBODY, GRAV, 9.81, 1., 2., -2."),
    "repeated gravity": (CLAMP, "*DLOAD\nBODY, GRAV, 9.81, 0., 0., -1.\nSOFT, GRAV, 30., 0., 1., 0."),
    "body forces": (CLAMP, "*DLOAD\nHARD, BX, 5.\nSOFT, BY, 1.\nHARD, BZ, -2."),
    "rollers": ("*BOUNDARY\nX0, 1\nY0, 2, 2\nZ0, 3, 3, 0.\n", PULL),
    "six degrees of freedom": ("", f"*BOUNDARY\nX0, 1, 6\n{PULL}"),
    "displacement": (CLAMP, "*BOUNDARY\nX1, 2, 3, 0.01\nX1, 1,, -0.02"),
    "displacement before the step": (CLAMP + "X1, 3, 3, 0.01\n", PULL),
    "changed support": (CLAMP + "X1, 1, 3\n", "*BOUNDARY\nX1, 2, 2, 0.01\nX1, 2, 2, 0.03"),
    "removed support": (CLAMP, f"*BOUNDARY, OP=NEW\nY0, 1, 2\n*BOUNDARY\nY0, 3\n{PULL}"),
    "second section": (CLAMP + "*SOLID SECTION, ELSET=Z1, MATERIAL=RESIN\n", PULL),
}


@pytest.mark.parametrize("name", DECKS)
def test_same_deck(name, tmp_path):
    model, history = DECKS[name]
    deck = block() + MATERIALS + model + step(history)
    compare(deck, deck, tmp_path)


@pytest.mark.parametrize(("cells", "suffix"), [*((cells, "") for cells in BLOCKS), ((20,), "R")], ids=str)
def test_every_cell(cells, suffix, tmp_path):
    # The cells are skew and their faces flat, since CalculiX integrates loads with fewer points than would be exact.
    nodes, rows = solid_block(cells, (3, 2, 2))
    clamp = "*BOUNDARY\n" + "".join(f"{node + 1}, 1, 3\n" for node in np.flatnonzero(nodes[:, 0] == 0))
    pressures = [f"E{n}, P{face + 1}, {1 + face}." for n in cells for face in range(FACES[VERTICES[n]])]
    loads = "\n".join(["*DLOAD", "BODY, GRAV, 1., 0., 0.6, 0.8", *pressures])
    deck = deck_of(nodes @ [[1, 0.2, 0], [0.1, 1, 0.3], [-0.2, 0, 1]], rows, suffix) + clamp + step(loads)
    compare(deck, deck, tmp_path)


# CalculiX lacks the forms below, so it gets the same problem in other words.


@pytest.mark.parametrize(
    ("named", "numbered"),
    [
        ("X0, ENCASTRE", "X0, 1, 3"),
        ("X0, PINNED", "X0, 1, 3"),
        ("X0, XSYMM\nY0, YSYMM\nZ0, ZSYMM", "X0, 1\nY0, 2\nZ0, 3"),
        ("X0, XASYMM\nY0, YASYMM\nZ0, ZASYMM", "X0, 2, 3\nY0, 1\nY0, 3\nZ0, 1, 2"),
    ],
)
def test_named_supports(named, numbered, tmp_path):
    compare(*(block() + MATERIALS + step(f"*BOUNDARY\n{kinds}\n{PULL}") for kinds in (named, numbered)), tmp_path)


@pytest.mark.parametrize("load", ["*DLOAD\nX1, TRVEC4", "*DSLOAD\nEND, TRVEC", "*DLOAD\nCOVER, TRVEC"])
def test_traction(load, tmp_path):
    points = POINTS.copy()
    points[-1] = GRID[-1]  # Unit squares, each of whose corners takes a quarter.
    quads = [[NODES[-1, j + b, k + c] for b, c, _ in CORNERS[:4]] for j, k in np.ndindex(CELLS[1:])]
    cover = "".join(f"{200 + i}, {', '.join(map(str, quad))}\n" for i, quad in enumerate(quads))
    surfaces = f"*SURFACE, NAME=END\nX1, S4\n*ELEMENT, TYPE=SFM3D4, ELSET=COVER\n{cover}*SURFACE SECTION, ELSET=COVER\n"
    forces = "\n".join(f"{node}, 2, 0.75\n{node}, 3, -1." for quad in quads for node in quad)
    model = block(points) + MATERIALS + CLAMP
    compare(model + surfaces + step(f"{load}, 5., 0., 0.6, -0.8"), model + step(f"*CLOAD\n{forces}"), tmp_path)


def test_placed_instance(tmp_path):
    # A third of a turn about (1, 1, 1) takes x to y, y to z and z to x.
    shift, pivot = np.array([5, -2, 1]), np.array([1, 2, 3])
    placed = np.roll(POINTS + shift - pivot, 1, axis=-1) + pivot
    history = "*BOUNDARY\n{0}X0, 1, 3\n*DSLOAD\n{0}SKIN, P, 3.\n*DLOAD\n{0}BODY, GRAV, 1., 0., 0., -1."
    assembly = "*ASSEMBLY, NAME=A\n*INSTANCE, NAME=B-1, PART=B\n5., -2., 1.\n1., 2., 3., 2., 3., 4., 120.\n"
    ours = f"*PART, NAME=B\n{block()}*END PART\n{assembly}*END INSTANCE\n*END ASSEMBLY\n"
    theirs = block(placed) + MATERIALS + step(history.format(""))
    # A deck with parts is Abaqus's, whose C3D8 is another element.
    compare(ours + MATERIALS + step(history.format("B-1.")), theirs, tmp_path, "--element", "full")


def test_entries_that_are_passed_over(tmp_path):
    lines = (block() + MATERIALS + CLAMP + step(PULL)).splitlines()
    lines[1] += ", 0., 0.6, 0.8"
    lines[NODES.size + 2] += ", 1, 2"
    compare(*["\n".join(lines) + "\n"] * 2, tmp_path)
