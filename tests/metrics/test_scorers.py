import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from credenet import BayesianMLPRegressor
from credenet._errors import CredenetError, CredenetWarning
from credenet.datasets import make_two_classes
from credenet.metrics import crps_scorer, nll_scorer, regression_scores

# What a standard normal forecast scores, on average, when it is right.
NLL, CRPS = norm.entropy(), 1 / np.sqrt(np.pi)


class UnitNormal:
    def __init__(self, mean):
        self.mean = mean

    def logpdf(self, y):
        return norm.logpdf(y, self.mean)

    def crps(self, y):
        z = y - self.mean
        return z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi)

    def interval(self, level):
        return norm.interval(level, self.mean)


class Regressor(LinearRegression):
    def predict_distribution(self, X):
        return UnitNormal(self.predict(X))


def test_a_right_forecast_gets_its_expected_scores_and_gaps_are_skipped(rng):
    mean = rng.normal(50, 10, (20_000, 2))
    y = rng.normal(mean)
    y[::2, 1] = np.nan
    scores = regression_scores(y, UnitNormal(mean), levels=[0.5, 0.9])
    assert_allclose(scores[:3], [[NLL] * 2, [CRPS] * 2, [1, 1]], rtol=0.02)
    assert_allclose(
        [scores.coverage[0.5], scores.coverage[0.9]], [[0.5] * 2, [0.9] * 2], atol=0.015
    )
    second = regression_scores(y[1::2, 1:], UnitNormal(mean[1::2, 1]))
    assert_allclose(second[:3], np.array(scores[:3])[:, 1])
    assert isinstance(second.rmse, float)


def test_scorers_serve_cross_validation_through_a_pipeline(rng):
    X = rng.normal(10, 3, (5000, 1))
    y = rng.normal(X[:, 0])
    model = make_pipeline(StandardScaler(), Regressor())
    for scorer, expected in [(nll_scorer, NLL), (crps_scorer, CRPS)]:
        assert_allclose(cross_val_score(model, X, y, scoring=scorer).mean(), -expected, rtol=0.03)
        gappy = np.where(np.arange(5000) < 100, y, np.nan)
        assert_allclose(scorer(model.fit(X, y), X, gappy), scorer(model, X[:100], y[:100]))


def test_nll_of_a_classifier_covers_classes_it_never_met():
    X, y = make_two_classes(100, random_state=0)
    ours = cross_val_score(LogisticRegression(), X, y, scoring=nll_scorer)
    assert_allclose(ours, cross_val_score(LogisticRegression(), X, y, scoring="neg_log_loss"))
    model = LogisticRegression().fit(X, y)
    with pytest.warns(CredenetWarning, match="classes 7"):
        score = nll_scorer(model, X[:2], [0, 7])
    assert_allclose(score, (model.predict_log_proba(X)[0, 0] - 36.0437) / 2, atol=1e-4)


@pytest.mark.parametrize(
    ("y", "message"), [([1, 2, 3], "shape"), ([1, np.inf], "row 1"), ([np.nan] * 2, "no measured")]
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(CredenetError, match=message):
        regression_scores(y, UnitNormal(np.zeros(2)))


def test_a_point_predictor_is_refused():
    with pytest.raises(CredenetError, match="no predict_distribution"):
        nll_scorer(LinearRegression(), [[0]], [0])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_named_targets_and_their_fields_go_by_name(rng, frame):
    X = rng.normal(size=(40, 1))
    y = frame({"b": X[:, 0] + rng.normal(size=40), "a": 100 + 9 * rng.normal(size=40)})
    errors = frame({"b": np.full(40, 0.1), "a": np.full(40, 5.0)})
    limits = frame({"b": X[:, 0] > 1, "a": np.zeros(40, bool)})
    model = BayesianMLPRegressor(hidden_layer_sizes=(), noise="constant", effort=0.1, n_jobs=1)
    turned, own = ["a", "b"], errors[["a", "b"]]
    belief = model.fit(X, y, y_std=own).predict_distribution(X, y_std=own)
    assert belief.std[:, 0].max() < 2  # An error of 5 would show.
    for method in (belief.logpdf, belief.cdf, belief.survival, belief.crps):
        assert_allclose(method(y[turned]), method(y.to_numpy()))
    assert_allclose(regression_scores(y[turned], belief).nll, -belief.logpdf(y).mean(axis=0))
    for scorer, fields in ((crps_scorer, {}), (nll_scorer, {"censored": limits})):
        fields["y_std"] = errors
        right = scorer(model, X, y.to_numpy(), **{n: f.to_numpy() for n, f in fields.items()})
        assert scorer(model, X, y[turned], **fields) == right
        like_y = {name: field[turned].to_numpy() for name, field in fields.items()}
        assert scorer(model, X, y[turned], **like_y) == right
