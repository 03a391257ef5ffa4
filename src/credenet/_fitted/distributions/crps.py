"""The continuous ranked probability score: the integral of ``(F(x) - [x >= y])²`` over ``x``."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from credenet._arrays import Array, FloatArray, IntArray, chunks
from credenet._fitted.distributions.mixture import PredictiveMixture, quantiles

# The probability that is left beyond the limits of integration.
_NEGLIGIBLE = 1e-12
# The closed form takes every pair of components, so beyond this many, integration is quicker.
_MOST_PAIRED = 200
# Counts are summed one by one this far. A CDF that is still rising then is smooth enough.
_MOST_COUNTS = 1024
# If the counts end by here, summing them all is quicker than even finding the quantiles.
_MOST_TRIALS = 20_000
_FIRST_BREAKS = (-3.5, -1.75, 0.0, 1.75, 3.5)
# The error allowed to the coarser of two rules on one panel, relative to the row's integral. The
# finer rule, whose result is kept, does far better.
_TOLERANCE = 2e-6
_MOST_HALVINGS = 40


def _clenshaw_curtis(n_nodes: int) -> FloatArray:
    """Weights on Chebyshev nodes that integrate polynomials over [-1, 1] exactly."""
    integrals = np.zeros(n_nodes)
    integrals[::2] = 2 / (1 - np.arange(0, n_nodes, 2) ** 2)
    values = chebyshev.chebvander(chebyshev.chebpts2(n_nodes), n_nodes - 1)
    return np.linalg.solve(values.T, integrals)


# The nodes include both ends of a panel, so a step in the function cannot hide outside them.
_NODES = chebyshev.chebpts2(17)
_FINE, _COARSE = _clenshaw_curtis(17), _clenshaw_curtis(9)


def crps(mixture: PredictiveMixture, y: FloatArray, least: FloatArray, most: FloatArray) -> Array:
    """Each row's score for its finite target ``y``, with the mixture clipped to two bounds."""
    is_small = len(mixture.weights) <= _MOST_PAIRED
    if mixture.components.is_gaussian and is_small and np.isinf([least, most]).all():
        return _gaussian(mixture, y)
    if np.max(largest := mixture.components.largest()) <= _MOST_TRIALS:
        high = np.broadcast_to(np.max(largest, axis=0), len(mixture))
        return _summed(mixture, y, 0 * high, high) + np.abs(y - np.clip(y, 0, high))
    low, high = quantiles(mixture, np.array([[_NEGLIGIBLE], [1 - _NEGLIGIBLE]]))
    low, high = np.clip(low, least, most), np.clip(high + mixture.is_discrete, least, most)
    if mixture.is_discrete:
        seam = np.minimum(low + _MOST_COUNTS, high)
        # Where the target and nearly all the probability come before the seam, no more is added.
        ended = (y <= seam) & (mixture.survival(seam) ** 2 * (high - seam) < _NEGLIGIBLE)
        high = np.where(ended, seam, high)
        inside = _integrated(mixture, y, seam, high, _summed(mixture, y, low, seam))
    else:
        inside = _integrated(mixture, y, low, high, np.zeros(len(mixture)))
    # Between the limits and a target beyond them, the integrand is one.
    return inside + np.abs(y - np.clip(y, low, high))


def _gaussian(mixture: PredictiveMixture, y: FloatArray) -> Array:
    """``E|X - y| - E|X - X'| / 2``, where a difference of Gaussians is Gaussian."""
    weights, (location, variance) = mixture.weights, mixture.components.moments()
    variance = np.broadcast_to(variance, location.shape)
    score = mixture.average(_mean_absolute(location - y, variance))
    score -= mixture.average(weights * np.sqrt(variance / np.pi))
    # Each pair once, a component at a time, which keeps the memory to (components, rows).
    for index in range(1, len(location)):
        distances = _mean_absolute(
            location[:index] - location[index], variance[:index] + variance[index]
        )
        score -= weights[index] * np.sum(weights[:index] * distances, axis=0)
    return score


def _mean_absolute(mean: FloatArray, variance: FloatArray) -> Array:
    """``E|X|`` for a Gaussian ``X``."""
    width = np.sqrt(2 * variance)
    ratio = mean / width
    return mean * special.erf(ratio) + width * np.exp(-ratio * ratio) / np.sqrt(np.pi)


def _integrated(
    mixture: PredictiveMixture, y: FloatArray, low: FloatArray, high: FloatArray, start: FloatArray
) -> FloatArray:
    """Add the integral from ``low`` to ``high`` to ``start``.

    Substituting ``x = centre + width * sinh(u)`` makes heavy tails fall exponentially.
    """
    lower, upper = quantiles(mixture, np.array([[0.25], [0.75]]))
    centre, width = (lower + upper) / 2, upper - lower + mixture.is_discrete
    width = np.maximum(width, np.spacing(high - low))
    first, jump, last = np.arcsinh((np.stack([low, np.clip(y, low, high), high]) - centre) / width)
    breaks = np.clip(_FIRST_BREAKS, first[:, None], last[:, None])

    def integrand(rows: IntArray, points: FloatArray) -> Array:
        part = mixture[..., rows]
        places = centre[rows] + width[rows] * np.sinh(points)
        values = np.stack([part.average(part.components.smooth_cdf(x)) for x in places])
        above_target = points.mean(axis=0) > jump[rows]
        return (values - above_target) ** 2 * width[rows] * np.cosh(points)

    edges = np.sort(np.column_stack([first, jump, last, breaks]), axis=1)
    return _adaptive(integrand, edges, start)


def _adaptive(function: Callable[..., Array], edges: FloatArray, start: FloatArray) -> FloatArray:
    """Add to ``start`` each row's integral over the panels between its ``edges``, (rows, breaks).

    ``function`` takes the rows of some panels, and points within them, of shape (nodes, panels).
    A panel is halved until two rules agree on it. SciPy's integrators would refine every row
    wherever one row needs it, which wastes work and makes a result depend on the rows around it.
    """
    rows, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    low, high = edges[rows, column], edges[rows, column + 1]
    total, n_rows = start.copy(), len(edges)
    for remaining in reversed(range(_MOST_HALVINGS)):
        if not len(rows):
            break
        middle, half = (low + high) / 2, (high - low) / 2
        points = middle + half * _NODES[:, None]
        batches = chunks(len(rows), n_rows)
        values = np.hstack([function(rows[batch], points[:, batch]) for batch in batches]).T.copy()
        fine = half * np.sum(values * _FINE, axis=1)
        coarse = half * np.sum(values[:, ::2] * _COARSE, axis=1)

        estimate = total + np.bincount(rows, fine, minlength=n_rows)
        split = (np.abs(fine - coarse) > _TOLERANCE * estimate[rows]) & (remaining > 0)
        total += np.bincount(rows[~split], fine[~split], minlength=n_rows)
        rows = np.tile(rows[split], 2)
        low, high = np.hstack([low[split], middle[split]]), np.hstack([middle[split], high[split]])
    return total


def _summed(
    mixture: PredictiveMixture, y: FloatArray, low: FloatArray, high: FloatArray
) -> FloatArray:
    """The exact integral over the steps of a count's CDF, from ``low`` to ``high``."""
    scores = np.zeros(len(mixture))
    for row in np.flatnonzero(high > low):
        one = mixture[..., row : row + 1]
        counts, turned = np.arange(low[row], high[row]), one.components.map(np.transpose)
        pieces = (counts[some, None] for some in chunks(len(counts), _MOST_COUNTS))
        cdf = np.cumsum(np.vstack([turned.probabilities(piece) @ one.weights for piece in pieces]))
        cdf += one.cdf(counts[:1] - 1)  # What a bound has gathered from below.
        below_target = np.clip(y[row] - counts, 0, 1)
        scores[row] = np.sum(below_target * cdf**2 + (1 - below_target) * (1 - cdf) ** 2)
    return scores
