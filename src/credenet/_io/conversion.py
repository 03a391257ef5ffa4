"""Giving a file's columns their types, with evidence pooled across the columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from credenet._errors import CredenetError, Phrase
from credenet._io import cells
from credenet._io.cells import Content, Spelling
from credenet._io.layout import Layout
from credenet._io.names import quote
from credenet._io.numbers import is_gap, parse_numbers
from credenet._io.options import Dialect, ReadOptions
from credenet._io.sources import as_series

T = TypeVar("T")

# Nobody calls a category by one of these.
_GAPS_AMONG_WORDS = ("", "?", "#N/A", "\\N", "<NA>", "NaN", "nan", "NULL")
_REGION_CODE = r"^(?:[A-Z]{2,3}|EMEA|APAC|LATAM)$|(?i:^(?:europe|asia|africa)$)"


def convert(
    layout: Layout,
    options: ReadOptions,
    contents: Mapping[str, Content],
    targets: Sequence[str] | None = (),
) -> tuple[pl.DataFrame, Dialect]:
    """Type the columns, guessing at those that ``contents`` does not list.

    Returns them with the dialect, to which the decimal mark and date order have been added.
    """
    markers = [str(marker).strip() for marker in options.missing]
    typed = {one.name: _blank_out(as_series(one, one.name), markers) for one in layout.cells}
    for name in typed:
        if (targets is None or name in targets) and contents.get(name) != "words":
            typed[name] = _without_failures(typed[name])
    texts = {name: column for name, column in typed.items() if column.dtype == pl.String}
    spellings = {name: cells.find_spelling(texts[name], contents.get(name)) for name in texts}

    # What one column proves holds for the others too, unless they prove otherwise.
    decimal = options.decimal or _sole(own.decimal for own in spellings.values())
    shown_order = _sole(own.day_first for own in spellings.values())
    day_first = _first_given(options.day_first, shown_order, options.training.day_first)
    layout = replace(layout, dialect=replace(layout.dialect, decimal=decimal, day_first=day_first))
    for name, own in spellings.items():
        if own.content == "numbers":
            mark = _choose_decimal(texts[name], own, layout, options)
            typed[name] = _to_numbers(texts[name], mark, layout, targets)
        elif own.content == "dates":
            order = _first_given(options.day_first, own.day_first, day_first)
            typed[name] = cells.to_dates(texts[name], order, layout.locate)

    na_is_gap = any(
        typed[name].null_count() > text.null_count() and (text == "NA").any()
        for name, text in texts.items()
    )
    for name, column in typed.items():
        if column.dtype.is_numeric():
            typed[name] = _tidy_numbers(column, markers, was_text=name in texts)
            if typed[name].dtype.is_float() and name not in options.unbounded:
                for row in typed[name].is_infinite().arg_true():
                    raise cells.infinity_error(name, layout.locate(row))
        elif name in texts and spellings[name].content == "words":
            # In a file to predict, the schema knows whether NA was a category in training.
            typed[name] = _tidy_words(column, na_is_gap, trust_labels=options.inputs is not None)
    return pl.DataFrame(typed), layout.dialect


def _choose_decimal(text: pl.Series, own: Spelling, layout: Layout, options: ReadOptions) -> str:
    if layout.true_fractions is not None and text.is_in(layout.true_fractions.implode()).any():
        return "."
    separator, training = layout.dialect.separator, options.training
    usual = training.decimal if training.separator == separator else None
    if decimal := options.decimal or own.decimal or layout.dialect.decimal or usual:
        return decimal
    # Semicolons are the sign of a country that writes decimal commas, and commas of one that
    # does not. A point is otherwise the decimal mark far more often than not.
    if own.doubtful is None or separator == "," or ("." in own.doubtful and separator != ";"):
        return "."
    raise CredenetError(
        f"In column {quote(text.name)}, {quote(own.doubtful)} could have a decimal mark or a "
        "thousands mark. Settle it with ",
        Phrase('decimal="." or decimal=",".', "--decimal=. or --decimal=,"),
    )


def _to_numbers(
    text: pl.Series, decimal: str, layout: Layout, targets: Sequence[str] | None
) -> pl.Series:
    """A target with limits such as <0.6 stays text, in one spelling."""
    try:
        return cells.to_numbers(text, decimal, layout.locate)
    except CredenetError:
        # Where any column may become the target, one limit is a stray cell and more are meant.
        n_limits = text.str.contains_any(list("<>≤≥")).sum()
        is_meant = n_limits > 1 if targets is None else n_limits > 0 and text.name in targets
        if not is_meant:
            raise
    values, signs = cells.split_censored(text, decimal, layout.locate)
    return signs.replace_strict({-1: "<", 0: "", 1: ">"}) + values.cast(pl.String)


def _without_failures(text: pl.Series) -> pl.Series:
    """Among numbers, a failed experiment is a gap. Beside "passed", it is a class."""
    if text.dtype != pl.String or not (has_failed := cells.is_failure(text)).any():
        return text
    rest = text.clone().scatter(has_failed.arg_true(), None)
    return rest if cells.find_spelling(rest).content == "numbers" else text


def _sole(evidence: Iterable[T | None]) -> T | None:
    shown = set(evidence) - {None}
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
        marked = parse_numbers(pl.Series(markers).str.replace(",", ".")).drop_nulls()
        is_marker = numbers.cast(pl.Float64).is_in(marked.to_list())
        numbers = numbers.clone().scatter(is_marker.arg_true(), None)
    if not was_text:
        return numbers
    values = numbers.to_numpy()
    needs_floats = (np.floor(values) < values).any() or (abs(values) >= 2**53).any()
    return numbers if needs_floats else numbers.cast(pl.Int64)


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
