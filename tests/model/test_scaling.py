import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from credenet._errors import CredenetError
from credenet._model.likelihoods import NOISE_MODELS
from credenet._model.scaling import plain_scaling

NOISE_NAMES = tuple(NOISE_MODELS)


def noise_model_for(name, y, weights=None):
    return NOISE_MODELS[name](y, weights, *[np.full(len(y), 1e6)] * (name == "binomial"))


def setup(y, name="varying", weights=None):
    """The center, the scale and the floor in the target's units."""
    model, scaling = noise_model_for(name, np.asarray(y, dtype=float)[:, None], weights)
    return scaling.center[0], scaling.scale[0], model.floor[0, 0] * scaling.scale[0]


@pytest.mark.parametrize("name", NOISE_NAMES[:4])
def test_ordinary_targets_get_their_mean_and_standard_deviation(name, rng):
    mostly_zero = rng.exponential(size=500) * (rng.random(500) < 0.08)
    y = np.column_stack(
        [rng.normal(5, 1e4, 500), rng.exponential(size=500), mostly_zero, rng.random(500) < 0.02]
    )
    y[::7, 0] = np.nan
    _, scaling = noise_model_for(name, y)
    assert_allclose(scaling.center, np.nanmean(y, axis=0))
    assert_allclose(scaling.scale, np.nanstd(y, axis=0))
    assert_array_equal(np.isnan(scaling.standardize(y)), np.isnan(y).T)
    assert_allclose(np.nanstd(scaling.standardize(y), axis=1), 1)


@pytest.mark.parametrize("n_rows", [20, 400])
def test_wild_values_move_only_the_plain_scaling(n_rows, rng):
    y = rng.normal(size=n_rows).round(1)
    n_wild = n_rows // 20
    y[:n_wild] = rng.uniform(50, 1e6, n_wild)
    assert_allclose(setup(y), [y[n_wild:].mean(), y[n_wild:].std(), 0.1 / 12**0.5])
    assert_allclose(plain_scaling(y[:, None]).scale, y.std())


@pytest.mark.parametrize(("unit", "offset"), [(1e9, 0), (1e-9, 0), (1, 1e8), (-1e170, 0)])
@pytest.mark.parametrize("decimals", [2, 15])
def test_units_do_not_matter(unit, offset, decimals, rng):
    y = np.append(rng.normal(size=200).round(decimals), 1e4)
    center, scale, floor = setup(y * unit + offset)
    converted = (center - offset) / unit, scale / abs(unit), floor / abs(unit)
    assert_allclose(converted, setup(y), rtol=1e-6, atol=1e-7)


@given(st.integers(0, 10**6), st.sampled_from(NOISE_NAMES))
def test_weights_are_repeated_rows(seed, name):
    rng = np.random.default_rng(seed)
    y, weights = np.ceil(rng.lognormal(2, 2, (40, 2))), rng.integers(4, size=40)
    weighted = noise_model_for(name, y, weights.astype(float))
    repeated = noise_model_for(name, np.repeat(y, weights, axis=0))
    for one, other in zip(weighted, repeated, strict=True):
        for field, value in vars(one).items():
            assert_allclose(value, getattr(other, field))


@pytest.mark.parametrize("n_rows", [8, 100, 20_000])
@pytest.mark.parametrize(("step", "spread"), [(1, 3), (0.01, 0.1), (5, 40), (1 / 3, 2)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_floor_is_the_rounding_error_of_the_grid(n_rows, step, spread, dtype, rng):
    steps = np.round(rng.normal(300, spread, n_rows) / step)
    steps[1] = steps[0] + 1  # Eight values may by chance all lie on a coarser grid.
    y = (steps * step).astype(dtype)
    assert_allclose(setup(y)[2], step / 12**0.5, rtol=1e-2)


@pytest.mark.parametrize(
    ("y", "step"),
    [
        ([0, 1, 1, 0, 0], 1),
        ([3, 10, 22, 27, 61], 1),
        ([0.1 + 0.2, 0.3, 0.4, 0.7], 0.1),
        ([4, 5, 6, 7] * 20 + [5.63718], 1),
    ],
)
def test_awkward_grids(y, step):
    assert_allclose(setup(y)[2], step / 12**0.5)


@given(st.integers(0, 10**6), st.sampled_from([5, 10, 50, 5000]), st.sampled_from([1, 3]))
def test_continuous_targets_get_the_least_floor(seed, n_rows, repeats):
    _, scale, floor = setup(np.random.default_rng(seed).normal(size=n_rows).repeat(repeats))
    assert_allclose(floor, 1e-4 * scale)


@pytest.mark.parametrize("y", [[7.5] * 9, [0.0] * 9, [1e-12] * 3, [0.3, 0.1 + 0.2]])
def test_constant_target_has_tiny_bars(y):
    center, scale, floor = setup(y)
    assert center == y[0]
    assert 0 < floor <= scale <= 1e-8 * (y[0] or 1)


def test_positive_noise_respects_the_grid(rng):
    model, scaling = noise_model_for("positive", 1.0 + rng.poisson(20, (300, 1)))
    components, _ = model.components(np.array([[[-2.0, 0, 2]], [[-30.0] * 3]]))
    assert_allclose(np.sqrt(components.moments()[1]) * scaling.scale, 12**-0.5, rtol=0.01)


@pytest.mark.parametrize(("name", "value"), [("positive", 3.0), ("count", 3.0), ("count", 0.0)])
def test_zero_outputs_suit_a_constant_amount_or_count(name, value):
    y = np.full((100, 1), value)
    model, scaling = noise_model_for(name, y)
    outputs = np.zeros((2, 1, 100))
    assert_allclose(model.expectations(outputs) * scaling.scale, value, atol=0.01)
    assert np.isfinite(model.gradient(outputs, scaling.standardize(y))).all()


@pytest.mark.parametrize(
    ("name", "y", "message"),
    [
        ("positive", [1, np.nan, 0], r"above zero, but row 2 .* holds 0\. Use"),
        ("count", [np.nan, 2.5, 1], r"whole numbers .* row 1 .* holds 2\.5\. Use"),
        ("count", [-1, 2, 1], "row 0"),
        ("student", [np.nan, np.nan], "no measured value"),
    ],
)
def test_unsuitable_targets_are_refused(name, y, message):
    with pytest.raises(CredenetError, match=message):
        setup(y, name)
