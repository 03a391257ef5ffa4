"""Whether a target holds classes or numbers."""

import re

import polars as pl

from credenet._cli.messages import note
from credenet._errors import CredenetError
from credenet._io.names import quote, quote_all
from credenet._io.sources import as_labels
from credenet._wording import count

_MOST_GUESSED_CLASSES = 5
_CLASS_NAME = re.compile(r"(?i)(.*[\W_])?(class|label|category|type|digit|species|group)(es|s)?")


def settle_task(targets: list[pl.Series], task: str | None) -> bool:
    """Say whether the job is to classify, and tell the user why."""
    for target in targets:
        name = quote(target.name)
        if not target.count():
            raise CredenetError(f"The target {name} is empty in every row. Choose another column.")
        if target.dtype.is_temporal():
            raise CredenetError(f"The target {name} holds dates. Turn it into a number of days.")
        if task == "regression" and not target.dtype.is_numeric():
            raise CredenetError(
                f"The target {name} holds labels such as {quote(target.drop_nulls()[0])}, not "
                "numbers. To predict a class, give one --target, without --noise or --task."
            )
    if task == "classification" and len(targets) > 1:
        raise CredenetError("A classifier has one target. Fit a model for each.")

    values = targets[0].drop_nulls()
    n_values, names = values.n_unique(), quote_all([target.name for target in targets])
    if task is not None:
        note(f"Task: {task} of {names}.")
        return task == "classification"
    if not values.dtype.is_numeric():
        if n_values > max(0.5 * len(values), 20):
            raise CredenetError(
                f"The target {names} is text that differs in most rows, such as "
                f"{quote(values[0])}. Make it numbers or a few labels, or insist with --task "
                "classification."
            )
        note(f"Task: classification, since {names} holds labels ({n_values} classes).")
        return True
    is_whole = is_whole_numbers(values)
    most = 100 if _CLASS_NAME.fullmatch(values.name) else _MOST_GUESSED_CLASSES
    is_class = is_whole and (n_values == 2 or 2 < n_values <= min(most, len(values) / 3))
    assumed, other = ("regression", "classification")[:: -1 if is_class else 1]
    held = count(n_values, "different whole number") if is_whole else "fractional numbers"
    note(f"Task: {assumed}, assumed since {names} holds {held}. To override, use --task {other}.")
    return is_class


def is_whole_numbers(values: pl.Series) -> bool:
    return values.dtype.is_integer() or (values == values.floor()).all()


def as_classes(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        fits_integers = is_whole_numbers(column) and (column.abs() < 2.0**63).all()
        return column.cast(pl.Int64) if fits_integers else as_labels(column)
    is_plain = column.dtype.is_integer() or column.dtype == pl.Boolean
    return column if is_plain else column.cast(pl.String)
