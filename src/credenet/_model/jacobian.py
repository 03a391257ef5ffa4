"""How each row's outputs change with each weight."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas

from credenet._arrays import FloatArray
from credenet._model.network import Network, Pass

# Entries of a Jacobian that are held at once, so that memory does not grow with the rows.
_CHUNK_CELLS = 2**19
_FEWEST_CHUNK_ROWS = 16


def jacobian(
    network: Network, weights: FloatArray, forward: Pass, direction: FloatArray
) -> FloatArray:
    """The derivative of each row's ``direction · outputs``, of shape (weights, rows).

    ``direction`` has shape (outputs, rows) or (outputs, 1). This is `Network.gradient` without
    the sum over rows.
    """
    n_rows = forward.outputs.shape[-1]
    result = np.empty((network.n_weights, n_rows))
    deltas = network.deltas(weights, forward, direction)
    for block, delta, source in zip(network.blocks, deltas, forward.sources, strict=True):
        piece = result[block.span].reshape(*block.shape, n_rows)
        np.multiply(delta[:, None], source, out=piece[:, : len(source)])
        if block.has_bias:
            piece[:, -1] = delta
    return result


def row_chunks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    """Consecutive ranges of rows whose Jacobians are of a comfortable size."""
    size = max(_CHUNK_CELLS // cells_per_row, _FEWEST_CHUNK_ROWS)
    return (slice(first, first + size) for first in range(0, n_rows, size))


def times_lower_triangle(triangle: FloatArray, matrix: FloatArray) -> FloatArray:
    """``triangle @ matrix`` at half the cost. Transposing spares BLAS a copy of the matrix."""
    return np.asarray(blas.dtrmm(1.0, triangle, matrix.T, side=1, lower=1, trans_a=1).T)
