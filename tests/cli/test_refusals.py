"""Bad input ends with status 2 and a message that names the place and the cause."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import TINY, beam, changed, fempinn, refusal, write

GOOD = beam()
NODES, ELEMENTS, YOUNG, FIXED, FORCES = (
    GOOD[name] for name in ["mesh/nodes", "mesh/elements", "material/young", "supports/fixed", "loads/forces"]
)
NUMBERED = np.column_stack([np.arange(12) + 101, ELEMENTS + 1])

BAD_CASES = [
    ({"mesh/nodes": None}, "/mesh/nodes is missing"),
    ({"mesh/elements": None}, "/mesh/elements is missing"),
    ({"mesh/nodes": None, "mesh/elements": None}, "/mesh/nodes"),
    ({"loads/forces": None}, "/loads/forces is missing"),
    ({"supports/fixed": None}, "free to translate along x, y, z"),
    ({"material/young": None}, "/material/young is missing"),
    ({"material/poisson": None}, "/material/poisson is missing"),
    ({"loads/forces": None, "loads/force": FORCES}, "did you mean 'forces'"),
    ({"material/young": None, "material/youngs_modulus": YOUNG}, "did you mean 'young'"),
    ({"supports/displacements": FIXED}, "did you mean 'displacement'"),
    ({"observation/stress": np.zeros((5, 36, 6))}, "did you mean 'observations'"),
    ({"setings@steps": 3}, "did you mean 'settings'"),
    ({"mesh/elements@indexbase": 0}, "did you mean 'index_base'"),
    ({"loads/gravity": 1.0}, "/loads/gravity is not part of a case"),
    ({"loads/pressure": 1.0}, "/loads/pressure has the shape []"),
    ({"loads/forces": None, "loads": FORCES}, "/loads must be a group"),
    ({"Loads/forces": FORCES}, "repeats /Loads"),
    ({"mesh/nodes": NODES[:, :2]}, "/mesh/nodes has the shape [36, 2]"),
    ({"mesh/nodes": np.zeros((0, 3))}, "/mesh/nodes has the shape [0, 3]"),
    ({"mesh/nodes": np.full((36, 3), b"1")}, "/mesh/nodes must hold real numbers"),
    ({"mesh/elements": ELEMENTS[:, :3]}, "/mesh/elements has the shape [12, 3]"),
    ({"mesh/elements": ELEMENTS[:, :4], "mesh/elements@index_base": 0}, "element 0 is degenerate"),
    ({"loads/forces": FORCES[:, 1:]}, "/loads/forces has the shape [5, 35, 3]"),
    ({"loads/forces": FORCES + 0j}, "complex"),
    ({"material/young": YOUNG[:, 1:]}, "with E = 12 elements"),
    ({"material/poisson": np.full((5, 12), 0.3)}, "/material/poisson has the shape [5, 12]"),
    ({"supports/fixed": [0, 1, 2, 3]}, "/supports/fixed has the shape [4]"),
    ({"material/young": YOUNG[:4]}, "/material/young has 4, but /loads/forces has 5"),
    ({"inputs": np.zeros((7, 5, 36))}, "/inputs has 7"),
    ({"observations/stress": np.zeros((36, 6))}, "/observations/stress has 1"),
    ({"mesh/nodes": changed(NODES, (7, 1), np.nan)}, "node 7"),
    ({"mesh/elements": changed(ELEMENTS, (4, 2), 99)}, "element 4 has node 99"),
    ({"mesh/elements": changed(ELEMENTS, (4, 2), -1)}, "element 4 has node -1"),
    ({"mesh/elements": changed(ELEMENTS, (4, 2), 36)}, "element 4"),
    ({"mesh/elements": changed(NUMBERED, (4, 2), 37)}, "element 105 has node 37"),
    ({"mesh/elements": changed(NUMBERED, (4, 2), 0)}, "element 105"),
    ({"mesh/elements": changed(NUMBERED, (4, 2), 2.5)}, "element 105 holds 2.5"),
    ({"mesh/elements": changed(NUMBERED, (3, slice(1, 9)), np.roll(NUMBERED[3, 1:], 4))}, "element 104"),
    ({"mesh/elements": changed(ELEMENTS, 9, ELEMENTS[2])}, "element 9 repeats element 2"),
    ({"mesh/elements": changed(ELEMENTS, 9, ELEMENTS[2, [1, 2, 3, 0, 5, 6, 7, 4]])}, "they have the same nodes"),
    ({"mesh/elements@index_base": 1}, "element 1 has node 0"),
    ({"mesh/elements@index_base": 2}, "index_base must be 0 or 1"),
    ({"loads/forces": changed(FORCES, (3, 20, 1), np.nan)}, "/loads/forces is NaN at sample 3, node 20 (y)"),
    ({"loads/forces": changed(FORCES, (3, 20, 1), np.inf), "mesh/elements": NUMBERED}, "node 21 (y)"),
    ({"material/young": changed(YOUNG, (4, 11), -2)}, "/material/young is -2 at sample 4, element 11"),
    ({"material/young": changed(YOUNG, (4, 11), 0)}, "sample 4: element 11 is a void"),
    ({"material/young": -1.0}, "must be positive"),
    ({"material/poisson": 0.5}, "/material/poisson is 0.5"),
    ({"supports/fixed": changed(FIXED, (5, 0), np.nan)}, "/supports/fixed is NaN at node 5"),
    ({"supports/displacement": changed(0 * NODES, (35, 2), 1)}, "node 35 (z); /supports/fixed leaves"),
    ({"supports/displacement": changed(0 * NODES, (0, 0), np.nan)}, "/supports/displacement is NaN at node 0"),
    ({"inputs": changed(np.zeros((5, 2, 36)), (1, 1, 9), np.nan)}, "sample 1, channel 1, node 9"),
    ({"observations/stress": changed(np.zeros((5, 36, 6)), (0, 2, 4), np.inf)}, "node 2 (yz)"),
    ({"material@model": "neo-hookian"}, "did you mean 'neo-hookean'"),
    ({"material@model": "plastic"}, "unknown model 'plastic'"),
    ({"/@format_version": 3}, "format_version 3"),
    ({"settings@learning_rte": 0.1}, "did you mean 'learning_rate'"),
    ({"settings@steps": 2.5}, "steps must be a whole number"),
    ({"settings@steps": [1, 2]}, "steps must be one value"),
    ({"settings@formulation": "inverse"}, "finds one body for all samples"),
]


@pytest.mark.parametrize(("change", "cause"), BAD_CASES, ids=[cause for _, cause in BAD_CASES])
def test_bad_case(change, cause):
    message = refusal("run", write(GOOD | change), *TINY)
    assert "case.h5" in message
    assert cause in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "a command is needed"),
        ("slove case.h5", "did you mean 'solve'"),
        ("run", "CASE is required"),
        ("run case.h5 other.h5", "other.h5"),
        ("run absent.h5", "absent.h5 cannot be read: No such file"),
        ("run .", "is not a file"),
        ("run part.msh", "problem file"),
        ("run case.h5 --lerning-rate 0.1", "did you mean --learning-rate"),
        ("run case.h5 --batch-size=4", "did you mean --batch"),
        ("run case.h5 --frobnicate", "unknown flag --frobnicate"),
        ("--steps 3 run case.h5", "must come after a command"),
        ("run case.h5 --steps", "--steps"),
        ("run case.h5 --steps -1", "steps must be a whole number"),
        ("run case.h5 --learning-rate nan", "learning_rate must be a positive number"),
        ("run case.h5 --network unte", "did you mean 'unet'"),
        ("run case.h5 --memory plenty", "memory must be a size"),
        ("run case.h5 --held-out 5", "held_out is 5"),
        ("run case.h5 --gauss-order 1", "hourglass"),
        ("run case.h5 --optimizer lbfgs", "does not suit the energy formulation"),
        ("run case.h5 --output nowhere/out.h5", "its folder does not exist"),
        ("run case.h5 --output .", "it is a folder"),
        ("run case.h5 --output out.vtu", "must not end in .vtu"),
        ("run case.h5 --log case.h5", "is also an input"),
        ("run case.h5 --log ./case.results.h5", "case.results.h5 is also the log"),
        ("run case.h5 --log case.results.h5.partial", "case.results.h5.partial is also the log"),
        ("run case.h5 --log case.results.checkpoint.h5", "case.results.checkpoint.h5 is also the log"),
        ("run case.h5 --log nowhere/log", "nowhere/log cannot be written"),
        ("solve case.h5 --gauss-order 1", "hourglass"),
        ("solve case.h5 --tolerance 0", "tolerance must be"),
        ("predict case.h5 case.h5", "is not a results file"),
        ("export case.h5 out.vtu", "is not a results file"),
        ("import case.h5 case.h5", "is also an input"),
        ("import case.h5 deck.INP", "must not end in .inp"),
        ("example cantilver out.h5", "did you mean 'cantilever'"),
        ("example cantilever", "a file is needed"),
        ("example cantilever out.h5 --cells 4 0 2", "cells must be at least 1"),
        ("example cantilever out.h5 --samples 0", "samples must be at least 1"),
    ],
)
def test_bad_command_line(line, cause):
    write(GOOD)
    assert cause in refusal(*line.split())


def test_force_on_a_node_of_no_element():
    padded = {name: np.pad(GOOD[name], [(0, 1), (0, 0)]) for name in ["mesh/nodes", "supports/fixed"]}
    assert "node 36 (x); no element uses" in refusal("solve", write(GOOD | padded | {"loads/forces": np.ones((37, 3))}))


def test_solve_needs_a_material():
    write(GOOD | {"material/young": None, "material/poisson": None})
    assert "/material/young is missing" in refusal("solve", "case.h5")


def test_damaged_files():
    whole = Path(write(GOOD, compression="gzip")).read_bytes()
    with h5py.File("case.h5") as file:
        chunk = file["loads/forces"].id.get_chunk_info(0).byte_offset
    for name, content, cause in [
        ("empty.h5", b"", "is not an HDF5 file"),
        ("old.mat", b"MATLAB 5.0 MAT-file".ljust(2000), "-v7.3"),
        ("cut.h5", whole[: len(whole) // 2], "truncated"),
        ("spoilt.h5", whole[:chunk] + bytes(40) + whole[chunk + 40 :], "/loads/forces cannot be read"),
    ]:
        Path(name).write_bytes(content)
        message = refusal("solve", name)
        assert name in message and cause in message and message.count("\n") == 1


def test_a_case_that_is_still_being_written():
    with h5py.File(write(GOOD), "a", locking=True):
        assert "another program has it open for writing" in refusal("solve", "case.h5")


def test_results_are_no_case_and_a_solution_is_no_model():
    fempinn("solve", write(GOOD))
    assert "is a results file" in refusal("run", "case.solution.h5")
    assert "has no /model" in refusal("predict", "case.solution.h5", "case.h5")


@pytest.mark.parametrize("spelling", ["case.h5", "./folder/../case.h5", "symbolic.h5", "hard.h5"])
def test_an_input_is_never_an_output(spelling):
    content = Path(write(GOOD)).read_bytes()
    os.mkdir("folder")
    os.symlink("case.h5", "symbolic.h5")
    os.link("case.h5", "hard.h5")
    assert "is also an input" in refusal("solve", "case.h5", "--output", spelling)
    assert Path("case.h5").read_bytes() == content
