"""Meshes that touch without sharing nodes, that are mirrored, or that come as a mesher wrote them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import TINY, beam, fempinn, read, refusal, summary, write

FAULTS = Path(__file__).parent / "faults"
RELEASED = Path(__file__).parents[1] / "fixtures" / "version-1-deck"


def solved(name, *flags):
    """The notes, and the fields of the one sample."""
    report = summary("solve", FAULTS / name, "-o", "out.h5", *flags)
    data = read("out.h5")
    return "\n".join(report["notes"]), {name: data[name][0] for name in ("displacement", "stress", "reaction")}


def cut(data, x=2):
    """The case with new nodes, at the end of the list, for the elements beyond a plane. They share its loads."""
    nodes, elements = data["mesh/nodes"], data["mesh/elements"].copy()
    twins = np.flatnonzero(nodes[:, 0] == x)
    origins = np.r_[np.arange(len(nodes)), twins]
    numbers = np.arange(len(nodes))
    numbers[twins] = len(nodes) + np.arange(len(twins))
    beyond = nodes[elements, 0].mean(1) > x
    elements[beyond] = numbers[elements[beyond]]
    forces = data["loads/forces"][:, origins] / np.bincount(origins)[origins, None]
    changes = {"mesh/nodes": nodes[origins], "mesh/elements": elements, "loads/forces": forces}
    return data | changes | {"supports/fixed": data["supports/fixed"][origins]}, origins


def held_at_both_ends():
    data = beam()
    return data | {"supports/fixed": np.repeat(data["mesh/nodes"][:, :1] % 3 == 0, 3, 1).astype(np.uint8)}


@pytest.mark.parametrize("flags", [[], ["--touching", "join"]])
def test_a_hanging_node_is_refused_by_name(flags):
    message = refusal("solve", FAULTS / "hanging.toml", "-o", "out.h5", *flags)
    assert "node 9 is a hanging node" in message and "element 1" in message


def test_a_hanging_node_in_a_deck_is_refused_too():
    lines = (FAULTS / "hanging.msh").read_text().splitlines()
    nodes = [", ".join(line.split()) for line in lines if len(line.split()) == 4]
    elements = [", ".join(line.split()[:1] + line.split()[5:]) for line in lines if len(line.split()) == 13]
    rest = (FAULTS / "spare-entries.inp").read_text().partition("*NSET")
    Path("deck.inp").write_text("\n".join(["*NODE", *nodes, "*ELEMENT, TYPE=C3D8, ELSET=EALL", *elements, ""]))
    Path("deck.inp").write_text(Path("deck.inp").read_text() + "".join(rest[1:]))
    assert "hanging node" in refusal("solve", "deck.inp")
    assert "hanging node" in "".join(summary("solve", "deck.inp", "--touching", "separate")["notes"])


@pytest.mark.parametrize("command", ["solve", "run", "plan"])
def test_faces_that_touch_are_refused(command):
    message = refusal(command, write(cut(held_at_both_ends())[0]))
    assert "8 faces touch" in message and "--touching join" in message and "--touching separate" in message


def test_unmerged_cubes():
    message = refusal("solve", FAULTS / "unmerged.toml", "-o", "out.h5")
    assert "element 1 with nodes 5, 6, 8 and 7" in message and "element 2" in message and "touching" in message
    notes, fields = solved("unmerged.toml", "--touching", "separate")
    assert "stay separate" in notes and np.abs(fields["stress"]).max() < 1e-6
    notes, fields = solved("unmerged.toml", "--touching", "join")
    assert "4 nodes" in notes
    assert fields["stress"][:, 0] == pytest.approx(np.ones(16))
    assert fields["displacement"][:, 0] == pytest.approx(np.repeat([0, 1e-3, 1e-3, 2e-3], 4))


def test_joined_results_are_those_of_the_whole_in_the_users_numbering():
    halves, origins = cut(beam())
    # A support on the second of two twins holds both.
    halves["supports/fixed"][-1, 1] = 1
    whole = beam()
    whole["supports/fixed"][origins[-1], 1] = 1
    fempinn("solve", write(whole, "whole.h5"), "-o", "expected.h5")
    fempinn("solve", write(halves), "-o", "joined.h5", "--touching", "join")
    expected, joined = read("expected.h5"), read("joined.h5")
    np.testing.assert_array_equal(joined["mesh/elements"], halves["mesh/elements"])
    for name in "displacement", "stress", "von_mises":
        np.testing.assert_allclose(joined[name], expected[name][:, origins], atol=1e-6 * np.abs(expected[name]).max())
    for name in "reaction", "internal_force":
        total = np.zeros_like(expected[name])
        np.add.at(total, (slice(None), origins), joined[name])
        np.testing.assert_allclose(total, expected[name], atol=1e-5)
    assert not joined["reaction"][:, halves["supports/fixed"] == 0].any()


def test_twins_cannot_be_moved_apart():
    halves, origins = cut(beam())
    halves["supports/fixed"][[origins[-1], -1]] = 1
    halves["supports/displacement"] = np.zeros_like(halves["mesh/nodes"])
    halves["supports/displacement"][-1, 0] = 0.1
    assert f"node {len(origins) - 1} (x) is held at 0.1" in refusal("solve", write(halves), "--touching", "join")


@pytest.mark.parametrize("choice", ["join", "separate"])
def test_a_model_and_a_checkpoint_supply_their_choice(choice):
    halves, origins = cut(held_at_both_ends())
    fempinn("run", write(halves), *TINY, "--touching", choice)
    assert summary("run", "case.h5", "--steps", 5, "--resume", "--threads", 1)["resumed_steps"] == 3
    fempinn("predict", "case.results.h5", "case.h5", "--tolerance", 1e-6)
    fempinn("solve", "case.h5", "--touching", choice)
    expected = read("case.solution.h5")["displacement"]
    assert (expected[:, -1] == expected[:, origins[-1]]).all() == (choice == "join")
    np.testing.assert_allclose(read("case.prediction.h5")["displacement"], expected, atol=1e-4 * np.abs(expected).max())
    other = "join" if choice == "separate" else "separate"
    assert "contradicts the model" in refusal("predict", "case.results.h5", "case.h5", "--touching", other)


def test_a_decks_bodies_stay_separate_with_a_note():
    Path("untied.inp").write_text((FAULTS / "tied.inp").read_text().replace("*TIE,NAME=T\nB,A\n", ""))
    fempinn("import", "untied.inp", "untied.h5")
    for case in "untied.inp", "untied.h5":
        report = summary("solve", case)
        assert "stay separate" in "".join(report["notes"])
        assert read("untied.solution.h5")["displacement"][0, :, 2].min() < -0.3
    fempinn("solve", "untied.inp", "--touching", "join")
    assert read("untied.solution.h5")["displacement"][0, :, 2].min() == pytest.approx(-0.0574, rel=0.05)


def test_a_tie_is_not_dropped_from_a_borrowed_mesh():
    for flags in [], ["--touching", "separate"]:
        assert "*TIE" in refusal("solve", FAULTS / "tied.toml", "-o", "out.h5", *flags)


@pytest.mark.parametrize("imported", [False, True])
def test_the_released_run_of_a_deck_goes_on(imported):
    """Version 0.1.0 gave this deck `full` elements, and left its two instances separate without a setting."""
    case = RELEASED / "pair.inp"
    if imported:
        fempinn("import", case, case := "pair.h5")
        with h5py.File(case, "r+") as file:
            del file["settings"].attrs["touching"], file["settings"].attrs["element"]
    shutil.copyfile(RELEASED / "equilibrium.checkpoint.h5", "resumed.checkpoint.h5")
    resume = ["run", case, "-o", "resumed.h5", "--steps", 8, "--resume", "--device", "cpu"]
    assert "cannot be resumed" in refusal(*resume, "--touching", "join")
    assert summary(*resume)["resumed_steps"] == 4
    fempinn("predict", "resumed.h5", case, "-o", "again.h5")
    fempinn("predict", RELEASED / "energy.h5", case, "-o", "predicted.h5", "--tolerance", 1e-6)
    fempinn("solve", case, "-o", "solved.h5", "--element", "full", "--touching", "separate")
    np.testing.assert_allclose(read("predicted.h5")["displacement"], read("solved.h5")["displacement"], atol=1e-7)


@pytest.mark.parametrize(
    ("name", "axis", "low", "high"),
    [
        ("all-mirrored.inp", 0, 0.999999e-3, 1.000001e-3),
        ("spare-entries.inp", 0, 0.999999e-3, 1.000001e-3),
        ("gmsh-deck.inp", 0, 1.999999e-3, 2.000001e-3),
        ("node-normals.inp", 2, 1.32388e-2, 1.32390e-2),  # CalculiX gives 1.323891e-2.
        ("reduced-hybrid.inp", 2, 6.5e-3, 6.6e-3),
        ("one-hybrid-element.inp", 2, 0.58, 0.62),
    ],
)
def test_tip_of_a_deck(name, axis, low, high):
    notes, fields = solved(name)
    assert low < np.abs(fields["displacement"][:, axis]).max() < high
    assert ("mirrored" in notes) == (name == "all-mirrored.inp")


def test_a_mirrored_case_is_reordered():
    data = beam()
    fempinn("solve", write(data), "-o", "expected.h5")
    flip = np.array([1, -1, 1])
    mirrored = data | {name: data[name] * flip for name in ("mesh/nodes", "loads/forces")}
    assert "mirrored" in "".join(summary("solve", write(mirrored))["notes"])
    np.testing.assert_allclose(
        read("case.solution.h5")["displacement"] * flip, read("expected.h5")["displacement"], atol=1e-7
    )


def test_the_pressure_of_a_mirrored_case_stays_on_its_faces():
    data = beam(samples=1) | {"material@model": "neo-hookean", "loads/forces": None}
    data["loads/pressure"] = np.zeros((12, 6))
    data["loads/pressure"][1::2, 1] = 2  # The top.
    fempinn("solve", write(data), "-o", "expected.h5")
    flip = np.array([1, 1, -1])
    fempinn("solve", write(data | {"mesh/nodes": data["mesh/nodes"] * flip}))
    np.testing.assert_allclose(
        read("case.solution.h5")["displacement"] * flip, read("expected.h5")["displacement"], atol=1e-7
    )


def test_a_mirrored_gmsh_mesh_takes_its_pressure_inward():
    Path("cube.msh").write_text((FAULTS / "cube.msh").read_text().replace("1 5 7 3 2 6 8 4", "2 6 8 4 1 5 7 3"))
    problem = (FAULTS / "trailing-point.toml").read_text().replace("1000.", "1000")
    Path("cube.toml").write_text(problem.replace("traction = [1, 0, 0]", "pressure = 1"))
    assert "mirrored" in "".join(summary("solve", "cube.toml")["notes"])
    assert read("cube.solution.h5")["stress"][0, :, 0] == pytest.approx(-np.ones(8))


@pytest.mark.parametrize(("name", "cure"), [("abaqus-syntax.toml", "end in .inp"), ("trailing-point.toml", "1000.0")])
def test_a_refusal_gives_the_cure(name, cure):
    assert cure in refusal("solve", FAULTS / name, "-o", "out.h5")
