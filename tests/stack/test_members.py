from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import qmc

import credenet
from credenet import BayesianMLPClassifier, BayesianMLPRegressor
from credenet._auto import pooled
from credenet._auto import stack as course
from credenet._report.vocabulary import MEMBERS

pytestmark = pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def coverage(belief, y):
    return np.mean(abs(belief.cdf(y) - 0.5) < 0.45)


def force_weights(monkeypatch, **shares):
    """Give the members whose names start with these words these weights, and the others none."""
    listed, left = course.list_members, []

    def only(*arguments):
        left[:] = [one for one in listed(*arguments) if one.name.replace(" ", "_") in shares]
        left.append(replace(left[0], name="spare"))
        return list(left)

    def weights(held_out, prior):
        return np.array([shares.get(one.name.replace(" ", "_"), 0.0) for one in left[: len(prior)]])

    monkeypatch.setattr(course, "list_members", only)
    monkeypatch.setattr(course, "stack", weights)


def test_the_report_and_the_manual_describe_every_member(rng, monkeypatch):
    listed, offered = course.list_members, set()

    def note_and_stop(*arguments):
        offered.update(member.name for member in listed(*arguments))
        raise InterruptedError

    monkeypatch.setattr(course, "list_members", note_and_stop)
    X = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 40)) + 0.01 * rng.normal(size=(100, 40))
    for groups in None, np.arange(100) // 5:
        with pytest.raises(InterruptedError):
            BayesianMLPRegressor(noise="constant").fit(X, rng.normal(size=100), groups=groups)
    manual = (Path(__file__).parents[2] / "docs" / "stack.md").read_text(encoding="utf-8")
    table = manual.split("## Members")[1].split("\n\n")[1].splitlines()[2:]
    assert offered == MEMBERS.keys() == {row.split("|")[1].strip().lower() for row in table}


def test_a_few_useful_columns_among_many_go_to_the_sparse_member(rng):
    X = rng.normal(size=(360, 200))
    y = X[:, :3] @ [2.0, -2.0, 1.5] + 0.5 * rng.normal(size=360)
    model = BayesianMLPRegressor(effort=0.1).fit(X[:60], y[:60])
    belief = model.predict_distribution(X[60:])
    assert rms(belief.mean - y[60:]) < 0.75
    assert coverage(belief, y[60:]) > 0.75
    assert sum(model.members_.values()) == pytest.approx(1)
    assert model.members_["sparse linear model"] > 0.3
    assert set(np.argsort(model.feature_importances_)[-3:]) == {0, 1, 2}


def test_spectra_are_read_as_well_as_their_true_components_allow(rng):
    amounts, grid = rng.random((360, 4)), np.linspace(0, 1, 150)
    X = amounts @ np.exp(-(((grid - [[0.3], [0.4], [0.5], [0.6]]) / 0.15) ** 2))
    X, y = X + 0.01 * rng.normal(size=X.shape), amounts[:, 1] + 0.02 * rng.normal(size=360)
    model = BayesianMLPRegressor(effort=0.1).fit(X[:60], y[:60])
    assert rms(model.predict(X[60:]) - y[60:]) < 0.04


@pytest.mark.parametrize("noise", ["constant", "student", "mixture"])
def test_a_tiny_wavy_table_is_left_to_the_wide_layer(rng, noise):
    # Evenly spread, or the error would be that of whichever corner chance left empty.
    X, new = 4 * qmc.Halton(2, seed=rng).random(50) - 2, rng.uniform(-2, 2, (300, 2))
    y, truth = (np.column_stack([np.sin(3 * x[:, 0]) * x[:, 1], x[:, 0] ** 2]) for x in (X, new))
    y[:5, 1] = np.nan
    belief = BayesianMLPRegressor(noise=noise, effort=0.1).fit(X, y).predict_distribution(new)
    assert rms(belief.mean - truth) < 0.15
    assert coverage(belief, truth) > 0.8


@pytest.mark.parametrize("noise", ["constant", "varying"])
def test_past_its_rows_a_layer_stays_sane_beside_a_precise_target(rng, monkeypatch, noise):
    force_weights(monkeypatch, smooth_wide_layer=1.0)
    X, past = rng.uniform(-1, 1, (60, 2)), np.array([[1.3, 0], [-1.6, 0], [2, 0]])
    y = np.c_[np.sin(5 * X[:, 0]), X.prod(axis=1)] + [0.05, 0.001] * rng.normal(size=(60, 2))
    belief = BayesianMLPRegressor(noise=noise, effort=0.1).fit(X, y).predict_distribution(past)
    assert np.all(abs(belief.mean[:, 0] - np.sin(5 * past[:, 0])) < 2.5 * belief.std[:, 0])
    assert belief.std.max() < 20


def test_a_target_that_was_measured_once_draws_a_warning(rng):
    y = pd.DataFrame({"often": rng.normal(size=20), "once": [3.0] + [np.nan] * 19})
    with pytest.warns(credenet.CredenetWarning, match="'once' has only one value"):
        BayesianMLPRegressor(method="evidence", hidden_layer_sizes=()).fit(y[["often"]] ** 2, y)


def test_a_peak_on_a_positive_target_is_fitted_in_its_logarithm(rng):
    model, held = BayesianMLPRegressor(noise="positive", effort=0.1), []
    for _ in range(4):  # Without noise, one fit's errors go together, and its coverage scatters.
        X, new = 4 * qmc.Halton(2, seed=rng).random(40) - 2, rng.uniform(-2, 2, (200, 2))
        y, truth = (np.exp(np.sin(2 * x[:, 0]) - x[:, 1] ** 2) for x in (X, new))
        belief = model.fit(X, y).predict_distribution(new)
        assert np.median(abs(belief.mean / truth - 1)) < 0.03
        held.append(coverage(belief, truth))
    assert np.mean(held) > 0.8


def test_members_with_one_size_of_doubt_do_not_widen_the_quiet_rows(rng):
    x = rng.uniform(-2, 2, 120)
    y = rng.normal(x, 0.3 * np.exp(1.5 * x))
    model = BayesianMLPRegressor(noise="varying", effort=0.3).fit(x[:, None], y)
    assert model.predict_distribution([[-1.5]]).std < 3 * 0.3 * np.exp(1.5 * -1.5)


def test_rows_from_a_precise_instrument_get_narrow_intervals(rng):
    X = pd.DataFrame({"x": rng.uniform(-1, 1, 150), "source": ["precise"] * 30 + ["rough"] * 120})
    y = np.sin(3 * X.x) + np.where(X.source == "rough", 0.5, 0.02) * rng.normal(size=150)
    model = BayesianMLPRegressor().fit(X, y)
    for source, least, most in (("precise", 0.01, 0.07), ("rough", 0.38, 0.65)):
        lower, upper = model.predict_distribution(X.assign(source=source)).interval(0.9)
        assert least < np.median(upper - lower) / 3.29 < most


@pytest.mark.parametrize(
    "member", ["rough_wide_layer", "dense_linear_model", "sparse_linear_model"]
)
def test_each_closed_form_serves_classes_and_survives_saving(rng, monkeypatch, tmp_path, member):
    force_weights(monkeypatch, **{member: 1.0})
    X = rng.normal(size=(700, 3))
    logits = 2 * X * [1, 1, 0]
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    model = BayesianMLPClassifier(effort=0.1).fit(X[:300], y[:300])
    truth = np.exp(logits[300:]) / np.exp(logits[300:]).sum(axis=1, keepdims=True)
    assert model.members_ == {member.replace("_", " "): 1.0}
    assert rms(model.predict_proba(X[300:]) - truth) < 0.11
    model.save(tmp_path / "model")
    assert_allclose(credenet.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("design", ["smooth_network", "stepped_network"])
def test_a_quick_fit_that_drops_a_design_still_has_several_chains(rng, monkeypatch, design):
    force_weights(monkeypatch, **{design: 1.0})
    X = rng.uniform(-2, 2, (60, 2))
    y = np.sin(2 * X[:, 0]) + 0.2 * rng.normal(size=60)
    model = BayesianMLPRegressor(noise="constant", effort=0.1).fit(X, y)
    first, second, *_ = model.diagnostics_.error_traces
    assert len({chain.model.network for chain in model._fitted.posterior.chains}) == 1
    assert not np.array_equal(first, second)
    assert np.isfinite(model.diagnostics_.leave_one_out.nll)


def test_a_chain_is_stuck_only_by_the_standard_of_its_own_member(rng, monkeypatch):
    seen = []
    monkeypatch.setattr(
        course, "pool_members", lambda *a: seen.extend(a) or pooled.pool_members(*a)
    )
    X = rng.normal(size=(50, 2))
    y = X[:, 0] + 0.1 * rng.normal(size=50)
    BayesianMLPRegressor(hidden_layer_sizes=(), noise="constant", effort=0.1).fit(X, y)
    problem, encoding, members = seen
    good = members["linear model"][1][0]
    flat = good._replace(networks=replace(good.networks, weights=0 * good.networks.weights))
    outcome = pooled.pool_members(
        problem, encoding, {"a": (0.5, [good, flat, good]), "b": (0.5, [flat])}
    )
    assert [fit is good for fit in outcome.chains] == [True, True, False]


def test_a_named_design_or_engine_has_no_rivals(rng):
    X = rng.normal(size=(50, 2))
    y, networks = X[:, 0] + 0.1 * rng.normal(size=50), {"smooth network", "stepped network"}
    for arguments in ({"method": "hmc"}, {"hidden_layer_sizes": (4,)}):
        model = BayesianMLPRegressor(effort=0.02, noise="constant", **arguments).fit(X, y)
        assert set(model.members_) <= networks
    assert model.set_params(hidden_layer_sizes=()).fit(X, y).members_ == {"linear model": 1.0}


def test_stays_that_are_mostly_zero_get_no_probability_below_it(rng):
    X = rng.normal(size=(500, 2))
    y = rng.negative_binomial(0.3, 0.3 / (0.3 + 0.35 * np.exp(0.5 * X[:, 0])))
    model = BayesianMLPRegressor(effort=0.1).fit(X, y)
    belief = model.predict_distribution(X)
    assert model.noise_ in ("count", "zero_inflated")
    assert belief.cdf(-0.5).max() < 0.01
    assert belief.cdf(0).mean() == pytest.approx(np.mean(y == 0), abs=0.05)


def test_a_survival_curve_levels_off_where_half_never_have_the_event(rng):
    X, watched = rng.normal(size=(400, 1)), rng.uniform(200, 720, 400)
    days = np.where(np.arange(400) % 2, np.inf, rng.lognormal(3 + 0.2 * X[:, 0], 0.5))
    model = BayesianMLPRegressor(effort=0.3).fit(
        X, np.minimum(days, watched), censored=days > watched
    )
    assert model.predict_distribution(X).survival(180).mean() == pytest.approx(0.5, abs=0.07)


def test_a_mean_that_leaves_out_a_few_far_values_on_one_side_is_said_to_be_off(rng):
    X, y = rng.normal(size=(300, 2)), rng.normal(0, 0.01, 300)
    y[::40] = rng.uniform(15, 25, 8)
    with pytest.warns(credenet.CredenetWarning, match="too low, so totals will be off"):
        BayesianMLPRegressor(noise="student", hidden_layer_sizes=(), effort=0.1).fit(X, y)


def test_a_few_large_amounts_among_zeros_keep_their_mean(rng):
    X, y = rng.normal(size=(500, 2)), np.where(np.arange(500) % 25, 0, rng.lognormal(3, 1, 500))
    model = BayesianMLPRegressor(effort=0.3).fit(X, y)
    assert 0.5 * y.mean() < model.predict(X).mean() < 1.8 * y.mean()


@pytest.mark.filterwarnings("error::credenet.CredenetWarning")
@pytest.mark.parametrize("value", [0.0, 5.0])
def test_a_constant_target_is_predicted_without_a_warning_of_bias(rng, value):
    X = rng.normal(size=(60, 2))
    model = BayesianMLPRegressor(effort=0.1).fit(X, np.full(60, value))
    assert_allclose(model.predict(X), value, atol=1e-6)


@pytest.mark.parametrize(("noise", "depths"), [(0.02, {2}), (2.0, {1})])
def test_with_little_noise_only_chains_that_warmed_up_longer_go_on(rng, monkeypatch, noise, depths):
    finals, run_jobs = [], course.run_jobs

    def spy(members, jobs, *rest):
        finals.extend((members[job.member].sampler, job.chain.sampler) for job in jobs if job.chain)
        return run_jobs(members, jobs, *rest)

    monkeypatch.setattr(course, "run_jobs", spy)
    X = rng.normal(size=(60, 2))
    model = BayesianMLPRegressor(noise="constant", hidden_layer_sizes=(4,), effort=0.7, n_jobs=1)
    model.fit(X, X[:, 0] + noise * rng.normal(size=60))
    assert {own.n_gradients / planned.n_gradients for planned, own in finals} == depths


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_weights_of_the_members_do_not_depend_on_the_targets_unit(rng, unit):
    X = rng.normal(size=(50, 30))
    y = X[:, 0] + 0.1 * rng.normal(size=50)
    model = BayesianMLPRegressor(effort=0.1, n_jobs=1).fit(X, y * unit)
    assert model.members_["sparse linear model"] > 0.5
