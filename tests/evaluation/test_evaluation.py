import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from model_files.make_samples import SAMPLES
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from sklearn import metrics
from sklearn.model_selection import GroupKFold, KFold

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    BayesianRBFRegressor,
    CredenetError,
    evaluate,
    load,
)
from credenet._evaluation import validation
from credenet._evaluation.baselines import with_origin
from credenet._evaluation.forecasts import NaiveNormal, NumberForecast
from credenet._evaluation.rows import read_rows
from credenet._evaluation.standard_errors import mean_and_error
from credenet._evaluation.survival import Lifetimes, calibrate_survival, kaplan_meier
from credenet._fitted.origin import Origin
from credenet._io.options import Conventions
from credenet.metrics import regression_scores
from credenet.metrics._scores import concordance

LINEAR = {"method": "evidence", "hidden_layer_sizes": ()}


def line(rng, n_rows, slope=2.0):
    x = rng.normal(size=n_rows)
    return pl.DataFrame({"x": x}), pl.DataFrame({"y": slope * x + 0.3 * rng.normal(size=n_rows)})


def scored(result, values):
    """The values of the scored rows, in the order of the forecasts."""
    return np.asarray(values)[result._validation.positions]


def test_regression_scores_agree_with_the_metrics(rng):
    model = BayesianMLPRegressor(**LINEAR).fit(*line(rng, 60))
    X, y = line(rng, 200)
    result = evaluate(model, X, y)
    scores = result.to_dict()["scores"]["y"]["model"]
    expected = regression_scores(y.to_numpy(), model.predict_distribution(X))
    assert_allclose([[scores[key]] for key in ("nll", "crps", "rmse")], expected[:3])
    assert_allclose(list(scores["coverage"].values()), np.ravel([*expected.coverage.values()]))
    assert stats.kstest(result._validation.forecasts["model"].below[:, 0], "uniform").pvalue > 0.001
    assert "cross-validation" in result.to_dict()["sources"]["linear"]


def test_named_targets_are_scored_in_any_order(rng):
    X, y = line(rng, 30)
    y = y.with_columns(z=-pl.col("y"))
    model = BayesianMLPRegressor(**LINEAR).fit(X[:15], y[:15])
    given, swapped = (evaluate(model, X[15:], y[15:, names]) for names in (["y", "z"], ["z", "y"]))
    assert given.to_dict() == swapped.to_dict()


def test_a_count_on_the_end_of_its_interval_is_covered(rng):
    model = load(SAMPLES / "format-1" / "count.credenet")
    X = pl.DataFrame({"size": np.zeros(15), "colour": "red", "day": "2024-02-01"})
    truth = np.arange(15.0)[:, None]
    forecast = NumberForecast.of(model.predict_distribution(X), truth)
    is_inside = (forecast.lower <= truth) & (truth <= forecast.upper)
    assert 0 < is_inside.sum() < 15
    assert (forecast.covers(0.9) == is_inside).all()


def test_the_naive_crps_is_its_integral():
    forecast = NumberForecast.of(NaiveNormal(np.array([[1.0]]), np.array([2.0])), np.array([[2.5]]))
    cdf = stats.norm(1, 2).cdf
    parts = [(lambda t: cdf(t) ** 2, -30, 2.5), (lambda t: (1 - cdf(t)) ** 2, 2.5, 30)]
    assert_allclose(forecast.crps, sum(integrate.quad(*part)[0] for part in parts))


def test_baselines_learn_from_the_training_rows_and_not_the_scored_ones(rng):
    X, y = line(rng, 60)
    model = BayesianMLPRegressor(**LINEAR).fit(X, y)
    model = with_origin(model, *read_rows(model, X, y), Origin(Conventions(), (), None))
    new_X, new_y = line(rng, 60, slope=-2.0)
    result = evaluate(model, new_X, new_y + 10)
    assert_allclose(result._validation.forecasts["naive"].mean, y["y"].mean())
    assert_allclose(
        result._validation.forecasts["linear"].mean, 2 * scored(result, new_X), atol=0.3
    )
    assert not result.to_dict()["on_training_rows"]

    shuffled = rng.permutation(60)
    result = evaluate(model, X[shuffled], y[shuffled])
    assert result.to_dict()["on_training_rows"]
    assert "trained on" in result.to_dict()["warnings"][0]


def test_weights_count_as_repeated_rows_and_gaps_are_skipped(rng):
    model = BayesianMLPRegressor(**LINEAR).fit(*line(rng, 30))
    X, y = line(rng, 4)
    y[3, "y"] = None
    weighted = evaluate(model, X, y, sample_weight=np.array([2.0, 1, 0, 1])).to_dict()
    repeated = evaluate(model, X[[0, 0, 1]], y[[0, 0, 1]]).to_dict()
    assert weighted["rows_without_target"] == 1
    for key in ("nll", "rmse"):
        assert_allclose(
            weighted["scores"]["y"]["model"][key], repeated["scores"]["y"]["model"][key]
        )


def test_each_row_is_forecast_without_its_own_value(rng):
    X, y = line(rng, 6)
    result = evaluate(BayesianMLPRegressor(**LINEAR), X, y, cv=6)
    values = scored(result, y)
    assert_allclose(result._validation.forecasts["naive"].mean, (values.sum() - values) / 5)
    with pytest.raises(CredenetError, match="7 folds"):
        evaluate(BayesianMLPRegressor(**LINEAR), X, y, cv=7)


def test_a_class_missing_from_a_fold_is_scored_over_all_classes(rng):
    labels = np.array(["a"] + ["b"] * 30 + ["c"] * 15)
    X = pl.DataFrame({"x": rng.normal(size=46) + 2 * (labels == "c")})
    result = evaluate(BayesianMLPClassifier(**LINEAR), X, pl.DataFrame({"t": labels}), cv=3)
    proba, scores = (
        result._validation.forecasts["model"].proba,
        result.to_dict()["scores"]["t"]["model"],
    )
    labels = scored(result, labels)
    assert proba[labels == "a", 0] == 0
    assert_allclose(scores["nll"], metrics.log_loss(labels, proba))
    assert_allclose(scores["brier"], metrics.brier_score_loss(labels, proba))
    assert "absent from training ('a')" in result.to_dict()["warnings"][0]
    # Stratified folds leave the same mixture behind every time.
    naive = result._validation.forecasts["naive"].proba
    assert_allclose(naive[:, 1] / naive[:, 2], 2)


def test_labels_are_matched_however_they_are_spelled(rng):
    X = pl.DataFrame({"x": rng.normal(size=40)})
    model = BayesianMLPClassifier(**LINEAR).fit(X, X["x"] > 0)
    result = evaluate(model, X[:4], pl.DataFrame({"t": ["TRUE", "false", "NA", None]}))
    assert result._validation.rows.y.tolist() == scored(result, [[1], [0]]).tolist()
    with pytest.raises(CredenetError, match="Spell the labels"):
        evaluate(model, X[:2], pl.DataFrame({"t": ["yes", "no"]}))
    shifted = evaluate(model, X[:19], pl.DataFrame({"t": [True] * 19}))
    assert "predict with priors" in str(shifted)


def folds_of(monkeypatch):
    """The x of the training and held-out rows of every refit."""
    seen, run = [], validation._run_fold

    def spy(folds, n_jobs, index, tick, study):
        seen.append([set(study.rows.table["x"].gather(rows)) for rows in folds[index]])
        return run(folds, n_jobs, index, tick, study)

    monkeypatch.setattr(validation, "_run_fold", spy)
    return seen


@pytest.mark.parametrize("relation", ["copies", "replicates", "groups", "key"])
def test_related_rows_never_straddle_a_fold(rng, monkeypatch, relation):
    X, y = (part[np.arange(120) // 3] for part in line(rng, 40))
    if relation != "copies":
        y = y["y"] + pl.Series(rng.normal(0, 0.05, 120))
    if relation in ("groups", "key"):
        X = X.with_columns(visit=rng.normal(size=120))
    labels = pl.Series("patient_id", np.arange(120) // 3)
    X = X.with_columns(labels) if relation == "key" else X
    seen = folds_of(monkeypatch)
    result = evaluate(
        BayesianMLPRegressor(**LINEAR), X, y, cv=4, groups=labels if relation == "groups" else None
    )
    assert [training & held_out for training, held_out in seen] == [set()] * 4
    assert result.to_dict()["independent_units"] == 40


def test_a_splitter_is_followed_and_blamed_if_it_parts_groups(rng):
    X, y = line(rng, 60)
    model, groups = BayesianRBFRegressor(n_centers=4, radius=3.0), np.arange(60) % 10
    assert not evaluate(model, X, y, cv=GroupKFold(2), groups=groups).to_dict()["warnings"]
    assert "both sides of a fold" in str(evaluate(model, X, y, cv=KFold(2), groups=groups))


def test_forward_folds_learn_only_from_the_past(rng, monkeypatch):
    X, y = line(rng, 80)
    seen = folds_of(monkeypatch)
    result = evaluate(BayesianMLPRegressor(**LINEAR), X, y, cv=4, time=X["x"]).to_dict()
    assert [max(training) < min(held_out) for training, held_out in seen] == [True] * 4
    assert (result["scheme"], result["rows"]) == ("forward", 40)


@pytest.mark.parametrize("has_turned", [False, True])
def test_dates_prompt_a_check_forward_in_time(rng, has_turned):
    x, day = rng.normal(size=200), np.arange(200)
    y = x + 0.2 * rng.normal(size=200) + has_turned * np.maximum(day - 110, 0) / 15
    X = pl.DataFrame({"x": x, "day": np.datetime64("2024-01-01") + day})
    result = evaluate(BayesianMLPRegressor(**LINEAR), X, y, cv=3).to_dict()
    assert result["forward"]["column"] == "day"
    assert any("Forward in time" in text for text in result["warnings"]) == has_turned


def test_standard_errors_are_statsmodels_clustered_ones(rng):
    units = rng.integers(15, size=90)
    values = rng.normal(size=15)[units] + rng.normal(size=90)
    fit = sm.OLS(values, np.ones(90)).fit(cov_type="cluster", cov_kwds={"groups": units})
    assert_allclose(mean_and_error(values, np.ones(90), units), [fit.params[0], fit.bse[0]])


def test_subgroups_get_their_own_scores_and_intervals(rng):
    x = rng.normal(size=600)
    X, y = pl.DataFrame({"x": x}), rng.random(600) < special.expit(x - 1)
    model = BayesianMLPClassifier(**LINEAR).fit(X[:200], y[:200])
    sex = np.array(["f", "m"] * 200)
    found = evaluate(model, X[200:], y[200:], by=sex).to_dict()["subgroups"]["m"]["scores"]["y"]
    assert_allclose(found["model"]["auc"], metrics.roc_auc_score(y[201::2], x[201::2]))
    lower, upper = found["model"]["intervals"]["auc"]
    assert lower < found["model"]["auc"] < upper < lower + 0.2


def test_subgroups_are_in_the_order_of_their_numbers_and_then_of_their_names(rng):
    model, by = BayesianMLPRegressor(**LINEAR).fit(*line(rng, 30)), ["9 kg", "10 kg", "Ann", "Nan"]
    by += ["Ned", "Sue", "nan"]
    assert list(evaluate(model, *line(rng, 7), by=by[::-1]).to_dict()["subgroups"]) == by


def test_dates_that_allow_no_forward_check_say_so(rng):
    X, y = line(rng, 50)
    X = X.with_columns(day=np.datetime64("2024-01-02") - (np.arange(50) == 0))
    result = evaluate(BayesianMLPRegressor(**LINEAR), X, y, cv=2).to_dict()
    assert result["forward"] is None
    assert "could not be checked forward in time by 'day'" in result["warnings"][0]


def test_survival_measures_agree_with_their_definitions(rng):
    y, censored, guess = rng.integers(1, 12, 80) * 1.0, (rng.random(80) < 0.3) * 1.0, rng.random(80)
    times = np.arange(12.0)
    reference = stats.ecdf(stats.CensoredData.right_censored(y, censored > 0)).sf.evaluate(times)
    assert_allclose(kaplan_meier(Lifetimes(y, censored, y, 0 * y), np.ones(80), times), reference)
    pairs = [
        guess[i] < guess[j]
        for i in np.flatnonzero(censored == 0)
        for j in range(80)
        if y[i] < y[j] or (y[i] == y[j] and censored[j])
    ]
    assert_allclose(concordance(guess, y, censored)(np.ones(80)), np.mean(pairs), rtol=1e-5)


@pytest.mark.parametrize("cv", [None, 2])
def test_nothing_depends_on_the_order_of_the_rows(rng, cv):
    X, y = line(rng, 120)
    y, limit = y["y"].to_numpy(), rng.normal(1, 1, 120)
    y, censored = np.minimum(y, limit), y > limit
    model = BayesianMLPRegressor(hidden_layer_sizes=(), noise="constant", effort=0.1, n_jobs=1)
    if cv is None:
        model.fit(X[:40], y[:40], censored=censored[:40])
        rows = read_rows(model, X[:40], y[:40], censored=censored[:40])
        model = with_origin(model, *rows, Origin(Conventions(), (), None))
    given, by_value = (
        evaluate(model, X[rows], y[rows], censored=censored[rows], cv=cv).to_dict()
        for rows in (np.arange(40, 120), 40 + np.argsort(y[40:]))
    )
    assert given == by_value
    scores = given["scores"]["y"]
    assert scores["naive"]["concordance"] == 0.5
    assert f"held {scores['model']['coverage']['0.9']:.0%} of 80" in given["verdict"]["y"][2]


def test_a_kaplan_meier_band_without_events_is_not_empty():
    y, ones = np.linspace(5, 9, 40), np.ones(40)
    seen, curves = Lifetimes(y, ones, y, 0 * y), np.full((40, 1), 0.99)
    found = calibrate_survival(curves, ones, np.array([4.0]), seen, ones, np.arange(40))
    wilson = stats.binomtest(0, 40).proportion_ci(method="wilson")
    assert_allclose([found.observed[0], found.lower[0], found.upper[0]], [0, *wilson], atol=0.01)


def test_later_rows_that_have_moved_get_a_verdict_with_the_bias_and_a_remedy(rng):
    model = BayesianMLPRegressor(**LINEAR).fit(*line(rng, 1000))
    X, y = line(rng, 400)
    assert not evaluate(model, X, y).to_dict()["warnings"]
    result = evaluate(model, X, y + 1)
    bias = result.to_dict()["scores"]["y"]["model"]["bias"]
    assert_allclose(bias, np.mean(model.predict(X) - (y + 1).to_numpy()))
    (warning,) = result.to_dict()["warnings"]
    assert f"{-bias:#.4g} too low" in warning
    assert "update" in warning
    assert "they are too narrow" in str(result)
    # A new slope leaves no bias here, and needs the same remedy.
    assert "update" in str(evaluate(model, X, y - 2 * (X["x"] - X["x"].mean())))


@pytest.mark.parametrize("cv", [None, 3])
def test_a_table_of_counts_is_scored_as_its_cases_written_out(rng, cv):
    dose = np.linspace(-2, 2, 8)
    ill = rng.binomial(30, special.expit(dose)).clip(1, 29)
    X, y, counts = np.tile(dose, 2)[:, None], np.repeat([1, 0], 8), np.r_[ill, 30 - ill]
    model = BayesianMLPClassifier(**LINEAR).fit(X + 0.1, y, counts)
    short = evaluate(model, X, y, sample_weight=counts, cv=cv).to_dict()
    long = evaluate(model, X.repeat(counts, axis=0), y.repeat(counts), cv=cv).to_dict()
    assert short["verdict"] == long["verdict"]
    assert short["independent_units"] == 240

    census = evaluate(model, X, y, sample_weight=1000 * counts, cv=cv).to_dict()
    auc = metrics.roc_auc_score(y, X[:, 0], sample_weight=counts)
    assert_allclose(census["scores"]["y"]["model"]["auc"], auc, atol=0.02)
    assert census["rows"] < 11_000
    assert not census["warnings"]


def test_a_surveys_respondents_count_once_each(rng):
    X, y = rng.integers(2, size=(60, 2)), rng.normal(size=60)
    model, weights = BayesianMLPRegressor(**LINEAR).fit(X[:30], y[:30]), rng.integers(99, 999, 60)
    for truth in (y, y.round()):
        assert evaluate(model, X, truth, sample_weight=weights).to_dict()["rows"] == 60


def test_timid_probabilities_are_not_called_too_sure(rng):
    X = rng.normal(size=(600, 1))
    model = BayesianMLPClassifier(**LINEAR).fit(X[:300], X[:300, 0] > rng.logistic(0, 2, 300))
    [warning] = evaluate(model, X[300:], X[300:, 0] > rng.logistic(0, 0.3, 300)).to_dict()[
        "warnings"
    ]
    assert "probabilities of 'y' are clearly off" in warning
