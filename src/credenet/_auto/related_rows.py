"""Notice rows that are not independent cases."""

from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.rows import Rows, fingerprints


def discount_copies(rows: Rows[FloatArray]) -> Rows[FloatArray]:
    """Scale the weights down to an average of one, if the repeats are copies and not new cases.

    A flexible model that sees one measurement five times concludes that there is no noise, and
    learns the noise as signal. Repeats are taken for copies when two rows are very unlikely to
    agree by chance, and rows with the same inputs hardly ever differ in their targets.
    """
    n_rows, n_repeated = len(rows.weights), np.sum(rows.weights > 1)
    if rows.weights.mean() <= 1:
        return rows
    n_disagreeing = n_rows - len(np.unique(fingerprints(rows.table)))
    chance = np.prod([_chance_of_a_tie(column) for column in (*rows.table.T, *rows.y.T)])
    if n_rows * chance < 0.05 and n_disagreeing < 0.2 * n_repeated:
        return replace(rows, weights=rows.weights / rows.weights.mean())
    return rows


def _chance_of_a_tie(column: FloatArray) -> float:
    _, counts = np.unique(column, return_counts=True)
    return float(np.sum((counts / len(column)) ** 2))
