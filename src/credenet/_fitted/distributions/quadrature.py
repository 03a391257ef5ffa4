"""Adaptive integration of a different function for each row, all rows at once.

SciPy's vector integrators refine every row wherever one row needs it. That wastes work, and
makes a row's result depend on the rows around it.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from credenet._arrays import Array, FloatArray, IntArray, chunks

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


def integrate(
    function: Callable[[IntArray, FloatArray], Array], edges: FloatArray, start: FloatArray
) -> FloatArray:
    """Integrate a non-negative function for each row.

    Parameters
    ----------
    function : callable
        Takes the rows of some panels, of shape (panels,), and points within them, of shape
        (nodes, panels). Returns the values at those points. It gets no more panels at a time
        than there are rows.
    edges : array of shape (rows, breaks)
        Each row's limits, with the first panels' boundaries between them, in rising order.
    start : array of shape (rows,)
        What the integrals are added to. Errors are judged against the whole sum.
    """
    n_rows = len(edges)
    rows, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    low, high = edges[rows, column], edges[rows, column + 1]
    total = start.copy()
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
