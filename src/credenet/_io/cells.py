"""Whole columns of text: what they hold, how they spell it, and their strict conversion."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

import polars as pl

from credenet._errors import CredenetError, Phrase, row_at
from credenet._io import dates
from credenet._io.names import quote, words
from credenet._io.numbers import (
    STATUS_LETTERS,
    UNIT_SIGN,
    is_gap,
    parse_elapsed,
    parse_numbers,
    sample,
    spread,
)
from credenet._io.options import reader_argument

Locate = Callable[[int], str | Phrase]
"""Describes a row for a message: by its position in memory, or by its line in a file."""

Content = Literal["numbers", "dates", "words"]

_CODE_NAME = re.compile(r"(.* )?(code|icd ?\d*|dx ?\d*|diag(nosis)?)( .*)?")
_LIMIT = r"^\s*(?:[<>]=?|[≤≥])\s*"


class Spelling(NamedTuple):
    """What a column of text holds, and the decimal mark or date order that its own cells prove.

    ``doubtful`` is a cell such as 1,234, which is a different number with either mark.
    """

    content: Content
    decimal: str | None = None
    doubtful: str | None = None
    day_first: bool | None = None


def find_spelling(text: pl.Series, content: Content | None = None) -> Spelling:
    """Look at a column, and guess its ``content`` unless that is given."""
    if content in (None, "numbers"):
        if plain := _as_plain_numbers(text):
            return plain
        numbers = _as_numbers(text)
        if content is None:
            content = guess_content(text, numbers.decimal or ".")
            content = "words" if content == "numbers" and _is_serial_code(text) else content
        if content == "numbers":
            return numbers
    if content == "dates":
        return Spelling("dates", day_first=dates.evident_order(text))
    return Spelling("words")


def _as_plain_numbers(text: pl.Series) -> Spelling | None:
    """Most columns are fractions with a point, or short whole numbers, and need no closer look."""
    some = spread(text)
    all_parse = some.cast(pl.Float64, strict=False).count() == some.count() > 0
    if not all_parse or _CODE_NAME.fullmatch(words(text.name)):
        return None
    # No thousands mark stands before one, two or four digits, or after a leading zero.
    if some.str.contains(r"^-?0\.|\.(?:\d\d?|\d{4,})$").any():
        return Spelling("numbers", ".")
    # Under five characters there is no room for a thousands mark, or for a code such as 01234.
    are_short = some.str.contains(r"^-?(?:0|[1-9]\d*)$").all() and (text.str.len_bytes() < 5).all()
    return Spelling("numbers") if are_short else None


def _as_numbers(text: pl.Series) -> Spelling:
    """The decimal mark is the one with which more of the cells are numbers."""
    some = sample(text)
    if some.str.contains(r"^\s*[-+]?\d+\s*$").all():
        # The sample may have missed a few fractions among whole numbers.
        some = sample(text.filter(text.cast(pl.Int64, strict=False).is_null()))
    if some.is_empty():
        return Spelling("numbers")
    with_point, with_comma = parse_numbers(some, "."), parse_numbers(some, ",")
    lead = with_point.count() - with_comma.count()
    decimal = None if lead == 0 else "." if lead > 0 else ","
    return Spelling("numbers", decimal, next(iter(some.filter(with_point != with_comma)), None))


def guess_content(text: pl.Series, decimal: str) -> Content:
    """Say what a column is meant to hold. A few stray cells do not change the answer."""
    cells = sample(text).str.strip_chars()
    if cells.is_empty():
        return "words"
    is_number = parse_numbers(cells, decimal).is_not_null()
    if cells.str.contains(STATUS_LETTERS).all():  # Then the letters are units or labels.
        return "words"
    if is_number.all():
        return "words" if _are_codes(cells) else "numbers"
    is_elapsed = parse_elapsed(cells).is_not_null()
    if _is_meant(cells, is_elapsed) and (parse_elapsed(text) >= 24 * 3600).any():
        return "numbers"
    if _is_meant(cells, is_number):
        return "numbers"
    if 2 * cells.str.contains(r"\d.*\d").sum() < len(cells):
        return "words"
    is_date = dates.parse_times(cells).is_not_null()
    for day_first in (True, False):
        is_date |= dates.parse_dates(cells, day_first).is_not_null()
    return "dates" if _is_meant(cells, is_date) else "words"


def _are_codes(cells: pl.Series) -> bool:
    """Whether the zeros of numbers mean something: in postcodes, or where 063 is not 0063."""
    padded = cells.filter(cells.str.contains(r"^0\d+$"))
    are_long = len(padded) > 0 and cells.str.contains(r"^\d{5,}$").all()
    if are_long and cells.str.len_bytes().n_unique() == 1:
        return True
    is_named = bool(_CODE_NAME.fullmatch(words(cells.name)))
    if not is_named and not (len(padded) and cells.str.contains(r"^\d+$").all()):
        return False
    spellings = cells.unique()
    do_collide = spellings.cast(pl.Float64, strict=False).drop_nulls().is_duplicated().any()
    # Hours and months are padded by some hands and not by others.
    return (is_named and len(padded) > 0) or (
        do_collide and (is_named or (padded.str.len_bytes() > 2).any())
    )


def _is_serial_code(text: pl.Series) -> bool:
    """Recognise long, nearly unique whole numbers that share a prefix despite differing lengths.

    A measurement that spans a factor of ten starts with all sorts of digits. Codes do not.
    """
    cells = sample(text)
    return bool(
        len(cells) >= 50
        and cells.str.contains(r"^\d{6,}$").all()
        and cells.n_unique() >= 0.9 * len(cells)
        and cells.str.head(1).unique_counts().to_numpy().max() >= 0.95 * len(cells)
        and cells.str.len_bytes().unique_counts().to_numpy().max() <= 0.95 * len(cells)
    )


def _is_meant(cells: pl.Series, fits: pl.Series) -> bool:
    good, strays = cells.filter(fits), cells.filter(~fits)
    if strays.is_empty():
        return True
    if good.is_empty():
        return False
    is_varied = good.n_unique() > 10
    if strays.str.contains(r"^[<>≤≥~]=?\s*-?[.,]?\d").all() and (is_varied or len(strays) < 3):
        return True  # Readings beyond an instrument's range.
    if not is_varied and len(strays) >= 3 * strays.n_unique():
        return False  # A short scale with a regular extra answer, such as 0, 1, 2, 3+.
    if len(strays) == 1 or (is_varied and strays.n_unique() <= 2):
        return len(good) > len(strays)
    return len(good) >= 0.8 * len(cells)


def to_numbers(text: pl.Series, decimal: str, locate: Locate = row_at) -> pl.Series:
    """Convert to Float64, and name the first cell that is neither a number nor a gap."""
    if decimal == ".":
        plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() == text.null_count():
            return plain.fill_nan(None) if plain.is_nan().any() else plain
    numbers = parse_numbers(text, decimal)
    if not numbers.count():
        numbers = parse_elapsed(text)
    _refuse_strays(text, numbers, "a number", locate)
    _refuse_mixed_units(text, numbers, locate)
    return numbers


def is_failure(text: pl.Series) -> pl.Series:
    """Mark the cells that say, in the place of a result, that the experiment gave none."""
    return text.str.contains(r"(?i)^\s*fail(?:ed|ure)?\s*$").fill_null(False)


def is_censored(column: pl.Series) -> bool:
    """Say whether text is measurements with limits among them, and not labels such as <30."""
    has_limits = column.dtype == pl.String and column.str.contains(_LIMIT).any()
    return has_limits and find_spelling(column).content == "numbers"


def split_censored(
    text: pl.Series, decimal: str | None = None, locate: Locate = row_at
) -> tuple[pl.Series, pl.Series]:
    """Split cells into numbers and signs: -1 for a truth below the number, +1 above, else 0.

    >>> values, signs = split_censored(pl.Series(["<0,6", "2", "> 1,5", "≤2", "NA"]))
    >>> values.to_list(), signs.to_list()
    ([0.6, 2.0, 1.5, 2.0, None], [-1, 0, 1, -1, 0])
    """
    text = text.cast(pl.String)
    bare = text.str.replace(_LIMIT, "")
    decimal = decimal or _as_numbers(bare).decimal or "."
    # A limit without a number is left whole, for the error to show.
    bare = bare.zip_with(parse_numbers(bare, decimal).is_not_null(), text)
    below, above = (text.str.contains(rf"^\s*[{s}]").cast(pl.Int8) for s in ("<≤", ">≥"))
    return to_numbers(bare, decimal, locate), (above - below).fill_null(0)


def to_dates(text: pl.Series, day_first: bool | None, locate: Locate = row_at) -> pl.Series:
    """Convert to dates or times, and name the first cell that is neither one nor a gap."""
    parsed = dates.parse_dates(text, day_first is not False)
    if parsed.null_count() > text.null_count():
        # A few times of day such as 10.10.10 also pass for dates.
        parsed = max(parsed, dates.parse_times(text), key=pl.Series.count)
    if day_first is None and parsed.dtype != pl.Time:
        dates.require_no_ambiguity(text)
    _refuse_strays(text, parsed, "a date", locate)
    return parsed


def _refuse_strays(text: pl.Series, parsed: pl.Series, what: str, locate: Locate) -> None:
    if parsed.null_count() == text.null_count():
        return
    failed = parsed.is_null().arg_true()
    strays = failed.filter(~is_gap(text.gather(failed)))
    if strays.is_empty():
        return
    cell = text[strays[0]]
    others = f" Nor are {len(strays) - 1} more of its cells." if len(strays) > 1 else ""
    holds = f"Column {quote(text.name)} holds {quote(cell)} in "
    fault = (holds, locate(strays[0]), f", which is not {what}.{others} ")
    if what == "a number" and any(parse_numbers(pl.Series([cell]), m).count() for m in ".,"):
        advice = "Its decimal mark differs from the rest: correct the cell, or set "
        raise CredenetError(*fault, advice, reader_argument("decimal"), ".")
    otherwise = Phrase(
        f"make it a gap (None, or read_table's missing={cell[:60]!r}), or drop the column or make "
        "it categorical",
        f"count it as a gap with --missing={quote(cell)}, or use --categorical or --drop on the "
        "column",
    )
    raise CredenetError(*fault, "Correct the cell, ", otherwise, " when fitting.")


def _refuse_mixed_units(text: pl.Series, numbers: pl.Series, locate: Locate) -> None:
    """Dropping the signs is sound only if they agree: 45% beside 0.45 or $5 beside €5 is not."""
    if not text.str.contains(UNIT_SIGN).any():
        return
    rows = (numbers != 0).arg_true()
    signs = text.gather(rows).str.extract(UNIT_SIGN, 0)
    if (signs == "%").any():
        signs = signs.fill_null("")
    rows, signs = rows.filter(signs.is_not_null()), signs.drop_nulls()
    if signs.n_unique() > 1:
        first, other = rows.gather(signs.arg_unique().head(2))
        raise CredenetError(
            f"Column {quote(text.name)} mixes units: {quote(text[first])} in ",
            *(locate(first), f" and {quote(text[other])} in ", locate(other)),
            ". Convert them to one unit.",
        )


def infinity_error(name: str, place: str | Phrase) -> CredenetError:
    fault = f"Column {quote(name)} holds infinity in "
    return CredenetError(fault, place, ". Replace it with a finite number or a gap.")
