"""Novelty: the share of training rows that are more typical than a given row.

A density flatters the rows that it was fitted to. So each training row is scored by a density
that has not seen it, and new rows are ranked among those scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray, chunks
from credenet._data.rows import fingerprints
from credenet._data.schema import Schema
from credenet._fitted.novelty.density import MOST_INDICATORS, Density
from credenet._fitted.novelty.marginals import Marginals
from credenet._records import record

NOVEL = 0.99
"""Rows that score above this are flagged."""

_N_FOLDS = 5
_MOST_KNOTS = 200
# The tail starts as an exponential and ends as this power, since few rows fix its scale.
_TAIL_POWER = 3.0
# The rows that a density is fitted to, and the values in them, are capped to keep it cheap.
_MOST_ROWS = 4000
_MOST_CELLS = 400_000
_CHUNK_ROWS = 2**14


@record("novelty")
@dataclass(frozen=True)
class NoveltyModel:
    """A density of the training inputs, and the distribution of fresh rows' anomaly scores.

    ``log_shares`` holds the log share of fresh rows that score at least as high as each of the
    rising ``knots``. Past the last it continues as a Pareto tail of scale ``tail_scale``. There is
    no ``density`` if no column is used, and files of format 1 have no ``marginals``.
    """

    density: Density | None
    knots: FloatArray
    log_shares: FloatArray
    tail_scale: float
    marginals: Marginals | None = None

    def __post_init__(self) -> None:
        if self.knots.ndim != 1 or self.knots.shape != self.log_shares.shape:
            raise ValueError("A novelty model needs one share for each knot.")

    @classmethod
    def fit(
        cls, table: FloatArray, schema: Schema, seed: int, weights: FloatArray, marginals: Marginals
    ) -> Self:
        """Learn from a ``table`` (rows, columns) as ``schema.read`` gives it."""
        rng = np.random.default_rng(seed)
        rows = rng.permutation(np.flatnonzero(weights > 0))
        if not schema.n_used or len(rows) < 2:  # No row is then novel.
            return cls(None, np.zeros(1), np.zeros(1), 1.0, marginals)
        width = sum(min(len(c.levels), MOST_INDICATORS) or 1 for c in schema.columns if c.is_used)
        n_fitted = min(max(_MOST_CELLS // width, 200), _MOST_ROWS)
        rows = rows[: 3 * n_fitted]
        sample = schema.zero_unused(table[rows])
        weights = weights[rows] / weights[rows].mean()
        density, scores, scored_weights = _cross_fit(sample, weights, schema, n_fitted, rng)
        return cls(density, *_calibrate(scores, scored_weights), marginals)

    @property
    def threshold(self) -> float:
        """The anomaly above which `score` flags a row that is within every column's range."""
        log_share = np.log(1 - NOVEL)
        beyond = _TAIL_POWER * np.expm1(max(self.log_shares[-1] - log_share, 0) / _TAIL_POWER)
        return float(np.interp(-log_share, -self.log_shares, self.knots) + self.tail_scale * beyond)

    def score(self, table: FloatArray) -> FloatArray:
        """Each row's novelty, from 0 to 1, of shape (rows,)."""
        novelty = np.zeros(len(table))
        if self.density is None:
            return novelty
        for rows in chunks(len(table), _CHUNK_ROWS):
            anomaly = self.density.anomaly(table[rows])
            beyond = (anomaly - self.knots[-1]).clip(0) / self.tail_scale
            log_share = np.interp(anomaly, self.knots, self.log_shares)
            share = np.exp(log_share - _TAIL_POWER * np.log1p(beyond / _TAIL_POWER))
            if self.marginals is not None:
                # A density fades smoothly, and so misses the hard ends that many columns have.
                share = np.minimum(share, self.marginals.share_further_out(table[rows]))
            novelty[rows] = 1 - share
        return novelty


def are_too_many_novel(n_novel: int, n_rows: int) -> bool:
    expected = (1 - NOVEL) * n_rows
    return bool(n_novel > expected + 3 * expected**0.5)


def _cross_fit(
    table: FloatArray, weights: FloatArray, schema: Schema, n_fitted: int, rng: np.random.Generator
) -> tuple[Density, FloatArray, FloatArray]:
    """A density of the shuffled rows, with the scores and weights of held-out rows."""
    originals = _first_copies(fingerprints(table))
    groups = _groups(table, originals, schema)
    n_distinct = len(np.unique(originals[:n_fitted]))

    def fit(kept: BoolArray) -> Density:
        is_distinct = _first_copies(originals[kept]) == np.arange(kept.sum())
        return Density.fit(table[kept], weights[kept], is_distinct, schema, n_distinct, rng)

    kept = groups <= groups[:n_fitted].max()
    if (~kept).sum() < n_fitted / 2 < len(table) - n_fitted:
        # So many rows are copies that the first ones met nearly every group.
        kept = groups % _N_FOLDS > 0
    if (~kept).sum() >= n_fitted / 4:
        # With rows to spare, they calibrate the very density that is kept.
        density = fit(kept)
        return density, density.anomaly(table[~kept]), weights[~kept]
    folds = groups % _N_FOLDS
    scores, levels = np.empty((2, len(table)))
    for fold in np.unique(folds):
        kept = folds != fold
        every_row = fit(kept).anomaly(table)
        scores[~kept], levels[~kept] = every_row[~kept], _level(every_row[kept])
    density = fit(np.ones(len(table), bool))
    if any(len(mixture.means) > 1 for mixture in density.mixtures):
        # Each fit ends in its own local optimum, which on gridded data can shift all of its
        # scores. Only the excess over its own level carries over to another.
        scores += _level(density.anomaly(table)) - levels
    return density, scores, weights


def _level(scores: FloatArray) -> float:
    """Where the upper scores of a density's own rows lie, leaving out the wildest."""
    ordered = np.sort(scores)
    return float(ordered[int(0.7 * len(ordered)) : int(0.95 * len(ordered)) + 1].mean())


def _first_copies(keys: IntArray) -> IntArray:
    """For each key, the position of the first that equals it."""
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(firsts[kinds])


def _groups(table: FloatArray, originals: IntArray, schema: Schema) -> IntArray:
    """Number, in order of appearance, the sets of rows that must be held out together.

    A copy of a measured row would make it look typical, so copies stay together. But where the
    table is discrete, or one row is very common, fresh rows will be copies too, and each stands
    alone.
    """
    numeric = table[:, [column.kind in ("numeric", "date") for column in schema.columns]]
    ordered = np.sort(numeric, axis=0)
    n_values = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0).max(initial=0)
    n_copies = np.bincount(originals)
    n_distinct = np.count_nonzero(n_copies)
    mean_copies = len(table) / n_distinct
    measured = n_values >= 10 or (1 < n_values == n_distinct and mean_copies <= 5)
    together = measured & (n_copies[originals] <= 5 * mean_copies)
    return np.unique(np.where(together, originals, np.arange(len(table))), return_inverse=True)[1]


def _calibrate(scores: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray, float]:
    """The knots, log shares and tail scale of a sample of scores."""
    values, positions = np.unique(scores.round(6), return_inverse=True)
    at_least = np.bincount(positions, weights)[::-1].cumsum()[::-1]
    # A fresh row is as likely to take any of the n + 1 places among n others.
    log_shares = np.log(at_least / (at_least[0] + weights.mean()))
    log_shares[0] = 0.0
    # The ranks of a small table cannot reach 0.99, so a fitted tail continues them.
    top = values[-max(min(len(values) // 3, 20), 3) :]
    tail_scale = float(np.clip((top - top[0]).sum() / max(len(top) - 1, 1), 0.1, 10.0))
    from_top = np.unique(np.geomspace(1, len(values), _MOST_KNOTS).round().astype(int))[::-1]
    return values[-from_top], log_shares[-from_top], tail_scale
