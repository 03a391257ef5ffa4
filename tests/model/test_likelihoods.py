"""One contract, which every likelihood has to meet."""

import math
from decimal import Decimal

import numpy as np
import pytest
from noise_cases import COUNTS, NOISE_MODELS, random_outputs, scipy_value
from numpy.testing import assert_allclose
from scipy import special, stats

from credenet._inference.compiled import machine
from credenet._inference.compiled.formulas import compile_formula
from credenet._model.likelihoods import Logistic, Ordinal, Softmax
from credenet._model.likelihoods.count import Count
from credenet._model.likelihoods.student_cdf import student_cdf

LIKELIHOODS = {
    **NOISE_MODELS,
    "logistic": Logistic(),
    "softmax": Softmax(4),
    "ordinal": Ordinal((2, 0, 3, 1)),
}
CLASSES = {"logistic": 2, "softmax": 4, "ordinal": 4}
every_likelihood = pytest.mark.parametrize("name", LIKELIHOODS)


def problem(name, rng, n_rows=12, size=0.5):
    n_targets = 1 if name in CLASSES else 2
    outputs = random_outputs(LIKELIHOODS[name], rng, (3, n_targets, n_rows), size)
    targets = rng.normal(size=(n_targets, n_rows))
    if name in CLASSES:
        targets = rng.integers(CLASSES[name], size=targets.shape).astype(float)
    elif name in COUNTS:
        targets = np.floor(np.exp(1.5 * targets + 1)).clip(max=30 if name == "binomial" else None)
    elif name == "positive":
        targets = np.exp(targets)
    return LIKELIHOODS[name], outputs, targets


def over_all_targets(name, rng):
    """Outputs that repeat along the rows, where targets cover the support, and their measure."""
    likelihood, outputs, _ = problem(name, rng, n_rows=1)
    u, step = np.linspace(-14, 14, 4001, retstep=True)
    if name in CLASSES or name in COUNTS:
        targets, measure = np.arange((CLASSES | {"binomial": 31}).get(name, 4000), dtype=float), 1.0
    elif name == "positive":
        targets, measure = np.exp(u), np.exp(u) * step
    else:
        targets, measure = np.sinh(u), np.cosh(u) * step
    outputs = np.repeat(outputs, len(targets), axis=-1)
    mass = np.exp(likelihood.log_density(outputs, targets[None])) * measure
    return likelihood, outputs, targets[None], mass


@every_likelihood
def test_density_integrates_to_one(name, rng):
    *_, mass = over_all_targets(name, rng)
    assert_allclose(mass.sum(axis=-1), 1, atol=1e-9)


@every_likelihood
def test_curvature_is_the_fisher_information_where_it_claims_to_be(name, rng):
    likelihood, outputs, targets, mass = over_all_targets(name, rng)
    fisher = np.sum(mass * likelihood.gradient(outputs, targets) ** 2, axis=-1)
    curvature = likelihood.curvature(outputs)
    assert curvature.shape == outputs.shape
    curvature = curvature[..., 0]
    if name in ("mixture", "skewed"):
        assert np.all(curvature > fisher)
    elif name in ("binomial", "zero_inflated"):
        assert np.all((curvature > 0.4 * fisher) & (curvature < 10 * fisher + 0.3))
    elif name == "count":
        assert_allclose(curvature[0], fisher[0], rtol=1e-6)
    else:
        assert_allclose(curvature, fisher, rtol=1e-6)


def test_the_curvature_of_a_counts_scale_is_a_gaussians_and_usually_near_fishers(rng):
    step, ratios = np.array([0, 1e-5])[:, None, None, None], []
    for _ in range(10):
        likelihood, outputs, targets, mass = over_all_targets("count", rng)
        fisher = np.sum(mass * likelihood.gradient(outputs, targets)[1] ** 2, axis=-1)
        curvature = likelihood.curvature(outputs := outputs[..., :1])[1]
        above, below = (
            np.log(scipy_value(likelihood, outputs + one, "var")) for one in (step, -step)
        )
        assert_allclose(curvature, 0.5 * ((above - below) / 2e-5) ** 2, rtol=1e-5)
        ratios.append(curvature[..., 0] / fisher)
    assert_allclose(np.median(ratios, axis=(0, 1)), 1, atol=0.6)
    assert np.all(
        (np.array(ratios) > 0.4) & (np.array(ratios) < 5)
    )  # Small counts are far from normal.


@pytest.mark.parametrize("name", NOISE_MODELS)
def test_density_and_mean_agree_with_scipy(name, rng):
    model, outputs, targets = problem(name, rng)
    density = np.exp(model.log_density(outputs, targets))
    # The skewed model's Gaussian parts reach SciPy as t distributions of 1e9 degrees of freedom.
    tolerance = 1e-7 if name == "skewed" else 1e-9
    assert_allclose(density, scipy_value(model, outputs, "pdf", targets), rtol=tolerance)
    assert_allclose(model.expectations(outputs), scipy_value(model, outputs, "mean"), rtol=1e-9)


@every_likelihood
def test_the_moments_are_those_of_the_density(name, rng):
    likelihood, outputs, targets, mass = over_all_targets(name, rng)
    values = np.eye(CLASSES[name]) if name in CLASSES else targets
    mean, square = (np.sum(mass * values**power, axis=-1, keepdims=True) for power in (1, 2))
    assert_allclose(likelihood.moments(outputs[..., :1]), [mean, square - mean**2], 1e-5, 1e-8)


@pytest.mark.parametrize("name", CLASSES)
def test_class_probabilities_agree_with_scipy_and_the_density(name, rng):
    likelihood, outputs, targets = problem(name, rng, size=3)
    logits = outputs if name == "softmax" else np.concatenate([0 * outputs, outputs])
    expected = special.softmax(logits, axis=0)
    if name == "ordinal":
        cuts = np.cumsum([0 * outputs[0], *special.softplus(outputs[1:])], axis=0)
        at_most = stats.logistic.cdf(cuts - cuts[-1] / 2, loc=outputs[0])
        expected = np.diff(at_most, axis=0, prepend=0, append=1)[np.argsort([2, 0, 3, 1])]
    assert_allclose(likelihood.probabilities(outputs), expected)
    chosen = np.choose(targets.astype(int), expected)
    assert_allclose(np.exp(likelihood.log_density(outputs, targets)), chosen)


@every_likelihood
def test_gradient_matches_finite_differences(name, rng):
    likelihood, outputs, targets = problem(name, rng, size=1)
    gradient = likelihood.gradient(outputs, targets)
    assert gradient.shape == outputs.shape
    for slope, step in zip(gradient, 1e-5 * np.eye(len(outputs)), strict=True):
        up, down = (
            likelihood.log_density(outputs + sign * step[:, None, None, None], targets)
            for sign in (1, -1)
        )
        assert_allclose(slope, (up - down) / 2e-5, rtol=1e-6, atol=1e-7)


run_formula = machine.compiled(machine.call)


def in_machine_code(method, outputs, targets):
    """The method as the samplers run it, with the networks of ``outputs`` side by side."""
    shapes = [(len(outputs), len(targets), 1), (len(targets), 1)]
    code = compile_formula(
        lambda _, *arrays: method(*map(np.reshape, arrays, shapes)),
        list(map(math.prod, shapes)),
        0,
    )

    def evaluate(outputs, targets):
        result = np.zeros_like(method(outputs, targets), np.float32, order="C")
        for index in range(outputs.shape[1]):
            given = [np.ascontiguousarray(one, np.float32) for one in (outputs[:, index], targets)]
            part = np.zeros_like(result[..., 0, :, :], order="C")
            run_formula(code.address, targets.shape[-1], part, *given, part)
            result[..., index, :, :] = part
        return result

    return evaluate


def test_a_function_that_cannot_be_compiled_is_named():
    with pytest.raises(TypeError, match="cannot use arctan"):
        compile_formula(lambda _, x: np.arctan(x), [1], 0)


@every_likelihood
def test_compiled_float32_is_accurate_and_stays_finite(name, rng):
    likelihood, outputs, targets = problem(name, rng, n_rows=208)
    methods = likelihood.log_density, likelihood.gradient
    formulas = [in_machine_code(method, outputs, targets) for method in methods]
    density, gradient = (formula(outputs, targets) for formula in formulas)
    assert_allclose(density, likelihood.log_density(outputs, targets), rtol=1e-5, atol=1e-5)
    assert_allclose(gradient, likelihood.gradient(outputs, targets), rtol=1e-4, atol=2e-5)

    if name not in CLASSES:
        wild = {**dict.fromkeys(COUNTS, (0, 1, 1e6)), "positive": [1e-6, 1, 1e6]}.get(
            name, [-1e6, 0, 30, 1e6]
        )
        targets = rng.choice(wild, size=targets.shape)
    for _ in range(5):
        extreme = rng.choice([-30.0, 0.0, 30.0], size=outputs.shape)
        density, gradient = (formula(extreme, targets) for formula in formulas)
        assert np.isfinite(density).all()
        assert np.isfinite(gradient).all()
        assert np.isfinite(likelihood.curvature(extreme)).all()


@pytest.mark.parametrize("mean", [0.1, 30.0, 1e6])
@pytest.mark.parametrize("scale_output", [-30.0, -6.0, -1.0])
def test_counts_keep_their_digits_in_float32(mean, scale_output):
    model = Count(np.float32([[mean]]), np.float32([[1.0]]))
    counts = np.floor(mean + math.sqrt(mean) * np.array([[-0.3, 0, 1, 4]]))
    outputs = np.float32([0, scale_output])[:, None, None] * np.ones(4, np.float32)
    for method in (model.log_density, model.gradient):
        single = method(outputs, np.float32(counts))
        assert single.dtype == np.float32
        assert_allclose(single, method(outputs.astype(float), counts), rtol=1e-4, atol=2e-5)
    if scale_output == -30:
        poisson = stats.poisson(mean).logpmf(counts)
        assert_allclose(model.log_density(outputs, np.float32(counts)), poisson, atol=1e-3)


def test_count_probability_matches_exact_arithmetic():
    size, mean, count = 1000, 900, 950
    model = Count(np.array([[mean]], float), np.array([[(size - 1e-3) ** -0.5]]))
    success = Decimal(size) / (size + mean)
    exact = math.comb(count + size - 1, count) * success**size * (1 - success) ** count
    density = model.log_density(np.zeros((2, 1, 1)), np.array([[count]], float))
    assert_allclose(density, float(exact.ln()), rtol=1e-8)


def test_scale_output_gives_the_variance_asked_for_or_the_floor():
    model = NOISE_MODELS["constant"]
    wanted = np.array([[0.5, 1e-3], [3.0, 1e-3]])
    variance, _ = model.floored_variance(model.scale_output(wanted))
    assert_allclose(variance, [[0.5, 1e-3], [3.0, 0.04]])


def test_interpolated_student_cdf_matches_scipy_far_into_the_tail():
    freedom = np.geomspace(2.1, 200, 40)
    t = np.sinh(np.linspace(-25, 25, 2001))[:, None] * np.ones(40)
    # SciPy rounds some subnormal tails to zero.
    assert_allclose(student_cdf(freedom, t), special.stdtr(freedom, t), rtol=1e-9, atol=1e-308)
