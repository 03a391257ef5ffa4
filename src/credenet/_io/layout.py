"""Cutting the table out of a file's grids: its names and data, and an account of what is left."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import polars as pl

from credenet._arrays import IntArray
from credenet._errors import CredenetError, Notice, Phrase, argument
from credenet._io.body import BodyStart, Expected, TopRows, is_remark
from credenet._io.grid import Grid, is_blank
from credenet._io.names import quote, words
from credenet._io.numbers import parse_numbers
from credenet._io.options import ReadOptions, reader_argument
from credenet._io.sources import named_frame

_MOST_FOOTER_ROWS = 200
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_NAME_OF_LABELS = re.compile(
    r"(.* )?(id|no|name|label|code|index|sample|subject|patient|site|city)"
)
_NO_HEADER = Phrase("header=False.", "--no-header.")
_SETTLE = Notice.of(
    "If that is wrong, set ", argument("header_line"), " and ", argument("skip"), "."
)


@dataclass(frozen=True)
class Layout:
    """The data cells under their column names.

    ``lines`` gives each row's line in the file, and ``skipped`` the reason for each line that is
    left out. Parquet has no lines. ``guesses`` says what was assumed, and ``warnings`` what to look
    into. ``true_fractions`` spells those that a workbook stored as numbers, which have a point
    whatever the sheet displays.
    """

    cells: pl.DataFrame
    has_header: bool = True
    lines: IntArray | None = None
    skipped: dict[int, str] = field(default_factory=dict)
    guesses: tuple[Notice, ...] = ()
    warnings: tuple[Notice, ...] = ()
    true_fractions: pl.Series | None = None

    def locate(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def find_layouts(
    grids: Iterable[Grid], options: ReadOptions, expected: Expected
) -> Iterator[Layout]:
    """The table, in as many parts as there are grids. The first settles the names for all."""
    parts = _with_ends(grids)
    grid, is_last = next(parts)
    skipped: dict[int, str] = {}
    if n_above := options.header_line - 1 if options.header_line else options.skip or 0:
        skipped = dict.fromkeys(grid.lines[grid.lines <= n_above].tolist(), "above the table")
        if not len((grid := grid.take(grid.lines > n_above)).lines):
            raise CredenetError(
                f"The file has nothing after line {n_above}. Give a smaller number."
            )
    head = TopRows(grid, [str(marker) for marker in options.missing])
    start = _find_start(head, options, expected)
    for row, is_empty in enumerate(grid.is_blank()[: start.data]):
        if row != start.names:
            is_under = start.names is not None and row > start.names
            place = "under the names" if is_under else "above the table"
            skipped[int(grid.lines[row])] = "empty" if is_empty else place

    body = _without_end(grid.take(np.arange(len(grid.lines)) >= start.data), head, is_last, skipped)
    if not len(body.lines):
        raise CredenetError(
            "The file has column names but no rows. If its one line is data, use ",
            _NO_HEADER,
        )
    notices: list[Notice] = []
    warnings: list[Notice] = []
    if start.names is None:
        names = [f"x{position}" for position in range(head.width)]
        if options.header is None:
            text = "Found no header, so the columns are x0, x1, ... If there is one, set "
            notices.append(Notice.of(text, argument("header_line"), "."))
    else:
        names, warnings = _complete_names(grid.row(start.names), body, head.width)
    # A column with neither a name nor a value is no column.
    padded = _padded(body.cells, len(names))
    kept = [at for at, name in enumerate(names) if name or not is_blank(padded[:, at]).all()]
    labels = [names[at] or (f"x{n}" if n else "rownames") for n, at in enumerate(kept)]
    while True:
        warnings += _check_widths(body, names, kept)
        cells = named_frame(labels, _padded(body.cells, len(names))[:, kept])
        skipped = dict(sorted(skipped.items()))
        notices += _describe_skipped(skipped)
        if len(body.lines):
            has_header = start.names is not None
            yield Layout(cells, has_header, body.lines, skipped, tuple(notices), tuple(warnings))
        if is_last:
            return
        grid, is_last = next(parts)
        skipped, notices, warnings = {}, [], []
        body = _without_end(grid, head, is_last, skipped)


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


def _find_start(head: TopRows, options: ReadOptions, expected: Expected) -> BodyStart:
    if options.header_line is None:
        if options.skip is None:
            return head.find_start(options.header, expected)
        if options.header is False:
            return BodyStart(None, 0)
        return head.start_at(0, head.first_of_the_body())
    if options.header is False:
        raise CredenetError(argument("header_line"), " names a header, so leave out ", _NO_HEADER)
    if head.grid.lines[head.rows[0]] != options.header_line:
        raise CredenetError(f"Line {options.header_line} is empty. Give the line with the names.")
    if options.skip is None:
        return head.start_at(0, head.first_of_the_body())
    return BodyStart(
        0, int(np.searchsorted(head.grid.lines, options.header_line + options.skip + 1))
    )


def _without_end(grid: Grid, head: TopRows, is_last: bool, skipped: dict[int, str]) -> Grid:
    """Remove the blank rows and any footer, and enter them in ``skipped``."""
    is_empty = grid.is_blank()
    rows = np.flatnonzero(~is_empty)
    if head.width == 1 and len(rows):  # With one column, an empty line is a row with a gap.
        is_empty[: rows[-1] if is_last else None] = False
    reasons = dict.fromkeys(np.flatnonzero(is_empty).tolist(), "empty")
    if is_last and len(rows) > 1:
        footer = _find_footer(grid, rows[-_MOST_FOOTER_ROWS:].tolist(), head)
        reasons |= dict.fromkeys(footer, "below the table")
        rows = rows[: len(rows) - len(footer)]
        if len(rows) > 2 and _is_totals_row(
            grid, rows, is_whole=grid.lines[0] <= head.grid.lines[-1]
        ):
            reasons[int(rows[-1])] = "totals"
    skipped |= {int(grid.lines[row]): reason for row, reason in reasons.items()}
    is_empty[list(reasons)] = True
    return grid.take(~is_empty)


def _find_footer(grid: Grid, rows: list[int], head: TopRows) -> list[int]:
    """The rows after the last that fits the body, from the first that is plainly no row with gaps.

    Such a one is set apart, or marked as a remark, or has no separator where rows have several.
    """
    fits = head.fit_the_body(grid, rows) & (grid.widths[rows] > min(head.width - 2, 1))
    for index in range(int(np.flatnonzero(fits).max(initial=0)) + 1, len(rows) * (head.width > 1)):
        row = rows[index]
        is_bare = grid.widths[row] == 1 < head.width - 1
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


def _complete_names(names: list[str], body: Grid, width: int) -> tuple[list[str], list[Notice]]:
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
        argument("header_line"),
        ".",
    )


def _check_widths(body: Grid, names: list[str], kept: list[int]) -> list[Notice]:
    """Refuse a cell outside the table's columns, and warn of lines that end early."""
    for position in sorted(set(range(body.cells.width)) - set(kept)):
        for row in (~is_blank(body.cells[:, position])).arg_true().head(1):
            raise CredenetError(
                f"Line {body.lines[row]} has {body.widths[row]} cells, but the table has "
                f"{len(kept)} columns. Put quotation marks around a cell that holds the "
                "separator, or set ",
                reader_argument("separator"),
                " or ",
                reader_argument("header_line"),
                ".",
            )
    last_named = max((at + 1 for at, name in enumerate(names) if name), default=0)
    if not len(short := body.lines[body.widths < last_named]):
        return []
    if body.is_split_at_spaces:
        raise CredenetError(
            f"Line {short[0]} has too few cells, and spaces do not show which are missing. Write "
            "NA for each gap, or set ",
            reader_argument("separator"),
            ".",
        )
    text = (
        f"{len(short)} line(s), first of all line {short[0]}, have too few cells. The last columns "
        "are taken as gaps there: check that no cell has shifted."
    )
    return [Notice.of(text)]


def _padded(cells: pl.DataFrame, width: int) -> pl.DataFrame:
    return cells.with_columns(
        pl.lit(None, pl.String).alias(str(at)) for at in range(cells.width, width)
    )


def _describe_skipped(skipped: dict[int, str]) -> Sequence[Notice]:
    spans = []
    for reason, group in groupby(
        (line for line in skipped if skipped[line] != "empty"), skipped.get
    ):
        first, *rest = group
        spans.append(
            f"lines {first} to {rest[-1]} ({reason})" if rest else f"line {first} ({reason})"
        )
    return [Notice.of(f"Skipped {', '.join(spans)}. ", _SETTLE, kind="skipped")] if spans else []
