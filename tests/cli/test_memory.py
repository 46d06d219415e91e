"""Reading and writing files takes memory that does not depend on their length."""

import h5py
import numpy as np
import pytest
from support import TINY, beam, read, summary, with_inputs, write

MEBIBYTE = 1 << 20


def test_solve_takes_no_more_for_more_samples():
    few, many = (summary("solve", write(beam((2, 1, 1), samples)), "--threads", 1) for samples in (300, 3000))
    assert many["peak_resident_bytes"] < few["peak_resident_bytes"] + 2 * MEBIBYTE


@pytest.mark.parametrize("storage", [{}, {"chunks": (4, 32, 125), "compression": "gzip"}], ids=["plain", "compressed"])
def test_a_case_larger_than_the_budget(storage):
    data = {name: values for name, values in beam((4, 4, 4), 1).items() if name.startswith(("mesh", "loads"))}
    with h5py.File(write(data), "a") as file:
        # 400 MB, which cost nothing to store, since HDF5 supplies the values that were never written.
        inputs = file.create_dataset("inputs", (6250, 64, 125), float, fillvalue=1, **storage)
        inputs[:8] = np.random.default_rng(0).normal(size=(8, 64, 125))
    spare = summary("plan", write(beam(), "small.h5"), *TINY, "--device", "cpu")["predicted_peak_bytes"]
    budget = spare + 32 * MEBIBYTE
    report = summary("run", "case.h5", *TINY, "--device", "cpu", "--memory", budget)
    assert report["streams_samples"]
    assert report["peak_resident_bytes"] <= report["predicted_peak_bytes"] <= budget


def test_a_long_logged_run_stays_flat():
    summary("run", write(with_inputs()), *TINY, "--steps", 20_000, "--log", "log.jsonl")
    resident = read("case.results.h5")["history/resident_bytes"]
    assert len(resident) == 20_000
    assert resident.max() - resident[0] < MEBIBYTE
