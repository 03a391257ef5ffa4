"""Which of a file's first rows names the columns.

The main evidence is a word at the top of a column that holds numbers or dates further down.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from credenet._errors import CredenetError
from credenet._io.grid import usual_width
from credenet._io.names import fold
from credenet._io.numbers import CURRENCY_CODES, GAP_MARKERS

_LETTERS_IN_VALUES = re.compile(
    rf"(?<=\d)(?:[et](?=[-+]?\d)|z$|st\b|nd\b|rd\b|th\b| ?[ap]m\b|[年月日])"
    rf"|\b(?:utc|gmt|{CURRENCY_CODES})\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*(?=[-/. ,]+\d(?:\d|\w*,? \d))"
    r"|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,|^(?:us|[acr])\$",
    re.IGNORECASE,
)


def is_value(cell: str) -> bool:
    """Say roughly whether a cell is a number, a date or a time."""
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return True
    rest = _LETTERS_IN_VALUES.sub("", cell)
    return any(map(str.isdigit, rest)) and not any(map(str.isalpha, rest))


@dataclass(frozen=True)
class Expected:
    """What training suggests about a file: names in its header, and whether it has one."""

    names: Sequence[str] = ()
    header: bool = True


class Head:
    """The first rows of a file that are not blank, with their cells stripped."""

    def __init__(self, rows: Sequence[list[str]], gaps: Sequence[str]) -> None:
        self.rows = rows
        self.gaps = {*GAP_MARKERS, *map(str.lower, gaps)}
        self.width = usual_width(map(len, rows[1:] or rows))
        self.body = [row for row in rows[len(rows) // 2 :] if 2 * len(row) > self.width] or rows
        self.filled = median(map(_count_filled, self.body))
        self.value_columns = [at for at in range(self.width) if self._holds_values(at)]

    def find_start(self, header: bool | None, expected: Expected) -> tuple[int, bool]:
        """Return the table's first row, and whether it is a header."""
        if header is not False:
            names = set(map(fold, expected.names))
            matches = [len(names.intersection(map(fold, row))) for row in self.rows]
            if 2 * max(matches) > len(names):
                return matches.index(max(matches)), True
            found = self._find_words_above_values()
            if found is not None and (header or expected.header or self._is_all_words(found)):
                return found, True
        if header is None and not expected.header:
            header = False
        first = next((at for at, row in enumerate(self.rows) if not self._is_title(row)), 0)
        if header is None and not self.value_columns:
            first = self._skip_thin_rows(first)
        return first, self._is_unlike_the_rest(first) if header is None else header

    def is_units_row(self, at: int) -> bool:
        """Say whether the row under the header holds units, and no data."""
        if at + 1 >= len(self.rows) or any(map(is_value, self.rows[at])):
            return False
        row, words = self.rows[at], self._count_words(self.rows[at])
        if all(re.fullmatch(r":?-{3,}:?", cell) for cell in row if cell):
            return True  # The rule that Markdown and database shells draw.
        labels = [
            position
            for position, cell in enumerate(row)
            if position not in self.value_columns and cell.lower() not in self.gaps
        ]
        if any(row[position] in self._column(position, self.rows[at + 1 :]) for position in labels):
            return False
        if any(char.isdigit() for position in labels for char in row[position]):
            return False
        return words >= 2 or (words == 1 and all(row[position][0] in "([" for position in labels))

    def _column(self, position: int, rows: Sequence[list[str]]) -> list[str]:
        cells = (row[position] for row in rows if position < len(row))
        return [cell for cell in cells if cell.lower() not in self.gaps]

    def _holds_values(self, position: int) -> bool:
        cells = self._column(position, self.body[:15])
        return 2 * sum(map(is_value, cells)) > len(cells)

    def _count_words(self, row: list[str]) -> int:
        cells = (row[position] for position in self.value_columns if position < len(row))
        return sum(cell.lower() not in self.gaps and not is_value(cell) for cell in cells)

    def _is_all_words(self, at: int) -> bool:
        return self._count_words(self.rows[at]) == len(self.value_columns)

    def _is_title(self, row: list[str]) -> bool:
        first = next(filter(None, row))
        if first.startswith(("```", "sep=")) or (first[0] == "#" and len(row) < self.width):
            return True
        is_thin = _count_filled(row) == 1 < self.filled or 2 * len(row) < self.width
        return is_thin and not is_value(first)

    def _skip_thin_rows(self, first: int) -> int:
        fills = [_count_filled(row) for row in self.rows]
        return next((at for at in range(first, len(fills)) if fills[at] >= self.filled), first)

    def _find_words_above_values(self) -> int | None:
        widest = max(map(len, self.body))
        scores = {}
        for at, row in enumerate(self.rows):
            if self._count_words(row):
                if not self._is_title(row):
                    # A title split at spaces can be wider than the table. Of a row of group names
                    # or units and the header next to it, the header has more distinct cells.
                    scores[at] = (len(row) <= widest + 1, len(set(row[:widest]) - {""}))
            elif _count_filled(row) >= self.filled and not self._is_title(row):
                break
        return max(scores, key=scores.__getitem__, default=None)

    def _is_unlike_the_rest(self, at: int) -> bool:
        """Judge a first row that has no word above numbers."""
        row, rest = self.rows[at], self.rows[at + 1 :]
        if not self.value_columns:
            repeats = sum(cell in self._column(position, rest) for position, cell in enumerate(row))
            return 2 * repeats < len(row)
        # Names may be numbers too: years, or the 0, 1, 2 of a frame that had none.
        positions = [position for position in self.value_columns if position < len(row)]
        cells = [row[position] for position in positions if row[position]]
        if len(cells) < 2 or not rest or not all(re.fullmatch(r"\d{1,5}", cell) for cell in cells):
            return False
        start = int(cells[0])
        is_run = list(map(int, cells)) == list(range(start, start + len(cells)))
        if not is_run or not (1900 <= start <= 2100 or (start == 0 and len(cells) > 2)):
            return False
        alike = r"\d+" if start == 0 else r"(19|20)\d\d"
        below = [cell for position in positions for cell in self._column(position, rest)]
        if 2 * sum(bool(re.fullmatch(alike, cell)) for cell in below) < len(below):
            return True
        raise CredenetError(
            f"The first row ({', '.join(cells[:3])}, ...) could be column names or data. "
            "Settle it with --header or --no-header."
        )


def _count_filled(row: list[str]) -> int:
    return len(row) - row.count("")
