"""Reduced models of problems that are not affine, beside the solver."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from problems import ROLLERS
from solid_blocks import deck_of, solid_block
from studies import (
    HEATED,
    LINEAR,
    OUTPUTS,
    RUBBER,
    SHAPE,
    STUDY,
    output,
    random_points,
    read_table,
    write_study,
    write_table,
)
from support import FEMPINN, fempinn, read, refusal, summary


def beside_the_solver(points, tolerance, *flags):
    """Checks the outputs, and returns the estimates with the true errors in the energy norm."""
    write_table(points)
    fempinn("predict", "study.results.h5", "points.csv", *flags)
    fempinn("predict", "study.results.h5", "points.csv", "-o", "fields.h5", *flags)
    fempinn("solve", "study.toml", "--points", "points.csv", "-o", "exact.h5")
    table, fields, exact = read_table("points.prediction.csv"), read("fields.h5"), read("exact.h5")
    assert table["solved"].mean() <= 0.1 and (table["error_estimate"] <= tolerance).all()
    for name in (key.removeprefix("outputs/") for key in exact if key.startswith("outputs/")):
        largest = np.abs(exact[f"outputs/{name}"]).max()
        np.testing.assert_allclose(table[name], exact[f"outputs/{name}"], atol=tolerance * largest, err_msg=name)
    works = [
        (
            (fields["displacement"] * k - exact["displacement"])
            * (fields["internal_force"] * k - exact["internal_force"])
        )
        for k in (1, 0)
    ]
    errors = np.sqrt(np.abs(works[0].sum(axis=(1, 2))) / works[1].sum(axis=(1, 2)))
    return table["error_estimate"][table["solved"] == 0], errors[table["solved"] == 0]


@pytest.mark.parametrize("cells", [(8,), (4,), (15, 20)])
@pytest.mark.parametrize("kind", LINEAR)
def test_a_linear_model_meets_its_tolerance_and_knows_its_error(kind, cells):
    points = random_points(20, seed=cells[0]) | {"soft": np.geomspace(20, 200, 20)}
    report = summary("run", write_study(LINEAR[kind].replace("[2, 200]", "[20, 200]"), cells))
    assert report["solved_share"] <= 0.02 and "error_bound" not in report and not report["warnings"]
    estimates, errors = beside_the_solver(points, 0.01)
    if cells != (4,):  # Its results lack the nodes on the edges, which the energy needs.
        assert (errors < 0.01).all() and np.mean(errors < 3 * estimates) >= 0.9


@pytest.mark.parametrize(("cells", "element"), [((8,), "full"), ((8,), "enhanced"), ((10,), "full")])
def test_a_model_at_large_deformation_meets_its_tolerance_and_knows_its_error(cells, element):
    write_study(RUBBER + f'[settings]\nelement = "{element}"\n', cells)
    assert summary("run", "study.toml", "--tolerance", 0.02, "--steps", 150)["solved_share"] <= 0.02
    estimates, errors = beside_the_solver(random_points(20) | {"soft": np.geomspace(20, 200, 20)}, 0.02)
    assert (errors < 0.02).all() and np.mean((errors < 3 * estimates) & (estimates < 5 * errors)) >= 0.85


@pytest.mark.parametrize(
    ("kind", "cells"), [*((kind, (8,)) for kind in HEATED), ("given temperatures", (4,)), ("linear heat first", (6,))]
)
def test_a_model_takes_thermal_strain_and_laws_of_the_temperature(kind, cells):
    report = summary("run", write_study(HEATED[kind], cells))
    assert report["solved_share"] <= 0.02 and "error_bound" not in report and not report["warnings"]
    write_table(random_points(12) | {"soft": np.geomspace(20, 200, 12)})
    fempinn("predict", "study.results.h5", "points.csv")
    fempinn("predict", "study.results.h5", "points.csv", "-o", "fields.h5")
    fempinn("solve", "study.toml", "--points", "points.csv", "-o", "exact.h5")
    table, fields, exact = read_table("points.prediction.csv"), read("fields.h5"), read("exact.h5")
    assert table["solved"].mean() <= 0.1 and (table["error_estimate"] <= 0.01).all()
    for path in (key for key in exact if key.startswith("outputs/") or key in ("stress", "heat_flux")):
        found = table[path.removeprefix("outputs/")] if path.startswith("outputs/") else fields[path]
        np.testing.assert_allclose(found, exact[path], atol=0.01 * np.abs(exact[path]).max(), err_msg=path)


def test_a_model_of_a_body_that_expands_almost_freely_has_the_small_stress():
    text = 'mesh = "block.inp"\n[parameters]\nwarm = [80, 120]\nbend = [1, 4]\n'
    text += '[[material]]\nyoung = 100\npoisson = 0.3\nexpansion = 1e-4\n[[load]]\ntemperature = "warm + bend * z^2"\n'
    fempinn("run", write_study(text + ROLLERS + output("peak", "von_mises", 'reduce = "max"')))
    write_table({"warm": [80, 119], "bend": [3, 1.1]})
    fempinn("predict", "study.results.h5", "points.csv")
    fempinn("solve", "study.toml", "--points", "points.csv", "-o", "exact.csv")
    table = read_table("points.prediction.csv")
    assert not table["solved"].any()
    np.testing.assert_allclose(table["peak"], read_table("exact.csv")["peak"], rtol=0.01)


def test_plasticity_is_left_to_the_solver_whose_errors_are_then_estimates():
    study = write_study(STUDY.replace("poisson = 0.4", "poisson = 0.4\nyield_stress = 1e3"))
    assert "plasticity" in refusal("run", study)
    fempinn("solve", study, "--points", write_table(random_points(1)), "-o", "exact.csv")
    assert "error_estimate" in read_table("exact.csv")


def test_the_network_learns_from_the_equations_and_repeats_on_any_threads():
    write_study(RUBBER + '[settings]\nelement = "full"\ntolerance = 0.05\n')
    write_table(random_points(40) | {"soft": np.geomspace(20, 200, 40)})
    answers = {}
    for steps, threads, tolerance in ((0, 2, 0.05), (5, 2, "inf"), (400, 2, "inf"), (400, 1, "inf"), (400, 1, 0.05)):
        model = f"{steps}-{threads}.h5"
        if not Path(model).exists():
            fempinn("run", "study.toml", "-o", model, "--steps", steps, "--threads", threads)
        fempinn("predict", model, "points.csv", "--tolerance", tolerance, "--threads", threads)
        answers[steps, threads, tolerance] = read_table("points.prediction.csv")
    untrained, trained = (answers[steps, 2, "inf"]["error_estimate"].mean() for steps in (5, 400))
    assert trained < 0.1 and trained < untrained / 5
    for name in OUTPUTS:
        np.testing.assert_array_equal(answers[400, 1, "inf"][name], answers[400, 2, "inf"][name])
        alone = answers[0, 2, 0.05][name]
        np.testing.assert_allclose(answers[400, 1, 0.05][name], alone, atol=0.01 * np.abs(alone).max(), err_msg=name)


def test_a_slender_beam_bends_far_and_rests_under_no_load():
    Path("block.inp").write_text(deck_of(*solid_block((8,), (20, 1, 1))))
    text = 'mesh = "block.inp"\n[parameters]\nfy = [-3, 3]\nfz = [0, 6]\n[[support]]\non = { x = 0 }\n'
    text += '[[material]]\nmodel = "neo-hookean"\nyoung = 1e4\npoisson = 0.3\n'
    text += '[[load]]\non = { x = 20 }\nforce = [0, "fy", "fz"]\n' + output("tip", "uz", "at = [20, 0.5, 0.5]")
    Path("study.toml").write_text(text + output("root", "sxx", 'on = { x = 0 }\nreduce = "max"'))
    assert summary("run", "study.toml")["solved_share"] <= 0.02
    write_table({"fy": [0, 0, 2.5, -1], "fz": [0, 6, 1, 4]})
    answers = read_table(summary("predict", "study.results.h5", "points.csv")["output"])
    exact = read_table(summary("solve", "study.toml", "--points", "points.csv")["output"])
    assert not answers["solved"].any() and answers["tip"][0] == 0 and exact["tip"][1] > 10
    for name in ("tip", "root"):
        np.testing.assert_allclose(answers[name], exact[name], rtol=0.01, atol=1e-9)
    measured = write_table({"fy": exact["fy"][2:3], "tip": exact["tip"][2:3]})
    assert summary("calibrate", "study.results.h5", measured)["parameters"]["fz"]["value"] == pytest.approx(1, rel=2e-5)


def test_an_estimate_is_never_trusted_outside_the_ranges():
    fempinn("run", write_study(LINEAR["a shape"]), "--tolerance", 0.05)
    write_table(random_points(2) | {"fx": np.array([0.5, 1.5])})
    answers = read_table(summary("predict", "study.results.h5", "points.csv", "--tolerance", "inf")["output"])
    assert answers["solved"].tolist() == [0, 1]
    write_table(random_points(2) | {"fx": np.array([0.5, -4])})
    assert "point 2 (" in refusal("predict", "study.results.h5", "points.csv")


def test_a_shape_at_large_deformation_is_left_to_the_solver():
    assert "fempinn solve PROBLEM --points" in refusal("run", write_study(RUBBER + SHAPE))


def kill_a_run(flags, journal):
    with subprocess.Popen([FEMPINN, *flags, "-o", "again.h5"], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not (journal.exists() and journal.stat().st_size > 100_000):
            time.sleep(0.0005)
        run.kill()
    journal.write_bytes(journal.read_bytes()[:-5])


@pytest.mark.parametrize("is_given", [True, False], ids=["a given temperature", "a heat source"])
def test_the_solves_of_a_killed_run_are_not_used_for_other_temperatures(is_given):
    text = 'mesh = "block.inp"\n[parameters]\nwarm = [80, 120]\nratio = [0.1, 0.4]\n'
    text += '[[material]]\nyoung = 100\npoisson = "ratio"\nexpansion = 1e-4\n'
    heat = 'conductivity = 1\n[[support]]\non = { x = "min" }\ntemperature = 0\n[[load]]\nsource = "warm * z^2"\n'
    text += '[[load]]\ntemperature = "warm * z^2"\n' if is_given else heat
    text += ROLLERS + output("peak", "von_mises", 'reduce = "max"')
    flags = ["run", write_study(text, (20,))]
    for power, resumes in (("z^2", True), ("z^3", False)):
        kill_a_run(flags, Path("again.solves"))
        Path("study.toml").write_text(text.replace("z^2", power))
        assert any("going on from" in note for note in summary(*flags, "-o", "again.h5")["notes"]) == resumes


@pytest.mark.parametrize("text", [STUDY, LINEAR["a shape"]], ids=["affine", "shape"])
def test_a_run_that_was_killed_goes_on_from_its_solves(text):
    write_study(text, (20,))
    flags, journal = ["run", "study.toml", "--tolerance", "0.002"], Path("again.solves")
    fempinn(*flags, "-o", "whole.h5")

    kill_a_run(flags, journal)
    assert any("going on from" in note for note in summary(*flags, "-o", "again.h5")["notes"])
    whole, again = read("whole.h5"), read("again.h5")
    modes = next(name for name in whole if name.endswith("modes"))
    np.testing.assert_array_equal(again[modes], whole[modes])
    assert not journal.exists()

    kill_a_run(flags, journal)
    Path("study.toml").write_text(text.replace("0.1, 0]", "0.2, 0]"))
    assert not any("going on from" in note for note in summary(*flags, "-o", "again.h5")["notes"])
    journal.write_text("my notes")
    assert "is in the way" in refusal(*flags, "-o", "again.h5") and journal.read_text() == "my notes"
