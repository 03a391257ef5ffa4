import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm

from credenet._inference.compiled.trajectory import pack_rotations
from credenet._inference.sampling.hmc import propose
from credenet._inference.sampling.metric import Metric


def travel(case, weights, momentum, step_size, n_steps, metric=None):
    target = case.target
    precision = target.weight_precisions(target.prior.start())
    weights = weights.astype(np.float32)
    metric = metric or Metric.estimate(np.random.default_rng(0), target, weights, precision)
    with np.errstate(all="ignore"):
        return propose(target, weights, momentum, precision, metric, step_size, n_steps)


def test_motion_in_a_quadratic_bowl_follows_the_closed_form(conjugate, rng):
    case = conjugate()
    start, momentum = case.mean + 0.1 * rng.normal(size=5), rng.normal(size=5)
    mass = np.array([3.0, 3.0, 3.0, 3.0, 0.01]) + 200
    unrotated = pack_rotations(case.target.compiled.model.network, ())
    metric = Metric((), unrotated, np.full(5, 200.0, np.float32), None, ())

    end = travel(case, start, momentum, 0.01, 200, metric)

    flow = np.block([[np.zeros((5, 5)), np.diag(1 / mass)], [-case.precision, np.zeros((5, 5))]])
    exact = expm(2.0 * flow) @ np.concatenate([start - case.mean, momentum * np.sqrt(mass)])
    assert_allclose(end.weights - case.mean, exact[:5], atol=1e-4)
    assert_allclose(end.momentum, exact[5:] / np.sqrt(mass), atol=1e-3)


def test_the_energy_error_falls_with_the_square_of_the_step(conjugate, rng):
    case, momentum = conjugate(), rng.normal(size=5)
    coarse = travel(case, case.mean, momentum, 0.2, 7).energy_change
    fine = travel(case, case.mean, momentum, 0.1, 14).energy_change
    assert coarse / fine == pytest.approx(4, rel=0.1)


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), n_steps=st.integers(1, 20), step_size=st.floats(0.01, 0.5))
def test_a_trajectory_retraces_itself_when_the_momentum_is_flipped(
    conjugate, seed, n_steps, step_size
):
    case, rng = conjugate(), np.random.default_rng(seed)
    start, momentum = case.mean + 0.1 * rng.normal(size=5), rng.normal(size=5)
    there = travel(case, start, momentum, step_size, n_steps)
    back = travel(case, there.weights, -there.momentum, step_size, n_steps)
    assert_allclose(back.weights, start, atol=1e-4)
    assert back.energy_change == pytest.approx(-there.energy_change, abs=1e-2)


def test_the_mass_makes_a_correlated_gaussian_round(conjugate, rng):
    case = conjugate()
    target = case.target
    precision = target.weight_precisions(target.prior.start())
    metric = Metric.estimate(rng, target, case.mean.astype(np.float32), precision)
    scaled_basis = metric.rotations[0].matrix / np.sqrt(metric.mass(precision))
    assert_allclose(scaled_basis.T @ case.precision @ scaled_basis, np.eye(5), atol=1e-3)


def test_a_trajectory_that_blows_up_has_infinite_energy(conjugate, rng):
    case = conjugate()
    assert travel(case, case.mean, rng.normal(size=5), 50.0, 100).energy_change == np.inf
