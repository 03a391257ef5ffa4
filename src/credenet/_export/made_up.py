"""Made-up rows, on which an export is fitted and measured. A model remembers no real ones."""

from collections.abc import Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Ramps, Scaled
from credenet._data.schema import UNSEEN
from credenet._export.request import Field, decimals_for, fields_of
from credenet._fitted.model import FittedModel

_N_NEIGHBOURS, _MOST_GIVEN_ROWS = 8, 5000
_SHARE_OF_ODD_ROWS = 0.06
_FAMILIAR = 0.9  # as a novelty


def made_up_rows(
    model: FittedModel, n_rows: int, rng: np.random.Generator, given: FloatArray | None = None
) -> FloatArray:
    """Rows like the training rows, as `Schema.read` gives them, or mostly like the ``given``."""
    assert model.novelty.density is not None
    table = model.novelty.density.sample(n_rows, len(model.schema.columns), rng)
    # Designed experiments and settings keep to a few values, which the knots include.
    is_on_knots = rng.random(n_rows) < 0.5
    for part in model.encoding.parts:
        if isinstance(part, Ramps | Scaled):
            values = table[:, part.column]
            if isinstance(part, Ramps):
                values[is_on_knots] = _nearest(part.knots, values[is_on_knots])
            elif part.only_values:
                values[:] = _nearest(np.array(part.only_values), values)
    for field in fields_of(model):
        values = table[:, field.position].clip(field.low, field.high)
        table[:, field.position] = values.round() if field.is_whole else values
    if given is not None:
        is_near = rng.random(n_rows) < 0.8
        table[is_near] = _near(model, given, int(is_near.sum()), rng)
    return table


def with_familiar_values(model: FittedModel, fields: Sequence[Field]) -> list[Field]:
    """The columns' means may be a combination that never occurs. Then take a made-up row nearby."""
    table = made_up_rows(model, 300, np.random.default_rng(0))
    distances = np.zeros(len(table))
    for field in fields:
        values, width = table[:, field.position], (field.high - field.low) or 1.0
        values[0] = field.typical
        values[1:] = np.nan_to_num(values[1:].round(decimals_for(width) + 1), nan=field.typical)
        values[:] = values.clip(field.low, field.high)
        distances += ((values - field.typical) / width) ** 2
    row = table[np.lexsort([distances, model.novelty.score(table) > _FAMILIAR])[0]]
    return [field._replace(typical=float(row[field.position])) for field in fields]


def with_oddities(
    table: FloatArray, fields: Sequence[Field], rng: np.random.Generator
) -> FloatArray:
    """Give a few rows a gap, an unknown category, or a number up to half its range outside it."""
    table = table.copy()
    for field in fields:
        rows = np.flatnonzero(rng.random(len(table)) < _SHARE_OF_ODD_ROWS / len(fields))
        reach = rng.uniform(-0.5, 0.5, len(rows)) * (field.high - field.low)
        outside = np.where(reach < 0, field.low, field.high) + reach
        odd = UNSEEN if field.column.kind == "category" else outside
        table[rows, field.position] = np.where(rng.random(len(rows)) < 0.6, np.nan, odd)
    return table


def _nearest(knots: FloatArray, values: FloatArray) -> FloatArray:
    nearest = knots[np.searchsorted((knots[1:] + knots[:-1]) / 2, values)]
    return np.where(np.isnan(values), np.nan, nearest)


def _near(
    model: FittedModel, given: FloatArray, n_rows: int, rng: np.random.Generator
) -> FloatArray:
    """Given rows that take some cells from a neighbour, or move towards it."""
    given = rng.permutation(given)[:_MOST_GIVEN_ROWS]
    assert model.novelty.density is not None
    points = model.novelty.density.describe(given)[0].T
    search = NearestNeighbors(n_neighbors=min(_N_NEIGHBOURS, len(given)), algorithm="brute")
    neighbours = search.fit(points).kneighbors(points, return_distance=False)
    first = rng.integers(len(given), size=n_rows)
    second = neighbours[first, rng.integers(neighbours.shape[1], size=n_rows)]
    own, other = given[first], given[second]
    mixed = np.where(rng.random(own.shape) < rng.random((n_rows, 1)), other, own)
    is_number = [column.kind in ("numeric", "date") for column in model.schema.columns]
    between = own + rng.uniform(-0.5, 1, own.shape) * (other - own)
    is_moved = (rng.random((n_rows, 1)) < 0.5) & is_number & ~np.isnan(between)
    return np.where(is_moved, between, mixed)
