"""A case with no material trains only where its stress is determined, or where it names the formulation."""

import numpy as np
from support import TINY, beam, changed, fempinn, refusal, summary, write

BAR = beam(samples=8) | {"material/young": None, "material/poisson": None}
STRESS = np.random.default_rng(0).normal(size=(8, 36, 6))


def test_forces_alone_are_refused_with_the_ways_forward():
    for command in "run", "plan":
        message = refusal(command, write(BAR), *TINY)
        assert all(way in message for way in ["/material/young", "/observations/stress", "--formulation equilibrium"])
    fempinn("run", "case.h5", *TINY, "--formulation", "equilibrium")
    assert summary("run", "case.h5", *TINY, "--steps", 4, "--resume")["resumed_steps"] == 3
    fempinn("predict", "case.results.h5", "case.h5")


def test_observations_have_to_reach_everywhere():
    with_gaps = changed(STRESS, np.random.default_rng(1).random(STRESS.shape) < 0.3, np.nan)
    for observed in STRESS, with_gaps:
        plan = summary("plan", write(BAR | {"observations/stress": observed}), *TINY)
        assert plan["settings"]["formulation"] == "equilibrium"
    for unobserved in np.s_[:], np.s_[:, 1:], np.s_[:, 18:], np.s_[:, :, 1:], np.s_[:6]:
        write(BAR | {"observations/stress": changed(STRESS, unobserved, np.nan)})
        assert "too few stresses are observed" in refusal("plan", "case.h5", *TINY)
