"""Two priors for a linear model: every input matters a little, or a few matter a lot."""

import numpy as np
from scipy import optimize

from credenet._arrays import FloatArray
from credenet._inference.conjugate.regression import N_LEFT_OUT, Cases, Regression, Solution, solve

_STRENGTH_SPREAD = 4.0  # of the prior on its logarithm
_MOST_RATIO = 1e9  # of the signal's variance to the noise's, beyond which rounding takes over
_EXPECTED_USEFUL = 3  # inputs
_N_LEFT_OUT_DRAWS = 8
# For standardised responses.
_LASSO_STEPS, _LASSO_PENALTY, _LASSO_NOISE = 30, 0.03, 0.15


def ridge(rng: np.random.Generator, features: FloatArray, cases: Cases, n_draws: int) -> Solution:
    """One Gaussian prior for all the weights, of the strength that the evidence favours."""
    features, responses = cases.whiten(features), cases.whiten(cases.responses)
    even = cases.n_free / max(float(np.sum(features**2)), 1.0)  # gives as much signal as noise
    regression = Regression(features, even)

    def objective(log_ratio: float) -> float:
        evidence = regression.at(even * np.exp(log_ratio)).log_evidence(responses, cases.n_free)
        return (log_ratio / _STRENGTH_SPREAD) ** 2 / 2 - evidence

    bounds = (-10, np.log(_MOST_RATIO))
    best = optimize.minimize_scalar(objective, bounds=bounds, options={"xatol": 0.1}).x
    return solve(rng, regression.at(even * np.exp(best)), cases, n_draws)


def horseshoe(
    rng: np.random.Generator, features: FloatArray, cases: Cases, n_draws: int, n_sweeps: int
) -> Solution:
    """Each input's prior scale is half-Cauchy (Carvalho, Polson and Scott 2010), as is their sum's.

    A Gibbs sweep draws the weights (Bhattacharya, Chakraborty and Mallick 2016), and then their
    scales through inverse gammas (Makalic and Schmidt 2016). With many inputs the weights would
    pin the overall strength down, so that moves with them integrated out (Johndrow et al. 2020).
    """
    features, n_features = cases.whiten(features), len(features)
    both = np.vstack([features, cases.whiten(cases.responses)])
    if both.shape[1] > len(both):  # Fewer rows with the same sums of products say the same.
        both = np.asarray(np.linalg.qr(both.T, mode="r")).T
    few, responses = both[:n_features], both[n_features:]
    strength = typical = (_EXPECTED_USEFUL / n_features) ** 2 / cases.n_free
    most = _MOST_RATIO * cases.n_free / max(np.sum(few**2), 1.0)

    def log_posterior(regression: Regression) -> float:
        ratio = regression.strength / typical
        prior = float(np.log(ratio) / 2 - np.log1p(ratio))
        return prior + regression.log_evidence(responses, cases.n_free)

    local, draws, priors = _lasso_scales(few, responses, cases.n_free) ** 2 / typical + 1, [], []
    for _ in range(n_sweeps):
        scales = np.sqrt(np.minimum(local, most / strength))
        regression = Regression(few * scales[:, None], strength)
        proposed = regression.at(strength * np.exp(rng.normal(scale=0.8)))
        if rng.exponential() > log_posterior(regression) - log_posterior(proposed):
            regression, strength = proposed, proposed.strength
        noise = regression.squares(responses) / rng.chisquare(cases.n_free, (len(responses), 1))
        deviations = np.sqrt(noise) * regression.deviations(rng, len(responses))
        weights = (regression.mean(responses) + deviations) * scales
        rates = rng.exponential(size=n_features) / (1 + 1 / local)
        rates += np.sum(weights**2 / noise, axis=0) / (2 * strength)
        local = (rates / rng.gamma((len(responses) + 1) / 2, size=n_features)).clip(1e-12)
        draws.append(weights)
        priors.append(scales * strength**0.5)

    def late(count: int) -> list[int]:
        return [int(index) for index in np.linspace(n_sweeps // 3, n_sweeps - 1, count)]

    # The scales have seen every row, though one draw of them fits the rows little better than the
    # truth does. To make up for that little, none of the scatter is put down to doubt.
    regressions = (Regression(features * priors[i][:, None], 1.0) for i in late(_N_LEFT_OUT_DRAWS))
    each = np.array([cases.left_out(regression, N_LEFT_OUT)[0] for regression in regressions])
    rows = np.arange(each.shape[-1])
    means = each[rows % len(each), :, rows].T
    kept = np.array([draws[index] for index in late(n_draws)])
    basis = kept.reshape(-1, n_features)
    if len(basis) > n_features:  # For many classes, a direction per draw would take gigabytes.
        return Solution(np.eye(n_features), kept, means, 0 * means)
    return Solution(basis, np.eye(len(basis)).reshape(n_draws, -1, len(basis)), means, 0 * means)


def _lasso_scales(features: FloatArray, responses: FloatArray, n_cases: float) -> FloatArray:
    """The sizes of a lasso's weights over the noise, by iteratively reweighted ridge regression.

    Among thousands of inputs, a sampler would take very long to come upon the useful ones.
    """
    responses = responses / np.sqrt(np.sum(responses**2, axis=1, keepdims=True) / n_cases + 1e-12)
    sizes = np.ones(len(features))
    for _ in range(_LASSO_STEPS):
        regression = Regression(features * np.sqrt(sizes)[:, None], 1 / (_LASSO_PENALTY * n_cases))
        sizes = np.sqrt(sizes * np.mean(regression.mean(responses) ** 2, axis=0))
    return np.asarray(sizes / _LASSO_NOISE)
