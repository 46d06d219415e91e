"""Reading and writing files takes memory that does not depend on their length."""

import json
import resource
import subprocess
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import CORNERS, FEMPINN, MEBIBYTE, TINY, beam, least_budget, read, refusal, summary, with_inputs, write


def test_solve_takes_no_more_for_more_samples():
    few, many = (summary("solve", write(beam((2, 1, 1), samples)), "--threads", 1) for samples in (300, 3000))
    assert many["peak_resident_bytes"] < few["peak_resident_bytes"] + 2 * MEBIBYTE


@pytest.mark.parametrize("storage", [{}, {"chunks": (4, 32, 125), "compression": "gzip"}], ids=["plain", "compressed"])
def test_a_case_larger_than_the_budget(storage):
    data = {name: values for name, values in beam((4, 4, 4), 1).items() if name.startswith(("mesh", "loads"))}
    with h5py.File(write(data | {"settings@formulation": "equilibrium"}), "a") as file:
        # 400 MB, which cost nothing to store, since HDF5 supplies the values that were never written.
        inputs = file.create_dataset("inputs", (6250, 64, 125), float, fillvalue=1, **storage)
        inputs[:8] = np.random.default_rng(0).normal(size=(8, 64, 125))
    spare = summary("plan", write(beam(), "small.h5"), *TINY, "--device", "cpu")["predicted_peak_bytes"]
    budget = spare + 32 * MEBIBYTE
    report = summary("run", "case.h5", *TINY, "--device", "cpu", "--memory", budget)
    assert report["streams_samples"]
    assert report["peak_resident_bytes"] <= report["predicted_peak_bytes"] <= budget


@pytest.mark.parametrize("command", ["run", "solve"])
def test_large_compressed_chunks_are_in_the_plan(command):
    data = beam((4, 4, 4), 1)
    forces = data.pop("loads/forces").reshape(1, -1, 3).repeat(4, axis=0)
    with h5py.File(write(data), "a") as file:
        storage = {"maxshape": (None, None, 3), "chunks": (4, 300_000, 3), "compression": "gzip", "shuffle": True}
        file.create_dataset("loads/forces", data=forces, **storage)
    words = [command, "case.h5", "--device", "cpu", *(TINY if command == "run" else [])]
    message = refusal(*words, "--memory", "1MiB", status=3)
    assert "smaller compressed chunks" in message
    assert summary(*words, "--memory", least_budget(message))["peak_resident_bytes"] <= least_budget(message)


def test_the_supports_of_thousands_of_hinged_voxels_are_checked_within_the_budget():
    cells = (24, 24, 24)
    data = beam(cells, samples=1) | {"material/young": 1000.0, "settings@element": "full"}
    solid = np.indices(cells).sum(0) % 2 == 0
    solid[0] = solid[-1] = True
    data["mesh/elements"] = data["mesh/elements"][solid.ravel()]
    data["loads/forces"] *= data["mesh/nodes"][:, :1] == cells[0]
    report = summary("solve", write(data), "--memory", "100MiB", "--threads", 1)
    assert report["error_bound"] <= 1e-8 and report["peak_resident_bytes"] <= 100 * MEBIBYTE


def test_what_reading_a_deck_took_is_in_the_budget():
    nodes = "".join(f"{i + 1}, {x}, {y}, {z}\n" for i, (x, y, z) in enumerate(CORNERS))
    Path("cube.inp").write_text(
        f"*NODE\n{nodes}*ELEMENT, TYPE=C3D8, ELSET=ALL\n1, 1, 2, 3, 4, 5, 6, 7, 8\n"
        "*MATERIAL, NAME=M\n*ELASTIC\n1., 0.3\n*SOLID SECTION, ELSET=ALL, MATERIAL=M\n"
        "*STEP\n*STATIC\n*BOUNDARY\n1, 1, 3\n2, 1, 3\n3, 1, 3\n*CLOAD\n7, 3, 1.\n*END STEP\n"
        + f"**{' ' * MEBIBYTE}\n"
        * 60
    )
    words = ["solve", "cube.inp", "--device", "cpu", "--memory"]
    budget = least_budget(refusal(*words, "1MiB", status=3))
    assert summary(*words, budget)["peak_resident_bytes"] <= budget


def under_limit(kind, limit, *words):
    set_limit = partial(resource.setrlimit, kind, (limit, limit))
    return subprocess.run(
        [FEMPINN, *map(str, words)], capture_output=True, text=True, preexec_fn=set_limit, timeout=120
    )


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["ulimit -v", "ulimit -d"])
def test_a_limit_on_addresses_is_a_budget_and_never_an_abort(kind):
    limits = range(4 * MEBIBYTE, 1000 * MEBIBYTE, 4 * MEBIBYTE)
    start = next(limit for limit in limits if under_limit(kind, limit, "--version").returncode == 0)
    plan = under_limit(kind, start + 60 * MEBIBYTE, "plan", write(beam()), *TINY, "--device", "cpu", "--json")
    assert json.loads(plan.stdout)["budget_bytes"] <= 100 * MEBIBYTE

    write(beam((14, 14, 14), 1))
    for limit in range(start + 8 * MEBIBYTE, start + 200 * MEBIBYTE, 3 * MEBIBYTE):
        done = under_limit(kind, limit, "solve", "case.h5", "--device", "cpu", "--element", "full")
        assert done.returncode in (0, 3), done.stderr
        if done.returncode == 0:
            break
    assert done.returncode == 0


def test_a_long_logged_run_stays_flat():
    summary("run", write(with_inputs()), *TINY, "--steps", 20_000, "--log", "log.jsonl")
    resident = read("case.results.h5")["history/resident_bytes"]
    assert len(resident) == 20_000
    assert resident.max() - resident[0] < MEBIBYTE


def test_several_cases_stay_within_their_plan():
    for name, cells in {"a.h5": (8, 4, 4), "b.h5": (16, 8, 8)}.items():
        summary("example", "cantilever", name, "--cells", *cells, "--samples", 16)
    trained = summary("run", "a.h5", "b.h5", "--steps", 12, "--device", "cpu")
    assert trained["peak_resident_bytes"] <= trained["predicted_peak_bytes"]
