import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from credenet import BayesianMLPRegressor
from credenet._members.sampling_plan import plan_sampling
from credenet._problem.options import Options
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


@given(
    method=st.sampled_from(["hmc", "minibatch"]),
    n_rows=st.integers(2, 10**7),
    n_numeric=st.integers(0, 2000),
    effort=st.floats(0.01, 30),
)
def test_work_is_proportional_to_effort_and_ramps_are_bounded(method, n_rows, n_numeric, effort):
    usual = plan_sampling(n_rows, n_numeric, Options(method=method))
    plan = plan_sampling(n_rows, n_numeric, Options(method=method, effort=effort))
    work = plan.n_chains * plan.n_gradients
    assert work == pytest.approx(effort * usual.n_chains * usual.n_gradients)
    assert plan.n_chains >= 2
    # A wide table keeps a few ramps for each column, as long as they do not outnumber its rows.
    assert plan.n_ramps * n_numeric <= max(320, min(3 * n_numeric, n_rows))
    assert plan.n_ramps >= (3 if n_rows >= max(40, 3 * n_numeric) else 0)
