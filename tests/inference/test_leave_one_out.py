"""The estimate is held against Bayesian linear regression, where leaving a row out is exact."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import norm

from credenet._diagnosis.leave_one_out import leave_one_out


def posterior(X, y, counts):
    """The weights' mean and covariance, under unit noise and a unit prior."""
    covariance = np.linalg.inv(np.eye(X.shape[1]) + X.T @ (counts[:, None] * X))
    return covariance @ X.T @ (counts * y), covariance


def simulate(rng, n_columns, counts, n_draws=20_000):
    """Log densities under posterior draws, and each row's exact score when it is left out."""
    X = rng.normal(size=(len(counts), n_columns))
    y = rng.normal(X @ rng.normal(size=n_columns))
    exact = []
    for row, is_kept in enumerate(1 - np.eye(len(y))):
        mean, covariance = posterior(X, y, counts * is_kept)
        exact.append(-norm.logpdf(y[row], X[row] @ mean, np.sqrt(1 + X[row] @ covariance @ X[row])))
    draws = rng.multivariate_normal(*posterior(X, y, counts), n_draws)
    return norm.logpdf(y, draws @ X.T).reshape(2, -1, len(y)), np.array(exact)


@pytest.mark.parametrize("most_weight", [1, 3])
def test_the_estimate_is_the_exact_score_and_not_the_training_score(most_weight, rng):
    counts = rng.uniform(1, most_weight, 40)
    log_densities, exact = simulate(rng, 6, counts)
    result = leave_one_out(log_densities, counts)
    assert_allclose(result.nll, np.average(exact, weights=counts), atol=0.01)
    resamples = rng.integers(40, size=(4000, 40))
    bootstrapped = np.average(exact[resamples], weights=counts[resamples], axis=1)
    assert_allclose(result.standard_error, bootstrapped.std(), rtol=0.05)
    assert result.is_reliable == (most_weight == 1)  # Heavy rows need far more networks.
    training = np.log(20_000) - logsumexp(log_densities, axis=(0, 1))
    assert result.nll > np.average(training, weights=counts) + 0.04


def test_rows_with_too_much_influence_are_owned_up_to(rng):
    log_densities, exact = simulate(rng, 40, np.ones(20), n_draws=400)
    result = leave_one_out(log_densities, np.ones(20))
    assert result.unreliable_share > 0.5
    assert not result.is_reliable
    assert result.nll < exact.mean()


def test_networks_that_agree_give_their_common_score():
    result = leave_one_out(np.tile([-1.0, -3.0], (2, 25, 1)), np.array([3.0, 1.0]))
    assert_allclose([result.nll, result.unreliable_share], [1.5, 0])


def test_one_poor_chain_does_not_decide_a_row_but_casts_doubt():
    log_densities = np.broadcast_to(np.array([-30.0, -1, -1, -1])[:, None, None], (4, 25, 1))
    result = leave_one_out(log_densities, np.ones(1))
    assert_allclose(result.nll, 1 - np.log(0.75))
    assert not result.is_reliable


def test_the_baseline_is_scored_on_the_same_values(rng):
    baseline = -rng.exponential(size=200)
    result = leave_one_out(
        np.tile(baseline, (2, 25, 1)), np.ones(200), baseline - 1e-9 * rng.normal(size=200)
    )
    assert_allclose([result.nll, result.baseline_nll], -baseline.mean())
    assert "no clear gain" in str(result._notice)
    result = leave_one_out(np.tile(baseline, (2, 25, 1)), np.ones(200), baseline - 0.1)
    assert "no clear gain" not in str(result._notice)


def test_a_few_networks_give_no_estimate(rng):
    assert leave_one_out(rng.normal(size=(2, 5, 5)), np.ones(5)) is None
