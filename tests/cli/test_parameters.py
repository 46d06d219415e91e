"""Problems with parameters: expressions, outputs, reduced models, tables and calibration."""

from pathlib import Path

import meshio
import numpy as np
import pytest
from studies import OUTPUTS, STUDY, output, random_points, read_table, write_study, write_table
from support import fempinn, read, refusal, summary

BAR = """mesh = "block.inp"
[[material]]
young = 50
poisson = 0
[[support]]
on = { x = 0 }
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    study = write_study(folder=tmp_path_factory.mktemp("study"))
    report = summary("run", study)
    assert report["error_bound"] <= 0.0025 and report["solved_share"] == 0 and not report["warnings"]
    study.unlink()
    study.with_name("block.inp").unlink()
    return report["output"]


@pytest.mark.parametrize("cells", [(8,), (4,), (10,), (15, 20)])
def test_outputs_of_a_stretched_bar_are_exact(cells):
    text = BAR + '[parameters]\np = [1, 9]\ngrow = [0, 1]\n[shape]\ndisplacement = ["grow * x", "grow * y", 0]\n'
    text += '[[load]]\non = { x = 6 }\npressure = "-p"\n'
    text += output("marker", "ux", "at = [2.3, 0.4, 1.9]") + output("end", "ux", 'on = { x = 6 }\nreduce = "mean"')
    text += output("area", "1", 'on = { x = 6 }\nreduce = "integral"') + output("held", "rx", 'reduce = "sum"')
    text += output("energy", "sxx^2 / 100", 'on = { x = [0, 3] }\nreduce = "integral"')
    write_study(text, cells)
    p, scale = np.array([2.0, 5.0]), np.array([1.0, 1.5])
    fempinn("solve", "study.toml", "--points", write_table({"grow": scale - 1, "p": p}))
    answers = read_table("points.solution.csv")
    expected = {"marker": 2.3 * scale * p / 50, "end": 6 * scale * p / 50, "area": 4 * scale, "held": -4 * scale * p}
    for name, values in (expected | {"energy": 12 * scale**2 * p**2 / 100, "solved": 1}).items():
        np.testing.assert_allclose(answers[name], values, rtol=1e-6, err_msg=name)


def test_loads_that_depend_on_position_are_integrated():
    loads = '[[load]]\non = { z = 2 }\npressure = "x^2"\n[[load]]\nbody_force = ["x * y", 0, 0]\n'
    write_study(BAR + loads + '[[load]]\non = { x = 6 }\ntraction = [0, "z", 0]\n')
    np.testing.assert_allclose(summary("solve", "study.toml")["total_load"], [72, 4, -144], rtol=1e-12)


def test_a_problem_with_outputs_alone_is_one_point():
    write_study(BAR + "[[load]]\non = { x = 6 }\nforce = [8, 0, 0]\n" + output("end", "ux", 'reduce = "max"'))
    fempinn("solve", "study.toml")
    np.testing.assert_allclose(read("study.solution.h5")["outputs/end"], [0.24], rtol=1e-7)


@pytest.mark.parametrize(
    ("cells", "element"), [((8,), "full"), ((8,), "enhanced"), ((4,), "enhanced"), ((20,), "reduced")]
)
@pytest.mark.parametrize("tolerance", [0.1, 1e-3])
def test_the_bound_holds_and_is_tight(cells, element, tolerance):
    write_study(STUDY + f'[settings]\nelement = "{element}"\n', cells)
    fempinn("run", "study.toml", "--tolerance", tolerance)
    write_table(random_points(8, seed=cells[0]))
    fempinn("predict", "study.results.h5", "points.csv")
    fempinn("predict", "study.results.h5", "points.csv", "-o", "fields.h5")
    fempinn("solve", "study.toml", "--points", "points.csv", "-o", "exact.h5", "--tolerance", 1e-10)
    table, fields, exact = read_table("points.prediction.csv"), read("fields.h5"), read("exact.h5")
    assert not table["solved"].any() and not fields["solved"].any() and (table["error_bound"] <= tolerance).all()
    for name in OUTPUTS:
        largest = np.abs(exact[f"outputs/{name}"]).max()
        np.testing.assert_allclose(table[name], fields[f"outputs/{name}"], atol=1e-7 * largest, err_msg=name)
        np.testing.assert_allclose(table[name], exact[f"outputs/{name}"], atol=tolerance * largest, err_msg=name)
    if cells == (4,):
        return  # The results lack the nodes on the edges, which the energy needs.

    def energy(displacement, force):
        return (displacement * force).sum(axis=(1, 2))

    misses = [fields[name] - exact[name] for name in ("displacement", "internal_force")]
    error = np.sqrt(energy(*misses) / energy(exact["displacement"], exact["internal_force"]))
    assert (error <= fields["error_bound"]).all() and (fields["error_bound"] <= table["error_bound"]).all()
    assert (table["error_bound"] < 5 * error).all()


def test_the_solver_takes_what_the_model_cannot(model):
    points = random_points(3) | {"fx": np.array([0.5, 7, -0.5])}
    report = summary("predict", model, write_table(points))
    assert report["solved_samples"] == 1 and read_table(report["output"])["solved"].tolist() == [0, 1, 0]
    assert summary("predict", model, "points.csv", "--tolerance", "inf")["solved_samples"] == 0
    assert summary("predict", model, "points.csv", "--tolerance", 1e-7)["solved_samples"] == 3
    assert sorted(path.name for path in Path().iterdir()) == ["points.csv", "points.prediction.csv"]
    fempinn("predict", model, "points.csv", "-o", "mixed.h5", "--fields", "reaction")
    mixed = read("mixed.h5")
    assert mixed["solved"].tolist() == [0, 1, 0] and "stress" not in mixed
    np.testing.assert_allclose(mixed["outputs/sag"], read_table(report["output"])["sag"], rtol=0.01)


def test_answers_do_not_depend_on_the_threads(model):
    write_table(random_points(500))
    for threads in (1, 2):
        fempinn("predict", model, "points.csv", "-o", f"{threads}.csv", "--threads", threads)
    text = Path("1.csv").read_text()
    assert text == Path("2.csv").read_text()
    assert text.startswith("E,soft,fx,fz,lift,sag,travel,peak,'=held,error_bound,solved\n")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffLIFT;fz;fx;Soft;e\r\n0,025;-1,5;0;20;150\r\n;;;;\r\n",
        'Loads of the E series\n\n"E"\t"soft"\t"fx"\t"fz"\t"lift"\n150\t20\t0\t-1.5\t2.5e-2',
        "sep=,\r,E, soft, fx, fz, lift,\rfirst,150, 20, 0, \u22121.5, 0.025,\r\r",
        "# E soft fx fz lift\n  1.5e2   20 0 -1.5 0.025\n",
        'E,soft,fx,fz,lift,sag\n150,20,0,"-1,5","0,025",\n',
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(model, text):
    Path("points.csv").write_bytes(text.encode())
    answers = read_table(summary("predict", model, "points.csv")["output"])
    assert [answers[name].tolist() for name in ("E", "soft", "fx", "fz", "lift")] == [[150], [20], [0], [-1.5], [0.025]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("E,soft,fx,fz\n1,2,3,4\n", "no column for 'lift'"),
        ("E,sofr,fx,fz,lift\n1,2,3,4,5\n", "line 1: unknown column 'sofr'; did you mean 'soft'?"),
        ("E,soft,fx,fz,lift\n150,20,0,,0\n", "line 2: 'fz' needs a finite number"),
        ("E,soft,fx,fz,lift\n150,20,0,-1,5,0\n", "line 2: this row has 6 cells"),
        ("E\tsoft\tfx\tfz\tlift\n1,500\t20\t0\t0\t0\n", "line 2: a comma before three digits"),
        ("E;soft;fx;fz;lift\n1.500;20;0;0;0\n", "line 2: a point before three digits"),
        ("E,soft,fx,fz,lift\n150,20,0,0,0\n0,0,0,0,0\n", "point 2 (E = 0"),
        ("E;soft;fx;fz;lift\n1.500;20;0,5;0;0\n", "both points and commas"),
        ("E,soft,fx,fz,lift\n150,20,1-2,0,0\n", "'fx' must be a number"),
        ("E,soft,fx,fz,lift\n", "no row"),
        ("E,soft,fx,fz,lift\n150,20,0,0,0\n-150,20,0,0,0\n", "point 2 (E = -150"),
    ],
)
def test_a_bad_table_is_refused(model, text, message):
    Path("points.csv").write_text(text)
    assert message in refusal("predict", model, "points.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"soft + 0.01 * E"', '"soft + sofr"', "line 13: 'young' must be a finite number or an expression"),
        ('"soft + 0.01 * E"', '"400 - E"', None),
        ('"soft + 0.01 * E"', '"E - 50 * x"', "must not be negative"),
        ('"soft + 0.01 * E"', '"lift"', "falls to zero within the ranges, at E = "),
        ('["fx", 0.1, 0]', '["1 / lift", 0.1, 0]', '"1 / lift" gives infinity'),
        ('["fx", 0.1, 0]', '["x", 0, 0]', "a force is a total"),
        ("[3.3, 0.7, 1.6]", "[3.3, 0.7, 2.6]", "outside the mesh"),
        ("lift = [0, 0.05]", "lift = [0, 0.05]\nx = [0, 1]", "'x' already has a meaning"),
        ("[2, 200]", "[0, 200]", "must be positive"),
        ('name = "peak"', 'name = "FX"', "already called"),
        ("on = { x = 6, z = 0 }", "on = { z = 0 }", "supports conflict"),
    ],
)
def test_a_problem_that_cannot_be_reduced_is_refused(old, new, message):
    write_study(STUDY.replace(old, new))
    if message:
        assert message in refusal("run", "study.toml")
    else:
        assert summary("run", "study.toml")["solved_share"] == 0


def test_a_shape_that_inverts_an_element_names_its_point():
    text = BAR + '[parameters]\ncut = [0, 3]\n[shape]\ndisplacement = ["-cut * max(x - 5, 0)", 0, 0]\n'
    write_study(text + "[[load]]\non = { x = 6 }\nforce = [1, 0, 0]\n")
    assert "point 2 (cut = 2)" in refusal("solve", "study.toml", "--points", write_table({"cut": [0.5, 2]}))
    assert "--points" in refusal("solve", "study.toml")
    assert "a point within the ranges (cut = " in refusal("run", "study.toml")


def test_training_that_ends_early_says_so():
    report = summary("run", write_study(), "--steps", 2)
    assert report["modes"] == 3 and "will go to the solver" in report["warnings"][0]
    answers = read_table(summary("predict", report["output"], write_table(random_points(4)))["output"])
    assert answers["solved"].all() and (answers["error_bound"] <= 0.01).all()


def test_calibration_finds_the_moduli_within_their_errors(model):
    points = random_points(12) | {"E": np.full(12, 240.0), "soft": np.full(12, 13.0)}
    fempinn("solve", write_study(), "--points", write_table(points), "-o", "exact.csv")
    exact, random = read_table("exact.csv"), np.random.default_rng(1)
    measured = {name: exact[name] + 0.005 * exact[name].std() * random.normal(size=12) for name in ("sag", "travel")}
    known = {name: points[name] for name in ("fx", "fz", "lift")}
    for source in (model, "study.toml"):
        fits = summary("calibrate", source, write_table(known | measured))["parameters"]
        for name in ("E", "soft"):
            truth = points[name][0]
            assert abs(fits[name]["value"] - truth) < 4 * fits[name]["standard_error"] < 0.2 * truth


def test_a_crude_model_does_not_calibrate_to_a_wrong_value_with_a_small_error():
    points = random_points(4) | {"E": np.full(4, 240.0), "soft": np.full(4, 13.0)}
    fempinn("solve", write_study(), "--points", write_table(points), "-o", "exact.csv")
    fempinn("run", "study.toml", "--tolerance", 0.3, "-o", "crude.h5")
    exact = read_table("exact.csv")
    table = write_table({name: exact[name] for name in ("E", "fx", "fz", "lift", "sag")})
    fit = summary("calibrate", "crude.h5", table)["parameters"]["soft"]
    assert abs(fit["value"] - 13) < 3 * fit["standard_error"] + 1e-5 < 0.5


@pytest.mark.parametrize("is_relative", [True, False])
def test_calibration_weighs_measurements_by_the_kind_of_their_noise(is_relative):
    text = (
        BAR.replace("50", '"E"') + '[parameters]\nE = [20, 90]\np = [0, 9]\n[[load]]\non = { x = 6 }\npressure = "-p"\n'
    )
    write_study(text + output("near", "ux", "at = [0.05, 1, 1]") + output("far", "ux", "at = [6, 1, 1]"))
    p, random = np.geomspace(1e-6 if is_relative else 8, 9, 40), np.random.default_rng(2)
    exact = np.outer([0.05, 6], p) / 50
    noise = 0.01 * (exact if is_relative else exact.max())
    near, far = exact + noise * random.normal(size=exact.shape)
    fit = summary("calibrate", "study.toml", write_table({"p": p, "near": near, "far": far}))["parameters"]["E"]
    least_error = 50 / np.linalg.norm(exact / noise)
    assert fit["standard_error"] == pytest.approx(least_error, rel=0.4) and abs(fit["value"] - 50) < 4 * least_error


def test_calibration_says_what_the_data_do_not_determine(model):
    # The supports' total reaction is six times the traction, whatever else the problem has.
    fits = summary("calibrate", model, write_table({"lift": [0, 0.01, 0.02], "'=held": [9.0] * 3}))["parameters"]
    assert fits["fz"]["value"] == pytest.approx(-1.5, rel=0.01) and fits["fz"]["standard_error"] is not None
    assert [fits[name]["standard_error"] for name in ("E", "soft", "fx")] == [None] * 3


def test_a_network_that_cannot_pay_says_so_before_it_trains():
    for contrast, cannot_pay in ((1.1, True), (4, False)):
        family = f"[family]\nsamples = 6\nload_variation = 0.5\nstiffness_contrast = {contrast}\n"
        write_study(BAR + "[[load]]\non = { x = 6 }\nforce = [0, 0, 1]\n" + family)
        assert any("never pay" in note for note in summary("run", "study.toml", "--steps", 1)["notes"]) == cannot_pay


@pytest.mark.parametrize("cells", [(8,), (4,), (15, 20)])
@pytest.mark.parametrize(("soft", "shape"), [(2, ""), (0, ""), (2, '[shape]\ndisplacement = [0, "pull * y", 0]\n')])
def test_outputs_take_each_material_s_own_stress_and_integrate_products(cells, soft, shape):
    text = (
        BAR + f"[[material]]\nregion = {{ z = [1, 2] }}\nyoung = {soft}\npoisson = 0\n[parameters]\npull = [0, 0.1]\n"
    )
    text += '[[support]]\non = { x = 6 }\ncomponents = "x"\ndisplacement = "6 * pull"\n' + shape
    upper = "on = { z = [1, 2] }\nreduce = "
    text += output("peak", "von_mises", upper + '"max"') + output("mean", "sxx", upper + '"mean"')
    text += output("inside", "sxx", "at = [2.3, 0.4, 1.2]") + output("square", "(z - 1)^2", 'reduce = "integral"')
    write_study(text + output("moment", "sxx * (z - 1)", 'on = { x = 6 }\nreduce = "integral"'), cells)
    write_table({"pull": [0.08]})
    width, own = 2.16 if shape else 2, 0.08 * soft
    expected = {"peak": own, "mean": own, "inside": own, "square": 4 * width, "moment": width * (own - 4) / 2}
    fempinn("run", "study.toml")
    for command in (["solve", "study.toml", "--points"], ["predict", "study.results.h5"]):
        answers = read_table(summary(*command, "points.csv")["output"])
        for name, value in expected.items():
            np.testing.assert_allclose(answers[name], value, rtol=1e-3, atol=1e-9, err_msg=name)


def test_an_export_has_the_shape_of_its_point():
    text = BAR + '[parameters]\ngrow = [0, 1]\n[shape]\ndisplacement = ["grow * x", 0, 0]\n'
    write_study(text + "[[load]]\non = { x = 6 }\nforce = [1, 0, 0]\n")
    fempinn("solve", "study.toml", "--points", write_table({"grow": [0, 0.5]}), "-o", "fields.h5")
    fempinn("export", "fields.h5", "long.vtu", "--sample", 1)
    assert meshio.read("long.vtu").points[:, 0].max() == 9


def test_calibration_leaves_out_an_output_that_is_always_zero(model):
    points = random_points(6) | {"E": np.full(6, 240.0), "fz": np.zeros(6)}
    fempinn("solve", write_study(), "--points", write_table(points), "-o", "exact.csv")
    exact = read_table("exact.csv")
    table = {name: exact[name] for name in ("soft", "fx", "fz", "lift", "travel")} | {"'=held": exact["=held"]}
    report = summary("calibrate", model, write_table(table))
    assert (
        report["parameters"]["E"]["value"] == pytest.approx(240, rel=0.01) and "=held is zero" in report["warnings"][0]
    )
