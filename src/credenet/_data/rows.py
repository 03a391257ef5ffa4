"""The one bundle of rows: a table, its targets, and what else is known about each row."""

from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._errors import Notice
from credenet._row_fields import CONDITIONS, FIELDS

Table = TypeVar("Table")


@dataclass(frozen=True)
class Rows(Generic[Table]):
    """Arrays that all have one entry for each row, along their first axis.

    Attributes
    ----------
    table : polars frame, or array of shape (rows, columns)
        The inputs, as the user gave them or as `Schema.read` returns them.
    y : array of shape (rows, targets)
        Numbers in the user's units, or positions among the classes. NaN if unmeasured.
    weights : array of shape (rows,)
        How many times each row counts.
    groups : integer array of shape (rows,), optional
        Rows with the same number are related. The labels behind the numbers are not kept.
    levels : structured array of shape (rows,), optional
        The same for each level of groups, by its name. ``groups`` is the outermost of them.
    censored, y_std, y_upper, entry, exposure, trials : arrays, optional
        The `FIELDS`. Those that are per target are shaped like ``y``, and the others (rows,).
    time, by, lines : arrays of shape (rows,), optional
        For evaluation only: each row's place in time, its subgroup, and its line in a file.
    """

    table: Table
    y: FloatArray
    weights: FloatArray
    groups: IntArray | None = None
    censored: FloatArray | None = None
    y_std: FloatArray | None = None
    exposure: FloatArray | None = None
    time: FloatArray | None = None
    by: np.ndarray | None = None
    lines: IntArray | None = None
    trials: FloatArray | None = None
    y_upper: FloatArray | None = None
    entry: FloatArray | None = None
    levels: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: IntArray | BoolArray) -> Self:
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        present = self._present(*vars(self))
        return replace(self, **{name: array[positions] for name, array in present.items()})

    @property
    def extras(self) -> dict[str, Any]:
        """What ``fit`` takes besides the table, the targets and the weights, by its name there."""
        return self._present("groups", *FIELDS)

    @property
    def level_numbers(self) -> dict[str, IntArray]:
        """Each level's groups, by the level's name."""
        if self.groups is None or self.levels is None:
            return {} if self.groups is None else {"group": self.groups}
        return {name: self.levels[name] for name in self.levels.dtype.names or ()}

    @property
    def fields(self) -> dict[str, FloatArray]:
        """All that is known of the targets, besides their values."""
        return self._present(*FIELDS)

    @property
    def conditions(self) -> dict[str, Any]:
        """The `fields` that a prediction takes."""
        return self._present(*CONDITIONS)

    @property
    def limits(self) -> dict[str, FloatArray]:
        """The other `fields`, which say what was seen."""
        return self._present(*(name for name in FIELDS if name not in CONDITIONS))

    @property
    def is_range(self) -> BoolArray:
        """Which values, shaped like ``y``, are only known to lie beyond a limit or between two."""
        return (self.limits.get("y_upper", self.y) > self.y) | (self.limits.get("censored", 0) != 0)

    @property
    def is_lifetime(self) -> bool:
        """Whether the targets are like times or concentrations: limited, and never negative."""
        return bool(self.limits) and not np.any((self.y < 0) | (self.plausible_y == 0))

    @property
    def plausible_y(self) -> FloatArray:
        """Targets from which to judge their usual size and spread, with NaN where none is known.

        They are scattered within any intervals, whose ends would pass for a grid.
        """
        y = self.y
        if self.y_upper is not None:
            golden_steps = (np.arange(len(y))[:, None] * 0.618034 + 0.5) % 1
            y = y + np.maximum(self.y_upper - y, 0) * (0.05 + 0.9 * golden_steps)
        return y if self.censored is None else np.where((y == 0) & (self.censored > 0), np.nan, y)

    @property
    def is_informative(self) -> BoolArray:
        """Which rows have a weight and some measured target."""
        return np.asarray((self.weights > 0) & ~np.isnan(self.y).all(axis=1))

    def _present(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def misaligned(X: Any, **per_row: Any) -> list[Notice]:
    """Rows are paired by position, though pandas users may expect them to be paired by index."""
    notices = []
    for name, values in per_row.items():
        first, second = getattr(X, "index", None), getattr(values, "index", None)
        are_indexed = hasattr(first, "equals") and hasattr(second, "equals")
        if are_indexed and not first.equals(second) and first.isin(second).all():  # type: ignore[union-attr]
            notices.append(
                Notice.of(
                    f"X and {name} have the same index in another order, and their rows were "
                    f"paired by position. To pair them by index, pass {name}.loc[X.index].",
                    kind="misaligned",
                )
            )
    return notices


def merge_repeats(rows: Rows[FloatArray]) -> Rows[FloatArray]:
    """Keep the first of identical rows, with their weights summed, and drop rows that say nothing.

    A weight of three and a row written three times thus give the very same objective.
    """
    if not rows.is_informative.all():
        rows = rows.take(rows.is_informative)
    known = *rows.level_numbers.values(), *rows.fields.values()
    extras = (array.reshape(len(rows), -1).astype(float) for array in known)
    _, first, kind = np.unique(
        fingerprints(rows.table, rows.y, *extras), return_index=True, return_inverse=True
    )
    if len(first) == len(kind):
        return rows
    order = np.argsort(first)
    totals = np.bincount(kind, rows.weights).astype(float)
    return replace(rows.take(first[order]), weights=totals[order])


def fingerprints(*tables: FloatArray) -> IntArray:
    """A 64-bit hash of each row, which is far quicker to sort than the rows themselves."""
    hashes = np.zeros(len(tables[0]), np.uint64)
    for table in tables:
        for column in table.T:
            # Adding zero turns -0.0 into 0.0, and all NaNs get one bit pattern.
            hashes ^= np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)
            for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
                hashes ^= hashes >> np.uint64(31)
                hashes *= np.uint64(multiplier)
            hashes += np.uint64(1)
    return hashes


def some_rows(n_rows: int, most: int) -> IntArray:
    """The positions of at most so many rows, picked at random but alike every time."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])
