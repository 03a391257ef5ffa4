"""Monotone networks: their construction, the sampler's bounce, and whole fits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import credenet
from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetError, CredenetWarning
from credenet._inference.sampling.chain import Chain, draw
from credenet._inference.sampling.hmc import HMC
from credenet._model.likelihoods.mixture import Mixture
from credenet._model.model import Model
from credenet._model.monotone import weight_signs, with_signs

QUICK = {"effort": 0.1, "n_jobs": 1}
FAR = np.sinh(np.linspace(-9, 9, 61))


@settings(max_examples=40)
@given(
    layers=st.lists(st.integers(1, 6), max_size=3).map(tuple),
    activation=st.sampled_from(["tanh", "relu", "logistic"]),
    trends=st.lists(st.sampled_from([-1.0, 0.0, 1.0, np.nan]), min_size=1, max_size=4),
)
def test_any_weights_of_the_right_signs_follow_the_trends(layers, activation, trends):
    rng, likelihood = np.random.default_rng(0), Mixture(np.ones((2, 1)), 2)
    model = Model.build(likelihood, len(trends), 2, layers, activation, direct_path=True)
    signs = weight_signs(model, np.array(trends))
    weights = rng.normal(size=(5, len(signs)))
    weights = np.where(signs == 0, weights, np.nan_to_num(signs) * np.abs(weights))
    inputs = rng.normal(size=(len(trends), 20))
    for trend, step in zip(trends, np.eye(len(trends))[..., None], strict=True):
        change = model.outputs(weights, inputs + step) - model.outputs(weights, inputs)
        if trend == 0:
            assert change.all()
        else:
            assert not change[2:].any()  # The noise does not move.
            assert not change.any() if np.isnan(trend) else np.all(trend * change[:2] > 0)


def test_weights_that_bounce_have_the_exact_truncated_posterior(conjugate, rng):
    case, signs = conjugate(), np.float32([0, 1, np.nan, -1, 0])
    prior = with_signs(case.target.prior, case.target.compiled.model.network, signs)
    target = case.target._replace(prior=prior)
    # The last check needs independent draws, and this chain forgets in about ten trajectories.
    draws = draw(Chain(HMC(400_000), (int(rng.integers(2**31)),)), target, 200).networks
    assert not draws[:, 2].any()

    kept = [0, 1, 3, 4]
    covariance = np.linalg.inv(case.precision[np.ix_(kept, kept)])
    exact = rng.multivariate_normal(
        covariance @ (case.precision @ case.mean)[kept], covariance, 10**6
    )
    exact = exact[(exact[:, 1] > 0) & (exact[:, 2] < 0)]
    assert 2000 < len(exact) < 200_000  # The constraints bite.
    assert stats.ks_2samp(draws[:, kept], exact).pvalue.min() > 1e-3


def table(n_rows, seed=0):
    """Rises in dose, by how much depending on heat, falls in age, and waves in heat."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 3)), columns=["dose", "age", "heat"])
    truth = np.tanh(3 * X.dose) * (1 + X.heat) - (X.age > 0) + 2 * X.heat**2
    return X, truth + 0.2 * rng.normal(size=n_rows), truth


def along(column, heat):
    return pd.DataFrame({"dose": 0.3, "age": -0.2, "heat": heat} | {column: FAR})


@pytest.fixture(scope="module")
def fitted():
    X, y, _ = table(200)
    return BayesianMLPRegressor(monotonic_cst={"dose": 1, "age": -1}, effort=0.3).fit(X, y)


@pytest.mark.parametrize(("column", "direction"), [("dose", 1), ("age", -1)])
@pytest.mark.parametrize("heat", [-0.9, 0.5, 30.0, np.nan])
def test_means_medians_and_functions_are_monotone_everywhere(fitted, column, direction, heat):
    distribution = fitted.predict_distribution(along(column, heat))
    curves = [distribution.mean]
    if not np.isnan(heat):  # Each row's gap hides a value of its own, so its draws are no curve.
        functions = distribution.sample(50, joint=True, noise=False, random_state=0)
        curves += [distribution.quantile(0.5), *functions]
    assert np.all(direction * np.diff(curves) > -1e-5)


def test_the_other_columns_stay_free_and_interact(fitted):
    X, _, truth = table(300, seed=1)
    assert np.std(fitted.predict(X) - truth) < 0.25
    weak, strong = (np.diff(fitted.predict(along("dose", h))[[27, 33]])[0] for h in (-0.8, 0.8))
    assert strong > weak + 1.5
    assert not {"contradicted_constraint", "constrained_noise"} & {
        n.kind for n in fitted._fitted.notices
    }


def test_a_saved_model_keeps_its_constraints(fitted, tmp_path):
    fitted.save(tmp_path / "model.credenet")
    assert credenet.load(tmp_path / "model.credenet").monotonic_cst == {"dose": 1, "age": -1}


@pytest.mark.parametrize("order", [None, ["no", "yes"], ["yes", "no"], ["no", "maybe", "yes"]])
def test_the_chance_of_the_highest_class_is_monotone(order):
    X, y, _ = table(120)
    labels = order or ["no", "yes"]
    y = np.array(labels)[pd.qcut(y, len(labels), labels=False)]
    model = BayesianMLPClassifier(monotonic_cst=[1, 0, 0], order=order, **QUICK).fit(X, y)
    highest = model.predict_proba(along("dose", 0.5))[:, list(model.classes_).index(labels[-1])]
    assert np.all(np.diff(highest) > -1e-9)
    assert highest[-1] > highest[0] + 0.4


def test_the_mean_of_a_rounded_amount_falls_all_the_way_to_zero(rng):
    X, _, _ = table(100)
    model = BayesianMLPRegressor(monotonic_cst=[1, 0, 0], noise="positive", **QUICK)
    model.fit(X, np.ceil(np.exp(3 + 3 * X.dose + 0.3 * rng.normal(size=100))))
    means = model.predict(along("dose", 0.5))
    assert np.all(np.diff(means) >= 0)
    assert means[0] < 0.1  # which is well below the rounding


def test_a_monotone_date_has_no_seasons(rng):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=100)})
    y = np.arange(100) / 20 + (X.day.dt.dayofweek == 5) + 0.3 * rng.normal(size=100)
    model = BayesianMLPRegressor(monotonic_cst=[1], noise="constant", **QUICK).fit(X, y)
    assert np.all(np.diff(model.predict(X)) > -1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, noise: -X.dose + noise, "contradict the constraint on .dose"),
        (lambda X, noise: np.sin(3 * X.dose) + noise / 4, "contradict the constraint on .dose"),
        (lambda X, noise: X.dose + noise * np.exp(X.dose), "noise changes with .dose"),
    ],
)
def test_rows_that_go_against_a_constraint_get_a_warning(rng, change, message):
    X, _, _ = table(400)
    model = BayesianMLPRegressor(monotonic_cst={"dose": 1}, noise="constant", **QUICK)
    with pytest.warns(CredenetWarning, match=message):
        model.fit(X, change(X, 0.5 * rng.normal(size=400)))


def test_a_few_groups_can_contradict_a_constraint(rng):
    X = rng.normal(size=(60, 1))
    model = BayesianMLPRegressor(monotonic_cst=[1], noise="constant", **QUICK)
    with pytest.warns(CredenetWarning, match="contradict the constraint"):
        model.fit(X, 0.3 * rng.normal(size=60) - X[:, 0], groups=np.arange(60) % 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": {"site": 1}}, "site. is a category"),
        ({"monotonic_cst": {"doze": 1}}, "doze.*no input.*dose"),
        ({"monotonic_cst": {"dose": 2}}, "for .dose. is 2"),
        ({"monotonic_cst": [1, 0]}, "each of the 4 columns"),
        ({"monotonic_cst": [1, 0, 0, 0]}, "two classes or ordered"),
        ({"monotonic_cst": {"age": 1}, "order": [0, 1, 2], "method": "evidence"}, "cannot promise"),
        ({"monotonic_cst": {"age": 1}, "order": [0, 1, 2], "activation": "silu"}, "cannot promise"),
    ],
)
def test_an_impossible_constraint_is_refused_by_name(settings, message):
    X = table(30)[0].assign(site=["north", "south"] * 15)
    with pytest.raises(CredenetError, match=message):
        BayesianMLPClassifier(**settings).fit(X, np.arange(30) % 3)
