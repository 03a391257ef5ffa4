"""How much each column matters to the predictions.

Every row takes a column's value from another row, all of the column's inputs together. The mean
squared change in the prediction is then twice Sobol's total effect of the column. The prior scales
would be a cheaper measure but a worse one: they say how sharply a function bends, and so rank a
strong linear effect below a faint wiggle.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from credenet._arrays import Array, FloatArray, IntArray, chunks

_ROWS_AT_ONCE = 2048


def swap_changes(
    predict: Callable[[Array], FloatArray],
    inputs: FloatArray,
    input_columns: IntArray,
    n_columns: int,
) -> FloatArray:
    """The mean squared change in what ``predict`` gives, (values, rows), as (values, columns).

    ``inputs``, of shape (inputs, rows), must be in random order.
    """
    baseline, n_rows = predict(inputs), inputs.shape[1]
    differences = np.roll(inputs, 1, axis=1) - inputs
    changes = np.zeros((len(baseline), n_columns))
    used = np.unique(input_columns[input_columns >= 0])
    for block in chunks(len(used), max(_ROWS_AT_ONCE // n_rows, 1)):
        columns = used[block]
        own = np.flatnonzero(np.isin(input_columns, columns))
        copy = np.searchsorted(columns, input_columns[own])
        cells = np.broadcast_arrays(own[:, None], copy[:, None] * n_rows + np.arange(n_rows))
        moves = sparse.csr_array(
            (differences[own].ravel(), tuple(index.ravel() for index in cells)),
            shape=(len(inputs), len(columns) * n_rows),
        )
        swapped = predict(_Copies(inputs, moves)).reshape(len(baseline), len(columns), n_rows)
        changes[:, columns] = np.mean((swapped - baseline[:, None]) ** 2, axis=2)
    return changes


@dataclass(frozen=True)
class _Copies:
    """Stands for copies of ``inputs`` side by side, plus sparse ``moves``.

    The first layer's product is then made once for all the copies, and corrected for each by the
    weights of one column. Otherwise the cost would grow as the square of the number of columns.
    """

    inputs: FloatArray
    moves: Any

    __array_ufunc__ = None  # NumPy then leaves ``weights @ copies`` to this class.

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.inputs), self.moves.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.inputs.dtype

    def __getitem__(self, inputs: slice) -> Self:
        return type(self)(self.inputs[inputs], self.moves[inputs])

    def __rmatmul__(self, weights: FloatArray) -> FloatArray:
        product = np.tile(weights @ self.inputs, self.shape[1] // self.inputs.shape[1])
        moved = weights.reshape(-1, len(self.inputs)) @ self.moves
        return np.asarray(product + moved.reshape(product.shape))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        return self.__rmatmul__(np.eye(len(self.inputs)))
