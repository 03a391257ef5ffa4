"""The share within specification, with correlated targets and scattering inputs."""

import numpy as np
import polars as pl
import pytest
from estimators.cheap import EVIDENCE, LINEAR, SAMPLER
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetError, load
from credenet._estimators.base import fitted_model
from credenet._report.vocabulary import describe_model

NOISE = 0.09 * np.array([[1, -0.9], [-0.9, 1]])
SLOPES = np.array([[1.0, 1.0], [0.5, -1.0]])
ROWS = pl.DataFrame({"heat": [0.0, 0.5], "time": [0.0, -0.5], "line": ["a", "b"]})


def runs(rng, n_rows=600):
    numbers = rng.uniform(-2, 2, (n_rows, 2))
    X = pl.DataFrame(numbers, ["heat", "time"]).with_columns(line=rng.choice(["a", "b"], n_rows))
    return X, numbers @ SLOPES + rng.multivariate_normal([0, 0], NOISE, n_rows)


@pytest.fixture(scope="module")
def model():
    X, y = runs(np.random.default_rng(0), 3000)
    return BayesianMLPRegressor(**LINEAR).fit(X, pl.DataFrame(y, ["hard", "tough"]))


def test_the_chance_of_meeting_two_limits_allows_for_their_correlation(model, tmp_path):
    truth = stats.multivariate_normal(cov=NOISE).cdf([0.15, 0.15])
    model.save(tmp_path / "model")
    chance = load(tmp_path / "model").predict_distribution(ROWS).probability(upper=0.15)
    assert_allclose(chance[0], truth, atol=0.02)
    assert_array_equal(chance, model.predict_distribution(ROWS).probability(upper=0.15))
    words = dict(describe_model(fitted_model(model)))["Correlation"]
    assert f"{model.noise_correlation_[0, 1]:.2f} for 'hard' with 'tough'" in words


def test_a_sampled_fit_learns_it_from_censored_and_unmeasured_values(rng):
    X, y = runs(rng, 400)
    censored = (y > 1).astype(float)
    y = np.where(rng.random(y.shape) < 0.2, np.nan, np.minimum(y, 1))
    model = BayesianMLPRegressor(**SAMPLER, noise="student").fit(X, y, censored=censored)
    assert_allclose(model.noise_correlation_[0, 1], -0.9, atol=0.1)


def test_opposed_noise_does_not_cancel_the_doubt_about_an_unseen_category(rng):
    X, y = runs(rng, 200)
    model = BayesianMLPRegressor(**LINEAR).fit(X, y + 4 * (X["line"] == "a").to_numpy()[:, None])
    d = model.predict_distribution(ROWS.with_columns(line=pl.Series(["a", "new"])))
    known, unseen = d.sample(1000, random_state=0).sum(axis=2).std(axis=0)
    assert_allclose(known, NOISE.sum() ** 0.5, rtol=0.25)
    assert unseen > 2.5  # Each target is 2 off, either way.


def test_scatter_adds_to_the_noise_as_a_straight_line_says(model):
    x_std = {"heat": 0.4, "time": 0.2}
    nominal, d = model.predict_distribution(ROWS), model.predict_distribution(ROWS, x_std=x_std)
    covariance = NOISE + SLOPES.T @ np.diag([0.16, 0.04]) @ SLOPES
    assert_allclose(d.mean, nominal.mean, atol=0.005)
    assert_allclose(d.noise_std[0], np.sqrt(covariance.diagonal()), rtol=0.03)
    assert_allclose(d.model_std, nominal.model_std, rtol=0.2)
    assert_allclose(d.interval(0.9)[1][0], 1.645 * np.sqrt(covariance.diagonal()), atol=0.04)
    truth = stats.multivariate_normal(cov=covariance).cdf([0.8, 0.2], lower_limit=[-0.3, -1])
    assert_allclose(d.probability([-0.3, -1], [0.8, 0.2])[0], truth, atol=0.02)

    for joint in (False, True):
        draws = d.sample(2000, joint=joint, random_state=0)
        assert_allclose(np.cov(draws[:, 0].T), covariance, atol=0.04)
        assert abs(np.corrcoef(draws[:, :, 0].T)[0, 1]) < 0.1
    assert_allclose(d.sample(200, noise=False, random_state=0).std(0), d.model_std, rtol=0.3)
    assert_array_equal(model.predict_distribution(ROWS, x_std={"heat": 0}).std, nominal.std)
    assert_allclose(model.predict_distribution(ROWS[1:], x_std=x_std).std, d.std[1:])


def test_scatter_follows_a_curve_and_serves_a_classifier(rng):
    X, scattered = rng.uniform(-2, 2, (300, 1)), rng.normal(0.3, 0.5, (4000, 1))
    model = BayesianMLPRegressor(**EVIDENCE).fit(X, X[:, 0] ** 2 + rng.normal(0, 0.05, 300))
    chance = model.predict_distribution([[0.3]], x_std={0: 0.5}).probability(upper=0.5)
    assert_allclose(chance, model.predict_distribution(scattered).cdf(0.5).mean(), atol=0.025)

    classifier = BayesianMLPClassifier(**LINEAR).fit(X, 6 * X[:, 0] > rng.logistic(size=300))
    d = classifier.predict_distribution([[0.3]], x_std={0: 0.5})
    assert_allclose(d.proba[0], classifier.predict_proba(scattered).mean(axis=0), atol=0.025)
    assert np.ptp(d.interval(0.9), axis=0).max() < 0.25


@pytest.mark.parametrize(
    ("x_std", "words"),
    [
        ({"haet": 1}, "Did you mean 'heat'"),
        ({"heat": -1}, "is -1 for 'heat'"),
        ({"heat": np.nan}, "is nan for 'heat'"),
        ({"line": 1}, "'line' is a category"),
        (0.5, "must map columns"),
    ],
)
def test_unusable_scatter_is_refused(model, x_std, words):
    with pytest.raises(CredenetError, match=words):
        model.predict_distribution(ROWS, x_std=x_std)
