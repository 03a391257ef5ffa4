"""The wide layer of cosines against scikit-learn's Gaussian process."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from credenet import BayesianMLPRegressor
from credenet._inference import wide_limit


def case(seed, n_rows=12):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, 2)), rng.normal(size=n_rows)
    theta = rng.normal([0, 0.5, 0, -1.5, 0], 0.3)
    seen = wide_limit.Observations(X.T, np.arange(2), y, np.ones(n_rows), np.zeros(n_rows))
    lengths, power, share = np.exp(theta[:2]), np.exp(2 * theta[2]), special.expit(theta[4])
    shape = (1 - share) * kernels.Matern(lengths, nu=2.5) + share * kernels.RBF(lengths)
    peer = GaussianProcessRegressor(1 + power * shape, alpha=np.exp(2 * theta[3]), optimizer=None)
    return theta, seen, peer, X, y


@given(st.integers(0, 1000))
def test_the_evidence_and_its_gradient(seed):
    theta, seen, peer, X, y = case(seed)
    value, gradient = wide_limit.log_evidence(theta, seen)
    assert value == pytest.approx(peer.fit(X, y).log_marginal_likelihood_value_)
    differences = optimize.approx_fprime(theta, lambda at: wide_limit.log_evidence(at, seen)[0])
    assert_allclose(gradient, differences, rtol=1e-3, atol=1e-3)


def test_held_out_densities_are_those_of_a_refit():
    theta, seen, peer, X, y = case(1)
    is_held = np.arange(len(y)) % 3 == 0
    mean, std = peer.fit(X[~is_held], y[~is_held]).predict(X[is_held], return_std=True)
    expected = stats.norm.logpdf(y[is_held], mean, np.hypot(std, np.exp(theta[3])))
    assert_allclose(wide_limit.held_out_densities(theta, seen, is_held), expected)


def test_drawn_layers_have_the_posterior_of_the_process(rng):
    theta, seen, peer, X, y = case(2)
    new = rng.normal(size=(6, 2))
    layers = [wide_limit.draw_layer(rng, theta, seen, 512) for _ in range(1000)]
    values = [b + w @ np.cos(f @ new.T + phases[:, None]) for f, phases, w, b in layers]
    mean, std = peer.fit(X, y).predict(new, return_std=True)
    assert np.all(abs(np.mean(values, axis=0) - mean) < 0.2 * std)
    # Layers of finite width also differ in their means, which can only add to the spread.
    ratios = np.std(values, axis=0) / std
    assert np.all((ratios > 0.97) & (ratios < 1.2))


@pytest.mark.parametrize("noise", ["constant", "student", "mixture"])
def test_a_tiny_wavy_table_is_left_to_the_wide_layer(rng, noise):
    X, new = rng.uniform(-2, 2, (2, 50, 2))
    y, truth = (np.column_stack([np.sin(3 * x[:, 0]) * x[:, 1], x[:, 0] ** 2]) for x in (X, new))
    y[:5, 1] = np.nan
    model = BayesianMLPRegressor(noise=noise, effort=0.1).fit(X, y)
    belief = model.predict_distribution(new)
    assert np.sqrt(np.mean((belief.mean - truth) ** 2)) < 0.15
    assert np.mean(abs(belief.cdf(truth) - 0.5) < 0.45) > 0.8


def test_a_peak_on_a_positive_target_is_fitted_in_its_logarithm(rng):
    X, new = np.split(rng.uniform(-2, 2, (440, 2)), [40])
    y, truth = (np.exp(np.sin(2 * x[:, 0]) - x[:, 1] ** 2) for x in (X, new))
    belief = BayesianMLPRegressor(noise="positive", effort=0.1).fit(X, y).predict_distribution(new)
    assert np.median(abs(belief.mean / truth - 1)) < 0.03
    assert np.mean(abs(belief.cdf(truth) - 0.5) < 0.45) > 0.8
