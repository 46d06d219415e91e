import json
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from installed import call

import fempinn

FIELDS = "samples stress von_mises internal_force displacement reaction error_bound error_density modulus".split()
FIELDS += ["element_stress", "element_energy", "discretization_estimate"]


def assert_same_fields(actual, expected):
    for name in FIELDS:
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), err_msg=name, strict=True)


def test_arrays_paths_and_the_command_give_the_same_bits(beam, capfd):
    in_memory = fempinn.run(beam, learning_rate=np.float32(0.02), seed=None)
    assert not os.listdir()
    fempinn.write_case(beam, "case.h5")
    to_file = fempinn.run(Path("case.h5"), "ours.h5", learning_rate=0.02)
    summary = json.loads(call(os.environ["FEMPINN"], "run", "case.h5", "--learning-rate", 0.02, "--json"))
    with h5py.File("case.results.h5") as file:
        np.testing.assert_array_equal(in_memory.stress, file["stress"][()], strict=True)
    for other in (to_file, fempinn.read_results("case.results.h5")):
        assert_same_fields(in_memory, other)
        assert in_memory.history.keys() == other.history.keys()
        np.testing.assert_array_equal(in_memory.history["loss"], other.history["loss"])
    assert to_file.summary.keys() == summary.keys()
    assert in_memory.summary["loss"] == summary["loss"]
    assert fempinn.plan(beam)["arena_bytes"] == summary["arena_bytes"]
    assert capfd.readouterr() == ("", "")


def test_predictions_repeat_the_run_and_reach_a_tolerance(beam):
    trained, exact = fempinn.run(beam), fempinn.solve(beam, "exact.h5")
    assert_same_fields(exact, fempinn.solve(beam))
    predicted = fempinn.predict(trained, beam)
    np.testing.assert_allclose(predicted.error_bound[trained.samples], trained.error_bound, rtol=1e-3)
    fempinn.write_model(trained, "model.h5")
    for model in ("model.h5", fempinn.read_model("model.h5"), pickle.loads(pickle.dumps(trained)).model):
        assert_same_fields(fempinn.predict(model, beam), predicted)
    refined = fempinn.predict(trained, beam, tolerance=1e-9)
    np.testing.assert_allclose(refined.displacement, exact.displacement, atol=1e-6 * abs(exact.displacement).max())
    assert trained.model.settings["channels"] == 4

    with pytest.raises(fempinn.InputError, match="contradicts the model"):
        fempinn.predict(trained, beam, channels=8)
    with pytest.raises(fempinn.InputError, match="would be overwritten"):
        fempinn.predict("model.h5", beam, "model.h5")
    with pytest.raises(fempinn.InputError, match="no model"):
        fempinn.predict(exact, beam)


@pytest.mark.filterwarnings("ignore::fempinn.FempinnWarning")
def test_each_formulation_gives_its_own_fields(beam):
    stress_only = fempinn.run(replace(beam, young=None, poisson=None), formulation="equilibrium", element="full")
    assert stress_only.displacement is None and stress_only.stress.shape == (2, 45, 6)
    inclusion = fempinn.example("inclusion", cells=(3, 3, 3))
    found = fempinn.run(inclusion, steps=4, device="cpu")
    np.testing.assert_array_equal(found.young, fempinn.run(inclusion, "found.h5", steps=4, device="cpu").young)
    assert found.young.shape == (27,)


def test_failures_are_exceptions_of_their_kind(beam, monkeypatch):
    with pytest.raises(fempinn.InputError, match="did you mean 'learning_rate'"):
        fempinn.run(beam, learning_rat=0.1)
    with pytest.raises(ValueError, match="absent.h5"):
        fempinn.solve("absent.h5")
    with pytest.raises(fempinn.OutOfMemoryError, match="smallest budget"):
        fempinn.run(beam, memory="1MiB")
    with pytest.raises(fempinn.ComputationError, match="diverged"):
        fempinn.run(beam, learning_rate=1e30, optimizer="adam")
    on_gpu = "import fempinn\ntry: fempinn.solve(fempinn.example('bent', samples=1), device='cuda')\n"
    on_gpu += "except fempinn.DeviceError: print('refused')"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert call(sys.executable, "-c", on_gpu) == "refused\n"


@pytest.mark.parametrize("output", [None, "out.h5"])
def test_a_failed_sample_raises_an_error_that_holds_the_others(beam, output):
    end = beam.mesh.nodes[:, :1] == beam.mesh.nodes[:, 0].max()
    squeeze = np.array([0.02, 1.1, 0.05])[:, None, None]  # No body can be squeezed by 110%.
    prescribed = -squeeze * end * beam.mesh.nodes * [1, 0, 0]
    fixed = (beam.fixed != 0) | end
    crushed = replace(beam, material="neo-hookean", young=1.0, forces=None, fixed=fixed, displacement=prescribed)
    with pytest.raises(fempinn.ComputationError, match="sample 1") as caught:
        fempinn.solve(crushed, output)
    others = caught.value.results
    assert list(others.samples) == [0, 2] and others.summary["failed_samples"] == [1]
    alone = fempinn.solve(replace(crushed, displacement=prescribed[[0, 2]]))
    np.testing.assert_allclose(others.displacement, alone.displacement, atol=1e-9)

    with pytest.raises(fempinn.ComputationError, match="inverted") as caught:
        fempinn.solve(replace(crushed, displacement=prescribed[1]))
    assert caught.value.results is None


def test_warnings_point_at_the_caller_and_can_be_errors(beam):
    at_rest = replace(beam, forces=0 * beam.forces)
    with pytest.warns(fempinn.FempinnWarning, match="nothing strains the body") as caught:
        assert "nothing strains" in fempinn.solve(at_rest).summary["warnings"][0]
    assert caught[0].filename == __file__
    with pytest.warns(fempinn.FempinnWarning, match="steps has no effect on solve"):
        fempinn.solve(beam, steps=5)
    with warnings.catch_warnings(action="error"), pytest.raises(fempinn.FempinnWarning):
        fempinn.solve(at_rest)


@pytest.mark.parametrize("truth", [bool, np.bool_, int, np.array])
def test_progress_follows_the_steps_and_can_end_them(beam, truth):
    seen = []
    results = fempinn.run(beam, steps=50, progress=lambda now: seen.append(now) or truth(now.step < 3))
    assert [now.step for now in seen] == [1, 2, 3]
    assert [now.loss for now in seen] == list(results.history["loss"])


@pytest.mark.parametrize("stop", [lambda: 1 / 0, lambda: signal.raise_signal(signal.SIGINT)], ids=["error", "ctrl-c"])
def test_a_run_that_an_exception_stopped_resumes_to_the_same_bits(beam, stop):
    with pytest.raises((ZeroDivisionError, KeyboardInterrupt)):
        fempinn.run(beam, "out.h5", steps=9, progress=lambda now: now.step == 4 and stop() or None)
    assert not Path("out.h5").exists()
    steps = []
    resumed = fempinn.run(beam, "out.h5", steps=9, resume=True, progress=lambda now: steps.append(now.step))
    assert steps in ([5, 6, 7, 8, 9], [6, 7, 8, 9])  # It stops when it next asks whether to.
    assert_same_fields(resumed, fempinn.run(beam, steps=9))


@pytest.mark.parametrize("change", ["overwritten", "emptied", "renamed over"])
def test_a_case_that_changes_under_a_run_never_reaches_the_results(beam, change):
    case, other, output = Path("case.h5"), Path("other.h5"), Path("out.h5")
    fempinn.write_case(beam, case)
    fempinn.write_case(replace(beam, forces=-beam.forces), other)
    os.utime(case, (0, 0))  # A file system's clock may be too coarse for a test.
    original = case.read_bytes()
    output.write_text("earlier")

    def disturb(now):
        if now.step == 2 and change == "renamed over":
            other.rename(case)
        elif now.step == 2:
            case.write_bytes(other.read_bytes() if change == "overwritten" else b"")

    if change == "renamed over":
        results = fempinn.run(case, output, progress=disturb)
    else:
        with pytest.raises(fempinn.InputError, match="case.h5 was written to while its samples were being read"):
            fempinn.run(case, output, progress=disturb)
        assert output.read_text() == "earlier"
        case.write_bytes(original)
        results = fempinn.run(case, output, resume=True)
        assert results.summary["resumed_steps"] == 4
    assert_same_fields(results, fempinn.run(beam))


@pytest.mark.parametrize("output", [None, "out.h5"])
def test_another_thread_runs_meanwhile_and_ctrl_c_ends_an_endless_run(beam, output, request):
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    request.addfinalizer(timer.cancel)
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        fempinn.run(beam, output, steps=10**6, time_limit=60)
    assert time.monotonic() - start < 60  # Or else the signal only waited for the end.


@pytest.mark.parametrize("job", ["run(case, steps=10**9, threads=1, progress=busy)", "solve(case, threads=1)"])
def test_a_daemon_thread_in_a_command_lets_the_process_end(job):
    script = f"""
import threading, fempinn
case = fempinn.example("cantilever", cells=(3, 2, 2), samples=4)
case.settings["device"] = "cpu"
started = threading.Event()
def busy(now):
    started.set()
    sum(range(1000))
def work():
    while True:
        fempinn.{job}
        started.set()
threading.Thread(target=work, daemon=True).start()
print(started.wait(60))
"""
    assert call(sys.executable, "-c", script) == "True\n"


def test_an_example_takes_whole_numbers_of_any_type():
    assert fempinn.example("bent", cells=np.array([3.0, 2.0, 1.0]), samples=1e1).young.shape == (10, 6)
    with pytest.raises(fempinn.InputError, match="seed must be a whole number"):
        fempinn.example("bent", seed=-1)


def test_arguments_in_the_wrong_place_are_named(beam):
    solved = fempinn.solve(beam)
    for mistake, message in [
        (lambda: fempinn.predict(beam, solved), "model must be a fempinn.Model"),
        (lambda: fempinn.write_model("model.h5", solved), "model must be a fempinn.Model"),
        (lambda: fempinn.solve(beam.mesh), "case must be a fempinn.Case or a path, not a Mesh"),
        (lambda: fempinn.run(beam, 100), "output must be a path"),
        (lambda: fempinn.run(beam, progress=True), "progress must be a function"),
        (lambda: fempinn.solve(replace(beam, material=None)), "must be a name"),
        (lambda: fempinn.solve(replace(beam, settings=None)), "must be a dictionary"),
        (lambda: fempinn.Model("model.h5"), "read_model"),
    ]:
        with pytest.raises(TypeError, match=message):
            mistake()
    with pytest.raises(fempinn.InputError, match="no model"):
        fempinn.write_model(solved.model, "model.h5")


def test_a_run_keeps_its_files_when_the_folder_changes(beam):
    home = Path.cwd()
    (elsewhere := home / "elsewhere").mkdir()
    results = fempinn.run(beam, "out.h5", steps=4, checkpoint_every=1, progress=lambda _: os.chdir(elsewhere))
    assert len(results.history["loss"]) == 4 and not os.listdir(elsewhere)
    assert sorted(os.listdir(home)) == ["elsewhere", "out.checkpoint.h5", "out.h5"]


def test_no_function_replaces_a_model_or_a_case_without_keeping_it(beam):
    trained = fempinn.run(beam, "out.h5")
    writers = [
        lambda: fempinn.write_model(trained, "out.h5"),
        lambda: fempinn.write_case(beam, "out.h5"),
        lambda: fempinn.run(beam, "out.h5"),
        lambda: fempinn.solve(beam, "out.h5"),
    ]
    for number, writer in enumerate(writers, 1):
        earlier = Path("out.h5").read_bytes()
        with pytest.warns(fempinn.FempinnWarning, match=f"kept as out.{number}.h5"):
            results = writer()
        assert Path(f"out.{number}.h5").read_bytes() == earlier
    assert "kept as out.4.h5" in results.summary["notes"][-1]


def test_two_threads_train_at_once(beam):
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda seed: fempinn.run(beam, f"{seed}.h5", seed=seed), range(2)))
    for seed, results in enumerate(together):
        assert_same_fields(results, fempinn.run(beam, seed=seed))


def test_trials_of_a_search_leave_resident_memory_flat():
    example = Path(__file__).resolve().parents[2] / "examples/optuna_search.py"
    trials = os.environ.get("FEMPINN_TRIALS", 12)
    found = json.loads(call(sys.executable, example, "--trials", trials, "--steps", 2, "--cells", 4, 2, 2))
    assert max(found["resident_mib"][6:]) < max(found["resident_mib"][:6]) + 4


def test_fields_are_chosen_by_a_list(beam):
    results = fempinn.solve(beam, fields=["displacement", "element_energy"])
    assert results.element_energy.shape == (8, 16) and results.reaction is None and results.stress.size == 0
    assert results.summary["max_displacement"] == pytest.approx(np.linalg.norm(results.displacement, axis=2).max())


def test_a_list_of_cases_and_a_start_share_their_weights():
    cases = [fempinn.example("cantilever", cells=(length, 3, 3), samples=4) for length in (4, 5, 6)]
    trained = fempinn.run(cases[:2], steps=2, channels=4)
    assert fempinn.predict(trained, cases[2]).error_bound.max() <= 0.05
    moved = fempinn.run(cases[2], start=trained, steps=0, held_out=0)
    assert moved.summary["parameters"] == trained.summary["parameters"]
    np.testing.assert_array_equal(
        *(fempinn.predict(model, cases[2], tolerance=np.inf).displacement for model in (trained, moved))
    )
    assert fempinn.plan(cases, channels=4)["arena_bytes"] > fempinn.plan(cases[0], channels=4)["arena_bytes"]
    with pytest.raises(fempinn.InputError, match="list of cases is empty"):
        fempinn.run([])
