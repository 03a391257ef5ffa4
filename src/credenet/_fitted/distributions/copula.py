"""A Gaussian copula, which ties several targets' noise together and leaves each one's own as it is.

A value's *score* is the standard normal value with the same cumulative probability. The copula says
that the targets' scores are jointly normal, with some matrix of correlations, which may have
a first axis for the rows.
"""

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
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


def with_doubt(
    correlation: FloatArray, noise: FloatArray, width: FloatArray, between: FloatArray
) -> FloatArray:
    """Each row's correlations within a member, which make the whole mixture's covariance right.

    A fit follows the noise of its rows, so its errors go together as the noises do. The posterior
    took the targets one by one, and does not show that. Doubt that far exceeds the noise comes from
    a lack of rows, and is left untied.

    A member's variance is ``noise`` plus a ``width`` that stands for doubt, each (rows, targets).
    The covariance ``between`` the members has shape (rows, targets, targets).
    """

    def products(variances: FloatArray) -> Array:
        return np.sqrt(variances)[:, None] * np.sqrt(variances)[..., None]

    identity, doubt = np.eye(len(correlation)), width + between.diagonal(axis1=1, axis2=2)
    share = products(noise / (noise + doubt))
    covariance = correlation * products(noise) + share * (correlation * products(doubt) - between)
    tied = np.where(identity, 1.0, covariance / products(noise + width))
    # Noise can make up for only so much, and every combination of the targets keeps some.
    least = np.linalg.eigvalsh(correlation)[0] / 4
    lacking = np.maximum(least - np.linalg.eigvalsh(tied)[:, :1, None], 0)
    return floats((tied + lacking * identity) / (1 + lacking))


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
    for target in range(n_targets):
        mean = sum(root[..., target, earlier] * value for earlier, value in enumerate(picked))
        own = root[..., target, target]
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
    independent = rng.standard_normal((n_draws, n_rows, 1, correlation.shape[-1]))
    scores = np.vecdot(np.linalg.cholesky(correlation), independent)
    return floats(special.ndtr(scores.mT.clip(-8, 8)))
