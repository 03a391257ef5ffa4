"""What training did not show must widen the error bars, and never narrow them."""

import numpy as np
import polars as pl
import pytest
from estimators.cheap import EVIDENCE, LINEAR, SAMPLER, rms
from numpy.testing import assert_allclose
from scipy import special

from credenet import BayesianMLPClassifier, BayesianMLPRegressor
from credenet._auto.column_effects import walk_variance
from credenet._estimators.base import fitted_model

ENGINES = pytest.mark.parametrize(
    "settings", [LINEAR, EVIDENCE, SAMPLER], ids=["linear", "evidence", "hmc"]
)
EFFECTS = {"a": -2.0, "b": 0.0, "c": 2.0, "d": 4.0}


@pytest.fixture
def table(rng):
    X = pl.DataFrame({"site": list(EFFECTS) * 60, "dose": rng.normal(size=240)})
    return X, np.tile(list(EFFECTS.values()), 60) + 2 * X["dose"].to_numpy()


@ENGINES
def test_an_unknown_cell_is_averaged_over_what_it_might_be(settings, table, rng):
    X, signal = table
    model = BayesianMLPRegressor(**settings).fit(X, signal + 0.3 * rng.normal(size=240))
    new = pl.DataFrame({"site": ["z", None, "b", "b"], "dose": [0.0, 0.0, None, 0.0]})
    distribution = model.predict_distribution(new)
    between_sites, along_dose = np.std(list(EFFECTS.values())), 2 * X["dose"].std()
    assert_allclose(distribution.mean, [1, 1, 2 * X["dose"].mean(), 0], atol=0.3)
    expected = np.hypot([between_sites, between_sites, along_dose, 0], 0.3)
    assert_allclose(distribution.std, expected, rtol=0.15, atol=0.05)
    assert_allclose(distribution.noise_std, 0.3, atol=0.1)
    for joint in (False, True):
        draws = distribution.sample(2000, joint=joint, random_state=0)
        assert_allclose(draws.std(axis=0), distribution.std, rtol=0.1)


@ENGINES
def test_joint_draws_share_a_new_groups_effect_only_within_its_label(settings, rng):
    X, lots = rng.normal(size=(120, 1)), np.arange(120) // 4
    y = X[:, 0] + 3 * rng.normal(size=30)[lots] + 0.3 * rng.normal(size=120)
    model = BayesianMLPRegressor(**settings).fit(X, y, groups=lots)
    model = model.update(X[:4], y[:4], groups=["known"] * 4)
    labels = ["p", "p", "q", "q", "r", None, None, "known", "known"]
    belief = model.predict_distribution(np.zeros((9, 1)), groups=labels)
    draws = belief.sample(2000, joint=True, random_state=0)
    assert_allclose(draws.std(axis=0), belief.std, rtol=0.2)
    same = [[a == b and a is not None for a in labels[:7]] for b in labels[:7]]
    assert_allclose(np.corrcoef(draws[:, :7].T), np.maximum(same, np.eye(7)), atol=0.25)


def test_joint_draws_share_an_unknown_effect_only_within_a_label(table, rng):
    X, signal = table
    X = X.with_columns(lot=pl.Series(rng.choice(["p", "q"], 240)))
    y = signal + 4 * (X["lot"] == "p").to_numpy() + 0.1 * rng.normal(size=240)
    sites, lots = (
        ["y", "y", "z", "y", "y", "z", None, None],
        ["p", "p", "p", "r", "s", "r", "p", "p"],
    )
    new = pl.DataFrame({"site": sites, "dose": 0.0, "lot": lots})
    model = BayesianMLPRegressor(**LINEAR).fit(X, y)
    # Ordinary rows in between put the two halves into different batches.
    rows = pl.concat([new[:4], *[X] * 9, new[4:]])
    draws = model.predict_distribution(rows).sample(1500, joint=True, noise=False, random_state=0)

    def sharing(labels, known):
        same = [[a == b and a not in (known, None) for a in labels] for b in labels]
        return np.array(same) | np.diag([label is None for label in labels])

    expected = np.var(list(EFFECTS.values())) * sharing(sites, "a") + 4 * sharing(lots, "p")
    assert_allclose(np.cov(draws[:, np.r_[:4, -4:0]].T), expected, atol=0.9)


@ENGINES
def test_an_unseen_category_widens_a_probabilitys_interval(settings, table, rng):
    X, signal = table
    model = BayesianMLPClassifier(**settings).fit(X, rng.random(240) < special.expit(signal - 1))
    new = pl.DataFrame({"site": ["z", *EFFECTS], "dose": 0.0})
    lower, upper = model.predict_distribution(new).interval()
    proba, widths = model.predict_proba(new)[:, 1], (upper - lower)[:, 1]
    assert widths[0] > widths[1:].max()
    assert proba[0] == pytest.approx(proba[1:].mean(), abs=0.04)


@pytest.mark.parametrize("settings", [EVIDENCE, SAMPLER | {"hidden_layer_sizes": "auto"}])
def test_bars_keep_widening_past_the_last_day_and_hold_for_a_random_walk(settings, rng):
    # Even the true bars miss one walk in ten by this much, and the doubt about a month's cycle
    # comes and goes within the month. So both are judged over several walks.
    days, stds, errors = np.datetime64("2024-01-01") + np.arange(300), [], []
    for walk in rng.normal(size=(8, 300)).cumsum(axis=1):
        model = BayesianMLPRegressor(**settings).fit({"day": days[:200]}, walk[:200])
        stds.append(model.predict_distribution({"day": days[199] + 7 * 2 ** np.arange(8)}).std)
        ahead = model.predict_distribution({"day": days[200:]})
        errors.extend((walk[200:] - ahead.mean) / ahead.std)
    assert np.all(np.diff(np.median(stds, axis=0)) > 0)
    assert rms(errors) < 1.5


def test_a_walk_that_kept_returning_to_its_start_still_gets_the_bars_of_its_steps(rng):
    days = np.datetime64("2024-01-01") + np.arange(300)
    walks = rng.normal(size=(500, 200)).cumsum(axis=1)
    calmest = walks[walks.var(axis=1).argmin()]
    model = BayesianMLPRegressor(**EVIDENCE).fit({"day": days[:200]}, calmest)
    assert model.predict_distribution({"day": days[-1:]}).std[0] > 2.5 * calmest.std()


def test_a_season_that_has_come_round_often_leaves_next_year_nearly_as_sure(rng):
    days = np.arange(0, 8 * 365, 10)
    X = pl.DataFrame({"day": np.datetime64("2016-01-01") + days})
    y = np.sin(2 * np.pi * days / 365.25) + rng.normal(0, 0.3, len(days))
    model = BayesianMLPRegressor(**EVIDENCE).fit(X[:-36], y[:-36])
    assert 0.25 < model.predict_distribution(X[-36:]).std[-1] < 0.5


@pytest.mark.parametrize(("step", "noise"), [(1.0, 0.0), (1.0, 2.0), (0.0, 1.0)])
def test_a_walks_pace_is_told_from_white_noise(step, noise, rng):
    levels = step * rng.normal(size=(400, 64)).cumsum(axis=1) + noise * rng.normal(size=(400, 64))
    assert walk_variance(levels).mean() == pytest.approx(64 * step**2, rel=0.15, abs=0.2)


def test_a_column_that_does_not_matter_adds_no_doubt_beyond_its_range(rng):
    # Units that go on straight. With tanh, a bend too faint for the rows to rule out can grow large
    # out there, and that doubt of the network's own would hide what is added for the column.
    model, stds = BayesianMLPRegressor(activation="silu", **EVIDENCE), []
    for X in rng.uniform(-1, 1, (5, 150, 2)):  # In one table of forty, it seems to matter a little.
        model.fit(X, np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, 150))
        stds.append(model.predict_distribution([[0, 0], [0, 3.0], [3.0, 0]]).std)
    inside, idle, active = np.median(stds, axis=0)
    assert idle < 1.5 * inside
    assert active > 10 * inside
    # The networks' own doubt could account for that, so look at what is added too, standardised.
    added = fitted_model(model).extrapolation.variance(np.array([[3.0, 0]]))
    assert added.item() == pytest.approx(6 * 2 * np.arcsinh(1) ** 2, rel=0.4)


@pytest.mark.parametrize("settings", [EVIDENCE, SAMPLER | {"effort": 0.1}], ids=["evidence", "hmc"])
def test_a_column_over_many_decades_is_learned_in_all_of_them(settings, rng):
    X = np.c_[10 ** rng.uniform(-4, 4, 400), rng.normal(size=(400, 2))]
    model = BayesianMLPRegressor(**settings)
    model.fit(X[:200], np.log10(X[:200, 0]) + rng.normal(0, 0.1, 200))
    assert rms(model.predict(X[200:]) - np.log10(X[200:, 0])) < 0.15


def test_only_a_stated_limit_rules_a_value_out(rng):
    X = rng.uniform(-2, 2, (150, 1))
    y, scores = np.exp(X[:, 0] + rng.normal(size=150)), []
    for stated in {}, {"bounds": (0, None)}, {"noise": "positive"}:
        model = BayesianMLPRegressor(**SAMPLER, **stated).fit(X, y)
        assert model.noise_ == "positive"
        scores.append(model.predict_distribution([[0.0]] * 2).logpdf([0, -0.5]))
    assert np.isneginf(scores).tolist() == [[False, False], [False, True], [True, True]]
    assert np.min(scores, where=np.isfinite(scores), initial=0) > -10
