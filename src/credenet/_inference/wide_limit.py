"""The posterior of one very wide hidden layer, which is a Gaussian process (Neal 1996).

The units are cosines of random frequency (Rahimi and Recht 2007), drawn so that the layer's
covariance is a blend of the Matérn 5/2 and the Gaussian kernel. In the wide limit all the weights
integrate out, which leaves a few hyperparameters for Hamiltonian Monte Carlo. Each draw of those
then gives a finite layer, whose output weights have a Gaussian posterior. No row is kept.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special, stats

from credenet._arrays import BoolArray, FloatArray, IntArray

_SMOOTHNESS = 2.5
_N_STEPS, _N_WARMUP, _TARGET_ACCEPTANCE = 8, 20, 0.75

# A vector of hyperparameters holds the columns' log length scales, and then these.
AMPLITUDE, NOISE, BLEND = -3, -2, -1


class Observations(NamedTuple):
    """One standardised target. Its noise variance is ``(known + learned) / weights``."""

    inputs: FloatArray  # (inputs, rows)
    columns: IntArray  # which length scale each input has
    values: FloatArray
    weights: FloatArray
    known: FloatArray

    def scaled_inputs(self, theta: FloatArray) -> FloatArray:
        return np.asarray(self.inputs * np.exp(-theta[self.columns, None]))

    def noise_variances(self, theta: FloatArray) -> FloatArray:
        return np.asarray((self.known + np.exp(2 * theta[NOISE])) / self.weights)


class Layer(NamedTuple):
    """The function ``intercept + outputs @ cos(frequencies @ inputs + phases)``."""

    frequencies: FloatArray
    phases: FloatArray
    outputs: FloatArray
    intercept: float


def covariance(theta: FloatArray, seen: Observations) -> tuple[FloatArray, FloatArray, FloatArray]:
    """That of the values, and its slopes in half the squared distance and in the blend's logit."""
    scaled = seen.scaled_inputs(theta)
    norms = np.sum(scaled**2, axis=0)
    squares = np.maximum(norms + norms[:, None] - 2 * scaled.T @ scaled, 0.0)
    r, share, power = (
        np.sqrt(5 * squares),
        special.expit(theta[BLEND]),
        np.exp(2 * theta[AMPLITUDE]),
    )
    decay, gaussian = np.exp(-np.minimum(r, 100.0)), np.exp(-np.minimum(squares / 2, 100.0))
    matern = (1 + r + r * r / 3) * decay
    # The 1 is the prior variance of the intercept.
    total = (
        1 + power * (matern + share * (gaussian - matern)) + np.diag(seen.noise_variances(theta))
    )
    by_distance = -power * ((1 - share) * 5 / 3 * (1 + r) * decay + share * gaussian)
    return total, by_distance, power * share * (1 - share) * (gaussian - matern)


def log_evidence(theta: FloatArray, seen: Observations) -> tuple[float, FloatArray]:
    """The log density of the values given the hyperparameters, and its gradient in them."""
    total, by_distance, by_blend = covariance(theta, seen)
    root = np.linalg.cholesky(total)
    inverse = linalg.cho_solve((root, True), np.eye(len(root)), check_finite=False)
    pulls = inverse @ seen.values
    value = (
        -(seen.values @ pulls + len(root) * np.log(2 * np.pi)) / 2 - np.log(root.diagonal()).sum()
    )

    slopes = (np.outer(pulls, pulls) - inverse) / 2  # in each element of the covariance
    pairs, scaled = slopes * by_distance, seen.scaled_inputs(theta)
    by_input = 2 * np.sum(scaled * (scaled @ pairs - scaled * pairs.sum(axis=0)), axis=1)
    gradient = np.bincount(seen.columns, by_input, len(theta)).astype(float)
    signal = total - 1 - np.diag(seen.noise_variances(theta))
    gradient[AMPLITUDE] = 2 * np.sum(slopes * signal)
    gradient[NOISE] = 2 * np.exp(2 * theta[NOISE]) * np.sum(slopes.diagonal() / seen.weights)
    gradient[BLEND] = np.sum(slopes * by_blend)
    return float(value), gradient


def sample_hyperparameters(
    rng: np.random.Generator, seen: Observations, means: FloatArray, stds: FloatArray, n_draws: int
) -> FloatArray:
    """Draws of shape (draws, hyperparameters), under independent Gaussian priors."""

    def energy_and_gradient(theta: FloatArray) -> tuple[float, FloatArray]:
        try:
            value, gradient = log_evidence(theta, seen)
        except np.linalg.LinAlgError:
            return np.inf, np.zeros_like(theta)
        standard = (theta - means) / stds
        return float(standard @ standard) / 2 - value, standard / stds - gradient

    theta, step_size, draws = means, 0.05, []
    energy, gradient = energy_and_gradient(theta)
    for index in range(_N_WARMUP + n_draws):
        momentum, step = rng.normal(size=len(theta)), step_size * rng.uniform(0.5, 1.5) * stds
        before, moved, slope = energy + momentum @ momentum / 2, theta, gradient
        for _ in range(_N_STEPS):
            momentum = momentum - step / 2 * slope
            moved = moved + step * momentum
            level, slope = energy_and_gradient(moved)
            momentum = momentum - step / 2 * slope
        change = float(np.nan_to_num(level + momentum @ momentum / 2 - before, nan=np.inf))
        if rng.exponential() > change:
            theta, energy, gradient = moved, level, slope
        if index < _N_WARMUP:
            step_size *= np.exp(
                (np.exp(-max(change, 0)) - _TARGET_ACCEPTANCE) * 3 / (index + 3) ** 0.5
            )
        draws.append(theta)
    return np.array(draws[_N_WARMUP:])


def held_out_densities(theta: FloatArray, seen: Observations, is_held: BoolArray) -> FloatArray:
    """The log densities of some of the values, each given all those that are not held out."""
    inverse = np.linalg.inv(covariance(theta, seen)[0])
    spread = np.linalg.inv(inverse[np.ix_(is_held, is_held)])
    residuals = spread @ (inverse @ seen.values)[is_held]
    one_copy = seen.noise_variances(theta) * (seen.weights - 1)
    stds = np.sqrt(np.maximum(spread.diagonal() + one_copy[is_held], 1e-12))
    return np.asarray(stats.norm.logpdf(residuals, scale=stds))


def draw_layer(
    rng: np.random.Generator, theta: FloatArray, seen: Observations, n_units: int
) -> Layer:
    """Draw units from the prior, and their output weights from the posterior."""
    # The Matérn kernel is a Gamma mixture of Gaussian ones. Its rare high frequencies are what
    # keeps the error bars open between close rows, so they are oversampled and weighted down.
    share, is_gaussian = special.expit(theta[BLEND]), np.arange(n_units) % 3 == 0
    gammas = np.where(is_gaussian, 1.0, rng.gamma(0.6, 1 / 0.6, n_units) + 1e-6)
    ratios = gammas ** (_SMOOTHNESS - 0.6) * np.exp((0.6 - _SMOOTHNESS) * gammas) * ~is_gaussian
    shares = share * is_gaussian / is_gaussian.sum() + (1 - share) * ratios / ratios.sum()
    stds = np.append(np.exp(theta[AMPLITUDE]) * np.sqrt(2 * shares), 1.0)

    normals = rng.normal(size=(n_units, len(seen.inputs)))
    frequencies = (normals * np.exp(-theta[seen.columns]) / gammas[:, None] ** 0.5).astype("f4")
    phases = rng.uniform(0, 2 * np.pi, n_units).astype("f4")
    units = np.cos(frequencies @ seen.inputs + phases[:, None])
    features = stds[:, None] * np.vstack([units, np.ones(len(seen.values))])

    # Matheron's rule: a draw from the prior, corrected for what it makes of the values.
    weights, noise = rng.normal(size=len(stds)), seen.noise_variances(theta)
    misses = seen.values - weights @ features - rng.normal(scale=noise**0.5)
    weights += features @ np.linalg.solve(features.T @ features + np.diag(noise), misses)
    return Layer(frequencies, phases, (stds * weights)[:-1], float(weights[-1]))
