"""What is known of each row reaches the scores, or a warning says why it did not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetError, CredenetWarning
from credenet.metrics import crps_scorer, nll_scorer

LINEAR = {"hidden_layer_sizes": (), "effort": 0.1, "n_jobs": 1}
ONE_FOLD = [(np.arange(100), np.arange(100, 160))]


def run(model, X, y, scoring, fields, is_routed=True):
    with config_context(enable_metadata_routing=is_routed):
        found = cross_validate(
            model, X, y, cv=ONE_FOLD, scoring=scoring, params=fields, return_estimator=True
        )
    return found["estimator"][0], found


def test_censoring_reaches_the_scores_or_its_absence_is_named(rng):
    X = rng.normal(size=(160, 1))
    life = 2 * X[:, 0] + 0.3 * rng.normal(size=160)
    y, censored = np.minimum(life, 0), life > 0
    model = BayesianMLPRegressor(noise="constant", **LINEAR)
    fitted, found = run(model, X, y, nll_scorer, {"censored": censored})
    X, y, censored = X[100:], y[100:], censored[100:]
    belief = fitted.predict_distribution(X)
    expected = np.log(np.where(censored, belief.survival(y), np.exp(belief.logpdf(y)))).mean()
    assert_allclose(found["test_score"], expected)

    guess = belief.quantile(0.5)
    pairs = [
        guess[i] < guess[j] for i in np.flatnonzero(~censored) for j in np.flatnonzero(y > y[i])
    ]
    assert_allclose(fitted.score(X, y, censored=censored), np.mean(pairs), rtol=1e-5)
    as_written = np.where(censored, ">0", y.astype(str))
    assert_allclose(nll_scorer(fitted, X, as_written), expected)
    with pytest.raises(CredenetError, match="nll_scorer"):
        crps_scorer(fitted, X, y, censored=censored)
    for scorer in (nll_scorer, crps_scorer, BayesianMLPRegressor.score):
        with pytest.warns(CredenetWarning, match="fitted with censored.*routing"):
            scorer(fitted, X, y)


def test_exposure_is_routed_through_a_pipeline_and_a_search(rng):
    X, exposure = rng.normal(size=(160, 1)), rng.uniform(1, 20, 160)
    y = rng.poisson(exposure * np.exp(X[:, 0] / 2))
    model = make_pipeline(StandardScaler(), BayesianMLPRegressor(**LINEAR))
    fitted, found = run(model, X, y, None, {"exposure": exposure})
    means = fitted[-1].predict(fitted[0].transform(X[100:]), exposure=exposure[100:])
    assert_allclose(found["test_score"], r2_score(y[100:], means))
    search = GridSearchCV(model[-1], {}, cv=ONE_FOLD, scoring=nll_scorer, refit=False)
    with config_context(enable_metadata_routing=True):
        routed = search.fit(X, y, exposure=exposure).best_score_
    with pytest.warns(CredenetWarning, match="fitted with exposure.*routing"):
        assert search.fit(X, y, exposure=exposure).best_score_ < routed - 1


def test_score_skips_gaps_in_each_target(rng):
    X = rng.normal(size=(60, 2))
    y, weights = X + rng.normal(size=(60, 2)), rng.uniform(0, 2, 60)
    y[:20, 0] = y[50:, 1] = np.nan
    model = BayesianMLPRegressor(method="evidence", **LINEAR).fit(X, y)
    means = model.predict(X)
    first = r2_score(y[20:, 0], means[20:, 0], sample_weight=weights[20:])
    second = r2_score(y[:50, 1], means[:50, 1], sample_weight=weights[:50])
    assert_allclose(model.score(X, y, weights), (first + second) / 2)


@pytest.mark.parametrize("labels", [["ill", "well", None], [0.0, 1.0, np.nan]])
def test_a_classifiers_scores_skip_the_gaps_that_its_fit_does(rng, labels):
    X, places, weights = rng.normal(size=(45, 1)), np.arange(45) % 3, rng.uniform(0, 2, 45)
    y, known = np.array(labels)[places], places < 2
    model = BayesianMLPClassifier(method="evidence", **LINEAR).fit(X, y)
    proba, true, kept = model.predict_proba(X[known]), places[known], weights[known]
    assert_allclose(model.score(X, y, weights), np.average(proba.argmax(1) == true, weights=kept))
    assert_allclose(nll_scorer(model, X, y, weights), -log_loss(true, proba, sample_weight=kept))
