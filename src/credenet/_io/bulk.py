"""Splitting the bulk of a text file with polars, and checking that nothing was lost."""

import re

import numpy as np
import polars as pl

from credenet._arrays import IntArray
from credenet._io import limits
from credenet._io.grid import Grid

WHITESPACE = "whitespace"


def split_quickly(data: bytes, separator: str, width: int, skip_lines: int) -> Grid | None:
    """Split the lines after ``skip_lines``, or return None if they need a more careful reader.

    Polars pads short rows in silence and can be misled by a stray quotation mark, so its result
    is kept only if it accounts for every line end and separator.
    """
    if separator == WHITESPACE:
        if b'"' in data:
            return None
        text = pl.Series([data.decode()]).str.replace_all(r"[ \t]+", " ")
        data, separator = text.str.replace_all(r"(?m)^ | $", "").item().encode(), " "
    start = 0
    for _ in range(skip_lines):
        start = data.index(b"\n", start) + 1
    schema = {str(position): pl.String for position in range(width)}
    try:
        cells = pl.read_csv(
            data, has_header=False, separator=separator, schema=schema, skip_lines=skip_lines
        )
    except pl.exceptions.PolarsError:
        return None
    has_quotes = data.find(b'"', start) >= 0

    def count_within_cells(mark: str) -> IntArray:
        if not has_quotes:
            return np.zeros(cells.height, dtype=int)
        counts = pl.all().str.count_matches(mark, literal=True).cast(pl.Int64)
        return cells.select(pl.sum_horizontal(counts)).to_series().to_numpy()

    line_counts = 1 + count_within_cells("\n")
    if line_counts.sum() != _count(data, start, "\n") + (not data.endswith(b"\n")):
        return None
    if has_quotes or cells[:, -1].has_nulls():
        separators = _count(data, start, separator) - count_within_cells(separator).sum()
        if lacking := cells.height * (width - 1) - separators:
            empty_lines = len(re.compile(rb"\n(?=\n)").findall(data, start - 1))
            if lacking != empty_lines * (width - 1):
                return None
    longest = cells.select(pl.max_horizontal(pl.all().str.len_bytes().max())).item()
    if longest and longest > limits.MAX_CELL_LENGTH:
        return None
    lines = skip_lines + 1 + np.cumsum(line_counts) - line_counts
    return Grid(cells, lines, np.full(cells.height, width))


def _count(data: bytes, start: int, mark: str) -> int:
    # Compared in pieces that fit the cache, this is several times faster than bytes.count.
    characters = np.frombuffer(data, dtype=np.uint8, offset=start)
    pieces = np.array_split(characters, 1 + len(characters) // 2**18)
    return sum(int(np.count_nonzero(piece == ord(mark))) for piece in pieces)
