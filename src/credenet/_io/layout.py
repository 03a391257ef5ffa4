"""Cutting the table out of a file's grids: its names and data, and an account of what is left."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby

import numpy as np
import polars as pl

from credenet._arrays import IntArray
from credenet._errors import CredenetError, Notice, argument
from credenet._io.body import TopRows, is_remark
from credenet._io.grid import Grid, is_blank
from credenet._io.names import quote, words
from credenet._io.numbers import parse_numbers
from credenet._io.options import NO_HEADER, Dialect, ReadOptions, reader_argument
from credenet._io.sources import named_frame

_MOST_FOOTER_ROWS = 200
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_NAME_OF_LABELS = re.compile(
    r"(.* )?(id|no|name|label|code|index|sample|subject|patient|site|city)"
)
_HEADER_LINE, _SEPARATOR = argument("header_line"), reader_argument("separator")


@dataclass(frozen=True)
class Layout:
    """The data cells under their column names.

    ``lines`` gives each row's line in the file, and ``skipped`` the reason for each line that is
    left out. Parquet has no lines, but a batch of it has ``n_rows_before``. ``guesses`` says what
    was assumed, and ``warnings`` what to look into. ``true_fractions`` spells those that a workbook
    stored as numbers, which have a point whatever the sheet displays.
    """

    cells: pl.DataFrame
    dialect: Dialect
    lines: IntArray | None = None
    skipped: dict[int, str] = field(default_factory=dict)
    guesses: tuple[Notice, ...] = ()
    warnings: tuple[Notice, ...] = ()
    true_fractions: pl.Series | None = None
    n_rows_before: int = 0

    def locate(self, row: int) -> str:
        if self.lines is None:
            return f"row {self.n_rows_before + row + 1}"
        return f"line {self.lines[row]}"


def find_layouts(
    grids: Iterable[Grid], options: ReadOptions, dialect: Dialect, guesses: Sequence[Notice]
) -> Iterator[Layout]:
    """The table, in as many parts as there are grids. The first settles the names for all."""
    parts = _with_ends(grids)
    grid, is_last = next(parts)
    top, names, grid, above = _cut_top(grid, options)
    body, below = _cut_end(grid, is_last, top)
    if not len(body.lines):
        text = "The file has column names but no rows. If its one line is data, use "
        raise CredenetError(text, NO_HEADER)
    dialect = replace(dialect, header=names is not None)
    if names is None and options.header is None:
        text = "Found no header, so the columns are x0, x1, ... If there is one, set "
        guesses = (*guesses, Notice.of(text, _HEADER_LINE, "."))
    names, doubts = _complete_names(names, body, top.width)
    # A column with neither a name nor a value is no column.
    padded = _padded(body.cells, len(names))
    kept = [at for at, name in enumerate(names) if name or not is_blank(padded[:, at]).all()]
    labels = [names[at] or (f"x{n}" if n else "rownames") for n, at in enumerate(kept)]
    first, later = (body, above | below), (_cut_end(*part, top) for part in parts)
    for body, skipped in chain([first], later):
        warnings = (*doubts, *_check_widths(body, names, kept))
        cells = named_frame(labels, _padded(body.cells, len(names))[:, kept])
        if len(body.lines):
            notices = (*guesses, *_describe_skipped(skipped))
            yield Layout(cells, dialect, body.lines, skipped, notices, warnings)


def _with_ends(grids: Iterable[Grid]) -> Iterator[tuple[Grid, bool]]:
    """Each grid, and whether it is the last, which is then long enough to hold any footer."""
    held = None
    for grid in grids:
        if held is not None and min(len(held.lines), len(grid.lines)) > _MOST_FOOTER_ROWS:
            yield held, False
            held = None
        held = grid if held is None else Grid.stack([held, grid])
    if held is None:
        raise CredenetError("The file is empty. Check that the table was saved in full.")
    yield held, True


def _cut_top(
    grid: Grid, options: ReadOptions
) -> tuple[TopRows, list[str] | None, Grid, dict[int, str]]:
    """The body's shape, any names, the rows from the first of data on, and the lines skipped."""
    is_above = grid.lines <= options.n_lines_above
    if is_above.all():
        text = f"The file has nothing after line {options.n_lines_above}. Give a smaller number."
        raise CredenetError(text)
    skipped = dict.fromkeys(grid.lines[is_above].tolist(), "above the table")
    grid = grid.take(~is_above)
    top = TopRows(grid, [str(marker) for marker in options.missing])
    header, first = top.find_start(options)
    for row, is_empty in enumerate(grid.is_blank()[:first]):
        if row != header:
            place = "above the table" if header is None or row < header else "under the names"
            skipped[int(grid.lines[row])] = "empty" if is_empty else place
    names = None if header is None else grid.row(header)
    return top, names, grid.take(np.arange(len(grid.lines)) >= first), skipped


def _cut_end(grid: Grid, is_last: bool, top: TopRows) -> tuple[Grid, dict[int, str]]:
    """The rows without the blank ones and any footer, and the lines skipped."""
    is_empty = grid.is_blank()
    rows = np.flatnonzero(~is_empty)
    if top.width == 1 and len(rows):  # With one column, an empty line is a row with a gap.
        is_empty[: rows[-1] if is_last else None] = False
    reasons = dict.fromkeys(np.flatnonzero(is_empty).tolist(), "empty")
    if is_last and len(rows) > 1:
        last = rows[-_MOST_FOOTER_ROWS:].tolist()
        footer = _find_footer(grid, last, top) if top.width > 1 else []
        reasons |= dict.fromkeys(footer, "below the table")
        rows = rows[: len(rows) - len(footer)]
        is_whole = grid.lines[0] <= top.grid.lines[-1]
        if len(rows) > 2 and _is_totals_row(grid, rows, is_whole):
            reasons[int(rows[-1])] = "totals"
    is_empty[list(reasons)] = True
    return grid.take(~is_empty), {int(grid.lines[row]): reasons[row] for row in sorted(reasons)}


def _find_footer(grid: Grid, rows: list[int], top: TopRows) -> list[int]:
    """The rows after the last that fits the body, from the first that is plainly no row with gaps.

    Such a one is set apart, or marked as a remark, or has no separator where rows have several.
    """
    fits = top.fit_the_body(grid, rows) & (grid.widths[rows] > min(top.width - 2, 1))
    for index in range(int(np.flatnonzero(fits).max(initial=0)) + 1, len(rows)):
        row = rows[index]
        is_bare = grid.widths[row] == 1 < top.width - 1
        if row - rows[index - 1] > 1 or is_bare or is_remark(grid.row(row)[0]):
            return rows[index:]
    return []


def _is_totals_row(grid: Grid, rows: IntArray, is_whole: bool) -> bool:
    """Ask that the last row both says that it is a total and adds up, as far as can be seen."""
    if not any(map(_TOTAL.fullmatch, grid.row(int(rows[-1])))):
        return False
    for column in grid.cells.iter_columns():
        for decimal in ".,":
            *values, total = parse_numbers(column.gather(rows), decimal).to_numpy()
            with np.errstate(all="ignore"):
                share = np.nansum(values) / total
            if abs(share - 1) < 1e-3 or (not is_whole and 0 < share < 1):
                return True
    return False


def _complete_names(
    names: list[str] | None, body: Grid, width: int
) -> tuple[list[str], list[Notice]]:
    if names is None:
        return [f"x{position}" for position in range(width)], []
    if names[0] == "#" and len(names) == width + 1:
        return names[1:], []  # A header written as a comment, and split at spaces.
    # In one or two rows, a stray separator is the likelier cause, and is reported as one.
    if len(names) != width - 1 or len(body.lines) < 3 or is_blank(body.cells[:, width - 1]).all():
        return names, []
    # R writes no name above its row names, which are distinct, and quoted unless it is told not to.
    first = body.cells[:, 0].str.strip_chars()
    are_counted = first.cast(pl.Int64, strict=False) == pl.int_range(1, len(first) + 1, eager=True)
    are_labels = first.str.contains(r"\p{L}").all()
    could_name_them = _NAME_OF_LABELS.fullmatch(words(names[0]))
    if first.is_unique().all() and not could_name_them:
        if body.starts_quoted and (are_labels or first.str.contains(r"^\d+$").all()):
            return ["", *names], []
        if are_labels or are_counted.fill_null(False).all():
            doubt = (
                f"The header is one name short, so the first column was taken for row names, and "
                f"{quote(names[0])} for the second. If another name is the missing one, add it."
            )
            return ["", *names], [Notice.of(doubt, kind="row_names")]
    raise CredenetError(
        f"The header has {len(names)} names, but the rows have {width} cells. Add the missing "
        "name, or name the header's line with ",
        _HEADER_LINE,
        ".",
    )


def _check_widths(body: Grid, names: list[str], kept: list[int]) -> list[Notice]:
    """Refuse a cell outside the table's columns, and warn of lines that end early."""
    for position in sorted(set(range(body.cells.width)) - set(kept)):
        for row in (~is_blank(body.cells[:, position])).arg_true().head(1):
            text = (
                f"Line {body.lines[row]} has {body.widths[row]} cells, but the table has "
                f"{len(kept)} columns. Put quotation marks around a cell that holds the separator"
            )
            header_line = reader_argument("header_line")
            raise CredenetError(text, ", or set ", _SEPARATOR, " or ", header_line, ".")
    last_named = max((at + 1 for at, name in enumerate(names) if name), default=0)
    if not len(short := body.lines[body.widths < last_named]):
        return []
    if body.is_split_at_spaces:
        fault = f"Line {short[0]} has too few cells, and spaces do not show which are missing. "
        raise CredenetError(fault, "Write NA for each gap, or set ", _SEPARATOR, ".")
    text = (
        f"{len(short)} line(s), first of all line {short[0]}, have too few cells. The last columns "
        "are taken as gaps there: check that no cell has shifted."
    )
    return [Notice.of(text)]


def _padded(cells: pl.DataFrame, width: int) -> pl.DataFrame:
    return cells.with_columns(
        pl.lit(None, pl.String).alias(str(at)) for at in range(cells.width, width)
    )


def _describe_skipped(skipped: dict[int, str]) -> list[Notice]:
    spans = []
    lines = (line for line in skipped if skipped[line] != "empty")
    for reason, (first, *rest) in groupby(lines, skipped.get):
        span = f"lines {first} to {rest[-1]}" if rest else f"line {first}"
        spans.append(f"{span} ({reason})")
    text = f"Skipped {', '.join(spans)}. If that is wrong, set "
    notice = Notice.of(text, _HEADER_LINE, " and ", argument("skip"), ".", kind="skipped")
    return [notice] if spans else []
