"""No command replaces a model or a case without keeping it."""

import os
from pathlib import Path

import h5py
import pytest
from runs import CHECKPOINT, RESULTS, RUN, training
from support import beam, fempinn, summary, with_inputs, write

KEPT, KEPT_CHECKPOINT = Path("case.results.1.h5"), Path("case.results.1.checkpoint.h5")
SMALL = ["--cells", 2, 1, 1, "--samples", 2]


def test_a_short_run_keeps_the_long_one_which_can_go_on():
    write(beam())
    fempinn(*RUN, "--steps", 9)
    model, checkpoint = RESULTS.read_bytes(), CHECKPOINT.read_bytes()
    note = f"the earlier {RESULTS} is kept as {KEPT}, and its checkpoint as {KEPT_CHECKPOINT}"
    assert note in summary(*RUN)["notes"]
    assert "note: the earlier case.results.h5 is kept as case.results.2.h5" in fempinn(*RUN, "--steps", 0).stdout
    assert (KEPT.read_bytes(), KEPT_CHECKPOINT.read_bytes()) == (model, checkpoint)
    assert summary(*RUN, "--steps", 11, "--resume", "-o", KEPT)["resumed_steps"] == 9
    assert not Path("case.results.1.1.h5").exists()


def test_a_resumed_run_replaces_only_its_own_results():
    write(with_inputs())
    fempinn(*RUN, "--steps", 4)
    model, checkpoint = RESULTS.read_bytes(), CHECKPOINT.read_bytes()
    with training("--steps", 1e9) as process:
        process.terminate()
        process.wait()
    with h5py.File(CHECKPOINT) as file:
        steps = file["run"].attrs["steps"]
    for more in 1, 2:
        fempinn(*RUN, "--steps", steps + more, "--resume")
        assert set(Path().glob("case.results*")) == {RESULTS, CHECKPOINT, KEPT, KEPT_CHECKPOINT}
    assert (KEPT.read_bytes(), KEPT_CHECKPOINT.read_bytes()) == (model, checkpoint)


@pytest.mark.parametrize(
    "words",
    [
        ["solve", "case.h5", "-o"],
        ["predict", RESULTS, "case.h5", "-o"],
        [*RUN, "-o"],
        [*RUN, "--log"],
        ["import", "case.h5"],
        ["example", *SMALL, "cantilever"],
    ],
    ids=["solve", "predict", "run", "log", "import", "example"],
)
def test_every_command_keeps_a_case_and_a_model_even_if_damaged(words):
    write(beam())
    fempinn(*RUN, "--seed", 7)  # The same run again might write the very same bytes.
    model = RESULTS.read_bytes()
    for number, earlier in enumerate([Path("case.h5").read_bytes(), model, model[:900], b"*NODE\n"], 1):
        Path("mine.h5").write_bytes(earlier)
        assert f"kept as mine.{number}.h5" in fempinn(*words, "mine.h5").stdout
        assert Path(f"mine.{number}.h5").read_bytes() == earlier != Path("mine.h5").read_bytes()


def test_an_export_keeps_a_file_that_is_not_one():
    fempinn("solve", write(beam()))
    write(beam(), "mine.vtu")
    assert "kept as mine.1.vtu" in fempinn("export", "case.solution.h5", "mine.vtu").stdout


def test_a_checkpoint_follows_its_model_and_a_link_stays_a_link():
    write(beam())
    Path("store").mkdir()
    RESULTS.symlink_to("store/model.h5")
    fempinn(*RUN)
    fempinn("solve", "case.h5", "-o", RESULTS)
    assert sorted(os.listdir("store")) == ["model.1.checkpoint.h5", "model.1.h5", "model.h5"]
    assert RESULTS.is_symlink() and not CHECKPOINT.exists()


def test_what_can_be_made_again_is_replaced():
    write(beam())
    fempinn(*RUN, "--log", "log.jsonl")
    commands = [["solve", "case.h5"], ["predict", RESULTS, "case.h5"], ["export", RESULTS, "out.vtu"]]
    for words in [*commands, *commands, [*RUN, "--log", "log.jsonl", "-o", "case.solution.h5"]]:
        fempinn(*words)
    assert not list(Path().glob("*.1.*"))
