"""Writing a table as CSV, TSV, JSON lines, Parquet or a workbook, whole or not at all."""

import datetime
import gzip
import math
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from credenet._errors import CredenetError
from credenet._files import atomic_write
from credenet._io.numbers import parse_numbers
from credenet._io.sources import FORMULA_START, named_frame

PathLike = str | os.PathLike[str]

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_575, 16_384, 32_767
_SHEET_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
}
_CLOCK = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_OTHER_FORMATS = (".xls", ".xlsb", ".xlsm", ".ods", ".json", ".html", ".feather")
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
            f"Cannot write {path}. End the name in .csv, .tsv, .csv.gz, .jsonl, .parquet or .xlsx."
        )


def append_columns(cells: pl.DataFrame, results: Iterable[pl.Series]) -> pl.DataFrame:
    """Put results after the input columns. A result whose name is taken gains a number."""
    columns = [*cells, *results]
    return named_frame([column.name for column in columns], columns)


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike | None, *, defuse: bool = True
) -> None:
    """Write in the format that the name implies, or CSV to standard output for None or ``-``.

    The table may come in batches of rows, of which only one is held at a time. With ``defuse``,
    text that a spreadsheet would run as a formula gains an apostrophe in CSV and TSV. The other
    formats keep text apart from formulas by themselves.
    """
    batches = [table] if isinstance(table, pl.DataFrame) else table
    if path is None or path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_as_text(batches, ".csv", defuse))
        sys.stdout.buffer.flush()
        return
    check_table_name(path)
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    with atomic_write(path) as stream:
        if suffix in (".parquet", ".pq", ".xlsx"):
            with TemporaryDirectory() as folder:
                draft = Path(folder, "table")
                try:
                    (_write_workbook if suffix == ".xlsx" else _write_parquet)(batches, draft)
                except (FileCreateError, pl.exceptions.ComputeError) as error:
                    # Both libraries report a full disk as an error of their own.
                    raise CredenetError(f"Cannot write {path}: {error}.") from error
                with draft.open("rb") as finished:
                    shutil.copyfileobj(finished, stream)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as packed:
                packed.writelines(_as_text(batches, suffix, defuse))
        else:
            stream.writelines(_as_text(batches, suffix, defuse))


def _as_text(batches: Iterable[pl.DataFrame], suffix: str, defuse: bool) -> Iterator[bytes]:
    separator = "\t" if suffix in (".tsv", ".tab") else ","
    for index, batch in enumerate(batches):
        batch = pl.DataFrame({column.name: _flatten(column) for column in batch})
        if suffix == ".jsonl":
            yield batch.write_ndjson().encode()
            continue
        # The header is written as a row, so that it is quoted and defused like any other text.
        header = [] if index else [pl.DataFrame({name: [name] for name in batch.columns})]
        for part in (*header, batch):
            if defuse:
                part = pl.DataFrame({column.name: _defuse(column) for column in part})
            yield part.write_csv(include_header=False, separator=separator).encode()


def _flatten(column: pl.Series) -> pl.Series:
    """Turn all but numbers and booleans into text."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(cells, dtype=pl.String)
    is_plain = column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean
    return column if is_plain else column.cast(pl.String)


def _defuse(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    rows = column.str.contains(rf"^{FORMULA_START}").arg_true()
    for decimal in ".,":
        text = column.gather(rows)
        rows = rows.filter(parse_numbers(text, decimal).is_null() | text.str.contains("=|^ *'"))
    return column.clone().scatter(rows, "'" + column.gather(rows)) if len(rows) else column


def _write_parquet(batches: Iterable[pl.DataFrame], draft: Path) -> None:
    parts = []
    for index, batch in enumerate(batches):
        parts.append(draft.with_name(str(index)))
        batch.write_parquet(parts[-1])
    pl.scan_parquet(parts, glob=False).sink_parquet(draft)


def _write_workbook(batches: Iterable[pl.DataFrame], draft: Path) -> None:
    settings = {"constant_memory": True, "tmpdir": draft.parent}
    with xlsxwriter.Workbook(draft, settings) as workbook:
        formats = {
            kind: workbook.add_format({"num_format": code}) for kind, code in _SHEET_FORMATS.items()
        }
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.add_write_handler(str, type(sheet).write_string)  # Never a formula or a link.
        row = 0
        for batch in batches:
            if row + batch.height > _SHEET_ROWS or batch.width > _SHEET_COLUMNS:
                raise CredenetError(
                    f"A sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
                    "Write CSV or Parquet instead."
                )
            if not row:
                sheet.write_row(0, 0, batch.columns)
                sheet.set_column(0, batch.width - 1, 18)  # A narrower date would show as ####.
            for cells in zip(*map(_flatten, batch), strict=True):
                row += 1
                for position, cell in enumerate(map(_typed, cells)):
                    if sheet.write(row, position, cell, formats.get(type(cell))):
                        raise CredenetError(
                            f"Row {row} has a cell longer than the {_SHEET_CELL_LENGTH:,} "
                            "characters that a sheet allows. Write CSV or Parquet instead."
                        )


def _typed(cell: Any) -> Any:
    """Give a cell the type that a sheet would show unchanged, which 007 or 1.10 have not."""
    if cell is None or isinstance(cell, bool) or (type(cell) is float and math.isfinite(cell)):
        return cell
    text = str(cell)
    if len(text) <= 15 and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", text):
        return float(text)
    with suppress(ValueError):
        if day := re.fullmatch(rf"(?:19|[2-9]\d)\d\d-\d\d-\d\d([ T]{_CLOCK})?", text):
            return (datetime.datetime if day[1] else datetime.date).fromisoformat(text)
        if re.fullmatch(_CLOCK, text):
            return datetime.time.fromisoformat(text)
    return {"true": True, "false": False}.get(text.lower(), text)
