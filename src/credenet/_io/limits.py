"""Sizes past which a file is refused, well above any table that can be fitted."""

from credenet._errors import CredenetError

MAX_COLUMNS = 20_000
MAX_CELL_LENGTH = 100_000
MAX_LINE_LENGTH = 2**23
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_WORKBOOK_BYTES = 500 * 2**20
MAX_CELLS = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_EMPTY_SHEET_CELLS = 2_000_000


def check_size(columns: int, rows: int = 0) -> None:
    """``rows`` is for the formats that can declare far more cells than they have bytes."""
    if columns > MAX_COLUMNS:
        raise CredenetError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If that count is wrong, set --separator."
        )
    if rows * columns > MAX_CELLS:
        raise CredenetError(
            f"The table has {rows:,} rows by {columns:,} columns, and the limit is {MAX_CELLS:,} "
            "cells. Keep fewer rows or columns."
        )


def long_cell_error(line: int) -> CredenetError:
    return CredenetError(
        f"Line {line} has a cell longer than the limit of {MAX_CELL_LENGTH:,} characters. "
        "Look for a quotation mark that is never closed, or shorten the cell."
    )
