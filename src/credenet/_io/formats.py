"""Opening a file of any supported format, which is told by its content and not by its name."""

import io
import os
import re
from dataclasses import replace

import polars as pl

from credenet._errors import CredenetError
from credenet._io import decoding, delimited, limits, workbooks
from credenet._io.bulk import WHITESPACE
from credenet._io.header import Expected
from credenet._io.layout import Layout, find_layout
from credenet._io.names import make_distinct, quote, quote_all
from credenet._io.options import Dialect, Options


def open_file(
    path: str | os.PathLike[str], options: Options, expected: Expected
) -> tuple[Layout, Dialect, list[str]]:
    """Return a file's untyped table, its dialect and notes on the guesses made."""
    if options.decimal not in (None, ".", ","):
        raise CredenetError(f"--decimal takes a point or a comma, not {quote(options.decimal)}.")
    data = decoding.load_bytes(path)
    notes = []
    true_fractions: pl.Series | None
    if re.match(rb"PAR1[\x00-\x1f]", data):
        return Layout(_read_parquet(data)), Dialect("parquet"), []
    if data.startswith(workbooks.SIGNATURES):
        sheet = workbooks.read_sheet(data, options.sheet)
        grid, true_fractions = sheet.grid, sheet.true_fractions
        dialect = Dialect("workbook", sheet=sheet.name)
        if sheet.other_names and options.sheet is None:
            others = quote_all(sheet.other_names)
            notes.append(f"Read sheet {quote(sheet.name)}, not {others} (see --sheet).")
    else:
        text, encoding = decoding.to_utf8(data, options.encoding)
        if re.match(rb'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html|table)|%PDF', text, re.I):
            raise CredenetError(
                "The file holds JSON, XML, HTML or PDF. Save the table as CSV, xlsx or Parquet."
            )
        separator = delimited.choose_separator(text, options.separator)
        grid, true_fractions = delimited.split(text, separator), None
        dialect = Dialect("text", encoding, separator)
        if not options.encoding and not encoding.startswith("utf"):
            notes.append(f"Took the encoding to be {encoding} (see --encoding).")

    layout = find_layout(grid, options.header, expected, [str(gap) for gap in options.missing])
    if layout.short_lines and dialect.separator == WHITESPACE:
        raise CredenetError(
            f"Line {layout.short_lines[0]} has too few cells, and spaces do not show which are "
            "missing. Write NA for each gap, or set --separator."
        )
    if not layout.has_header and options.header is None:
        notes.append("Found no header, so the columns are x0, x1, ... (see --header).")
    for line, reason in layout.skipped.items():
        if reason != "empty":
            notes.append(f"Skipped line {line}: {reason}.")
    layout = replace(layout, true_fractions=true_fractions)
    return layout, replace(dialect, header=layout.has_header), notes


def _read_parquet(data: bytes) -> pl.DataFrame:
    try:
        limits.check_width(len(pl.read_parquet_schema(io.BytesIO(data))))
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise CredenetError(
            "The Parquet file is damaged or cut short. Get a fresh copy."
        ) from error
    if frame.is_empty():
        raise CredenetError("The file has no rows. Check that the table was saved in full.")
    for column in frame:
        if column.dtype == pl.Date and (column.to_physical().abs() > 10**7).any():
            raise CredenetError(f"Column {quote(column.name)} has an impossible date. Correct it.")
    # pandas stores its index as a column.
    names = [name.strip().replace("__index_level_0__", "rownames") for name in frame.columns]
    frame.columns = make_distinct(names)
    return frame
