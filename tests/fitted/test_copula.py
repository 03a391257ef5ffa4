"""Correlated targets: the chance of a box, draws, and learning the correlation."""

import numpy as np
import pandas as pd
import pytest
from fake_posterior import fake_predictor
from hypothesis import given, settings
from hypothesis import strategies as st
from noise_cases import NOISE_MODELS, random_outputs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from credenet import CredenetError
from credenet._auto.correlation import score_correlation
from credenet._fitted.distributions.copula import box_probability
from credenet._fitted.distributions.regression import RegressionDistribution
from credenet._fitted.posteriors.pooling import balanced_points
from credenet._model.likelihoods import FixedGaussian, Measured
from credenet._model.scaling import TargetScaling

OPPOSED = np.array([[1, -0.9], [-0.9, 1]])
THREE = np.array([[1, -0.8, 0.5], [-0.8, 1, -0.2], [0.5, -0.2, 1]])


def distribution(name, rng, correlation=OPPOSED, bounds=None):
    noise = NOISE_MODELS[name]
    predictor, table = fake_predictor(random_outputs(noise, rng, (3, 2, 3), size=0.2))
    if bounds:
        noise = Measured(noise, bounds, np.reshape(bounds, (2, 1, 1)) * np.ones((2, 1)))
    scaling = TargetScaling(np.zeros(2), np.ones(2))
    return RegressionDistribution(predictor, noise, scaling, table, False, "ab", correlation)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(1, 4), st.integers(0, 10**6))
def test_the_chance_of_a_box_is_scipys(n_targets, seed):
    rng = np.random.default_rng(seed)
    correlation = np.atleast_2d(np.corrcoef(rng.normal(size=(n_targets, n_targets + 2))))
    low, high = np.sort(rng.normal([[-1], [1]], size=(2, n_targets)), axis=0)
    low[rng.random(n_targets) < 0.3] = -np.inf
    expected = stats.multivariate_normal(cov=correlation, seed=0).cdf(high, lower_limit=low)
    found = box_probability(low[None, :, None], high[None, :, None], correlation)
    assert_allclose(found, [expected], atol=2e-3)


@pytest.mark.parametrize("name", NOISE_MODELS)
def test_draws_keep_their_margins_and_agree_with_the_probability(name, rng):
    d = distribution(name, rng)
    low, middle, high = d.quantile([0.1, 0.5, 0.95])
    for joint in (False, True):
        draws = d.sample(3000, joint=joint, random_state=0)
        assert_allclose(np.mean(draws <= middle, axis=0), d.cdf(middle), atol=0.04)
        for ends in ((middle, high), (low, middle)):
            is_within = ((ends[0] <= draws) & (draws <= ends[1])).all(axis=2)
            assert_allclose(is_within.mean(axis=0), d.probability(*ends), atol=0.03)
    assert np.all(d.probability(upper=middle) < d.cdf(middle).prod(axis=1) - 0.03)


@pytest.mark.parametrize("is_width", [False, True], ids=["between members", "within one"])
@pytest.mark.parametrize(("doubt", "of_total"), [(0.05, -0.9), (100.0, -0.02)])
def test_small_doubt_is_tied_like_the_noise_and_large_doubt_is_not(doubt, of_total, is_width):
    outputs, width = np.zeros((1, 1, 2, 1)), np.full((1, 2, 1), doubt)
    if not is_width:
        outputs, width = doubt**0.5 * balanced_points(400, 2)[None, :, :, None], None
    predictor, table = fake_predictor(outputs, width)
    noise, scaling = FixedGaussian(np.ones((2, 1))), TargetScaling(np.zeros(2), np.ones(2))
    d = RegressionDistribution(predictor, noise, scaling, table, False, "ab", OPPOSED)
    draws = d.sample(20_000, random_state=0)[:, 0]
    assert_allclose(draws.var(axis=0), 1 + doubt, rtol=0.05)
    assert_allclose(1 + np.corrcoef(draws.T)[0, 1], 1 + of_total, rtol=0.08)
    # Sheppard's formula for a quadrant.
    assert_allclose(d.probability(0), 0.25 + np.arcsin(of_total) / (2 * np.pi), rtol=0.1)


@pytest.mark.parametrize("name", NOISE_MODELS)
def test_extreme_outputs_still_give_chances(name, rng):
    predictor, table = fake_predictor(random_outputs(NOISE_MODELS[name], rng, (4, 2, 5), size=30))
    scaling = TargetScaling(np.zeros(2), np.ones(2))
    d = RegressionDistribution(predictor, NOISE_MODELS[name], scaling, table, False, "ab", OPPOSED)
    assert np.all((d.probability(0, 3) >= 0) & (d.probability(0, 3) <= 1))


@pytest.mark.parametrize("name", ["student", "count"])
def test_a_single_targets_probability_is_exact_and_includes_its_limits(name, rng):
    d = distribution(name, rng, bounds=(1.0, 30.0))
    for low, high in [(2, 5), (1, 1), (30, 30), (0, 3), (2.5, 50), (31, 40), (-2, 0)]:
        expected = d.cdf(high) - d._cdf_interval(low)[0]
        assert_allclose(d.probability([low, None], {"a": high}), expected[:, 0], atol=1e-12)
        assert_allclose(d.probability({"b": low}, [np.inf, high]), expected[:, 1], atol=1e-12)
    assert_array_equal([d.probability(), d.probability(-1e308, 1e308)], 1)


def test_a_far_tail_keeps_its_digits(rng):
    d = distribution("constant", rng)
    assert_allclose(d.probability({"b": 20}), d.survival(20)[:, 1], rtol=1e-8)
    assert_allclose(d.probability(upper={"b": -20}), d.cdf(-20)[:, 1], rtol=1e-8)


def test_labelled_limits_go_by_name(rng):
    d, limits = distribution("constant", rng), {"b": 1.0, "a": -1.0}
    for labelled in (limits, pd.Series(limits), pd.DataFrame([limits] * 3)):
        assert_array_equal(d.probability(labelled), d.probability([-1, 1]))


def test_unusable_limits_are_refused(rng):
    d = distribution("constant", rng)
    for limits, words in [
        (([0, 2], 1), "lower limit of 'b', 2, is above"),
        (({"c": 0},), "no column 'c'"),
        (([0, 1, 2],), r"shape \(3,\)"),
        (("low",), "must be numeric"),
    ]:
        with pytest.raises(CredenetError, match=words):
            d.probability(*limits)


@pytest.mark.parametrize("hidden", ["nothing", "gaps", "limits", "both", "bands"])
def test_the_correlation_is_recovered_from_partly_hidden_scores(hidden, rng):
    scores = 0.7 * rng.multivariate_normal(np.zeros(3), THREE, 2000)
    low, high = scores.copy(), scores.copy()
    if hidden in ("limits", "both"):
        low[scores > 0.2], high[scores > 0.2] = 0.2, np.inf
    if hidden in ("gaps", "both"):
        is_gap = rng.random(scores.shape) < 0.3
        low[is_gap] = high[is_gap] = np.nan
    if hidden == "bands":
        low, high = np.floor(scores), np.ceil(scores)
    assert_allclose(score_correlation(low, high, np.ones(2000), rng), THREE, atol=0.08)


def test_a_weight_counts_a_row_so_many_times(rng):
    scores, weights = rng.multivariate_normal(np.zeros(3), THREE, 30), rng.integers(4, size=30)
    repeated = scores.repeat(weights, axis=0)
    expected = score_correlation(repeated, repeated, np.ones(len(repeated)), rng)
    assert_allclose(score_correlation(scores, scores, weights, rng), expected)


def test_no_correlation_is_claimed_without_grounds(rng):
    apart = rng.multivariate_normal(np.zeros(2), OPPOSED, 200)
    apart[:100, 0] = apart[100:, 1] = np.nan
    limited = np.where(apart > 0, np.inf, apart)
    assert_array_equal(score_correlation(apart, limited, np.ones(200), rng), np.eye(2))
    twins = rng.normal(size=(20, 1)).repeat(2, axis=1)
    assert np.linalg.det(score_correlation(twins, twins, np.full(20, 1e12), rng)) > 1e-7
    wide = rng.normal(size=(15, 30))
    assert np.linalg.eigvalsh(score_correlation(wide, wide, np.ones(15), rng)).min() > 0.4
