import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist

from credenet import BayesianRBFRegressor, CredenetError
from credenet._members.radial_basis import place_centers


@pytest.fixture
def curve(rng):
    x = stats.zscore(rng.uniform(-1, 1, 100))
    return x[:, None], stats.zscore(np.sinc(2 * x) + rng.normal(0, 0.1, 100))


def test_the_evidence_is_the_marginal_density_of_the_targets(curve):
    X, y = curve
    model = BayesianRBFRegressor(radius=0.4, prior_precision=2, noise_precision=9).fit(X, y)
    bumps = np.exp(-((X - model._fitted.posterior.front.centers.T) ** 2) / (2 * 0.4**2))
    covariance = bumps @ bumps.T / 2 + 100 + np.eye(100) / 9
    assert_allclose(model.log_evidence_, stats.multivariate_normal(cov=covariance).logpdf(y))


def test_the_evidence_peaks_near_the_least_test_error(rng, curve):
    X, _ = curve
    grid = np.linspace(X.min(), X.max(), 200)[:, None]

    def error(model):
        return 0.1**2 + np.mean((model.predict(grid) - np.sinc(2 * grid[:, 0])) ** 2)

    ratios = []  # Each has a scatter of 0.014, with a long upper tail.
    for y in np.sinc(2 * X[:, 0]) + rng.normal(0, 0.1, (2, 100)):
        models = [BayesianRBFRegressor(radius=r).fit(X, y) for r in np.geomspace(0.02, 5, 9)]
        chosen = BayesianRBFRegressor().fit(X, y)
        errors = [error(model) for model in models]
        assert chosen.log_evidence_ > max(model.log_evidence_ for model in models) - 0.2
        assert min(errors[0], errors[-1]) > 1.5 * min(errors)
        assert 0.1 < chosen.radius_ < 1
        ratios.append(error(chosen) / min(errors))
    assert np.mean(ratios) < 1.05


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("radius", [1e-200, 1e200])
def test_an_absurd_radius_leaves_only_the_intercept(curve, radius):
    mean, std = BayesianRBFRegressor(radius=radius).fit(*curve).predict(curve[0], return_std=True)
    assert_allclose(mean, 0, atol=1e-6)
    assert_allclose(std, 1, atol=0.03)


@pytest.mark.parametrize("n_centers", [1, 10, 31])
def test_no_center_is_a_training_row_even_on_a_grid_with_a_lonely_row(rng, n_centers):
    points = np.append(np.tile(np.arange(30.0), 2), 1000)[None]
    centers = place_centers(points, n_centers, rng)
    assert len(centers) == n_centers
    assert cdist(centers, points.T).min() > 1e-6


def test_the_centers_do_not_turn_on_the_last_bits_of_the_rows(rng):
    points = rng.normal(size=(30, 9))
    for seed in range(100):
        nudged = points * (1 + 1e-15 * rng.normal(size=points.shape))
        both = (place_centers(one, 20, np.random.default_rng(seed)) for one in (points, nudged))
        assert_allclose(*both, atol=1e-9)


@pytest.mark.parametrize(
    "arguments", [{"n_centers": 0}, {"n_centers": 2.5}, {"radius": 0}, {"noise_precision": -1}]
)
def test_bad_arguments_are_named(curve, arguments):
    with pytest.raises(CredenetError, match=next(iter(arguments))):
        BayesianRBFRegressor(**arguments).fit(*curve)
