"""Each law against a closed form or a published benchmark."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import ROLLERS, node_at, plane_block, pull, solve, write_block, write_plane, write_problem, write_solids
from solid_blocks import BLOCKS, solid_block
from support import fempinn, read, refusal, summary

STEEL = "[[material]]\nyoung = 200e3\npoisson = 0.3\n"
HOT_END = "[[support]]\non = { x = 0 }\ntemperature = 20\n[[support]]\non = { x = 1 }\ntemperature = 120\n"
BENT = "[[support]]\non = { x = 0 }\n[[load]]\non = { x = 1 }\ntraction = [0.1, 0, 0.1]\n"


@pytest.mark.parametrize("cell", [3, 4, 6, 8])
def test_nafems_t4(cell):
    points, rows = plane_block(cell, (24, 40))
    write_plane(points / 40, rows)
    results = solve("""[[material]]\nconductivity = 52\n[[support]]\non = { y = 0 }\ntemperature = 100
        [[load]]\non = [{ x = "max" }, { y = "max" }]\nfilm = 750\nambient = 0""")
    assert results["temperature"][node_at(results, 0.6, 0.2)] == pytest.approx(18.3, rel=0.01)
    assert results["error_bound"] < 1e-6


def test_nafems_le11():
    """A sector of five degrees, whose second side has its support in local axes."""
    grid, rows = solid_block((20,), (16, 1, 96))
    across, around, up = (grid / (16, 1, 32)).T
    half = np.sqrt(0.5)

    def outline(radius, angle, corners):
        arc = radius * np.stack([np.cos(up * angle), np.sin(up * angle)])
        line = [(radius * np.cos(angle), radius * np.sin(angle)), *corners]
        return np.where(up <= 1, arc, [np.interp(up, [1, 2, 3], values) for values in zip(*line, strict=True)])

    inner, outer = outline(1, np.pi / 4, [(half, 1.39), (half, 1.79)]), outline(1.4, np.pi / 6, [(1, 1.39), (1, 1.79)])
    (radius, height), angle = inner + across * (outer - inner), np.radians(5) * around
    write_solids(np.stack([radius * np.cos(angle), radius * np.sin(angle), height], 1), rows, SIDE=around == 1)
    results = solve("""[[material]]\nyoung = 210e3\npoisson = 0.3\nexpansion = 2.3e-4
        [[support]]\non = [{ z = 0 }, { z = "max" }]\ncomponents = "z"\n[[support]]\non = { y = 0 }\ncomponents = "y"
        [[support]]\non = "SIDE"\ncomponents = "y"\naxes = [["x", "y", 0], ["-y", "x", 0]]
        [[load]]\ntemperature = "sqrt(x^2 + y^2) + z" """)
    assert results["stress"][node_at(results, 1, 0, 0), 2] == pytest.approx(-105, rel=0.01)


def test_a_thick_cylinder_collapses_within_one_percent_of_the_closed_form():
    grid, rows = plane_block(4, (12, 12))
    radius, angle = 1 + grid[:, 0] / 12, np.pi / 24 * grid[:, 1]
    write_plane(np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1), rows, BORE=grid[:, 0] == 0)
    text = f"""plane = "strain"\n{STEEL}yield_stress = 250
        [[support]]\non = {{ x = 0 }}\ncomponents = "x"\n[[support]]\non = {{ y = 0 }}\ncomponents = "y"
        [[load]]\non = "BORE"\npressure = {2 / np.sqrt(3) * 250 * np.log(2)}"""
    assert solve(text, "--load-factors", "0.99")["plastic_strain"].max() > 1e-3
    assert "load" in fempinn("solve", write_problem(text), "--load-factors", "1.01", status=1).stderr


@pytest.mark.parametrize("cells", BLOCKS, ids=str)
def test_heat_with_a_source_a_flux_and_a_film(cells):
    x = write_block(cells, (4, 2, 2))[:, 0]
    source = 0 if min(cells) < 8 else 8
    results = solve(f"""[[material]]\nconductivity = [2, 5, 7]\n[[load]]\nsource = {source}
        [[load]]\non = {{ x = 1 }}\nflux = 3\n[[load]]\non = {{ x = 0 }}\nfilm = 4\nambient = 10""")
    exact = 10 + (3 + source) / 4 + ((3 + source) * x - source * x**2 / 2) / 2
    assert_allclose(results["temperature"], exact, rtol=1e-7)


def test_a_conductivity_that_depends_on_the_temperature():
    x = write_block(cubes=(8, 1, 1))[:, 0]
    results = solve(f'[[material]]\nconductivity = "temperature"\n{HOT_END}')
    assert_allclose(results["temperature"], np.sqrt(400 + 14000 * x), rtol=1e-6)
    assert results["heat_reaction"][x == 1].sum() == pytest.approx(7000, rel=1e-6)


def test_heat_gives_the_thermal_strain():
    write_block((20,), (4, 1, 1))
    held = f'{ROLLERS}[[support]]\non = {{ x = 1 }}\ncomponents = "x"\n'
    material = f"{STEEL}expansion = 1e-5\nreference_temperature = 20\n"
    both = solve(f"{material}conductivity = 3\n{HOT_END}{held}")
    half = solve(f"{material}conductivity = 3\n{HOT_END}{held}[settings]\nload_factors = [1, 0.5]")
    assert_allclose(2 * half["stress"], both["stress"], atol=1e-4)
    given = solve(f'{material}{held}[[load]]\ntemperature = "20 + 100 * x"')
    assert_allclose(both["stress"], given["stress"], atol=1e-4)
    assert both["element_stress"][:, 0].mean() == pytest.approx(-100, rel=0.05)


@pytest.mark.parametrize("element", ["full", "incompatible", "enhanced"])
def test_a_turned_orthotropic_material_has_its_modulus(element):
    write_block()
    results = solve(
        f"""[[material]]\nyoung = [150, 10, 12]\npoisson = [0.3, 0.25, 0.4]\nshear = [5, 6, 4]
        orientation = [[0, 0, 1], [1, 0, 0]]\n{pull(0.01)}""",
        "--element",
        element,
    )
    assert_allclose(results["stress"], np.broadcast_to([0.1, 0, 0, 0, 0, 0], (27, 6)), atol=1e-8)
    assert_allclose(results["displacement"][node_at(results, 1, 1, 1)], [0.01, -0.004, -0.0002], rtol=1e-6)


@pytest.mark.parametrize(("hardening", "peak"), [("2000", (250 + 20) / 1.01), ("[[260, 0.001], [300, 0.002]]", 300)])
def test_plasticity_loads_and_unloads(hardening, peak):
    write_block()
    results = solve(
        f"{STEEL}yield_stress = 250\nhardening = {hardening}\n{pull(0.01)}[settings]\nload_factors = [1, 0.9]"
    )
    assert_allclose(results["steps/1/stress"][:, 0], peak, rtol=1e-6)
    assert_allclose(results["stress"][:, 0], peak - 200, rtol=1e-5)
    assert_allclose(results["plastic_strain"], 0.01 - peak / 200e3, rtol=1e-6)


@pytest.mark.parametrize(
    ("built_in", "energy"),
    [
        (
            'model = "mooney-rivlin"\nc10 = 0.4\nc01 = 0.1\nd1 = 0.02',
            "0.4 * (I1 * J^(-2/3) - 3) + 0.1 * (I2 * J^(-4/3) - 3) + 50 * (J - 1)^2",
        ),
        (
            'model = "yeoh"\nc10 = 0.4\nc20 = 0.05\nd1 = 0.1',
            "0.4 * (I1 * J^(-2/3) - 3) + 0.05 * (I1 * J^(-2/3) - 3)^2 + 10 * (J - 1)^2",
        ),
        ('model = "neo-hookean"\nyoung = 2.5\npoisson = 0.25', "(I1 - 3) / 2 - log(J) + log(J)^2 / 2"),
        (
            'model = "neo-hookean"\nyoung = 2.5\npoisson = 0.25',
            "(F11^2 + F12^2 + F13^2 + F21^2 + F22^2 + F23^2 + F31^2 + F32^2 + F33^2 - 3) / 2 - log(J) + log(J)^2 / 2",
        ),
    ],
)
def test_an_energy_expression_gives_the_built_in_answer(built_in, energy):
    write_block(cubes=(3, 2, 2))
    own, known = (
        solve(f"[[material]]\n{law}\n{BENT}", "--tolerance", 1e-11) for law in (f'energy = "{energy}"', built_in)
    )
    assert np.abs(known["displacement"]).max() > 0.1
    assert_allclose(own["displacement"], known["displacement"], atol=1e-9 * np.abs(known["displacement"]).max(), rtol=0)


@pytest.mark.parametrize(
    ("energy", "cause"), [("I1 - 3", "rest"), ("log(I1 - 4)", "NaN"), ("I1 * K", "'k' is unknown")]
)
def test_a_faulty_energy_is_refused(energy, cause):
    write_block()
    message = refusal("solve", write_problem(f'[[material]]\nenergy = "{energy}"\n{BENT}'))
    assert cause in message and "line" in message


def test_regions_have_their_own_laws():
    write_block(cubes=(2, 1, 1))
    results = solve(f"""[[material]]\nyoung = 100\npoisson = 0\nyield_stress = 1\nhardening = 25
        region = {{ x = [0, 0.5] }}
        [[material]]\nyoung = [50, 7, 8]\npoisson = [0, 0, 0]\nshear = [1e-7, 1e-7, 1e-7]
        {ROLLERS}[[load]]\non = {{ x = 1 }}\ntraction = [0.8, 0, 0]""")
    assert results["displacement"][:, 0].max() == pytest.approx(0.4 / 100 + 0.4 / 50)


@pytest.mark.parametrize("cell", [3, 4, 6, 8])
@pytest.mark.parametrize(("plane", "stiffening"), [("stress", 1), ("strain", 1 / 0.91)])
def test_plane_problems(cell, plane, stiffening):
    points, rows = plane_block(cell, (3, 2))
    write_plane(points, rows)
    results = solve(f"""plane = "{plane}"\nthickness = 0.1\n{STEEL}[[load]]\non = {{ x = 3 }}\nforce = [20, 0]
        [[support]]\non = {{ x = 0 }}\ncomponents = "x"\n[[support]]\non = {{ y = 0 }}\ncomponents = "y" """)
    assert_allclose(results["displacement"][: len(points), 0], points[:, 0] * 100 / 200e3 / stiffening, atol=1e-10)
    assert_allclose(results["stress"][:, 2], 0 if plane == "stress" else 30, atol=1e-4)


MODELS = {
    "heat": (
        """[[material]]\nconductivity = "k"\nregion = { x = [0, 0.5] }\n[[material]]\nconductivity = [1, 2, 3]
        [[support]]\non = { x = 0 }\ntemperature = 5\n[[load]]\non = { z = 1 }\nfilm = 2\nambient = "10 * q" """,
        "temperature",
    ),
    "film": (
        """[[material]]\nconductivity = 2\n[[load]]\nsource = "q"\n[[load]]\non = { z = 1 }\nfilm = "k"\nambient = 1""",
        "temperature",
    ),
    "anisotropy": (
        f"""[[material]]\nyoung = ["10 * k", 2, 2]\npoisson = [0.2, 0.2, 0.3]\nshear = [1, 1, 1]
        orientation = [[1, "q", 0], [0, 0, 1]]\n{BENT}""",
        "uz",
    ),
    "periodic": (
        """[[material]]\nyoung = "k"\npoisson = 0.3\nregion = { x = [0, 0.5], y = [0, 0.5] }
        [[material]]\nyoung = 1\npoisson = 0.3
        [[constraint]]\nperiodic = "xyz"\nstrain = ["q", 0, 0, 0.5, 0, 0]\n[[support]]\non = { x = 0, y = 0, z = 0 }""",
        "sxx",
    ),
    "expression": (f"""[[material]]\nenergy = "k * (I1 * J^(-2/3) - 3) + 5 * q * (J - 1)^2"\n{BENT}""", "uz"),
}


@pytest.mark.parametrize("name", MODELS)
def test_reduced_models_take_the_laws(name):
    write_block(cubes=(4, 2, 2))
    tables, value = MODELS[name]
    output = f'[[output]]\nname = "mean"\nvalue = "{value}"\non = {{ x = 1 }}\nreduce = "mean"'
    problem = write_problem(f"[parameters]\nk = [1, 3]\nq = [0.5, 1]\n{tables}\n{output}")
    fempinn("run", problem, "-o", "model.h5", "--device", "cpu", "--tolerance", 0.02)
    np.savetxt("points.csv", [[1.3, 0.9], [2.7, 0.6], [2, 0.75]], delimiter=",", header="k,q", comments="")
    fempinn("predict", "model.h5", "points.csv", "-o", "predicted.csv")
    fempinn("solve", problem, "--points", "points.csv", "-o", "solved.csv")
    predicted, solved = (np.genfromtxt(f"{name}.csv", delimiter=",", names=True) for name in ("predicted", "solved"))
    assert_allclose(predicted["mean"], solved["mean"], rtol=0.02)
    assert not predicted["solved"].any()


FAMILIES = {
    "temperature": "[[material]]\nconductivity = [1, 2, 3]\n[[support]]\non = { x = 0 }\ntemperature = 0\n"
    "[[load]]\nsource = 5\n",
    "displacement": f"[[material]]\nyoung = [9, 2, 2]\npoisson = [0.2, 0.2, 0.3]\nshear = [1, 1, 1]\n{BENT}",
}


@pytest.mark.parametrize("field", FAMILIES)
def test_the_energy_formulation_takes_heat_and_anisotropy(field):
    write_block(cubes=(4, 2, 2))
    problem = write_problem(f"{FAMILIES[field]}[family]\nsamples = 8\nstiffness_contrast = 4")
    fempinn("import", problem, "case.h5")
    assert (
        summary("run", "case.h5", "-o", "model.h5", *"--steps 5 --channels 4 --depth 1 --device cpu".split())["steps"]
        == 5
    )
    fempinn("predict", "model.h5", problem, "-o", "predicted.h5", "--tolerance", 1e-5)
    fempinn("solve", problem, "-o", "solved.h5")
    exact = read("solved.h5")[field]
    assert_allclose(read("predicted.h5")[field], exact, atol=1e-4 * np.abs(exact).max())


@pytest.mark.parametrize(
    ("material", "rest"),
    [
        ("young = 1\npoisson = 0.3", "[[load]]\nbody_force = [1, 0, 0]\n[[support]]\non = { x = 0 }"),
        ("conductivity = 1", "[[load]]\nsource = 1\n[[support]]\non = { x = 0 }\ntemperature = 0"),
    ],
)
def test_a_void_has_no_weight_and_gives_off_no_heat(material, rest):
    write_block(cubes=(3, 3, 3))
    void = "region = { x = [0.4, 0.6], y = [0.4, 0.6], z = [0.4, 0.6] }\n" + material.replace("= 1", "= 0")
    found = solve(f"[[material]]\n{material}\n[[material]]\n{void}\n{rest}")
    assert found["reaction" if "young" in material else "heat_reaction"].sum() == pytest.approx(-26 / 27)


@pytest.mark.parametrize(
    "text",
    [
        'young = "1 - temperature / 50"\npoisson = 0.3\nexpansion = 1e-5\n[[support]]\non = { x = 0 }\n'
        '[[load]]\ntemperature = "100 * x"',
        'conductivity = "1 + temperature / 250"\n[[support]]\non = { x = 0 }\ntemperature = -600\n'
        "[[support]]\non = { x = 1 }\ntemperature = 500",
    ],
)
def test_a_law_that_loses_its_meaning_at_the_temperatures_of_a_sample_is_named(text):
    write_block(cubes=(3, 1, 1))
    assert ", at a temperature of " in fempinn("solve", write_problem(f"[[material]]\n{text}"), status=1).stderr


def test_a_parameter_cannot_hide_the_field_of_temperature():
    write_block()
    text = "[parameters]\ntemperature = [0, 1]\n[[material]]\nconductivity = 1\n"
    text += "[[support]]\non = { x = 0 }\ntemperature = 1"
    assert "needs another name" in refusal("run", write_problem(text))
