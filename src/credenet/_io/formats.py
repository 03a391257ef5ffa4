"""Opening a file of any supported format, which is told by its content and not by its name.

Text and workbooks are grids in which the table has to be found. The other formats state its names
and types themselves.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, BinaryIO

import polars as pl

from credenet._errors import CredenetError
from credenet._io import decoding, delimited, limits, workbooks
from credenet._io.grid import Grid
from credenet._io.layout import Layout, find_layouts
from credenet._io.names import quote
from credenet._io.options import Dialect, ReadOptions
from credenet._io.sources import as_labels, named_frame, without_extension

_BATCH_CELLS = 2**20
_JSON_LINE = re.compile(r'\s*\{\s*".*\}\s*')
# Each statistics package's signature, and the function of pyreadstat that reads it.
_PACKAGES = {
    "Stata": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", "read_dta"),
    "SPSS": (rb"\$FL[23]@\(#\)", "read_sav"),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60", "read_sas7bdat"),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", "read_xport"),
}
_NO_ROWS = "The file has no rows. Check that the table was saved in full."


def open_file(
    path: str | os.PathLike[str], options: ReadOptions, in_batches: bool = False
) -> Iterator[Layout]:
    """A file's untyped table: whole, or text and Parquet ``in_batches`` of rows."""
    options.check()
    with decoding.open_bytes(path) as stream:
        start = stream.read(256)
        stream.seek(0)
        if re.match(rb"PAR1[\x00-\x1f]", start):
            yield from _parquet(stream, in_batches)
        elif start.startswith(workbooks.SIGNATURES):
            yield workbooks.read(stream.read(), options)
        elif packages := [name for name, (mark, _) in _PACKAGES.items() if re.match(mark, start)]:
            yield _statistics(stream, packages[0], options.encoding)
        else:
            yield from _text(stream, options, in_batches)


def _text(stream: BinaryIO, options: ReadOptions, in_batches: bool) -> Iterator[Layout]:
    encoding, guesses = (
        decoding.guess_encoding(stream, options.training.encoding)
        if options.encoding is None
        else (options.encoding, ())
    )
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
    sample = first.split("\n", options.n_lines_above)[-1]
    separator = delimited.choose_separator(sample, options.separator)
    grids = delimited.split(chain([first], chunks), separator)
    if not in_batches and (every := list(grids)):
        grids = iter([Grid.stack(every)])
    yield from find_layouts(grids, options, Dialect("text", encoding, separator), guesses)


def _json_lines(text: str) -> Layout:
    with suppress(pl.exceptions.PolarsError):
        rows = pl.read_ndjson(text.encode(), infer_schema_length=None)
        if not any(dtype.is_nested() for dtype in rows.dtypes):
            return Layout(named_frame(rows.columns, rows), Dialect("JSON lines"))
    raise CredenetError(
        "The file holds JSON lines, but not every line is a valid object of plain cells. Remove "
        "any other lines, lists and NaN, or save the table as CSV."
    )


def _parquet(stream: BinaryIO, in_batches: bool) -> Iterator[Layout]:
    try:
        table = pl.scan_parquet(stream)
        n_rows, n_columns = table.select(pl.len()).collect().item(), len(table.collect_schema())
        limits.check_size(n_columns, 0 if in_batches else n_rows)
        if not n_rows * n_columns:
            raise CredenetError(_NO_ROWS)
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
            yield Layout(frame, Dialect("parquet"), n_rows_before=first)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise CredenetError(
            "The Parquet file is damaged or cut short, or repeats a name. Get a fresh copy."
        ) from error


def _statistics(stream: BinaryIO, package: str, encoding: str | None) -> Layout:
    """Declared missing codes become gaps, and a column whose values all have labels holds those."""
    try:
        import pyreadstat
    except ImportError:
        raise CredenetError(
            f"This is a {package} file. To read it, run: pip install 'credenet[stats]'"
        ) from None

    def parse(**settings: Any) -> Any:
        stream.seek(0)
        reader = getattr(pyreadstat, _PACKAGES[package][1])
        try:
            return reader(stream, output_format="polars", encoding=encoding, **settings)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise CredenetError(
                f"The {package} file is damaged or cut short ({error}). Get a fresh copy."
            ) from error

    _, about = parse(metadataonly=True)
    limits.check_size(about.number_columns, about.number_rows or 0)
    frame, about = parse()
    if frame.is_empty():
        raise CredenetError(_NO_ROWS)
    columns = (_labelled(column, about.variable_value_labels.get(column.name)) for column in frame)
    return Layout(named_frame(frame.columns, columns), Dialect(package))


def _labelled(column: pl.Series, labels: dict[Any, str] | None) -> pl.Series:
    """A scale with only its ends labelled, or an age with a label for 99, stays numbers."""
    values = column.drop_nulls().unique().to_list()
    if not labels or not values or not set(values) <= labels.keys():
        return column
    named = column.replace_strict(values, [labels[value] for value in values], default=None)
    return as_labels(named).cast(pl.Categorical)
