import numpy as np
import pytest
from dense_cells import effective_tensor, hooke
from numpy.testing import assert_allclose

import fempinn

LABELS = np.random.default_rng(0).integers(0, 3, (2, 3, 4, 3)).astype(np.uint8)
MATERIAL = [{"young": "5 * value", "poisson": 0.3}]


def test_a_family_of_arrays():
    images = [fempinn.Image(np.asfortranarray(labels), spacing=(1, 2, 1.5)) for labels in LABELS]
    found = fempinn.homogenize(fempinn.Problem(images, image={"void": [0]}, material=MATERIAL), tolerance=1e-7)
    exact = [effective_tensor(labels, [hooke(5 * k, 0.3) for k in range(3)], (1, 2, 1.5)) for labels in LABELS]
    assert_allclose(found.tensor, exact, atol=1e-6)
    assert_allclose(found.phase_fraction[:, 0], (LABELS > 0).mean(axis=(1, 2, 3)))
    assert found.gap.max() <= 1e-7 and found.summary["stiffness_lower"] == found.lower[0].tolist()


def test_an_image_is_solved():
    supports = [{"on": {"x": 0}, "temperature": 0}, {"on": {"x": "max"}, "temperature": 3}]
    problem = fempinn.Problem(fempinn.Image([[1, 2]]), material=[{"conductivity": "value"}], support=supports)
    assert_allclose(fempinn.solve(problem).temperature[0, :3], [0, 2, 3])


def test_a_gap_that_is_out_of_reach_fails_with_its_bounds():
    with pytest.raises(fempinn.ComputationError, match="came no closer") as failure:
        fempinn.homogenize(fempinn.Problem(fempinn.Image(LABELS[0] + 1), material=MATERIAL), tolerance=1e-13)
    assert 1e-13 < failure.value.homogenization.gap[0] < 1e-8
    with pytest.raises(fempinn.InputError, match=r"\[z, y, x\]"):
        fempinn.Image(LABELS)
