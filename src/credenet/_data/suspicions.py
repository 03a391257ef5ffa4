"""Things in a table that are read faithfully, but are probably not what the user means."""

import datetime
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._data.schema import Column, Schema
from credenet._errors import CredenetError, Notice, Phrase
from credenet._io.cells import is_censored, is_failure
from credenet._io.kinds import are_account_numbers
from credenet._io.names import quote, quote_all, words
from credenet._io.numbers import STATUS_LETTERS, parse_numbers, sample
from credenet._io.options import reader_argument
from credenet._io.sources import open_source
from credenet._wording import count

_SENTINELS = (-200, -99, -99.9, -99.99, -999, -999.9, -999.25, -9999, -99999, -999999, -32768)
_SENTINELS_ABOVE = (999, 999.9, 9999, 99999, 999999)
_DATE_NAME = re.compile(r"\b(date|day|datum|when|timestamp)\b")
_MOST_ROWS = 5000  # that a slow check looks at
_LEAK_SHARE = 0.99


def find_suspect_values(frame: pl.DataFrame, cells: pl.DataFrame) -> Iterator[Notice]:
    """Warn of values that stand for a gap, and of numbers or dates in disguise.

    ``cells`` holds the same columns as the file spelled them.
    """
    sentinels: dict[str, list[str]] = {}
    for column in frame.iter_columns():
        yield from _suspect_spellings(column, cells.get_column(column.name))
        if column.dtype.is_numeric() and column.count():
            values = column.cast(pl.Float64).drop_nulls().to_numpy()
            for value in _find_sentinels(values):
                sentinels.setdefault(f"{value:g}", []).append(column.name)
            if _DATE_NAME.search(words(column.name)) and np.all(abs(values - 40_000) < 15_000):
                yield Notice.of(
                    f"Column {quote(column.name)} may hold a spreadsheet's date serials, which "
                    "are read as plain numbers. Format it as dates to use the seasons.",
                    kind="date_serials",
                )
        elif column.dtype in (pl.Date, pl.Datetime):
            for day in column.filter(column.dt.year() == 9999).dt.date().head(1):
                sentinels.setdefault(str(day), []).append(column.name)
        elif is_censored(column):
            yield Notice.of(
                f"Column {quote(column.name)} holds limits such as "
                f"{quote(column.filter(column.str.contains('[<>≤≥]'))[0])}, so it stays text. As a "
                "target it is read as censored. As an input it needs numbers in their place.",
                kind="limits",
            )
        elif column.dtype == pl.String:
            yield from _suspect_numbers_in_text(column)
    for marker, names in sentinels.items():
        yield Notice.of(
            f"{marker} lies far from the other values of {quote_all(names)}. If it marks a gap, ",
            Phrase(f'use missing="{marker}".', f"use --missing={marker}."),
            kind="sentinel",
        )


def _suspect_spellings(column: pl.Series, text: pl.Series) -> Iterator[Notice]:
    if text.dtype != pl.String:
        return
    if column.dtype in (pl.Date, pl.Datetime):
        future = text.filter(column.dt.date() > datetime.date.today())
        for cell in future.filter(~future.str.contains(r"\d{4}")).head(1):
            yield Notice.of(
                f"Column {quote(text.name)} has years of two digits, and those up to 68 are read "
                f"as 20xx, which puts {quote(cell)} in the future. If it is past, write the years "
                "in full.",
                kind="two_digit_years",
            )
    elif column.dtype.is_numeric():
        if column.has_nulls() and (n_failed := is_failure(text.filter(column.is_null())).sum()):
            yield Notice.of(
                f"Column {quote(text.name)} says that {count(int(n_failed), 'run')} failed. No "
                "value is known there, so a model describes only the runs that work.",
                kind="failed_runs",
            )
        some = text.gather_every(1 + len(text) // _MOST_ROWS)
        for cell in some.filter(some.str.contains(rf"\d{STATUS_LETTERS}")).head(1):
            yield Notice.of(
                f"In column {quote(text.name)}, the mark after a number such as {quote(cell)} was "
                "taken for its status, and dropped. If it is a unit, convert the number.",
                kind="status_letters",
            )


def find_unread_numbers(table: Any, schema: Schema) -> Iterator[Notice]:
    """Warn of unused columns that are mostly numbers. This quotes cells, so it is never stored."""
    source = open_source(table)
    for position, column in enumerate(schema.columns):
        if column.kind in ("identifier", "text"):
            yield from _suspect_numbers_in_text(source.column(position, column.name).cast(str))


def _suspect_numbers_in_text(text: pl.Series) -> Iterator[Notice]:
    cells = sample(text)
    has_unit = cells.str.contains(r"^-?[\d.,]+ ?[\p{L}°][\p{L}/²³]{0,5}$")
    unread = min((cells.filter(parse_numbers(cells, mark).is_null()) for mark in ".,"), key=len)
    if 2 * has_unit.sum() > len(cells) and cells.n_unique() > min(10, 0.9 * len(cells)):
        yield Notice.of(
            f"Column {quote(text.name)} holds numbers with units, such as "
            f"{quote(cells.filter(has_unit)[0])}, which are read as text. Remove the units to use "
            "the numbers.",
            kind="unread_numbers",
        )
    elif 0 < 2 * len(unread) <= len(cells):
        yield Notice.of(
            f"Column {quote(text.name)} is read as text, because some of its cells, such as "
            f"{quote(unread[0])}, are not numbers. If those mark gaps, list them with ",
            reader_argument("missing"),
            ".",
            kind="unread_numbers",
        )


def _find_sentinels(values: FloatArray) -> list[float]:
    found = []
    for extreme, usual in ((values.min(), _SENTINELS), (values.max(), _SENTINELS_ABOVE)):
        if extreme in usual and len(rest := values[values != extreme]):
            is_only_negative = extreme < 0 <= rest.min()
            if is_only_negative or np.abs(rest - extreme).min() > np.ptp(rest):
                found.append(float(extreme))
    return found


def refuse_identifier(target: pl.Series) -> None:
    """Refuse a target of telephone or account numbers, which a model would have to store."""
    some = sample(target.cast(pl.String)).str.replace_all(r"^\+|[- ()/]|\.0$", "")
    values = some.cast(pl.Int64, strict=False)
    if not values.has_nulls() and are_account_numbers(values.to_numpy(), target.name):
        raise CredenetError(
            f"The target {quote(target.name)} looks like an identifier, such as a telephone or "
            "account number. Choose another column. If it is a measurement, give it in larger "
            "units."
        )


def find_leaks(inputs: pl.DataFrame, target: pl.Series, is_class: bool) -> list[Notice]:
    """Warn of each input that predicts the target almost perfectly on its own.

    Every row's target is guessed from the row with the nearest value of the input. An input
    leaks the target if that removes 99% of the error of guessing from a random row.
    """
    rows = target.is_not_null().arg_true()
    rows = rows.gather_every(1 + len(rows) // _MOST_ROWS)
    if len(rows) < 30 or not inputs.width:
        return []
    # Shuffled, so that rows with equal inputs are not neighbours through the file's order.
    rows = rows.shuffle(seed=0)
    inputs, target = inputs[rows], target.gather(rows)
    truth = Column.learn(target, "category" if is_class else "numeric").read(target)

    def error(guess: FloatArray, actual: FloatArray) -> float:
        return float(np.mean(guess != actual if is_class else (guess - actual) ** 2))

    blind_error = error(truth[1:], truth[:-1])
    # Each change of class along the order costs one wrong guess, even for a perfect input.
    least_error = (len(np.unique(truth)) - 1) / (len(truth) - 1) if is_class else 0
    schema, notices = Schema.learn(inputs), []
    for column, values in zip(schema.columns, schema.read(inputs).T, strict=True):
        ordered = truth[np.argsort(values, kind="stable")]
        is_close = error(ordered[1:], ordered[:-1]) - least_error < (1 - _LEAK_SHARE) * blind_error
        if column.is_used and is_close and blind_error > 4 * least_error:
            text = f"Column {quote(column.name)} alone gives {quote(target.name)} away. "
            remedy = "If it will not be known when predicting, leave it out"
            notices.append(Notice.of(text, remedy, Phrase(".", " with --drop."), kind="leak"))
    return notices
