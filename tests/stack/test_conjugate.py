import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.gaussian_process import kernels
from sklearn.linear_model import LogisticRegression, Ridge

from credenet._data.encoding_parts import Ramps
from credenet._inference.conjugate import length_scales, linear
from credenet._inference.conjugate.head import fit_head
from credenet._inference.conjugate.regression import Cases, Regression
from credenet._model.cosine_layer import CosineLayer
from credenet._model.likelihoods import Logistic
from credenet._model.likelihoods.gaussian import Gaussian
from credenet._model.model import Data


def single_cases(y):
    return Cases(y[None], np.ones(len(y)), np.ones(len(y)))


@given(n_features=st.integers(1, 20), n_rows=st.integers(4, 15), seed=st.integers(0, 99))
def test_leaving_a_case_out_in_closed_form_equals_refitting_without_it(n_features, n_rows, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, n_features)), rng.normal(size=n_rows)
    counts = rng.integers(1, 4, n_rows).astype(float)
    cases = Cases(y[None], counts, counts)
    [means], _ = cases.left_out(Regression(cases.whiten(X.T), strength=2.0), n_rows)
    refits = [Ridge(alpha=0.5).fit(X, y, counts - one) for one in np.eye(n_rows)]
    assert_allclose(means, [fit.predict(X)[row] for row, fit in enumerate(refits)], atol=1e-8)


@pytest.mark.parametrize("n_features", [3, 12])
def test_draws_and_evidence_are_those_of_the_textbook_posterior(rng, n_features):
    features, y = rng.normal(size=(n_features, 7)), rng.normal(size=(1, 7))
    regression = Regression(features, strength=0.7)
    covariance = np.linalg.inv(features @ features.T + np.eye(n_features) / 0.7)
    assert_allclose(np.cov(regression.deviations(rng, 40_000).T), covariance, atol=0.025)

    def marginal(strength):
        """With a noise variance that has next to no prior, the responses follow Student's law."""
        shape = strength * features.T @ features + np.eye(7)
        return stats.multivariate_t(shape=shape, df=1e-7).logpdf(y[0])

    change = regression.at(5.0).log_evidence(y, 7) - regression.log_evidence(y, 7)
    assert change == pytest.approx(marginal(5.0) - marginal(0.7), abs=1e-4)


def test_the_horseshoe_finds_a_few_inputs_among_many_where_ridge_cannot(rng):
    X, truth = rng.normal(size=(400, 60)), np.r_[2.0, -2.0, 1.5, np.zeros(397)]
    cases = single_cases(truth @ X + 0.3 * rng.normal(size=60))
    sparse, dense = (
        linear.horseshoe(rng, X, cases, 30, n_sweeps=120),
        linear.ridge(rng, X, cases, 2),
    )
    errors = [np.linalg.norm((one.mixing @ one.basis).mean(0) - truth) for one in (sparse, dense)]
    assert errors[0] < 0.4 < 2 < errors[1]


def test_the_draws_for_many_classes_take_no_more_room_than_their_weights(rng):
    cases = Cases(rng.normal(size=(30, 40)), np.ones(40), np.ones(40))
    solution = linear.horseshoe(rng, rng.normal(size=(3, 40)), cases, 20, n_sweeps=30)
    assert solution.mixing.size == (solution.mixing @ solution.basis).size == 20 * 30 * 3


def test_with_many_rows_both_priors_give_least_squares_and_its_errors(rng):
    X = rng.normal(size=(2, 400))
    cases = single_cases(X[0] - X[1] + rng.normal(size=400))
    exact = np.linalg.lstsq(cases.whiten(X).T, cases.whiten(cases.responses)[0])[0]
    for one in (linear.horseshoe(rng, X, cases, 200, 300), linear.ridge(rng, X, cases, 200)):
        [draws] = (one.mixing @ one.basis).swapaxes(0, 1)
        assert_allclose(draws.mean(axis=0), exact, atol=0.025)
        assert_allclose(draws.std(axis=0), 400**-0.5, rtol=0.5)


def test_many_cosine_units_have_the_matern_and_on_ramps_the_laplace_kernel(rng):
    def covariance(inputs, scale, is_matern):
        layer = CosineLayer(np.full(len(inputs), scale), is_matern, 0, np.empty((0, 40_000)))
        return layer.units(inputs).T @ layer.units(inputs)

    X = rng.normal(size=(6, 2))
    assert_allclose(covariance(X.T, 0.5, True), kernels.Matern(2.0, nu=2.5)(X), atol=0.03)
    x = np.arange(7.0)
    ramps = Ramps(0, x, np.zeros(6))(x)  # Each is as high as 1.
    assert_allclose(covariance(ramps, 0.8, False), np.exp(-0.32 * abs(x - x[:, None])), atol=0.03)


@pytest.mark.parametrize("nu", [2.5, np.inf])
def test_the_evidence_of_length_scales_has_the_right_value_and_gradient(rng, nu):
    X, columns, logs = rng.normal(size=(3, 9)), np.array([0, 1, 1]), np.array([0.3, -0.2, 1.0])
    cases = Cases(rng.normal(size=(2, 9)), rng.uniform(0.5, 2, 9), np.ones(9))
    value, gradient = length_scales.log_evidence(logs, X, columns, cases, nu == 2.5)

    kernel = kernels.Matern(np.exp(logs[columns]), nu=nu)(X.T)
    regression = Regression(cases.whiten(np.linalg.cholesky(kernel).T), np.exp(logs[-1]))
    assert value == pytest.approx(regression.log_evidence(cases.whiten(cases.responses), 8))
    differences = optimize.approx_fprime(
        logs, lambda at: length_scales.log_evidence(at, X, columns, cases, nu == 2.5)[0]
    )
    assert_allclose(gradient, differences, atol=1e-4)


def test_a_head_for_two_classes_is_logistic_regression(rng):
    scores = rng.normal(size=(1, 2000))
    labels = (rng.logistic(size=2000) < 2 * scores - 1).astype(float)
    head = fit_head(Logistic(), Data(scores, labels, np.ones((1, 2000))), None, slope_std=30.0)
    peer = LogisticRegression(C=1e6).fit(scores.T, labels[0])
    assert_allclose(
        [head.slopes.item(), head.intercepts.item()], [*peer.coef_[0], *peer.intercept_], atol=0.02
    )


def test_a_head_leaves_to_the_noise_only_what_doubt_does_not_explain(rng):
    scores, doubt = rng.normal(size=(1, 4000)), rng.uniform(0, 0.5, (1, 4000))
    data = Data(scores, rng.normal(scores, np.sqrt(doubt + 0.3**2)), np.ones((1, 4000)))
    head = fit_head(Gaussian(np.zeros((1, 1)), varies=False), data, doubt, slope_std=0.2)
    assert np.exp(head.intercepts[1, 0]) == pytest.approx(0.3, rel=0.15)
