"""Stress where materials meet, the choice of fields, and what summaries tell."""

from pathlib import Path

import meshio
import numpy as np
import pytest
from support import TINY, assert_same, beam, fempinn, read, refusal, summary, write

FAULTS = Path(__file__).parent / "faults"
STRAIN = 1e-3


def block(cells, young=1000.0, poisson=0.0):
    """An unloaded block of unit cubes, clamped at x = 0. `young` may be a function of the elements' centres."""
    data = beam(cells, samples=1)
    centres = data["mesh/nodes"][data["mesh/elements"]].mean(1)
    return data | {
        "material/young": young(centres) if callable(young) else young,
        "material/poisson": poisson(centres) if callable(poisson) else poisson,
        "loads/forces": np.zeros_like(data["mesh/nodes"]),
    }


def stretched(data, strain=STRAIN):
    """Imposes a uniform strain along x on every node."""
    nodes = data["mesh/nodes"]
    return data | {"supports/fixed": np.ones(nodes.shape, np.uint8), "supports/displacement": nodes * [strain, 0, 0]}


def end_loaded(data, traction):
    nodes = data["mesh/nodes"]
    top = nodes.max(0)
    areas = np.prod(np.where((nodes == 0) | (nodes == top), 0.5, 1)[:, 1:], 1) * (nodes[:, 0] == top[0])
    return data | {"loads/forces": np.outer(areas, traction)}


def solved(case, *flags):
    told = summary("solve", write(case) if isinstance(case, dict) else case, "-o", "out.h5", *flags)
    return read("out.h5"), told


def at_nodes(data, combine, values):
    result = np.zeros(len(data["mesh/nodes"]))
    combine.at(result, data["mesh/elements"], np.broadcast_to(values, len(data["mesh/elements"]))[:, None])
    return result


def exported(position=0):
    fempinn("export", "out.h5", "out.vtu", "--sample", position)
    return meshio.read("out.vtu")


def outside_theory(told):
    return [line for line in told["warnings"] if "outside its theory" in line]


def test_steel_in_resin():
    results, told = solved(FAULTS / "steel-in-resin.inp")
    np.testing.assert_allclose(results["element_stress"][0, :, 0], [2, 200, 2])
    np.testing.assert_allclose(results["element_energy"][0], [1e-3, 0.1, 1e-3])
    np.testing.assert_allclose(results["von_mises"][0], np.tile([2, 200, 200, 2], 4))
    assert told["max_von_mises"] == pytest.approx(200) and told["discretization_estimate"] < 1e-6
    forces = {entry["support"]: entry["force"][0] for entry in told["reactions"]}
    assert forces == pytest.approx({"X0": -204, "Y0": 0, "Z0": 0, "X1": 204})
    text = fempinn("solve", FAULTS / "steel-in-resin.inp", "-o", "out.h5").stdout
    assert "X1: (204, 0, 0)" in text and "node 16 at (1, 1, 3)" in text and "not a bound" in text

    mesh = exported()
    cells = mesh.get_cells_type("hexahedron")
    assert len(mesh.points) == 24
    np.testing.assert_array_equal(mesh.points[cells], results["mesh/nodes"][results["mesh/elements"]])
    for name, values in [("von_mises", mesh.point_data["von_mises"]), ("stress", mesh.point_data["stress"][:, 0])]:
        np.testing.assert_allclose(values[cells], np.repeat([[2], [200], [2]], 8, 1), err_msg=name)
    np.testing.assert_allclose(mesh.point_data["displacement"][:, 0], STRAIN * mesh.points[:, 0], atol=1e-15)
    assert mesh.point_data["reaction"][mesh.points[:, 0] == 1, 0].sum() == pytest.approx(204)


def test_strut_in_void():
    results, told = solved(FAULTS / "strut-in-void.toml")
    assert told["max_von_mises"] == pytest.approx(1) and results["element_stress"][0, :, 2].max() == pytest.approx(1)
    assert [entry["force"][2] for entry in told["reactions"]] == pytest.approx([-1, 1])


def test_supports_with_no_names_are_grouped():
    fempinn("import", FAULTS / "steel-in-resin.inp", "case.h5")
    forces = {entry["support"]: entry["force"][0] for entry in solved("case.h5")[1]["reactions"]}
    assert forces.pop("x of 8 nodes at x = 1") == pytest.approx(204)
    assert forces == pytest.approx(
        {"x of 8 nodes at x = 0": -204, "y of 8 nodes at y = 0": 0, "z of 4 nodes at z = 0": 0}
    )
    (clamp,) = solved(end_loaded(block((4, 1, 1)), [1, 2, 3]))[1]["reactions"]
    assert clamp == {"support": "xyz of 4 nodes at x = 0", "force": pytest.approx([-1, -2, -3])}


def plies(moduli):
    return lambda centres: np.asarray(moduli, float)[centres[:, 2].astype(int)]


JUMPS = {
    "two close materials": lambda c: np.where(c[:, 2] < 4, 1000, 1200.0),
    "three materials in rising order": plies([70, 100, 100, 100, 100, 100, 130, 200]),
    "eight plies": plies([200, 70, 110, 45, 210, 100, 120, 60]),
    "checkerboard": lambda c: 1000 + 200 * (np.floor(c).sum(1) % 2),
    "one voxel": lambda c: np.where((c == 1.5).all(1), 1200, 1000.0),
    "fibres": lambda c: np.random.default_rng(3).uniform(1, 3, (4, 8))[c[:, 1].astype(int), c[:, 2].astype(int)],
}


@pytest.mark.parametrize("young", JUMPS.values(), ids=JUMPS)
def test_materials_are_never_mixed(young):
    data = stretched(block((4, 4, 8), young))
    results, told = solved(data)
    stress = STRAIN * data["material/young"]
    np.testing.assert_allclose(results["stress"][0, :, 0], at_nodes(data, np.maximum, stress))
    mesh = exported()
    np.testing.assert_allclose(mesh.point_data["von_mises"][mesh.cells[0].data], np.repeat(stress[:, None], 8, 1))


def test_poissons_ratios_are_never_mixed():
    data = stretched(block((2, 2, 4), poisson=plies([0.3, 0.3, 0.35, 0.35])))
    nu = data["material/poisson"]
    shear_measure = 1000 * STRAIN / (1 + nu)
    np.testing.assert_allclose(solved(data)[0]["von_mises"][0], at_nodes(data, np.maximum, shear_measure))


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_a_graded_modulus_is_averaged(rate):
    data = stretched(block((2, 2, 12), lambda c: np.exp(rate * c[:, 2])))
    results, _ = solved(data)
    mean = at_nodes(data, np.add, STRAIN * data["material/young"]) / at_nodes(data, np.add, 1)
    np.testing.assert_allclose(results["stress"][0, :, 0], mean)
    assert len(exported().points) == len(data["mesh/nodes"])


def test_a_jump_in_a_graded_modulus_is_found():
    data = stretched(block((2, 2, 12), lambda c: np.exp(0.01 * c[:, 2]) * np.where(c[:, 2] < 6, 1, 1.2)))
    on_jump = data["mesh/nodes"][:, 2] == 6
    np.testing.assert_allclose(solved(data)[0]["stress"][0, on_jump, 0], STRAIN * 1.2 * np.exp(0.065))
    assert len(exported().points) == len(data["mesh/nodes"]) + on_jump.sum()


@pytest.mark.parametrize("cells", [(6, 2, 2), (24, 8, 8)])
def test_the_example_has_no_jumps(cells):
    fempinn("example", "cantilever", "case.h5", "--cells", *cells, "--samples", 3)
    assert "sides/ends" not in solved("case.h5", "--tolerance", 0.1)[0]


def test_each_sample_has_its_own_sides():
    data = stretched(block((1, 1, 2))) | {"material/young": [[5.0, 5], [1, 7], [5, 5], [9, 2]]}
    del data["loads/forces"]
    _, told = solved(data)
    assert told["max_von_mises"] == pytest.approx(9 * STRAIN) and told["max_von_mises_at"]["sample"] == 3
    for position, moduli in enumerate(data["material/young"]):
        mesh = exported(position)
        assert len(mesh.points) == (12 if moduli[0] == moduli[1] else 16)
        np.testing.assert_allclose(mesh.point_data["stress"][mesh.cells[0].data, 0].T, [STRAIN * np.array(moduli)] * 8)


def test_large_deformation_keeps_materials_apart():
    data = stretched(block((2, 1, 2), plies([10, 12])), strain=0.5) | {"material@model": "neo-hookean"}
    results, told = solved(data, "--element", "full")
    mu = data["material/young"] / 2
    stress = mu * (1.5**2 - 1) / 1.5
    np.testing.assert_allclose(results["element_stress"][0, :, 0], stress)
    np.testing.assert_allclose(results["element_energy"][0], mu * ((1.5**2 - 1) / 2 - np.log(1.5)))
    np.testing.assert_allclose(results["stress"][0, :, 0], at_nodes(data, np.maximum, stress))
    assert told["discretization_estimate"] < 1e-6 and not outside_theory(told)


def test_element_energies_add_up_to_the_work_of_the_loads():
    data = beam()
    results, told = solved(data)
    work = (data["loads/forces"] * results["displacement"]).sum((1, 2)) / 2
    np.testing.assert_allclose(results["element_energy"].sum(1), work)
    lengths = np.linalg.norm(results["displacement"], axis=2)
    place = told["max_displacement_at"]
    assert told["max_displacement"] == pytest.approx(lengths.max()) == lengths[place["sample"], place["node"]]
    assert told["max_von_mises"] == results["von_mises"].max()
    assert told["discretization_estimate"] == results["discretization_estimate"].max()


@pytest.mark.parametrize("axis", [0, 2], ids=["in series", "side by side"])
def test_exact_layers_have_no_mesh_error(axis):
    data = block((8, 2, 8), lambda c: 1000 * 1.5 ** np.floor(c[:, axis]))
    if axis == 0:
        data = end_loaded(data, [1, 0, 0])
    else:
        data = stretched(data)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    turn *= np.linalg.det(turn)
    for name in {"mesh/nodes", "loads/forces", "supports/displacement"} & data.keys():
        data[name] = data[name] @ turn
    assert solved(data)[1]["discretization_estimate"] < 1e-5


@pytest.mark.parametrize("element", ["full", "enhanced"])
@pytest.mark.parametrize("cells", [(8, 1, 1), (32, 1, 1), (8, 2, 2)])
def test_mesh_error_of_a_beam(cells, element):
    def compliance(cells, element):
        data = end_loaded(block(cells, 1e6, 0.3), [0, 0, 1 / (cells[1] * cells[2])])
        data["mesh/nodes"] = data["mesh/nodes"] / cells * [8, 1, 1]
        results, told = solved(data, "--element", element)
        return results["element_energy"].sum(), told["discretization_estimate"]

    energy, estimate = compliance(cells, element)
    error = np.sqrt(abs(1 - energy / compliance((48, 6, 6), "enhanced")[0]))
    assert error / 2 < estimate < 2 * error


def test_fields_chooses_what_is_written():
    everything, _ = solved(FAULTS / "steel-in-resin.inp")
    others = {name for name in everything if name.startswith("mesh")} | {"samples", "error_bound"}
    results, told = solved(FAULTS / "steel-in-resin.inp", "--fields", "displacement, Element-Stress")
    assert results.keys() == others | {"displacement", "element_stress"}
    np.testing.assert_array_equal(results["element_stress"], everything["element_stress"])
    assert "max_displacement" in told and "max_von_mises" not in told
    assert exported().point_data.keys() == {"displacement", "node_id"}
    results, _ = solved(FAULTS / "steel-in-resin.inp", "--fields", "von_mises")
    assert results.keys() == others | {"von_mises", "discretization_estimate"}
    assert "did you mean 'stress'" in refusal("solve", FAULTS / "steel-in-resin.inp", "--fields", "stres")


def test_run_and_predict_are_surveyed():
    trained = summary("run", write(beam()), *TINY, "--fields", "von_mises")
    assert "stress" not in read("case.results.h5")
    assert trained["max_von_mises"] == read("case.results.h5")["von_mises"].max()
    predicted = summary("predict", "case.results.h5", "case.h5")
    assert predicted["max_von_mises"] == read("case.prediction.h5")["von_mises"].max()
    assert read("case.prediction.h5")["element_stress"].shape == (5, 12, 6)
    for told in (trained, predicted):
        assert told["discretization_estimate"] > 0 and told["max_displacement"] > 0 and told["reactions"]


def test_badly_shaped_element_and_lone_peak():
    data = end_loaded(block((4, 4, 4), poisson=0.3), [0, 0, 1e-3])
    assert not {"lone_peak", "least_scaled_jacobian"} & solved(data)[1].keys()

    corner = len(data["mesh/nodes"]) - 1
    poked = data | {"loads/forces": np.outer(np.arange(corner + 1) == corner, [1e-3] * 3)}
    assert solved(poked)[1]["lone_peak_at"]["element"] == 63
    assert "Lone peak          element 63" in fempinn("solve", "case.h5").stdout

    data["mesh/nodes"][corner] -= 0.48
    told = solved(data)[1]
    assert told["least_scaled_jacobian"] < 0.2 and told["least_scaled_jacobian_at"]["element"] == 63
    assert "element 63 at" in fempinn("solve", "case.h5").stdout


@pytest.mark.parametrize(
    ("name", "words"), [("gpa-for-mpa.inp", "100 long moves 379"), ("svk-squeezed.toml", "by 60%")]
)
def test_answer_outside_its_theory(name, words):
    (warning,) = outside_theory(solved(FAULTS / name)[1])
    assert words in warning


def test_no_false_alarm_of_theory():
    assert not outside_theory(solved(end_loaded(block((20, 1, 1), 2e5, 0.3), [0, 0, 5]))[1])
    moved = stretched(block((2, 1, 1)))
    moved["supports/displacement"] += 50
    assert not outside_theory(solved(moved)[1])
    squeezed = stretched(block((2, 1, 1)), strain=-0.3) | {"material@model": "st-venant-kirchhoff"}
    assert not outside_theory(solved(squeezed)[1])


def test_compressed_files_are_smaller_and_hold_the_same_numbers():
    write(beam((12, 10, 10)))
    for name, flags in (("plain", []), ("packed", ["--compress", "true"])):
        fempinn("import", "case.h5", f"{name}.h5", *flags)
        fempinn("solve", f"{name}.h5")
        fempinn("run", "case.h5", "--steps", 1, "-o", f"{name}.results.h5", *flags)
        fempinn("export", f"{name}.solution.h5", f"{name}.vtu")
    for kind in ("h5", "solution.h5", "results.h5"):
        plain, packed = (
            {key: values for key, values in read(f"{name}.{kind}").items() if not key.startswith("history")}
            for name in ("plain", "packed")
        )
        assert_same(packed, plain)
        assert Path(f"packed.{kind}").stat().st_size < 0.9 * Path(f"plain.{kind}").stat().st_size
    assert Path("packed.vtu").read_bytes() == Path("plain.vtu").read_bytes()
    fempinn("predict", "packed.results.h5", "packed.h5")
