"""Defaults that have to be right on slender, incompressible and high-contrast parts, and on poor predictions."""

import json

import numpy as np
import pytest
from scipy import ndimage
from support import MEBIBYTE, beam, crushed_blocks, fempinn, least_budget, read, refusal, summary, write

SMALL = "--channels 4 --depth 1 --threads 1".split()


def block(cells, size, young=1.0, poisson=0.3):
    """Clamped at x = 0, with a unit shear traction in all on its other end."""
    case = beam(cells, samples=1)
    grid = case["mesh/nodes"]
    on_edge = (grid[:, 1:] == 0) | (grid[:, 1:] == cells[1:])
    share = (grid[:, 0] == cells[0]) * 0.5 ** on_edge.sum(1)
    return case | {
        "mesh/nodes": grid / cells * size,
        "material/young": young,
        "material/poisson": poisson,
        "loads/forces": np.outer(share / share.sum(), [0, 0, 1]),
    }


def deflection(case, *flags):
    fempinn("solve", write(case), "--threads", 1, *flags)
    return (read("case.solution.h5")["displacement"][0] * case["loads/forces"]).sum()


@pytest.mark.parametrize("length", [3, 8, 20])
@pytest.mark.parametrize("poisson, least_along, allowed", [(0.3, 4, 0.07), (0.499, 12, 0.15)])
def test_default_element_does_not_lock(length, poisson, least_along, allowed):
    size = (length, 1, 1)
    converged = deflection(block((48, 6, 6), size, poisson=poisson), "--tolerance", 1e-4)
    for cells in [(least_along, 1, 1), (least_along, 2, 3), (least_along, 5, 5), (30, 1, 2)]:
        assert deflection(block(cells, size, poisson=poisson)) == pytest.approx(converged, rel=allowed), cells


def test_stub_and_tab():
    assert deflection(block((2, 2, 2), (3.9, 1, 1), 1000)) > 0.2
    tab = block((8, 4, 5), (4, 2, 5), 2e5)
    nodes = tab["mesh/nodes"]
    nodes[:, 2] = np.r_[0, np.linspace(0.1, 2, 5)][np.rint(nodes[:, 2]).astype(int)]
    centres = nodes[tab["mesh/elements"]].mean(1)
    tab["mesh/elements"] = tab["mesh/elements"][(centres[:, 0] < 2) | (centres[:, 2] < 0.1)]
    tab["loads/forces"] *= (nodes[:, 2:] < 0.11) / tab["loads/forces"][nodes[:, 2] < 0.11].sum()
    assert deflection(tab) == pytest.approx(0.077, rel=0.03)


def islands(cells, contrast, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=cells), 1)
    layer = np.indices(cells)[2]
    solid = (layer < cells[2] // 3) | ((field > np.quantile(field, 0.88)) & (layer > cells[2] // 3))
    return np.where(solid, 1, 1 / contrast).ravel()


def test_samples_with_different_islands_are_solved():
    cells = (16, 14, 14)
    case = block(cells, (1, 1, 1), np.stack([islands(cells, 1e9, seed) for seed in range(2)]))
    case["loads/forces"][case["mesh/nodes"][:, 2] > 0.1] = 0
    report = summary("solve", write(case), "--tolerance", 1e-6)
    assert report["samples"] == 2
    assert report["error_bound"] <= 1e-6
    assert report["iterations"] < 200


def test_islands_are_solved_to_the_default_tolerance_where_no_factor_fits():
    cells = (30, 10, 10)
    case = block(cells, (3, 1, 1), islands(cells, 1e9, seed=0))
    case["loads/forces"][case["mesh/nodes"][:, 2] > 0] = 0
    least = least_budget(refusal("solve", write(case), "--memory", "1MiB", status=3))
    assert summary("solve", "case.h5", "--memory", least + 8 * MEBIBYTE)["error_bound"] <= 1e-8


def test_voxels_that_meet_at_edges_are_held():
    case = block((12, 12, 12), (1, 1, 1))
    solid = np.indices((12, 12, 12)).sum(0) % 2 == 0
    solid[0] = solid[-1] = True
    case["mesh/elements"] = case["mesh/elements"][solid.ravel()]
    assert summary("solve", write(case), "--tolerance", 1e-4)["error_bound"] <= 1e-4


@pytest.fixture
def trained():
    case = beam((6, 2, 2), samples=8)
    report = summary("run", write(case), *SMALL, "--steps", 0)
    return case, report


def test_poor_predictions_are_iterated_on(trained):
    case, _ = trained
    case["material/young"][:, 1] /= 100
    case["material/young"][:, 5:7] *= 30
    raw = summary("predict", "case.results.h5", write(case, "changed.h5"), "--tolerance", "inf")
    assert raw["error_bound"] > 0.05
    assert raw["iterations"] == 0
    assert summary("predict", "case.results.h5", "changed.h5")["error_bound"] <= 0.05


def test_run_reports_the_raw_error_and_writes_checked_fields():
    case = beam((6, 2, 2), samples=8)
    case["material/young"] **= 6
    report = summary("run", write(case), *SMALL, "--steps", 1)
    assert report["methods"][0]["error_bound"] > 0.05
    assert read("case.results.h5")["error_bound"].max() <= 0.05


def test_the_solver_takes_over_from_a_model_that_is_far_off():
    cells = (9, 5, 6)
    fempinn("run", write(beam(cells, samples=4)), *SMALL, "--steps", 0)
    case = beam(cells, samples=6)
    case["material/young"][5] = 10 ** np.random.default_rng(0).uniform(-4, 4, np.prod(cells))
    report = summary("predict", "case.results.h5", write(case, "changed.h5"))
    assert "the solver takes over" in " ".join(report["warnings"])
    assert read("changed.prediction.h5")["samples"].tolist() == list(range(6))
    assert report["error_bound"] <= 0.05


def test_a_failed_sample_does_not_cost_the_others():
    done = fempinn("solve", write(crushed_blocks()), "--json", status=1)
    assert json.loads(done.stdout)["failed_samples"] == [2]
    assert "sample 2" in done.stderr
    assert read("case.solution.h5")["samples"].tolist() == [0, 1, 3, 4]
