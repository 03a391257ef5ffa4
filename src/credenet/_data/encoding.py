"""From a table's typed columns to the inputs of a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._data.encoding_parts import Gap, OneHot, Part, Ramps, Scaled, Season, Spare
from credenet._data.inputs import Inputs
from credenet._data.schema import Column, Schema
from credenet._records import record

# A day, a week and a year, each with the number of harmonics that describes it.
_CYCLES = ((1.0, 3), (7.0, 3), (365.2425, 2))


@record("encoding")
@dataclass(frozen=True)
class Encoding:
    """The parts that make up the inputs, with the ramps after all the plain ones."""

    parts: tuple[Part, ...]

    @classmethod
    def learn(
        cls,
        schema: Schema,
        table: FloatArray,
        row_weights: FloatArray,
        *,
        soften: bool,
        n_ramps: int = 0,
        padded: bool = False,
    ) -> Self:
        """Learn from a table as ``Schema.read`` returns it. ``n_ramps`` is the most per column."""
        plain: list[Part] = []
        ramps: list[Part] = []
        for index, column in enumerate(schema.columns):
            if not column.is_used:
                continue
            present = ~np.isnan(table[:, index])
            values, weights = table[present, index], row_weights[present]
            if len(values):
                plain.extend(_plain_parts(index, column, values, weights, soften))
                if n_ramps and column.kind != "category":
                    part = Ramps.learn(index, values, n_ramps)
                    ramps.extend([part] if part.width > 1 else [])
            if not present.all():
                plain.append(Gap(index, float(np.average(~present, weights=row_weights))))
        if padded:
            plain, ramps = _padded(plain, 4), _padded(ramps, 16)
        return cls((*(plain or [Spare(1)]), *ramps))

    def without_ramps(self) -> Self:
        """The encoding whose inputs are the first ones of this, up to the ramps."""
        return type(self)(tuple(takewhile(lambda part: not isinstance(part, Ramps), self.parts)))

    @property
    def n_inputs(self) -> int:
        return sum(part.width for part in self.parts)

    def encode(self, table: FloatArray, dtype: DTypeLike = np.float64) -> FloatArray:
        """Turn a table of shape (rows, columns) into inputs of shape (inputs, rows)."""
        inputs = np.empty((self.n_inputs, len(table)), dtype)
        first = 0
        for part in self.parts:
            inputs[first : first + part.width] = part(table[:, part.column])
            first += part.width
        return inputs

    def sparse(self, table: FloatArray, dtype: DTypeLike = np.float64) -> Inputs:
        """The same inputs as `encode` gives, with indicators and ramps left as positions."""
        places: list[int] = []
        dense_parts, lookups = [], []
        first = 0
        for part in self.parts:
            if isinstance(part, OneHot | Ramps):
                lookups.append(part.lookup(first, table[:, part.column], dtype))
            else:
                places.extend(range(first, first + part.width))
                dense_parts.append(part(table[:, part.column]).astype(dtype))
            first += part.width
        dense = np.concatenate([np.empty((0, len(table)), dtype), *dense_parts])
        return Inputs(np.array(places, int), dense, tuple(lookups))

    @property
    def input_columns(self) -> IntArray:
        """The column behind each input, or -1 for a spare one."""
        return np.array([part.column for part in self.parts for _ in range(part.width)])

    @property
    def is_ramp(self) -> BoolArray:
        """Which inputs are ramps."""
        return np.array([isinstance(part, Ramps) for part in self.parts for _ in range(part.width)])


def _padded(parts: list[Part], multiple: int) -> list[Part]:
    shortfall = -sum(part.width for part in parts) % multiple
    return [*parts, Spare(shortfall)] if shortfall else parts


def _plain_parts(
    index: int, column: Column, values: FloatArray, weights: FloatArray, soften: bool
) -> Iterator[Part]:
    if column.kind == "category":
        known = values >= 0
        n_codes = len(column.levels) + column.has_rare_levels
        counts = np.bincount(values[known].astype(int), weights[known], minlength=n_codes)
        yield OneHot(index, counts / weights.sum())
        return
    yield Scaled.learn(index, values, weights, soften)
    if column.kind == "date":
        for period, n_harmonics in _CYCLES:
            # A cycle that the dates cover less than once, or always meet at the same point, is
            # no more than the trend again.
            n_phases = len(np.unique(np.round(values / period % 1, 4) % 1))
            if np.ptp(values) >= 0.9 * period and n_phases > 1:
                yield Season(index, period, n_harmonics)
