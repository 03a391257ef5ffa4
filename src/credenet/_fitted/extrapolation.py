"""Doubt that keeps growing past the ends of a column's training range.

Ramps stop at their last knot and hidden units level off, so the networks alone may agree out there
for no good reason. Each column therefore adds a variance of its own. Let r be the distance past the
range as a share of the range, and T the mean squared change in the output when the column's values
are swapped between rows.

- A straight line with that T rises by sqrt(6 T) over the range. Its slope is taken to be uncertain
  by as much again, which adds ``6 T r²``.
- Time also drifts. A random walk with that T gains a variance of 3 T over the range, so a date adds
  ``3 T r`` as well. Its T is that of the changes that last: see `_auto.column_effects`.

A column that does not matter thus adds nothing, and nor does a step just past the last row.
"""

from dataclasses import dataclass

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray, floats
from credenet._records import record


@record("extrapolation")
@dataclass(frozen=True)
class Extrapolation:
    """For some numeric ``columns``: their ranges, and their T, of shape (targets, columns)."""

    columns: IntArray
    low: FloatArray
    high: FloatArray
    is_date: BoolArray
    swap_changes: FloatArray

    def variance(self, table: FloatArray) -> FloatArray:
        """What to add to that of each location output, of shape (targets, rows)."""
        values, low, high = table.T[self.columns], self.low[:, None], self.high[:, None]
        values = np.where(np.isnan(values), low, values)
        with np.errstate(over="ignore"):
            past = np.maximum(np.maximum(low - values, values - high), 0.0)
            if not past.any():
                return np.zeros((len(self.swap_changes), len(table)))
            # A logarithm from about one range on, which keeps a wild value's answer finite.
            r = np.arcsinh(np.minimum(past / (high - low), 1e100))
        return floats(self.swap_changes @ (6 * r**2 + 3 * r * self.is_date[:, None]))
