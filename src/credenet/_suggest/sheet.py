"""A batch as the rows of a user's spreadsheet."""

from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._data.schema import Column, Schema
from credenet._errors import warn
from credenet._fitted.distributions.classification import ClassDistribution
from credenet._fitted.model import FittedModel
from credenet._io.names import match_names
from credenet._io.sources import open_source


def as_frame(schema: Schema, table: Any) -> pl.DataFrame:
    """A table's own cells, with the model's columns first and under their training names."""
    source, wanted = open_source(table), schema.names
    names = (source.names if schema.has_names else None) or wanted
    found = zip(match_names(wanted, names), wanted, strict=True)
    places = {at: name for at, name in found if at is not None}
    places |= {at: name for at, name in enumerate(names) if at not in places}
    return pl.DataFrame({name: source.column(at, name) for at, name in places.items()})


def settings(schema: Schema, batch: FloatArray, so_far: pl.DataFrame) -> pl.DataFrame:
    """The batch as a user would write it, without the results of an earlier one."""
    return pl.DataFrame(
        {
            column.name: _spelled(column, values, so_far.get_column(column.name, default=None))
            for column, values in zip(schema.columns, batch.T, strict=True)
            if column.kind != "result"
        }
    )


def _spelled(column: Column, values: FloatArray, before: pl.Series | None) -> pl.Series:
    before = pl.Series([None]) if before is None else before
    if column.kind == "category":
        rows = {code: row for row, code in enumerate(column.read(before).tolist())}
        if rows.keys() >= set(values):  # The user's own cells keep their type.
            return before.gather([rows[code] for code in values])
        return pl.Series([column.levels[int(code)] for code in values], dtype=pl.String)
    if column.kind == "date":
        times = pl.Series(np.round(values * 86_400_000).astype("datetime64[ms]"))
        if before.dtype == pl.Time or np.all((values > 0) & (values < 1)):
            return times.dt.time()
        return times if np.any(values % 1) else times.cast(pl.Date)
    if column.kind == "constant":  # A setting that never changed stays as it was.
        return before.gather([0] * len(values))
    if not column.is_used:
        return pl.Series([None] * len(values), dtype=before.dtype)
    if (before.dtype.is_integer() or before.dtype == pl.Boolean) and not np.any(values % 1):
        return pl.Series(values).cast(pl.Int64 if before.dtype.is_integer() else pl.Boolean)
    return pl.Series(values + 0.0)  # Rounding can leave -0.0.


def output_names(model: FittedModel) -> list[str]:
    return [f"p_{name}" if model.is_classifier else name for name in model.output_names]


def predictions(model: FittedModel, batch: FloatArray, x_std: Any) -> list[pl.Series]:
    belief = (
        model.probabilities(batch) if model.is_classifier else model.numbers(batch, x_std=x_std)
    )
    warn(*model.tail_notices(batch))
    lower, upper = belief.interval(0.9)
    middle = {"": belief.proba} if isinstance(belief, ClassDistribution) else {"_mean": belief.mean}
    figures = middle | {"_lower": lower, "_upper": upper}
    return [
        pl.Series(name + suffix, values.reshape(len(batch), -1)[:, at])
        for at, name in enumerate(output_names(model))
        for suffix, values in figures.items()
    ]
