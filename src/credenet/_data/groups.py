"""Reading ``groups``: one label for each row, or a column of labels for each level."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import IntArray
from credenet._data.rows import Rows, Table
from credenet._errors import CredenetError, argument
from credenet._io.names import quote_all
from credenet._io.sources import as_labels, as_series, open_source

GROUPS = argument("groups", flag="--group")


def read_labels(groups: Any, n_rows: int) -> dict[str, pl.Series]:
    """Each level's labels. One without a name is "group", or "group0" and so on."""
    is_table = isinstance(groups, Mapping) or getattr(getattr(groups, "dtype", 0), "names", None)
    if is_table or np.ndim(cells := _cells(groups)) == 2:
        source = open_source(groups)
        shape, given = source.shape, source.names or [""] * source.shape[1]
        columns = [source.fetch(at) for at in range(len(given))]
    else:
        shape, given, columns = np.shape(cells), [getattr(groups, "name", "")], [groups]
    if shape[:1] != (n_rows,) or len(shape) > 2:
        raise CredenetError(
            GROUPS, f" has shape {shape}. Give one label for each of {n_rows:,} rows."
        )
    names = [
        name if isinstance(name, str) and name else f"group{at if len(given) > 1 else ''}"
        for at, name in enumerate(given)
    ]
    if len({*names, "residual"}) <= len(names):
        raise CredenetError(
            GROUPS, f" has the levels {quote_all(names)}. Name each once, and none 'residual'."
        )
    return {name: as_series(one, name) for name, one in zip(names, columns, strict=True)}


def with_levels(rows: Rows[Table], numbers: Mapping[str, IntArray]) -> Rows[Table]:
    """The rows in these groups. The outermost level is the one that has the fewest."""
    if not numbers:
        return replace(rows, groups=None, levels=None)
    levels = np.rec.fromarrays(list(numbers.values()), np.dtype([(n, int) for n in numbers]))
    return replace(rows, groups=min(numbers.values(), key=np.max), levels=np.asarray(levels))


def read_groups(groups: Any, n_rows: int) -> dict[str, IntArray]:
    """Each level's groups as numbers, by the level's name."""
    labels = {} if groups is None else read_labels(groups, n_rows)
    return {name: number_labels(column)[0] for name, column in labels.items()}


def number_labels(labels: pl.Series, known: Sequence[str] = ()) -> tuple[IntArray, tuple[str, ...]]:
    """Number the labels in sorted order, after any ``known`` ones, and list them all.

    A row with no label is a group of its own, and those are numbered last.
    """
    labels = as_labels(labels)
    listed = tuple(dict.fromkeys([*known, *labels.drop_nulls().unique().sort()]))
    places = {label: place for place, label in enumerate(listed)}
    numbers = np.array([places.get(label, -1) for label in labels.to_list()], int)
    return np.where(numbers < 0, len(listed) + np.cumsum(numbers < 0) - 1, numbers), listed


def _cells(groups: Any) -> Any:
    return groups if hasattr(groups, "shape") else np.asarray(groups, dtype=object)
