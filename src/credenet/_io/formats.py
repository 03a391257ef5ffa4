"""Opening a file of any supported format, which is told by its content and not by its name."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

import polars as pl

from credenet._checks import whole_number
from credenet._errors import CredenetError, Notice, argument
from credenet._io import decoding, delimited, limits, statistics, workbooks
from credenet._io.body import Expected
from credenet._io.grid import Grid
from credenet._io.layout import Layout, find_layouts
from credenet._io.names import quote, quote_all
from credenet._io.options import Dialect, ReadOptions
from credenet._io.sources import named_frame, without_extension

_BATCH_CELLS = 2**20
_JSON_LINE = re.compile(r'\s*\{\s*".*\}\s*')

Parts = Iterator[tuple[Layout, Dialect]]


def open_file(
    path: str | os.PathLike[str], options: ReadOptions, expected: Expected, in_batches: bool = False
) -> Parts:
    """A file's untyped table and its dialect: whole, or text and Parquet ``in_batches`` of rows."""
    if options.decimal not in (None, ".", ","):
        raise CredenetError(
            argument("decimal"), f" takes a point or a comma, not {quote(options.decimal)}."
        )
    for name, least in (("header_line", 1), ("skip", 0)):
        if (value := getattr(options, name)) is not None:
            whole_number(name, value, least)
    with decoding.open_bytes(path) as stream:
        start = stream.read(256)
        stream.seek(0)
        if re.match(rb"PAR1[\x00-\x1f]", start):
            yield from _parquet(stream, in_batches)
        elif start.startswith(workbooks.SIGNATURES):
            yield _workbook(stream.read(), options, expected)
        elif package := statistics.package_of(start):
            yield Layout(statistics.read(stream, package, options.encoding)), Dialect(package)
        else:
            yield from _text(stream, options, expected, in_batches)


def _text(stream: BinaryIO, options: ReadOptions, expected: Expected, in_batches: bool) -> Parts:
    encoding = options.encoding
    notices: list[Notice] = []
    if encoding is None:
        encoding, notices = decoding.guess_encoding(stream, expected.encoding)
    chunks = decoding.text_chunks(stream, encoding)
    first = next(chunks, "")
    lines = first.split("\n", 20)[:-1]
    if 2 * sum(bool(_JSON_LINE.fullmatch(line)) for line in lines) > len(lines):
        yield _json_lines("".join([first, *chunks]))
        return
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html|table)|%PDF', first, re.I):
        raise CredenetError(
            "The file holds JSON, XML, HTML or PDF. Save the table as CSV, xlsx or Parquet."
        )
    n_above = options.header_line - 1 if options.header_line else options.skip or 0
    separator = delimited.choose_separator(first.split("\n", n_above)[-1], options.separator)
    grids = delimited.split(chain([first], chunks), separator)
    if not in_batches and (every := list(grids)):
        grids = iter([Grid.stack(every)])
    for layout in find_layouts(grids, options, expected):
        dialect = Dialect("text", encoding, separator, header=layout.has_header)
        yield replace(layout, guesses=(*notices, *layout.guesses)), dialect


def _json_lines(text: str) -> tuple[Layout, Dialect]:
    with suppress(pl.exceptions.PolarsError):
        rows = pl.read_ndjson(text.encode(), infer_schema_length=None)
        if not any(dtype.is_nested() for dtype in rows.dtypes):
            return Layout(named_frame(rows.columns, rows)), Dialect("JSON lines")
    raise CredenetError(
        "The file holds JSON lines, but not every line is a valid object of plain cells. Remove "
        "any other lines, lists and NaN, or save the table as CSV."
    )


def _workbook(data: bytes, options: ReadOptions, expected: Expected) -> tuple[Layout, Dialect]:
    sheet = workbooks.read_sheet(data, options.sheet)
    [layout] = find_layouts([sheet.grid], options, expected)
    notices = layout.guesses
    if sheet.other_names and options.sheet is None:
        text = f"Read sheet {quote(sheet.name)}, not {quote_all(sheet.other_names)} (see "
        notices = (Notice.of(text, argument("sheet"), ")."), *notices)
    layout = replace(layout, guesses=notices, true_fractions=sheet.true_fractions)
    return layout, Dialect("workbook", sheet=sheet.name, header=layout.has_header)


def _parquet(stream: BinaryIO, in_batches: bool) -> Parts:
    try:
        table = pl.scan_parquet(stream)
        n_rows, n_columns = table.select(pl.len()).collect().item(), len(table.collect_schema())
        limits.check_width(n_columns)
        limits.check_cells(0 if in_batches else n_rows, n_columns)
        if not n_rows * n_columns:
            raise CredenetError("The file has no rows. Check that the table was saved in full.")
        size = _BATCH_CELLS // n_columns if in_batches else n_rows
        for first in range(0, n_rows, size):
            batch = table.slice(first, size).collect()
            # pandas stores its index as a column.
            names = [n.strip().replace("__index_level_0__", "rownames") for n in batch.columns]
            frame = named_frame(names, map(without_extension, batch))
            for column in frame:
                if column.dtype == pl.Date and (column.to_physical().abs() > 10**7).any():
                    raise CredenetError(
                        f"Column {quote(column.name)} has an impossible date. Correct it."
                    )
            yield Layout(frame), Dialect("parquet")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise CredenetError(
            "The Parquet file is damaged or cut short, or repeats a name. Get a fresh copy."
        ) from error
