"""Predictive distributions with bounds, exposures and known errors, and censored scores."""

import numpy as np
import pytest
from fake_posterior import fake_predictor
from noise_cases import COUNTS, NOISE_MODELS, random_outputs, scipy_value, taking
from numpy.testing import assert_allclose, assert_array_equal

from credenet import CredenetError
from credenet._fitted.distributions.regression import RegressionDistribution
from credenet._model.likelihoods import Measured
from credenet._model.scaling import TargetScaling

every_noise = pytest.mark.parametrize("name", NOISE_MODELS)
every_bounded_noise = pytest.mark.parametrize("name", taking("bounds"))
N_ROWS = 5


class Case:
    """A distribution over three members, and SciPy's view of it without any bounds."""

    def __init__(self, name, rng, is_bounded=False, **known):
        self.noise = model = NOISE_MODELS[name]
        self.outputs = random_outputs(model, rng, (3, 2, N_ROWS))
        self.scale = 1.0 if name in COUNTS else 3.0
        self.bounds = {**dict.fromkeys(COUNTS, (1.0, 30.0)), "positive": (1.5, 6.0)}.get(
            name, (-1.0, 2.5)
        )
        if is_bounded:
            standard = np.divide(self.bounds, self.scale)[:, None, None] * np.ones((2, 1))
            model = Measured(model, self.bounds, standard)
        predictor, table = fake_predictor(self.outputs)
        scaling = TargetScaling(np.zeros(2), np.full(2, self.scale))
        self.d = RegressionDistribution(predictor, model, scaling, table, False, **known)

    def scipy(self, method, y):
        return scipy_value(self.noise, self.outputs, method, y / self.scale).mean(axis=0).T


@every_bounded_noise
def test_each_bound_gathers_the_probability_beyond_it(name, rng):
    case = Case(name, rng, is_bounded=True)
    d, (low, high) = case.d, case.bounds
    on_low, on_high = case.scipy("cdf", low), case.scipy("sf", high - (name in COUNTS))
    assert_allclose(np.exp(d.logpdf(low)), on_low)
    assert_allclose(np.exp(d.logpdf(high)), on_high)
    assert_allclose(np.exp(d.logpdf(2)), case.scipy("pdf", 2) / case.scale, rtol=1e-6)
    assert_allclose(d._cdf_interval(low), [0 * on_low, on_low])
    assert_allclose(d._cdf_interval(high), [1 - on_high, 1 + 0 * on_high], atol=1e-9)
    assert_allclose(d.cdf(low), on_low)
    assert_allclose(d.survival(2), case.scipy("sf", 2))
    assert_array_equal([d.cdf(low - 1e-9), d.survival(high)], 0)
    assert_array_equal([d.logpdf(low - 1), d.logpdf(high + 1)], -np.inf)


@every_bounded_noise
def test_bounded_summaries_are_those_of_the_cdf_and_of_the_draws(name, rng):
    case = Case(name, rng, is_bounded=True)
    d, (low, high) = case.d, case.bounds
    edges = np.linspace(low, high, 59 if name in COUNTS else 141)
    step, x = edges[1] - low, (edges[1:] + edges[:-1])[:, None, None] / 2
    cdf = np.array([case.scipy("cdf", point) for point in x.flat])
    mean = low + step * np.sum(1 - cdf, axis=0)
    assert_allclose(d.mean, mean, atol=1e-3)
    assert_allclose(
        d.std**2, low**2 + step * np.sum(2 * x * (1 - cdf), axis=0) - mean**2, atol=2e-3
    )
    y = edges[20]
    assert_allclose(d.crps(y), step * np.sum((cdf - (x > y)) ** 2, axis=0), atol=1e-3)
    assert_allclose(d.crps(high + 2), d.crps(high) + 2)

    draws = d.sample(4000, random_state=0)
    assert_allclose(np.mean(draws == low, axis=0), d.cdf(low), atol=0.03)
    assert_allclose((draws.mean(axis=0) - mean) / d.std, 0, atol=0.07)
    for values in (draws, d.quantile([1e-9, 1 - 1e-9]), d.mode, d.sample(9, noise=False)):
        assert low <= values.min() <= values.max() <= high


@every_noise
def test_a_censored_value_is_scored_by_the_probability_of_its_side(name, rng):
    case = Case(name, rng)
    below, above = case.scipy("cdf", 2 - (name in COUNTS)), case.scipy("sf", 2)
    assert_allclose(case.d._log_likelihood(2, -1), np.log(below), atol=1e-9)
    assert_allclose(case.d._log_likelihood(2, 1), np.log(above), atol=1e-9)
    assert_allclose(case.d._cdf_interval(2, -1), [0 * below, below])
    assert_allclose(case.d._cdf_interval(2, 1), [1 - above, 1 + 0 * above], atol=1e-9)
    assert_allclose(case.d._cdf_interval(2, 0), [below, 1 - above], atol=1e-9)
    assert np.isnan([case.d._log_likelihood(np.nan, 1), *case.d._cdf_interval(np.nan, -1)]).all()


@every_noise
@pytest.mark.parametrize("joint", [True, False])
def test_draws_without_noise_scatter_by_the_models_error_alone(name, joint, rng):
    d = Case(name, rng).d
    draws = d.sample(4000, joint=joint, noise=False, random_state=0)
    assert_allclose((draws.mean(axis=0) - d.mean) / d.model_std, 0, atol=0.07)
    assert_allclose(draws.std(axis=0), d.model_std, rtol=0.05)
    n_functions = len(np.unique(draws.reshape(4000, -1), axis=0))
    assert n_functions == (3 if joint else 3**N_ROWS)


@pytest.mark.parametrize("name", ["constant", "varying", "fixed", "mixture"])
def test_a_known_error_adds_in_variance(name):
    y_std = np.arange(2.0 * N_ROWS).reshape(-1, 2)
    plain, known = (Case(name, np.random.default_rng(0), y_std=each).d for each in (None, y_std))
    assert_allclose(known.noise_std, np.hypot(plain.noise_std, y_std))
    assert_allclose([known.mean, known.model_std], [plain.mean, plain.model_std])


def test_summing_over_many_trials_gives_the_crps_that_integration_does(rng, monkeypatch):
    d = Case("binomial", rng, trials=np.array([0, 1, 40, 1500, 5000])).d
    summed = [d.crps(y) for y in (-3, 700.5, 9000)]
    monkeypatch.setattr("credenet._fitted.distributions.crps._MOST_TRIALS", -1)
    assert_allclose(summed, [d.crps(y) for y in (-3, 700.5, 9000)], rtol=1e-4)


def test_twice_the_exposure_is_twice_the_mean_and_none_is_zero():
    exposure = np.array([0, 0.5, 1, 2, 1000])
    unit, d = (Case("count", np.random.default_rng(0), exposure=e).d for e in (None, exposure))
    assert_allclose(d.mean, exposure[:, None] * unit.mean)
    assert_allclose(d.model_std, exposure[:, None] * unit.model_std, atol=1e-12)
    assert_array_equal([d.quantile(0.999)[0], d.mode[0], d.sample(50).max(axis=0)[0]], 0)
    assert_allclose([d.logpdf(0)[0], d.crps(0)[0], d.survival(0)[0]], 0, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "known", "message"),
    [
        ("constant", {"exposure": 2}, "exposure is for counts"),
        ("count", {"y_std": 2}, "y_std does not go with counts"),
        ("count", {"exposure": [1, 1, -1, 1, 1]}, "exposure is -1 in row 2"),
        ("student", {"y_std": [1, 2]}, r"y_std has shape \(2,\)"),
    ],
)
def test_what_does_not_suit_is_refused_at_once(name, known, message, rng):
    with pytest.raises(CredenetError, match=message):
        Case(name, rng, **known)
