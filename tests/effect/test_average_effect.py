"""Average effects, against least squares and planted truths."""

import numpy as np
import polars as pl
import pytest
from estimators.cheap import EVIDENCE, LINEAR
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    CredenetError,
    CredenetWarning,
    average_effect,
)
from credenet._effect.correction import Units, corrected_average, slope_weights

pytestmark = pytest.mark.filterwarnings("error::credenet.CredenetWarning")


def patients(rng, n_rows=400, leaning=1.0):
    age = rng.normal(size=n_rows)
    treated = leaning * age > rng.logistic(size=n_rows)
    X = pl.DataFrame({"arm": np.where(treated, "treated", "control"), "age": age})
    return X, age, treated


def least_squares(y, *columns):
    """The first column's coefficient, and the width of its 90% interval."""
    design = np.column_stack([*columns, np.ones(len(y))])
    coefficients, squares = np.linalg.lstsq(design, y)[:2]
    variance = squares[0] / (len(y) - design.shape[1]) * np.linalg.inv(design.T @ design)[0, 0]
    return coefficients[0], 2 * 1.65 * np.sqrt(variance)


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X, age, _ = patients(rng, 120)
    X = X.with_columns(site=rng.choice(["a", "b", "c"], 120), kind=pl.lit("same"))
    y = age + (X["site"] == "c").to_numpy() + rng.normal(0, 0.2, 120)
    with pytest.warns(CredenetWarning, match="kind"):
        return BayesianMLPRegressor(**LINEAR).fit(X, y), X, y


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.booleans())
def test_the_slope_weights_are_those_of_weighted_least_squares(seed, has_groups):
    rng = np.random.default_rng(seed)
    controls, weights = rng.normal(5, 3, (2000, 3)), rng.exponential(size=2000)
    treatment, groups = controls[:, 0] + rng.normal(0, 4, 2000), rng.integers(4, size=2000)
    design = np.c_[treatment, controls, np.eye(4)[groups] if has_groups else np.ones(2000)]
    expected = np.linalg.solve((design.T * weights) @ design, design.T * weights)[0]
    found = slope_weights(treatment, controls, weights, groups if has_groups else None)
    assert_allclose(found, expected, atol=1e-3 * abs(expected).max())


def test_intervals_cover_with_few_groups(rng):
    groups, n_covered = np.arange(120) // 10, 0
    units, shares = Units(groups, np.ones(12)), np.full(120, 1 / 120)
    for _ in range(600):
        treatment = rng.normal(size=12)[groups]
        y = rng.normal(size=12)[groups] + rng.normal(size=120)
        pulls = slope_weights(treatment, np.zeros((120, 1)), np.ones(120), groups)
        found = corrected_average(np.zeros((1, 120)), y[None], shares, pulls, units)
        n_covered += abs(found.mean) < found.standard_error * special.stdtrit(found.freedom, 0.95)
    assert n_covered / 600 > 0.87


def test_the_units_do_not_matter(rng):
    effects, residuals, pulls = rng.normal(size=(5, 30)), rng.normal(size=(5, 30)), rng.random(30)
    shares, units = np.full(30, 1 / 30), Units(np.arange(30), np.ones(30))
    plain = corrected_average(effects, residuals, shares, pulls, units)
    large = corrected_average(1e200 * effects, 1e100 * residuals, shares, 1e100 * pulls, units)
    assert_allclose(large, np.multiply(plain, [1e200, 1e200, 1]))


def test_a_priors_shrinkage_is_undone(rng):
    X, age, treated = patients(rng)
    y = 0.4 * treated - age + rng.normal(0, 0.3, 400)
    model = BayesianMLPRegressor(**LINEAR, prior_precision=3000.0, noise_precision=10.0).fit(X, y)
    expected, width = least_squares(y, treated, age)
    plain = np.diff(
        [model.predict(X.with_columns(arm=pl.lit(a))).mean() for a in ("control", "treated")]
    )
    assert plain < expected - 0.2

    effect = average_effect(model, X, y, "arm")
    assert_allclose(effect.estimate, expected, atol=0.2 * width)
    assert str(effect).startswith("Changing 'arm' from 'control' to 'treated' raises 'y' by 0.")
    assert str(effect).count("measured confounders") == 1
    assert np.ptp(effect.interval(0.5)) < np.ptp(effect.interval()) < np.ptp(effect.interval(0.99))


def test_slopes_and_steps_of_several_curved_targets(rng):
    age = rng.uniform(-1.5, 1.5, 300)
    dose = 1 + age**2 / 2 + rng.normal(0, 0.6, 300)
    y = np.c_[dose**2 / 2 - 2 * age**2, -dose + age] + rng.normal(0, 0.1, (300, 2))
    y[::3, 1] = np.nan
    X = np.c_[dose, age]
    model = BayesianMLPRegressor(**EVIDENCE | {"hidden_layer_sizes": (6,)}).fit(X, y)
    slopes = average_effect(model, X, y, 0)
    assert_allclose(slopes.estimate, [dose.mean(), -1], atol=0.05)
    assert "One more unit of 'x0' lowers" in str(slopes)
    assert_allclose(average_effect(model, X, y, 0, values=(2, 1)).estimate, [-1.5, 1], atol=0.06)


def test_the_effect_on_a_probability(rng):
    X, age, treated = patients(rng, 1500)
    y = np.where(treated - 1.5 * age > rng.logistic(size=1500), "well", "ill")
    effect = average_effect(BayesianMLPClassifier(**LINEAR).fit(X, y), X, y, "arm")
    lower, upper = effect.interval(0.999)
    assert 0 < lower < np.mean(special.expit(1 - 1.5 * age) - special.expit(-1.5 * age)) < upper
    assert "the probability of 'well'" in str(effect)


def test_two_of_several_categories_are_compared(study):
    model, X, y = study
    effect = average_effect(model, X, y, "site", values=("a", "c"))
    sites = [(X["site"] == site).to_numpy() for site in "cb"]
    expected, width = least_squares(y, *sites, X["age"], X["arm"] == "treated")
    assert_allclose(effect.estimate, expected, atol=0.3 * width)
    assert 0.75 < np.ptp(effect.interval()) / width < 1.4


def test_weights_choose_the_population_and_their_scale_is_no_evidence(rng):
    X, age, treated = patients(rng, leaning=0)
    y, weights = treated * (1 + age) + rng.normal(0, 0.2, 400), 100.0 * (age > 0)
    model = BayesianMLPRegressor(**EVIDENCE).fit(X, y)
    effect = average_effect(model, X, y, "arm", sample_weight=weights)
    assert_allclose(effect.estimate, 1 + age[age > 0].mean(), atol=0.1)
    kept = average_effect(model, X.filter(age > 0), y[age > 0], "arm")
    assert_allclose(effect.interval(), kept.interval(), atol=1e-3)


def test_a_weight_that_tallies_like_cases_counts_them(rng):
    cases = rng.integers(2, size=(1000, 3))
    tallied, counts = np.unique(cases, axis=0, return_counts=True)
    model = BayesianMLPClassifier(**LINEAR).fit(cases[:, :2], cases[:, 2])
    effect = average_effect(model, tallied[:, :2], tallied[:, 2], 0, sample_weight=counts)
    expected, width = least_squares(cases[:, 2], *cases[:, :2].T)
    assert_allclose(effect.interval(), expected + np.array([-0.5, 0.5]) * width, atol=0.1 * width)


def test_groups_count_once_and_are_allowed_for(rng):
    groups = np.arange(300) // 15
    offsets, by_group = 2 * rng.normal(size=20)[groups], rng.normal(size=20)[groups]
    X = np.c_[offsets / 2 + rng.normal(size=300), by_group]
    y = X[:, 0] + offsets + rng.normal(0, 0.3, 300)
    model = BayesianMLPRegressor(**LINEAR).fit(X, y, groups=groups)
    assert_allclose(average_effect(model, X, y, 0, groups=groups).estimate, 1, atol=0.07)
    _, width = least_squares(y, by_group, X[:, 0])
    assert np.ptp(average_effect(model, X, y, 1, groups=groups).interval()) > 2.5 * width
    with pytest.warns(CredenetWarning, match="too narrow without groups"):
        average_effect(model, X, y, 0)


def test_the_effect_on_a_count_is_for_an_exposure_of_one(rng):
    X, age, treated = patients(rng)
    exposure = rng.uniform(5, 10, 400) * (1 + treated)
    y = rng.poisson(exposure * np.exp(0.3 * age) * (2 + treated))
    model = BayesianMLPRegressor(hidden_layer_sizes=(), effort=0.05, n_jobs=1)
    model.fit(X, y, exposure=exposure)
    effect = average_effect(model, X, y, "arm", exposure=exposure)
    assert_allclose(effect.estimate, np.exp(0.3 * age).mean(), atol=0.2)
    with pytest.raises(CredenetError, match="Give exposure here"):
        average_effect(model, X, y, "arm")


def test_a_lack_of_overlap_is_warned_of(rng, study):
    X, age, _ = patients(rng, 150, leaning=100)
    X = X.with_columns(twin=age + rng.normal(0, 0.1, 150))
    model = BayesianMLPRegressor(**LINEAR).fit(X, y := age + rng.normal(size=150))
    for column, values in (("arm", None), ("twin", None), ("twin", (-1, 1))):
        with pytest.warns(CredenetWarning, match="hardly overlap"):
            average_effect(model, X, y, column, values=values)
    with pytest.warns(CredenetWarning, match="'age' runs only from"):
        average_effect(*study, "age", values=(0, 50))


@pytest.mark.parametrize(
    ("column", "arguments", "words"),
    [
        ("agee", {}, "Did you mean 'age'"),
        ("kind", {}, "is not an input"),
        ("site", {}, "has 3 categories"),
        ("site", {"values": ("a", "z")}, "two different of"),
        ("age", {"values": (1, 1)}, "two different values"),
        ("age", {"values": ("a", "b")}, "two different values"),
        ("age", {"values": 3}, "two different values"),
        ("age", {"values": (0, np.inf)}, "two different values"),
        ("age", {"censored": np.ones(120)}, "does not go with censored"),
        ("age", {"groups": np.zeros(120)}, "All the rows are related"),
    ],
)
def test_what_cannot_be_answered_is_refused(study, column, arguments, words):
    with pytest.raises(CredenetError, match=words):
        average_effect(*study, column, **arguments)


def test_an_effect_needs_a_fitted_model_and_both_values(study):
    model, X, y = study
    with pytest.raises(CredenetError, match="fitted"):
        average_effect(BayesianMLPRegressor(), X, y, "arm")
    with pytest.raises(CredenetError, match="do not give 'y' at two values"):
        average_effect(model, X, np.where(X["arm"] == "treated", np.nan, y), "arm")
