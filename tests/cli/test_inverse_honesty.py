"""`inverse` invents no structure, and refuses what noise does not explain."""

import numpy as np
import pytest
from support import beam, fempinn, read, summary, write

YOUNG = 1e4
FLAGS = ["case.h5", "--threads", 1, "--device", "cpu"]


def experiment(cells=4, poisson=0.3, contrast=1):
    """A cube under three tractions, with its exact displacements. The case states a ratio of 0.3, whatever it is."""
    data = beam((cells,) * 3, 3)
    nodes = data["mesh/nodes"]
    centres = nodes[data["mesh/elements"]].mean(1) / cells
    young = YOUNG * np.where(np.linalg.norm(centres - 0.5, axis=1) < 0.25, contrast, 1)
    area = (nodes[:, 0] == cells) * np.where(nodes[:, 1:] % cells == 0, 0.5, 1).prod(1)
    data["loads/forces"] = np.eye(3)[:, None] * area[:, None]
    fempinn("solve", write(data | {"material/young": young, "material/poisson": poisson}), "-o", "exact.h5")
    stated = {"material/young": 2 * YOUNG, "material/poisson": 0.3, "settings@formulation": "inverse"}
    return data | stated | {"observations/displacement": read("exact.h5")["displacement"]}, young


def measured(data, seed, noise=0.01, markers=None, offset=0.0):
    """`offset` is the most that a marker lies off its node along each axis, in elements."""
    rng = np.random.default_rng(seed)
    u = data["observations/displacement"]
    side = round(u.shape[1] ** (1 / 3))
    gradient = np.stack(np.gradient(u.reshape(3, side, side, side, 3), axis=(1, 2, 3)), -1).reshape(3, -1, 3, 3)
    u = u + np.einsum("snij,nj->sni", gradient, rng.uniform(-offset, offset, u.shape[1:]))
    u += noise * np.sqrt((u**2).mean((1, 2), keepdims=True)) * rng.normal(size=u.shape)
    if markers:
        u[:, rng.permutation(u.shape[1])[markers:]] = np.nan
    return data | {"observations/displacement": u}


def fitted(data, *flags):
    write(data)
    return summary("run", *FLAGS, *flags), read("case.results.h5")


def refused(data):
    write(data)
    return fempinn("run", *FLAGS, "--steps", 120, status=2).stderr


@pytest.mark.parametrize(("poisson", "seed"), [(0.45, 0), (0.45, 1), (0.1, 2), (0.495, 3)])
def test_a_wrong_poissons_ratio_is_fitted_and_predicted_with(poisson, seed):
    data, _ = experiment(poisson=poisson)
    report, results = fitted(measured(data, seed))
    assert report["is_uniform"] and np.ptp(results["young"]) == 0
    assert results["young"][0] == pytest.approx(YOUNG, rel=0.01)
    assert report["poisson"] == results["poisson"] == pytest.approx(poisson, abs=0.005)
    fempinn("predict", "case.results.h5", "case.h5", "-o", "predicted.h5")
    exact = data["observations/displacement"]
    for found in results["displacement"], read("predicted.h5")["displacement"]:
        assert np.linalg.norm(found - exact) < 0.003 * np.linalg.norm(exact)


def test_the_ratio_is_fitted_beside_an_inclusion():
    data, young = experiment(poisson=0.45, contrast=5)
    report, results = fitted(measured(data, 0), "--steps", 120)
    assert not report["is_uniform"] and report["poisson"] == pytest.approx(0.45, abs=0.005)
    assert np.linalg.norm(results["young"] - young) < 0.08 * np.linalg.norm(young)


def test_ratios_that_differ_are_taken_as_known():
    data, _ = experiment(poisson=np.repeat([0.2, 0.4], 32))
    report, results = fitted(measured(data, 0) | {"material/poisson": np.repeat([0.2, 0.4], 32)})
    assert report["is_uniform"] and "poisson" not in report and "poisson" not in results


def test_few_markers_and_strong_noise_give_a_uniform_body():
    data, _ = experiment()
    for seed, (noise, markers) in enumerate([(0.01, 8), (0.01, 8), (0.01, 8), (0.05, 30), (0.05, None), (0, None)]):
        np.testing.assert_allclose(fitted(measured(data, seed, noise, markers))[1]["young"], YOUNG, rtol=0.05)


def test_a_faint_inclusion_and_one_under_strong_noise_are_found():
    for contrast, noise in (1.2, 0.01), (5, 0.05):
        data, young = experiment(contrast=contrast)
        found = fitted(measured(data, 0, noise), "--steps", 120)[1]["young"]
        assert np.linalg.norm(found - young) < 0.5 * np.linalg.norm(young - young.mean())


def test_the_uncertainty_is_that_of_the_jacobian():
    data, young = experiment(3)
    report, results = fitted(measured(data, 0))
    is_free = data["supports/fixed"] == 0
    exact = data["observations/displacement"][:, is_free]
    deviations = np.array(report["noise"])[:, None] * np.sqrt((exact**2).mean(1, keepdims=True))
    for element in 0, 13, 26:
        stiffer = young * np.exp(1e-3 * (np.arange(27) == element))
        fempinn("solve", write(data | {"material/young": stiffer}), "-o", "stiffer.h5")
        column = (read("stiffer.h5")["displacement"][:, is_free] - exact) / 1e-3 / deviations
        assert results["young_uncertainty"][element] == pytest.approx(1 / np.linalg.norm(column), rel=0.3)


@pytest.mark.parametrize("contrast", [1, 5])
def test_a_wrong_load_is_refused(contrast):
    data = measured(experiment(contrast=contrast)[0], 0)
    data["loads/forces"][1] *= 1.2
    assert "alike at neighbouring markers" in refused(data)
    assert "more than noise" in fempinn("run", *FLAGS, "--steps", 120, "--regularization", 1e-4).stderr


def test_a_wrong_support_is_refused():
    data = measured(experiment()[0], 0)
    data["supports/fixed"][data["mesh/nodes"][:, 1] == 0, 1] = 1
    assert "more than noise" in refused(data)


@pytest.mark.parametrize("contrast", [1, 5])
def test_markers_off_their_nodes_are_refused(contrast):
    assert "off their nodes" in refused(measured(experiment(contrast=contrast)[0], 0, offset=0.2))


def test_few_markers_off_their_nodes_make_no_structure():
    data, _ = experiment()
    for seed in 0, 2, 3:
        report, _ = fitted(measured(data, seed, markers=8, offset=0.15))
        np.testing.assert_allclose(report["young_range"], YOUNG, rtol=0.05)
