"""Bundling a user's rows for scoring, and fitting an estimator to some of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from credenet._arrays import FloatArray, IntArray
from credenet._data.groups import read_groups, with_levels
from credenet._data.measurement import read_numeric_rows, refuse_measurement
from credenet._data.rows import Rows
from credenet._data.schema import Column, Kind, Schema
from credenet._data.targets import MOST_CLASSES, Targets, own_order, rank_classes, read_weights
from credenet._errors import CredenetError, argument, row_at
from credenet._estimators.base import BayesianEstimator, Estimator, fit_quietly, fitted_model
from credenet._estimators.reading import read_column, read_known_numbers
from credenet._fitted.training_summary import digest
from credenet._io.kinds import as_floats
from credenet._io.names import quote, quote_all
from credenet._io.numbers import is_gap
from credenet._io.sources import as_labels, open_source
from credenet._wording import figure
from credenet.decision._checks import find_label

FrameRows = Rows[pl.DataFrame]

_MOST_NUMBERED_SUBGROUPS = 20
_MOST_SUBGROUPS = 100


def read_rows(
    model: BayesianEstimator,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    lines: IntArray | None = None,
    **fields: Any,
) -> tuple[Targets, FrameRows]:
    """Read all the given rows, with NaN for a target that is unknown.

    If ``model`` is fitted, the table has its columns, and any new class follows its own.
    """
    if not isinstance(model, BayesianEstimator):
        raise CredenetError(
            f"Only credenet's own estimators can be scored here, not {type(model).__name__}. Use "
            "scikit-learn's cross_validate with credenet.metrics.nll_scorer."
        )
    fitted = fitted_model(model) if is_fitted(model) else None
    table = _as_frame(X, fitted.schema if fitted else None)
    n_rows, known = len(table), fitted.targets if fitted else None
    weights = read_weights(sample_weight, n_rows)
    if y is None and known:
        targets, rows = known, Rows(table, np.full((n_rows, len(known.names)), np.nan), weights)
    elif is_classifier(model):
        refuse_measurement(fields)
        targets, positions = _read_classes(read_column(y, "y", n_rows), known)
        if not known and (order := own_order(y)) is not None:
            targets = replace(targets, order=rank_classes(targets.classes, order))
        if known and getattr(y, "name", getattr(y, "columns", None)) is None:
            targets = replace(targets, names=known.names)
        rows = Rows(table, positions, weights)
    elif known:
        targets, rows = read_known_numbers(known, table, y, weights, **fields)
    else:
        targets, rows = read_numeric_rows(table, y, weights, **fields)
    levels = read_groups(groups, n_rows)
    if levels and fitted and fitted.known_levels:
        levels = fitted.number_groups(groups, n_rows)
    rows = with_levels(rows, levels)
    if not fitted and (others := [one for one in table if one.name not in levels]):
        rows = replace(rows, table=pl.DataFrame(others))
    return targets, replace(
        rows,
        time=None if time is None else _read_times(read_column(time, argument("time"), n_rows)),
        by=None if by is None else _read_subgroups(read_column(by, argument("by"), n_rows)),
        lines=lines,
    )


def fit_rows(
    estimator: Estimator,
    targets: Targets,
    rows: FrameRows,
    kinds: Mapping[str, Kind] | None = None,
    **settings: Any,
) -> Estimator:
    """Fit to rows that `read_rows` has bundled. ``settings`` are those of `fit_quietly`."""
    y: pl.Series | pl.DataFrame = pl.DataFrame(dict(zip(targets.names, rows.y.T, strict=True)))
    if targets.classes:
        positions = pl.Series(rows.y[:, 0], nan_to_null=True).cast(pl.Int64)
        y = pl.Series(targets.names[0], targets.classes, strict=False).gather(positions)
        if targets.order is not None and estimator.order is None:
            estimator.set_params(order=[targets.classes[index] for index in targets.order])
    elif targets.is_flat:
        y = pl.Series(targets.names[0], rows.y[:, 0])
    extras = {
        name: array.reshape(len(rows)) if targets.is_flat else array
        for name, array in rows.extras.items()
    }
    extras["groups"] = rows.level_numbers or None
    return fit_quietly(estimator, rows.table, y, rows.weights, kinds, **extras, **settings)


def is_fitted(model: BayesianEstimator) -> bool:
    return hasattr(model, "n_features_in_")


def as_numbers(schema: Schema, rows: FrameRows) -> Rows[FloatArray]:
    """The rows as a fit sees them."""
    bundle: Rows[Any] = rows
    return replace(bundle, table=schema.zero_unused(schema.read(rows.table)))


def are_training_rows(model: BayesianEstimator, rows: FrameRows) -> bool:
    fitted, is_scored = fitted_model(model), rows.is_informative
    # In a table of few categories, other rows may well show the same distinct combinations.
    if is_scored.sum() != fitted.n_rows:
        return False
    return digest(as_numbers(fitted.schema, rows.take(is_scored))) == fitted.summary.digest


def _as_frame(X: Any, schema: Schema | None) -> pl.DataFrame:
    source = open_source(X)
    n_rows, width = source.shape
    names = schema.names if schema else source.names or [f"x{at}" for at in range(width)]
    positions = schema.locate(source.names, width) if schema else range(width)
    absent = pl.Series(dtype=pl.Float64).extend_constant(None, n_rows)
    return pl.DataFrame(
        absent.alias(name) if position is None else source.column(position, name)
        for name, position in zip(names, positions, strict=True)
    )


def _read_classes(column: pl.Series, known: Targets | None) -> tuple[Targets, FloatArray]:
    """Match labels to classes, however another file has come to spell them."""
    labels = column.drop_nulls().unique().sort()
    if len(labels) > 2 * MOST_CLASSES:
        raise CredenetError(
            f"The target has {len(labels):,} different values, which cannot be classes. Check "
            "that it is the right column."
        )
    classes, positions = _match_labels(labels, known.classes if known else ())
    targets = replace(known or Targets((), True), names=(column.name,), classes=tuple(classes))
    return targets, np.array([positions.get(label) for label in column], dtype=float)[:, None]


def _match_labels(labels: pl.Series, known: Sequence[Any]) -> tuple[list[Any], dict[Any, Any]]:
    spellings = as_labels(pl.Series([str(label) for label in known], dtype=pl.String)).to_list()
    classes, positions = list(known), {}
    for label, spelling, is_blank in zip(
        labels, as_labels(labels), is_gap(labels.cast(pl.String)), strict=True
    ):
        position = find_label(label, list(known))
        if position is None and spelling in spellings:
            position = spellings.index(spelling)
        if position is None and not (known and is_blank):
            position = len(classes)
            classes.append(label)
        positions[label] = position
    if known and not any(position in range(len(known)) for position in positions.values()):
        raise CredenetError(
            f"No row has one of the model's classes, {quote_all(known)}: the target holds "
            f"{quote_all(labels.to_list()) or 'nothing'}. Spell the labels as in training."
        )
    return classes, positions


def _read_times(column: pl.Series) -> FloatArray:
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        times = as_floats(column)
    else:
        text = column.cast(pl.String)
        reader = Column.learn(text)
        is_ordered = reader.kind in ("numeric", "date")
        times = reader.read(text) if is_ordered else np.full(len(text), np.nan)
    for row in np.flatnonzero(~np.isfinite(times))[:1]:
        cell = column[int(row)]
        raise CredenetError(
            argument("time"),
            f" is {'missing' if cell is None else quote(cell)} in ",
            row_at(row),
            ". Give every row a date or a number.",
        )
    return times


def _read_subgroups(column: pl.Series) -> np.ndarray:
    """Each row's label. A measurement with many values, such as age, is cut at its quartiles."""
    if column.dtype.is_numeric() and column.n_unique() > _MOST_NUMBERED_SUBGROUPS:
        values = as_floats(column)
        bands = np.searchsorted(np.nanquantile(values, [0.25, 0.5, 0.75]), values)
        labels = np.full(len(values), "(missing)", dtype=object)
        for band in np.unique(bands):
            if (is_inside := (bands == band) & ~np.isnan(values)).any():
                ends = (values[is_inside].min(), values[is_inside].max())
                labels[is_inside] = " to ".join(
                    f"{end:.0f}" if end.is_integer() else figure(end) for end in ends
                )
        return labels
    if column.n_unique() > _MOST_SUBGROUPS:
        raise CredenetError(
            argument("by"),
            f" has {column.n_unique():,} different values, and the limit is {_MOST_SUBGROUPS}. "
            "Merge them into fewer subgroups.",
        )
    return as_labels(column).fill_null("(missing)").to_numpy()
