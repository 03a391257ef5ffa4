"""What an effect compares: each row at two values of one column, with all else as it was."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._data.schema import Column
from credenet._errors import CredenetError, Phrase
from credenet._io.names import quote, quote_all
from credenet._io.sources import as_series

# A slope is taken over this many standard deviations each way, which evens out small steps.
_SLOPE_REACH = 0.25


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
