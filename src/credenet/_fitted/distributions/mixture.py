"""One target's predictive distributions for some rows, as weighted sums of components.

A mixture's tails and density are averages. Its quantiles and its mode have to be searched for.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._model.likelihoods.components import Components
from credenet._tracing import Round, repeat_by_row

# Newton's method squares a relative error of this size on its last step. The second suits outputs
# that were computed in single precision.
_TOLERANCE, _SINGLE_TOLERANCE = 2e-5, 2e-3
# Enough for bisection alone to cross the range of any of the noise models.
_MOST_ITERATIONS = 1200
# An upper tail smaller than this has too few digits left as the complement of the CDF.
_LEAST_COMPLEMENT = 1e-4
_ROUNDING, _TINY = 4e-16, 1e-300

_N_SPREAD, _N_TALLEST, _N_SEARCHES = 16, 12, 3
_GOLDEN_SECTION = (3 - 5**0.5) / 2
# These shrink a bracket to a millionth.
_N_SECTIONS = 30


@dataclass(frozen=True)
class PredictiveMixture:
    """Components and their weights, of shape (components, rows), in standardised units.

    A field of ``components`` that is the same for all rows may have a single row. In memory a
    row's components lie together, so the rounding of their sum does not depend on the other rows.
    Methods take and return arrays of shape (..., rows).
    """

    components: Components
    weights: FloatArray

    def __len__(self) -> int:
        return int(self.weights.shape[-1])

    def __getitem__(self, key: Any) -> Self:
        """``[..., rows]`` is the mixture of some of the rows, which may repeat."""
        components = self.components.map(lambda one: one[key] if one.shape[1] == len(self) else one)
        return type(self)(components, self.weights[key])

    @property
    def is_discrete(self) -> bool:
        return self.components.is_discrete

    def average(self, values: FloatArray) -> Array:
        """Average values of shape (..., components, rows) by the weights."""
        return np.vecdot(self.weights, values, axis=-2)  # type: ignore[call-overload]

    def cdf(self, x: FloatArray) -> Array:
        return np.minimum(self.average(self.components.cdf(x[..., None, :])), 1.0)

    def survival(self, x: FloatArray) -> Array:
        return np.minimum(self.average(self.components.survival(x[..., None, :])), 1.0)

    def density(self, x: FloatArray) -> Array:
        return self.average(np.exp(self.components.log_density(x[..., None, :])))

    def log_density(self, x: FloatArray) -> Array:
        each = self.components.log_density(x[..., None, :])
        return special.logsumexp(each, b=self.weights, axis=-2)


def quantiles(mixture: PredictiveMixture, levels: FloatArray, is_single: bool = False) -> Array:
    """The least values whose CDF reaches the ``levels``, which have shape (levels, 1 or rows)."""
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
    aim, length = x - step, abs(step)
    is_trusted = (aim >= low) & (aim <= high) & (tail > _TINY) & (length <= step_before / 2)
    new = np.where(is_trusted, aim, (low + high) / 2)
    is_close = is_trusted & (abs(miss) < tolerance) & (length < tolerance * narrowest)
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


def mode(mixture: PredictiveMixture) -> Array:
    """The most probable value in each row.

    The density is tried at some of the components' own modes, and the few best of its peaks
    among those are refined.
    """
    points = _candidates(mixture)
    heights = np.stack([mixture.density(point) for point in points])
    # Repeated points count once: the last of each run stands for the others.
    repeated = np.diff(points, axis=0, append=np.inf) == 0
    padded = np.pad(heights, ((1, 1), (0, 0)))
    is_peak = (heights >= padded[:-2]) & (heights >= padded[2:]) & ~repeated
    at = np.nonzero(is_peak & (heights >= np.sort(heights * is_peak, axis=0)[-_N_SEARCHES]))
    points[at], heights[at] = _golden_section(mixture[..., at[1]], points[at], points[:, at[1]])
    return points[heights.argmax(axis=0), np.arange(len(mixture))]


def _candidates(mixture: PredictiveMixture) -> Array:
    """Sorted modes of the tallest components, the outermost, and some spread by weight."""
    modes = mixture.components.mode()
    heights = mixture.weights * np.exp(mixture.components.log_density(modes))
    tallest = np.take_along_axis(modes, np.argsort(-heights, axis=0)[:_N_TALLEST], axis=0)

    order = np.argsort(modes, axis=0)
    modes = np.take_along_axis(modes, order, axis=0)
    passed = np.cumsum(np.take_along_axis(mixture.weights, order, axis=0), axis=0)
    shares = (np.arange(_N_SPREAD) + 0.5) / _N_SPREAD
    spread = np.take_along_axis(modes, np.sum(passed < shares[:, None, None], axis=1), axis=0)
    return np.sort(np.vstack([tallest, spread, modes[[0, -1]]]), axis=0)


def _golden_section(mixture: PredictiveMixture, best: Array, points: Array) -> tuple[Array, Array]:
    """Search between the nearest of the sorted ``points`` on either side of the ``best`` so far.

    The best point seen is never given up, however narrow its peak.
    """
    low = np.where(points < best, points, points[0]).max(axis=0)
    high = np.where(points > best, points, points[-1]).min(axis=0)
    height = mixture.density(best)
    for _ in range(_N_SECTIONS):
        rightwards = high - best > best - low
        probe = best + _GOLDEN_SECTION * (np.where(rightwards, high, low) - best)
        if mixture.is_discrete:
            probe = np.round(probe)
            if np.all(probe == best):
                break
        probe_height = mixture.density(probe)
        better = probe_height > height
        best, other = np.where(better, probe, best), np.where(better, best, probe)
        height = np.maximum(height, probe_height)
        low, high = np.where(other < best, other, low), np.where(other > best, other, high)
    return best, height
