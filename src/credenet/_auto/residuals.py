"""How much better other shapes of noise would describe the residuals of a Student fit."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from credenet._arrays import FloatArray

_FEWEST_IN_GROUP = 30


class Residuals(NamedTuple):
    """One target under the Student pilot. The arrays have shape (networks, rows)."""

    value: FloatArray
    location: FloatArray
    scale: FloatArray
    freedom: FloatArray
    floor: float

    def log_density(self, value: FloatArray) -> FloatArray:
        return np.asarray(stats.t.logpdf(value, self.freedom, scale=self.scale))


def gaussian_gain(residuals: Residuals, shape: FloatArray) -> float:
    """How much better than the pilot a Gaussian does, whose scale is a multiple of ``shape``."""
    multiple = np.sqrt(np.mean((residuals.value / shape) ** 2, axis=1, keepdims=True))
    scale = np.maximum(multiple * shape, residuals.floor)
    gains = stats.norm.logpdf(residuals.value, scale=scale) - residuals.log_density(residuals.value)
    return float(gains.sum(axis=1).mean())


def mixture_gain(rng: np.random.Generator, residuals: Residuals) -> float:
    """How much better mixtures do, fitted to groups of rows with like predictions."""
    # Undoing the rounding to a grid keeps a mixture from scoring with spikes on whole numbers.
    dither = np.sqrt(3) * residuals.floor * rng.uniform(-1, 1, residuals.value.shape[1])
    standard = (residuals.value[-1] + dither) / residuals.scale[-1]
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
