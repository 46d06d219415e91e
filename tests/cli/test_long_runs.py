"""Checkpoints: signals, kills, changed inputs, divergence and disks that fail."""

import ctypes
import json
import os
import random
import re
import resource
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
from runs import CHECKPOINT, LOG, RESULTS, RUN, logged_steps, outcome, training
from support import FEMPINN, assert_same, beam, changed, fempinn, read, refusal, summary, with_inputs, write

ENDLESS = ["--steps", "1e9"]


def saved_steps():
    with h5py.File(CHECKPOINT) as file:
        return file["run"].attrs["steps"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_every_step_and_keeps_earlier_results(number):
    write(beam())
    RESULTS.write_text("earlier")
    with training(*ENDLESS, "--checkpoint-every", 1e9) as process:
        process.send_signal(number)
        process.send_signal(number)  # As `timeout` does.
        assert process.wait() == 128 + number
        assert f"--resume goes on from {CHECKPOINT}" in process.stderr.read()
    assert sorted(os.listdir()) == sorted(["case.h5", CHECKPOINT.name, RESULTS.name, LOG.name])
    assert RESULTS.read_text() == "earlier"
    assert saved_steps() == logged_steps()


def test_a_signal_ends_solve_at_once():
    write(beam((8, 8, 8), 400))
    with subprocess.Popen([FEMPINN, "solve", "case.h5", "-q"], stderr=subprocess.DEVNULL) as process:
        while not (staged := list(Path().glob("*.partial"))) or not staged[0].stat().st_size:
            assert process.poll() is None
        process.terminate()
    assert process.returncode == 143
    assert os.listdir() == ["case.h5"]


def test_kills_at_random_moments_change_no_bit():
    """FEMPINN_KILLS=50 makes it a long test."""
    write(beam(samples=9))
    flags = [*RUN, "--steps", 60, "--checkpoint-every", 3, "--log", LOG, "--resume"]
    start = time.monotonic()
    fempinn(*flags)
    seconds = time.monotonic() - start
    expected = outcome()
    moments = random.Random(0)
    for _ in range(int(os.environ.get("FEMPINN_KILLS", 3))):
        RESULTS.unlink()
        CHECKPOINT.unlink()
        with subprocess.Popen([FEMPINN, *map(str, flags)], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            time.sleep(moments.uniform(0, seconds))
            process.kill()
        left = sorted(path.name for path in Path().glob("*.partial"))
        print("resumed from step", summary(*flags)["resumed_steps"], "beside", left)
        assert_same(outcome(), expected)
        assert [json.loads(line)["step"] for line in LOG.read_text().splitlines()] == list(range(1, 61))
        assert not list(Path().glob("*.partial"))


def test_checkpoints_are_on_by_default_and_one_run_has_the_output():
    write(with_inputs())
    with training(*ENDLESS, until=CHECKPOINT.exists):
        for command in RUN, [*RUN, "--resume"], ["solve", write(beam(), "other.h5"), "-o", Path.cwd() / RESULTS]:
            assert "is being written by another run" in fempinn(*command, status=2).stderr
    steps = saved_steps()
    assert summary(*RUN, "--resume", "--steps", steps + 2)["resumed_steps"] == steps > 0


def test_a_finished_run_is_left_alone_or_goes_further():
    write(beam())
    first = summary(*RUN, "--steps", 5)
    stamp = RESULTS.stat()
    losses = read(RESULTS)["history/loss"]
    again = summary("run", "case.h5", "--resume", "--device", "cpu")
    assert [again[key] for key in ("steps", "loss", "step_ms")] == [first[key] for key in ("steps", "loss", "step_ms")]
    assert (RESULTS.stat().st_ino, RESULTS.stat().st_mtime_ns) == (stamp.st_ino, stamp.st_mtime_ns)

    expected = outcome()
    RESULTS.write_text("lost")
    fempinn(*RUN, "--steps", 5, "--resume")
    assert_same(outcome(), expected)

    assert "it has done 5 steps" in refusal(*RUN, "--steps", 4, "--resume")
    assert "from step 6 on it follows the new schedule" in fempinn(*RUN, "--steps", 8, "--resume").stderr
    longer = read(RESULTS)["history/loss"]
    assert len(longer) == 8 and list(longer[:5]) == list(losses)
    assert Path("case.results.1.h5").read_text() == "lost" and not Path("case.results.2.h5").exists()
    assert not summary(*RUN)["warnings"]


def test_a_fresh_run_keeps_an_unfinished_checkpoint():
    write(with_inputs())
    with training(*ENDLESS, "--checkpoint-every", 10, until=CHECKPOINT.exists):
        pass
    unfinished = CHECKPOINT.read_bytes()
    assert "--resume would go on with" in fempinn(*RUN).stderr
    assert Path("case.results.checkpoint.1.h5").read_bytes() == unfinished
    assert saved_steps() == 3


def test_a_killed_run_is_not_resumed_as_the_finished_one_before_it():
    write(with_inputs())
    fempinn(*RUN)
    finished = CHECKPOINT.read_bytes()
    fempinn(*RUN, "--learning-rate", 1e30, "--depth", 3, status=1)
    assert CHECKPOINT.read_bytes() == finished and len(list(Path().glob("*checkpoint*"))) == 1

    with training(*ENDLESS, "--checkpoint-every", 1e9):
        pass
    assert Path("case.results.checkpoint.1.h5").read_bytes() == finished
    assert summary(*RUN, "--channels", 8, "--resume")["resumed_steps"] == 0


def test_a_changed_case_or_setting_is_named():
    data = beam()
    write(data)
    fempinn(*RUN, "--learning-rate", 0.02)
    for flags, change in [
        (["--channels", 8], "channels was 4, and is now 8"),
        (["--learning-rate", 0.01], "learning_rate was 0.02, and is now 0.01"),
        (["--seed", 7], "seed was 0, and is now 7"),
        (["--precision", "float64"], "precision was float32, and is now float64"),
        (["--optimizer", "adam"], "optimizer was soap, and is now adam"),
    ]:
        assert change in refusal(*RUN, "--resume", *flags)
    for edit, change in [
        ({"loads/forces": changed(data["loads/forces"], (4, 30, 1), 0.5)}, "/loads/forces has changed"),
        ({"mesh/nodes": 2 * data["mesh/nodes"]}, "/mesh/nodes has changed"),
        ({"material@model": "neo-hookean"}, "/material attribute model has changed"),
        ({"supports/displacement": 0.1 * data["supports/fixed"]}, "/supports/displacement is new"),
    ]:
        write(data | edit)
        assert f"in case.h5, {change}." in refusal(*RUN, "--resume")
    write(data, compression="gzip")
    assert summary(*RUN, "--resume", "--threads", 2, "--checkpoint-every", 7)["resumed_steps"] == 3


def test_no_output_takes_the_place_of_a_checkpoint():
    assert "name of a run's checkpoint" in refusal("solve", write(beam()), "-o", CHECKPOINT)


def test_a_damaged_checkpoint_is_refused():
    write(beam())
    fempinn(*RUN)
    whole, results = CHECKPOINT.read_bytes(), RESULTS.read_bytes()
    for damaged, cause in [(b"", "truncated"), (whole[:-1], "truncated"), (whole[:-9] + b"different", "damaged")]:
        CHECKPOINT.write_bytes(damaged)
        assert f"{CHECKPOINT} cannot be resumed: it is {cause}" in refusal(*RUN, "--resume")
    assert RESULTS.read_bytes() == results


def test_a_disk_that_fills_at_any_byte_keeps_the_results_and_the_checkpoint():
    write(with_inputs())
    fempinn(*RUN)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    flags = [*RUN, "--steps", 600, "--resume"]
    fempinn(*flags)
    for limit in np.linspace(0, CHECKPOINT.stat().st_size, 16, endpoint=False, dtype=int):
        for path, contents in before.items():
            path.write_bytes(contents)
        done = fempinn(*flags, status=1, preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, [limit] * 2))
        assert re.search(r"case\.results\S*\.h5 cannot be written: File too large", done.stderr)
        assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_unwritable_output_is_found_before_training():
    def obey_permissions():  # Root does not, unless it gives up CAP_DAC_OVERRIDE.
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)

    write(beam())
    Path("locked").mkdir()
    Path("locked/out.h5").write_text("earlier")
    Path("locked").chmod(0o555)
    CHECKPOINT.mkdir()
    assert f"'{CHECKPOINT}' cannot be written: it is a folder" in refusal(*RUN, *ENDLESS)
    if subprocess.run(["touch", "locked/probe"], preexec_fn=obey_permissions, capture_output=True).returncode == 0:
        pytest.skip("permissions do not bind this user")
    done = fempinn(*RUN, *ENDLESS, "-o", "locked/out.h5", status=2, preexec_fn=obey_permissions)
    assert "locked/out.h5 cannot be written: Permission denied" in done.stderr
    assert Path("locked/out.h5").read_text() == "earlier"


def test_a_loss_that_is_never_finite_is_not_blamed_on_the_learning_rate():
    data = beam()
    write(data | {"material/young": changed(data["material/young"], (1, 2), 1e300)})
    message = refusal(*RUN, "--batch", 4, status=1)
    assert "before any training, in float32" in message and "learning rate" not in message


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_divergence_stops_at_the_last_good_state(optimizer):
    write(with_inputs())
    flags = ["--optimizer", optimizer, "--depth", 3, "--learning-rate", 1e9, "--checkpoint-every", 1]
    # One step, at the very start of a warm-up so long that the rate is still bearable. Then a short schedule follows.
    fempinn(*RUN, *flags, "--steps", 1e12, "--time-limit", 1e-9)
    assert saved_steps() == 1
    RESULTS.write_text("earlier")
    resume = [*RUN, *flags, "--steps", 4, "--resume"]
    message = fempinn(*resume, status=1).stderr
    assert re.search(r"diverged: the .* after step 2;.* last good state, of step 1", message)
    assert all(np.isfinite(values).all() for values in read(CHECKPOINT).values())
    assert RESULTS.read_text() == "earlier"
    assert "learning_rate was 1000" in refusal(*resume, "--learning-rate", 2e9)
    assert summary(*resume, "--learning-rate", 1e-3)["resumed_steps"] == 1
