"""Whether a target holds classes or numbers. Python and the command go by the same rule."""

import re
from typing import NamedTuple

import polars as pl

from credenet._errors import Notice, argument
from credenet._io.cells import is_censored
from credenet._io.names import quote
from credenet._io.sources import as_labels
from credenet._wording import count

_MOST_GUESSED_CLASSES = 5
_MOST_NAMED_CLASSES = 100
_CLASS_NAME = re.compile(r"(?i)(.*[\W_])?(class|label|category|type|digit|species|group)(es|s)?")


class Guess(NamedTuple):
    """``is_doubtful`` if whole numbers were taken for more than two classes."""

    task: str
    reason: Notice
    is_doubtful: bool = False


def guess_task(target: pl.Series) -> Guess:
    """Labels are classes, and so are a few whole numbers, or many under a name such as digit."""
    values, name = target.drop_nulls(), quote(target.name)
    n_values = values.n_unique()
    if is_censored(values):
        return Guess("regression", Notice.of(f"Task: regression, since {name} holds limits."))
    if not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        reason = f"Task: classification, since {name} holds labels ({n_values} classes)."
        return Guess("classification", Notice.of(reason))

    is_whole = values.dtype.is_numeric() and are_whole_numbers(values)
    most = _MOST_NAMED_CLASSES if _CLASS_NAME.fullmatch(target.name) else _MOST_GUESSED_CLASSES
    is_class = is_whole and (n_values == 2 or 2 < n_values <= min(most, len(values) / 3))
    task, other = ("regression", "classification")[:: -1 if is_class else 1]
    held = count(n_values, "different whole number") if is_whole else "fractional numbers"
    notice = Notice.of(
        f"Task: {task}, assumed since {name} holds {held}. To override, use ",
        argument("task", other),
        ".",
    )
    return Guess(task, notice, is_class and n_values > 2)


def are_whole_numbers(values: pl.Series) -> bool:
    return values.dtype.is_integer() or (values == values.floor()).all()


def as_classes(column: pl.Series) -> pl.Series:
    """A column from a file as labels: whole numbers, booleans or text."""
    if column.dtype.is_float():
        fits_integers = are_whole_numbers(column) and (column.abs() < 2.0**63).all()
        return column.cast(pl.Int64) if fits_integers else as_labels(column)
    is_plain = column.dtype.is_integer() or column.dtype == pl.Boolean
    return column if is_plain else column.cast(pl.String)
