"""Learning from new rows: a process that has moved, and groups that become known."""

import functools
import re
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.cheap import EVIDENCE, LINEAR, NOISE, SAMPLER, curve, even_levels, make_curve, rms
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    BayesianRBFRegressor,
    CredenetError,
    CredenetWarning,
    evaluate,
    load,
)
from credenet._inference.updating import known_groups
from credenet._inference.updating.process import MoveTerms, sample_moves
from credenet._model.likelihoods import FixedGaussian
from credenet._model.model import Data

MODELS = {
    "evidence": BayesianMLPRegressor(**EVIDENCE),
    "hmc": BayesianMLPRegressor(noise="student", **SAMPLER | {"effort": 0.1}),
    "radial basis": BayesianRBFRegressor(n_centers=12),
}
LINE = {"hidden_layer_sizes": (), "effort": 0.05, "n_jobs": 1}


@functools.cache
def fitted(name):
    return MODELS[name].fit(*make_curve(150))


def moved(n_rows, seed, level=1.0, slope=0.5):
    X, y = make_curve(n_rows, seed)
    return X, y + level + slope * X[:, 1]


def coverage(distribution, y):
    lower, upper = distribution.interval(0.9)
    return np.mean((lower <= y) & (y <= upper))


def test_the_moves_follow_their_exact_posterior(rng):
    """With a level alone, the posterior is a mixture of eight Gaussians in closed form."""
    y, n_draws = np.full((1, 9), 0.8), 5000
    terms = np.stack([np.ones(9), np.zeros(9)])[None]
    [draws] = sample_moves(
        FixedGaussian(np.ones((1, 1))),
        lambda sums: sums,
        [MoveTerms(terms, np.zeros((n_draws, 1, 2)))],
        Data(None, y, np.ones_like(y)),
        rng,
    )
    variances = np.array([0, 0.03, 0.1, 0.3, 1]) ** 2
    # The gain is free to move too, and nothing moving is eight times as likely as it would be.
    prior = np.array([0.75 * 8 + 0.25, 0.1, 0.25, 0.4, 0.25])
    weights = prior * stats.norm(0, np.sqrt(variances + 1 / 9)).pdf(0.8)
    weights, shrinkage = weights / weights.sum(), variances / (variances + 1 / 9)
    assert np.mean(draws[:, 0, 0] == 0) == pytest.approx(weights[0], abs=0.05)
    assert draws[:, 0, 0].mean() == pytest.approx(weights @ shrinkage * 0.8, abs=0.04)
    second_moment = weights @ (shrinkage / 9 + (shrinkage * 0.8) ** 2)
    assert np.mean(draws[:, 0, 0] ** 2) == pytest.approx(second_moment, rel=0.2)


@settings(max_examples=5)
@given(st.integers(0, 2**32 - 1))
def test_crossed_effects_are_those_of_a_gaussian_conditioned_on_the_rows(seed):
    rng, n_draws, n_rows = np.random.default_rng(seed), 1000, 6
    numbers, loadings = rng.integers(2, size=(2, n_rows)), rng.normal(size=(2, 2, n_rows))
    y, weights = rng.normal(size=(1, n_rows)), rng.integers(3, size=(1, n_rows))
    unit = np.tile(np.eye(2), (n_draws, 2, 1, 1))
    levels = [
        known_groups.KnownLevel(
            of_row,
            np.broadcast_to(own[:, None, None], (1, 2, n_draws, 1, n_rows)),
            known_groups.Belief(known_groups.mirrored(rng, (n_draws, 2, 2)), unit),
        )
        for of_row, own in zip(numbers, loadings, strict=True)
    ]
    beliefs = known_groups.condition(
        FixedGaussian(np.full((1, 1), 0.5)),
        lambda outputs, share: outputs,
        np.zeros((1, n_draws, 1, n_rows)),
        levels,
        Data(None, y, weights),
        rng,
    )
    draws = np.hstack([belief.effects.reshape(n_draws, 4) for belief in beliefs])
    design = np.einsum("lrg,lar->rlga", np.eye(2)[numbers], loadings).reshape(n_rows, 8)
    covariance = np.linalg.inv(np.eye(8) + design.T * weights @ design / 0.25)
    assert_allclose(draws.mean(axis=0), covariance @ design.T @ (weights * y)[0] / 0.25, atol=1e-6)
    assert_allclose(np.cov(draws.T), covariance, atol=0.25)
    assert_allclose(draws.var(axis=0), covariance.diagonal(), rtol=0.3)


@pytest.mark.parametrize("name", MODELS)
def test_a_moved_level_and_slope_are_found_named_and_saved(name, tmp_path):
    model, (X, y) = fitted(name), moved(400, 2)
    before = model.predict(X)
    updated = model.update(*moved(30, 1))
    assert_array_equal(model.predict(X), before)
    assert rms(updated.predict(X) - y) < 1.25 * NOISE
    assert 0.82 < coverage(updated.predict_distribution(X), y) < 0.98
    assert "has moved by +" in updated.changes_
    assert "for each unit of 'x1'" in updated.changes_
    updated.save(tmp_path / "m")
    assert load(tmp_path / "m").changes_ == updated.changes_
    assert_array_equal(load(tmp_path / "m").predict(X), updated.predict(X))
    explanation = updated.thin(8).explain([[0, 1]], [[0, -1]])
    assert explanation.values[0, 1] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("name", MODELS)
def test_without_a_move_an_update_does_no_harm(name):
    model, (X, y) = fitted(name), make_curve(400, 9)
    updates = [model.update(*make_curve(20, seed)) for seed in (1, 2, 3)]
    scores = [one.predict_distribution(X).logpdf(y).mean() for one in (model, *updates)]
    assert np.mean(scores[1:]) > scores[0] - 0.04
    assert sum("Nothing has clearly moved" in one.changes_ for one in updates) >= 2


@pytest.mark.parametrize("n_copies", [1, 2])
def test_a_lines_new_slope_is_reported_even_where_its_column_has_a_twin(n_copies, rng):
    x = np.linspace(-20, 20, 60)
    X = x[:, None] + rng.normal(0, 0.01, (60, n_copies))
    model = BayesianMLPRegressor(**LINEAR).fit(X, 3 * x + rng.normal(size=60))
    found = model.update(X[::2], 4 * x[::2] + rng.normal(size=30)).changes_
    sizes = [float(size) for size in re.findall(r"changed by (\S+) for each unit", found)]
    if n_copies > 1 and not sizes:  # A tilt is the slope times the column's standard deviation.
        sizes = [float(re.search(r"tilted by about (\S+),", found)[1]) / x[::2].std()]
    assert sum(sizes) == pytest.approx(1, abs=0.06)  # three standard errors


def test_updates_add_up_and_follow_a_second_move():
    model, (X, y) = fitted("evidence"), moved(400, 9)
    for seed in range(8):
        model = model.update(*moved(4, seed + 1))
    assert rms(model.predict(X) - y) < 1.25 * NOISE
    assert "32 rows" in model.changes_
    model = model.update(*moved(20, 10, level=-50))
    assert rms(model.predict(X) - (y - 51)) < 1.3 * NOISE


def test_more_noise_widens_the_bars_and_another_shape_asks_for_a_refit(rng):
    model, (X, y) = fitted("evidence"), make_curve(500, 1)
    noisy = curve(X) + 3 * NOISE * rng.normal(size=500)
    with warnings.catch_warnings(action="error"):
        updated = model.update(X[:100], noisy[:100])
    assert "The noise of 'y' was 0.2" in updated.changes_
    assert coverage(updated.predict_distribution(X), noisy) == pytest.approx(0.9, abs=0.06)
    with pytest.warns(CredenetWarning, match="more than level, slopes and noise"):
        model.update(X[:60], y[:60] + np.cos(2 * X[:60, 1]))
    with pytest.warns(CredenetWarning, match="A refit would do better"):
        model.update(X, y)


@pytest.mark.parametrize("order", [None, [0, 1, 2], "binary"])
def test_a_classifier_moves_to_a_place_with_other_odds(order, rng):
    def rows(n_rows, shift):
        levels = even_levels(rng, 3, n_rows)
        X, cuts = special.ndtri(levels[1:].T), [0] if order == "binary" else [-1, 1]
        return X, np.digitize(2 * X[:, 0] + shift + special.logit(levels[0]), cuts)

    model = BayesianMLPClassifier(order=None if order == "binary" else order, **LINEAR)
    updated, (X, y) = model.fit(*rows(400, 0)).update(*rows(200, -2)), rows(2000, -2)
    assert_allclose(updated.predict_proba(X).mean(axis=0), np.bincount(y) / 2000, atol=0.07)
    assert_allclose(updated.class_prior_, np.bincount(y) / 2000, atol=0.1)
    assert "The chance of class" in updated.changes_
    with pytest.raises(CredenetError, match=r"and not .?7"):
        model.update(X[:2], [0, 7])


@pytest.mark.parametrize("settings", [EVIDENCE, LINE], ids=["evidence", "hmc"])
def test_an_update_follows_one_class_that_has_become_easier_to_tell(settings, rng):
    def rows(n_rows, gain):
        level, *others = even_levels(rng, 3, n_rows)
        X = special.ndtri(others).T
        chances = special.softmax(X @ [[gain, -1, 0], [gain, 0, -1]], axis=1)
        return X, np.sum(level[:, None] > chances.cumsum(axis=1), axis=1), chances

    model = BayesianMLPClassifier(**settings).fit(*rows(400, 1)[:2])
    X, y, chances = rows(400, 3)
    assert rms((model.update(X, y).predict_proba(X) - chances).ravel()) < 0.05


@pytest.mark.parametrize("noise", ["positive", "count", "mixture", "varying"])
def test_every_noise_model_follows_a_level_even_through_censored_rows(noise, rng):
    def rows(n_rows, factor):
        X = rng.uniform(-1, 1, (n_rows, 1))
        return X, 1.0 + rng.poisson(factor * (40 + 5 * X[:, 0]))

    model = BayesianMLPRegressor(noise=noise, **LINE).fit(*rows(150, 1))
    (X, y), (new_X, new_y) = rows(100, 1.5), rows(500, 1.5)
    updated = model.update(X, np.minimum(y, 62), censored=(y > 62).astype(int))
    assert updated.predict(new_X).mean() == pytest.approx(new_y.mean(), abs=3)
    assert coverage(updated.predict_distribution(new_X), new_y) > 0.78


def test_named_targets_may_come_in_any_order(rng):
    X = rng.normal(size=(60, 1))
    y = pl.DataFrame(X * [2, -1] + NOISE * rng.normal(size=(60, 2)), ["up", "down"])
    model = BayesianMLPRegressor(**LINE).fit(X[:40], y[:40])
    given, swapped = y[40:], y[40:].select("down", "up")
    assert model.score(X[40:], swapped) == model.score(X[40:], given) > 0.9
    assert_allclose(*(model.update(X[40:], one).predict(X) for one in (given, swapped)))


def test_rows_that_the_model_cannot_have_made_are_refused(rng):
    X = rng.normal(size=(30, 1))
    model = BayesianMLPRegressor(noise="count", **LINE).fit(X, rng.poisson(3, 30), exposure=2.0)
    for y, arguments, reason in [
        ([1, 2.5], {"exposure": 1}, "row 1 .* holds 2.5"),
        ([1, 2], {}, "fitted with exposure"),
        ([[1, 2], [1, 2]], {"exposure": 1}, "2 column.* Give one for each"),
        ([1, 2], {"exposure": 1, "groups": [0, 1]}, "fitted with none"),
    ]:
        with pytest.raises(CredenetError, match=reason):
            model.update(X[:2], y, **arguments)


def lots(rng, n_lots, size, first=0):
    """Each lot has a level and a slope of its own, and both go together."""
    X, lot = rng.uniform(-2, 2, (n_lots * size, 2)), np.arange(n_lots).repeat(size)
    level, other = rng.normal(size=(2, n_lots))
    y = X @ [1, 0.5] + level[lot] + 0.3 * (level + other)[lot] * X[:, 0]
    return X, y + NOISE * rng.normal(size=len(y)), np.char.add("lot", (first + lot).astype(str))


@pytest.mark.parametrize(
    "arguments",
    [LINEAR, EVIDENCE, LINE | {"noise": "student"}, SAMPLER | {"noise": "constant", "effort": 0.1}],
    ids=["linear evidence", "evidence", "linear hmc", "hmc"],
)
def test_a_known_group_is_predicted_as_by_the_true_mixed_model(arguments, rng, tmp_path):
    X, y, lot = lots(rng, 40, 6)
    model = BayesianMLPRegressor(**arguments).fit(X, y, groups=lot)
    X, y, lot = lots(rng, 60, 8, first=40)
    step = np.arange(len(y)) % 8
    updated = model
    for seen in (step < 1, (step >= 1) & (step < 3)):
        updated = updated.update(X[seen], y[seen], groups=lot[seen])
    updated.save(tmp_path / "m")
    belief = load(tmp_path / "m").predict_distribution(X[step >= 3], groups=lot[step >= 3])

    design = np.column_stack([np.ones(len(y)), X[:, 0]])
    covariance = design @ [[1, 0.3], [0.3, 0.18]] @ design.T * (lot == lot[:, None])
    covariance, residuals = covariance + NOISE**2 * np.eye(len(y)), y - X @ [1, 0.5]
    best = covariance[:, step < 3] @ np.linalg.solve(
        covariance[np.ix_(step < 3, step < 3)], residuals[step < 3]
    )
    assert rms(belief.mean - y[step >= 3]) < 1.15 * rms((best - residuals)[step >= 3])
    assert coverage(belief, y[step >= 3]) == pytest.approx(0.9, abs=0.08)
    # Any other label is a new group, and nothing else was learned.
    strangers = updated.predict_distribution(X[:2], groups=["new", None])
    assert_allclose(strangers.std, updated.predict_distribution(X[:2]).std)
    assert_allclose(strangers.mean, model.predict(X[:2]), atol=0.01)
    with pytest.warns(CredenetWarning, match="call update"):
        model.predict(X[:1], groups=["lot0"])


def test_levels_may_be_known_one_without_the_other(rng):
    batch = np.arange(240) // 4
    levels = pd.DataFrame({"batch": batch, "plant": batch // 4})
    X, of_plant = rng.normal(size=(240, 1)), 3 * rng.normal(size=15)
    y = X[:, 0] + of_plant[batch // 4] + rng.normal(size=60)[batch] + NOISE * rng.normal(size=240)
    model = BayesianMLPRegressor(**LINEAR).fit(X, y, groups=levels).update(X, y, groups=levels)
    nothing, plant, both = (
        model.predict_distribution(X, groups=known) for known in (None, levels[["plant"]], levels)
    )
    assert nothing.std.mean() > 2
    assert plant.std.mean() == pytest.approx(1.1, rel=0.2)
    assert both.std.mean() == pytest.approx(NOISE * np.sqrt(1 + 1 / 4), rel=0.15)
    assert rms(both.mean - y) < NOISE
    scores = evaluate(model, X[:48], y[:48], groups=levels[:48]).to_dict()["scores"]
    assert scores["y"]["model"]["rmse"] == pytest.approx(rms((both.mean - y)[:48]))
    with pytest.raises(CredenetError, match=r"'batch', 'plant'|'batch' and 'plant'"):
        model.predict(X, groups=batch)


def test_a_classifier_learns_a_patients_own_risk(rng):
    patient, X = np.arange(800) // 20, rng.normal(size=(800, 1))
    chance = special.expit(X[:, 0] + rng.normal(0, 2, 40)[patient])
    y = rng.random(800) < chance
    model = BayesianMLPClassifier(**LINEAR).fit(X, y, groups=patient)
    known = model.update(X, y, groups=patient).predict_distribution(X, groups=patient)
    assert rms(known.proba[:, 1] - chance) < 0.11
    lower, upper = known.interval(0.9)
    assert np.mean((lower[:, 1] < chance) & (chance < upper[:, 1])) > 0.75
    # For a new patient the interval is doubt about the average, without the patients' own scatter.
    lower, upper = model.predict_distribution([[0.0]]).interval(0.9)
    assert 0.08 < upper[0, 1] - lower[0, 1] < 0.3


def test_a_radial_basis_model_learns_groups(rng):
    X, y, lot = lots(rng, 20, 6)
    model = BayesianRBFRegressor(n_centers=8).fit(X, y, groups=lot)
    known = model.update(X, y, groups=lot)
    assert known.radius_ == model.radius_
    assert rms(known.predict(X, groups=lot) - y) < 0.7 * rms(model.predict(X) - y)


@pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
def test_a_monotone_column_keeps_its_direction():
    X, y = make_curve(60)
    model = BayesianMLPRegressor(monotonic_cst=[0, 1], noise="constant", **SAMPLER).fit(X, y)
    updated = model.update(X, y - 2 * X[:, 1])
    assert updated.input_gradients(X)[:, 1].min() > -1e-6
