import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fake_posterior import fake_predictor
from hypothesis import given
from hypothesis import strategies as st
from noise_cases import COUNTS, NOISE_MODELS, random_outputs, scipy_parts, scipy_value
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from credenet._errors import CredenetError
from credenet._fitted.distributions.regression import RegressionDistribution
from credenet._model.likelihoods import FixedGaussian
from credenet._model.likelihoods.count import Count
from credenet._model.likelihoods.gaussian import Gaussian
from credenet._model.likelihoods.mixture import Mixture
from credenet._model.likelihoods.student import Student
from credenet._model.scaling import TargetScaling

pytestmark = pytest.mark.filterwarnings("error")
every_model = pytest.mark.parametrize("name", NOISE_MODELS)
TINY_FLOOR = np.array([[1e-4]])


def distribution(model, outputs, center=0.0, scale=1.0, weight_variance=None):
    predictor, table = fake_predictor(outputs, weight_variance)
    ones = np.ones(outputs.shape[2])
    scaling = TargetScaling(center * ones, scale * ones)
    return RegressionDistribution(predictor, model, scaling, table, squeeze=len(ones) == 1)


def case(name, rng, shape=(5, 2, 3), size=0.5):
    model = NOISE_MODELS[name]
    outputs = random_outputs(model, rng, shape, size)
    return model, outputs, distribution(model, outputs)


def reference(model, outputs, method, y):
    """SciPy's value for the mixture over members, at ``y`` of shape (rows, targets)."""
    return scipy_value(model, outputs, method, y.T).mean(axis=0).T


def simple(n_rows=3):
    return distribution(FixedGaussian(np.ones((1, 1))), np.zeros((1, 1, 1, n_rows)))


def crps_on_a_grid(model, outputs, y):
    """Brute force, with Gauss's rule between the quantiles of every component."""
    parts, _ = scipy_parts(model, outputs)
    levels = stats.norm.cdf(np.linspace(-7, 7, 43))
    marks = parts.ppf(levels[:, None, None, None, None])
    edges = np.sort(np.concatenate([marks.reshape(-1, *y.T.shape), y.T[None]]), axis=0)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    low, width = edges[:-1], np.diff(edges, axis=0)
    total = 0
    for node, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        x = low + node * width
        cdf = scipy_value(model, outputs[:, None], "cdf", x[:, None]).mean(axis=1)
        total += np.sum(weight * width * (cdf - (x > y.T)) ** 2, axis=0)
    return total.T


@every_model
def test_densities_tails_and_moments_agree_with_scipy(name, rng):
    model, outputs, d = case(name, rng)
    y = d.sample(1, random_state=0)[0]
    assert_allclose(np.exp(d.logpdf(y)), reference(model, outputs, "pdf", y), rtol=1e-9)
    assert_allclose(d.cdf(y), reference(model, outputs, "cdf", y), rtol=1e-9)
    far = d.quantile(1 - 1e-15) * 1.5
    assert_allclose(d.survival(far), reference(model, outputs, "sf", far), rtol=1e-8)

    means = scipy_value(model, outputs, "mean")
    variances = scipy_value(model, outputs, "moment", 2) - means**2
    assert_allclose(d.mean, means.mean(axis=0).T)
    assert_allclose(d.model_std, means.std(axis=0).T)
    assert_allclose(d.noise_std**2, variances.mean(axis=0).T)
    assert_allclose(d.std, np.hypot(d.noise_std, d.model_std))


@every_model
@pytest.mark.parametrize("size", [0.05, 2.0])
def test_cdf_and_quantile_invert_each_other(name, size, rng):
    model, outputs, d = case(name, rng, (9, 2, 20), size)
    levels = [1e-9, 0.05, 0.5, 0.77, 1 - 1e-9]
    for level, value in zip(levels, d.quantile(levels), strict=True):
        if name in COUNTS:
            assert_array_equal(value, np.round(value))
            assert np.all(reference(model, outputs, "cdf", value) >= level)
            assert np.all(reference(model, outputs, "cdf", value - 1) < level)
        else:
            assert_allclose(reference(model, outputs, "cdf", value), level, rtol=1e-7)
            assert_allclose(reference(model, outputs, "sf", value), 1 - level, rtol=1e-7)
    assert_allclose(d.interval(0.9), d.quantile([0.05, 0.95]))
    if name in ("positive", *COUNTS):
        assert d.quantile(1e-9).min() >= 0


@given(st.integers(0, 10**6), st.floats(0.001, 0.999))
def test_quantiles_of_narrow_separated_components(seed, level):
    outputs = random_outputs(Mixture(TINY_FLOOR), np.random.default_rng(seed), (2, 1, 4), size=5)
    outputs[3:6] -= 8
    d = distribution(Mixture(TINY_FLOOR), outputs)
    assert_allclose(d.cdf(d.quantile(level)), level, rtol=1e-7)


@pytest.mark.parametrize("name", [name for name in NOISE_MODELS if name not in COUNTS])
@pytest.mark.parametrize("narrowing", [0, 7])
def test_crps_matches_numerical_integration(name, narrowing, rng):
    model, outputs, _ = case(name, rng, (3, 2, 3), size=1.5)
    outputs[[parameter.role == "scale" for parameter in model.parameters]] -= narrowing
    d = distribution(model, outputs)
    y = d.sample(1, random_state=0)[0]
    y[1:] = [[-3, 40], [1e6, -1e4]]
    assert_allclose(d.crps(y), crps_on_a_grid(model, outputs, y), rtol=2e-6)


def test_crps_with_the_heaviest_tails_matches_its_closed_form():
    y = np.array([0, 0.7, -30, 1e3, 1e9])
    d = distribution(Student(0 * TINY_FLOOR), np.array([0, 0, -40.0]).repeat(5).reshape(3, 1, 1, 5))
    t = stats.t(2.1)
    beta = special.beta(0.5, [1.6, 1.05])
    half_distance = 2 * 2.1**0.5 / 1.1 * beta[0] / beta[1] ** 2
    exact = y * (2 * t.cdf(y) - 1) + 2 * t.pdf(y) * (2.1 + y**2) / 1.1 - half_distance
    assert_allclose(d.crps(y), exact, rtol=1e-6)


@pytest.mark.parametrize(("typical", "spread"), [(0.05, 1), (8, 0.5), (60, 1.5), (3e4, 0.02)])
def test_crps_of_counts_matches_the_plain_sum(typical, spread, rng):
    model = Count(np.array([[typical]], float), np.array([[spread]], float))
    outputs = random_outputs(model, rng, (2, 1, 3), size=0.3)
    y = np.array([0, round(typical), round(1.1 * typical + 30)])
    counts = np.arange(40_000 if typical > 10 else 1000)[:, None, None, None]
    mass = scipy_value(model, outputs[:, None], "pdf", counts).mean(axis=1)[:, 0]
    exact = np.sum((np.cumsum(mass, axis=0) - (counts[:, 0, 0] >= y)) ** 2, axis=0)
    assert_allclose(distribution(model, outputs).crps(y), exact, rtol=1e-6)


@every_model
def test_mode_is_the_highest_point(name, rng):
    model, outputs, d = case(name, rng, (15, 2, 4), size=0.8)
    grid = np.linspace(*d.interval(0.9999), 600)
    grid = np.concatenate([grid, d.quantile(np.linspace(0.001, 0.999, 30))]).swapaxes(1, 2)
    grid = np.round(grid) if name in COUNTS else grid
    heights = scipy_value(model, outputs[:, None], "pdf", grid[:, None]).mean(axis=1)
    assert np.all(np.exp(d.logpdf(d.mode)) >= heights.max(axis=0).T * (1 - 1e-9))


def test_mode_picks_a_branch_where_the_mean_falls_between(rng):
    centres = np.array([-2, 0.5, 3, -2, -2, -3, 0.5, -4, 0])
    outputs = centres[:, None, None, None] + 0.01 * rng.normal(size=(9, 200, 1, 2))
    d = distribution(Mixture(TINY_FLOOR), outputs)
    assert_allclose(d.mode, 3, atol=0.01)
    assert np.all(np.abs(d.mean) < 0.5)


@every_model
@pytest.mark.parametrize("joint", [False, True])
def test_samples_follow_the_cdf(name, joint, rng):
    *_, d = case(name, rng, size=1)
    draws = d.sample(10_000, joint=joint, random_state=1)
    assert draws.shape == (10_000, 3, 2)
    for value in d.quantile([0.1, 0.5, 0.9]):
        assert_allclose(np.mean(draws <= value, axis=0), d.cdf(value), atol=0.02)
    assert_array_equal(*(d.sample(3, joint=joint, random_state=5) for _ in range(2)))


def test_joint_draws_share_a_function_across_chunks(rng):
    outputs = rng.normal(size=(1, 50, 1, 1)).repeat(2100, axis=-1)
    d = distribution(FixedGaussian(TINY_FLOOR), outputs)
    assert d.sample(20, joint=True, random_state=0).std(axis=1).max() < 1e-3
    assert d.sample(20, random_state=np.random.RandomState(0)).std(axis=1).min() > 0.5


@every_model
def test_a_row_alone_gives_the_same_numbers(name, rng):
    model, outputs, batch = case(name, rng, (20, 2, 6), size=1)
    alone = distribution(model, outputs[..., 4:5])
    for ask in (lambda d: d.quantile(0.9), lambda d: d.crps(2), lambda d: d.mode, lambda d: d.std):
        assert_allclose(ask(alone)[0], ask(batch)[4], rtol=1e-14)


def test_no_rows_mode_turns_on_the_rows_beside_it(rng):
    """The last bit of a density can decide a step of the search, in about one row of 15."""
    model, outputs, batch = case("fixed", rng, (20, 2, 40), size=1)
    alone = [distribution(model, outputs[..., [row]]).mode[0] for row in range(40)]
    assert_allclose(alone, batch.mode, rtol=1e-14)


@every_model
def test_extreme_outputs_give_finite_answers(name, rng):
    *_, d = case(name, rng, (4, 2, 5), size=30)
    for result in (d.mean, d.std, d.mode, d.interval(), d.crps(1), d.sample(2, random_state=0)):
        assert np.isfinite(result).all()


@every_model
def test_missing_and_infinite_targets(name, rng):
    *_, d = case(name, rng)
    y = np.array([[np.nan, 1], [np.inf, -np.inf], [1, 1]])
    assert_array_equal(d.cdf(y).flat[[0, 2, 3]], [np.nan, 1, 0])
    assert_array_equal(d.logpdf(y).flat[[0, 2, 3]], [np.nan, -np.inf, -np.inf])
    assert_array_equal(d.crps(y).flat[[0, 2, 3]], [np.nan, np.inf, np.inf])
    assert_allclose(d.crps(y)[y == 1], d.crps(1)[y == 1])


def test_impossible_values_have_no_probability(rng):
    for name, impossible in [("count", -1), ("count", 2.5), ("positive", 0), ("positive", -2)]:
        *_, d = case(name, rng)
        assert np.all(d.logpdf(impossible) == -np.inf)
        assert np.all(d.cdf(-0.5) == 0)


@pytest.mark.parametrize("name", ["positive", "count"])
def test_a_stray_chance_goes_to_a_cauchy_distribution(name, rng):
    model, outputs, usual = case(name, rng)
    predictor, table = fake_predictor(outputs)
    d = RegressionDistribution(predictor, model, usual._scaling, table, False, stray_chance=0.1)
    stray = stats.cauchy(usual.mean, np.maximum(usual.std, name == "count"))
    for y in (-1e6, -1, 0, 2.5, 3):
        assert_allclose(np.exp(d.logpdf(y)), 0.9 * np.exp(usual.logpdf(y)) + 0.1 * stray.pdf(y))
    if name == "positive":
        for side, y, tail in (-1, 0.0, "cdf"), (1, 2.0, "sf"):
            own = np.exp(usual._log_likelihood(y, side))
            expected = 0.9 * own + 0.1 * getattr(stray, tail)(y)
            assert_allclose(np.exp(d._log_likelihood(y, side)), expected)
    assert_array_equal(d.logpdf([[np.nan, np.inf]])[0], [np.nan, -np.inf])


@pytest.mark.parametrize(
    "model", [Gaussian(0 * TINY_FLOOR, False), FixedGaussian(np.array([[3.0]]))]
)
def test_a_cloud_of_networks_in_the_users_units(model):
    outputs = np.array([1, np.log(5)])[: len(model.parameters), None, None, None]
    d = distribution(model, outputs, 100, 10, weight_variance=np.full((1, 1, 1), 16.0))
    assert_allclose(np.ravel([d.mean, d.noise_std, d.model_std, d.std]), [110, 30, 40, 50])
    assert_allclose(d.logpdf(70), stats.norm(110, 50).logpdf(70))
    assert_allclose(np.ravel(d.interval(0.8)), stats.norm(110, 50).interval(0.8))
    assert_allclose(d.crps(110), 50 * (2**0.5 - 1) / np.pi**0.5)


def test_work_is_lazy_and_the_cache_is_safe():
    d = simple()
    d.mean[:] = 9
    assert d._predictor.posterior.n_ensembles == 0
    d.noise_std[:] = 9
    assert_array_equal([d.mean, d.noise_std, d.std], [[0] * 3, [1] * 3, [1] * 3])
    assert d._predictor.posterior.n_ensembles == 1


def test_memory_is_flat_and_chunks_line_up():
    locations = np.arange(20_000.0)
    outputs = np.broadcast_to(locations, (1, 200, 1, 20_000))
    d = distribution(FixedGaussian(np.ones((1, 1))), outputs)
    tracemalloc.start()
    median, cdf = d.quantile(0.5), d.cdf(locations)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < outputs.nbytes / 3
    assert_allclose(median, locations, atol=1e-9)
    assert_allclose(cdf, 0.5)


def test_no_rows():
    d = simple(0)
    assert d.mean.shape == d.crps([]).shape == d.cdf(1).shape == d.interval()[0].shape == (0,)


@pytest.mark.parametrize(
    "y",
    [
        [0, None, 1],
        [[0], [np.nan], [1]],
        pd.Series([0, None, 1], dtype="Int64", index=[5, 3, 1]),
        pd.DataFrame({"y": [0, pd.NA, 1]}),
        pl.Series([0, None, 1]),
        pl.DataFrame({"y": [0, None, 1]}),
    ],
)
def test_targets_in_any_container(y):
    assert_allclose(simple().cdf(y), stats.norm.cdf([0, np.nan, 1]))


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("cdf", [1, 2], r"shape \(2,\), but the prediction has shape \(3,\)"),
        ("logpdf", [[1, 2, 3]], "shape"),
        ("crps", ["a", "b", "c"], "numeric"),
        ("cdf", np.array(["2020-01-01"] * 3, dtype="datetime64[D]"), "numeric"),
        ("cdf", None, "numeric"),
        ("quantile", [0.5, 1], "strictly between 0 and 1"),
        ("quantile", np.nan, "strictly between 0 and 1"),
        ("quantile", [[0.5]], "flat list"),
        ("interval", 90, "Write 90% as 0.9"),
        ("interval", [0.5, 0.9], "one level"),
        ("sample", 0, "whole number"),
        ("sample", 2.5, "whole number"),
    ],
)
def test_bad_arguments_are_refused(method, argument, message):
    with pytest.raises(CredenetError, match=message):
        getattr(simple(), method)(argument)


def test_a_flat_y_is_not_spread_over_several_targets(rng):
    *_, d = case("varying", rng, (3, 2, 2))
    with pytest.raises(CredenetError, match=r"prediction has shape \(2, 2\)"):
        d.cdf([1, 2])
    assert_array_equal(d.cdf([[1, 2]]), d.cdf([[1, 2], [1, 2]]))
