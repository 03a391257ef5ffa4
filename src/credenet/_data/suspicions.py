"""Things in a table that are read faithfully, but are probably not what the user means."""

import re

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._data.schema import Column, Schema
from credenet._io.cells import sample
from credenet._io.names import quote, quote_all
from credenet._io.numbers import parse_numbers

_SENTINELS = (-200, -99, -99.9, -99.99, -999, -999.9, -999.25, -9999, -99999, -999999, -32768)
_SENTINELS_ABOVE = (999, 999.9, 9999, 99999, 999999)
_LEAK_ROWS = 5000
_LEAK_SHARE = 0.99


def find_suspect_values(frame: pl.DataFrame) -> list[str]:
    """Warn of numbers that stand for a gap, and of numbers or dates in disguise."""
    sentinels: dict[float, list[str]] = {}
    warnings = []
    for column in frame.iter_columns():
        if column.dtype.is_numeric() and column.count():
            values = column.cast(pl.Float64).drop_nulls().to_numpy()
            for value in _find_sentinels(values):
                sentinels.setdefault(value, []).append(column.name)
            if re.search(r"(?i)\bdate\b", column.name) and np.all(abs(values - 40_000) < 15_000):
                warnings.append(
                    f"Column {quote(column.name)} may hold a spreadsheet's date serials, which "
                    "are read as plain numbers. Format it as dates to use the seasons."
                )
        elif column.dtype == pl.String and _has_units(sample(column)):
            warnings.append(
                f"Column {quote(column.name)} holds numbers with units, such as "
                f"{quote(column.drop_nulls()[0])}, which are read as text. Remove the units "
                "to use the numbers."
            )
        elif column.dtype == pl.String and (stray := _word_among_numbers(sample(column))):
            warnings.append(
                f"Column {quote(column.name)} is read as text, because some of its cells, such as "
                f"{quote(stray)}, are not numbers. If those mark gaps, list them with --missing."
            )
    return warnings + [
        f"{value:g} lies far from the other values of {quote_all(names)}. "
        f"If it marks a gap, use --missing={value:g}."
        for value, names in sentinels.items()
    ]


def _find_sentinels(values: FloatArray) -> list[float]:
    found = []
    for extreme, usual in ((values.min(), _SENTINELS), (values.max(), _SENTINELS_ABOVE)):
        if extreme in usual and len(rest := values[values != extreme]):
            is_only_negative = extreme < 0 <= rest.min()
            if is_only_negative or np.abs(rest - extreme).min() > np.ptp(rest):
                found.append(float(extreme))
    return found


def _has_units(cells: pl.Series) -> bool:
    has_unit = cells.str.contains(r"^-?[\d.,]+ ?[\p{L}°][\p{L}/²³]{0,5}$")
    return bool(has_unit.all()) and cells.n_unique() > min(10, 0.9 * len(cells))


def _word_among_numbers(cells: pl.Series) -> str | None:
    words = min((cells.filter(parse_numbers(cells, mark).is_null()) for mark in ".,"), key=len)
    return words[0] if 0 < 2 * len(words) <= len(cells) else None


def find_giveaways(inputs: pl.DataFrame, target: pl.Series, is_class: bool) -> list[str]:
    """Warn of each input that predicts the target almost perfectly on its own.

    Every row's target is guessed from the row with the nearest value of the input. An input
    gives the target away if that removes 99% of the error of guessing from a random row.
    """
    rows = target.is_not_null().arg_true()
    rows = rows.gather_every(1 + len(rows) // _LEAK_ROWS)
    if len(rows) < 30 or not inputs.width:
        return []
    # Shuffled, so that rows with equal inputs are not neighbours through the file's order.
    rows = rows.shuffle(seed=0)
    inputs, target = inputs[rows], target.gather(rows)
    truth = Column.learn(target, "category" if is_class else "numeric").read(target)

    def error(guess: FloatArray, actual: FloatArray) -> float:
        return float(np.mean(guess != actual if is_class else (guess - actual) ** 2))

    schema = Schema.learn(inputs)
    blind_error = error(truth[1:], truth[:-1])
    names = []
    for column, values in zip(schema.columns, schema.read(inputs).T, strict=True):
        ordered = truth[np.argsort(values, kind="stable")]
        # Each change of class along the order costs one wrong guess, even for a perfect input.
        boundaries = (len(np.unique(truth)) - 1) / (len(truth) - 1) if is_class else 0
        remaining = error(ordered[1:], ordered[:-1]) - boundaries
        if (
            column.is_used
            and blind_error > 4 * boundaries
            and remaining < (1 - _LEAK_SHARE) * blind_error
        ):
            names.append(column.name)
    return [
        f"Column {quote(name)} alone gives {quote(target.name)} away. If it will not be known "
        "when predicting, leave it out with --drop."
        for name in names
    ]
