"""The plan holds: the measured peak is under the predicted one and under the budget, and memory stays flat."""

import pytest
from studies import LINEAR, RUBBER, STUDY, write_study
from support import MEBIBYTE, fempinn, least_budget, read, refusal, summary

ON_CPU = ["--device", "cpu", "--threads", 2]
CASES = {
    "equilibrium": ["--cells", 40, 24, 24, "--samples", 9, "--network", "cnn", "--depth", 6],
    "cantilever": ["--cells", 20, 12, 12, "--samples", 9],
}


def example(name):
    fempinn("example", name, "case.h5", *CASES[name], "--batch", 8, "--held-out", 1, "--steps", 2)


def smallest_budget(*arguments):
    message = refusal(*arguments, "--memory", "1MiB", status=3)
    assert "largest tensors" in message
    return least_budget(message)


@pytest.mark.parametrize("name", CASES)
def test_the_prediction_is_safe_and_close(name):
    example(name)
    plan, run = (summary(command, "case.h5", *ON_CPU) for command in ("plan", "run"))
    assert run["peak_resident_bytes"] > 100e6
    for predicted in plan["predicted_peak_bytes"], run["predicted_peak_bytes"]:
        assert 0.8 * predicted <= run["peak_resident_bytes"] <= predicted
    assert run["arena_bytes"] == plan["arena_bytes"] <= 1.05 * plan["lower_bound_bytes"]


@pytest.mark.parametrize("flags", [["--depth", 256], ["--stages", 64, "--batch", 1]], ids=["layers", "stages"])
def test_the_prediction_holds_for_a_very_long_program(flags):
    fempinn("example", "cantilever", "case.h5", "--cells", 8, 4, 4, "--samples", 5, "--held-out", 1)
    run = summary("run", "case.h5", *ON_CPU, "--channels", 2, "--steps", 1, *flags)
    assert 0.8 * run["predicted_peak_bytes"] <= run["peak_resident_bytes"] <= run["predicted_peak_bytes"]


@pytest.mark.parametrize("name", CASES)
def test_budgets_down_to_the_smallest_that_is_named(name):
    example(name)
    free = summary("run", "case.h5", *ON_CPU)
    losses = read("case.results.h5")["history/loss"]
    smallest = smallest_budget("run", "case.h5", *ON_CPU)

    for budget in smallest, (smallest + free["predicted_peak_bytes"]) // 2:
        run = summary("run", "case.h5", *ON_CPU, "--memory", budget)
        assert run["peak_resident_bytes"] <= run["predicted_peak_bytes"] <= budget
        assert any("to fit the budget" in note for note in run["notes"])
        # Multigrid stands in for the inverse of K0 to 1%, and the loss is relative to that inverse.
        is_same_method = not any("multigrid" in note for note in run["notes"])
        assert read("case.results.h5")["history/loss"] == pytest.approx(losses, rel=1e-4 if is_same_method else 2e-2)


@pytest.mark.parametrize(
    "flags", [["--depth", 128, "--channels", 2, "--batch", 2], ["--stages", 32, "--batch", 4]], ids=["layers", "stages"]
)
def test_the_named_budget_does_for_a_very_long_program(flags):
    fempinn("example", "cantilever", "case.h5")
    flags = ["case.h5", *ON_CPU, *flags]
    smallest = smallest_budget("plan", *flags)
    assert summary("plan", *flags, "--memory", smallest)["predicted_peak_bytes"] <= smallest


def test_a_resumed_run_keeps_its_plan():
    fempinn("example", "equilibrium", "case.h5", "--cells", 20, 20, 20, "--samples", 9, "--network", "cnn")
    flags = ["case.h5", *ON_CPU, "--batch", 8, "--held-out", 1]
    free = summary("plan", *flags)
    tight = summary("run", *flags, "--steps", 1, "--memory", free["predicted_peak_bytes"] - free["arena_bytes"] // 3)
    resumed = summary("run", *flags, "--steps", 2, "--resume")
    assert resumed["batch_parts"] == tight["batch_parts"] > free["batch_parts"]
    assert resumed["arena_bytes"] == tight["arena_bytes"]


def test_memory_is_flat_over_ten_thousand_steps():
    fempinn("example", "equilibrium", "case.h5", "--cells", 3, 2, 2, "--samples", 8)
    fempinn("run", "case.h5", *ON_CPU, "--network", "cnn", "--channels", 4, "--depth", 1, "--steps", 10_000)
    resident = read("case.results.h5")["history/resident_bytes"]
    assert len(resident) == 10_000
    assert resident.max() - resident[0] < MEBIBYTE


@pytest.mark.parametrize("text", [STUDY, LINEAR["a shape"], RUBBER], ids=["affine", "shape", "rubber"])
def test_a_reduced_model_stays_within_its_plan_and_its_budget(text):
    flags = [write_study(text), "--tolerance", 0.05, "--steps", 30]
    plan = summary("plan", *flags)
    assert plan["settings"]["formulation"] == "reduced"
    assert summary("run", *flags)["peak_resident_bytes"] <= plan["predicted_peak_bytes"]
    assert summary("run", *flags, "--memory", "64MiB")["peak_resident_bytes"] <= 64 << 20
    assert "does not fit" in refusal("run", *flags, "--memory", "4MiB", status=3)
