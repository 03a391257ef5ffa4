"""The estimate is held against Bayesian linear regression, where leaving a row out is exact."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import norm

from credenet._auto.leave_one_out import leave_one_out


def posterior(X, y, counts):
    """The weights' mean and covariance, under unit noise and a unit prior."""
    covariance = np.linalg.inv(np.eye(X.shape[1]) + X.T @ (counts[:, None] * X))
    return covariance @ X.T @ (counts * y), covariance


def simulate(rng, n_columns, counts, n_draws=2000):
    """Log densities under posterior draws, and each row's exact score with one copy left out."""
    X = rng.normal(size=(len(counts), n_columns))
    y = rng.normal(X @ rng.normal(size=n_columns))
    exact = []
    for row, one_copy in enumerate(np.eye(len(y))):
        mean, covariance = posterior(X, y, counts - one_copy)
        exact.append(-norm.logpdf(y[row], X[row] @ mean, np.sqrt(1 + X[row] @ covariance @ X[row])))
    draws = rng.multivariate_normal(*posterior(X, y, counts), n_draws)
    return norm.logpdf(y, draws @ X.T), np.array(exact)


@pytest.mark.parametrize("most_copies", [1, 3])
def test_the_estimate_is_the_exact_score_and_not_the_training_score(most_copies, rng):
    counts = rng.integers(1, most_copies + 1, 40).astype(float)
    log_densities, exact = simulate(rng, 6, counts)
    result = leave_one_out(log_densities, counts)
    assert_allclose(result.nll, np.average(exact, weights=counts), atol=0.01)
    variance = np.cov(exact, aweights=counts, bias=True)
    assert_allclose(result.standard_error, np.sqrt(variance / 40), rtol=0.05)
    assert result.is_reliable
    training = np.log(2000) - logsumexp(log_densities, axis=0)
    assert result.nll > np.average(training, weights=counts) + 0.04


def test_rows_with_too_much_influence_are_owned_up_to(rng):
    log_densities, exact = simulate(rng, 40, np.ones(20), n_draws=400)
    result = leave_one_out(log_densities, np.ones(20))
    assert result.unreliable_share > 0.5
    assert not result.is_reliable
    assert result.nll < exact.mean()


def test_networks_that_agree_give_their_common_score():
    result = leave_one_out(np.tile([-1.0, -3.0], (50, 1)), np.array([3.0, 1.0]))
    assert_allclose([result.nll, result.unreliable_share], [1.5, 0])


def test_a_tail_of_one_repeated_network_is_unreliable():
    log_densities = np.where(np.arange(100) < 25, -30.0, -1.0)[:, None]
    result = leave_one_out(log_densities, np.ones(1))
    assert_allclose([result.nll, result.unreliable_share], [30 + np.log(0.25), 1])


def test_a_few_networks_give_no_estimate(rng):
    assert leave_one_out(rng.normal(size=(10, 5)), np.ones(5)) is None
