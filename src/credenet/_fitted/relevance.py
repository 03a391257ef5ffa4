"""How much each column matters to the predictions."""

from collections.abc import Callable

import numpy as np

from credenet._arrays import FloatArray, IntArray


def column_relevance(
    predict: Callable[[FloatArray], FloatArray],
    inputs: FloatArray,
    input_columns: IntArray,
    n_columns: int,
) -> FloatArray:
    """Each column's share of the change in the predictions when its values are swapped.

    Every row takes the column's value from another row, all of the column's encoded inputs
    together. The mean squared change in ``predict`` is then twice Sobol's total effect of the
    column. The prior scales would be a cheaper measure but a worse one: they say how sharply a
    function bends, and so rank a strong linear effect below a faint wiggle.

    ``inputs``, of shape (inputs, rows), must be in random order.
    """
    baseline = predict(inputs)
    used = np.unique(input_columns[input_columns >= 0])
    changes = np.zeros(n_columns)
    swapped = inputs.copy()
    for column in used:
        own = input_columns == column
        swapped[own] = np.roll(inputs[own], 1, axis=1)
        changes[column] = np.mean((predict(swapped) - baseline) ** 2)
        swapped[own] = inputs[own]
    if not changes.sum() > 0:
        changes[used if len(used) else slice(None)] = 1.0
    return np.asarray(changes / changes.sum())
