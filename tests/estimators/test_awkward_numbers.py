import numpy as np
import polars as pl
import pytest
from estimators.cheap import EVIDENCE, LINEAR, NOISE, SAMPLER, curve, make_curve, rms
from numpy.testing import assert_allclose

from credenet import BayesianMLPRegressor, BayesianRBFRegressor, CredenetError, CredenetWarning
from credenet.datasets import make_gap_curve

X, y = make_curve(100)
NEW, _ = make_curve(200, seed=1)


def sampler(**changes):
    return BayesianMLPRegressor(**{"noise": "constant", **SAMPLER, **changes})


def test_the_sampler_finds_the_curve_and_the_noise(sampled):
    distribution = sampled.predict_distribution(NEW)
    assert rms(distribution.mean - curve(NEW)) < NOISE / 2
    assert_allclose(distribution.noise_std, NOISE, rtol=0.25)
    assert (sampled.method_, sampled.noise_) == ("hmc", "constant")


@pytest.mark.parametrize(
    "model", [sampler(), BayesianMLPRegressor(**EVIDENCE), BayesianRBFRegressor(n_centers=15)]
)
def test_units_and_offsets_give_the_same_fit(model):
    mean, std = model.fit(X, y).predict(NEW, return_std=True)
    # The offset costs digits, and a chain whose input differs in the last bit goes its own way.
    tolerance = NOISE / 2 if getattr(model, "method", None) == "hmc" else 1e-3
    for unit, offset in [(1e9, 0), (1e-9, 0), (1, 1e8)]:
        model.fit(X * [unit, 1 / unit] + [offset, 0], y * unit + offset)
        other_mean, other_std = model.predict(NEW * [unit, 1 / unit] + [offset, 0], return_std=True)
        assert rms((other_mean - offset) / unit - mean) < tolerance
        assert rms(other_std / unit - std) < tolerance / 3


def test_columns_that_never_vary_are_ignored_and_named():
    plain = pl.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    rounding = pl.Series(np.resize([0.3, 0.1 + 0.2], 100))
    padded = plain.with_columns(same=7, rounding=rounding, empty=np.nan)
    with pytest.warns(CredenetWarning, match="Left out 'same', 'rounding', 'empty'"):
        model = BayesianMLPRegressor(**EVIDENCE).fit(padded, y)
    expected = BayesianMLPRegressor(**EVIDENCE).fit(plain, y).predict(plain)
    assert_allclose(model.predict(padded.with_columns(same=-50, empty=1.0)), expected)
    assert list(model.feature_importances_[2:]) == [0, 0, 0]


def test_a_column_with_one_value_and_gaps_has_no_say_beyond_its_gaps():
    flag = np.where(np.arange(100) % 3, 0.1, np.nan)
    model = BayesianMLPRegressor(**LINEAR).fit(np.column_stack([X, flag]), y)
    mean, std = model.predict([[0, 0, 0.1], [0, 0, np.float32(0.1)]], return_std=True)
    assert_allclose([mean[1], std[1]], [mean[0], std[0]], atol=1e-6)


@pytest.mark.parametrize("value", [0.0, -3e7])
def test_a_constant_target_is_predicted_with_finite_bars(value):
    lower, upper = sampler().fit(X, np.full(100, value)).predict_distribution(NEW[:5]).interval()
    assert np.all((lower < value) & (value < upper))
    assert np.all(upper - lower < 1e-6 * max(abs(value), 1))


def test_outputs_are_scaled_alone_and_every_measured_value_is_used(rng):
    def truth(X):
        return np.column_stack([1e6 * curve(X), 1e-6 * X[:, 0]])

    X, _ = make_curve(160)
    noise = np.array([1e6 * NOISE, 1e-6 * 0.5])
    Y = truth(X) + noise * rng.normal(size=(160, 2))
    # No row has both, so a fit to the complete rows would have none.
    Y[::2, 0] = Y[1::2, 1] = np.nan
    distribution = sampler().fit(X, Y).predict_distribution(NEW)
    assert np.all(rms(distribution.mean - truth(NEW)) < 0.6 * noise)
    assert_allclose(distribution.noise_std.mean(axis=0), noise, rtol=0.3)
    assert distribution.quantile([0.1, 0.5, 0.9]).shape == (3, 200, 2)


@pytest.mark.parametrize("model", [sampler(), BayesianMLPRegressor(**EVIDENCE)])
def test_copied_rows_and_columns_do_not_collapse_the_noise(model):
    model.fit(np.tile(X[:40], (10, 3)), np.tile(y[:40], 10))
    distribution = model.predict_distribution(np.tile(NEW, 3))
    assert_allclose(distribution.noise_std.mean(), NOISE, rtol=0.35)
    assert rms(distribution.mean - curve(NEW)) < NOISE


@pytest.mark.parametrize("model", [sampler(effort=0.1), BayesianMLPRegressor(**EVIDENCE)])
@pytest.mark.filterwarnings("ignore:76 target values are few")
def test_more_columns_than_rows_give_honest_bars(model, rng):
    X = rng.normal(size=(376, 80))
    y = 2 * X[:, 0] + 0.5 * rng.normal(size=376)
    distribution = model.fit(X[:76], y[:76]).predict_distribution(X[76:])
    assert rms(distribution.mean - y[76:]) < 0.8 * y.std()
    assert 0.5 < rms((distribution.mean - y[76:]) / distribution.std) < 2
    assert distribution.noise_std.mean() > 0.1


def test_five_rows_give_wide_bars(sampled):
    distribution = sampler().fit(X[5:10], y[5:10]).predict_distribution(NEW)
    assert np.median(distribution.std / sampled.predict_distribution(NEW).std) > 2
    assert rms((distribution.mean - curve(NEW)) / distribution.std) < 2


def test_five_rows_that_lie_almost_in_a_plane_are_not_taken_for_one(sampled):
    # They rightly suggest little noise. The bars must still leave room for the curve they miss.
    # The noise then spans decades, which a very short chain does not cross.
    distribution = sampler(effort=1.5).fit(X[:5], y[:5]).predict_distribution(NEW)
    assert np.all(distribution.std > sampled.predict_distribution(NEW).std)
    lower, upper = distribution.interval(0.9)
    assert np.mean((lower < curve(NEW)) & (curve(NEW) < upper)) > 0.7


def test_one_row_is_told_the_minimum():
    for table, target in [(X[:1], y[:1]), (X[:3], [1.0, np.nan, np.nan])]:
        with pytest.raises(CredenetError, match="at least 2 rows"):
            BayesianMLPRegressor().fit(table, target)


def test_a_wild_input_barely_moves_the_other_predictions(sampled):
    spoiled = X.copy()
    spoiled[0, 0] = 1e9
    assert rms(sampler().fit(spoiled, y).predict(NEW) - sampled.predict(NEW)) < NOISE / 2


def test_a_wild_target_barely_moves_the_other_predictions(sampled):
    model = sampler(noise="auto").fit(X, np.where(np.arange(100) == 0, 1e9, y))
    assert rms(model.predict(NEW) - sampled.predict(NEW)) < NOISE / 2
    lower, upper = model.predict_distribution(NEW[:20]).interval(0.5)
    assert_allclose(np.mean(upper - lower), 1.35 * NOISE, rtol=0.4)


def test_infinity_is_named_by_column_and_row(sampled):
    spoiled = X.copy()
    spoiled[17, 1] = np.inf
    with pytest.raises(CredenetError, match=r"'load'.* 17"):
        BayesianMLPRegressor().fit(pl.DataFrame(spoiled, ["age", "load"]), y)
    with pytest.raises(CredenetError, match=r"'x1'.* 17"):
        sampled.predict(spoiled)


def test_rows_in_a_gap_or_far_outside_get_wider_bars_and_high_novelty():
    model = sampler(hidden_layer_sizes=(8,), effort=0.15)
    model.fit(*make_gap_curve(200, random_state=0))
    usual, strange = [[-2.0], [2.0]], [[0.0], [10.0], [-1e300]]
    distribution = model.predict_distribution(strange)
    assert distribution.model_std.min() > 2 * model.predict_distribution(usual).model_std.max()
    assert np.isfinite([*distribution.interval(), distribution.logpdf(0)]).all()
    assert model.novelty(strange).min() > 0.9 > model.novelty(usual).max()
