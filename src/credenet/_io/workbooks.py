"""One sheet of a workbook, as the text that its cells would have in a clean CSV file."""

import datetime
import io
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from credenet._errors import CredenetError, Notice, argument
from credenet._io import limits
from credenet._io.grid import Grid
from credenet._io.layout import Layout, find_layouts
from credenet._io.names import find_typed, quote, quote_all
from credenet._io.options import Dialect, ReadOptions

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A sheet is loaded as a full rectangle, so two far-flung cells could exhaust the memory, and the
# library would then abort the process. So the sheets are first measured in one that can be spared.
_MEASURE = """
import sys
from contextlib import suppress
from python_calamine import CalamineWorkbook
path, most_bytes = sys.argv[1], int(sys.argv[2])
with suppress(ImportError, ValueError, OSError):
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
book = CalamineWorkbook.from_path(path)
for sheet in map(book.get_sheet_by_name, book.sheet_names):
    print(sheet.height * sheet.width)
"""
_BYTES_PER_CELL = 32


def read(data: bytes, options: ReadOptions) -> Layout:
    try:
        _check_size(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _choose_sheet(workbook, options.sheet)
        sheet = workbook.get_sheet_by_name(name)
        rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
        merged = sheet.merged_cell_ranges or list(_merged_in_ods(data, name))
    except (CredenetError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # A panic in the Rust library is not an Exception.
        raise CredenetError(
            "The file is damaged, protected by a password, or an archive that is no workbook, such "
            "as a model file. Save the table again as xlsx or CSV."
        ) from error

    for (first, column), (last, _) in merged:  # A cell that is merged down holds in each row.
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    limits.check_size(width := len(rows[0]) if rows else 1)
    columns = (
        pl.Series(list(map(_as_text, cells)), dtype=pl.String)
        for cells in zip(*rows or [[""]], strict=True)
    )
    cells = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
    grid = Grid(cells, top + 1 + np.arange(cells.height), np.full(cells.height, width))
    grid.refuse_long_cells()

    guesses = []
    if options.sheet is None and (others := [one for one in workbook.sheet_names if one != name]):
        text = f"Read sheet {quote(name)}, not {quote_all(others)} (see "
        guesses.append(Notice.of(text, argument("sheet"), ")."))
    [layout] = find_layouts([grid], options, Dialect("workbook", sheet=name), guesses)
    fractions = [repr(cell) for row in rows for cell in row if type(cell) is float and cell % 1]
    return replace(layout, true_fractions=pl.Series(fractions, dtype=pl.String))


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | int | None) -> str:
    names = workbook.sheet_names
    if wanted is None:
        # The first sheet of any size: a cover sheet has a small part of the table's cells.
        shown = (
            workbook.get_sheet_by_name(sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        )
        sizes = {sheet.name: sheet.height * sheet.width for sheet in shown}
        return next((name for name in sizes if 5 * sizes[name] >= max(sizes.values())), names[0])
    if (name := find_typed(wanted, names)) is None:
        raise CredenetError(
            f"There is no sheet {quote(wanted)}. Give --sheet one of {quote_all(names, limit=20)}."
        )
    return name


def _check_size(data: bytes) -> None:
    size = len(data)
    if data.startswith(b"PK"):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    if size > limits.MAX_WORKBOOK_BYTES:
        raise CredenetError(
            f"The workbook unpacks to more than the limit of {limits.MAX_WORKBOOK_BYTES:,} bytes. "
            "Save the table as CSV or Parquet."
        )
    # A filled cell takes some bytes, so a sheet with many more cells than that is nearly empty.
    most_cells = min(limits.MAX_SHEET_CELLS, limits.MAX_EMPTY_SHEET_CELLS + size)
    most_bytes = 2**27 + 8 * size + _BYTES_PER_CELL * most_cells
    with TemporaryDirectory() as folder:
        (path := Path(folder, "book.ods" if _is_ods(data) else "book")).write_bytes(data)
        command = [sys.executable, "-P", "-c", _MEASURE, str(path), str(most_bytes)]
        child = subprocess.run(command, capture_output=True, check=False)
    # The library has a limit of its own, and no class of error for it.
    has_overflowed = child.returncode not in (0, 1) or b"limit exceeded" in child.stderr.lower()
    if has_overflowed or any(int(n_cells) > most_cells for n_cells in child.stdout.split()):
        raise CredenetError(
            f"A sheet spans more than {most_cells:,} cells, which is the limit for a workbook of "
            "this size. Delete stray cells far from the table."
        )


def _is_ods(data: bytes) -> bool:
    return b"opendocument.spreadsheet" in data[:200]


def _merged_in_ods(data: bytes, sheet: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The corners of the cells that span rows, which the library gives for other formats only."""
    content = zipfile.ZipFile(io.BytesIO(data)).read("content.xml") if _is_ods(data) else b""
    if b"rows-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_ODS_TABLE}table")
    for table in (table for table in tables if table.get(f"{_ODS_TABLE}name") == sheet):
        top = 0
        for row in table.iter(f"{_ODS_TABLE}table-row"):
            left = 0
            for cell in row:
                if (span := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                    yield (top, left), (top + span - 1, left)
                left += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS_TABLE}number-rows-repeated", 1))


def _as_text(cell: object) -> str | None:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) or None
