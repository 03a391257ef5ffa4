"""One sheet of a workbook, as the text that its cells would have in a clean CSV file."""

import datetime
import io
import re
import zipfile
from dataclasses import dataclass

import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from credenet._errors import CredenetError
from credenet._io import limits
from credenet._io.grid import Grid
from credenet._io.names import match_names, quote, quote_all

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>')


@dataclass(frozen=True)
class Sheet:
    """``true_fractions`` spells the fractions that were stored as numbers, and not as text."""

    name: str
    grid: Grid
    true_fractions: pl.Series
    other_names: list[str]


def read_sheet(data: bytes, wanted: str | int | None) -> Sheet:
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _choose_sheet(workbook, wanted)
        sheet = workbook.get_sheet_by_name(name)
        rows = sheet.to_python()
    except (CredenetError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # A panic in the Rust library is not an Exception.
        raise CredenetError(
            "The file is damaged, protected by a password, or an archive that is no workbook. "
            "Save the table again as xlsx or CSV."
        ) from error

    first_line = (sheet.start or (0, 0))[0] + 1
    records = [(line, list(map(_as_text, row))) for line, row in enumerate(rows, first_line)]
    for line, row in records:
        if max(map(len, row), default=0) > limits.MAX_CELL_LENGTH:
            raise limits.long_cell_error(line)
    others = [other for other in workbook.sheet_names if other != name]
    fractions = [repr(cell) for row in rows for cell in row if type(cell) is float and cell % 1]
    return Sheet(name, Grid.from_records(records), pl.Series(fractions, dtype=pl.String), others)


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
    if isinstance(wanted, str) and (position := match_names([wanted], names)[0]) is not None:
        return names[position]
    if str(wanted).isdecimal() and int(wanted) < len(names):
        return names[int(wanted)]
    raise CredenetError(
        f"There is no sheet {quote(wanted)}. Give --sheet one of {quote_all(names, limit=20)}."
    )


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
        raise CredenetError(
            f"The workbook unpacks to more than the limit of {limits.MAX_WORKBOOK_BYTES:,} bytes. "
            "Save the table as CSV or Parquet."
        )
    for member in archive.infolist():
        # Reading every member also proves that its declared size is true.
        content = archive.read(member)
        # A sheet is loaded as a full rectangle, so two far-flung cells could exhaust the memory.
        width = height = 0
        for letters, digits in map(re.Match.groups, _FILLED_CELL.finditer(content)):
            width, height = max(width, _column_number(letters)), max(height, int(digits))
        if width * height > limits.MAX_SHEET_CELLS:
            raise CredenetError(
                f"A sheet spans {height:,} rows by {width:,} columns, and the limit is "
                f"{limits.MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table."
            )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _as_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
