"""Invert the CDF of a mixture. Each row stops by itself, whatever rows it is solved with."""

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._fitted.distributions.mixture import PredictiveMixture

# Newton's method squares a relative error of this size on its last step.
_TOLERANCE = 2e-5
# Enough for bisection alone to cross the range of any of the noise models.
_MOST_ITERATIONS = 1200


def quantile(mixture: PredictiveMixture, level: float) -> FloatArray:
    """The least value whose CDF reaches ``level``, for each row."""
    own = mixture.components.quantile(level)
    start = _first_guess(mixture, level, own)
    if mixture.is_discrete:
        return _search_counts(mixture, level, start.round())
    # The answer lies among the components' own quantiles.
    low, high = own.min(axis=1), own.max(axis=1)
    return _newton(mixture, level, np.clip(start, low, high), low, high)


def _first_guess(mixture: PredictiveMixture, level: float, own: FloatArray) -> Array:
    """The components' mean quantile, moved outwards for the disagreement among them."""
    medians = mixture.components.quantile(0.5)
    centre, typical = mixture.average(medians), mixture.average(own)
    score = special.ndtri(level)
    disagreement = mixture.average((medians - centre[:, None]) ** 2)
    return centre + np.sign(score) * np.sqrt((typical - centre) ** 2 + score**2 * disagreement)


def _newton(
    mixture: PredictiveMixture, level: float, x: Array, low: Array, high: Array
) -> FloatArray:
    """Newton's method within a bracket, which is halved whenever a step is not to be trusted.

    It works on the Gaussian score of the nearer tail's probability. That is close to a straight
    line in ``x``, so two or three steps are usually enough.
    """
    side = 1.0 if level <= 0.5 else -1.0
    wanted = special.ndtri(level)
    narrowest = np.broadcast_to(np.sqrt(mixture.components.moments()[1].min(axis=1)), x.shape)
    answer, rows = np.empty(len(mixture)), np.arange(len(mixture))
    last_step = step_before = np.full(len(mixture), np.inf)
    for _ in range(_MOST_ITERATIONS):
        score = side * special.ndtri(mixture.cdf(x) if side > 0 else mixture.survival(x))
        miss = score - wanted
        low, high = np.where(miss < 0, x, low), np.where(miss < 0, high, x)
        # Between separated components the density is zero, and the step is then rejected.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            step = miss * np.exp(-0.5 * score**2) / (np.sqrt(2 * np.pi) * mixture.density(x))
        trusted = (x - step >= low) & (x - step <= high) & (np.abs(step) <= step_before / 2)
        new = np.where(trusted, x - step, (low + high) / 2)
        close = (np.abs(miss) < _TOLERANCE) & (np.abs(step) < _TOLERANCE * narrowest)
        going = ~(trusted & close) & (np.abs(new - x) > 2 * np.spacing(np.abs(x)))
        answer[rows] = new
        if not going.any():
            break
        x, last_step, step_before = new, np.abs(new - x), last_step
        if not going.all():
            mixture = mixture.take(going)
            rows, x, low, high, narrowest, last_step, step_before = (
                array[going] for array in (rows, x, low, high, narrowest, last_step, step_before)
            )
    return answer


def _search_counts(mixture: PredictiveMixture, level: float, start: FloatArray) -> FloatArray:
    """Stride away from the start, doubling, until the level is crossed. Then bisect."""
    short, enough = np.full(len(mixture), -1.0), np.full(len(mixture), np.inf)
    rows, probe = np.arange(len(mixture)), np.maximum(start, 0)
    stride = 1.0
    while len(rows):
        part = mixture.take(rows)
        reached = part.cdf(probe) >= level if level <= 0.5 else part.survival(probe) <= 1 - level
        short[rows[~reached]], enough[rows[reached]] = probe[~reached], probe[reached]
        low, high = short[rows], enough[rows]
        middle = np.floor((low + high) / 2)
        step = np.maximum(stride, np.spacing(probe))
        probe = np.where(reached, np.maximum(high - step, middle), np.minimum(low + step, middle))
        going = (low < probe) & (probe < high)
        rows, probe, stride = rows[going], probe[going], 2 * stride
    return enough
