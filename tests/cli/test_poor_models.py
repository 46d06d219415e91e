"""Training that goes wrong while all its numbers stay finite, and predictions that are of no use."""

import subprocess

import numpy as np
from runs import RESULTS, RUN
from support import FEMPINN, beam, fempinn, read, summary, with_inputs, write


def warns(words, *command):
    return any(words in line for line in summary(*command)["warnings"])


def test_a_runaway_in_equilibrium_is_divergence():
    write(with_inputs())
    RESULTS.write_text("earlier")
    assert "training diverged: its force residual is" in fempinn(*RUN, "--learning-rate", 30, status=1).stderr
    assert RESULTS.read_text() == "earlier"


def test_an_overflow_in_energy_is_never_a_displacement_of_zero():
    fempinn("example", "cantilever", "case.h5", "--cells", 6, 3, 3, "--samples", 32)
    flags = "run case.h5 --device cpu --threads 1 --steps 14 --tolerance inf --optimizer adam --learning-rate".split()
    for rate in "0.07", "0.1", "0.15", "0.2":
        done = subprocess.run([FEMPINN, *flags, rate], capture_output=True, text=True)
        if done.returncode == 0:
            assert np.all(read(RESULTS)["history/loss"] < 0) and np.all(read(RESULTS)["error_bound"] <= 1)
        else:
            assert done.returncode == 1 and "training diverged" in done.stderr


def test_a_large_error_is_pointed_out():
    data = beam()
    write(data)
    assert not warns("far from right", *RUN)
    young = np.random.default_rng(0).choice([1.0, 1e4], data["material/young"].shape)
    write(data | {"material/young": young}, "other.h5")
    raw = ["--tolerance", "inf"]
    assert warns("error bound is over 50%", "predict", RESULTS, "other.h5", *raw)
    assert not warns("far from right", "predict", RESULTS, "other.h5")
    assert not warns("far from right", "predict", RESULTS, "other.h5", "--tolerance", 1e-3)
    assert warns("error bound is over 50%", "run", "other.h5", "--steps", 0, *raw)

    write(data | {"material@model": "neo-hookean", "loads/forces": 1000 * data["loads/forces"]})
    assert warns("error estimate is over 50%", *RUN, "--steps", 0, *raw)


def test_a_model_of_other_forces_is_pointed_out():
    data = with_inputs()
    write(data)
    assert not warns("worse than none", *RUN)
    write(data | {"loads/forces": 1e-6 * data["loads/forces"]}, "other.h5")
    assert warns("does not fit the case", "predict", RESULTS, "other.h5")
