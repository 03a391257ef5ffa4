"""Invert the CDF of a mixture. Levels have shape (levels, 1 or rows), answers (levels, rows)."""

from functools import partial

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._fitted.distributions.mixture import PredictiveMixture
from credenet._tracing import Round, repeat_by_row

# Newton's method squares a relative error of this size on its last step. The second suits outputs
# that were computed in single precision.
_TOLERANCE, _SINGLE_TOLERANCE = 2e-5, 2e-3
# Enough for bisection alone to cross the range of any of the noise models.
_MOST_ITERATIONS = 1200
# An upper tail smaller than this has too few digits left as the complement of the CDF.
_LEAST_COMPLEMENT = 1e-4
_ROUNDING, _TINY = 4e-16, 1e-300


def quantiles(mixture: PredictiveMixture, levels: FloatArray, is_single: bool = False) -> Array:
    """The least values whose CDF reaches the ``levels``."""
    means, variances = mixture.components.moments()
    mean = mixture.average(means)
    std = np.sqrt(mixture.average(variances + (means - mean) ** 2))
    # Cantelli's inequality brackets a quantile of any distribution.
    odds = np.sqrt(levels / (1 - levels))
    low, high = mean - std / odds, mean + std * odds
    start, is_needed = _first_guess(mixture, special.ndtri(levels)), low <= high
    step: Round
    if mixture.is_discrete:
        short, enough = np.maximum(np.floor(low), 0) - 1, np.floor(high) + 1
        probe = np.clip(np.floor(start + 0.5), short + 1, enough)
        state = [enough, short, probe, np.floor(std / 16) + np.ones_like(levels)]
        step, given = _stride, [mixture]
    else:
        state = [np.clip(start, low, high), low, high, high - low, 2 * (high - low)]
        narrowest: Array = np.broadcast_to(np.sqrt(variances.min(axis=0)), mean.shape)
        tolerance = _SINGLE_TOLERANCE if is_single else _TOLERANCE
        step, given = partial(_newton, tolerance), [mixture, narrowest]
    if levels.shape[-1] > 1:  # A row's own levels drop out with it.
        return repeat_by_row(step, is_needed, state, [levels, *given], _MOST_ITERATIONS)[0]
    return repeat_by_row(partial(step, levels), is_needed, state, given, _MOST_ITERATIONS)[0]


def _first_guess(mixture: PredictiveMixture, scores: FloatArray) -> Array:
    """The components' mean quantile, moved outwards for the disagreement among them."""
    medians = mixture.components.rough_quantile(0.0)
    centre = mixture.average(medians)
    typical = mixture.average(mixture.components.rough_quantile(scores[..., None, :]))
    disagreement = mixture.average((medians - centre) ** 2)
    return centre + np.sign(scores) * np.sqrt((typical - centre) ** 2 + scores**2 * disagreement)


def _nearer_tail(mixture: PredictiveMixture, levels: FloatArray, x: Array) -> Array:
    """The probability beyond ``x``, on the side of the median where each level lies."""
    below = mixture.cdf(x)
    above = 1 - below if levels.max() < 1 - _LEAST_COMPLEMENT else mixture.survival(x)
    return np.where(levels > 0.5, above, below)


def _newton(
    tolerance: float, levels: Array, mixture: PredictiveMixture, narrowest: Array, *state: Array
) -> list[Array]:
    """A step of Newton's method within a bracket, which is halved if the step is not to be trusted.

    It works on the logarithm of the nearer tail, which is far straighter than the probability.
    """
    x, low, high, last_step, step_before = state
    tail = np.maximum(_nearer_tail(mixture, levels, x), _TINY)
    miss = np.where(levels > 0.5, -1, 1) * (np.log(tail) - np.log(np.minimum(levels, 1 - levels)))
    low, high = floats(np.where(miss < 0, x, low)), floats(np.where(miss < 0, high, x))
    # Between separated components the density is zero, and the step is then rejected.
    step = miss * tail / (mixture.density(x) + _TINY)
    is_inside = (x - step >= low) & (x - step <= high)
    is_trusted = is_inside & (tail > _TINY) & (abs(step) <= step_before / 2)
    new = np.where(is_trusted, x - step, (low + high) / 2)
    is_close = is_trusted & (abs(miss) < tolerance) & (abs(step) < tolerance * narrowest)
    moved = abs(new - x)
    return [~is_close & (moved > _ROUNDING * abs(x)), new, low, high, moved, last_step]


def _stride(levels: FloatArray, mixture: PredictiveMixture, *state: Array) -> list[Array]:
    """For counts: stride away from the start, doubling, until the level is crossed. Then bisect."""
    enough, short, probe, stride = state
    tail = _nearer_tail(mixture, levels, probe)
    is_reached = np.where(levels > 0.5, tail <= 1 - levels, tail >= levels)
    enough = floats(np.where(is_reached, probe, enough))
    short = floats(np.where(is_reached, short, probe))
    middle, step = np.floor((short + enough) / 2), stride + np.floor(_ROUNDING * probe)
    lower, higher = np.maximum(enough - step, middle), np.minimum(short + step, middle)
    probe = np.where(is_reached, lower, higher)
    return [(short < probe) & (probe < enough), enough, short, probe, 2 * stride]
