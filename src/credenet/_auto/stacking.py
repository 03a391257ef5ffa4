"""How much of the posterior each design of network, and each chain, should get."""

import numpy as np
from scipy.special import logsumexp

from credenet._arrays import BoolArray, FloatArray, IntArray

_PENALTY = 1.7
_STUCK_DEFICIT = 0.7  # nats for each value, or half the density


def held_out_scores(log_densities: FloatArray) -> FloatArray:
    """Estimate each value's log density had it been left out, from (networks, values).

    This is Watanabe's criterion: the log of the mean density, less the variance of its log. With
    the few networks of one chain it is steadier than importance sampling. A short chain sees only
    part of that variance, and so flatters the more flexible design; hence the heavier penalty.
    """
    log_mean = logsumexp(log_densities, axis=0) - np.log(len(log_densities))
    return np.asarray(log_mean - _PENALTY * np.minimum(log_densities.var(axis=0), 10.0))


def stacking_share(first: FloatArray, second: FloatArray, weights: FloatArray) -> float:
    """The share of ``second`` in the blend of the two that scores best on the held-out values.

    Chains that cannot reach each other's modes give no hint of those modes' posterior masses, so
    they are weighed by how they predict (Yao, Vehtari and Gelman 2022).
    """
    shares = np.linspace(0.01, 0.99, 99)[:, None]
    scores = np.logaddexp(first + np.log1p(-shares), second + np.log(shares)) @ weights
    # A mean over the shares, not their maximum, leans to an even blend when the data cannot tell.
    return float(np.average(shares[:, 0], weights=np.exp(scores - scores.max())))


def is_stuck(fits: FloatArray, designs: IntArray) -> BoolArray:
    """Which chains have a mean log density far below that of their design's median chain.

    Such a chain takes part of the signal for noise. Its mode holds next to no posterior mass.
    """
    usual = np.array([np.median(fits[designs == design]) for design in designs])
    return np.asarray(fits < usual - _STUCK_DEFICIT)
