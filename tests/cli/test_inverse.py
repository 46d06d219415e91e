import h5py
import meshio
import numpy as np
from support import fempinn, summary


def test_an_inverse_run_writes_and_exports_the_moduli():
    fempinn("example", "inclusion", "case.h5", "--cells", 4, 4, 4)
    flags = "--steps 40 --threads 1 --device cpu".split()
    plan = summary("plan", "case.h5", *flags)
    run = summary("run", "case.h5", *flags)
    assert run["arena_bytes"] == plan["arena_bytes"]
    assert run["parameters"] == 64 and len(run["noise"]) == 3 and run["regularization"] > 0
    with h5py.File("case.results.h5") as results:
        young = results["young"][()]
        assert young.shape == (64,) and run["young_range"] == [young.min(), young.max()]
        assert results["displacement"].shape == (3, 125, 3)
        assert len(results["history/loss"]) == run["steps"]
    assert young.max() > 3 * young.min()

    fempinn("export", "case.results.h5", "case.vtu", "--sample", 2)
    assert np.array_equal(meshio.read("case.vtu").cell_data["young"][0].ravel(), young)
    assert "0, as set" in fempinn("run", "case.h5", *flags, "--regularization", 0).stdout


def test_more_steps_go_through_the_stages_again():
    fempinn("example", "inclusion", "case.h5", "--cells", 4, 4, 4)
    flags = ["case.h5", "--threads", 1, "--device", "cpu"]
    whole = summary("run", *flags, "--steps", 300, "-o", "whole.h5")
    short = summary("run", *flags, "--steps", 5)
    longer = summary("run", *flags, "--steps", 300, "--resume")
    assert abs(longer["regularization"] / whole["regularization"] - 1) < 0.1 * abs(
        short["regularization"] / whole["regularization"] - 1
    )
