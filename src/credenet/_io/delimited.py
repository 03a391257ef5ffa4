"""Delimited text: finding the separator, and splitting the lines into cells with Arrow's parser."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from credenet._arrays import IntArray
from credenet._errors import CredenetError
from credenet._io import limits
from credenet._io.body import Head
from credenet._io.grid import Grid
from credenet._io.names import quote
from credenet._io.options import reader_argument

WHITESPACE = "whitespace"
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NAMES |= dict.fromkeys(("space", "spaces", " ", "\\s+"), WHITESPACE)
_NUMBER = r"[-+]?(?:\d{1,3}(?:[.,\xa0]\d{3})+|\d+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_SAMPLED_LINES = 200
_AT_ONCE = 4  # pieces of text
# A line of its own, after which nothing is open. A quotation that is never closed swallows it.
_END = "\x1a"


def choose_separator(text: bytes, given: str | None) -> str:
    """One character, or ``WHITESPACE`` for any run of spaces and tabs: what gives the best body."""
    if given is not None:
        separator = _NAMES.get(given.lower(), given)
        if separator != WHITESPACE and not re.fullmatch(r"[\t\x1f!#-~]", separator):
            raise CredenetError(
                f"Cannot split on {quote(given)}. Give ",
                reader_argument("separator"),
                " one character, tab or space.",
            )
        return separator
    if hint := re.match(rb'"?sep=([,;|\t])"?\n', text):
        return hint[1].decode()
    # The last lines of the sample are past any preamble.
    lines = text[: text.rfind(b"\n", 0, 2**18) + 1 or None].splitlines(keepends=True)
    start = max(len(lines) - _SAMPLED_LINES, 0)
    is_open = np.cumsum([0, *(line.count(b'"') for line in lines)]) % 2  # within a quotation
    stop = len(lines) - int(is_open[:-20:-1].argmin())
    sample = b"".join(lines[start + int(is_open[start : start + 20].argmin()) : stop or None])
    first, *rest = [line.strip() for line in sample.decode().split("\n") if line.strip()] or [""]
    if not re.search(r"[,;|\t]", first) and all(re.fullmatch(_NUMBER, line) for line in rest):
        return ";" if b"," in sample else ","  # One column, perhaps with decimal commas.
    # The comma comes last, and so loses ties, because it also turns up inside numbers.
    scores = {mark: _regularity(sample, mark) for mark in ("\t", ";", "|", WHITESPACE, ",")}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _regularity(sample: bytes, separator: str) -> int:
    """How many lines split into as many cells as the body's do, if that is a credible split."""
    if not re.search(
        rb"[ \t]" if separator == WHITESPACE else re.escape(separator).encode(), sample
    ):
        return 0
    with suppress(CredenetError):
        head = Head(_split(_prepared(sample, separator), separator, 1, is_strict=False)[0], ())
        regular = [row for row in range(len(head.rows)) if head.widths[row] == head.width]
        if separator == WHITESPACE:
            # Words have spaces too, so ask for numbers, and for no sign of another separator.
            cells = [cell for row in regular[-20:] for cell in head.cells(row)]
            marked = [
                one for one in cells if re.search("[,;|]", one) and not re.fullmatch(_NUMBER, one)
            ]
            if not head.holds_values.any() or len(marked) >= 0.75 * len(regular[-20:]):
                return 0
        # A preamble may be regular too, but the body comes last.
        is_last = regular and len(head.rows) - regular[-1] <= max(len(regular), 3)
        return len(regular) if head.width > 1 and is_last else 0
    return 0


def split(chunks: Iterable[bytes], separator: str) -> Iterator[Grid]:
    """Split pieces of UTF-8 text, each of which ends with a line, into cells."""
    line, rest, width, pieces = 1, b"", None, iter(chunks)
    with ThreadPoolExecutor() as pool:
        while texts := [_prepared(chunk, separator) for chunk in islice(pieces, _AT_ONCE)]:
            # Each piece is split as if it began a row, and again if a quotation runs into it.
            starts = [line + rest.count(b"\n")]
            for text in texts[:-1]:
                starts.append(starts[-1] + text.count(b"\n"))
            ahead = [
                pool.submit(_split, text, separator, start, width)
                for text, start in zip(texts, starts, strict=True)
            ]
            for text, parsed in zip(texts, ahead, strict=True):
                grid, rest = (
                    _split(rest + text, separator, line, width) if rest else parsed.result()
                )
                line = grid.next_line
                if len(rest) > limits.MAX_LINE_BYTES:
                    raise limits.long_cell_error(line)
                if len(grid.lines):
                    width = int(np.median(grid.widths))
                    yield grid
    if rest:
        raise _open_quotation(line)


def _prepared(text: bytes, separator: str) -> bytes:
    """Reduce the spaces between cells, of which the parser knows nothing, to plain separators."""
    if separator == WHITESPACE:
        spaced = pl.Series([text.decode()]).str.replace_all("\n", " \n", literal=True)
        spaced = spaced.str.replace_all(r'((?:"[^"\n]*"|[^ \t\n])+)[ \t]+', "$1 ")
        return str(spaced.str.replace_all(r"(?m)^[ \t]+| $", "").item()).encode()
    if b'"' in text:  # In `a, "b, c"` the quotes count only without the space before them.
        return re.sub(re.escape(separator).encode() + rb' +"(?!")', separator.encode() + b'"', text)
    return text


def _split(
    text: bytes, separator: str, line: int, width: int | None = None, is_strict: bool = True
) -> tuple[Grid, bytes]:
    """The whole rows of a text that starts on ``line``, and what an open quotation leaves over.

    The parser takes one width at a time, and hands back the other rows to be given to it again.
    """
    mark = " " if separator == WHITESPACE else separator
    if width is None:
        last = text[text.rfind(b"\n", 0, -1) + 1 :]
        width = min(last.count(mark.encode()) + 1, limits.MAX_COLUMNS)
    cells, others = _parse(text + f"{_END}{mark * (width - 1)}\n".encode(), mark, width)
    widths = np.full(cells.height + len(others), width)
    widths[[row.number - 1 for row in others]] = [row.actual_columns for row in others]
    limits.check_width(widths.max())
    if others:
        by_width = defaultdict(list)
        for row in others:
            by_width[row.actual_columns].append(row.text + "\n")
        parts = [_parse("".join(rows).encode(), mark, own)[0] for own, rows in by_width.items()]
        places = np.concatenate([np.flatnonzero(widths == own) for own in (width, *by_width)])
        cells = pl.concat([cells, *parts], how="diagonal")[places.argsort()]

    n_lines = _lines_in_each(cells) if b'"' in text else np.ones(cells.height, int)
    lines = line + np.cumsum(n_lines) - n_lines
    is_closed = cells[-1, 0] == _END
    rest = b"" if is_closed else text.split(b"\n", int(lines[-1]) - line)[-1]
    starts_quoted = 2 * text.count(b'\n"', 0, 2**14) > text.count(b"\n", 0, 2**14)
    grid = Grid(cells[:-1], lines[:-1], widths[:-1], int(lines[-1]), starts_quoted, mark == " ")
    if is_strict:
        _refuse_swallowed_rows(grid, np.flatnonzero(n_lines[:-1] > 1), mark)
        half = limits.MAX_CELL_LENGTH // 2
        has_long_line = any(text.find(b"\n", at, at + half) < 0 for at in range(0, len(text), half))
        if has_long_line or n_lines.max() > 1:
            grid.refuse_long_cells()
    return grid, rest


def _parse(text: bytes, mark: str, width: int) -> tuple[pl.DataFrame, list[Any]]:
    names, others = [str(position) for position in range(width)], []

    def set_aside(row: Any) -> str:
        others.append(row)
        return "skip"

    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(
            delimiter=mark,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return pl.DataFrame(table), others


def _lines_in_each(cells: pl.DataFrame) -> IntArray:
    within = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True).cast(pl.Int64))
    return np.asarray(1 + cells.select(within).to_series().to_numpy())


def _refuse_swallowed_rows(grid: Grid, long_rows: IntArray, mark: str) -> None:
    """Two stray quotation marks make one cell of the rows between them, separators and all."""
    spans = grid.cells[long_rows].select(
        pl.all().str.count_matches(mark, literal=True).cast(pl.Int64)
        / pl.all().str.count_matches("\n", literal=True)
    )
    n_marks = grid.widths[long_rows, None] - 1
    for row in long_rows[((spans.to_numpy() == n_marks) & (n_marks > 1)).any(axis=1)][:1]:
        raise _open_quotation(int(grid.lines[row]))


def _open_quotation(line: int) -> CredenetError:
    return CredenetError(
        f"Line {line} opens a quotation mark that is not closed properly. Close or remove it, or "
        "check ",
        reader_argument("separator"),
        ".",
    )
