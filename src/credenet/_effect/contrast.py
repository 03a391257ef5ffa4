"""What an effect compares: each row at two values of one column, with all else as it was.

How well the other columns predict that one, its propensity, says whether there are rows to compare.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._data.rows import some_rows
from credenet._data.schema import Column, Schema
from credenet._errors import CredenetError, Notice, Phrase
from credenet._estimators.base import fit_quietly, fitted_model
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.regressor import BayesianMLPRegressor
from credenet._evaluation.rows import FrameRows
from credenet._io.names import quote, quote_all
from credenet._io.sources import as_series

# A slope is taken over this many standard deviations each way, which evens out small steps.
_SLOPE_REACH = 0.25
_MOST_ROWS = 5000
# A row has no counterpart if one of two values is this many times rarer for its like than for all.
_RARITY = 10
# Of a measurement: if a compared value is this many standard deviations from what it would have.
_DISTANCE = 2.5
# For a slope: if the other columns leave less than this share of the column's variance.
_LEAST_UNEXPLAINED = 0.1
_MOST_UNMATCHED = 1 / 3


class Contrast(NamedTuple):
    """From one of two ``values`` to the other, or without them the slope for one more unit.

    ``seen`` holds the rows' own values, as `Schema.read` gives them.
    """

    column: Column
    seen: FloatArray
    values: FloatArray | None

    @property
    def ends(self) -> tuple[FloatArray, FloatArray, FloatArray | float]:
        """The two values to predict each row at, and what to divide the difference by."""
        if self.values is not None:
            return self.values[0], self.values[1], 1.0
        reach = max(_SLOPE_REACH * self.seen.std(), np.diff(np.unique(self.seen)).min())
        low = np.maximum(self.seen - reach, self.seen.min())
        high = np.minimum(self.seen + reach, self.seen.max())
        return low, high, high - low

    @property
    def is_compared(self) -> BoolArray:
        """Which rows bear on it. Those of a category's other levels do not."""
        if self.values is None or self.column.kind != "category":
            return np.ones(len(self.seen), bool)
        return np.isin(self.seen, self.values)

    @property
    def treatment(self) -> FloatArray:
        """The column on a scale where the first value is 0 and the second is 1."""
        first, second = (0.0, 1.0) if self.values is None else self.values
        return (self.seen - first) / (second - first)

    def __str__(self) -> str:
        name = quote(self.column.name)
        if self.values is None:
            return f"One more {'day' if self.column.kind == 'date' else 'unit'} of {name}"
        first, second = map(self.column.spell, self.values)
        if self.column.kind == "category":
            first, second = quote(first), quote(second)
        return f"Changing {name} from {first} to {second}"


def read_contrast(column: Column, seen: FloatArray, values: Any) -> Contrast:
    """Check a user's ``values``. A column of only two is compared from the lower to the higher."""
    name, present = quote(column.name), np.unique(seen)
    if not column.is_used or len(present) < 2:
        reason = "has the same value in all these rows" if column.is_used else "is not an input"
        raise CredenetError(
            f"{name} {reason}, so its effect cannot be told. Choose another column."
        )
    is_category = column.kind == "category"
    choices = f"of {quote_all(list(map(column.spell, present)))}" if is_category else "values"
    remedy = f"Give two different {choices} as ", Phrase("values=(old, new).", "--values OLD NEW.")
    if values is None:
        if len(present) == 2:
            ordered = sorted(present, key=column.spell if is_category else float)
            return Contrast(column, seen, np.array(ordered))
        if is_category:
            raise CredenetError(f"{name} has {len(present)} categories. ", *remedy)
        return Contrast(column, seen, None)
    pair = np.array([np.nan, np.nan])
    if np.shape(values) == (2,):
        with suppress(CredenetError):  # Its words would be about a table's cells.
            pair = column.read(as_series(list(values), column.name))
    are_known = np.isin(pair, present) if is_category else np.isfinite(pair)
    if not are_known.all() or pair[0] == pair[1]:
        raise CredenetError(f"Cannot compare {name} at {values!r}. ", *remedy)
    return Contrast(column, seen, pair)


def fit_propensity(
    confounders: Schema, rows: FrameRows, contrast: Contrast
) -> tuple[FloatArray, float]:
    """Each row's expected treatment, and the share of the rows that have no counterpart.

    One small network serves: whatever could memorise rows would explain the treatment away.
    """
    compared = np.flatnonzero(contrast.is_compared)
    _, firsts = np.unique(contrast.seen[compared], return_index=True)
    at = compared[np.union1d(some_rows(len(compared), _MOST_ROWS), firsts[:2])]
    some, y, is_binary = rows.take(at), contrast.seen[at], len(firsts) == 2
    estimator = BayesianMLPClassifier() if is_binary else BayesianMLPRegressor(noise="constant")
    estimator.set_params(method="hmc", hidden_layer_sizes=(16,), effort=0.1, n_jobs=1)
    y, weights = (y == y.max() if is_binary else y), some.weights / some.weights.mean()
    groups = some.groups if some.groups is not None and np.ptp(some.groups) else None
    fit_quietly(estimator, some.table, y, weights, confounders.kinds, groups=groups)
    fitted = fitted_model(estimator)
    expected = fitted.predictions(fitted.read(rows.table))[-1]

    usual = np.average(y, weights=weights)
    unexplained = np.average((y - expected[at]) ** 2, weights=weights)
    if is_binary:
        is_unmatched = np.minimum(expected / usual, (1 - expected) / (1 - usual)) < 1 / _RARITY
    elif contrast.values is not None:
        distances = abs(contrast.values[:, None] - expected).max(axis=0)
        is_unmatched = distances > _DISTANCE * np.sqrt(unexplained)
    else:
        total = np.average((y - usual) ** 2, weights=weights)
        is_unmatched = np.full(len(rows), unexplained < _LEAST_UNEXPLAINED * total)
    return expected, float(np.average(is_unmatched, weights=rows.weights))


def doubt_overlap(contrast: Contrast, unmatched: float) -> list[Notice]:
    name, seen, values = quote(contrast.column.name), contrast.seen, contrast.values
    if values is not None and (values.min() < seen.min() or values.max() > seen.max()):
        span = " to ".join(map(contrast.column.spell, (seen.min(), seen.max())))
        text = (
            f"The rows do not overlap the compared values: {name} runs only from {span}. The "
            "effect is an extrapolation, so compare values within that range."
        )
    elif unmatched > _MOST_UNMATCHED:
        text = (
            f"The compared rows hardly overlap: for {unmatched:.0%} of the rows, the other columns "
            f"all but settle {name}. The effect on those is an extrapolation, so the interval may "
            "be too narrow. Keep to rows that could have gone either way, or run an experiment."
        )
    else:
        return []
    return [Notice.of(text, kind="overlap")]
