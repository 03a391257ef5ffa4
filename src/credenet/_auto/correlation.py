"""Learn, after the fit, how the errors of several targets go together.

Each training value's place in its own predictive distribution gives it a normal score, and the
scores' correlations are those of a Gaussian copula. A limit or a count only puts its score in an
interval, and an unmeasured value says nothing, so those are filled in by stochastic
expectation-maximisation (Celeux and Diebolt 1985).
"""

from dataclasses import replace

import numpy as np
from scipy import special

from credenet._arrays import FloatArray
from credenet._data.rows import Rows, some_rows
from credenet._fitted.distributions.copula import truncated_normal
from credenet._fitted.model import FittedModel

# These give a correlation to within 0.02, and a strong one far more closely.
_MOST_ROWS = 3000
_N_SWEEPS = 100
# One wild row should not settle a correlation.
_WILDEST_SCORE = 5.0
# Targets that are copies of each other must still leave a matrix that can be factorised.
_MOST_KEPT = 1 - 1e-6


def with_correlation(fitted: FittedModel, rows: Rows[FloatArray], seed: int) -> FittedModel:
    if rows.y.shape[1] == 1:
        return fitted
    rows = rows.take(some_rows(len(rows), _MOST_ROWS))
    belief = fitted.numbers(rows.table, **rows.conditions)
    low, high = special.ndtri(belief._cdf_interval(rows.y, **rows.limits))
    rng = np.random.default_rng(seed)
    return replace(fitted, correlation=score_correlation(low, high, rows.weights, rng))


def score_correlation(
    low: FloatArray, high: FloatArray, weights: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """The correlations of normal scores between ``low`` and ``high``, (rows, targets), or NaN.

    Their variances are learned too, since a model lies closer to its own rows than it claims to.
    """
    is_known = ~np.isnan(low)
    low, high = np.clip([low, high], -_WILDEST_SCORE, _WILDEST_SCORE)
    scores, identity = np.nan_to_num((low + high) / 2), np.eye(low.shape[1])
    is_interval = low < high
    low, high = np.where(is_known, low, -np.inf), np.where(is_known, high, np.inf)
    patterns, pattern_of_row = np.unique(~is_known, axis=0, return_inverse=True)
    are_gaps = patterns[:, :, None] & patterns[:, None, :]
    n_sweeps = _N_SWEEPS if (low < high).any() else 1

    covariances = [identity]
    for _ in range(n_sweeps):
        precision = np.linalg.inv(covariances[-1])
        for target in np.flatnonzero((low < high).any(axis=0) & is_interval.any()):
            at, std = low[:, target] < high[:, target], precision[target, target] ** -0.5
            mean = scores[at, target] - std**2 * scores[at] @ precision[target]
            start, end = ((limit[at, target] - mean) / std for limit in (low, high))
            scores[at, target] = mean + std * truncated_normal(start, end, rng.random(len(mean)))[1]
        # The gaps enter by their exact moments. Draws would let a pair of targets that were never
        # measured together wander to any correlation at all.
        doubts = np.linalg.inv(np.where(are_gaps, precision, identity)) * are_gaps
        known = scores * is_known
        filled = known - np.einsum("rij,rj->ri", doubts[pattern_of_row], known @ precision)
        scatter = (filled.T * weights) @ filled + doubts.T @ np.bincount(pattern_of_row, weights)
        # The prior is one more row, of independent scores.
        covariances.append((scatter + identity) / (weights.sum() + 1))

    covariance = np.mean(covariances[1 + n_sweeps // 2 :], axis=0)
    stds = np.sqrt(covariance.diagonal())
    return _shrunk(covariance / np.outer(stds, stds), (is_known.T * weights) @ is_known)


def _shrunk(correlation: FloatArray, n_together: FloatArray) -> FloatArray:
    """Take off the share that chance accounts for (Schäfer and Strimmer 2005).

    An estimate r from n rows has a variance of (1 - r²)² / n.
    """
    identity = np.eye(len(correlation))
    pairs = (identity == 0) & (n_together > 0)
    by_chance = np.sum((1 - correlation[pairs] ** 2) ** 2)
    found = n_together[pairs] @ correlation[pairs] ** 2
    kept = min(1 - by_chance / found, _MOST_KEPT) if found > by_chance else 0.0
    return np.asarray(identity + (identity == 0) * kept * (correlation + correlation.T) / 2)
