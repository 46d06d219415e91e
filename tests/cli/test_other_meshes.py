"""Weights that go from mesh to mesh: a start from another model, and several cases in one run."""

import numpy as np
import pytest
from support import beam, fempinn, read, refusal, summary, with_inputs, write

SMALL = "--channels 8 --depth 1 --threads 1 --device cpu".split()
MODEL = "a.results.h5"


@pytest.fixture(autouse=True)
def _cases():
    for name, cells in {"a": (8, 4, 4), "b": (5, 5, 4), "c": (7, 4, 5)}.items():
        fempinn("example", "cantilever", f"{name}.h5", "--cells", *cells, "--samples", 16)


def weights(path):
    return {name: values for name, values in read(path).items() if "weights/" in name}


def own_error(model, case):
    return summary("predict", model, case, "--tolerance", "inf")["error_bound"]


def test_a_start_gives_its_weights_and_its_network_to_another_mesh():
    fempinn("run", "a.h5", *SMALL, "--steps", 150)
    assert "was trained on" in refusal("predict", MODEL, "c.h5")
    fempinn("run", "c.h5", *SMALL, "--steps", 0, "-o", "untrained.h5")
    fempinn("run", "c.h5", "--start", MODEL, "--steps", 0)
    np.testing.assert_equal(weights("c.results.h5"), weights(MODEL))
    assert own_error("c.results.h5", "c.h5") < 0.7 * own_error("untrained.h5", "c.h5")


def test_several_cases_train_one_model_for_any_mesh():
    fempinn("run", "a.h5", "b.h5", *SMALL, "--steps", 150)
    fempinn("run", "c.h5", *SMALL, "--steps", 0, "-o", "untrained.h5")
    assert own_error(MODEL, "c.h5") < 0.5 * own_error("untrained.h5", "c.h5")
    assert not any("new reference body" in note for note in summary("predict", MODEL, "a.h5")["notes"])

    propped = read("a.h5")
    propped["supports/fixed"][propped["mesh/nodes"][:, 0] == propped["mesh/nodes"][:, 0].max(), 2] = 1
    write({name: propped[name] for name in beam()}, "propped.h5")
    write(beam(samples=1), "single.h5")
    for case in "c", "propped", "single":
        assert summary("predict", MODEL, f"{case}.h5", "--tolerance", 1e-7)["error_bound"] <= 1e-7
        fempinn("solve", f"{case}.h5")
        found, exact = (read(f"{case}.{kind}.h5")["displacement"] for kind in ("prediction", "solution"))
        np.testing.assert_allclose(found, exact, rtol=0, atol=1e-5 * np.abs(exact).max())


def test_several_cases_give_the_same_bits_on_any_number_of_threads():
    for threads in 1, 2:
        fempinn("run", "a.h5", "b.h5", *SMALL, "--steps", 5, "--threads", threads, "-o", f"{threads}.h5")
    fempinn("run", "a.h5", "c.h5", *SMALL, "--steps", 5)
    np.testing.assert_equal(weights("1.h5"), weights("2.h5"))
    assert any(np.any(values != weights(MODEL)[name]) for name, values in weights("1.h5").items())


def test_what_cannot_share_weights_is_refused():
    fempinn("run", "a.h5", *SMALL, "--steps", 1)
    write(with_inputs(), "inputs.h5")
    write(beam(samples=1), "single.h5")
    fempinn("run", "inputs.h5", "--steps", 1)
    for words, cause in {
        f"b.h5 --start {MODEL} --channels 4": "'channels' differs from that of a.results.h5",
        "b.h5 --start inputs.results.h5": "inputs.results.h5 has no built-in network of the energy",
        f"inputs.h5 --start {MODEL} -o new.h5": "only the energy formulation",
        "b.h5 inputs.h5": "inputs.h5: /material/young is missing",
        "b.h5 single.h5": "single.h5 has nothing to learn from",
        f"single.h5 --start {MODEL}": "single.h5 has nothing to learn from",
        f"a.h5 --start {MODEL}": MODEL,
        "b.h5 c.h5 -o c.h5": "c.h5",
        "b.h5 c.h5 --log c.h5": "c.h5",
    }.items():
        assert cause in refusal("run", *words.split(), "--steps", 1)


def test_a_model_for_any_mesh_takes_the_elements_that_are_asked_for():
    fempinn("run", "a.h5", "b.h5", *SMALL, "--steps", 1)
    for case in "a", "c":
        fempinn("predict", MODEL, f"{case}.h5", "--element", "bbar", "--tolerance", 1e-7)
        fempinn("solve", f"{case}.h5", "--element", "bbar")
        found, exact = (read(f"{case}.{kind}.h5")["displacement"] for kind in ("prediction", "solution"))
        np.testing.assert_allclose(found, exact, rtol=0, atol=1e-5 * np.abs(exact).max())


def test_a_run_resumes_only_with_the_same_start_and_cases():
    fempinn("run", "a.h5", *SMALL, "--steps", 1)
    fempinn("run", "b.h5", "c.h5", "--start", MODEL, "--steps", 2)
    assert "model to start from is gone" in refusal("run", "b.h5", "c.h5", "--steps", 4, "--resume")
    assert "place 2 of the list has changed" in refusal("run", "b.h5", "a.h5", "--start", MODEL, "--resume")
    assert summary("run", "b.h5", "c.h5", "--start", MODEL, "--steps", 4, "--resume")["resumed_steps"] == 2
