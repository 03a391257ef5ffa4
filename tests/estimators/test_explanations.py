import numpy as np
import polars as pl
import pytest
from estimators.cheap import EVIDENCE, LINEAR, SAMPLER, make_curve
from numpy.testing import assert_allclose

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, BayesianRBFRegressor
from credenet._fitted.relevance import swap_changes

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

X, y = make_curve(80)
UNITS = np.array([1e3, 1e-4])


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (BayesianMLPRegressor(noise="positive", **SAMPLER), 50 * np.exp(y)),
        (BayesianMLPRegressor(**EVIDENCE), np.column_stack([y, -1e3 * y**2])),
        (BayesianRBFRegressor(n_centers=10), y),
        (BayesianMLPClassifier(**SAMPLER), y > 0),
        (BayesianMLPClassifier(**EVIDENCE), np.digitize(y, [-0.5, 0.5])),
    ],
    ids=["sampled amounts", "two outputs", "radial basis", "sampled classes", "three classes"],
)
def test_input_gradients_are_the_slopes_of_the_predictions(model, target):
    model.fit(X * UNITS, target)
    predict = getattr(model, "predict_proba", model.predict)
    new = make_curve(6, seed=1)[0] * UNITS
    differences = [
        (predict(new + step) - predict(new - step)) / 2e-6 for step in np.diag(1e-6 * UNITS)
    ]
    expected = np.stack(differences, axis=-1)
    assert_allclose(model.input_gradients(new) * UNITS, expected, rtol=1e-3, atol=1e-6)


def test_a_planted_slope_is_found_in_the_users_units(rng):
    grams, site = rng.normal(5000, 1000, 100), rng.choice(["north", "south"], 100)
    table = pl.DataFrame(
        {
            "batch": 1,
            "grams": grams,
            "site": site,
            "day": np.datetime64("2024-01-01") + rng.integers(5, size=100),
        }
    )
    price = 0.02 * grams + 30 * (site == "south") + rng.normal(size=100)
    model = BayesianMLPRegressor(**LINEAR).fit(table, price)
    gradients = model.input_gradients(table[:2].with_columns(grams=pl.Series([4000.0, None])))
    assert_allclose(gradients, [[0, 0.02, np.nan, np.nan], [0, np.nan, np.nan, np.nan]], rtol=0.02)


def test_the_sampler_tells_useful_columns_from_noise(rng):
    X = rng.uniform(-2, 2, (150, 6))
    y = 1.5 * X[:, 0] + np.cos(1.5 * X[:, 1]) + 0.2 * rng.normal(size=150)
    model = BayesianMLPRegressor(noise="constant", **{**SAMPLER, "effort": 0.1}).fit(X, y)
    shares = model.feature_importances_
    variances = np.var([1.5 * X[:, 0], np.cos(1.5 * X[:, 1])], axis=1)
    assert_allclose(shares[:2], variances / variances.sum(), atol=0.05)
    assert shares[2:].max() < shares[1] / 20
    assert_allclose(shares.sum(), 1)
    assert model.relevance_ == {f"x{index}": share for index, share in enumerate(shares)}


def test_a_categorys_indicators_count_as_one_column(rng):
    codes, dose = rng.integers(8, size=600), rng.normal(size=600)
    effect = 2.0 * (-1) ** codes
    table = pl.DataFrame({"dose": dose, "site": np.array(list("abcdefgh"))[codes]})
    model = BayesianMLPRegressor(**LINEAR).fit(table, effect + dose + 0.1 * rng.normal(size=600))
    assert model.relevance_ == pytest.approx({"dose": 0.2, "site": 0.8}, abs=0.04)


def test_relevance_is_each_columns_total_effect(rng):
    inputs = rng.normal(size=(5, 20_000))
    inputs[1] = inputs[0]

    def predict(inputs):
        # The first two inputs cancel, unless they are swapped apart.
        x = np.asarray(inputs)
        return (9 * (x[0] - x[1]) + x[2] + x[2] * x[3])[None]

    changes = swap_changes(predict, inputs, np.array([0, 0, 1, 3, -1]), n_columns=4)
    assert_allclose(changes[0] / 2, [0, 2, 0, 1], atol=0.1)


@pytest.mark.parametrize("settings", [EVIDENCE, SAMPLER])
def test_nothing_is_relevant_to_a_constant(settings):
    model = BayesianMLPRegressor(**settings).fit(X, np.full(len(X), 3.0))
    assert model.feature_importances_.tolist() == [0, 0]


@pytest.mark.parametrize("settings", [EVIDENCE, SAMPLER | {"hidden_layer_sizes": "auto"}])
def test_a_flags_gradient_is_the_effect_of_flipping_it(settings):
    flag = 10.0 * (X[:, 1] > 0)
    model = BayesianMLPRegressor(**settings).fit(np.c_[X[:, 0], flag], np.sin(X[:, 0]) + y + flag)
    low, high = (np.c_[X[:5, 0], np.full(5, value)] for value in (0.0, 10.0))
    flip = (model.predict(high) - model.predict(low)) / 10
    assert_allclose([model.input_gradients(rows)[:, 1] for rows in (low, high)], [flip] * 2, 1e-4)
