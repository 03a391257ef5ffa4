import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from credenet._diagnosis.diagnostics import (
    ChainRecord,
    advice_on_sampling,
    convergence,
    monte_carlo_error,
    significant_bias,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("correlation", [0.0, 0.8])
def test_mixed_chains_have_the_effective_size_of_their_autoregression(correlation, rng):
    chains = lfilter([1], [1, -correlation], rng.normal(size=(4, 1000, 15)), axis=1)
    r_hat, effective_size = convergence(chains)
    assert_allclose(r_hat, 1, atol=0.02)
    assert_allclose(effective_size, 4000 * (1 - correlation) / (1 + correlation), rtol=0.15)


def test_chains_in_separate_modes_have_the_textbook_r_hat(rng):
    r_hat, effective_size = convergence(rng.normal([[[-5]], [[5]]], size=(2, 500, 9)))
    assert_allclose(r_hat, np.sqrt(1 + np.var([-5, -5, 5, 5], ddof=1)), rtol=0.03)
    assert effective_size < 10


def test_chains_that_never_move_get_a_huge_but_finite_r_hat():
    r_hat, effective_size = convergence(np.broadcast_to([[[0.0]], [[1.0]]], (2, 20, 3)))
    assert 100 < r_hat < np.inf
    assert effective_size < 10


def test_a_lone_chain_is_held_against_itself(rng):
    steady = rng.normal(size=(1, 201, 9))
    assert_allclose(convergence(steady)[0], 1, atol=0.02)
    trend = np.linspace(0, 30, 201)
    textbook = np.sqrt(1 + np.var([7.5, 22.5], ddof=1) / (trend[:100].var() + 1))
    assert_allclose(convergence(steady + trend[:, None])[0], textbook, rtol=0.03)


def test_the_later_targets_are_heard_too(rng):
    predictions = rng.normal(size=(2, 50, 3 * 48))
    predictions[0, :, 48:] += 20
    assert convergence(predictions)[0] > 4


@pytest.mark.parametrize("shape", [(2, 3, 5), (1, 7, 5), (1, 1, 5)])
def test_too_few_draws_give_no_figures(shape, rng):
    assert convergence(rng.normal(size=shape)) == (None, None)


def test_predictions_that_never_vary_give_no_figures():
    assert convergence(np.ones((2, 20, 5))) == (None, None)


@pytest.mark.parametrize("n_chains", [1, 4])
@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_the_monte_carlo_error_is_the_scatter_of_the_pooled_mean(n_chains, correlation, rng):
    chains = lfilter([1], [1, -correlation], rng.normal(size=(n_chains, 400, 2000)), axis=1)
    error = monte_carlo_error(chains, np.full(2000, 4.0))
    assert_allclose(error, chains.mean(axis=(0, 1)).std() / 2, rtol=0.08)


def test_chains_that_disagree_by_a_trifle_have_a_small_error_whatever_their_r_hat(rng):
    chains = rng.normal(rng.normal(0, 0.01, (4, 1, 50)), 0.001, (4, 100, 50))
    assert convergence(chains)[0] > 5
    assert monte_carlo_error(chains, np.ones(50)) < 0.01


def advice(*arguments):
    return [str(notice) for notice in advice_on_sampling(*arguments)]


@pytest.mark.parametrize(
    ("acceptance", "n_divergences", "error", "complaint"),
    [(0.1, 0, 0.1, "accepted only 10%"), (0.1, 45, 0.9, "45 of 100"), (None, 0, 0.9, "about 90%")],
)
def test_each_trouble_gets_one_warning_with_a_remedy(acceptance, n_divergences, error, complaint):
    (message,) = advice(ChainRecord(acceptance, n_divergences, 100), error)
    assert complaint in message
    assert "more effort" in message


def test_what_is_usual_for_a_network_gets_no_warning():
    assert advice(ChainRecord(0.65, 3, 100), 0.2) == []
    assert advice(ChainRecord(None, 0, 0), None) == []


@pytest.mark.parametrize("is_gaussian", [True, False])
def test_heavy_tails_are_offered_only_in_the_place_of_gaussian_noise(is_gaussian):
    (message,) = advice(ChainRecord(0.5, 45, 100), 0.1, is_gaussian)
    assert ('noise="student"' in message) == is_gaussian


def test_a_mean_residual_is_reported_only_if_it_is_neither_chance_nor_a_trifle(rng):
    residuals = rng.exponential(size=(2000, 400)) - 1
    weights, none = np.ones_like(residuals), np.zeros_like(residuals)
    assert np.mean(significant_bias(residuals, weights, 1.0, none) != 0) < 0.003
    assert_allclose(significant_bias(residuals + 0.4, weights, 1.0, none).mean(), 0.4, atol=0.01)
    assert not significant_bias((residuals + 0.4) / 100, weights, 1.0, none).any()
