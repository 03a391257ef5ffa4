import numpy as np
import polars as pl
import pytest
from model_files.make_samples import SAMPLES
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn import metrics

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetError, load
from credenet._evaluation.baselines import with_origin
from credenet._evaluation.evaluation import cross_validate, evaluate
from credenet._evaluation.forecasts import NumberForecast
from credenet._io.options import Conventions
from credenet.metrics import regression_scores

LINEAR = {"method": "evidence", "hidden_layer_sizes": ()}


def line(rng, n_rows, slope=2.0):
    x = rng.normal(size=n_rows)
    return pl.DataFrame({"x": x}), pl.DataFrame({"y": slope * x + 0.3 * rng.normal(size=n_rows)})


def test_regression_scores_agree_with_the_metrics(rng):
    model = BayesianMLPRegressor(**LINEAR).fit(*line(rng, 60))
    X, y = line(rng, 200)
    result = evaluate(model, X, y)
    scores = result.summary()["scores"]["y"]["model"]
    expected = regression_scores(y.to_numpy(), model.predict_distribution(X))
    assert_allclose([[scores[key]] for key in ("nll", "crps", "rmse")], expected[:3])
    assert_allclose(list(scores["coverage"].values()), np.ravel([*expected.coverage.values()]))
    assert stats.kstest(result.forecasts["model"].pit[:, 0], "uniform").pvalue > 0.001
    assert "cross-validation" in result.sources["linear"]


def test_a_count_on_the_end_of_its_interval_is_covered(rng):
    model = load(SAMPLES / "format-1" / "count.credenet")
    X = pl.DataFrame({"size": np.zeros(15), "colour": "red", "day": "2024-02-01"})
    truth = np.arange(15.0)[:, None]
    forecast = NumberForecast.of(model, X, truth)
    is_inside = (forecast.lower <= truth) & (truth <= forecast.upper)
    assert 0 < is_inside.sum() < 15
    assert (forecast.covers(0.9) == is_inside).all()


def test_the_naive_crps_is_its_integral():
    forecast = NumberForecast.normal(np.array([1.0]), np.array([2.0]), np.array([[2.5]]))
    cdf = stats.norm(1, 2).cdf
    parts = [(lambda t: cdf(t) ** 2, -30, 2.5), (lambda t: (1 - cdf(t)) ** 2, 2.5, 30)]
    assert_allclose(forecast.crps, sum(integrate.quad(*part)[0] for part in parts))


def test_baselines_learn_from_the_training_rows_and_not_the_scored_ones(rng):
    X, y = line(rng, 60)
    model = BayesianMLPRegressor(**LINEAR).fit(X, y)
    model = with_origin(model, X, y, None, Conventions(), ())
    new_X, new_y = line(rng, 60, slope=-2.0)
    result = evaluate(model, new_X, new_y + 10)
    assert_allclose(result.forecasts["naive"].mean, y["y"].mean())
    assert_allclose(result.forecasts["linear"].mean, 2 * new_X.to_numpy(), atol=0.3)
    assert not result.on_training_rows

    shuffled = rng.permutation(60)
    result = evaluate(model, X[shuffled], y[shuffled])
    assert result.on_training_rows
    assert "trained on" in result.warnings[0]


def test_weights_count_as_repeated_rows_and_gaps_are_skipped(rng):
    model = BayesianMLPRegressor(**LINEAR).fit(*line(rng, 30))
    X, y = line(rng, 4)
    y[3, "y"] = None
    weighted = evaluate(model, X, y, np.array([2.0, 1, 0, 1])).summary()
    repeated = evaluate(model, X[[0, 0, 1]], y[[0, 0, 1]]).summary()
    assert weighted["rows_without_target"] == 1
    for key in ("nll", "rmse"):
        assert_allclose(
            weighted["scores"]["y"]["model"][key], repeated["scores"]["y"]["model"][key]
        )


def test_each_row_is_forecast_without_its_own_value(rng):
    X, y = line(rng, 6)
    result = cross_validate(BayesianMLPRegressor(**LINEAR), X, y, n_folds=6)
    values = y.to_numpy()
    assert_allclose(result.forecasts["naive"].mean, (values.sum() - values) / 5)
    with pytest.raises(CredenetError, match="7 folds"):
        cross_validate(BayesianMLPRegressor(**LINEAR), X, y, n_folds=7)


def test_a_class_missing_from_a_fold_is_scored_over_all_classes(rng):
    labels = np.array(["a"] + ["b"] * 30 + ["c"] * 15)
    X = pl.DataFrame({"x": rng.normal(size=46) + 2 * (labels == "c")})
    result = cross_validate(
        BayesianMLPClassifier(**LINEAR), X, pl.DataFrame({"t": labels}), n_folds=3
    )
    proba, scores = result.forecasts["model"].proba, result.summary()["scores"]["t"]["model"]
    assert proba[0, 0] == 0
    assert_allclose(scores["nll"], metrics.log_loss(labels, proba))
    assert_allclose(scores["brier"], metrics.brier_score_loss(labels, proba))
    assert "absent from training ('a')" in result.warnings[0]
    # Stratified folds leave the same mixture behind every time.
    naive = result.forecasts["naive"].proba
    assert_allclose(naive[:, 1] / naive[:, 2], 2)


def test_labels_are_matched_however_they_are_spelled(rng):
    X = pl.DataFrame({"x": rng.normal(size=40)})
    model = BayesianMLPClassifier(**LINEAR).fit(X, X["x"] > 0)
    result = evaluate(model, X[:4], pl.DataFrame({"t": ["TRUE", "false", "NA", None]}))
    assert result.labelled.truth.tolist() == [[1], [0]]
    with pytest.raises(CredenetError, match="Spell the labels"):
        evaluate(model, X[:2], pl.DataFrame({"t": ["yes", "no"]}))
    shifted = evaluate(model, X[:19], pl.DataFrame({"t": [True] * 19}))
    assert "--priors" in shifted.warnings[0]
