"""Each command from end to end."""

import contextlib
import json
import os
import pty
import re
import resource
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import FEMPINN, TINY, assert_same, beam, fempinn, read, refusal, summary, with_inputs, write

PLAN_KEYS = {"arena_bytes", "lower_bound_bytes", "workspace_bytes", "predicted_peak_bytes", "predicted_host_bytes"}
BAR = """*NODE, NSET=ALL
11,0,0,0\n12,1,0,0\n13,1,1,0\n14,0,1,0\n15,0,0,2\n16,1,0,2\n17,1,1,2\n18,0,1,2
*ELEMENT, TYPE=C3D8R, ELSET=BAR
5,11,12,13,14,15,16,17,18
*MATERIAL, NAME=M\n*ELASTIC\n1000, 0\n*SOLID SECTION, ELSET=BAR, MATERIAL=M
*NSET, NSET=BASE\n11,12,13,14\n*NSET, NSET=TOP\n15,16,17,18
*STEP\n*STATIC\n*BOUNDARY\nBASE,1,3\n*CLOAD\nTOP,3,2.5\n*END STEP
"""


def test_version_and_help():
    assert re.fullmatch(r"fempinn \d+\.\d+\.\d+\n", fempinn("--version").stdout)
    assert "--learning-rate" in fempinn("run", "--help").stdout
    assert "--learning-rate" not in fempinn("solve", "--help").stdout


def test_every_example_trains():
    names = summary("example")["examples"]
    assert {"cantilever", "equilibrium"} <= names.keys()
    for name in names:
        assert name in fempinn("example").stdout
        written = summary("example", name, "case.h5", "--cells", 4, 3, 3, "--samples", 8, *TINY)
        assert (written["nodes"], written["elements"], written["samples"]) == (80, 36, 8)
        assert summary("run", "case.h5")["steps"] == 3


def test_solve():
    data = beam()
    report = summary("solve", write(data))
    np.testing.assert_allclose(report["total_load"], data["loads/forces"][0].sum(0))
    np.testing.assert_allclose(report["total_reaction"], -data["loads/forces"][0].sum(0), atol=1e-5)
    results = read("case.solution.h5")
    assert {name: values.shape for name, values in results.items()} == {
        "mesh/nodes": (36, 3),
        "mesh/elements": (12, 8),
        "samples": (5,),
        "displacement": (5, 36, 3),
        "reaction": (5, 36, 3),
        "internal_force": (5, 36, 3),
        "stress": (5, 36, 6),
        "von_mises": (5, 36),
        "modulus": (5, 12),
        "error_density": (5, 12),
        "element_stress": (5, 12, 6),
        "element_energy": (5, 12),
        "error_bound": (5,),
        "discretization_estimate": (5,),
    }
    assert results["error_bound"].max() == report["error_bound"] <= 1e-8
    np.testing.assert_allclose(results["modulus"], data["material/young"])
    np.testing.assert_allclose(results["internal_force"], data["loads/forces"] + results["reaction"], atol=1e-5)


def test_a_deck_solves_as_its_import_does():
    Path("bar.INP").write_text(BAR)
    text = fempinn("solve", "bar.INP").stdout
    assert "1 C3D8R to 'enhanced'" in text
    assert re.search(r"Total load +\(0, 0, 10\)\nTotal reaction +\(0, 0, -10\)", text)
    direct = read("bar.solution.h5")
    np.testing.assert_allclose(direct["displacement"][0, 4:, 2], 10 * 2 / 1000)
    assert list(direct["mesh/node_ids"]) == list(range(11, 19))
    assert summary("import", "bar.INP", "case.h5")["element"] == "enhanced"
    fempinn("solve", "case.h5")
    assert_same(read("case.solution.h5"), direct)


def test_a_file_that_a_source_names_is_an_input_too():
    Path("bar.dat").write_text(BAR)
    Path("main.inp").write_text("*INCLUDE, INPUT=bar.dat\n")
    assert "is also an input" in refusal("solve", "main.inp", "--output", "bar.dat")


@pytest.mark.parametrize("data", [beam(samples=8), with_inputs(samples=8)], ids=["energy", "equilibrium"])
def test_run_then_predict(data):
    done = fempinn("run", write(data), *TINY, "--json", "--log", "log.jsonl")
    report = json.loads(done.stdout)
    assert PLAN_KEYS | {"steps", "step_ms", "loss", "device"} <= report.keys()
    assert re.search(r"step 1 +loss \S+ .* left +memory", done.stderr)
    trained = read("case.results.h5")
    assert list(trained["samples"]) == [6, 7]
    assert trained["history/loss"][-1] == report["loss"]
    assert trained["history/resident_bytes"].shape == trained["history/device_bytes"].shape == (3,)
    log = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
    assert [(row["step"], row["loss"]) for row in log] == list(enumerate(trained["history/loss"], 1))

    fempinn("predict", "case.results.h5", "case.h5")
    predicted = read("case.prediction.h5")
    assert list(predicted["samples"]) == list(range(8))
    assert ("displacement" in predicted) == ("material/young" in data)
    scale = np.abs(trained["stress"]).max()
    np.testing.assert_allclose(predicted["stress"][6:], trained["stress"], atol=1e-5 * scale)


def test_run_ends_with_its_accuracy():
    assert re.search(r"network .*\n +network off .*\n +solve", fempinn("run", write(beam()), *TINY).stdout)
    assert re.search(r"Force residual .* 1 held-out sample", fempinn("run", write(with_inputs()), *TINY).stdout)


@pytest.mark.parametrize("command", ["solve", "plan"])
def test_loads_that_strain_nothing_get_a_warning(command):
    data = beam()
    assert "nothing strains" not in fempinn(command, write(data)).stderr
    data["loads/forces"] *= data["supports/fixed"]
    assert "nothing strains" in fempinn(command, write(data)).stderr
    data["supports/displacement"] = 0.01 * data["supports/fixed"] * data["mesh/nodes"]
    assert "nothing strains" not in fempinn(command, write(data)).stderr


def test_predict_works_in_the_precision_asked_for():
    fempinn("run", write(beam()), *TINY)
    fields = []
    for flags in ([], ["--precision", "float32"], ["--precision", "float64"]):
        fempinn("predict", "case.results.h5", "case.h5", *flags)
        fields.append(read("case.prediction.h5")["displacement"])
    np.testing.assert_array_equal(fields[0], fields[1])
    assert 0 < np.abs(fields[2] - fields[0]).max() < 1e-4 * np.abs(fields[0]).max()


def test_predict_keeps_to_the_model():
    write(beam() | {"settings@channels": 8, "settings@element": "full"})
    fempinn("run", "case.h5", *TINY, "--element", "bbar")
    assert "trained with bbar" in fempinn("predict", "case.results.h5", "case.h5").stderr
    report = summary("predict", "case.results.h5", "case.h5", "--channels", 4, "--tolerance", 1e-6)
    assert report["error_bound"] <= 1e-6
    assert "trained with channels 4" in refusal("predict", "case.results.h5", "case.h5", "--channels", 8)
    assert "is also an input" in refusal("predict", "case.results.h5", "case.h5", "-o", "case.results.h5")
    assert "nodes" in refusal("predict", "case.results.h5", write(beam(cells=(4, 2, 2)), "other.h5"))


def test_flags_win_in_any_spelling():
    write(beam() | {"settings@steps": 50, "settings@channels": 8})
    settings = summary("PLAN", "case.h5", "--Steps=1e3", "--learning_rate", 0.5, "--batch", 1, "--batch", 2)["settings"]
    assert [settings[name] for name in ["steps", "channels", "learning_rate", "batch"]] == [1000, 8, 0.5, 2]
    assert "--steps has no effect on solve" in fempinn("solve", "case.h5", "--steps", 5).stderr


def test_plan():
    report = summary("plan", write(beam()), *TINY)
    assert os.listdir() == ["case.h5"]
    assert PLAN_KEYS <= report.keys()
    assert sum(report["bytes_by_role"].values()) == report["lower_bound_bytes"] <= report["arena_bytes"]
    assert all(t["offset"] + t["bytes"] <= report["arena_bytes"] and t["first"] <= t["last"] for t in report["tensors"])
    text = fempinn("plan", "case.h5", *TINY).stdout
    largest = max(report["tensors"], key=lambda tensor: tensor["bytes"])
    assert all(word in text for word in [*report["bytes_by_role"], largest["name"], "Predicted peak"])


@pytest.mark.parametrize("command", ["plan", "run", "solve"])
def test_too_little_memory(command):
    assert "--memory" in refusal(command, write(beam()), "--memory", "1MB", status=3)


def test_no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not any(summary(command, write(beam()))["warnings"] for command in ("solve", "plan"))
    assert "CUDA" in refusal("run", write(beam()), "--device", "cuda", status=4)
    assert "CUDA" in refusal("describe-device", "gpu.json", status=4)


def test_selftest():
    report = summary("selftest", "--device", "cpu", "--threads", 1)
    assert report["failures"] == 0 and len(report["checks"]) > 20


def test_quiet_and_odd_names():
    name = 'a "b" \\ é.v2.h5'
    done = fempinn("--json", "run", write(beam(), name), *TINY, "--quiet", "--device", "cpu")
    assert all(line.startswith("warning") for line in done.stderr.splitlines())
    assert json.loads(done.stdout)["output"] == 'a "b" \\ é.v2.results.h5'


def shown_on_a_terminal(*words):
    """A terminal hands text on in pieces, some after the exit. Reading fails once it has no text and no writer."""
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([FEMPINN, *words], stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        with open(screen, "rb", buffering=0) as pieces, contextlib.suppress(OSError):
            while piece := pieces.read(4096):
                shown += piece
    assert process.returncode == 0
    return shown.decode()


def test_a_terminal_gets_one_progress_line():
    shown = shown_on_a_terminal("run", write(beam()), *TINY)
    assert re.search(r"\r[^\n]*step 1 ", shown) and shown.endswith("\r\x1b[K")


def test_output_through_a_link_stays_a_link():
    Path("target.h5").touch(0o600)
    os.symlink("target.h5", "link.h5")
    fempinn("solve", write(beam()), "-o", "link.h5")
    assert Path("link.h5").is_symlink() and h5py.is_hdf5("target.h5")
    assert Path("target.h5").stat().st_mode & 0o777 == 0o600


def test_output_through_a_link_to_nothing_yet():
    os.symlink("target.h5", "link.h5")
    fempinn("solve", write(beam()), "-o", "link.h5")
    assert Path("link.h5").is_symlink() and h5py.is_hdf5("target.h5")


def test_results_outlast_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([FEMPINN, "run", write(with_inputs()), *TINY], stdout=writer, stderr=writer)
    assert len(read("case.results.h5")["history/loss"]) == 3


@pytest.mark.parametrize("limit", [1000, 30_000])
def test_a_failed_write_keeps_earlier_results(limit):
    Path("case.solution.h5").write_text("earlier")
    write(beam())
    done = fempinn(
        "solve", "case.h5", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, [limit] * 2)
    )
    assert "case.solution.h5 cannot be written: File too large" in done.stderr
    assert sorted(os.listdir()) == ["case.h5", "case.solution.h5"]
    assert Path("case.solution.h5").read_text() == "earlier"
