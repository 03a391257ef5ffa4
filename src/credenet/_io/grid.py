"""A file's cells as text, before anything is known about headers or types."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from credenet._arrays import BoolArray, IntArray
from credenet._io import limits


@dataclass(frozen=True)
class Grid:
    """Cells padded with nulls to one width, with each row's line, from 1, and its own width.

    ``starts_quoted`` says that rows begin with a quotation mark, as R's row names do.
    """

    cells: pl.DataFrame
    lines: IntArray
    widths: IntArray
    next_line: int = 0
    starts_quoted: bool = False
    is_split_at_spaces: bool = False

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        return replace(
            parts[0],
            cells=pl.concat([part.cells for part in parts], how="diagonal"),
            lines=np.concatenate([part.lines for part in parts]),
            widths=np.concatenate([part.widths for part in parts]),
        )

    def take(self, is_kept: BoolArray) -> Self:
        kept = np.flatnonzero(is_kept)
        is_run = len(kept) and kept[-1] - kept[0] == len(kept) - 1  # A slice copies nothing.
        cells = self.cells[kept[0] : kept[-1] + 1] if is_run else self.cells.filter(is_kept)
        return replace(self, cells=cells, lines=self.lines[kept], widths=self.widths[kept])

    def row(self, position: int) -> list[str]:
        # Stripped by polars, whose idea of a space is the one that decides which rows are blank.
        cells = pl.Series(self.cells.row(position)[: self.widths[position]], dtype=pl.String)
        return cells.str.strip_chars().fill_null("").to_list()

    def refuse_long_cells(self) -> None:
        for column in self.cells.iter_columns():
            if column.estimated_size() > limits.MAX_CELL_LENGTH:
                for row in (column.str.len_bytes() > limits.MAX_CELL_LENGTH).arg_true():
                    if len(column[row]) > limits.MAX_CELL_LENGTH:
                        raise limits.long_cell_error(int(self.lines[row]))

    def is_blank(self) -> BoolArray:
        # Almost every row is cleared by its first column, so the rest are hardly looked at.
        result = np.ones(self.cells.height, bool)
        for column in self.cells.iter_columns():
            if not len(rows := np.flatnonzero(result)):
                break
            result[rows] = is_blank(column if len(rows) == len(result) else column.gather(rows))
        return result


def is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars_start() == "").fill_null(True)
