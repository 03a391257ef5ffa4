"""Invert the CDF of a blend. Each row stops by itself, whatever rows it is solved with."""

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._fitted.distributions.mixture import PredictiveMixture

# Newton's method squares a relative error of this size on its last step.
_TOLERANCE = 2e-5
# Enough for bisection alone to cross the range of any of the noise models.
_MOST_ITERATIONS = 1200


def quantile(blend: PredictiveMixture, level: float) -> FloatArray:
    """The least value whose CDF reaches ``level``, for each row."""
    own = blend.components.quantile(level)
    start = _first_guess(blend, level, own)
    if blend.is_discrete:
        return _search_counts(blend, level, start.round())
    # The answer lies among the components' own quantiles.
    low, high = own.min(axis=1), own.max(axis=1)
    return _newton(blend, level, np.clip(start, low, high), low, high)


def _first_guess(blend: PredictiveMixture, level: float, own: FloatArray) -> Array:
    """The components' mean quantile, moved outwards for the disagreement among them."""
    medians = blend.components.quantile(0.5)
    centre, typical = blend.average(medians), blend.average(own)
    score = special.ndtri(level)
    disagreement = blend.average((medians - centre[:, None]) ** 2)
    return centre + np.sign(score) * np.sqrt((typical - centre) ** 2 + score**2 * disagreement)


def _newton(
    blend: PredictiveMixture, level: float, x: Array, low: Array, high: Array
) -> FloatArray:
    """Newton's method within a bracket, which is halved whenever a step is not to be trusted.

    It works on the Gaussian score of the nearer tail's probability. That is close to a straight
    line in ``x``, so two or three steps are usually enough.
    """
    side = 1.0 if level <= 0.5 else -1.0
    wanted = special.ndtri(level)
    narrowest = np.broadcast_to(np.sqrt(blend.components.moments()[1].min(axis=1)), x.shape)
    answer, rows = np.empty(len(blend)), np.arange(len(blend))
    last_step = step_before = np.full(len(blend), np.inf)
    for _ in range(_MOST_ITERATIONS):
        score = side * special.ndtri(blend.cdf(x) if side > 0 else blend.survival(x))
        miss = score - wanted
        low, high = np.where(miss < 0, x, low), np.where(miss < 0, high, x)
        # Between separated components the density is zero, and the step is then rejected.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            step = miss * np.exp(-0.5 * score**2) / (np.sqrt(2 * np.pi) * blend.density(x))
        trusted = (x - step >= low) & (x - step <= high) & (np.abs(step) <= step_before / 2)
        new = np.where(trusted, x - step, (low + high) / 2)
        close = (np.abs(miss) < _TOLERANCE) & (np.abs(step) < _TOLERANCE * narrowest)
        going = ~(trusted & close) & (np.abs(new - x) > 2 * np.spacing(np.abs(x)))
        answer[rows] = new
        if not going.any():
            break
        x, last_step, step_before = new, np.abs(new - x), last_step
        if not going.all():
            blend = blend.take(going)
            rows, x, low, high, narrowest, last_step, step_before = (
                array[going] for array in (rows, x, low, high, narrowest, last_step, step_before)
            )
    return answer


def _search_counts(blend: PredictiveMixture, level: float, start: FloatArray) -> FloatArray:
    """Stride away from the start, doubling, until the level is crossed. Then bisect."""
    short, enough = np.full(len(blend), -1.0), np.full(len(blend), np.inf)
    rows, probe = np.arange(len(blend)), np.maximum(start, 0)
    stride = 1.0
    while len(rows):
        part = blend.take(rows)
        reached = part.cdf(probe) >= level if level <= 0.5 else part.survival(probe) <= 1 - level
        short[rows[~reached]], enough[rows[reached]] = probe[~reached], probe[reached]
        low, high = short[rows], enough[rows]
        middle = np.floor((low + high) / 2)
        step = np.maximum(stride, np.spacing(probe))
        probe = np.where(reached, np.maximum(high - step, middle), np.minimum(low + step, middle))
        going = (low < probe) & (probe < high)
        rows, probe, stride = rows[going], probe[going], 2 * stride
    return enough
