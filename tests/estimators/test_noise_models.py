import numpy as np
import pytest
from estimators.cheap import NOISE, SAMPLER, curve, even_levels, make_curve, rms
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from credenet import BayesianMLPRegressor
from credenet.datasets import make_inverse_problem, make_robot_arm

GRID = np.linspace(-1.5, 1.5, 7)[:, None]


def fit(noise, X, y, **changes):
    return BayesianMLPRegressor(noise=noise, **{**SAMPLER, "effort": 0.1, **changes}).fit(X, y)


@pytest.fixture
def X(rng):
    return rng.uniform(-2, 2, (300, 1))


def test_varying_noise_follows_the_planted_scale(X, rng):
    y = rng.normal(X[:, 0], 0.3 * np.exp(0.7 * X[:, 0]))
    noise_std = fit("varying", X, y).predict_distribution(GRID).noise_std
    assert_allclose(noise_std, 0.3 * np.exp(0.7 * GRID[:, 0]), rtol=0.3)


def test_a_mixture_finds_every_branch_of_the_inverse_problem():
    rows = make_inverse_problem(400, random_state=0)
    mixture = fit("mixture", *rows, hidden_layer_sizes=(8,), effort=0.15)
    gaussian = fit("constant", *rows)
    X, y = make_inverse_problem(500, random_state=1)
    gain = mixture.predict_distribution(X).logpdf(y) - gaussian.predict_distribution(X).logpdf(y)
    assert gain.mean() > 0.5

    # t + 0.3 sin(2 pi t) is 0.5 at the first three of these, and out of reach at the others.
    density = np.exp(
        mixture.predict_distribution([[0.5]] * 5).logpdf([0.21, 0.5, 0.79, 0.03, 0.97])
    )
    assert density[:3].min() > 0.7
    assert density[3:].max() < 0.3


def test_student_noise_shrugs_off_outliers_that_mislead_a_gaussian(rng):
    X, y = make_curve(200)
    y[:10] = rng.uniform(10, 50, 10)
    new, _ = make_curve(200, seed=1)
    distribution = fit("student", X, y).predict_distribution(new)
    assert rms(distribution.mean - curve(new)) < NOISE / 2
    assert np.isfinite(distribution.std).all()
    assert rms(fit("constant", X, y, effort=0.05).predict(new) - curve(new)) > 3 * NOISE


@pytest.mark.parametrize("side", [1, -1])
def test_skewed_noise_gives_the_planted_excess_on_its_own_side(side, rng):
    x = rng.uniform(-2, 2, 1500)
    y = x + rng.normal(0, 0.3, 1500) + side * rng.exponential(1.0, 1500)
    belief = fit("skewed", x[:, None], y, hidden_layer_sizes=()).predict_distribution(GRID)
    truth, levels = stats.exponnorm(1 / 0.3, scale=0.3), np.array([0.05, 0.5, 0.95])
    for level, quantile in zip(levels, belief.quantile(0.5 + side * (levels - 0.5)), strict=True):
        held = truth.cdf(side * (quantile - GRID[:, 0]))
        assert_allclose(held, level, atol=0.15 * np.sqrt(level * (1 - level)))
    assert_allclose(belief.mean, GRID[:, 0] + side, atol=0.15)
    assert np.all(side * (belief.mean - belief.mode) > 0.3)


def test_positive_noise_gives_the_planted_log_normal_in_its_own_units(X, rng):
    model = fit("positive", X, 1000 * rng.lognormal(X[:, 0], 0.8))
    truth = stats.lognorm(0.8, scale=1000 * np.exp(GRID[:, 0]))
    distribution = model.predict_distribution(GRID)
    assert_allclose(distribution.interval(0.8), truth.interval(0.8), rtol=0.35)
    assert_allclose(distribution.mean, truth.mean(), rtol=0.3)
    assert_allclose(distribution.logpdf(truth.median()), truth.logpdf(truth.median()), atol=0.25)
    assert distribution.quantile(1e-6).min() > 0
    assert distribution.sample(200, random_state=0).min() > 0


def test_count_noise_gives_whole_numbers_and_the_planted_dispersion(X, rng):
    def truth(X):
        return stats.nbinom(3, 3 / (3 + 4 * np.exp(X[:, 0])))

    distribution = fit("count", X, truth(X).rvs(random_state=rng)).predict_distribution(GRID)
    assert_allclose(distribution.mean, truth(GRID).mean(), rtol=0.25)
    assert_allclose(distribution.noise_std, truth(GRID).std(), rtol=0.3)
    values = np.vstack([distribution.quantile([0.001, 0.5, 0.95]), distribution.sample(50)])
    assert_array_equal(values, values.round())
    assert values.min() == 0


def test_the_noise_stays_above_the_rounding_error_of_a_grid(X):
    distribution = fit("varying", X, 10.0 * X[:, 0].round()).predict_distribution(X)
    assert distribution.noise_std.min() >= 10 / np.sqrt(12) * (1 - 1e-6)


PLANTED = {
    "constant": lambda x, level: stats.norm.ppf(level, x, 0.3),
    "varying": lambda x, level: stats.norm.ppf(level, x, 0.3 * np.exp(0.5 * x)),
    "student": lambda x, level: stats.t.ppf(level, 1.5, x, 0.2),
    "mixture": lambda x, level: stats.norm.ppf(2 * level % 1, x + np.sign(level - 0.5), 0.15),
    "positive": lambda x, level: stats.lognorm.ppf(level, 1.0, scale=np.exp(0.5 * x)),
}


@pytest.mark.parametrize("noise", PLANTED)
@pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
def test_auto_finds_a_clearly_planted_noise(noise, rng):
    # One random Gaussian sample in thirty has tails heavy enough to pass for Student's.
    across, level = even_levels(rng, 2, 300)
    x = 4 * across - 2
    model = fit("auto", x[:, None], PLANTED[noise](x, level), hidden_layer_sizes=(2,), effort=0.01)
    assert model.noise_ == noise


def test_auto_gives_a_density_even_for_counts(X, rng):
    model = fit("auto", X, rng.poisson(3, 300), hidden_layer_sizes=(), effort=0.01)
    assert np.isfinite(model.predict_distribution(GRID).logpdf(2.5)).all()


def test_joint_draws_share_the_models_error_and_others_do_not(sampled):
    twins = sampled.predict_distribution([[8.0, 8.0]] * 2)
    shared = twins.model_std[0] ** 2 / twins.std[0] ** 2
    assert shared > 0.3
    for joint, correlation in [(True, shared), (False, 0.0)]:
        draws = twins.sample(4000, joint=joint, random_state=0)
        assert_allclose(np.corrcoef(draws.T)[0, 1], correlation, atol=0.06)
        assert_allclose(draws.std(axis=0), twins.std, rtol=0.1)


@pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
def test_neither_an_unfinished_fit_nor_wild_values_pass_for_a_mixture(rng):
    model = BayesianMLPRegressor(hidden_layer_sizes=(2,), effort=0.3)
    assert model.fit(*make_robot_arm(200, random_state=4)).noise_ != "mixture"
    X, y = make_curve(400)
    y[:20] = rng.choice([-1, 1], 20) * rng.uniform(5, 20, 20)
    assert model.fit(X, y).noise_ in ("student", "skewed")
