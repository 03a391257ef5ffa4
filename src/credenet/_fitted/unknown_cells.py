"""Cells that training gives no meaning to: an unseen category, or a gap where there were none.

Taking such a cell for the average would make the model surer for knowing less. The prediction is
instead averaged over stand-ins that are spread as the column's training values were.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from credenet._arrays import Array, BoolArray, FloatArray, IntArray, floats
from credenet._data.rows import Rows
from credenet._data.schema import UNSEEN, Schema
from credenet._records import record

_N_STAND_INS = 16
# A number's stand-in is a mean of at least this many rows, so that it gives none of them away.
_FEWEST_ROWS = 3


@record("stand_ins")
@dataclass(frozen=True)
class StandIns:
    """``values``, of shape (stand-ins, columns), and which columns can have unknown cells."""

    values: FloatArray
    is_category: BoolArray
    had_no_gaps: BoolArray

    def __post_init__(self) -> None:
        if not self.values.shape[1:] == self.is_category.shape == self.had_no_gaps.shape:
            raise ValueError("the stand-ins do not fit the columns")

    @classmethod
    def learn(cls, schema: Schema, rows: Rows[FloatArray], rng: np.random.Generator) -> Self:
        is_category = np.array([column.kind == "category" for column in schema.columns])
        has_gaps = np.isnan(rows.table)
        values = np.zeros((_N_STAND_INS, len(is_category)))
        for index in np.flatnonzero(schema.is_used & ~has_gaps.all(axis=0)):
            present = ~has_gaps[:, index]
            column, weights = rows.table[present, index], rows.weights[present]
            if is_category[index]:
                spread = _levels(column, weights, np.nan_to_num(rows.y[present, 0]))
            else:
                spread = _slice_means(column, weights)
            # Shuffled, so that two unknown cells of one row vary independently.
            values[:, index] = rng.permutation(spread)
        return cls(values, is_category, schema.is_used & ~has_gaps.any(axis=0))

    def padded(self, n_columns: int) -> Self:
        """The same for a table with further columns, whose cells are never unknown."""
        flags = (np.pad(one, (0, n_columns)) for one in (self.is_category, self.had_no_gaps))
        return type(self)(np.pad(self.values, [(0, 0), (0, n_columns)]), *flags)

    def is_unknown(self, columns: FloatArray) -> Array:
        """Which cells are, of a table's ``columns``, (columns, rows)."""
        is_unseen = (columns <= UNSEEN) & self.is_category[:, None]
        return is_unseen | (np.isnan(columns) & self.had_no_gaps[:, None])

    def fill(self, columns: FloatArray) -> FloatArray:
        """Copies of the rows with each set of stand-ins, of shape (columns, stand-ins, rows)."""
        return np.where(
            self.is_unknown(columns)[:, None], self.values.T[..., None], columns[:, None]
        )

    def drawn(
        self, draw: Callable[[FloatArray], Array], table: FloatArray, seed: int, first: int | None
    ) -> FloatArray:
        """What ``draw`` makes of a table, (parameters, functions, targets, rows), with stand-ins.

        Each function has its own stand-in for each unseen label, whichever rows hold that label.
        Each gap has its own too, if the rows are numbered from a ``first``.
        """
        outputs, is_unknown = floats(draw(table)), self.is_unknown(table.T).T
        rows = np.zeros(len(table)) if first is None else first + np.arange(len(table))
        n_functions, counts = outputs.shape[1], is_unknown.sum(axis=1)

        def picks(column: Array, at: IntArray) -> IntArray:
            """Of shape (functions, rows). Gaps go by even names, and labels by odd ones."""
            names = np.where(np.isnan(table[at, column]), 2 * rows[at], -1 - 2 * table[at, column])
            distinct, places = np.unique(names.astype(int), return_inverse=True)
            streams = (np.random.default_rng((seed, 2, column, name)) for name in distinct)
            return np.stack([rng.permutation(n_functions) for rng in streams], axis=1)[:, places]

        def filled(at: IntArray, cells: BoolArray, *choices: IntArray) -> list[FloatArray]:
            found = [outputs[..., at] for _ in choices]
            for index, values in enumerate(self.values):
                variant = draw(np.where(cells, values, table[at]))
                for result, choice in zip(found, choices, strict=True):
                    np.copyto(result, variant, where=choice[:, None] % len(self.values) == index)
            return found

        together: IntArray = np.zeros((n_functions, len(table)), int)
        for column in np.flatnonzero(is_unknown.any(axis=0)):
            at = np.flatnonzero(is_unknown[:, column])
            together[:, at] += picks(column, at)
        if len(at := np.flatnonzero(counts)):
            [outputs[..., at]] = filled(at, is_unknown[at], together[:, at])
        # One set of stand-ins has filled all of a row's cells, which gives their interactions.
        # Where there are several, each one's main effect is swapped for that of its own stand-in.
        for column in np.flatnonzero(is_unknown[counts > 1].any(axis=0)):
            at = np.flatnonzero(is_unknown[:, column] & (counts > 1))
            alone = np.arange(table.shape[1]) == column
            wanted, had = filled(at, alone, picks(column, at), together[:, at])
            outputs[..., at] += wanted - had
        return outputs


def _levels(codes: FloatArray, weights: FloatArray, y: FloatArray) -> FloatArray:
    """A systematic sample of the levels by share, stratified by their mean target."""
    levels, position = np.unique(codes, return_inverse=True)
    shares = np.bincount(position, weights)
    order = np.argsort(np.bincount(position, weights * y) / shares, kind="stable")
    middles = (np.arange(_N_STAND_INS) + 0.5) / _N_STAND_INS * shares.sum()
    return np.asarray(levels[order][np.searchsorted(np.cumsum(shares[order]), middles)])


def _slice_means(values: FloatArray, weights: FloatArray) -> FloatArray:
    """The means of equally many rows, from the lowest values to the highest."""
    order = np.argsort(values)
    n_slices = min(max(len(order) // _FEWEST_ROWS, 1), _N_STAND_INS)
    size, n_longer = divmod(len(order), n_slices)
    starts = np.arange(n_slices) * size + np.minimum(np.arange(n_slices), n_longer)
    totals = np.add.reduceat(weights[order], starts)
    means, passed = np.add.reduceat((values * weights)[order], starts) / totals, np.cumsum(totals)
    middles = (np.arange(_N_STAND_INS) + 0.5) / _N_STAND_INS * passed[-1]
    return np.asarray(means[np.searchsorted(passed, middles)])
