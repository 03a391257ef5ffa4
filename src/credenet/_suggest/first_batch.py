"""A first batch, before there is any model: runs that fill the space.

It is a maximum projection design (Joseph, Gul and Ba 2015). Runs repel each other in every column
at once, so they stay well spread whichever few columns turn out to matter.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.schema import Column, Schema
from credenet._io.cells import guess_content
from credenet._io.sources import as_labels, as_series
from credenet._suggest.space import Space, listed_cells

_N_POINTS, _N_SWEEPS = 4000, 3


def schema_of_ranges(ranges: Mapping[str, Any]) -> Schema:
    """With no table to go by, a column is a number, a date or a category as its range is."""
    columns = []
    for name, given in ranges.items():
        cells = as_series(listed_cells(given)[:2], name)
        content = guess_content(cells, ".") if cells.dtype.to_python() is str else None
        if cells.dtype.is_numeric() or content == "numbers":
            columns.append(Column(cells.name, "numeric"))
        elif cells.dtype.is_temporal() or content == "dates":
            columns.append(Column(cells.name, "date"))
        else:
            labels = as_labels(as_series(listed_cells(given), cells.name), keep_zeros=True)
            columns.append(Column(cells.name, "category", tuple(dict.fromkeys(labels))))
    return Schema(tuple(columns), has_names=True)


def fill(rng: np.random.Generator, schema: Schema, space: Space, n_runs: int) -> FloatArray:
    """Start at random, and let each run in turn move to the least crowded point of a pool."""
    pool = rng.permutation(np.unique(space.sample(rng, _N_POINTS), axis=0))
    is_category = np.array([column.kind == "category" for column in schema.columns])
    # Runs must share a value where a column has few, so that is only as bad as being a step apart.
    nearest = 1 / np.minimum([len(np.unique(values)) for values in pool.T], n_runs)
    spans = np.where(space.width > 0, space.width, 1)

    def crowding(run: Any) -> FloatArray:
        gaps = np.where(is_category, pool != pool[run], abs(pool - pool[run]) / spans)
        # Each factor is about 1, so that a product of many stays within range.
        factors = (np.e * (gaps + nearest)) ** -2
        # With the product alone, a single column is left with holes nearly as wide as chance's.
        return np.asarray(factors.prod(axis=1) + factors.mean(axis=1) / 2)

    chosen = np.arange(min(n_runs, len(pool)))
    crowded = np.array([crowding(run) for run in chosen])
    for turn in np.tile(np.arange(len(chosen)), _N_SWEEPS):
        crowded[turn] = 0
        total = crowded.sum(axis=0)
        total[np.delete(chosen, turn)] = np.inf
        chosen[turn] = total.argmin()
        crowded[turn] = crowding(chosen[turn])
    return pool[chosen]
