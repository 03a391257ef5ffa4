"""Whether a batch of rows, column by column, could have come from the source of the training rows.

Each column's histogram in the batch is compared with that in training: every cell, which finds a
column stuck at one value, and every cumulative share, which finds one that has shifted or been
rescaled. A comparison is a two-by-two table with likelihood-ratio statistic G. Chernoff's bound
2 exp(-G / 2) on its p-value needs no large sample, and Bonferroni's covers all the comparisons.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import rel_entr

from credenet._arrays import BoolArray, FloatArray
from credenet._data.schema import UNSEEN, Column, Schema
from credenet._errors import CredenetError, Notice
from credenet._fitted.novelty.marginals import GAP, N_BINS, N_CELLS, OTHER, Marginals, count_cells
from credenet._io.names import quote
from credenet._wording import count

FALSE_ALARM_RATE = 0.05
_MOST_NAMED = 10  # columns in one message
# The comparisons: each cell, and then the share up to each edge.
_N_COMPARISONS = N_CELLS + N_BINS - 1


@dataclass(frozen=True, repr=False)
class Drift:
    """How a batch differs from the training rows. It prints as sentences, and is true if it moved.

    Attributes
    ----------
    moved : tuple of str
        The columns whose distribution has changed, the clearest first. An unchanged batch names
        any column at most one time in twenty.
    p_values : dict
        For each used column, corrected for the number of columns. Below 0.05 it has moved.
    outside : dict
        For each column that has any, the number of values beyond its training range or, for a
        category, never seen in training.
    """

    moved: tuple[str, ...]
    p_values: dict[str, float]
    outside: dict[str, int]
    _notices: tuple[Notice, ...] = field(compare=False)

    def __bool__(self) -> bool:
        return bool(self.moved)

    def __repr__(self) -> str:
        unmoved = [] if self.moved else ["No column has moved from the training rows."]
        return "\n".join([*unmoved, *map(str, self._notices)])


class Batch:
    """A tally of new rows, which can be added a chunk at a time.

    A model from a file of format 1 has no ``marginals``, and then nothing is tallied.
    """

    def __init__(self, marginals: Marginals | None, schema: Schema) -> None:
        self.marginals = marginals
        self.schema = schema
        self.n_rows = 0
        self.counts = np.zeros((len(schema.columns), N_CELLS))
        self.n_outside = np.zeros(len(schema.columns), dtype=int)

    def add(self, table: FloatArray) -> Self:
        """Count the rows of a table, as `Schema.read` gives it."""
        self.n_rows += len(table)
        if (marginals := self.marginals) is not None:
            self.counts += count_cells(table, self.schema, marginals.edges, np.ones(len(table)))
            beyond = np.sum((table < marginals.low) | (table > marginals.high), axis=0)
            self.counts[:, OTHER] += beyond
            is_category = [column.kind == "category" for column in self.schema.columns]
            self.n_outside += beyond + is_category * np.sum(table <= UNSEEN, axis=0)
        return self

    def notices(self) -> tuple[Notice, ...]:
        """What to say beside the predictions for these rows."""
        return () if self.marginals is None else self.drift()._notices

    def drift(self) -> Drift:
        if self.marginals is None:
            raise CredenetError(
                "This model's file is of an older format, without the summaries of its columns "
                "that drift needs. Fit the model again. Its novelty still works."
            )
        names, is_used = self.schema.names, self.schema.is_used
        p_values, findings = self.compare(self.marginals.weights, is_used, FALSE_ALARM_RATE)
        outside = [j for j in np.argsort(-self.n_outside, kind="stable") if self.n_outside[j]]
        notices = []
        if outside:
            text = f"Outside the training range: {listed([*map(self._describe_outside, outside)])}"
            advice = "Predictions for such rows are extrapolations."
            notices.append(Notice.of(f"{text}. {advice}", kind="range"))
        if findings:
            text = f"Columns have moved from training: {listed([*findings.values()])}"
            advice = "Check their units and coding, and that the model suits these rows."
            notices.append(Notice.of(f"{text}. {advice}", kind="drift"))
        return Drift(
            tuple(findings),
            {names[j]: float(p_values[j]) for j in np.flatnonzero(is_used)},
            {names[j]: int(self.n_outside[j]) for j in outside},
            tuple(notices),
        )

    def compare(
        self, mix: FloatArray, columns: BoolArray, level: float, tolerance: float = 0.0
    ) -> tuple[FloatArray, dict[str, str]]:
        """Test some ``columns`` against the training strata, mixed in these proportions.

        Returns each column's p-value, and by name a description of those below ``level``.
        Differences between shares do not count unless they exceed ``tolerance``.
        """
        assert self.marginals is not None
        marginals = self.marginals
        new, n_new = _shares(self.counts, self.n_rows)
        old, part_old = _shares(np.tensordot(mix, marginals.shares, 1), 1.0)
        n_old = part_old / np.sum(mix**2 / marginals.sizes)
        statistics = _g_statistic(new, n_new / marginals.rows_per_case, old, n_old)
        statistics[(abs(new - old) <= tolerance) | ~columns[:, None]] = 0
        # The training share of this cell is an upper bound.
        statistics[:, OTHER] *= new[:, OTHER] > old[:, OTHER]
        largest = statistics.max(axis=1)
        n_tests = _N_COMPARISONS * max(columns.sum(), 1)
        p_values = np.minimum(2 * n_tests * np.exp(-largest / 2), 1.0)
        findings = {}
        for j in np.argsort(-largest, kind="stable")[: np.sum(p_values < level)]:
            column, worst = self.schema.columns[j], int(statistics[j].argmax())
            findings[column.name] = (
                f"{quote(column.name)} is {_describe(column, marginals.edges[j], worst)} in "
                f"{new[j, worst]:.0%} of the rows, against {old[j, worst]:.0%}"
            )
        return p_values, findings

    def _describe_outside(self, j: int) -> str:
        assert self.marginals is not None
        column = self.schema.columns[j]
        rows = f"{self.n_outside[j]:,} of {count(self.n_rows, 'row')}"
        if column.kind == "category":
            return f"{quote(column.name)} has a new category in {rows}"
        low, high = (_spell(column, end[j]) for end in (self.marginals.low, self.marginals.high))
        return f"{quote(column.name)} is not within {low} to {high} in {rows}"


def listed(findings: list[str]) -> str:
    """Join findings about columns, or the first of them if they are many."""
    n_more = len(findings) - _MOST_NAMED
    more = [f"and {count(n_more, 'more column')}"] if n_more > 0 else []
    return "; ".join(findings[:_MOST_NAMED] + more)


def _shares(cells: FloatArray, total: float) -> tuple[FloatArray, FloatArray]:
    """Each comparison's share, and the amount that it is a share of, both (columns, comparisons).

    Bins are shares of the values that have one, so that gaps do not move every bin as well.
    """
    parts = np.hstack([cells, cells[:, : N_BINS - 1].cumsum(axis=1)])
    wholes = cells[:, :N_BINS].sum(axis=1, keepdims=True).repeat(_N_COMPARISONS, axis=1)
    wholes[:, [GAP, OTHER]] = total
    wholes = wholes.clip(1e-12)
    return (parts / wholes).clip(0, 1), wholes


def _g_statistic(p: FloatArray, n: FloatArray, q: FloatArray, m: FloatArray) -> FloatArray:
    """Twice the log likelihood ratio that a share ``p`` of ``n`` is not ``q`` of ``m``."""
    pooled = ((n * p + m * q) / (n + m)).clip(1e-15, 1 - 1e-15)

    def divergence(share: FloatArray) -> FloatArray:
        return np.asarray(rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))

    return 2 * (n * divergence(p) + m * divergence(q))


def _describe(column: Column, edges: FloatArray, comparison: int) -> str:
    """Which values a comparison counts."""
    if comparison == GAP:
        return "missing"
    if comparison == OTHER:
        return "a new or rare category" if column.kind == "category" else "out of range"
    first, last = (comparison, comparison) if comparison < N_BINS else (0, comparison - N_CELLS)
    if column.kind == "category":
        levels = [name for code, name in enumerate(column.levels) if first <= code % N_BINS <= last]
        others = f" or one of {count(len(levels) - 1, 'other')}" if len(levels) > 1 else ""
        return quote(levels[0]) + others
    above = [f"above {_spell(column, edges[first - 1])}"] if first > 0 else []
    below = [f"below {_spell(column, edges[last])}"] if last < N_BINS - 1 else []
    return " and ".join(above + below)


def _spell(column: Column, value: float) -> str:
    if column.kind == "date":
        moment = np.datetime64(round(value * 86_400), "s")
        return str(np.datetime_as_string(moment, unit="auto"))
    return f"{value:.12g}"
