import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LinearRegression

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetWarning, plot

LINEAR = {"method": "evidence", "hidden_layer_sizes": ()}


@pytest.mark.parametrize("n_columns", [3, 25])
def test_a_linear_models_contributions_have_their_closed_form(rng, n_columns):
    X = rng.normal(5, 2, (200, n_columns))
    y = X @ rng.normal(size=n_columns) + rng.normal(0, 0.5, 200)
    model = BayesianMLPRegressor(**LINEAR).fit(X, y)
    why = model.explain(X[:4], X[100:120])
    distances = X[:4] - X[100:120].mean(axis=0)
    assert why.is_exact == (n_columns == 3)
    assert_allclose(why.values, model.coef_ * distances, atol=1e-8)
    assert_allclose(why.base_values + why.values.sum(axis=1), model.predict(X[:4]))
    lower, upper = why.interval(0.9)
    standard_error = 0.5 / (2 * np.sqrt(200))
    assert np.median((upper - lower) / abs(distances)) == pytest.approx(
        3.29 * standard_error, rel=0.25
    )


def test_a_networks_contributions_are_those_of_shaps_exact_explainer(rng, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling shap takes far longer than running it.
    shap = pytest.importorskip("shap")
    X = rng.normal(size=(120, 4))
    labels = np.digitize(X[:, 0] * X[:, 1] + X[:, 2], [-0.5, 0.5])
    model = BayesianMLPClassifier(hidden_layer_sizes=(6,), effort=0.1).fit(X, labels).thin(8)
    theirs = shap.explainers.Exact(model.predict_proba, X[:15])(X[20:23])
    ours = model.explain(X[20:23], X[:15])
    assert_allclose(ours.values, theirs.values, atol=1e-8)
    assert_allclose(ours.base_values, theirs.base_values, atol=1e-8)
    assert len(plot.explanation(ours, 1, target=2).get_yticklabels()) == 4


def test_coefficients_are_those_of_least_squares(rng):
    x, site = rng.normal(100, 10, 400), rng.choice(["a", "b"], 400, p=[0.7, 0.3])
    y = 0.3 * x + 2 * (site == "b") + rng.normal(0, 0.1, 400)
    model = BayesianMLPRegressor(**LINEAR).fit({"x": x, "site": site}, y)
    peer = LinearRegression().fit(np.c_[x, site == "b"], y)
    assert model.coef_names_ == ["x", "site = b"]
    assert_allclose([*model.coef_, model.intercept_], [*peer.coef_, peer.intercept_], atol=2e-3)
    assert not hasattr(
        BayesianMLPRegressor(method="evidence", effort=0.1).fit(x[:, None], y), "coef_"
    )


def test_feature_selectors_read_the_coefficients_of_columns_with_gaps(rng):
    X = rng.normal(size=(200, 3))
    is_gap = rng.random(200) < 0.2
    y = np.where(is_gap, 1, 2 * X[:, 0]) + 3 * X[:, 2] + rng.normal(0, 0.1, 200)
    X[is_gap, 0] = np.nan
    model = BayesianMLPRegressor(**LINEAR).fit(X, y)
    assert_allclose(model.coef_, [2, 0, 3], atol=0.05)
    assert model.coef_names_ == ["x0", "x1", "x2"]
    assert_allclose(model.coefficients_["x0 is missing"], 1 - 2 * np.nanmean(X[:, 0]), atol=0.1)
    for selector in (SelectFromModel(model), RFE(model, n_features_to_select=2)):
        assert selector.fit(X, y).get_support().tolist() == [True, False, True]


def test_relevance_splits_by_output_and_finds_the_pair_that_interacts(rng):
    X = pl.DataFrame(rng.uniform(-1, 1, (200, 4)), list("abcd"))
    y = X.select(first=3 * pl.col("a") * pl.col("c") + pl.col("b"), second="d")
    y = y + pl.DataFrame(rng.normal(0, 0.05, (200, 2)))
    model = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=(8,), effort=0.2).fit(X, y)
    found = model.relevance(X)
    assert found.by_output["second"]["d"] > 0.95 > 0.02 > found.by_output["first"]["d"]
    (pair, strongest), (_, next_best), *_ = found.interactions.items()
    assert set(pair) == {"a", "c"}
    assert strongest > 20 * next_best
    lower, upper = found.interval()["d"]
    assert lower <= found.values["d"] <= upper < lower + 0.1
    assert plot.interaction(model, X, "a", "c", target="first").get_xlabel() == "a"


@pytest.mark.parametrize("n_rows", [1, 3])
def test_relevance_on_rows_that_do_not_differ_names_the_remedy(rng, n_rows):
    X = rng.normal(size=(30, 2))
    model = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=()).fit(X, X[:, 0])
    with pytest.warns(CredenetWarning, match="use explain"):
        model.relevance(X[[0] * n_rows])
