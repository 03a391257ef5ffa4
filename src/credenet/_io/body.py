"""Finding the table among a file's rows, from its body outwards.

The body is a run of rows with one shape, in which each column steadily holds values (numbers and
dates) or words. The rows just above it that put words over its values are the names and whatever
stands under them, such as units. All before those is preamble, and what follows the body and does
not fit it is a footer.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from credenet._arrays import BoolArray
from credenet._errors import CredenetError, Phrase
from credenet._io.grid import Grid
from credenet._io.names import fold
from credenet._io.numbers import CURRENCY_CODES, STATUS_LETTERS, is_gap
from credenet._io.options import ReadOptions

_GAP, _VALUE, _WORD = range(3)
_MOST_ROWS, _MOST_COLUMNS = 5000, 64
# A longer run is no likelier to be the body, or a long list of settings would win.
_CONVINCING_RUN = 10
_MOST_HEADER_ROWS = 8
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_LETTERS_IN_VALUES = (
    rf"(?i)\b(?:utc|gmt|{CURRENCY_CODES})\b|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,|^(?:us|[acr])\$"
    rf"|\d(?:[det][-+]?\d|z$|(?:st|nd|rd|th)\b| ?[ap]m\b|[年月日]|[-/. ]*(?:{_MONTH})[a-z]*)"
    rf"|^(?:{_MONTH})[a-z]*[-/. ]+(?:\d\d?\w*[-/, ]+\d|\d{{4}}$)"
    rf"|^[-+]?inf(?:inity)?$|\d{STATUS_LETTERS}"
)
_UNIT = re.compile(
    r"[\[(].*[\])]|.*[/%°^].*|-+|[pnuµμmckMG]?(m|g|s|l|L|A|V|W|N|J|K|Pa|Hz|mol|bar|ohm)\d?"
    r"|(?i:deg.*|h|hrs?|min|sec|days?|yrs?|pp[mb]|a\.?u\.?|rpm|ft|in|cfs)"
)


class TopRows:
    """The first rows of a grid that are not blank, and the body's shape as they show it.

    ``rows`` has their positions in the grid, and ``at`` is always a position among them. ``kinds``
    marks each cell as a gap, a value or a word. The body has ``width`` cells in a row, of which
    ``n_filled`` are usually filled, and ``holds_values`` marks its columns of values.
    """

    def __init__(self, grid: Grid, gaps: Sequence[str]) -> None:
        self.grid, self.gaps = grid, gaps
        self.rows = np.flatnonzero(~grid.is_blank())[:_MOST_ROWS]
        if not len(self.rows):
            raise CredenetError("The file is empty. Check that the table was saved in full.")
        self.kinds, self.widths = self._kinds_of(grid, self.rows), grid.widths[self.rows]
        self.runs = self._find_runs()
        self.body: slice = max(reversed(self.runs), key=self._weight)
        self.width = int(self.widths[self.body.start])
        self.holds_values = self._value_columns(self.body)
        self.n_filled = float(np.median(np.sum(self.kinds[self.body] != _GAP, axis=1)))

    def cells(self, at: int) -> list[str]:
        return self.grid.row(int(self.rows[at]))

    def find_start(self, options: ReadOptions) -> tuple[int | None, int]:
        """Positions in the grid: of the names, if there are any, and of the first row of data."""
        line, skip = options.header_line, options.skip
        if line and self.grid.lines[self.rows[0]] != line:
            raise CredenetError(f"Line {line} is empty. Give the line with the names.")
        if line and skip is not None:
            return 0, int(np.searchsorted(self.grid.lines, line + skip + 1))
        first = self._first_of_the_body()
        if options.header is False:
            return None, int(self.rows[first]) if skip is None else 0
        names = 0 if line or skip is not None else self._find_names(first, options)
        if names is None:
            return None, int(self.rows[first])
        # The data start sooner than the body if a row under the names could be data.
        between = range(names + 1, max(first, names + 1))
        first = next((at for at in between if self._may_be_data(at, first)), between.stop)
        data = self.rows[first] if first < len(self.rows) else self.rows[-1] + 1
        return int(self.rows[names]), int(data)

    def fit_the_body(self, grid: Grid, rows: Sequence[int]) -> BoolArray:
        """Which rows of a grid have values where the body has, or else are as full as its rows."""
        kinds = self._kinds_of(grid, np.array(rows))[:, : len(self.holds_values)]
        over_values = kinds[:, self.holds_values[: kinds.shape[1]]]
        n_values, n_words = (np.sum(over_values == kind, axis=1) for kind in (_VALUE, _WORD))
        is_full = np.sum(kinds != _GAP, axis=1) >= max(self.n_filled / 2, min(self.width, 2))
        return np.asarray((n_values > n_words) | ((n_values == n_words) & is_full))

    def _kinds_of(self, grid: Grid, rows: np.ndarray) -> np.ndarray:
        columns = grid.cells[:, :_MOST_COLUMNS][rows].get_columns()
        cells = pl.concat(columns).str.strip_chars()
        bare = cells.str.replace_all(_LETTERS_IN_VALUES, "0")
        is_value = (bare.str.contains(r"\d") & ~bare.str.contains(r"[\p{L}#]")).fill_null(False)
        is_absent = is_gap(cells) | cells.is_in(list(self.gaps)).fill_null(True)
        return np.select([is_absent, is_value], [_GAP, _VALUE], _WORD).reshape(len(columns), -1).T

    def _find_runs(self) -> list[slice]:
        """Neighbours are alike if they are as wide, and agree on values more than they clash."""
        above, below = self.kinds[:-1], self.kinds[1:]
        shared = np.sum((above == _VALUE) & (below == _VALUE), axis=1)
        clashes = np.sum((above != below) & (above != _GAP) & (below != _GAP), axis=1)
        is_alike = (self.widths[:-1] == self.widths[1:]) & (shared >= clashes)
        is_thin = 2 * np.sum(self.kinds != _GAP, axis=1) <= np.sum(self.kinds[-1] != _GAP)
        is_alike &= (shared > 0) | (is_thin[:-1] == is_thin[1:])
        edges = [0, *(np.flatnonzero(~is_alike) + 1).tolist(), len(self.rows)]
        return [slice(*ends) for ends in pairwise(edges)]

    def _weight(self, run: slice) -> float:
        """Values count for most. Of equal runs the last is taken, since a preamble comes first."""
        if self._is_remark(run.start) and self._is_remark(run.stop - 1):
            return 0.0
        kinds = self.kinds[run]
        size = np.mean(np.sum((kinds == _VALUE) + 0.3 * (kinds != _GAP), axis=1))
        return float(min(len(kinds) - 0.5, _CONVINCING_RUN) * size**2)

    def _value_columns(self, run: slice) -> BoolArray:
        n_values, n_words = (np.sum(self.kinds[run] == kind, axis=0) for kind in (_VALUE, _WORD))
        return np.asarray(n_values > n_words)

    def _first_of_the_body(self) -> int:
        if not self.holds_values.any():
            return next((at for at in range(len(self.rows)) if self._is_full(at)), 0)
        first = self._earliest_run().start
        while first and self._is_data(first - 1):
            first -= 1
        return int(first)

    def _earliest_run(self) -> slice:
        """A faulty row cuts the body in two. The first part is told from settings by its header."""
        for run in self.runs:
            has_the_shape = self.widths[run.start] == self.width and not self._is_remark(run.start)
            if has_the_shape and np.all(self._value_columns(run) >= self.holds_values):
                is_headed = any(map(self._is_heading, range(run.start)))
                is_long = self.holds_values.sum() > 1 and run.stop - run.start > 2
                if is_headed or is_long or run == self.body:
                    return run
        return self.body

    def _count(self, at: int, kind: int) -> int:
        return int(np.sum(self.kinds[at, self.holds_values] == kind))

    def _is_remark(self, at: int) -> bool:
        return is_remark(self.grid.cells[int(self.rows[at]), 0] or "")

    def _is_full(self, at: int) -> bool:
        """Whether the row spans the table, as a title does not."""
        n_cells = len([cell for cell in self.cells(at) if cell])
        least = self.n_filled
        if self.holds_values.any():
            least = max(least / 2, min(least, 2))
        return bool(n_cells >= least) and not (self._is_remark(at) and self.widths[at] < self.width)

    def _is_data(self, at: int) -> bool:
        is_near = self.rows[at + 1] - self.rows[at] == 1 or self.widths[at] == self.width
        is_wide_enough = self._is_full(at) or self.widths[at] == self.width
        has_values = self._count(at, _VALUE) > 0 and not self._count(at, _WORD)
        return bool(is_near and has_values and is_wide_enough and not self._is_remark(at))

    def _is_heading(self, at: int) -> bool:
        is_too_wide = self.widths[at] > self.width + 1
        return self._count(at, _WORD) > 0 and self._is_full(at) and not is_too_wide

    def _may_be_data(self, at: int, first: int) -> bool:
        """A row with a faulty cell must reach the error that names it, and not pass for units."""
        cells = self.cells(at)
        if self._is_remark(at) or all(re.fullmatch(r":?-{3,}:?|", cell) for cell in cells):
            return False
        if np.all(self.kinds[at] == _GAP):  # Such as dashes for "no unit".
            return False
        support = self._count(at, _VALUE) - self._count(at, _WORD)
        for position in np.flatnonzero((self.kinds[at] == _WORD) & ~self.holds_values).tolist():
            labels = self.grid.cells[:, position].gather(self.rows[first:]).str.strip_chars()
            is_varied = 2 * labels.n_unique() > len(labels) and not _UNIT.fullmatch(cells[position])
            support += 2 if cells[position] in labels else 1 if is_varied else -1
        return support > 0 or (
            support == 0 and self._count(at, _WORD) <= max(self._count(at, _VALUE), 1)
        )

    def _find_names(self, first: int, options: ReadOptions) -> int | None:
        """The row that names a model's inputs, or else the best heading above the body."""
        wanted = set(map(fold, options.inputs or ()))
        near = range(max(first - _MOST_HEADER_ROWS, 0), min(first + 2, len(self.rows)))
        matches = {at: len(wanted.intersection(map(fold, self.cells(at)))) for at in near}
        if 2 * max(matches.values()) > len(wanted):
            return max(matches, key=matches.__getitem__)
        headings = self._headings(first)
        if options.header is None and not options.training.header:
            n_values = self.holds_values.sum()
            return next((at for at in headings if self._count(at, _WORD) == n_values), None)
        if headings:
            return self._choose_among(headings)
        return first if options.header or self._is_unlike_the_rest(first) else None

    def _headings(self, first: int) -> list[int]:
        """The rows that could be the names, back to the first break or setting above one."""
        found: list[int] = []
        for at in range(first, -1, -1):
            is_apart = bool(found) and self.rows[at + 1] - self.rows[at] > 1
            if is_apart or len(found) == _MOST_HEADER_ROWS:
                break
            if self._is_heading(at):
                found.insert(0, at)
        return found

    def _choose_among(self, headings: list[int]) -> int:
        """Names are distinct words, and no units. They come before questions and keys.

        A title or a setting is as wide as a table only if that has two columns or is split at
        spaces. Then the row nearest to the body is the safer choice.
        """

        def merit(at: int) -> tuple[bool, bool, int]:
            cells = [cell for cell in self.cells(at) if cell]
            are_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)
            is_remark = self._is_remark(at) and self.widths[at] == self.width
            n_distinct = len(set(cells)) - self._count(at, _VALUE) / 2
            is_units_row = are_units and at > headings[0]
            return not is_units_row, not is_remark, min(int(n_distinct), self.width)

        is_prose = self.grid.is_split_at_spaces or self.width == 2
        return max(reversed(headings) if is_prose else headings, key=merit)

    def _is_unlike_the_rest(self, at: int) -> bool:
        """Judge a first row that has no word above values."""
        row, rest = self.cells(at), self.grid.cells[self.rows[at + 1 : at + 80]]
        if not self.holds_values.any():
            repeats = sum(
                cell in rest[:, i].str.strip_chars() for i, cell in enumerate(row[:_MOST_COLUMNS])
            )
            return 2 * repeats < len(row[:_MOST_COLUMNS])
        # Names may be numbers too: years, or the 0, 1, 2 of a frame that had none.
        positions = [
            i for i in np.flatnonzero(self.holds_values).tolist() if i < len(row) and row[i]
        ]
        cells = [row[position] for position in positions]
        if len(cells) < 2 or not rest.height or not all(re.fullmatch(r"\d{1,5}", c) for c in cells):
            return False
        start = int(cells[0])
        is_run = list(map(int, cells)) == list(range(start, start + len(cells)))
        if not is_run or not (1900 <= start <= 2100 or (start == 0 and len(cells) > 2)):
            return False
        below = pl.concat(rest[:, positions].get_columns()).drop_nulls().str.strip_chars()
        if 2 * below.str.contains(r"^\d+$" if start == 0 else r"^(19|20)\d\d$").sum() < len(below):
            return True
        raise CredenetError(
            f"The first row ({', '.join(cells[:3])}, ...) could be column names or data. Settle it "
            "with ",
            Phrase("header=True or header=False.", "--header or --no-header."),
        )


def is_remark(first_cell: str) -> bool:
    """Whether a line is marked as no data, which #N/A and #12 are not."""
    return bool(re.match(r"#(?:$|[\s#])|#[^/!?]*[^/!?\d]$|//|```|sep=", first_cell.lstrip()))
