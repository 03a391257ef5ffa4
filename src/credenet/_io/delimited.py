"""Delimited text: finding the separator, and splitting the lines into cells.

Python's csv module reads the first rows, where titles make files irregular. It also reads
the rest if polars cannot be trusted with it.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from credenet._errors import CredenetError
from credenet._io import limits
from credenet._io.bulk import WHITESPACE, split_quickly
from credenet._io.grid import Grid, Record, usual_width
from credenet._io.names import quote

HEAD_ROWS = 100

_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NAMES |= dict.fromkeys(("space", "spaces", " ", "\\s+"), WHITESPACE)
_NUMBER = re.compile(r"[-+]?(?:\d{1,3}(?:[.,\xa0]\d{3})+|\d+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?")


def choose_separator(data: bytes, given: str | None) -> str:
    """Return one character, or ``WHITESPACE`` for any run of spaces and tabs."""
    if given is not None:
        separator = _NAMES.get(given.lower(), given)
        if separator != WHITESPACE and not re.fullmatch(r"[\t\x1f!#-~]", separator):
            raise CredenetError(
                f"Cannot split on {quote(given)}. Give --separator one character, tab or space."
            )
        return separator
    if hint := re.match(rb'"?sep=([,;|\t])"?\n', data):
        return hint[1].decode()

    lines = [line.decode() for line in islice(io.BytesIO(data), HEAD_ROWS) if line.strip()]
    if len(lines) > 1 and all(_NUMBER.fullmatch(line.strip()) for line in lines[1:]):
        is_one_name = not re.search(r"[,;|\t]", lines[0])
        if is_one_name and any("," in line for line in lines):
            return ";"  # One column of numbers with decimal commas.
    # The comma comes last, and so loses ties, because it also turns up inside numbers.
    scores = {mark: _regularity(lines, mark) for mark in ("\t", ";", "|", WHITESPACE, ",")}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _regularity(lines: list[str], separator: str) -> float:
    """Return the share of rows that the separator splits into the usual number of cells."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(_reader(lines, separator, padded=True))
    width = usual_width(map(len, rows))
    regular = [row for row in rows if len(row) == width]
    if width < 2:
        return 0
    if separator == WHITESPACE:
        # Words have spaces too, so ask for numbers, and for no sign of another separator.
        with_numbers = sum(any(map(_NUMBER.fullmatch, row)) for row in regular)
        unquoted = re.sub(r'"[^"]*"', "", "".join(lines)).replace("\xa0", "").split()
        marked = sum(
            bool(re.search("[,;|]", word)) for word in unquoted if not _NUMBER.fullmatch(word)
        )
        if marked >= 0.75 * len(regular) or 2 * with_numbers < max(1, len(regular) - 1):
            return 0
    return len(regular) / len(rows)


def _reader(
    lines: Iterator[str] | list[str], separator: str, padded: bool, strict: bool = False
) -> Iterator[list[str]]:
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        separator, padded = " ", True
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)


def split(data: bytes, separator: str) -> Grid:
    """Split UTF-8 text into cells."""
    stream = io.BytesIO(data)
    # In `a, "b, c"` the quotes count only if the space before them is skipped.
    padded = b'"' in data and re.search(re.escape(separator).encode() + b' +"', data) is not None
    records = _records(stream, separator, padded)
    head = list(islice(records, HEAD_ROWS))
    parts = [Grid.from_records(head)]

    if stream.tell() < len(data) and not padded:
        width = usual_width(len(row) for _, row in head[HEAD_ROWS // 2 :] if row)
        bulk = split_quickly(data, separator, width, data.count(b"\n", 0, stream.tell()))
        if bulk is not None:
            return Grid.stack([*parts, bulk])
    while batch := list(islice(records, 20_000)):
        parts.append(Grid.from_records(batch))
    return Grid.stack(parts)


def _records(stream: io.BytesIO, separator: str, padded: bool) -> Iterator[Record]:
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for raw in stream:
            consumed.append(raw.decode())
            yield consumed[-1]

    line = 1
    try:
        for row in _reader(lines(), separator, padded):
            if sum(map(len, consumed)) > limits.MAX_CELL_LENGTH < max(map(len, row), default=0):
                raise limits.long_cell_error(line)
            if len(consumed) > 1 or (row and row[-1].endswith("\n")):
                # A lenient reader lets one stray quotation mark swallow the rows that follow.
                list(_reader(consumed, separator, padded, strict=True))
            yield line, row
            line += len(consumed)
            consumed.clear()
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.long_cell_error(line) from error
        raise CredenetError(
            f"Line {line} opens a quotation mark that is not closed properly. "
            "Close or remove it, or check --separator."
        ) from error
