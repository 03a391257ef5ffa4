"""Linear models of censored, ordered and exposed targets, against other libraries' fits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from estimators.cheap import SAMPLER
from lifelines import LogNormalAFTFitter
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetError

LINEAR = {"hidden_layer_sizes": (), "effort": 0.2}


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(800, 2)), columns=["a", "b"])


def test_survival_agrees_with_lifelines(rng, X):
    days, followed = np.exp(3 + X @ [0.6, -0.3] + rng.normal(0, 0.5, 800)), rng.uniform(5, 60, 800)
    y, is_seen = np.minimum(days, followed), days <= followed
    model = BayesianMLPRegressor(noise="positive", **LINEAR).fit(X, y, censored=~is_seen)
    peer = LogNormalAFTFitter().fit(X.assign(y=y, seen=is_seen), "y", "seen")
    assert_allclose(model.coef_, peer.params_["mu_"][["a", "b"]], atol=0.025)
    expected = peer.predict_survival_function(X[:20], times=[25]).iloc[0]
    assert_allclose(model.predict_distribution(X[:20]).survival(25), expected, atol=0.03)


@pytest.mark.parametrize("method", ["hmc", "evidence"])
def test_ordered_classes_agree_with_ordered_logit(rng, X, method):
    ranks, names = np.digitize(X @ [1.0, -0.7] + rng.logistic(size=800), [-1, 0, 2]), list("dacb")
    y = pd.Series(pd.Categorical.from_codes(ranks, names, ordered=True))
    model = BayesianMLPClassifier(method=method, **LINEAR).fit(X, y)
    peer = OrderedModel(ranks, X, distr="logit").fit(method="bfgs", disp=False)
    assert list(model.classes_) == sorted(names)
    expected = peer.predict(X[:20]).to_numpy()[:, np.argsort(names)]
    assert_allclose(model.predict_proba(X[:20]), expected, atol=0.02)


def test_exposure_agrees_with_a_negative_binomial_offset(rng, X):
    hours = rng.uniform(0.2, 5, 800)
    y = rng.poisson(hours * np.exp(1 + X @ [0.5, -0.4]) * rng.gamma(4, 1 / 4, 800))
    model = BayesianMLPRegressor(**LINEAR).fit(X, y, exposure=hours)
    peer = sm.NegativeBinomial(y, sm.add_constant(X), exposure=hours).fit(disp=False)
    assert_allclose([model.intercept_, *model.coef_], peer.params[:3], atol=0.015)
    once, twice, none = (model.predict(X[:3], exposure=[k] * 3) for k in (1, 2, 0))
    assert_allclose([twice, none], [2 * once, 0 * once])


def test_known_errors_agree_with_weighted_least_squares(rng, X):
    errors = np.where(np.arange(800) % 4, 3.0, 0.1)
    y = X @ [1.0, 2.0] + rng.normal(0, np.hypot(errors, 0.3))
    model = BayesianMLPRegressor(noise="constant", **LINEAR).fit(X, y, y_std=errors)
    peer = sm.WLS(y, sm.add_constant(X), weights=1 / (errors**2 + 0.09)).fit()
    assert_allclose(model.coef_, peer.params[1:], atol=0.01)
    assert model.predict_distribution(X[:1]).noise_std == pytest.approx(0.3, rel=0.15)


def test_a_bound_has_its_own_probability_and_nothing_passes_it(rng, X):
    y = np.minimum(95 + 10 * X["a"] + rng.normal(0, 4, 800), 100)
    model = BayesianMLPRegressor(bounds=(0, 100), noise="constant", **LINEAR).fit(X, y)
    belief = model.predict_distribution(X)
    assert model.coef_[0] == pytest.approx(10, abs=0.6)
    assert max(belief.mean.max(), belief.interval()[1].max(), belief.sample(9).max()) == 100
    assert np.exp(belief.logpdf(100)).mean() == pytest.approx(np.mean(y == 100), abs=0.02)


def test_a_floor_of_zero_is_not_taken_for_a_log_link(rng):
    X = rng.uniform(-1, 1, (150, 2))
    y = np.maximum(X[:, 0] + 0.3 * rng.normal(size=150), 0)
    at_zero, shifted = (
        BayesianMLPRegressor(bounds=(floor, None), noise="constant", **SAMPLER)
        .fit(X, y + floor)
        .predict([[-1.5, 0], [-1.05, 0], [1.5, 0]])
        for floor in (0, 1)
    )
    assert_allclose(at_zero + 1, shifted, atol=0.1)


def test_one_sided_noise_leaves_the_mean_right(rng, X):
    y = 3 * X["a"] + rng.normal(0, 0.05, 800) + (rng.random(800) < 0.15) * rng.uniform(2, 6, 800)
    model = BayesianMLPRegressor(effort=0.2).fit(X, y)
    assert model.noise_ in ("skewed", "mixture")
    assert np.mean(model.predict(X) - 3 * X["a"]) == pytest.approx(0.6, abs=0.15)


@pytest.mark.parametrize(
    ("arguments", "per_row", "words"),
    [
        ({"bounds": (0, 3)}, {}, "row 4"),
        ({}, {"exposure": [1, 1, -1, 1, 1]}, "row 2"),
        ({}, {"y_std": [1, -1, 1, 1, 1]}, "row 1"),
        ({}, {"censored": [1] * 5}, "censored"),
        ({"method": "evidence"}, {"censored": [1, 0, 0, 0, 0]}, "hmc"),
    ],
)
def test_bad_measurements_are_refused(X, arguments, per_row, words):
    with pytest.raises(CredenetError, match=words):
        BayesianMLPRegressor(**arguments).fit(X[:5], np.arange(5), **per_row)
