"""Cutting the table out of a grid: its header and data, without titles, units and totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import polars as pl

from credenet._arrays import IntArray
from credenet._errors import CredenetError
from credenet._io.grid import Grid, is_blank
from credenet._io.header import Expected, Head, is_value
from credenet._io.names import make_distinct
from credenet._io.numbers import parse_numbers

_HEAD_ROWS = 80
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The data cells under their column names.

    ``lines`` gives each row's line in the file, ``skipped`` the reason for each line that is left
    out, and ``short_lines`` those that end early. Parquet has no lines. ``true_fractions`` spells
    those that a workbook stored as numbers, which have a point whatever the sheet displays.
    """

    cells: pl.DataFrame
    has_header: bool = True
    lines: IntArray | None = None
    skipped: dict[int, str] = field(default_factory=dict)
    short_lines: Sequence[int] = ()
    true_fractions: pl.Series | None = None

    def locate(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def find_layout(grid: Grid, header: bool | None, expected: Expected, gaps: Sequence[str]) -> Layout:
    """Find the table. ``gaps`` lists the user's markers."""
    blank = grid.blank_rows()
    rows = np.delete(np.arange(grid.cells.height), blank)
    if not len(rows):
        raise CredenetError("The file is empty. Check that the table was saved in full.")
    head = Head([grid.record(row)[1] for row in rows[:_HEAD_ROWS].tolist()], gaps)
    start, has_header = head.find_start(header, expected)

    skipped = dict.fromkeys(blank.tolist(), "empty")
    skipped |= dict.fromkeys(rows[:start].tolist(), "above the table")
    first = start + has_header
    if has_header and head.is_units_row(first):
        skipped[int(rows[first])] = "units"
        first += 1
    if first == len(rows):
        raise CredenetError(
            "The file has column names but no rows. If its one line is data, use --no-header."
        )
    if grid.cells.width == 1:
        # With one column, an empty line between rows is a row with a gap.
        skipped = {row: why for row, why in skipped.items() if not rows[first] < row < rows[-1]}
    skipped |= _find_footer(grid, rows[first:], head.width)

    is_data = np.arange(grid.cells.height) >= rows[first]
    is_data[list(skipped)] = False
    kept = np.flatnonzero(is_data)
    is_contiguous = kept[-1] - kept[0] == len(kept) - 1
    cells = grid.cells[kept[0] : kept[-1] + 1] if is_contiguous else grid.cells.filter(is_data)
    body = Grid(cells, grid.lines[kept], grid.widths[kept])

    names = _complete_names(head.rows[start], body, head.width) if has_header else None
    width = len(names) if names else head.width
    _refuse_long_rows(body, width)
    return Layout(
        _name_columns(cells[:, :width], names),
        has_header,
        body.lines,
        {int(grid.lines[row]): reason for row, reason in sorted(skipped.items())},
        body.lines[body.widths < _last_named(names, width)].tolist(),
    )


def _find_footer(grid: Grid, rows: IntArray, width: int) -> dict[int, str]:
    """Find remarks and totals under the data, given the rows that are not blank."""
    footer: dict[int, str] = {}
    remarks = []
    for previous, row in reversed(list(pairwise(rows[-11:]))):
        filled = list(filter(None, grid.record(int(row))[1]))
        if len(filled) > 1 or width == 1 or is_value(filled[0]):
            break
        remarks.append(int(row))
        # A lone word may be a row with gaps, unless it is set apart or marked as a remark.
        if row - previous > 1 or filled[0].startswith(("# ", "```")):
            footer = dict.fromkeys(remarks, "below the table")
    rows = rows[: len(rows) - len(footer)]
    if len(rows) > 2 and _is_totals_row(grid, rows):
        footer[int(rows[-1])] = "totals"
    return footer


def _is_totals_row(grid: Grid, rows: IntArray) -> bool:
    """Ask that the last row both says that it is a total and adds up."""
    if not any(map(_TOTAL.fullmatch, grid.record(int(rows[-1]))[1])):
        return False
    for column in grid.cells.iter_columns():
        for decimal in ".,":
            values = parse_numbers(column.gather(rows), decimal).to_numpy()
            with np.errstate(all="ignore"):
                if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], 1e-3, 0):
                    return True
    return False


def _complete_names(names: list[str], body: Grid, width: int) -> list[str]:
    if names[0] == "#" and len(names) == width + 1:
        return names[1:]  # A header written as a comment, and split at spaces.
    if len(names) == width - 1 and not is_blank(body.cells[:, width - 1]).all():
        # R writes no name above its row names.
        # In one or two rows, a stray separator is the likelier cause, and must be reported.
        has_row_names = body.cells.height > 2 and body.cells[:, 0].is_unique().all()
        return ["", *names] if has_row_names else names
    return names


def _refuse_long_rows(body: Grid, width: int) -> None:
    for column in body.cells.get_columns()[width:]:
        for row in (~is_blank(column)).arg_true().head(1):
            raise CredenetError(
                f"Line {body.lines[row]} has {body.widths[row]} cells, but the table has {width} "
                "columns. Put quotation marks around a cell that holds the separator, "
                "or set --separator."
            )


def _last_named(names: list[str] | None, width: int) -> int:
    return max((at + 1 for at, name in enumerate(names or ()) if name), default=width)


def _name_columns(cells: pl.DataFrame, names: list[str] | None) -> pl.DataFrame:
    """Name the columns, and remove those that have neither a name nor a value."""
    columns = cells.get_columns()
    if names is None:
        names = [f"x{position}" for position in range(len(columns))]
    kept = [
        (name, column)
        for name, column in zip(names, columns, strict=True)
        if name or not is_blank(column).all()
    ]
    labels = [name or (f"x{at}" if at else "rownames") for at, (name, _) in enumerate(kept)]
    return pl.DataFrame(dict(zip(make_distinct(labels), (c for _, c in kept), strict=True)))
