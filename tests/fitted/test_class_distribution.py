import numpy as np
import pytest
from fake_posterior import fake_predictor
from numpy.testing import assert_allclose
from scipy import special

from credenet._errors import CredenetError
from credenet._fitted.distributions.classification import ClassDistribution
from credenet._model.likelihoods import Logistic, Softmax
from credenet.decision import adjust_priors

TRAIN, NEW = np.array([0.2, 0.3, 0.5]), np.array([0.7, 0.2, 0.1])


def distribution(outputs, *priors):
    predictor, table = fake_predictor(outputs)
    likelihood = Logistic() if len(outputs) == 1 else Softmax(len(outputs))
    return ClassDistribution(predictor, likelihood, table, *priors)


def test_probabilities_and_intervals_come_from_the_members(rng):
    outputs = rng.normal(size=(3, 70, 1, 2100))
    draws = special.softmax(outputs[:, :, 0], axis=0).transpose(1, 2, 0)
    d = distribution(outputs)
    d.proba[:] = 0
    assert_allclose(d.proba, draws.mean(axis=0))
    assert_allclose(d.interval(0.8), np.quantile(draws, [0.1, 0.9], axis=0))


def test_draws_are_the_members_probabilities_and_joint_ones_share_a_member(rng):
    outputs = rng.normal(size=(3, 70, 1, 1)).repeat(2, axis=-1)
    members = adjust_priors(special.softmax(outputs[:, :, 0, 0].T, axis=1), TRAIN, NEW)
    for joint in (False, True):
        draws = distribution(outputs, TRAIN, NEW).sample(500, joint=joint, random_state=0)
        assert draws.shape == (500, 2, 3)
        assert abs(draws[:, :, None] - members).max(axis=-1).min(axis=-1).max() < 1e-9
        assert_allclose(draws.mean(axis=(0, 1)), members.mean(axis=0), atol=0.05)
        assert np.allclose(draws[:, 0], draws[:, 1]) == joint


def test_uncertainty_counts_disagreement_and_not_noise():
    d = distribution(np.array([[-50.0, 0, 900], [50, 0, 900]]).reshape(1, 2, 1, 3))
    assert_allclose(d.model_uncertainty, [1, 0, 0], atol=1e-9)
    assert_allclose(d.proba, [[0.5, 0.5], [0.5, 0.5], [0, 1]], atol=1e-9)


@pytest.mark.parametrize("priors", [(), ([0.999, 0.001], [0.001, 0.999])])
def test_probabilities_stay_short_of_certainty(priors):
    proba = distribution(np.array([-900.0, 900]).reshape(1, 1, 1, 2), *priors).proba
    assert np.all((proba > 0) & (proba < 1))
    assert_allclose(proba.sum(axis=1), 1, rtol=1e-15)


def test_priors_move_the_average_and_each_draw(rng):
    outputs = rng.normal(size=(3, 40, 1, 5))
    moved = distribution(outputs, TRAIN, NEW)
    assert_allclose(moved.proba, adjust_priors(distribution(outputs).proba, TRAIN, NEW), rtol=1e-15)
    shifted = distribution(outputs + np.log(NEW / TRAIN)[:, None, None, None])
    assert_allclose(moved.interval(0.9), shifted.interval(0.9))
    assert_allclose(moved.model_uncertainty, shifted.model_uncertainty)


def test_bad_priors_and_levels_are_refused():
    outputs = np.zeros((3, 2, 1, 1))
    with pytest.raises(CredenetError):
        distribution(outputs, TRAIN, np.array([0.5, 0.1, 0.1]))
    with pytest.raises(CredenetError, match="between 0 and 1"):
        distribution(outputs).interval(95)
