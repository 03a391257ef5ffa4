"""Giving a file's columns their types, with evidence pooled across the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import polars as pl

from credenet._errors import CredenetError
from credenet._io import cells, dates
from credenet._io.cells import Content
from credenet._io.decimal_marks import Marks, choose_decimal, find_plain_columns
from credenet._io.kinds import is_serial_code
from credenet._io.layout import Layout
from credenet._io.numbers import is_gap, parse_numbers
from credenet._io.options import Conventions, Dialect, ReadOptions
from credenet._io.sources import as_series

T = TypeVar("T")

# Nobody calls a category by one of these.
_GAPS_AMONG_WORDS = ("", "?", "#N/A", "\\N", "<NA>", "NaN", "nan", "NULL")
_REGION_CODE = r"^(?:[A-Z]{2,3}|EMEA|APAC|LATAM)$|(?i:^(?:europe|asia|africa)$)"


def convert(
    layout: Layout,
    dialect: Dialect,
    options: ReadOptions,
    contents: Mapping[str, Content],
    training: Conventions | None = None,
    targets: Sequence[str] | None = (),
) -> tuple[pl.DataFrame, Dialect]:
    """Type the columns, guessing at those that ``contents`` does not list.

    Returns them with the dialect, to which the decimal mark and date order have been added.
    """
    markers = [str(marker).strip() for marker in options.missing]
    columns = [_blank_out(as_series(column, column.name), markers) for column in layout.cells]
    may_be_results = {*(layout.cells.columns if targets is None else targets)}
    may_be_results -= {name for name in contents if contents[name] == "words"}
    columns = [_without_failures(c) if c.name in may_be_results else c for c in columns]
    texts = [column for column in columns if column.dtype == pl.String]
    marks = find_plain_columns(texts)
    found: dict[str, Content] = {name: contents.get(name, "numbers") for name in marks}
    for text in texts:
        if text.name not in marks:
            marks[text.name] = Marks.of(text)
            found[text.name] = contents.get(text.name) or _guess(text, marks[text.name])

    shown = {marks[name].evident for name in found if found[name] == "numbers"}
    dialect = replace(dialect, decimal=options.decimal or _sole(shown))
    orders = {text.name: dates.evident_order(text) for text in texts if found[text.name] == "dates"}
    day_first = _first_given(
        options.day_first, _sole(set(orders.values())), training.day_first if training else None
    )

    typed = {column.name: column for column in columns}
    for text in texts:
        if found[text.name] == "numbers":
            if (
                layout.true_fractions is not None
                and text.is_in(layout.true_fractions.implode()).any()
            ):
                decimal = "."
            else:
                decimal = choose_decimal(text, marks[text.name], options, dialect, training)
            typed[text.name] = _to_numbers(text, decimal, layout, targets)
        elif found[text.name] == "dates":
            order = _first_given(options.day_first, orders[text.name], day_first)
            typed[text.name] = cells.to_dates(text, order, layout.locate)

    with_gaps = (text for text in texts if found[text.name] != "words")
    na_is_gap = any(
        typed[t.name].null_count() > t.null_count() and (t == "NA").any() for t in with_gaps
    )
    for name, column in typed.items():
        if column.dtype.is_numeric():
            typed[name] = _tidy_numbers(column, markers, name in found)
            if name not in options.unbounded:
                for row in typed[name].is_infinite().arg_true().head(1):
                    raise cells.infinity_error(name, layout.locate(row))
        elif column.dtype == pl.String and found[name] == "words":
            # In a file to predict, the schema knows whether NA was a category in training.
            typed[name] = _tidy_words(column, na_is_gap, trust_labels=training is not None)
    return pl.DataFrame(typed), replace(dialect, day_first=day_first)


def _to_numbers(
    text: pl.Series, decimal: str, layout: Layout, targets: Sequence[str] | None
) -> pl.Series:
    """A target with limits such as <0.6 stays text, in one spelling."""
    try:
        return cells.to_numbers(text, decimal, layout.locate)
    except CredenetError:
        # Where any column may become the target, one limit is a stray cell and more are meant.
        n_limits = text.str.contains_any(list("<>≤≥")).sum()
        if n_limits < 2 if targets is None else not (n_limits and text.name in targets):
            raise
    values, signs = cells.split_censored(text, decimal, layout.locate)
    return signs.replace_strict({-1: "<", 0: "", 1: ">"}) + values.cast(pl.String)


def _without_failures(text: pl.Series) -> pl.Series:
    """Among numbers, a failed experiment is a gap. Beside "passed", it is a class."""
    if text.dtype != pl.String or not (has_failed := cells.is_failure(text)).any():
        return text
    rest = text.clone().scatter(has_failed.arg_true(), None)
    return rest if cells.guess_content(rest, cells.likely_decimal(rest)) == "numbers" else text


def _guess(text: pl.Series, marks: Marks) -> Content:
    content = cells.guess_content(text, marks.evident or ".")
    return "words" if content == "numbers" and is_serial_code(text) else content


def _sole(evidence: set[T | None]) -> T | None:
    shown = evidence - {None}
    return shown.pop() if len(shown) == 1 else None


def _first_given(*choices: bool | None) -> bool | None:
    return next((choice for choice in choices if choice is not None), None)


def _blank_out(column: pl.Series, markers: Sequence[str]) -> pl.Series:
    if not markers or column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    is_marker = column.cast(pl.String).str.strip_chars().is_in(markers)
    return column.clone().scatter(is_marker.arg_true(), None)


def _tidy_numbers(numbers: pl.Series, markers: Sequence[str], was_text: bool) -> pl.Series:
    if markers:
        # By value, so that -200 also covers -200.0 and -200,0.
        values = parse_numbers(pl.Series(markers).str.replace(",", ".")).drop_nulls()
        is_marker = numbers.cast(pl.Float64).is_in(values.to_list())
        numbers = numbers.clone().scatter(is_marker.arg_true(), None)
    if not numbers.dtype.is_float():
        return numbers
    # A look at the first few spares most columns the full check.
    is_whole = was_text and _are_whole(numbers.head(100)) and _are_whole(numbers)
    return numbers.cast(pl.Int64) if is_whole else numbers


def _are_whole(numbers: pl.Series) -> bool:
    return ((numbers == numbers.floor()) & (numbers.abs() < 2**53)).all()


def _tidy_words(text: pl.Series, na_is_gap: bool, trust_labels: bool) -> pl.Series:
    """Strip labels and find their gaps, bearing in mind that NA is also North America."""
    spellings = text.unique().drop_nulls()
    labels = spellings.str.strip_chars().str.normalize("NFC")
    gaps = list(_GAPS_AMONG_WORDS)
    if not trust_labels:
        is_marker = is_gap(labels)
        others = labels.filter(~is_marker)
        are_codes = len(others) > 0 and not others.str.contains(r"[^\d.,-]").any()
        if are_codes or len(labels) == 1:
            gaps += labels.filter(is_marker).to_list()
        elif na_is_gap and not others.str.contains(_REGION_CODE).any():
            gaps.append("NA")
        if others.str.contains(r"^\w").all():  # Among + and -, a dot would be a label.
            gaps += labels.filter(labels.str.contains(r"^(?:\.[a-z_]?|:)$")).to_list()
    labels.scatter(labels.is_in(gaps).arg_true(), None)
    is_changed = labels.ne_missing(spellings)
    return text.replace(spellings.filter(is_changed), labels.filter(is_changed))
