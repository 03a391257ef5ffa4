"""Reading the row fields: what else is known of a numeric target."""

from dataclasses import replace
from typing import Any

import numpy as np

from credenet._arrays import BoolArray, FloatArray, in_order_of
from credenet._data.rows import Rows, Table
from credenet._data.targets import Targets, read_numbers
from credenet._errors import CredenetError, argument, row_at
from credenet._row_fields import FIELDS, given_fields

# Fewer different proportions could fit their weights by chance.
_FEWEST_SHARES = 4


def read_numeric_rows(
    table: Table, y: Any, weights: FloatArray, **fields: Any
) -> tuple[Targets, Rows[Table]]:
    """Bundle the rows. A value of size zero says nothing, and so becomes unmeasured."""
    targets, values, signs = read_numbers(y, len(weights))
    fields = {name: in_order_of(targets.names, given) for name, given in fields.items()}
    if signs is not None:
        if fields.get("censored") is not None:
            raise CredenetError(
                "The target has cells such as <1, which already say what is censored. Leave out ",
                argument("censored"),
                ".",
            )
        fields["censored"] = signs
    counts = ~np.isnan(values) & (weights > 0)[:, None]
    found: dict[str, Any] = read_fields(fields, counts)
    for name, array in found.items():
        field, cells = FIELDS[name], array.reshape(len(values), -1)
        _refuse(name, cells, counts & ~np.asarray(field.suits(cells, values)), field.clash)
        if field.size_for:
            counts = counts & (cells > 0)
            values = np.where((cells == 0) & (weights > 0)[:, None], np.nan, values)
    _refuse_disguised_trials(values, weights, found.get("trials"))
    return targets, _with_plain_limits(Rows(table, values, weights, **found), counts)


def _refuse_disguised_trials(y: FloatArray, weights: FloatArray, trials: FloatArray | None) -> None:
    """Other packages take successes beside failures, or as proportions with weights."""
    if trials is not None and y.shape[1] == 2 and np.all(y.sum(axis=1) == trials):
        raise CredenetError(
            "With ", argument("trials"), ", give the successes alone, and not the failures too."
        )
    successes = y * weights[:, None]
    are_whole = np.all(~(abs(successes - successes.round()) > 1e-6)) and np.all(weights % 1 == 0)
    shares = y[(successes > 0.5) & (y < 1)]  # A tiny value only rounds to none.
    if are_whole and len(np.unique(shares)) >= _FEWEST_SHARES and not np.any((y < 0) | (y > 1)):
        raise CredenetError(
            "The target times its weight is a whole number in every row, so these are proportions "
            "of so many trials, and not repeats of a row. Give the successes as the target, and "
            "the weights as ",
            argument("trials"),
            ".",
        )


def _with_plain_limits(rows: Rows[Table], counts: BoolArray) -> Rows[Table]:
    """Say each thing in one way: ``censored`` for one limit, and a finite ``y_upper`` for two."""
    y = rows.y
    sides = rows.fields.get("censored", np.zeros_like(y))
    upper = np.where(counts, rows.fields.get("y_upper", y), y)
    is_open = np.isinf(upper)
    remedy = "That value is also marked as censored. Describe it in one way."
    _refuse("y_upper", upper, (upper > y) & (sides != 0) & ~(is_open & (sides > 0)), remedy)
    sides, upper = np.where(is_open, 1.0, sides), np.where(is_open, y, upper)
    if rows.entry is not None:  # What is below a limit is still above its entry.
        is_between = (sides < 0) & np.isfinite(rows.entry)
        y, sides = np.where(is_between, rows.entry, y), np.where(is_between, 0.0, sides)
    return replace(
        rows,
        y=y,
        censored=sides if sides.any() else None,
        y_upper=upper if np.any(upper > y) else None,
    )


def refuse_measurement(fields: dict[str, Any]) -> None:
    for name in given_fields(fields):
        raise CredenetError(argument(name), " is for a numeric target, not for classes.")


def read_fields(fields: dict[str, Any], is_needed: BoolArray) -> dict[str, FloatArray]:
    """Check the given fields. Each is zero where it is not needed.

    One that is per target is shaped like ``is_needed``, (rows, targets), and the others (rows,).
    """
    found = {}
    for name, given in given_fields(fields).items():
        field = FIELDS[name]
        where = is_needed if field.is_per_target else np.max(is_needed, axis=1, keepdims=True)
        values = _read(name, given, where)
        _refuse(name, values, ~field.is_valid(values), field.remedy)
        found[name] = values if field.is_per_target else values[:, 0]
    return found


def _read(name: str, given: Any, is_needed: BoolArray) -> FloatArray:
    """One number for all values, for each row, or for each value."""
    n_rows = len(is_needed)
    try:
        cells = np.asarray(given)
        if cells.dtype.kind not in "biufO":
            raise TypeError(f"it holds {cells.dtype.name}")
        values = cells.astype(float)
    except (TypeError, ValueError) as error:
        raise CredenetError(
            argument(name), f" is not numeric ({error}). Give a number for each row."
        ) from None
    if values.shape not in ((), (n_rows,), (n_rows, 1), is_needed.shape):
        raise CredenetError(
            argument(name),
            f" has shape {values.shape}. Give a number for each of {n_rows:,} rows.",
        )
    return np.where(is_needed, values[:, None] if values.ndim == 1 else values, 0.0)


def _refuse(name: str, values: FloatArray, is_unfit: BoolArray, remedy: str) -> None:
    for row, target in np.argwhere(is_unfit)[:1]:
        value = np.broadcast_to(values, is_unfit.shape)[row, target]
        found = "missing" if np.isnan(value) else f"{value:.12g}"
        raise CredenetError(argument(name), f" is {found} in ", row_at(row), f". {remedy}")
