"""Large deformation by default: elements that do not lock, pressures that follow their faces, and stable states."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import TINY, assert_same, beam, fempinn, read, refusal, summary, understood, write

FAULTS = Path(__file__).parent / "faults"


def block(cells, size, poisson=0.3):
    """Neo-Hookean, with a modulus of one, clamped at x = 0."""
    data = beam(cells, samples=1)
    nodes = data["mesh/nodes"] * size / np.array(cells)
    material = {"material/young": 1.0, "material/poisson": poisson, "material@model": "neo-hookean"}
    return data | material | {"mesh/nodes": nodes, "loads/forces": 0 * nodes}


def end_shares(data):
    x = data["mesh/nodes"][:, 0]
    shares = np.bincount(data["mesh/elements"].ravel()) * np.isclose(x, x.max())
    return shares / shares.sum()


def solved(data, *words):
    fempinn("solve", write(data), "--threads", 1, *words)
    return {name: values[0] for name, values in read("case.solution.h5").items() if np.ndim(values)}


def tip(data, force=(0, 0, 0)):
    return end_shares(data) @ solved(data | {"loads/forces": np.outer(end_shares(data), force)})["displacement"]


def pad_force(cells, squeeze, *words):
    data = block(cells, (2, 2, 1), 0.499)
    z = data["mesh/nodes"][:, [2]]
    data |= {"supports/fixed": np.repeat((z == 0) | (z == 1), 3, 1), "supports/displacement": z // 1 * [0, 0, -squeeze]}
    return solved(data, *words)["reaction"][z[:, 0] == 0, 2].sum()


def test_the_pad_of_a_problem_file_does_not_lock():
    fempinn("solve", FAULTS / "rubber-pad.toml", "-o", "pad.h5")
    results = read("pad.h5")
    assert 0.0068 < results["reaction"][0, results["mesh/nodes"][:, 2] == 0, 2].sum() < 0.0076


@pytest.mark.parametrize(("squeeze", "converged"), [(0.001, 0.0067), (0.1, 0.755)])
@pytest.mark.parametrize("words", [(), ("--element", "enhanced")])
def test_a_bonded_pad_is_near_its_converged_force(squeeze, converged, words):
    """The converged forces are extrapolated from bbar elements, on up to 24 x 24 x 12 cells."""
    assert pad_force((8, 8, 4), squeeze, *words) == pytest.approx(converged, rel=0.15)


@pytest.mark.parametrize("poisson", [0.3, 0.499])
@pytest.mark.parametrize(("load", "along", "across"), [(0.01, 0, 0.01 / 3), (2, -0.1606, 0.4935), (10, -0.555, 0.8106)])
def test_a_slender_cantilever_follows_the_elastica(poisson, load, along, across):
    """The load is P L^2 / (E I), and the displacements are over L."""
    found = tip(block((12, 1, 1), (20, 1, 1), poisson), [0, 0, load / 12 / 20**2]) / 20
    np.testing.assert_allclose(found, [along, 0, across], atol=0.025 * across)


@pytest.mark.parametrize("poisson", [0.3, 0.499])
def test_a_squeezed_block_does_not_hourglass(poisson):
    data = block((4, 4, 4), (1, 2, 2), poisson)
    nodes = data["mesh/nodes"]
    is_inner = np.all((nodes > 0) & (nodes < [1, 2, 2]), axis=1, keepdims=True)
    pushed = (nodes[:, [0]] == 1) * [1, 0, 0]
    data |= {"supports/fixed": (nodes == 0) | (pushed != 0), "supports/displacement": -0.4 * pushed}
    data["mesh/nodes"] = nodes + is_inner * np.random.default_rng(3).uniform(-0.05, 0.05, nodes.shape)
    stress = solved(data)["stress"]
    assert np.ptp(stress, axis=0).max() < 1e-6


def test_a_pressure_follows_its_face_as_it_stretches():
    report = summary("solve", FAULTS / "rubber-pressure.toml", "-o", "cube.h5")
    stress = read("cube.h5")["stress"][0]
    np.testing.assert_allclose(stress, np.broadcast_to([0, 0, -0.5, 0, 0, 0], stress.shape), atol=1e-7)
    width = 1 + read("cube.h5")["displacement"][0, :, 0].max()
    np.testing.assert_allclose(report["total_load"], [0, 0, -0.5 * width**2], atol=1e-7)
    np.testing.assert_allclose(report["total_reaction"], -np.array(report["total_load"]), atol=1e-7)


@pytest.mark.parametrize("cells", [2, 4, 6])
def test_a_pressure_with_free_edges_is_not_taken_for_buckling(cells):
    data = block((cells,) * 3, (1, 1, 1), 0.45)
    pressure = np.zeros((cells**3, 6))
    pressure[cells - 1 :: cells, 1] = 0.5
    stress = solved(data | {"supports/fixed": data["mesh/nodes"] == 0, "loads/pressure": pressure})["stress"]
    np.testing.assert_allclose(stress[:, 2], -0.5, atol=1e-6)


def test_a_pressure_follows_its_face_as_it_turns():
    """Whatever the shape of a strip, the pressure on it sums to that on its chord."""
    data = block((12, 1, 1), (12, 1, 1), poisson=0)
    pressure, nodes = 10 / 12**4, data["mesh/nodes"]
    results = solved(data | {"loads/pressure": np.tile([pressure, 0, 0, 0, 0, 0], (12, 1))})
    x, _, z = (nodes + results["displacement"])[(nodes[:, 0] == 12) & (nodes[:, 2] == 0)].mean(0)
    assert z > 2 * x
    np.testing.assert_allclose(results["reaction"].sum(0) / pressure, [z, 0, -x], atol=0.05)


def test_a_family_of_pressures_is_imported_learned_and_predicted():
    shutil.copy(FAULTS / "cube.msh", ".")
    family = "[family]\nsamples = 6\nload_variation = 0.5\n"
    Path("family.toml").write_text((FAULTS / "rubber-pressure.toml").read_text() + family)
    assert summary("import", "family.toml", "case.h5")["total_load"][2] < -0.25
    assert_same(understood("case.h5"), understood("family.toml"))
    pressure = read("case.h5")["loads/pressure"].max((1, 2))
    assert np.ptp(pressure) > 0.1

    fempinn("run", "case.h5", *TINY)
    for words, tolerance in (((), 0.3), (("--tolerance", 1e-8), 1e-6)):
        fempinn("predict", "case.results.h5", "case.h5", *words)
        stress = read("case.prediction.h5")["stress"][..., 2].mean(1)
        np.testing.assert_allclose(stress, -pressure, rtol=tolerance)


def test_only_large_deformation_takes_a_pressure_that_follows():
    data = block((2, 1, 1), (2, 1, 1)) | {"loads/pressure": np.zeros((2, 6))}
    assert "takes no pressure" in refusal("run", write(data), "--formulation", "equilibrium")
    assert "needs a hyperelastic material" in refusal("solve", write(data | {"material@model": "linear"}))
    data["loads/pressure"][1, 3] = np.nan
    assert "face S4 of element 1" in refusal("solve", write(data))


@pytest.mark.parametrize("words", [(), ("--tolerance", 0.01)])
def test_a_column_at_twice_its_buckling_load_buckles(words):
    data = block((24, 2, 2), (12, 1, 1))
    data["loads/forces"] = np.outer(end_shares(data), [-2 * np.pi**2 / 12 / (4 * 12**2), 0, 0])
    assert "past buckling" in fempinn("solve", write(data), "--threads", 1, *words).stderr
    along, *across = end_shares(data) @ read("case.solution.h5")["displacement"][0] / 12
    np.testing.assert_allclose([along, np.hypot(*across)], [-0.929, 0.797], atol=0.02)  # The elastica's.


def test_buckling_does_not_hang_on_rounding():
    """A square column may buckle in any direction, so Newton's steps meet a mode with almost no stiffness."""
    data = block((24, 2, 2), (12, 1, 1))
    for share in (2.014, 2.021, 2.056):
        data["loads/forces"] = np.outer(end_shares(data), [-share * np.pi**2 / 12 / (4 * 12**2), 0, 0])
        for words in [(), ("--tolerance", 0.01)]:
            assert "past buckling" in fempinn("solve", write(data), "--threads", 1, *words).stderr
