"""How each row's outputs change with each weight."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas

from credenet._arrays import FloatArray, chunks
from credenet._model.network import Network, Pass
from credenet._tracing import is_traced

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
    n_rows, pieces = forward.outputs.shape[-1], []
    deltas = network.deltas(weights, forward, direction)
    for block, delta, source in zip(network.blocks, deltas, forward.sources, strict=True):
        with_bias = np.concatenate([source, np.ones((int(block.has_bias), n_rows))])
        pieces.append((delta[:, None] * with_bias).reshape(-1, n_rows))
    return np.concatenate(pieces)


def row_chunks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    """Consecutive ranges of rows whose Jacobians are of a comfortable size."""
    return chunks(n_rows, max(_CHUNK_CELLS // cells_per_row, _FEWEST_CHUNK_ROWS))


def times_lower_triangle(triangle: FloatArray, matrix: FloatArray) -> FloatArray:
    """``triangle @ matrix`` at half the cost. Transposing spares BLAS a copy of the matrix."""
    if is_traced(matrix):
        return np.tril(triangle) @ matrix
    return np.asarray(blas.dtrmm(1.0, triangle, matrix.T, side=1, lower=1, trans_a=1).T)
