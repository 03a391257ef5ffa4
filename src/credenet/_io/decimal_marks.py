"""Whether a file writes decimal points or decimal commas."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from credenet._errors import CredenetError, Phrase
from credenet._io.cells import CODE_NAME
from credenet._io.names import quote, words
from credenet._io.numbers import SAMPLE_SIZE, parse_numbers, sample
from credenet._io.options import Conventions, Dialect, ReadOptions


@dataclass(frozen=True)
class Marks:
    """The decimal mark that a column's cells prove, and a cell such as 1,234 that suits both."""

    evident: str | None
    doubtful: str | None

    @classmethod
    def of(cls, text: pl.Series) -> Self:
        some = sample(text)
        if some.str.contains(r"^\s*[-+]?\d+\s*$").all():
            # The sample may have missed a few fractions among whole numbers.
            some = sample(text.filter(text.cast(pl.Int64, strict=False).is_null()))
        if some.is_empty():
            return cls(None, None)
        with_point, with_comma = parse_numbers(some, "."), parse_numbers(some, ",")
        lead = with_point.count() - with_comma.count()
        doubtful = some.filter(with_point != with_comma)
        evident = None if lead == 0 else "." if lead > 0 else ","
        return cls(evident, doubtful[0] if len(doubtful) else None)


def choose_decimal(
    text: pl.Series,
    marks: Marks,
    options: ReadOptions,
    dialect: Dialect,
    training: Conventions | None,
) -> str:
    if decimal := options.decimal or marks.evident or dialect.decimal:
        return decimal
    if training and training.decimal and training.separator == dialect.separator:
        return training.decimal
    # Semicolons are the sign of a country that writes decimal commas, and commas of one that
    # does not. A point is otherwise the decimal mark far more often than not.
    cell = marks.doubtful
    if cell is None or dialect.separator == "," or ("." in cell and dialect.separator != ";"):
        return "."
    raise CredenetError(
        f"In column {quote(text.name)}, {quote(cell)} could have a decimal mark or a thousands "
        "mark. Settle it with ",
        Phrase('decimal="." or decimal=",".', "--decimal=. or --decimal=,"),
    )


def find_plain_columns(texts: list[pl.Series]) -> dict[str, Marks]:
    """Find the columns that are beyond doubt: short whole numbers, or fractions with a point.

    This looks at all columns at once, which for a wide table is far quicker than one by one.
    """
    if not texts:
        return {}
    frame = pl.DataFrame({str(position): text for position, text in enumerate(texts)})
    spread, cell = frame[:: max(1, frame.height // SAMPLE_SIZE)], pl.all()
    # No thousands mark stands before one, two or four digits, or after a leading zero.
    proves_point = cell.str.contains(r"^-?0\.|\.(?:\d\d?|\d{4,})$").any()
    all_parse = cell.cast(pl.Float64, strict=False).null_count() == cell.null_count()
    are_fractions = spread.select(proves_point & all_parse).row(0)
    are_whole = spread.select(
        cell.str.contains(r"^-?(?:0|[1-9]\d*)$").all() & (cell.count() > 0)
    ).row(0)
    # Under five characters there is no room for a thousands mark, or for a code such as 01234.
    are_short = [
        is_whole and (text.str.len_bytes() < 5).all()
        for text, is_whole in zip(texts, are_whole, strict=True)
    ]
    verdicts = zip(texts, are_fractions, are_short, strict=True)
    return {
        text.name: Marks("." if is_fraction else None, None)
        for text, is_fraction, is_short in verdicts
        if (is_fraction or is_short) and not CODE_NAME.fullmatch(words(text.name))
    }
