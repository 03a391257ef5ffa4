"""Groups of rows, named or noticed."""

import itertools
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from estimators.cheap import EVIDENCE, LINEAR, SAMPLER, curve, make_curve, rms
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from statsmodels.api import MixedLM, add_constant

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    BayesianRBFRegressor,
    CredenetError,
    CredenetWarning,
)
from credenet._estimators.base import fitted_model
from credenet._fitted.coefficients import coefficients

BETWEEN, WITHIN = 1.0, 0.3


def in_groups(rng, n_groups, size, signal=curve):
    X, groups = rng.uniform(-2, 2, (n_groups * size, 2)), np.repeat(np.arange(n_groups), size)
    effects = rng.normal(size=n_groups)
    effects = BETWEEN * (effects - effects.mean()) / effects.std()
    return X, signal(X) + effects[groups] + WITHIN * rng.normal(size=len(X)), groups


def standardized_errors(model, X, y):
    distribution = model.predict_distribution(X)
    return rms((y - distribution.mean) / distribution.std)


@pytest.mark.parametrize(
    "model",
    [
        BayesianMLPRegressor(**EVIDENCE),
        BayesianMLPRegressor(noise="constant", **SAMPLER | {"effort": 0.2}),
        BayesianMLPRegressor(noise="constant", **SAMPLER | {"method": "minibatch", "effort": 0.2}),
        BayesianRBFRegressor(n_centers=12),
    ],
    ids=["evidence", "hmc", "minibatch", "radial basis"],
)
def test_a_planted_spread_between_groups_is_recovered(model, rng):
    X, y, groups = in_groups(rng, 40, 15)
    model.fit(X, y, groups=groups)
    share = BETWEEN**2 / (BETWEEN**2 + WITHIN**2)
    assert fitted_model(model).groups.between_share == pytest.approx(share, abs=0.06)
    assert fitted_model(model).groups.levels[0].share[1] > 0.6  # the lower end of its interval
    X, y, _ = in_groups(rng, 400, 1)
    assert standardized_errors(model, X, y) == pytest.approx(1, abs=0.15)
    # The rows of one group reveal the curve far better than the scatter of all of them would.
    assert rms(model.predict(X) - curve(X)) < 0.2


@pytest.mark.parametrize("method", ["evidence", "hmc"])
def test_a_linear_model_with_groups_is_the_linear_mixed_model(method, rng):
    X, y, groups = in_groups(rng, 60, 4, signal=lambda X: X @ [2.0, -1.0])
    mixed = MixedLM(y, add_constant(X), groups).fit()
    model = BayesianMLPRegressor(method=method, hidden_layer_sizes=(), noise="constant", ard=False)
    new = rng.uniform(-2, 2, (20, 2))
    distribution = model.fit(X, y, groups=groups).predict_distribution(new)
    design = add_constant(new)
    doubt = np.sqrt(np.sum(design @ mixed.cov_params()[:3, :3] * design, axis=1))
    assert_allclose(distribution.mean, design @ mixed.fe_params, atol=0.05)
    assert_allclose(distribution.noise_std, np.sqrt(mixed.scale + mixed.cov_re.item()), rtol=0.06)
    assert_allclose(distribution.model_std, doubt, rtol=0.25)


@pytest.mark.parametrize("settings", [EVIDENCE, SAMPLER | {"effort": 0.2}], ids=["evidence", "hmc"])
def test_an_outcome_that_only_the_group_decides_is_a_toss_up_for_a_new_one(settings, rng):
    traits, groups = rng.normal(size=(40, 4)), np.repeat(np.arange(40), 6)
    X = np.c_[traits[groups], rng.normal(size=240)]
    y = rng.random(240) < special.expit(rng.choice([-4, 4], 40))[groups]
    model = BayesianMLPClassifier(**settings).fit(X, y, groups=groups)
    assert rms(model.predict_proba(rng.normal(size=(200, 5)))[:, 1] - y.mean()) < 0.17


@pytest.mark.parametrize("settings", [EVIDENCE, SAMPLER | {"effort": 0.2}], ids=["evidence", "hmc"])
@pytest.mark.parametrize("reading_error", [0.1, 1e-3])
def test_replicates_are_noticed_and_the_bars_hold_for_new_specimens(settings, reading_error, rng):
    errors = []
    for _ in range(3):  # Forty specimens tell their own scatter only to within a ninth.
        specimens, values, _ = in_groups(rng, 40, 1)
        X, y = specimens.repeat(3, axis=0), values.repeat(3) + reading_error * rng.normal(size=120)
        with pytest.warns(CredenetWarning, match="only 40 different sets of inputs"):
            model = BayesianMLPRegressor(**settings).fit(X, y)
        errors.append(standardized_errors(model, *in_groups(rng, 400, 1)[:2]))
    assert np.mean(errors) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    "X",
    [
        make_curve(200)[0],
        make_curve(200)[0].round(1),
        np.tile(list(itertools.product([-2, -1, 0, 1, 2.0], repeat=2)), (4, 1)),
        np.tile(list(itertools.product(np.linspace(-2, 2, 12), [-1, 1])), (3, 1)),
        np.random.default_rng(0).integers(2, size=(200, 6)).astype(float),
    ],
    ids=["independent", "rounded", "a repeated grid", "doses by treatment", "flags"],
)
def test_inputs_that_repeat_by_design_or_chance_are_no_replicates(X, rng):
    with warnings.catch_warnings(action="error"):
        model = BayesianMLPRegressor(**LINEAR).fit(X, curve(X) + rng.normal(size=len(X)))
    assert fitted_model(model).groups is None


def test_thousands_of_groups_fit_and_no_label_is_saved(rng, tmp_path):
    X, y, groups = in_groups(rng, 3000, 2)
    labels = np.char.add("patient-", groups.astype(str))
    for settings in (LINEAR, SAMPLER | {"effort": 0.02, "noise": "constant"}):
        BayesianMLPRegressor(**settings).fit(X, y, groups=labels).save(tmp_path / "m")
        with zipfile.ZipFile(tmp_path / "m") as archive:
            assert b"patient" not in archive.read("model.json")
        # The size depends on which networks are kept, but nothing may be kept for each group.
        with np.load(tmp_path / "m") as saved:
            shapes = [saved[name].shape for name in saved if name != "model.json"]
            assert max(itertools.chain(*shapes)) < 1000
            assert len(saved["model.json"]) < 30_000


def test_unusable_groups_are_refused_with_the_reason():
    X, y = make_curve(20)
    for groups, reason in [(np.zeros(20), "in one group"), (np.arange(5), "each of 20 rows")]:
        with pytest.raises(CredenetError, match=reason):
            BayesianMLPRegressor(**LINEAR).fit(X, y, groups=groups)


def test_a_series_in_another_order_than_the_table_is_pointed_out():
    X, y = make_curve(20)
    with pytest.warns(CredenetWarning, match=r"y\.loc\[X\.index\]"):
        BayesianMLPRegressor(**LINEAR).fit(pd.DataFrame(X), pd.Series(y)[::-1])


@pytest.mark.parametrize("layers", [(), (2,)])
def test_copies_leave_every_models_evidence_as_it_was(rng, layers):
    X = rng.normal(size=(40, 2))
    y = np.sin(X[:, 0]) + rng.normal(0, 0.1, 40)
    model = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=layers, effort=0.1)
    once = model.fit(X, y).log_evidence_
    assert model.fit(X.repeat(3, axis=0), y.repeat(3)).log_evidence_ == pytest.approx(
        once, abs=0.01
    )


@pytest.mark.parametrize("method", ["evidence", "hmc"])
@pytest.mark.parametrize("is_nested", [True, False])
def test_the_variance_components_are_those_of_the_mixed_model(method, is_nested, rng):
    part = np.arange(240) // 6
    levels = pd.DataFrame({"part": part, "site": part // 4 if is_nested else np.arange(240) % 10})
    X = rng.normal(size=(240, 1))
    y = X[:, 0] + rng.normal(size=40)[part] + rng.normal(0, 2, 10)[levels.site]
    y += rng.normal(0, 0.5, 240)
    model = BayesianMLPRegressor(method=method, hidden_layer_sizes=(), noise="constant", effort=0.2)
    found = model.set_params(n_jobs=1).fit(X, y, groups=levels).variance_components_

    # The restricted likelihood, maximised from the covariance of all the rows.
    design, same = add_constant(X), [np.equal.outer(*[one] * 2) for one in levels.to_numpy().T]

    def deviance(logs):
        inverse = np.linalg.inv(np.tensordot(np.exp(logs), [*same, np.eye(240)], 1))
        precision, pull = design.T @ inverse @ design, design.T @ inverse @ y
        volumes = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(inverse)[1]
        return volumes + y @ inverse @ y - pull @ np.linalg.solve(precision, pull)

    expected = np.exp(optimize.minimize(deviance, np.zeros(3), tol=1e-2).x)
    assert list(found) == ["part", "site", "residual"]
    assert_allclose(list(found.values()), expected, rtol=0.3)
    assert fitted_model(model).groups.n_groups == 10
    share, lower, upper = fitted_model(model).groups.levels[1].share
    assert lower < expected[1] / expected.sum() < upper
    assert lower < share - 0.05


def test_the_interval_of_a_levels_share_is_that_of_a_ratio_of_variances(rng):
    """With next to no noise, two crossed levels' variances have the ratio of an F distribution."""
    levels = pd.DataFrame({"part": np.arange(400) // 20, "site": np.arange(400) % 20})
    X, (of_part, of_site) = rng.normal(size=(400, 1)), stats.zscore(rng.normal(size=(20, 2))).T
    y = X[:, 0] + of_part[levels.part] + of_site[levels.site] + rng.normal(0, 0.05, 400)
    model = BayesianMLPRegressor(**LINEAR).fit(X, y, groups=levels)
    ratios = stats.f(19, 19).ppf([0.5, 0.05, 0.95])
    for level in fitted_model(model).groups.levels:
        # The ends rest on 64 draws, which gives them a standard error of 0.03.
        assert_allclose(level.share, ratios / (1 + ratios), atol=0.06)


@pytest.mark.parametrize("method", ["evidence", "hmc"])
def test_slopes_that_differ_by_group_leave_the_common_one_in_doubt(method, rng):
    subject, days = np.arange(200) // 10, np.tile(np.arange(10.0), 20)
    slopes = 2 + rng.normal(size=20)
    y = slopes[subject] * days + rng.normal(0, 0.1, 200)
    model = BayesianMLPRegressor(method=method, hidden_layer_sizes=(), noise="constant", effort=0.3)
    model.set_params(n_jobs=1).fit(days[:, None], y, groups=subject)
    found = coefficients(fitted_model(model))
    half_width = (found.upper - found.lower)[0, 1] / 2
    assert half_width == pytest.approx(1.7 * stats.sem(slopes), rel=0.3)
    # All start alike, so they scatter later and not at first.
    first, last = model.predict_distribution([[0.0], [9.0]]).noise_std
    assert first < 0.3
    assert last == pytest.approx(9 * slopes.std(ddof=1), rel=0.15)
