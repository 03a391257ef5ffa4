"""Intervals, late entry and the beta-binomial, against SciPy, in NumPy and in compiled code."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from noise_cases import NOISE_MODELS, random_outputs, scipy_value, taking
from numpy.testing import assert_allclose
from scipy import special, stats

from credenet._data.inputs import Inputs
from credenet._inference.compiled.model import CompiledModel
from credenet._model.likelihoods import Measured
from credenet._model.likelihoods.binomial import BetaBinomial, Binomial
from credenet._model.likelihoods.gaussian import Gaussian
from credenet._model.model import Data, Model
from credenet._model.scaling import TargetScaling


def seen(noise, y, **fields):
    """The wrapped noise model and its targets, from arrays of shape (targets, rows)."""
    model = Measured(noise, fields=tuple(fields))
    fields = {name: values.T for name, values in fields.items()}
    return model, model.observations(TargetScaling.identity(y.T), y.T, fields)


def assert_gradient_is_right(model, outputs, targets):
    steps = 1e-5 * np.eye(len(outputs))[..., None, None, None]
    for slope, step in zip(model.gradient(outputs, targets), steps, strict=True):
        up, down = (model.log_density(outputs + s * step, targets) for s in (1, -1))
        assert_allclose(slope, (up - down) / 2e-5, rtol=5e-3, atol=1e-3)


def assert_compiles_truly(likelihood, targets, rng):
    n_targets, n_rows = targets.shape[1:]
    model = Model.build(likelihood, 2, n_targets, (), "tanh")
    data = Data(
        Inputs(np.arange(2), rng.normal(size=(2, n_rows)), ()),
        targets,
        np.ones((n_targets, n_rows)),
    )
    weights = 0.3 * rng.normal(size=model.network.n_weights)
    error, _ = model.error_and_gradient(weights, data._replace(inputs=data.inputs.toarray()))
    assert CompiledModel(model, data).error(weights) == pytest.approx(error, rel=1e-4)


@pytest.mark.parametrize("name", taking("y_upper"))
def test_an_interval_has_the_probability_between_its_ends(name, rng):
    noise = NOISE_MODELS[name]
    outputs = random_outputs(noise, rng, (3, 2, 60), size=0.3)
    y = rng.uniform(0, 1.5, (2, 60)) * (np.arange(60) > 4)
    y_upper = y + rng.choice([1e-5, 0.1, 1, 30], y.shape) + (y == 0)
    model, targets = seen(noise, y, y_upper=y_upper)
    lower, upper = (scipy_value(noise, outputs, "sf", end) for end in (y, y_upper))
    assert_allclose(np.exp(model.log_density(outputs, targets)), lower - upper, 2e-4, 1e-14)
    assert not model.is_exact(targets).any()
    assert_gradient_is_right(model, outputs, targets)


@pytest.mark.parametrize("lower", [-41.0, -9.0, 8.0, 40.0])
def test_a_far_interval_keeps_its_digits_and_its_pull_in_single_precision(lower):
    y = np.array([[lower]])
    model, targets = seen(Gaussian(np.zeros((1, 1), np.float32), False), y, y_upper=y + 1)
    arguments = np.zeros((2, 1, 1), np.float32), np.float32(targets)
    near = min(abs(lower), abs(lower + 1))
    assert_allclose(model.log_density(*arguments), special.log_ndtr(-near), rtol=1e-4)
    assert_allclose(model.gradient(*arguments)[0], np.sign(lower) * (near + 1 / near), rtol=1e-3)


@pytest.mark.parametrize("name", taking("entry"))
def test_late_entry_divides_by_the_chance_of_getting_that_far(name, rng):
    noise = NOISE_MODELS[name]
    outputs = random_outputs(noise, rng, (3, 2, 60), size=0.3)
    y = rng.integers(1, 5, (2, 60)) / (1 if noise.is_discrete else 2)
    entry = rng.choice([-np.inf, 0, 0.4], y.shape)
    sides = rng.integers(2, size=y.shape).astype(float)
    model, targets = seen(noise, y, censored=sides, entry=entry)
    beyond, at = (scipy_value(noise, outputs, method, y) for method in ("sf", "pdf"))
    expected = np.where(sides, beyond, at) / scipy_value(noise, outputs, "sf", entry)
    assert_allclose(np.exp(model.log_density(outputs, targets)), expected, rtol=1e-4)
    assert_gradient_is_right(model, outputs, targets)


def test_compiled_code_takes_every_kind_of_limit_at_once(rng):
    y = rng.uniform(0, 2, (1, 64)) * (np.arange(64) > 8)
    y_upper = y + rng.choice([0, 1e-5, 0.5], y.shape) + (y == 0)
    sides = (y_upper == y) * rng.integers(2, size=y.shape)
    noise = type(NOISE_MODELS["positive"])(np.zeros((1, 1)), np.ones((1, 1)))
    assert_compiles_truly(*seen(noise, y, censored=sides, y_upper=y_upper, entry=y / 2), rng)


def test_compiled_code_takes_a_billion_trials_beside_one(rng):
    trials = 10.0 ** rng.integers(10, size=(1, 64))
    y = np.float32(rng.binomial(trials.astype(int), rng.beta(20, 300, 64))).astype(float)
    noise, _ = Binomial.set_up(y.T, None, trials[0])
    model, targets = seen(noise, y, trials=trials)
    assert_compiles_truly(model, targets, rng)
    assert_gradient_is_right(model, random_outputs(noise, rng, (3, 1, 64)), targets)


@given(
    st.sampled_from([0, 1, 7, 500, 501, 20_000]),
    st.floats(-3, 6).map(lambda power: 10**power),
    st.floats(-3, 6).map(lambda power: 10**power),
)
def test_the_beta_binomial_matches_scipy_whether_summed_or_integrated(n, a, b):
    counts = np.arange(n + 1)
    mass = stats.betabinom.pmf(counts, n, a, b)
    cdf = np.cumsum(mass)
    ours = BetaBinomial(*(np.array([float(field)]) for field in (n, a, b)))
    at = np.unique([0, n, *np.searchsorted(cdf, [0.001, 0.05, 0.5, 0.95]).clip(max=n)])
    assert_allclose(ours.cdf(at + 0.3), cdf[at], atol=2e-6)
    assert_allclose(ours.survival(at + 0.3), 1 - cdf[at], atol=2e-6)
    assert_allclose(np.exp(ours.log_density(at)), mass[at], rtol=1e-6)
    assert (ours.cdf(-1.0), ours.survival(n + 0.0), ours.log_density(n + 1.0)) == (0, 0, -np.inf)
    assert mass[int(ours.mode()[0])] == pytest.approx(mass.max(), rel=1e-6)


def test_scatter_in_the_log_odds_gives_the_chance_its_mean_and_variance(rng):
    model = Binomial(np.array([[-2.0]]), np.array([[1.5]]), np.array([[40.0]]))
    outputs = np.array([0.3, -1.0])[:, None, None]
    scattered = outputs + np.array([0.6, 0])[:, None, None] * stats.norm.ppf(
        (np.arange(20_000) + 0.5) / 20_000
    )
    means, variances = model.components(scattered)[0].moments()
    mean, variance = model.components(model.widened(outputs, np.full((1, 1), 0.36)))[0].moments()
    assert_allclose(mean, means.mean(), rtol=1e-3)
    assert_allclose(variance, variances.mean() + means.var(), rtol=5e-3)
