"""The likelihoods of values that are only known to lie beyond a limit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from noise_cases import COUNTS, NOISE_MODELS, random_outputs, scipy_parts, scipy_value, taking
from numpy.testing import assert_allclose
from scipy import special, stats

from credenet._model.likelihoods import Measured
from credenet._model.likelihoods.count import Count
from credenet._model.likelihoods.skewed import _EXPONENTIAL
from credenet._model.likelihoods.student import Student
from credenet._model.likelihoods.tails import normal_tail

every_noise = pytest.mark.parametrize("name", taking("censored"))


def censored_problem(name, rng, n_rows=40):
    """The wrapped noise model, outputs, and targets of which a third lie on each side."""
    outputs = random_outputs(NOISE_MODELS[name], rng, (3, 2, n_rows))
    values = 1.5 * rng.normal(size=(2, n_rows))
    if name in ("positive", *COUNTS):
        values = np.exp(values) if name == "positive" else np.ceil(np.exp(values + 1.5))
    sides = rng.integers(-1, 2, values.shape)
    targets = np.stack([values, sides, sides])
    return Measured(NOISE_MODELS[name], fields=("censored",)), outputs, targets


@every_noise
def test_a_limit_has_the_probability_that_scipy_gives_its_side(name, rng):
    model, outputs, targets = censored_problem(name, rng)
    values, sides = targets[:2]
    expected = np.select(
        [sides < 0, sides > 0],
        [
            scipy_value(model.noise, outputs, "cdf", values),
            scipy_value(model.noise, outputs, "sf", values - model.is_discrete),
        ],
        scipy_value(model.noise, outputs, "pdf", values),
    )
    assert_allclose(np.exp(model.log_density(outputs, targets)), expected, rtol=1e-5)


@every_noise
def test_the_gradient_of_a_limit_matches_finite_differences(name, rng):
    model, outputs, targets = censored_problem(name, rng)
    steps = 1e-5 * np.eye(len(outputs))[..., None, None, None]
    for slope, step in zip(model.gradient(outputs, targets), steps, strict=True):
        up, down = (model.log_density(outputs + s * step, targets) for s in (1, -1))
        assert_allclose(slope, (up - down) / 2e-5, rtol=1e-3, atol=2e-5)


@every_noise
def test_limits_stay_finite_in_single_precision_however_far_off(name, rng):
    model, outputs, targets = censored_problem(name, rng, n_rows=300)
    wild = {**dict.fromkeys(COUNTS, (1, 2, 1e6)), "positive": [1e-6, 1, 1e6]}.get(
        name, [-1e6, 0, 30, 1e6]
    )
    targets[0] = rng.choice(wild, size=targets[0].shape)
    arguments = np.float32(rng.choice([-30, 0, 30], size=outputs.shape)), np.float32(targets)
    with np.errstate(all="ignore"):  # The branch that is not taken may overflow.
        assert np.isfinite(model.log_density(*arguments)).all()
        assert np.isfinite(model.gradient(*arguments)).all()


@given(st.floats(-1e4, 1e4, width=32))
def test_the_normal_tail_keeps_its_digits_in_single_precision(z):
    tail = normal_tail(np.float32([z]))
    assert tail.log_probability.dtype == np.float32
    assert_allclose(tail.log_probability, special.log_ndtr(-z), rtol=1e-5, atol=1e-6)
    hazard = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
    assert_allclose(tail.slope, hazard, rtol=1e-4, atol=1e-6)


@given(st.floats(-8, 8), st.floats(-10, 10))
def test_students_tail_matches_scipy_far_out(tail_output, position):
    model, outputs = Student(np.zeros((1, 1))), np.array([0, 0, tail_output])[:, None, None]
    _, freedom = model.scale_and_freedom(outputs)
    t = np.sinh(position) * (1 if freedom < 50 else 0.01)  # SciPy's own would underflow.
    tail = model.log_tail(outputs, np.array([[t]]), 1.0)
    assert_allclose(tail.log_probability, stats.t.logsf(t, freedom), rtol=1e-5, atol=1e-5)


@given(st.floats(0.05, 200), st.floats(0.1, 1e4), st.floats(1e-9, 0.999), st.sampled_from([-1, 1]))
def test_a_counts_tail_matches_scipy(mean, size, level, side):
    model = Count(np.array([[mean]]), np.array([[(size - 1e-3) ** -0.5]]))
    truth = stats.nbinom(size, size / (size + mean))
    limit = truth.isf(level)
    tail = model.log_tail(np.zeros((2, 1, 1)), np.array([[limit]]), float(side))
    expected = truth.logsf(limit) if side > 0 else truth.logcdf(limit)
    assert_allclose(tail.log_probability, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("mean", [39, 41, 300, 3e4, 1e6])
@pytest.mark.parametrize("size", [39, 41, 1e3, 1e9])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-4), (np.float32, 2e-3)])
def test_a_large_steady_count_has_the_right_tail_near_its_peak(mean, size, dtype, tolerance):
    model = Count(np.array([[mean]], dtype), np.array([[size**-0.5]], dtype))
    outputs = np.zeros((2, 1, 1))
    truth, _ = scipy_parts(model, outputs)
    limits = np.floor(mean + truth.std()[0] * np.linspace(-3, 3, 61))
    for side, expected in (1.0, truth.logsf(limits)), (-1.0, truth.logcdf(limits)):
        tail = model.log_tail(dtype(outputs), dtype(limits), side)
        assert_allclose(tail.log_probability, expected[0], rtol=0, atol=tolerance)


def test_the_skewed_excess_is_close_to_an_exponential():
    weights, means, variances = np.transpose(_EXPONENTIAL)
    x = np.linspace(-1, 8, 200)
    cdf = weights @ stats.norm.cdf(x, means[:, None], np.sqrt(variances)[:, None])
    assert_allclose(cdf, stats.expon.cdf(x), atol=0.04)
    assert_allclose([weights.sum(), weights @ means], 1, atol=1e-3)
