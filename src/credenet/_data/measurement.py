"""Reading what else is known of a numeric target: censoring, known errors and exposure."""

from typing import Any

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._data.rows import Rows, Table
from credenet._data.targets import Targets, read_limits
from credenet._errors import CredenetError, argument, row_at


def read_numeric_rows(
    table: Table,
    y: Any,
    weights: FloatArray,
    *,
    censored: Any = None,
    y_std: Any = None,
    exposure: Any = None,
) -> tuple[Targets, Rows[Table]]:
    """Bundle the rows. A value with no exposure says nothing, and so becomes unmeasured."""
    targets, values, signs = read_limits(y, len(weights))
    if signs is not None and censored is not None:
        raise CredenetError(
            "The target has cells such as <1, which already say what is censored. Leave out ",
            argument("censored"),
            ".",
        )
    censored = censored if signs is None else signs
    counts = ~np.isnan(values) & (weights > 0)[:, None]
    if censored is not None:
        censored = _read("censored", censored, counts)
        meaning = "-1 where the truth is below the value, 1 where it is above, and otherwise 0"
        _refuse("censored", censored, ~np.isin(censored, (-1, 0, 1)), f"Give {meaning}.")
    if exposure is not None:
        exposure = read_exposure(exposure, np.asarray(counts.any(axis=1)))
        is_idle = (exposure == 0)[:, None] & counts
        remedy = "Nothing can be counted without exposure, so correct it or the count."
        _refuse("exposure", exposure[:, None], is_idle & (values != 0), remedy)
        values = np.where(is_idle, np.nan, values)
    return targets, Rows(
        table,
        values,
        weights,
        censored=censored if censored is not None and censored.any() else None,
        y_std=None if y_std is None else read_y_std(y_std, counts),
        exposure=exposure,
    )


def refuse_measurement(measurement: dict[str, Any]) -> None:
    for name in (name for name, given in measurement.items() if given is not None):
        raise CredenetError(argument(name), " is for a numeric target, not for classes.")


def read_y_std(given: Any, is_needed: BoolArray) -> FloatArray:
    """Known errors shaped like ``is_needed``, (rows, targets), and zero where they are not."""
    y_std = _read("y_std", given, is_needed)
    remedy = "Give each value's standard deviation, or 0 where it has no known error."
    _refuse("y_std", y_std, ~(np.isfinite(y_std) & (y_std >= 0)), remedy)
    return y_std


def read_exposure(given: Any, is_needed: BoolArray) -> FloatArray:
    """Exposures shaped like ``is_needed``, (rows,), and zero where they are not."""
    exposure = _read("exposure", given, is_needed[:, None])
    remedy = "Give the time or the size over which each row counts, from 0 up."
    _refuse("exposure", exposure, ~(np.isfinite(exposure) & (exposure >= 0)), remedy)
    return exposure[:, 0]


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
