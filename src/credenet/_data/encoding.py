"""From a table's typed columns to the inputs of a network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, count, takewhile
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from credenet._arrays import Array, BoolArray, FloatArray, IntArray
from credenet._data.encoding_parts import (
    Gap,
    GroupEffect,
    Logarithm,
    Month,
    OneHot,
    Part,
    Ramps,
    Scaled,
    Season,
    Spare,
    place_in_month,
)
from credenet._data.inputs import GROUP, Inputs, picked
from credenet._data.schema import Column, Schema
from credenet._records import record
from credenet._tracing import is_traced

# A day, a week and a year, each with the number of harmonics that describes it.
_CYCLES = ((1.0, 3), (7.0, 3), (365.2425, 2))


# Up to this many indicators, a matrix product is quicker than looking the weights up.
_MOST_DENSE_LEVELS = 100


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
        most_levels: int | None = None,
        targets: FloatArray | None = None,
    ) -> Self:
        """Learn from a table as ``Schema.read`` returns it. ``n_ramps`` is the most per column.

        A category's rarest levels are pooled so that it has at most ``most_levels`` inputs. The
        ``targets``, (rows, targets), say which days of the month are special.
        """
        y = table[:, :0] if targets is None else targets
        plain: list[Part] = []
        ramps: list[Part] = []
        for index, column in enumerate(schema.columns):
            if not column.is_used:
                continue
            present = ~np.isnan(table[:, index])
            values, weights = table[present, index], row_weights[present]
            if len(values):
                plain.extend(_plain_parts(index, column, values, weights, soften, most_levels))
                if column.kind == "date" and _moves_about_in_months(values):
                    plain.append(Month.learn(index, values, y[present]))
                if n_ramps and column.kind != "category":
                    part = Ramps.learn(index, values, n_ramps)
                    ramps.extend([part] if part.width > 1 else [])
            if not present.all():
                plain.append(Gap(index, float(np.average(~present, weights=row_weights))))
        return cls((*(plain or [Spare(1)]), *ramps))

    def without_ramps(self) -> Self:
        """The encoding whose inputs are the first ones of this, up to the ramps."""
        return type(self)(tuple(takewhile(lambda part: not isinstance(part, Ramps), self.parts)))

    @property
    def n_inputs(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def n_columns(self) -> int:
        """How many of the table's columns are read, or 1 if none is."""
        return max(len(np.unique(self.input_columns[self.input_columns >= 0])), 1)

    def without_groups(self) -> Self:
        return type(self)(tuple(p for p in self.parts if not isinstance(p, GroupEffect)))

    def places(self) -> list[tuple[Part, range]]:
        """Each part, with the places of its inputs."""
        ends = accumulate(part.width for part in self.parts)
        return [(p, range(end - p.width, end)) for p, end in zip(self.parts, ends, strict=True)]

    def encode(self, table: FloatArray, dtype: DTypeLike = np.float64) -> Array:
        """Turn a table of shape (rows, columns) into inputs of shape (inputs, rows).

        They are a plain array, unless a category has so many levels that they must be `Inputs`.
        """
        if is_traced(table):
            return np.concatenate([part(table[:, part.column]) for part in self.parts])
        inputs = self._inputs(table, dtype, _MOST_DENSE_LEVELS)
        return inputs if inputs.lookups else inputs.dense

    def sparse(self, table: FloatArray, dtype: DTypeLike = np.float64) -> Inputs:
        """The same inputs, with all indicators and ramps left as positions."""
        return self._inputs(table, dtype, 0)

    def _inputs(self, table: FloatArray, dtype: DTypeLike, widest_dense: int) -> Inputs:
        places: list[int] = []
        pieces, lookups, sources = [np.empty((0, len(table)), dtype)], [], []
        for part, own in self.places():
            if isinstance(part, GroupEffect) or (
                isinstance(part, OneHot | Ramps) and part.width > widest_dense
            ):
                lookups.append(part.lookup(own.start, table[:, part.column], dtype))
                sources.append(part.source if isinstance(part, GroupEffect) else None)
            else:
                places.extend(own)
                pieces.append(part(table[:, part.column]).astype(dtype, copy=False))
        inputs = Inputs(np.array(places, int), np.concatenate(pieces), tuple(lookups))
        with_factors = (
            one if source is None else replace(one, factors=picked(inputs, [source])[0])
            for one, source in zip(lookups, sources, strict=True)
        )
        return replace(inputs, lookups=tuple(with_factors))

    @property
    def input_columns(self) -> IntArray:
        """The column behind each input, or else ``SPARE``, or ``GROUP`` and below."""
        effects = count(GROUP, -1)
        columns = [next(effects) if isinstance(p, GroupEffect) else p.column for p in self.parts]
        return np.repeat(columns, [part.width for part in self.parts])

    @property
    def is_ramp(self) -> BoolArray:
        """Which inputs are ramps."""
        return np.array([isinstance(part, Ramps) for part in self.parts for _ in range(part.width)])


def _plain_parts(
    index: int,
    column: Column,
    values: FloatArray,
    weights: FloatArray,
    soften: bool,
    most_levels: int | None,
) -> Iterator[Part]:
    if column.kind == "category":
        n_codes = len(column.levels) + column.has_rare_levels
        yield OneHot.learn(index, values, weights, min(n_codes, most_levels or n_codes))
        return
    yield (scaled := Scaled.learn(index, values, weights, soften))
    if soften and column.kind == "numeric" and _spans_decades(scaled, values):
        yield Logarithm.learn(index, values, weights)
    if column.kind == "date":
        for period, n_harmonics in _CYCLES:
            # A cycle that the dates cover less than once, or always meet at the same point, is
            # no more than the trend again.
            n_phases = len(np.unique(np.round(values / period % 1, 4) % 1))
            if np.ptp(values) >= 0.9 * period and n_phases > 1:
                yield Season(index, period, n_harmonics)


def _moves_about_in_months(dates: FloatArray) -> bool:
    """A month's end stands apart from the trend only once it has come twice."""
    return bool(np.ptp(dates) >= 60 and min(map(np.ptp, place_in_month(dates))) > 0)


def _spans_decades(scaled: Scaled, values: FloatArray) -> bool:
    """Whether a linear scale crowds the smaller half of the values into nearly one point."""
    distinct = np.unique(values[:: max(len(values) // 20_000, 1)])
    if len(distinct) < 10:
        return False
    low, middle = np.quantile(np.abs(distinct), [0.05, 0.5])
    return bool(middle < 0.2 * scaled.scale and middle > 5 * low)
