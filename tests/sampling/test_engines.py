import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from credenet import BayesianMLPRegressor
from credenet._auto import sampling as engine
from credenet._auto.options import Options
from credenet._auto.sampling_plan import plan_sampling
from credenet._auto.stacking import is_stuck, stacking_share
from credenet.datasets import make_gap_curve


def wave(rng, n_rows):
    X = rng.uniform(-2, 2, (n_rows, 2))
    truth = np.sin(2 * X[:, 0]) + 0.5 * X[:, 1]
    return X, truth + 0.2 * rng.normal(size=n_rows), truth


def test_minibatches_predict_as_hmc_does(rng):
    X, y, _ = wave(rng, 1500)
    X_test, y_test, _ = wave(rng, 500)
    hmc, minibatch = (
        BayesianMLPRegressor(method=method, noise="constant", effort=0.2)
        .fit(X, y)
        .predict_distribution(X_test)
        for method in ("hmc", "minibatch")
    )
    assert np.std(minibatch.mean - hmc.mean) < 0.04
    assert minibatch.logpdf(y_test).mean() == pytest.approx(hmc.logpdf(y_test).mean(), abs=0.03)
    assert 0.5 < minibatch.model_std.mean() / hmc.model_std.mean() < 2


def test_the_defaults_follow_a_short_curve_and_doubt_its_gap():
    X, y = make_gap_curve(random_state=0)
    model = BayesianMLPRegressor().fit(X, y)
    on_data, in_gap = model.predict_distribution(X), model.predict_distribution([[0.0]])
    assert on_data.noise_std.mean() == pytest.approx(0.1, rel=0.35)
    assert in_gap.model_std[0] > 4 * on_data.model_std.mean()


def test_ramps_find_a_step_that_smooth_units_blur(rng):
    X = rng.integers(0, 12, (300, 2)).astype(float)
    truth = (X[:, 0] % 3 == 0) + 0.1 * X[:, 1]
    y = truth + 0.1 * rng.normal(size=300)
    model = BayesianMLPRegressor(noise="constant", effort=0.3).fit(X, y)
    assert np.std(model.predict(X) - truth) < 0.08


@pytest.mark.parametrize("stepped_share", [0.0, 1.0])
def test_a_quick_fit_that_drops_a_design_still_has_two_chains(rng, monkeypatch, stepped_share):
    monkeypatch.setattr(engine, "_stepped_share", lambda *pilots: stepped_share)
    X, y, _ = wave(rng, 60)
    model = BayesianMLPRegressor(noise="constant", effort=0.1).fit(X, y)
    first, second = model._fitted.posterior.chains
    assert first.model.network == second.model.network
    assert not np.array_equal(first.weights, second.weights)
    assert np.isfinite(model.diagnostics_.leave_one_out.nll)


def test_stacking_recovers_the_share_of_a_mixture(rng):
    values = rng.normal(np.where(rng.random(4000) < 0.3, 3.0, 0.0))
    first, second = -(values**2) / 2, -((values - 3) ** 2) / 2
    assert stacking_share(first, second, np.ones(4000)) == pytest.approx(0.3, abs=0.03)
    assert stacking_share(first, first, np.ones(4000)) == pytest.approx(0.5)


def test_a_chain_is_stuck_only_by_the_standard_of_its_own_design():
    fits, designs = np.array([-1.0, 0.9, 0.8, -0.5, 0.7]), np.array([0, 1, 1, 1, 1])
    assert is_stuck(fits, designs).tolist() == [False, False, False, True, False]


@given(
    method=st.sampled_from(["hmc", "minibatch"]),
    n_rows=st.integers(2, 10**7),
    n_numeric=st.integers(0, 2000),
    effort=st.floats(0.01, 30),
)
def test_work_is_proportional_to_effort_and_ramps_are_bounded(method, n_rows, n_numeric, effort):
    usual = plan_sampling(method, n_rows, n_numeric, Options())
    plan = plan_sampling(method, n_rows, n_numeric, Options(effort=effort))
    work = plan.n_chains * plan.n_gradients
    assert work == pytest.approx(effort * usual.n_chains * usual.n_gradients)
    assert plan.n_chains >= 2
    # A wide table keeps a few ramps for each column, as long as they do not outnumber its rows.
    assert plan.n_ramps * n_numeric <= max(320, min(3 * n_numeric, n_rows))
    assert plan.n_ramps >= (3 if n_rows >= max(40, 3 * n_numeric) else 0)
