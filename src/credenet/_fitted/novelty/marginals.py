"""What a model remembers of each input column alone: its range, and a coarse histogram.

Nothing here is the value of a single row. Ranges are rounded outwards, and the edges of the
histogram's bins lie between round numbers.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray, chunks
from credenet._data.rows import Rows
from credenet._data.schema import Column, Schema
from credenet._records import record

N_BINS = 12
# After the bins, a column has a cell for gaps, and one for numbers outside its range or for
# categories without a name.
GAP, OTHER = N_BINS, N_BINS + 1
N_CELLS = N_BINS + 2

# So many rows make an aggregate: a range may end on their value, and a bin may hold only them.
_FEWEST_ROWS = 5
_MOST_STRATA = 12
# A little heavier than Cauchy's tail, of power 1, since its scale is read from few rows.
_TAIL_POWER = 0.75
_SHORT_TABLE = 60
_MOST_COUNTED_ROWS = 20_000
_CHUNK_CELLS = 2**20


@record("novelty.marginals")
@dataclass(frozen=True)
class Marginals:
    """Arrays with an entry for every column of the table. Where none applies it is NaN.

    Attributes
    ----------
    low, high : arrays of shape (columns,)
        The range of a number or date, rounded outwards by at most 2% of its width.
    is_date : boolean array of shape (columns,)
    tails : array of shape (2, columns)
        How far the lowest value lies from the sixth lowest, and likewise the highest, rounded.
    edges : array of shape (columns, bins - 1)
        The quantiles that divide a number into bins.
    shares : array of shape (strata, columns, cells)
        The share of a stratum's rows in each cell. A classifier's strata are its classes, with
        the rarest pooled. A regressor has one.
    weights, sizes : arrays of shape (strata,)
        Each stratum's share of the training rows, and its effective number of independent rows.
    rows_per_case : float
        The mean size of a group of related rows.
    whole_columns : tuple of int
        The numbers and dates that had no fractions.
    """

    low: FloatArray
    high: FloatArray
    is_date: BoolArray
    tails: FloatArray
    edges: FloatArray
    shares: FloatArray
    weights: FloatArray
    sizes: FloatArray
    rows_per_case: float
    whole_columns: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        n_strata, n_columns = len(self.sizes), len(self.low)
        arrays = self.high, self.is_date, self.tails, self.edges, self.shares, self.weights
        if [array.shape for array in arrays] != [
            (n_columns,),
            (n_columns,),
            (2, n_columns),
            (n_columns, N_BINS - 1),
            (n_strata, n_columns, N_CELLS),
            (n_strata,),
        ]:
            raise ValueError("The summaries of the columns differ in shape.")

    @classmethod
    def fit(cls, rows: Rows[FloatArray], schema: Schema, is_classifier: bool = False) -> Self:
        """Summarise the training rows, which all have a weight above zero."""
        n_columns = len(schema.columns)
        ends, tails = np.full((2, 2, n_columns), np.nan)
        edges = np.full((n_columns, N_BINS - 1), np.nan)
        numeric = np.flatnonzero([column.kind in ("numeric", "date") for column in schema.columns])
        whole: list[int] = []
        for some in chunks(len(numeric), max(_CHUNK_CELLS // len(rows), 1)):
            block = numeric[some]
            ordered = np.sort(rows.table.T[block].clip(-1e300, 1e300), axis=1)
            ends[:, block], tails[:, block], edges[block] = _order_statistics(ordered)
            whole += block[~(ordered % 1 > 0).any(axis=1)].tolist()

        labels = rows.y[:, 0].astype(int) if is_classifier else np.zeros(len(rows), dtype=int)
        strata = _strata(labels)
        totals = np.bincount(strata, rows.weights)
        rng = np.random.default_rng(0)
        shares, sizes = [], []
        for stratum in range(len(totals)):
            own = rows.take(rng.permutation(np.flatnonzero(strata == stratum))[:_MOST_COUNTED_ROWS])
            weights = own.weights / own.weights.sum()
            shares.append(count_cells(own.table, schema, edges, weights))
            by_case = weights if own.groups is None else np.bincount(own.groups, weights)
            sizes.append(1 / (by_case @ by_case))  # Kish's effective sample size
        result = np.array(shares)
        # A fresh number passes either end of n others with probability 1 / (n + 1).
        result[:, numeric, OTHER] = 2 / (sum(sizes) + 1)
        for j, column in enumerate(schema.columns):
            if column.kind == "category":
                result[:, j, OTHER] = _unnamed_share(rows.table[:, j], column)
        n_cases = len(rows) if rows.groups is None else len(np.unique(rows.groups))
        weights = totals / totals.sum()
        is_date = np.array([column.kind == "date" for column in schema.columns])
        (low, high), size = ends, len(rows) / n_cases
        summaries = tails, edges, result, weights, np.array(sizes)
        return cls(low, high, is_date, *summaries, size, tuple(whole))

    def share_further_out(self, table: FloatArray) -> FloatArray:
        """For each row, the share of fresh rows that would lie as far outside some column's range.

        One in n + 1 passes each end, and the share that passes it by d is taken to fall as
        a power of 1 + d / s, with s from ``tails``.
        Bonferroni's bound multiplies that by the number of ends. Dates are not multiplied, since
        they leave their range by the passing of time.
        """
        n_ends = 2 * np.where(self.is_date, 1, np.isfinite(self.low).sum())
        # In a short table the ends also set the density, so the two tests' false alarms add up.
        shares, n_rows = np.ones(len(table)), self.sizes.sum()
        inflation = 1 + _SHORT_TABLE / n_rows
        for side, (end, passes) in enumerate([(self.low, np.less), (self.high, np.greater)]):
            rows, columns = np.nonzero(passes(table, end))
            with np.errstate(over="ignore"):
                distances = abs(table[rows, columns] - end[columns]) / self.tails[side, columns]
            tail = (1 + distances) ** -_TAIL_POWER
            np.minimum.at(shares, rows, n_ends[columns] * inflation / (n_rows + 1) * tail)
        return shares


def count_cells(
    table: FloatArray, schema: Schema, edges: FloatArray, weights: FloatArray
) -> FloatArray:
    """The weight of the rows in each cell, of shape (columns, cells). Any number gets a bin."""
    n_columns = len(schema.columns)
    categories = np.flatnonzero([column.kind == "category" for column in schema.columns])
    n_levels = np.array([len(schema.columns[j].levels) for j in categories])
    counts = np.zeros(n_columns * N_CELLS)
    for rows in chunks(len(table), max(_CHUNK_CELLS // n_columns, 1)):
        values = table[rows, :n_columns]
        cells = np.zeros(values.shape, dtype=np.int8)
        for edge in edges.T:
            cells += values > edge
        # Levels are ranked by their training counts, which flatter the first ones. Dealing them
        # out to the bins in turn gives each bin a like part of that error.
        codes = values[:, categories]
        cells[:, categories] = np.where((codes >= 0) & (codes < n_levels), codes % N_BINS, OTHER)
        cells[np.isnan(values)] = GAP
        positions = (cells + N_CELLS * np.arange(n_columns)).ravel()
        counts += np.bincount(positions, weights[rows].repeat(n_columns), len(counts))
    return counts.reshape(n_columns, N_CELLS)


def _order_statistics(ordered: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The ends, tails and edges of sorted values of shape (columns, rows), with the gaps last."""
    last = (np.sum(~np.isnan(ordered), axis=1, keepdims=True) - 1).clip(0)

    def at(ranks: IntArray) -> FloatArray:
        return np.take_along_axis(ordered, ranks.clip(0, last), axis=1)

    # Negating the lowest values lets one calculation serve both ends.
    ranks = np.arange(_FEWEST_ROWS + 1)[None]
    extremes = np.array([-at(ranks), at(last - ranks)])
    most = extremes[..., 0]
    step = _round_step(most.sum(axis=0) / 50)
    rounded = (np.floor((most / step).round(4)) + 1) * step
    # Zero is a natural limit, and gives away nothing.
    rounded = np.where(most <= 0, np.minimum(rounded, 0.0), rounded)
    is_shared = (extremes[..., _FEWEST_ROWS - 1] == most) & (last[:, 0] >= _FEWEST_ROWS - 1)
    ends = np.where(is_shared, most, rounded) * [[-1], [1]] + 0.0
    # Rows that tie at an end do not prove that nothing lies just past it.
    tails = np.maximum(most - extremes[..., -1], most.sum(axis=0) / 20)
    tails = np.ceil((tails / step).round(4)).clip(1) * step

    n_bins = ((last + 1) // _FEWEST_ROWS).clip(2, N_BINS)
    quantiles = at(last * np.minimum(np.arange(1, N_BINS), n_bins - 1) // n_bins)
    spread = quantiles[:, -1] - quantiles[:, 0]
    step = np.where(spread > 0, _round_step(spread / 20), step)[:, None]
    # An edge at the highest value goes below it, or it would divide nothing.
    halves = np.where(quantiles < most[1, :, None], 0.5, -0.5)
    return ends, tails, np.sort((np.round(quantiles / step) + halves) * step, axis=1)


def _round_step(most: FloatArray) -> FloatArray:
    """The largest power of ten up to ``most``, or 1 if that is zero."""
    return np.asarray(10.0 ** np.floor(np.log10(np.where(most > 0, most, 1.0)) + 1e-6))


def _strata(labels: IntArray) -> IntArray:
    """Number the classes from the commonest. Those too rare to summarise share the last number."""
    counts = np.bincount(labels)
    n_strata = np.clip(np.sum(counts >= 2 * _FEWEST_ROWS), 1, _MOST_STRATA)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.asarray(np.minimum(ranks, n_strata - 1)[labels])


def _unnamed_share(codes: FloatArray, column: Column) -> float:
    """A generous estimate of the share of fresh rows whose category has no name in the schema.

    Good and Turing's estimate for unseen levels is the share of rows with a level of their own.
    Where rare levels were pooled, those that only just escaped the pool count as well.
    """
    counts = np.bincount(codes[codes >= 0].astype(int), minlength=len(column.levels))
    named, n_pooled = counts[: len(column.levels)], counts[len(column.levels) :].sum()
    doubtful = named <= max(2 * named.min(initial=len(codes)) if n_pooled else 0, 1)
    return float((n_pooled + named[doubtful].sum()) / len(codes))
