"""Writing a table as CSV, TSV, Parquet or a workbook, whole or not at all."""

import gzip
import io
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import polars as pl
import xlsxwriter

from credenet._errors import CredenetError
from credenet._files import atomic_write
from credenet._io.names import make_distinct
from credenet._io.numbers import parse_numbers

PathLike = str | os.PathLike[str]

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_575, 16_384, 32_767
_OTHER_FORMATS = (".xls", ".xlsb", ".xlsm", ".ods", ".json", ".jsonl", ".html", ".feather")
_OTHER_PACKING = (".zip", ".bz2", ".xz", ".zst", ".xlsx.gz", ".parquet.gz")


def refuse_overwriting(output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that is one of the inputs, under any name or link."""
    if output is None or output == "-" or not Path(output).is_file():
        return
    for source in filter(None, inputs):
        try:
            status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
        except (OSError, ValueError):
            continue
        if os.path.samestat(status, Path(output).stat()):
            raise CredenetError(f"{output} is also an input. Give the output another name.")


def check_table_name(path: PathLike | None) -> None:
    """Refuse a name that promises a format which cannot be written."""
    if str(path).lower().endswith(_OTHER_FORMATS + _OTHER_PACKING):
        raise CredenetError(
            f"Cannot write {path}. End the name in .csv, .tsv, .csv.gz, .parquet or .xlsx."
        )


def append_columns(cells: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """Put results after the input columns. A result whose name is taken gains a number."""
    names = make_distinct([*cells.columns, *results.columns])
    return pl.DataFrame(dict(zip(names, [*cells, *results], strict=True)))


def write_table(frame: pl.DataFrame, path: PathLike | None, *, defuse: bool = True) -> None:
    """Write in the format that the name implies, or CSV to standard output for None or ``-``.

    With ``defuse``, text that a spreadsheet would run as a formula gains an apostrophe in CSV
    and TSV. The other formats keep text apart from formulas by themselves.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_delimited(frame, ",", defuse))
        sys.stdout.buffer.flush()
        return
    check_table_name(path)
    name = Path(path).name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    with atomic_write(path) as stream:
        if name.endswith((".parquet", ".pq")):
            frame.write_parquet(stream)
        elif name.endswith(".xlsx"):
            _write_workbook(_flatten(frame), stream)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as packed:
                packed.writelines(_delimited(frame, separator, defuse))
        else:
            stream.writelines(_delimited(frame, separator, defuse))


def _delimited(frame: pl.DataFrame, separator: str, defuse: bool) -> Iterator[bytes]:
    # The header is written as a row, so that it is quoted and defused like any other text.
    header = pl.DataFrame({name: [name] for name in frame.columns})
    for part in (header, *_flatten(frame).iter_slices(50_000)):
        if defuse:
            part = pl.DataFrame({column.name: _defuse(column) for column in part})
        yield part.write_csv(include_header=False, separator=separator).encode()


def _flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn into text the types that only Parquet can hold."""

    def flatten(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            cells = column.to_list()
            return pl.Series(
                [None if cell is None else str(cell) for cell in cells], dtype=pl.String
            )
        is_plain = column.dtype.is_integer() or column.dtype.is_float()
        return column if is_plain else column.cast(pl.String)

    return pl.DataFrame({column.name: flatten(column) for column in frame})


def _defuse(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    rows = column.str.contains(r"^\s*[-=+@]").arg_true()
    for decimal in ".,":
        text = column.gather(rows)
        rows = rows.filter(parse_numbers(text, decimal).is_null() | text.str.contains("="))
    return column.clone().scatter(rows, "'" + column.gather(rows)) if len(rows) else column


def _write_workbook(frame: pl.DataFrame, stream: BinaryIO) -> None:
    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise CredenetError(
            f"A sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
            "Write CSV or Parquet instead."
        )
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for position, column in enumerate(frame):
            sheet.write_string(0, position, column.name)
            for row, cell in enumerate(column, start=1):
                if cell is None:
                    continue
                if _is_faithful_number(cell):
                    sheet.write_number(row, position, float(cell))
                elif len(str(cell)) <= _SHEET_CELL_LENGTH:
                    sheet.write_string(row, position, str(cell))
                else:
                    raise CredenetError(
                        f"Row {row} has a cell longer than the {_SHEET_CELL_LENGTH:,} characters "
                        "that a sheet allows. Write CSV or Parquet instead."
                    )
    stream.write(packed.getbuffer())


def _is_faithful_number(cell: str | float) -> bool:
    """Say whether a sheet would show the cell unchanged as a number, unlike 007 or 1.10."""
    if isinstance(cell, float):
        return math.isfinite(cell)
    text = str(cell)
    return len(text) <= 15 and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", text) is not None
