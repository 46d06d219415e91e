import pickle

import numpy as np
import pytest
from studies import OUTPUTS, RANGES, random_points, write_study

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
    np.testing.assert_array_equal(results.von_mises.max(axis=1), answers["peak"])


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
