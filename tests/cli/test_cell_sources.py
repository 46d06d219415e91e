"""Case files, decks and problem files of every cell, as `import` understands them."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from solid_blocks import BLOCKS, FACES, VERTICES, deck_of, solid_block, table_of
from support import fempinn, refusal, understood, write


def case_of(nodes, table):
    used = np.isin(np.arange(nodes.size) // 3, table).reshape(-1, 3) * 1.0
    case = {"mesh/nodes": nodes, "mesh/elements": table, "material/young": 1.0, "material/poisson": 0.3}
    return case | {"supports/fixed": used, "loads/forces": used}


def elements_read(case):
    return understood(write(case))["mesh/elements"]


@pytest.mark.parametrize("cells", BLOCKS, ids=str)
def test_tables(cells):
    nodes, rows = solid_block(cells, (3, 2, 3))
    table = table_of(rows)
    case = case_of(nodes, table)
    from_one = np.where(table < 0, -1, table + 1)
    for change in [
        {},
        {"mesh/elements": table.T},
        {"mesh/elements": table_of(rows, 20)},
        {"mesh/elements": np.column_stack([np.arange(len(rows)) + 7, from_one])},
        {"mesh/elements": table + 1, "mesh/elements@index_base": 1},
    ]:
        np.testing.assert_array_equal(elements_read(case | change), table)
        with h5py.File("understood.h5") as file:
            assert file.attrs["format_version"] == (1 if cells == (8,) else 2)


@pytest.mark.parametrize("width", VERTICES)
@pytest.mark.parametrize("count", [1, 4, 8, 9, 10, 20, 21])
def test_tables_that_could_be_transposed(width, count):
    nodes, rows = solid_block((width,), (1, 1, count), 0.1)
    table = table_of(rows[:count])
    case = case_of(nodes, table) | {"mesh/elements@index_base": 0}
    np.testing.assert_array_equal(elements_read(case), table)
    Path("understood.h5").rename("written.h5")
    np.testing.assert_array_equal(understood("written.h5")["mesh/elements"], table)
    if count != width:
        np.testing.assert_array_equal(elements_read(case | {"mesh/elements": table.T}), table)


def test_faulty_tables():
    nodes, rows = solid_block((15, 20))
    table = table_of(rows)
    case = case_of(nodes, table)
    assert "set index_base to 1" in refusal("plan", write(case | {"mesh/elements": table + 1}))
    table[0, 14] = -1
    assert "element 0 has node -1" in refusal("plan", write(case | {"mesh/elements": table}))
    case = case_of(nodes, table_of(rows))
    assert set(understood(write(case | {"mesh/element_kinds": [4] * len(rows)}))["mesh/element_kinds"]) == {4}
    assert "and 4 (reduced)" in refusal("plan", write(case | {"mesh/element_kinds": [5] * len(rows)}))


def deck_file(model, loads="*CLOAD\n1, 1, 1."):
    Path("a.inp").write_text(f"{model}*BOUNDARY\nALL, 1, 3\n*STEP\n*STATIC\n{loads}\n*END STEP\n")
    return "a.inp"


def problem_file(model, tables):
    Path("a.inp").write_text(model)
    Path("a.toml").write_text(f"mesh = 'a.inp'\n[[material]]\nyoung = 1\npoisson = 0.3\n{tables}")
    return "a.toml"


@pytest.mark.parametrize("width", VERTICES)
def test_a_mirrored_deck_keeps_its_face_labels(width):
    nodes, rows = solid_block((width,), (1, 1, 1), 0.1)
    loads = "*DLOAD\n" + "\n".join(f"1, P{face + 1}, {2**face}." for face in range(FACES[VERTICES[width]]))
    upright = understood(deck_file(deck_of(nodes, rows), loads))["loads/forces"]
    mirrored = understood(deck_file(deck_of(nodes * [-1, 1, 1], rows), loads))["loads/forces"]
    np.testing.assert_allclose(mirrored * [-1, 1, 1], upright, atol=1e-12)


@pytest.mark.parametrize("cells", BLOCKS, ids=str)
def test_loads_and_supports_of_a_problem_file(cells):
    nodes, rows = solid_block(cells)
    x, y, _ = nodes.T
    # Consistent forces integrate exactly any field that the elements can hold.
    field, over_end, over_body = (y * y, 16 / 3, 32 / 3) if cells[0] > 8 else (y, 4, 8)
    for load, integral in [
        ("on = { x = 'max' }\ntraction = [1, 0, 0]", over_end),
        ("on = { z = 'max' }\ntraction = [1, 0, 0]", over_end),
        ("on = { x = 'max' }\npressure = -1", over_end),
        ("on = { z = 0 }\nforce = [4, 0, 0]", over_end),
        ("body_force = [1, 0, 0]", over_body),
        ("on = 'BODY'\nforce = [8, 0, 0]", over_body),
    ]:
        case = understood(problem_file(deck_of(nodes, rows), f"[[support]]\non = {{ x = 0 }}\n[[load]]\n{load}"))
        np.testing.assert_allclose(field @ case["loads/forces"], [integral, 0, 0], atol=1e-12)
    np.testing.assert_array_equal(case["supports/fixed"][:, 0], x == 0)


@pytest.mark.parametrize(("width", "listed"), [(4, 3), (10, 3), (10, 6), (15, 6), (20, 4), (20, 8)])
def test_skins_and_markers(width, listed):
    nodes, rows = solid_block((width,), (1, 1, 1))
    # The face S1, whose normal points into the element.
    face = {4: [0, 1, 2], 10: [0, 1, 2, 4, 5, 6], 15: [0, 1, 2, 6, 7, 8], 20: [0, 1, 2, 3, 8, 9, 10, 11]}[width]
    numbers = ", ".join(str(rows[0][k] + 1) for k in face[:listed])
    model = deck_of(nodes, rows) + f"*ELEMENT, TYPE=SFM3D{listed}, ELSET=SKIN\n99, {numbers}\n"
    expected = understood(deck_file(model, "*DLOAD\n1, P1, 1."))["loads/forces"]
    np.testing.assert_array_equal(understood(deck_file(model, "*DLOAD\nSKIN, P, 1."))["loads/forces"], expected)
    tables = "[[support]]\non = 'SKIN'\n[[load]]\non = 'SKIN'\npressure = 1"
    case = understood(problem_file(model.replace("SFM3D", "CPS"), tables))
    np.testing.assert_allclose(case["loads/forces"], expected, rtol=0, atol=1e-15)
    assert set(np.flatnonzero(case["supports/fixed"][:, 0])) == {rows[0][k] for k in face}


def test_a_line_of_three_nodes_is_no_face():
    nodes, rows = solid_block((10,), (1, 1, 1))
    line = "*ELEMENT, TYPE=T3D3, ELSET=EDGE\n99, " + ", ".join(str(rows[0][k] + 1) for k in (0, 4, 1))
    tables = "[[support]]\non = 'BODY'\n[[load]]\non = 'EDGE'\nforce = [3, 0, 0]"
    assert understood(problem_file(deck_of(nodes, rows) + line, tables))["loads/forces"].sum() == 3


@pytest.mark.parametrize(
    ("cells", "suffix", "element"),
    [
        ((4,), "", "full"),
        ((4,), "H", "enhanced"),
        ((10,), "", "full"),
        ((10,), "MH", "full"),
        ((6,), "", "reduced"),
        ((15,), "", "full"),
        ((20,), "", "full"),
        ((20,), "R", "reduced"),
        ((20,), "H", "reduced"),
        ((6, 8), "", "listed"),
    ],
)
def test_element_types(cells, suffix, element):
    deck = deck_file(deck_of(*solid_block(cells), suffix))
    assert understood(deck)["settings@element"] in (element, element.encode())
    assert ("a stand-in" in fempinn("import", deck, "b.h5").stdout) == ("H" in suffix)


def test_what_a_cell_lacks_is_refused():
    model = deck_of(*solid_block((10,), (1, 1, 1)))
    cause = "element 2 is a 10-node tetrahedron, which has the faces 1 to 4, but no face 5"
    assert cause in refusal("plan", deck_file(model, "*DLOAD\n2, P5, 1."))
    assert cause in refusal("plan", deck_file(model + "*SURFACE, NAME=A\n2, S5\n"))
    assert "has 10 nodes, but a C3D15 has 15" in refusal("plan", deck_file(model.replace("C3D10", "C3D15")))
    thermal = model.replace("C3D10", "DC3D10")
    assert "can take just the mesh" in refusal("plan", deck_file(thermal))
    tables = "[[support]]\non = 'BODY'\n[[load]]\nbody_force = [1, 0, 0]"
    assert understood(problem_file(thermal, tables))["mesh/elements"].shape == (6, 10)
