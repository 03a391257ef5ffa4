"""Any noise model with any two features is refused by name, or gives sound answers for any row."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from credenet import BayesianMLPRegressor, CredenetError
from credenet._estimators.base import fitted_model
from credenet._estimators.reading import read_training_rows
from credenet._fitted.posteriors.sampled import Networks, SampledPosterior
from credenet._model.likelihoods import NOISE_MODELS
from credenet._model.model import Model
from credenet._problem.measurement import set_up_noise
from credenet._problem.problem import Problem

pytestmark = pytest.mark.filterwarnings("ignore::credenet.CredenetWarning", "error::RuntimeWarning")

SMALL = {"hidden_layer_sizes": (2,), "effort": 0.02, "n_jobs": 1}
N_ROWS = 48
_rng = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "size": _rng.uniform(-1, 1, N_ROWS),
        "colour": _rng.choice(["red", "blue"], N_ROWS),
        "day": np.datetime64("2024-01-01") + np.arange(N_ROWS),
    }
)
Y = 1.0 + _rng.poisson(np.exp(1 + TABLE["size"].to_numpy())).clip(max=9)
EVERY_THIRD = np.arange(N_ROWS) % 3 == 0
# Inside the range, just outside, far outside, and unknown.
NEW = pl.DataFrame(
    {
        "size": [0.1, -1.05, 1.5, -30.0, 1e12, -1e300, None],
        "colour": ["red", "blue", "red", "mauve", "blue", "red", None],
        "day": np.datetime64("2024-01-01") + np.array([9, 49, 80, -4000, 40_000, 9, 9]),
    }
)
# Each feature's arguments for the estimator, for fit, and for predict_distribution.
FEATURES = {
    "floor": ({"bounds": (0, None)}, {}, {}),
    "bounds": ({"bounds": (1, 10)}, {}, {}),
    "weights": ({}, {"sample_weight": 1 + EVERY_THIRD}, {}),
    "outputs": ({}, {"y": np.column_stack([Y, np.where(EVERY_THIRD, np.nan, Y[::-1])])}, {}),
    "censored": ({}, {"censored": EVERY_THIRD & (Y < 10)}, {}),
    "y_upper": ({}, {"y_upper": 10.0 * np.roll(EVERY_THIRD, 1)}, {}),
    "entry": ({}, {"entry": 0.5 * EVERY_THIRD}, {}),
    "y_std": ({}, {"y_std": 0.3}, {"y_std": 0.3}),
    "exposure": ({}, {"exposure": 1 + EVERY_THIRD}, {"exposure": [0, 1, 2, 1e3, 1, 1, 1]}),
    "trials": ({}, {"trials": 12}, {"trials": [0, 1, 12, 1e4, 12, 12, 12]}),
}
PAIRS = [pair for pair in itertools.combinations(FEATURES, 2) if pair != ("floor", "bounds")]


@pytest.fixture(scope="module")
def plain_fits():
    """For one target and for two. They lend their encoding, stand-ins and extrapolation."""
    model = BayesianMLPRegressor(noise="constant", **SMALL)
    return [fitted_model(model.fit(TABLE, y)) for y in (Y, FEATURES["outputs"][1]["y"])]


def suits(noise, pair):
    own = NOISE_MODELS[noise](np.ones((1, 1)), None, np.ones(1))[0].takes
    needed = {"bounds" if name == "floor" else name for name in pair} - {"weights", "outputs"}
    return needed <= set(own) and (noise != "binomial" or "trials" in pair)


def pose(noise, pair):
    arguments, fields, conditions = (a | b for a, b in zip(*map(FEATURES.get, pair), strict=True))
    y = fields.pop("y", Y)
    if "y_upper" in fields:
        fields["y_upper"] = np.fmax(y.T, fields["y_upper"]).T
    estimator = BayesianMLPRegressor(noise=noise, **arguments)
    schema, rows, _ = read_training_rows(estimator, TABLE, y, **fields)
    return Problem(schema, rows, *set_up_noise(noise, rows, estimator._options())), conditions


def assert_sound(belief, low, high):
    quantiles = belief.quantile([0.05, 0.5, 0.95])
    for values in (belief.mean, quantiles, belief.sample(3, random_state=0)):
        assert np.all(np.isfinite(values) & (values >= low) & (values <= high))
    assert np.all(np.diff(quantiles, axis=0) >= 0)
    for spread in (belief.noise_std, belief.model_std):
        assert np.all(np.isfinite(belief.std) & (spread >= 0) & (spread <= belief.std * 1.000001))
    assert np.all((belief.cdf(3) >= 0) & (belief.cdf(3) <= belief.cdf(4) + 1e-12))


@pytest.mark.parametrize("noise", NOISE_MODELS)
def test_any_finite_row_gets_finite_and_ordered_answers_within_the_bounds(noise, plain_fits, rng):
    """The networks are random, which is harsher than a posterior and needs no compiling."""
    for pair in PAIRS:
        if not suits(noise, pair):
            with pytest.raises(CredenetError, match=f"({'|'.join(pair)}|bounds|trials)"):
                pose(noise, pair)
            continue
        (problem, conditions), has_two = pose(noise, pair), "outputs" in pair
        plain, likelihood = plain_fits[has_two], problem.likelihood
        model = Model.build(likelihood, plain.encoding.n_inputs, 1 + has_two, (2,), "silu")
        weights = rng.normal(0, 0.4, (3, model.network.n_weights))
        error = model.error_and_gradient(weights[0], problem.encode(plain.encoding))
        assert np.isfinite(np.hstack(error)).all(), pair

        posterior = SampledPosterior((Networks(model, weights),), smoothing=0.1)
        fitted = replace(plain, posterior=posterior, likelihood=likelihood, scaling=problem.scaling)
        low, high = likelihood.support
        high = np.reshape(conditions.get("trials", high), (-1, *[1] * has_two))
        assert_sound(fitted.numbers(fitted.read(NEW), **conditions), low, high)


@pytest.mark.parametrize(
    ("arguments", "conditions"),
    [
        ({"noise": "constant", "bounds": (0, None)}, {}),
        ({"noise": "zero_inflated"}, {}),
        ({}, {"trials": 12}),
    ],
)
def test_so_does_a_new_group_after_a_real_fit(arguments, conditions):
    model = BayesianMLPRegressor(**SMALL, **arguments)
    model.fit(TABLE, Y - 1, groups=np.arange(N_ROWS) % 6, **conditions)
    belief = model.thin(4).predict_distribution(NEW, **conditions)
    assert_sound(belief, 0, conditions.get("trials", np.inf))
