"""A Gaussian copula, which ties several targets' noise together and leaves each one's own as it is.

A value's *score* is the standard normal value with the same cumulative probability. The copula says
that the targets' scores are jointly normal, with some matrix of correlations.
"""

import numpy as np
from scipy import special

from credenet._arrays import FloatArray
from credenet._fitted.posteriors.pooling import sobol_levels

# The points of integration for each row, shared out among the members.
_N_POINTS = 2048
# The normal's tail is below the least float from here on.
_FARTHEST_SCORE = 39.0


def truncated_normal(
    low: FloatArray, high: FloatArray, levels: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The chance that a standard normal lies in an interval, and its quantiles within it."""
    # Probabilities near one have lost their digits, so the upper tail is mirrored into the lower.
    sign = np.where(low > 0, -1.0, 1.0)
    start, end = special.ndtr(sign * low), special.ndtr(sign * high)
    quantiles = sign * special.ndtri(start + levels * (end - start))
    return np.maximum(sign * (end - start), 0.0), quantiles.clip(-_FARTHEST_SCORE, _FARTHEST_SCORE)


def box_probability(low: FloatArray, high: FloatArray, correlation: FloatArray) -> FloatArray:
    """The chance that every score is within its limits, (members, targets, rows), over all members.

    Genz's (1992) method takes the targets in turn, multiplies by the chance of each given those
    before it, and picks a value for it within its limits. That is exact for independent targets.
    """
    n_members, n_targets, n_rows = low.shape
    root = np.linalg.cholesky(correlation)
    levels: FloatArray = np.full((n_targets, 1, 1, 1), 0.5)
    if np.triu(correlation, 1).any():
        points = sobol_levels(n_members * -(-_N_POINTS // n_members), n_targets, scramble=True)
        # Shuffled, so that no pattern in their order meets one in the order of the members.
        levels = np.random.default_rng(0).permutation(points).T.reshape(n_targets, -1, n_members, 1)
    chance, picked = np.ones((1, 1, n_rows)), list[FloatArray]()
    for target, (weights, own) in enumerate(zip(root, root.diagonal(), strict=True)):
        mean = sum(weight * value for weight, value in zip(weights, picked, strict=False))
        factor, value = truncated_normal(
            (low[None, :, target] - mean) / own, (high[:, target] - mean) / own, levels[target]
        )
        chance = chance * factor
        picked.append(value)
    return np.asarray(chance.mean(axis=(0, 1)))


def correlated_levels(
    correlation: FloatArray, n_draws: int, n_rows: int, rng: np.random.Generator
) -> FloatArray:
    """Draw the cumulative probabilities of the targets, of shape (draws, targets, rows)."""
    independent = rng.standard_normal((n_draws, len(correlation), n_rows))
    return np.asarray(special.ndtr((np.linalg.cholesky(correlation) @ independent).clip(-8, 8)))
