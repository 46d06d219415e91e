from pathlib import Path

import h5py
import meshio
import numpy as np
from support import TINY, beam, fempinn, read, refusal, summary, write

REFERENCE = Path(__file__).parents[2] / "bench/reference"


def rubber(samples=5):
    data = beam(cells=(5, 2, 2), samples=samples)
    data["loads/forces"][..., 2] += 2
    return data | {"material@model": "Neo-Hookean"}


def test_results_hold_an_estimate_and_no_bound():
    write(rubber())
    assert "error estimate" in fempinn("run", "case.h5", *TINY).stdout
    assert "error_bound" not in summary("run", "case.h5", *TINY)["methods"][0]
    assert "not a bound" in fempinn("solve", "case.h5").stdout
    predicted = summary("predict", "case.results.h5", "case.h5", "--tolerance", "1e-6")
    assert predicted["residual"] <= 1e-6 and "error_bound" not in predicted
    np.testing.assert_allclose(predicted["total_reaction"], -np.array(predicted["total_load"]), atol=1e-3)
    for name in ("results", "solution", "prediction"):
        results = read(f"case.{name}.h5")
        assert "error_bound" not in results and np.all(results["error_estimate"] < 1)
    fempinn("export", "case.solution.h5", "case.vtu")
    assert meshio.read("case.vtu").field_data.keys() == {"sample", "error_estimate", "discretization_estimate"}


def test_import_keeps_the_model():
    fempinn("import", write(rubber() | {"material@model": "Saint Venant-Kirchhoff"}), "copy.h5")
    with h5py.File("copy.h5") as file:
        assert file["material"].attrs["model"] == "st-venant-kirchhoff"


def test_an_inverted_element_is_a_failed_computation():
    data = beam(cells=(1, 1, 1), samples=1)
    data |= {"material@model": "neo-hookean", "supports/fixed": np.ones((8, 3))}
    data["supports/displacement"] = data["mesh/nodes"] * [0, 0, -1.1]
    assert "element 0 is inverted" in refusal("solve", write(data), status=1)


def test_solve_agrees_with_an_independent_solver(monkeypatch):
    monkeypatch.syspath_prepend(REFERENCE)
    import hex8

    data = rubber(samples=1)
    fempinn("solve", write(data), "--element", "full")
    mesh = hex8.Mesh(data["mesh/nodes"], data["mesh/elements"])
    exact = hex8.solve_neo_hookean(
        mesh, data["material/young"][0], 0.25, data["loads/forces"][0], data["supports/fixed"] != 0
    )
    assert np.abs(exact).max() > 0.5
    np.testing.assert_allclose(read("case.solution.h5")["displacement"][0], exact, atol=1e-7)
