"""Find the highest peak of a mixture, which may have several."""

import numpy as np

from credenet._arrays import Array
from credenet._fitted.distributions.mixture import PredictiveMixture

_N_SPREAD, _N_TALLEST, _N_SEARCHES = 16, 12, 3
_GOLDEN_SECTION = (3 - 5**0.5) / 2
# These shrink a bracket to a millionth.
_N_SECTIONS = 30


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
    ranking = np.argsort(np.where(is_peak, -heights, np.inf), axis=0, kind="stable")

    best, best_height = points[0].copy(), np.full(len(mixture), -1.0)
    for index in ranking[:_N_SEARCHES]:
        rows = np.flatnonzero(is_peak[index, np.arange(len(mixture))])
        if not len(rows):
            break
        others, start = points[:, rows], points[index[rows], rows]
        low = np.where(others < start, others, others[0]).max(axis=0)
        high = np.where(others > start, others, others[-1]).min(axis=0)
        peak, height = _golden_section(mixture[..., rows], low, start, high)
        better = height > best_height[rows]
        best[rows[better]], best_height[rows[better]] = peak[better], height[better]
    return best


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


def _golden_section(
    mixture: PredictiveMixture, low: Array, best: Array, high: Array
) -> tuple[Array, Array]:
    """Golden-section search, which never gives up the best point seen, however narrow its peak."""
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
