"""Which cases are held out, so that members can be scored on cases that they have not seen."""

from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._problem.related_rows import look_like_counts

# A fold is a tenth of the rows, but no more than is needed, and up to a quarter if they are few.
_FEWEST_PARTS, _USUAL_PARTS = 4, 10
_FOLD_ROWS = (250, 2000)


def count_cases(rows: Rows[FloatArray]) -> IntArray:
    """How many cases each row stands for. Rows that coincide by chance are several, copies one."""
    if rows.groups is not None or rows.weights.max() < 1.5 or not look_like_counts(rows):
        return np.ones(len(rows), int)
    return np.asarray(np.rint(rows.weights).clip(1, 2**40).astype(int))


def deal_folds(
    schema: Schema, rows: Rows[FloatArray], n_folds: int, seed: int, *, by_row: bool = False
) -> list[FloatArray]:
    """For each fold, the share of each row's weight that it holds out.

    A group stays whole. A dated table is cut into periods, since a neighbouring day would give a
    row away. Other cases, or all if ``by_row``, are dealt like cards in the order of their targets.
    """
    usual = np.clip(len(rows) / _USUAL_PARTS, *_FOLD_ROWS)
    n_parts = max(round(len(rows) / usual), _FEWEST_PARTS, n_folds)
    dates = [i for i, one in enumerate(schema.columns) if one.is_used and one.kind == "date"]
    chance, cases = np.random.default_rng(seed).random(len(rows)), count_cases(rows)
    if rows.groups is not None and not by_row:
        sizes = np.bincount(rows.groups)
        first = np.lexsort([chance[: len(sizes)], sizes]).argsort()[rows.groups]
    elif dates and not by_row:
        first = np.lexsort([chance, rows.table[:, dates[0]]]).argsort() * n_parts // len(rows)
    else:
        order = np.lexsort([chance, rows.y[:, 0]])
        first = (np.cumsum(cases[order]) - cases[order])[order.argsort()]
    # A row's cases go to consecutive parts, from its first on.
    parts = (n_parts - 1 - np.arange(n_folds) * n_parts // n_folds).tolist()
    folds = [(cases // n_parts + ((k - first) % n_parts < cases % n_parts)) / cases for k in parts]
    return [fold for fold in folds if fold.max() > 0 and fold.min() < 1]


def held_out_rows(rows: Rows[FloatArray], folds: list[FloatArray]) -> Rows[FloatArray]:
    """The folds' rows, one fold after another.

    Whatever the weights add up to, a fold holds only as much evidence as it has cases.
    """
    held = rows.take(np.concatenate([np.flatnonzero(fold) for fold in folds]))
    shares = np.concatenate([fold[fold > 0] for fold in folds])
    per_weight = count_cases(rows).sum() / rows.weights.sum()
    return replace(held, weights=held.weights * shares * per_weight)
