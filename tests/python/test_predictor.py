import pickle

import numpy as np
import pytest
from solid_blocks import solid_block
from studies import OUTPUTS, RANGES, STUDY, random_points, write_study

import fempinn


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(folder=tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def trained(study):
    return fempinn.run(study)


def test_a_predictor_broadcasts_and_agrees_with_the_solver(study, trained):
    predictor = fempinn.Predictor(pickle.loads(pickle.dumps(trained)))
    assert predictor.parameters == RANGES and predictor.outputs == OUTPUTS
    assert trained.summary["modes"] > 0 and trained.model.settings["tolerance"] == 0.01
    point = {"e": [[120], [280]], "soft": [3, 30, 190], "fx": 0.3, "fz": -1, "lift": 0.01}
    answers, exact = predictor(**point), fempinn.Predictor(study)(**point)
    assert answers["sag"].shape == (2, 3) and not answers["solved"].any() and exact["solved"].all()
    for name in OUTPUTS:
        np.testing.assert_allclose(answers[name], exact[name], atol=0.005 * np.abs(exact[name]).max())


def test_derivatives_match_differences_of_the_solver(study, trained):
    points, solver = random_points(3), fempinn.Predictor(study, tolerance=1e-10)
    slopes = fempinn.Predictor(trained).derivatives(**points)
    for name, (low, high) in RANGES.items():
        step = 1e-4 * (high - low)
        below, above = (solver(**points | {name: points[name] + side})["sag"] for side in (-step, step))
        expected = (above - below) / (2 * step)
        np.testing.assert_allclose(slopes["sag"][name], expected, atol=0.01 * np.abs(expected).max(), err_msg=name)


def test_fields_come_with_their_parameters_and_outputs(trained, tmp_path):
    points = random_points(2)
    answers = fempinn.Predictor(trained).write_fields(tmp_path / "fields.h5", **points)
    results = fempinn.read_results(tmp_path / "fields.h5")
    np.testing.assert_array_equal(results.parameters["soft"], points["soft"])
    np.testing.assert_array_equal(results.outputs["peak"], answers["peak"])
    np.testing.assert_allclose(results.von_mises.max(axis=1), answers["peak"], rtol=1e-15)


def test_wrong_parameters_are_named(study, trained):
    predictor, point = fempinn.Predictor(trained), random_points(1)
    for given, message in (({"fy": 1}, "no parameter 'fy'"), ({"fx": np.nan}, "fx is not finite")):
        with pytest.raises(fempinn.InputError, match=message):
            predictor(**point | given)
    with pytest.raises(fempinn.InputError, match="have none: soft, fx, fz, lift"):
        predictor(E=1)
    with pytest.raises(fempinn.InputError, match="contradicts the model"):
        fempinn.Predictor(trained, element="bbar")
    with pytest.raises(fempinn.InputError, match=r"fempinn\.Predictor"):
        fempinn.predict(trained, study)


def test_a_problem_can_be_built_from_arrays():
    nodes, rows = solid_block((8,), (4, 1, 1))
    mesh = fempinn.Mesh(nodes, rows, index_base=0, node_sets={"end": np.flatnonzero(np.asarray(nodes)[:, 0] == 4)})
    tables = {
        "parameters": {"E": np.array([10, 90]), "pull": (0, 2), "grow": [0, 1]},
        "shape": {"displacement": ["grow * x", 0, 0]},
        "material": [{"young": "E", "poisson": 0}],
        "support": [{"on": {"x": 0}}],
        "load": [{"on": "end", "traction": ["pull", 0, 0]}],
        "output": [{"name": 'the "end" \u0394', "value": "ux", "on": "end", "reduce": "mean"}],
    }
    problem = fempinn.Problem(mesh, **tables)
    assert fempinn.plan(problem)["predicted_peak_bytes"] > 0
    for source, is_solved in ((problem, True), (fempinn.run(problem), False)):
        answers = fempinn.Predictor(source)(E=50, pull=[1, 2], grow=0.5)
        np.testing.assert_allclose(answers['the "end" \u0394'], [0.12, 0.24], rtol=1e-3)
        assert answers["solved"].tolist() == [is_solved] * 2
    with pytest.raises(fempinn.InputError, match=r"the problem, line \d+: .*no group or set named 'tip'"):
        fempinn.run(fempinn.Problem(mesh, **tables | {"support": [{"on": "tip"}]}))


@pytest.mark.parametrize(
    "change", [("poisson = 0.4", 'poisson = "0.25 + 4 * lift"'), ("poisson", 'model = "neo-hookean"\npoisson')]
)
def test_derivatives_of_a_sampled_model_match_those_of_the_solver(change, tmp_path):
    study = write_study(STUDY.replace(*change).replace("[2, 200]", "[20, 200]"), folder=tmp_path)
    points = random_points(3) | {"soft": np.array([25, 60, 150])}
    slopes = fempinn.Predictor(fempinn.run(study)).derivatives(**points)["sag"]
    for name, expected in fempinn.Predictor(study).derivatives(**points)["sag"].items():
        np.testing.assert_allclose(slopes[name], expected, atol=0.01 * np.abs(expected).max(), err_msg=name)
