"""An estimate of test performance from one fit, by Pareto-smoothed importance sampling.

Weighting each sampled network by one over the density it gives a row undoes that row's influence
(Vehtari, Gelman and Gabry 2017). Where a row had too much influence, a few networks take all the
weight; the shape of the weights' tail shows when.
"""

import warnings
from contextlib import suppress

import numpy as np
from scipy.special import logsumexp

from credenet._arrays import FloatArray
from credenet._fitted.diagnostics import LeaveOneOut

_FEWEST_NETWORKS = 30


def leave_one_out(log_densities: FloatArray, weights: FloatArray) -> LeaveOneOut | None:
    """Estimate from log densities of shape (networks, values). Too few networks give None."""
    n_networks, n_values = log_densities.shape
    if n_networks < _FEWEST_NETWORKS:
        return None
    # Where the networks agree there is no tail to fit, and no need to.
    log_weights = -log_densities.T - logsumexp(-log_densities, axis=0)[:, None]
    shapes = np.zeros(n_values)
    is_uneven = log_weights.max(axis=1) > np.log(3 / n_networks)
    for value in np.flatnonzero(is_uneven):
        log_weights[value], shapes[value] = _smoothed(log_weights[value])
    scores = -logsumexp(log_weights + log_densities.T, axis=1)
    mean = np.average(scores, weights=weights)
    variance = np.average((scores - mean) ** 2, weights=weights)
    is_unreliable = ~(shapes <= min(1 - 1 / np.log10(n_networks), 0.7))
    return LeaveOneOut(
        float(mean),
        float(np.sqrt(variance / n_values)),
        float(np.average(is_unreliable, weights=weights)),
    )


def _smoothed(log_weights: FloatArray) -> tuple[FloatArray, float]:
    """The weights with a Pareto tail, and its shape, which is infinite if none can be fitted.

    That happens to a tail of equal weights, such as rejected trajectories leave.
    """
    from arviz_stats.base import array_stats

    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        # It expects log likelihoods, and negates them itself.
        smoothed, shape = array_stats.psislw(-log_weights)
        if np.isfinite(smoothed).all():
            return smoothed, float(shape)
    return log_weights, np.inf
