"""Trials, intervals, late entry and extra zeros, against other libraries and planted truths."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from estimators.cheap import even_levels
from lifelines import KaplanMeierFitter, LogNormalAFTFitter
from numpy.testing import assert_allclose
from scipy import special, stats

import credenet
from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetError
from credenet._evaluation.survival import Lifetimes, kaplan_meier

LINEAR = {"hidden_layer_sizes": (), "effort": 0.2, "n_jobs": 1}


def inputs(rng, n_rows=500):
    return pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])


def lives(rng, X):
    return np.exp(3 + X.to_numpy() @ [0.6, -0.3] + rng.normal(0, 0.5, len(X)))


def assert_nothing_is_amiss(model, X, y, **fields):
    """Rows from the model's own source are judged fair, and better than ignoring the inputs."""
    model = model.thin(16)
    with patch("credenet._evaluation.validation.fit_baselines", return_value={}):  # 10 fits
        found = credenet.evaluate(model, X, y, **fields).to_dict()
    scores = found["scores"]["y"]
    assert scores["model"]["nll"] < scores["naive"]["nll"] - 0.1
    assert scores["model"]["nll"] == pytest.approx(
        -credenet.metrics.nll_scorer(model, X, y, **fields)
    )
    assert scores["model"]["coverage"]["0.9"] == pytest.approx(0.91, abs=0.06)
    for risks in found["survival_calibration"].values():
        assert risks["predicted"][0] == pytest.approx(risks["observed"][0], abs=0.08)
    return found


def test_independent_trials_agree_with_a_binomial_regression(rng):
    X, n = inputs(rng, 200), np.r_[0, rng.integers(1, 2000, 199)]
    # Random draws can scatter more than a binomial by chance, which the model would rightly learn.
    y = stats.binom.ppf(even_levels(rng, 1, 200)[0], n, special.expit(-1 + X @ [1.5, -0.4]))
    model = BayesianMLPRegressor(**LINEAR).fit(X, y, trials=n)
    # A row of no trials says nothing, and statsmodels cannot take it.
    peer = sm.GLM(np.c_[y, n - y][1:], sm.add_constant(X)[1:], sm.families.Binomial()).fit()
    assert model.noise_ == "binomial"
    assert_allclose([model.intercept_, *model.coef_], peer.params, atol=0.005)
    assert_allclose(model.predict(X), peer.predict(sm.add_constant(X)), atol=0.002)
    belief, chance = model.predict_distribution(X, trials=n), model.predict(X)
    assert_allclose(belief.mean, n * chance)
    assert_allclose(belief.noise_std, np.sqrt(n * chance * (1 - chance)), rtol=0.15)
    assert np.all(belief.sample(50, random_state=0) <= n)


def test_scatter_beyond_a_binomials_is_learned(rng):
    X, n = inputs(rng, 1000), rng.integers(1, 80, 1000)
    chance = special.expit(X.to_numpy() @ [1.0, 0])
    y = rng.binomial(n, rng.beta(8 * chance, 8 * (1 - chance)))
    model = BayesianMLPRegressor(**LINEAR).fit(X[:500], y[:500], trials=n[:500])
    truth = stats.betabinom(n, 8 * chance, 8 * (1 - chance))
    assert_allclose(model.predict_distribution(X, trials=n).noise_std, truth.std(), rtol=0.2)
    assert_nothing_is_amiss(model, X[500:], y[500:], trials=n[500:])
    with pytest.raises(CredenetError, match="need their trials"):
        credenet.evaluate(model, X, y)


@pytest.mark.parametrize("size", ["trials", "exposure"])
def test_doubt_beyond_the_range_is_the_models_at_any_size(rng, size):
    X = rng.uniform(-1, 1, (80, 1))
    y = rng.binomial(400, special.expit(X[:, 0] - 2))
    model = BayesianMLPRegressor(hidden_layer_sizes=(2,), effort=0.1, n_jobs=1)
    belief = model.fit(X, y, **{size: 400}).predict_distribution([[0], [2.5]], **{size: 400})
    assert list(belief.model_std > belief.noise_std) == [False, True]
    assert belief.noise_std[1] < 2 * np.sqrt(belief.mean[1]) + 0.3 * belief.model_std[1]


def test_inspections_agree_with_lifelines(rng):
    X = inputs(rng, 1000)
    y = np.minimum(lives(rng, X) // 15 * 15, 45)
    y_upper = np.where(y < 45, y + 15, np.inf)
    model = BayesianMLPRegressor(noise="positive", **LINEAR)
    model.fit(X[:500], y[:500], y_upper=y_upper[:500])
    table = X.assign(low=y + 1e-9, high=y_upper)[:500]
    peer = LogNormalAFTFitter().fit_interval_censoring(table, "low", "high")
    expected = peer.predict_survival_function(X[:20], times=[10]).iloc[0]
    assert_allclose(model.predict_distribution(X[:20]).survival(10), expected, atol=0.03)
    assert_nothing_is_amiss(model, X[500:], y[500:], y_upper=y_upper[500:])


def test_late_entry_agrees_with_lifelines(rng):
    X = inputs(rng, 2400)
    life, entry = lives(rng, X), rng.uniform(0, 40, 2400)
    X, life, entry = (each[life > entry] for each in (X, life, entry))
    y, censored = np.minimum(life, entry + 40), life > entry + 40
    model = BayesianMLPRegressor(noise="positive", **LINEAR)
    model.fit(X[:600], y[:600], censored=censored[:600], entry=entry[:600])
    table = X.assign(y=y, seen=~censored, entry=entry)[:600]
    peer = LogNormalAFTFitter().fit(table, "y", "seen", entry_col="entry")
    expected = peer.predict_survival_function(X[:20], times=[20]).iloc[0]
    assert_allclose(model.predict_distribution(X[:20]).survival(20), expected, atol=0.03)

    fields = {"censored": censored[600:], "entry": entry[600:]}
    risks = assert_nothing_is_amiss(model, X[600:], y[600:], **fields)["survival_calibration"]["y"]
    estimate = KaplanMeierFitter().fit(y[600:], ~censored[600:], entry=entry[600:])
    assert risks["observed"][0] == pytest.approx(1 - estimate.predict(risks["horizon"]))


def test_events_within_intervals_are_shared_out_as_turnbull_does():
    # The likelihood is p (p + q) q² (q + r) r, with r = 1 - p - q.
    y, y_upper = np.array([[0.0, 0, 1, 1, 1, 2], [1.0, 2, 2, 2, 3, 3]])
    curve = kaplan_meier(Lifetimes(y, 0 * y, y_upper, 0 * y), np.ones(6), np.arange(4.0))
    p = max(np.linspace(0.01, 0.49, 4801), key=lambda p: (p * (1 - p) * (1 - 2 * p)) ** 2)
    assert_allclose(curve, [1, 1 - p, p, 0], atol=2e-4)


def test_a_planted_share_of_extra_zeros_is_recovered(rng):
    X = inputs(rng, 800)
    rate = np.exp(2 + 0.5 * X["a"].to_numpy())
    y = rng.poisson(rate * rng.gamma(10, 0.1, 800)) * (rng.random(800) < 0.3)
    model = BayesianMLPRegressor(noise="zero_inflated", **LINEAR).fit(X, y)
    belief = model.predict_distribution(pd.DataFrame({"a": [0.0], "b": [0.0]}))
    assert_allclose(model.coef_, [0.5, 0], atol=0.15)
    assert belief.cdf(0) == pytest.approx(0.7, abs=0.05)
    assert belief.mean == pytest.approx(0.3 * np.exp(2), rel=0.2)
    assert belief.quantile(0.85) == pytest.approx(7, abs=1)


@pytest.mark.parametrize(
    ("arguments", "y", "fields", "words"),
    [
        ({}, [0, 1, 6, 3, 4], {"trials": 5}, "trials is 5 in row 2 .* successes"),
        ({}, [0, 0.2, 1, 1, 1], {"trials": 5}, "trials is 5 in row 1 .* successes"),
        ({}, range(5), {"trials": [5, 5, 5, 5.5, 5]}, "trials is 5.5 in row 3"),
        ({}, np.c_[range(5), range(5, 0, -1)], {"trials": 5}, "successes alone"),
        ({}, np.arange(5) / 5, {"sample_weight": [5, 10, 5, 15, 5]}, "the weights as trials"),
        ({"noise": "binomial"}, range(5), {}, "needs each row's trials"),
        ({"noise": "student"}, range(5), {"trials": 5}, "trials is for counts"),
        ({"bounds": (0, 5)}, range(5), {"trials": 5}, "bounds does not go with"),
        ({}, range(5), {"trials": 5, "censored": [1, 0, 0, 0, 0]}, "censored does not go with"),
        ({"method": "evidence"}, range(5), {"trials": 5}, "not trials"),
        ({}, range(5), {"y_upper": [1, 2, 3, 2, 5]}, "y_upper is 2 in row 3 .* below"),
        ({}, range(5), {"y_upper": 9, "censored": [0, 1, 0, 0, 0]}, "row 1 .* also marked"),
        ({}, range(5), {"y_upper": np.inf}, "Every value of the target is censored"),
        ({"noise": "count"}, range(5), {"y_upper": 9}, "y_upper does not go with counts"),
        ({}, range(5), {"entry": [0, 0, 0, 0, 4.5]}, "entry is 4.5 in row 4 .* above"),
        ({"noise": "count"}, range(5), {"entry": 0}, "above its entry, but row 0"),
    ],
)
def test_impossible_input_is_refused_by_name(arguments, y, fields, words):
    with pytest.raises(CredenetError, match=words):
        BayesianMLPRegressor(**arguments).fit(np.eye(5), np.array(y), **fields)


@pytest.mark.parametrize("y", [np.c_[range(5), range(5, 0, -1)], np.arange(5) / 5])
def test_a_classifier_sends_successes_and_proportions_on_to_trials(y):
    with pytest.raises(CredenetError, match="trials=n"):
        BayesianMLPClassifier().fit(np.eye(5), y, np.full(5, 5))


@pytest.mark.parametrize("step", [1e-6, 1.0])
def test_lifetimes_that_entered_late_get_no_noise_that_hides_mass_below_zero(rng, step):
    """The rows that are seen do look normal, but they cannot show what lies below their entries."""
    life, entry = np.ceil(rng.normal(20, 20, 900) / step) * step, rng.uniform(0, 30, 900).round()
    life, entry = life[life > entry], entry[life > entry]
    X = rng.normal(size=(len(life), 1))
    model = BayesianMLPRegressor(**LINEAR).fit(X, life, entry=entry)
    assert model.predict_distribution(X[:5]).cdf(-0.5).max() < 0.01
