"""How much better other shapes of noise would describe the residuals of a Student fit."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from credenet._arrays import FloatArray
from credenet._model.likelihoods.gaussian import normal_log_density

_FEWEST_IN_GROUP = 30
WILD = 3.0  # standard deviations of the target


class Residuals(NamedTuple):
    """One target under the Student pilot. The first four have shape (networks, rows).

    ``side`` is not zero where the value is only a limit, and ``known`` is the part of the scale
    that rounding and known errors account for. Those two have shape (rows,).
    """

    value: FloatArray
    location: FloatArray
    scale: FloatArray
    log_likelihood: FloatArray
    freedom: FloatArray
    side: FloatArray
    known: FloatArray
    floor: float

    def standardized(self, rng: np.random.Generator) -> FloatArray:
        """The last network's residuals over their scale, with a draw in the place of a limit."""
        # Undoing the rounding to a grid keeps a mixture from scoring with spikes on whole numbers.
        dither = np.sqrt(3) * self.floor * rng.uniform(-1, 1, len(self.side))
        standard = (self.value[-1] + dither) / self.scale[-1]
        noise, at = stats.t(self.freedom[-1, 0]), np.flatnonzero(self.side)
        beyond = noise.sf(self.side[at] * standard[at]) * rng.uniform(1e-9, 1, len(at))
        standard[at] = self.side[at] * noise.isf(beyond)
        return np.asarray(standard)


def gaussian_gain(residuals: Residuals, *, varies: bool) -> float:
    """How much better than the pilot a Gaussian does, with one scale or a multiple of its own."""
    known, is_limit = residuals.known**2, residuals.side != 0
    free = np.maximum(residuals.scale**2 - known, 1e-3 * known)

    def error(log_multiple: float, value: FloatArray, shape: FloatArray) -> float:
        variance = known + np.exp(log_multiple) * shape
        errors = -normal_log_density(np, value, variance)
        errors[is_limit] = -special.log_ndtr((-residuals.side * value / variance**0.5)[is_limit])
        return float(errors.sum())

    errors = []
    for value, shape in zip(residuals.value, free if varies else np.ones_like(free), strict=True):
        guess = np.log(np.mean((value**2 + known) / shape))
        best = optimize.minimize_scalar(error, bounds=(guess - 12, guess + 3), args=(value, shape))
        errors.append(best.fun)
    return float(-np.mean(errors) - residuals.log_likelihood.sum(axis=1).mean())


def lopsidedness(standard: FloatArray) -> float:
    """How many standard errors the third moment is from zero, with wild values held in."""
    held = np.clip(standard, -4, 4)
    held -= held.mean()
    # Subtracting the linear term allows for the mean having been estimated.
    cubes = held**3 - 3 * held.var() * held
    return float(abs(cubes.mean()) * np.sqrt(len(cubes) / (cubes.var() + 1e-12)))


def bias(residuals: Residuals) -> float:
    """How many standard errors the mean is from zero, without limits and wild values."""
    values = residuals.value.mean(axis=0)
    tame = values[(residuals.side == 0) & (abs(values) < WILD)]
    return float(abs(tame.sum()) / np.sqrt(tame @ tame + 1e-300))


def mixture_gain(residuals: Residuals, standard: FloatArray) -> float:
    """How much better mixtures do, fitted to groups of rows with like predictions."""
    noise = stats.t(residuals.freedom[-1, 0])
    # Outliers are for the tails to absorb. A component of their own would drag the mean along.
    is_tame = np.abs(standard) < 5
    ordered = standard[is_tame][np.argsort(residuals.location[-1, is_tame])]
    gain = 0.0
    for group in np.array_split(ordered, np.clip(len(ordered) // 100, 1, 5)):
        if len(group) >= _FEWEST_IN_GROUP:
            tame_density = noise.logpdf(group) - np.log(1 - 2 * noise.sf(5))
            # Each of the mixture's five parameters would gain about a nat by chance or less.
            gain += _two_gaussians(group) - float(tame_density.sum()) - 5
    return gain


def _two_gaussians(values: FloatArray) -> float:
    """The log likelihood of a mixture of two Gaussians, fitted by expectation-maximisation."""
    is_upper = values > values.mean()
    responsibilities = np.array([~is_upper, is_upper]) + 1e-6
    for _ in range(40):
        counts = responsibilities.sum(axis=1, keepdims=True)
        squares = (values - responsibilities @ values[:, None] / counts) ** 2
        variances = np.sum(responsibilities * squares, axis=1, keepdims=True) / counts + 0.01
        errors = (squares / variances + np.log(2 * np.pi * variances)) / 2
        joint = np.log(counts / len(values)) - errors
        log_densities = np.logaddexp(*joint)
        responsibilities = np.exp(joint - log_densities) + 1e-12
    return float(log_densities.sum())
