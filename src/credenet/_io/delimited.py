"""Delimited text: finding the separator, and splitting the lines into cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from credenet._arrays import IntArray
from credenet._errors import CredenetError
from credenet._io import limits
from credenet._io.body import TopRows
from credenet._io.grid import Grid
from credenet._io.names import quote
from credenet._io.options import reader_argument
from credenet._io.sources import FORMULA_START

WHITESPACE = "whitespace"
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_NAMES |= dict.fromkeys(("space", "spaces", " ", "\\s+"), WHITESPACE)
_NUMBER = r"[-+]?(?:\d{1,3}(?:[.,\xa0]\d{3})+|\d+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_SAMPLED_LINES = 200
# A line of its own, after which nothing is open. A quotation that is never closed swallows it.
_END = "\x1a"
_SEPARATOR = reader_argument("separator")


def choose_separator(text: str, given: str | None) -> str:
    """One character, or ``WHITESPACE`` for any run of spaces and tabs: what gives the best body."""
    if given is not None:
        separator = _NAMES.get(given.lower(), given)
        if separator != WHITESPACE and not re.fullmatch(r"[\t\x1f!#-~]", separator):
            fault = f"Cannot split on {quote(given)}. Give "
            raise CredenetError(fault, _SEPARATOR, " one character, tab or space.")
        return separator
    if hint := re.match(r'"?sep=([,;|\t])"?\n', text):
        return hint[1]
    # The last lines of the sample are past any preamble.
    lines = list(io.StringIO(text[: text.rfind("\n", 0, 2**18) + 1 or None]))
    start = max(len(lines) - _SAMPLED_LINES, 0)
    is_open = np.cumsum([0, *(line.count('"') for line in lines)]) % 2  # within a quotation
    stop = len(lines) - int(is_open[:-20:-1].argmin())
    sample = "".join(lines[start + int(is_open[start : start + 20].argmin()) : stop or None])
    first, *rest = [line.strip() for line in sample.split("\n") if line.strip()] or [""]
    if not re.search(r"[,;|\t]", first) and all(re.fullmatch(_NUMBER, line) for line in rest):
        return ";" if "," in sample else ","  # One column, perhaps with decimal commas.
    # The comma comes last, and so loses ties, because it also turns up inside numbers.
    scores = {mark: _regularity(sample, mark) for mark in ("\t", ";", "|", WHITESPACE, ",")}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _regularity(sample: str, separator: str) -> int:
    """How many lines split into as many cells as the body's do, if that is a credible split."""
    if not re.search(r"[ \t]" if separator == WHITESPACE else re.escape(separator), sample):
        return 0
    try:
        top = TopRows(_split(_prepared(sample, separator), separator, 1)[0], ())
    except CredenetError:
        return 0
    regular = np.flatnonzero(top.widths == top.width).tolist()
    n_after = len(top.rows) - 1 - regular[-1]
    if separator == WHITESPACE:
        # Words have spaces too, so ask for numbers, and for no sign of another separator. That is
        # judged on the later lines, since a title may happen to have as many words as they have.
        later = regular[len(regular) // 2 :][-20:]
        n_marked = sum(
            not (re.fullmatch(_NUMBER, cell) or f'"{cell}"' in sample)
            for row in later
            for cell in top.cells(row)
            if re.search("[,;|]", cell)
        )
        are_titles = n_after >= len(regular) and top.widths[-1] == 1
        if are_titles or not top.holds_values.any() or n_marked >= 0.75 * len(later):
            return 0
    # A preamble may be regular too, but the body comes last.
    return len(regular) if top.width > 1 and n_after < max(len(regular), 3) else 0


def split(chunks: Iterable[str], separator: str) -> Iterator[Grid]:
    """Split pieces of text, each of which ends with a line, into cells."""
    line, rest = 1, ""
    for chunk in chunks:
        grid, rest = _split(rest + _prepared(chunk, separator), separator, line)
        _refuse_swallowed_rows(grid, " " if separator == WHITESPACE else separator)
        grid.refuse_long_cells()
        line = grid.next_line
        if len(grid.lines):
            yield grid
    if rest:
        raise _open_quotation(line)


def _prepared(text: str, separator: str) -> str:
    """Reduce the spaces between cells, of which the parser knows nothing, to plain separators."""
    if separator == WHITESPACE:
        spaced = pl.Series([text]).str.replace_all("\n", " \n", literal=True)
        spaced = spaced.str.replace_all(r'((?:"[^"\n]*"|[^ \t\n])+)[ \t]+', "$1 ")
        return str(spaced.str.replace_all(r"(?m)^[ \t]+| $", "").item())
    if ' "' in text:  # In `a, "b, c"` the quotes count only without the space before them.
        return re.sub(f'({re.escape(separator)}) +"(?!")', r'\1"', text)
    return text


def _split(text: str, separator: str, line: int) -> tuple[Grid, str]:
    """The whole rows of a text that starts on ``line``, and what an open quotation leaves over."""
    mark = " " if separator == WHITESPACE else separator
    cells, widths, lines = _parse(text + _END, mark, line)
    limits.check_size(widths.max())
    rest = "" if cells[-1] == _END else text.split("\n", int(lines[-1]) - line)[-1]
    widths, firsts = widths[:-1], (np.cumsum(widths) - widths)[:-1]
    if "'" in text:  # Undoes what writing does to keep text from being run as a formula.
        cells = cells.str.replace(rf"^( *)'({FORMULA_START})", "$1$2")
    # A short row takes its missing cells from the null at the end.
    cells = cells.replace("", None).extend_constant(None, 1).rechunk()
    columns = {
        str(at): cells.gather(np.where(at < widths, firsts + at, len(cells) - 1))
        for at in range(widths.max(initial=1))
    }
    starts_quoted = 2 * text.count('\n"', 0, 2**14) > text.count("\n", 0, 2**14)
    frame = pl.DataFrame(columns)
    return Grid(frame, lines[:-1], widths, int(lines[-1]), starts_quoted, mark == " "), rest


def _parse(text: str, mark: str, line: int) -> tuple[pl.Series, IntArray, IntArray]:
    """All the cells in one series, how many each row has, and the line on which it starts.

    Polars' own reader wants rows of one width, and takes the mark in ``5" pipe`` for a quotation.
    """
    if '"' not in text:  # Then every mark separates, and splitting is several times as quick.
        rows = pl.Series(text.split("\n")).str.split(mark)
        return rows.explode(), rows.list.len().cast(int).to_numpy(), line + np.arange(len(rows))
    reader = csv.reader(io.StringIO(text), delimiter=mark)
    cells, widths, lines = [], [], [line]
    try:
        for row in reader:
            cells += row or [""]
            widths.append(len(row) or 1)
            lines.append(line + reader.line_num)
    except csv.Error as error:
        raise limits.long_cell_error(lines[-1]) from error
    return pl.Series(cells, dtype=pl.String), np.array(widths), np.array(lines[:-1])


def _refuse_swallowed_rows(grid: Grid, mark: str) -> None:
    """Two stray quotation marks make one cell of the rows between them, separators and all."""
    long_rows = np.flatnonzero(np.diff(grid.lines, append=grid.next_line) > 1)
    spans = grid.cells[long_rows].select(
        pl.all().str.count_matches(mark, literal=True).cast(pl.Int64)
        / pl.all().str.count_matches("\n", literal=True)
    )
    n_marks = grid.widths[long_rows, None] - 1
    for row in long_rows[((spans.to_numpy() == n_marks) & (n_marks > 1)).any(axis=1)][:1]:
        raise _open_quotation(int(grid.lines[row]))


def _open_quotation(line: int) -> CredenetError:
    fault = f"Line {line} opens a quotation mark that is not closed properly. "
    return CredenetError(fault, "Close or remove it, or check ", _SEPARATOR, ".")
