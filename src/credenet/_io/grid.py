"""A file's cells as text, before anything is known about headers or types."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np
import polars as pl

from credenet._arrays import IntArray
from credenet._io import limits

Record = tuple[int, list[str]]
"""A line number, counted from 1, and the cells that start on that line."""


@dataclass(frozen=True)
class Grid:
    """Cells padded with nulls to one width, with each row's line number and its own width."""

    cells: pl.DataFrame
    lines: IntArray
    widths: IntArray

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> Self:
        # An empty line still takes a row, so that it can be reported.
        rows = [row or [""] for _, row in records]
        widths = np.array([len(row) for row in rows], dtype=int)
        limits.check_width(widths.max(initial=0))
        cells = pl.DataFrame(
            {
                str(position): pl.Series([cell or None for cell in column], dtype=pl.String)
                for position, column in enumerate(zip_longest(*rows))
            }
        )
        return cls(cells, np.array([line for line, _ in records], dtype=int), widths)

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return cls(
            pl.concat([part.cells for part in parts], how="diagonal"),
            np.concatenate([part.lines for part in parts]),
            np.concatenate([part.widths for part in parts]),
        )

    def record(self, row: int) -> Record:
        # Stripped by polars, whose idea of a space is the one that decides which rows are blank.
        cells = pl.Series(self.cells.row(row)[: self.widths[row]], dtype=pl.String)
        return int(self.lines[row]), cells.str.strip_chars().fill_null("").to_list()

    def blank_rows(self) -> IntArray:
        if self.cells.is_empty():
            return np.arange(0)
        # Almost every row is cleared by its first column, so the rest are hardly looked at.
        rows = np.flatnonzero(is_blank(self.cells[:, 0]).to_numpy())
        for column in self.cells.iter_columns():
            if len(rows):
                rows = rows[is_blank(column.gather(rows)).to_numpy()]
        return rows


def is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars_start() == "").fill_null(True)


def usual_width(widths: Iterable[int]) -> int:
    """Return the row width that accounts for the most cells, which discounts titles."""
    counts = Counter(widths)
    # One row cannot set the width by its length alone.
    return max(counts, key=lambda width: (width * (counts[width] - 0.9), width), default=1)
