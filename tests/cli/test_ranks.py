"""Several ranks, on this machine and through shared memory."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from runs import CHECKPOINT, LOG, RESULTS, RUN, outcome, training
from studies import STUDY, random_points, read_table, write_study, write_table
from support import (
    FEMPINN,
    TINY,
    assert_same,
    beam,
    changed,
    crushed_blocks,
    fempinn,
    read,
    summary,
    with_inputs,
    write,
)

pytestmark = pytest.mark.skipif(
    not shutil.which("ompi_info") or b"MPI_Init_thread" not in Path(FEMPINN).read_bytes(), reason="needs Open MPI"
)
EXACT = ["--precision", "float64"]


@pytest.fixture(autouse=True)
def open_mpi_settings(monkeypatch):
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI's own.
    for name, value in {"pml": "ob1", "btl": "self,vader", "btl_vader_single_copy_mechanism": "none"}.items():
        monkeypatch.setenv(f"OMPI_MCA_{name}", value)


def mpirun(count):
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(count)]


def on_ranks(count, *words, status=0):
    done = subprocess.run([*mpirun(count), FEMPINN, *map(str, words)], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def assert_close(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, atol=tolerance * np.abs(values).max(), err_msg=name)


@pytest.mark.parametrize(
    ("data", "count", "flags"),
    [
        (beam(samples=9), 2, ["--optimizer", "adam", "--batch", 3]),
        (with_inputs(samples=9), 3, ["--batch", 2]),
        (with_inputs(samples=8), 2, ["--optimizer", "lbfgs", "--batch", 2]),
    ],
    ids=["uneven", "idle", "lbfgs"],
)
def test_ranks_match_one_with_the_same_batch(data, count, flags):
    write(data)
    flags = [*RUN, *EXACT, "--steps", 12, *flags]
    fempinn(*flags)
    expected = outcome()
    report = json.loads(on_ranks(count, *flags, "--json").stdout)
    assert report["ranks"] == count
    assert any("only 2 of the 3 have work" in line for line in report["warnings"]) == (count == 3)
    assert_close(outcome(), expected, 1e-7)


def test_ranks_match_one_with_the_default_precision_and_optimiser():
    write(beam((6, 3, 3), samples=11))
    flags = ["run", "case.h5", "--channels", 4, "--steps", 60, "--threads", 1, "--device", "cpu"]
    fempinn(*flags)
    expected = read(RESULTS)
    on_ranks(2, *flags)
    assert_close({"stress": read(RESULTS)["stress"]}, {"stress": expected["stress"]}, 1e-4)


def test_solve_and_predict_share_out_the_samples():
    write(beam(samples=7))
    fempinn(*RUN, *EXACT)
    for command, output in (["solve"], "case.solution.h5"), (["predict", RESULTS], "case.prediction.h5"):
        alone = summary(*command, "case.h5")
        expected = read(output)
        together = json.loads(on_ranks(3, *command, "case.h5", "--json").stdout)
        found = read(output)
        assert together["error_bound"] == found["error_bound"].max()
        assert together["total_load"] == alone["total_load"]
        if command == ["solve"]:  # Any error under the tolerance will do.
            for name in "error_bound", "error_density":
                del found[name], expected[name]
        assert_close(found, expected, 1e-6)


def test_a_failure_on_any_rank_is_one_error():
    data = beam(samples=6)
    forces = changed(np.zeros_like(data["loads/forces"]), (3, -1), 1e9)
    write(data | {"loads/forces": forces, "material@model": "neo-hookean"})
    absent_on_one = script_on_two_ranks("fempinn solve $(test $R = 0 && echo case || echo absent).h5", status=2)
    (error,) = (line for line in absent_on_one.stderr.splitlines() if "error:" in line)
    assert "rank 1" in error and "absent.h5" in error
    assert on_ranks(2, *RUN, "--chanels", 4, status=2).stderr.count("unknown flag") == 1
    assert os.listdir() == ["case.h5"]

    (error,) = (line for line in on_ranks(2, "solve", "case.h5", status=1).stderr.splitlines() if "error:" in line)
    assert "sample 3" in error
    assert read("case.solution.h5")["samples"].tolist() == [0, 1, 2, 4, 5]


def test_a_rank_names_samples_as_the_case_does():
    data = beam(samples=6)
    forces = changed(np.zeros_like(data["loads/forces"]), (3, -1), 1e9)
    write(data | {"loads/forces": forces})
    assert "sample 3 did not converge" in on_ranks(2, "solve", "case.h5", "--tolerance", 1e-30, status=1).stderr
    write(data | {"supports/fixed": 0 * data["supports/fixed"]}, "sample 7.h5")
    assert "sample 7.h5: " in on_ranks(2, "solve", "sample 7.h5", status=2).stderr


def script_on_two_ranks(script, status=0):
    words = [*mpirun(2), "sh", "-c", f'R=$OMPI_COMM_WORLD_RANK; fempinn() {{ "{FEMPINN}" "$@"; }}; {script}']
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize(
    ("script", "difference"),
    [
        ("fempinn solve case$R.h5", "the case's /loads/forces, the output"),
        ("fempinn solve case$R.h5 -o out.h5", "the case's /loads/forces."),
        ("fempinn run case0.h5 --seed $R", "the setting seed."),
        ("fempinn predict model$R.h5 case0.h5", "the model."),
        ("fempinn $(test $R = 0 && echo run || echo solve) case0.h5 -o out.h5", "the command."),
    ],
    ids=["cases", "one output", "settings", "models", "commands"],
)
def test_ranks_with_different_jobs_are_refused(script, difference):
    data = beam()
    for rank in 0, 1:
        write(data | {"loads/forces": changed(data["loads/forces"], (3, -1, 0), rank)}, f"case{rank}.h5")
        fempinn("run", "case0.h5", *TINY, "--seed", rank, "-o", f"model{rank}.h5")
    before = set(os.listdir())
    message = script_on_two_ranks(script, status=2).stderr
    assert f"they differ in {difference}" in message and "--no-mpi" in message
    assert set(os.listdir()) == before


def test_ranks_can_work_apart():
    script_on_two_ranks(
        "fempinn example cantilever case$R.h5 --cells 2 1 1 --samples 3 --seed $R --no-mpi"
        " && fempinn solve case$R.h5 --no-mpi"
    )
    for rank in 0, 1:
        fempinn("solve", f"case{rank}.h5", "-o", "alone.h5")
        assert_same(read(f"case{rank}.solution.h5"), read("alone.h5"))


def test_only_a_shared_command_starts_mpi():
    script_on_two_ranks(
        "fempinn --version && fempinn example cantilever case.h5 --cells 2 1 1 --samples 3"
        " && fempinn solve case.h5 && fempinn export case.solution.h5 out.vtu"
    )
    assert sorted(os.listdir()) == ["case.h5", "case.solution.h5", "out.vtu"]
    assert fempinn("--version", env=os.environ | {"PMIX_RANK": "3"}).stdout.startswith("fempinn")
    if "Open MPI v4" in subprocess.check_output(["ompi_info", "--version"], text=True):
        assert "only once" in script_on_two_ranks("fempinn solve case.h5 && fempinn solve case.h5", status=2).stderr


@pytest.mark.parametrize("rank", ["0", "1"])
def test_the_launcher_of_another_mpi_is_noticed(rank):
    hydra = os.environ | {"PMI_SIZE": "2", "PMI_RANK": rank}
    assert "belongs to another MPI" in fempinn("solve", write(beam()), status=2, env=hydra).stderr
    fempinn("solve", "case.h5", "--no-mpi", env=hydra)


def ranks_of(launcher):
    return [
        int(pid) for path in Path(f"/proc/{launcher.pid}/task").glob("*/children") for pid in path.read_text().split()
    ]


def test_a_job_that_loses_a_rank_resumes_on_any_number_with_flat_memory():
    write(with_inputs(samples=9))
    flags = [*EXACT, "--steps", 1000, "--checkpoint-every", 50]
    on_ranks(2, *RUN, *flags, "-o", "whole.h5")
    resident = read("whole.h5")["history/resident_bytes"]
    is_sanitized = b"__asan_init" in subprocess.check_output(["nm", "--dynamic", FEMPINN])
    assert is_sanitized or resident.max() - resident[0] < 1 << 20

    os.mkfifo(LOG)  # Nobody reads it, so the job halts when it is full, and cannot finish before the kill.
    with LOG.open("rb+", buffering=0), training(*flags, launcher=mpirun(2), until=CHECKPOINT.exists) as job:
        os.kill(max(ranks_of(job)), signal.SIGKILL)
        assert job.wait(60) != 0
    assert not RESULTS.exists()
    shutil.copy(CHECKPOINT, "alone.checkpoint.h5")
    on_ranks(2, *RUN, *flags, "--resume")
    assert_same(outcome(), outcome("whole.h5"))
    assert "the number of ranks was 2, and is now 1" in fempinn(*RUN, *flags, "--resume", "-o", "alone.h5").stderr
    assert_close(outcome("alone.h5"), outcome("whole.h5"), 1e-5)


def test_a_signal_to_one_rank_saves_and_stops_all():
    write(with_inputs())
    with training("--steps", "1e9", "--time-limit", 1000, launcher=mpirun(2)) as job:
        os.kill(max(ranks_of(job)), signal.SIGTERM)
        assert job.wait(60) == 143
        assert job.stderr.read().count("--resume goes on from") == 1
    assert CHECKPOINT.exists()


def test_ranks_find_what_one_does():
    data = beam()
    data["material/young"][1::2] = np.where(np.arange(12) < 8, 30, 900)
    write(data)
    alone = json.loads(fempinn("solve", "case.h5", "--json").stdout)
    expected = read("case.solution.h5")
    shared = json.loads(on_ranks(2, "solve", "case.h5", "--json").stdout)
    assert alone["max_displacement_at"]["sample"] % 2 == 1
    for name in ["max_displacement", "max_von_mises", "discretization_estimate"]:
        assert shared[name] == pytest.approx(alone[name]) and shared.get(f"{name}_at") == alone.get(f"{name}_at")
    results = read("case.solution.h5")
    names = ["sides/ends", "sides/corners", "sides/stress", "element_stress", "element_energy"]
    assert_close({name: results[name] for name in names}, {name: expected[name] for name in names}, 1e-6)


@pytest.mark.parametrize("failing", [(0, 3), (1, 3), (4,)])
def test_ranks_write_the_samples_that_do_not_fail(failing):
    done = on_ranks(2, "solve", write(crushed_blocks(failing)), "--json", status=1)
    assert json.loads(done.stdout.splitlines()[0])["failed_samples"] == list(failing)
    assert read("case.solution.h5")["samples"].tolist() == [k for k in range(5) if k not in failing]


@pytest.mark.parametrize("shape", ["", '[shape]\ndisplacement = ["0.2 * fx * x", 0, 0]\n'], ids=["affine", "shape"])
def test_ranks_share_the_solves_of_a_reduced_model_and_the_rows_of_a_table(shape):
    write_study(STUDY + shape)
    write_table(random_points(5) | {"fz": np.array([-1, -1, -1, -3, -1])})
    on_ranks(3, "run", "study.toml")
    fempinn("run", "study.toml", "-o", "alone.h5")
    for command in (["predict", "study.results.h5"], ["solve", "study.toml", "--points"]):
        on_ranks(3, *command, "points.csv", "-o", "shared.csv")
        fempinn(*(word.replace("study.results", "alone") for word in command), "points.csv", "-o", "alone.csv")
        shared, alone = read_table("shared.csv"), read_table("alone.csv")
        assert shared["solved"].tolist() == alone["solved"].tolist() and shared["solved"][3] == 1
        np.testing.assert_allclose(shared["sag"], alone["sag"], rtol=1e-3)


@pytest.mark.parametrize("images", [1, 3])
def test_ranks_share_the_loads_of_an_image_or_the_images_of_a_family(images):
    for k in range(images):
        np.save(f"cell{k}.npy", np.random.default_rng(k).integers(1, 4, (5, 6, 7), np.uint8))
    Path("cell.toml").write_text('[image]\nfile = "cell*.npy"\n[[material]]\nyoung = "value"\npoisson = 0.3\n')
    fempinn("homogenize", "cell.toml", "-o", "alone.h5")
    on_ranks(2, "homogenize", "cell.toml", "-o", "shared.h5")
    alone, shared = read("alone.h5"), read("shared.h5")
    assert alone["stiffness"].shape == (images, 6, 6)
    for name in alone:
        np.testing.assert_array_equal(shared[name], alone[name])
