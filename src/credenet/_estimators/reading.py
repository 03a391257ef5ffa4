"""Reading the rows that an estimator is given, to learn from or to be judged on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from credenet._arrays import FloatArray, IntArray
from credenet._data.groups import read_groups, with_levels
from credenet._data.measurement import read_numeric_rows, refuse_measurement
from credenet._data.rows import Rows, Table, fingerprints
from credenet._data.schema import Column, Kind, Schema
from credenet._data.targets import Targets, read_classes, read_weights
from credenet._errors import CredenetError, Phrase
from credenet._io.names import match_names, quote_all
from credenet._io.sources import as_series, open_source
from credenet._problem.options import Options

_FEWEST_ROWS = 2


def read_training_rows(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    kinds: Mapping[str, Kind] | None = None,
    groups: Any = None,
    **fields: Any,
) -> tuple[Schema, Rows[FloatArray], Targets]:
    schema = Schema.learn(X, kinds)
    table = schema.read(X)
    levels = read_groups(groups, len(table))
    for name, numbers in levels.items():
        schema = _without_group_labels(schema, table, numbers, name)
    table = schema.zero_unused(table)
    weights = read_weights(sample_weight, len(table))
    if is_classifier(estimator):
        refuse_measurement(fields)
        targets, positions = read_classes(y, weights, estimator.order)
        rows = Rows(table, positions, weights)
    else:
        targets, rows = read_numeric_rows(table, y, weights, **fields)
        refuse_impossible(rows, estimator._options())
    if (n_rows := rows.is_informative.sum()) < _FEWEST_ROWS:
        found = "only 1 sample" if n_rows else "none with a weight above zero"
        raise CredenetError(
            f"A fit needs at least {_FEWEST_ROWS} rows with a target, and there is {found}. "
            "Add more rows."
        )
    return schema, with_levels(rows, levels), targets


def _without_group_labels(schema: Schema, table: FloatArray, groups: IntArray, name: str) -> Schema:
    """Make a key of the column that the groups came from, if it was left in the table.

    A measurement that is made once for each group, such as a patient's weight, stays an input.
    """

    def names_groups(column: Column, values: FloatArray) -> bool:
        if not column.is_used or (column.kind != "category" and column.name != name):
            return False
        n_pairs = len(np.unique(fingerprints(np.column_stack([values, groups]))))
        return bool(n_pairs == len(np.unique(values)) == groups.max() + 1)

    columns = (
        Column(column.name, "key") if names_groups(column, values) else column
        for column, values in zip(schema.columns, table.T, strict=True)
    )
    return replace(schema, columns=tuple(columns))


def refuse_impossible(rows: Rows[Any], options: Options) -> None:
    """Refuse a number that the noise rules out, while the rows still have the user's numbering."""
    # Loading a model and predicting with it have no use for these.
    from credenet._auto.likelihood import dictated_noise
    from credenet._problem.measurement import set_up_noise

    set_up_noise(dictated_noise(rows, options) or "constant", rows, options)


def read_known_numbers(
    known: Targets, table: Table, y: Any, weights: FloatArray, **fields: Any
) -> tuple[Targets, Rows[Table]]:
    """Bundle rows for a fitted regressor. Like its inputs, named targets may come in any order."""
    targets, rows = read_numeric_rows(table, y, weights, **fields)
    if len(targets.names) != len(known.names):
        raise CredenetError(
            f"y has {len(targets.names)} column(s), but the model predicts "
            f"{quote_all(known.names)}. Give one for each."
        )
    if getattr(y, "name", getattr(y, "columns", None)) is not None:
        found: Any = match_names(known.names, targets.names)
        if len(found) == 1 or None in found:
            return targets, rows
        arrays: Any = {"y": rows.y, **rows.fields}
        rows = replace(rows, **{name: a[:, found] for name, a in arrays.items() if a.ndim == 2})
    return replace(targets, names=known.names), rows


def read_column(values: Any, what: str | Phrase, n_rows: int) -> pl.Series:
    """One value for each row, from a list, an array, a series or a table of one column."""
    name = getattr(values, "name", None)
    if np.shape(values) == (n_rows, 1):
        source = open_source(values)
        values, name = source.fetch(0), source.names and source.names[0]
    if np.shape(values) != (n_rows,):
        raise CredenetError(
            what, f" has shape {np.shape(values)}. Give one value for each of the {n_rows} rows."
        )
    return as_series(values, name if isinstance(name, str) and name else "y")
