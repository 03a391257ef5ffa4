"""The forward and backward passes, to be traced by `machine`. `model` lays out their ``plan``.

Rows go through the network a tile at a time, so that their activations stay in the processor's
first cache. A tile's ``values`` and ``deltas`` have a column for each unit: first the first hidden
layer's, then the outputs', and then the other layers'. So one matrix, the *reader*, serves both
paths from the inputs. A matrix has a row for each source, and its units lie along the vectors.

A category's indicators and a number's ramps are never formed. Their rows of the reader become a
table, in which a row of data looks up its level, or interpolates between two knots.
"""

import functools
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from credenet._inference.compiled.machine import (
    LANES,
    Operand,
    Value,
    Variable,
    call,
    compiled,
    load,
    loop,
    spread,
    store,
    truncated,
    when,
    where,
)

TILE = 32  # rows
SPARE_ROWS = 8  # `product` works on blocks of rows, and may overrun its last row by fewer than this
# What a sweep over tiles does. A forward pass by itself keeps the outputs of every tile. Without
# SLOPE, a backward pass starts from deltas that are given.
FORWARD, ERROR, SLOPE, BACKWARD = 1, 2, 4, 8
GRADIENT = FORWARD | SLOPE | BACKWARD


class Matrix(NamedTuple):
    """Where a matrix starts, and how far apart its rows and its columns are."""

    start: Value
    stride: Operand  # 0 repeats one row
    step: Operand = 1

    def row(self, index: Value) -> Value:
        return self.start + index * self.stride

    def from_column(self, column: Value) -> "Matrix":
        return self._replace(start=self.start + column)

    def transposed(self) -> "Matrix":
        return Matrix(self.start, self.step, self.stride)


def _strips(width: Value) -> Iterator[list[Value]]:
    """Where the vectors of a row start, in strips of up to three, for which there are registers."""
    # A strip of one waits on its loads, so the last four vectors go as two and two.
    remainder = width % (3 * LANES)
    threes = where(remainder > LANES, width - remainder, width - remainder * 4)
    for at in loop(0, threes, 3 * LANES):
        yield [at, at + LANES, at + 2 * LANES]
    for at in loop(where(threes > 0, threes, 0), width - LANES, 2 * LANES):
        yield [at, at + LANES]
    for at in loop(0, where(width > LANES, 0, width), LANES):
        yield [at]


@compiled
def product(
    n_rows: Value,
    depth: Value,
    width: Value,
    left: Matrix,
    right: Matrix,
    start: Matrix,
    out: Matrix,
    multiplies: Value,
) -> None:
    """``out = start + left @ right`` or, if it ``multiplies``, ``out *= start + left @ right``.

    Only ``left`` may be transposed.
    """
    for strip in _strips(width):
        # Eight or more independent sums, all in registers, keep the multipliers busy.
        height = 8 if len(strip) == 1 else 4
        for first in loop(0, n_rows, height):
            rows = [first + offset for offset in range(height)]
            sums = [[Variable(load(start.row(row) + at)) for at in strip] for row in rows]
            for index in loop(0, depth):
                vectors = [load(right.row(index) + at) for at in strip]
                for row, totals in zip(rows, sums, strict=True):
                    factor = spread(left.row(row)[index * left.step])
                    for total, vector in zip(totals, vectors, strict=True):
                        total.value += vector * factor
            places = [out.row(row) + at for row in rows for at in strip]
            results = list(zip(places, itertools.chain(*sums), strict=True))
            with when(multiplies):
                for place, total in results:
                    total.value *= load(place)
            for place, total in results:
                store(place, total.value)


def _runs(plan: Any, matrix: Value) -> Iterator[tuple[Matrix, Value, Value, Value, Value]]:
    """Each vector's column of each look-up: its table, length, means, scale, and 1 if ramps."""
    for run in loop(0, plan.n_lookups):
        first, length = plan.runs[run * 2], plan.runs[run * 2 + 1]
        for at in loop(0, plan.reader_width, LANES):
            table = Matrix(matrix + at + first * plan.reader_width, plan.reader_width)
            yield table, length, plan.means + first, plan.scales[run * 2], plan.scales[run * 2 + 1]


def _tabulate(plan: Any) -> None:
    """Replace the weights, from a table's second row on, with the sum at each level or knot."""
    for table, length, means, scale, carry in _runs(plan, plan.packed):
        level = Variable(spread(0.0))
        for index in loop(1, length):
            level.value -= load(table.row(index)) * means[index]
        store(table.start, level.value * scale)
        for index in loop(1, length):
            weight = load(table.row(index))
            store(table.row(index), (level.value + weight) * scale)
            level.value += weight * carry


def _untabulate(plan: Any) -> None:
    """The transpose of `_tabulate`, for the gradient."""
    for table, length, means, scale, carry in _runs(plan, plan.packed_gradient):
        total, above = Variable(spread(0.0)), Variable(spread(0.0))
        for index in loop(0, length):
            total.value += load(table.row(index))
        for count in loop(1, length):
            own = load(table.row(index := length - count))
            store(table.row(index), (own + above.value - total.value * means[index]) * scale)
            above.value += own * carry


def _locate(plan: Any, tile: Value) -> None:
    """Turn a tile's positions into entries of the tables, each with a factor."""
    n_cells = plan.n_lookups * TILE
    for at in loop(0, n_cells, LANES):
        positions = load(plan.positions + tile * n_cells + at)
        is_known = positions > -1.0  # A gap is NaN, and reads rows of zeros.
        positions = where(is_known, positions, 0.0)
        _, whole = truncated(positions)
        entries = load(plan.first_entries + at) + whole * plan.row_length[0]
        store(plan.entries + at, truncated(where(is_known, entries, plan.gap_entry[0]))[0])
        factors = load(plan.factors + tile * plan.factor_stride + at)
        store(plan.fractions + at, positions - whole + factors)


def _terms(plan: Any, row: Value) -> Iterator[list[tuple[Value, Value]]]:
    """For each look-up of a tile's row, where it reads the reader and with what factor."""
    entries, fractions = plan.entries + row * plan.n_lookups, plan.fractions + row * plan.n_lookups
    for index in loop(0, plan.n_ramps):
        entry, fraction = entries[index], spread(fractions[index])
        yield [(entry, spread(1.0) - fraction), (entry + plan.reader_width, fraction)]
    for index in loop(plan.n_ramps, plan.n_lookups):
        yield [(entries[index], spread(fractions[index]))]


@compiled
def _gather(plan: Any, values: Matrix) -> None:
    for strip in _strips(plan.reader_width):
        for row in loop(0, TILE):
            places = [values.row(row) + at for at in strip]
            sums = [Variable(load(place)) for place in places]
            for terms in _terms(plan, row):
                for at, total in zip(strip, sums, strict=True):
                    total.value += _sum(load(plan.packed + at + e) * f for e, f in terms)
            for place, total in zip(places, sums, strict=True):
                store(place, total.value)


@compiled
def _scatter(plan: Any, deltas: Matrix) -> None:
    for strip in _strips(plan.reader_width):
        for row in loop(0, TILE):
            vectors = [load(deltas.row(row) + at) for at in strip]
            for terms in _terms(plan, row):
                for entry, factor in terms:
                    for at, delta in zip(strip, vectors, strict=True):
                        place = plan.packed_gradient + at + entry
                        store(place, load(place) + delta * factor)


def _sum(terms: Iterable[Value]) -> Value:
    return functools.reduce(operator.add, terms)


class Layer(NamedTuple):
    """A hidden layer, and the matrix that leads on from it."""

    column: Any
    width: Any
    next_column: Any
    next_width: Any
    next_size: Any  # without the padding
    matrix: Any  # its start among the packed weights
    transposed: Any

    @classmethod
    def read(cls, plan: Any, index: Value) -> "Layer":
        count = len(cls._fields)
        return cls(*(plan.layers[index * count + field] for field in range(count)))


def _dense(plan: Any, tile: Value) -> Matrix:
    return Matrix(plan.dense + tile * TILE * plan.n_dense, plan.n_dense)


def _forward(plan: Any, tile: Value, values: Matrix, slopes: Matrix) -> None:
    reader, biases = Matrix(plan.packed, plan.reader_width), Matrix(plan.packed + plan.biases, 0)
    inputs = _dense(plan, tile)
    product(TILE, plan.n_dense, plan.reader_width, inputs, reader, biases, values, False)
    with when(plan.n_lookups):
        _gather(plan, values)
    for index in loop(0, plan.depth):
        layer = Layer.read(plan, index)
        sources, out = values.from_column(layer.column), values.from_column(layer.next_column)
        own_slopes = slopes.start + layer.column
        call(plan.activation, TILE, layer.width, plan.n_units, sources.start, own_slopes)
        # The outputs already hold their biases and the direct path.
        is_hidden = layer.next_column > plan.output_column
        start = Matrix(
            where(is_hidden, biases.start + layer.next_column, out.start),
            where(is_hidden, 0, out.stride),
        )
        weights = Matrix(plan.packed + layer.matrix, layer.next_width)
        product(TILE, layer.width, layer.next_width, sources, weights, start, out, False)


def _backward(plan: Any, tile: Value, values: Matrix, deltas: Matrix) -> None:
    """The outputs' ``deltas`` are given. The hidden units' start as their activations' slopes."""
    for count in loop(0, plan.depth):
        layer = Layer.read(plan, plan.depth - count - 1)
        own, onward = deltas.from_column(layer.column), deltas.from_column(layer.next_column)
        sources = values.from_column(layer.column).transposed()
        sums = Matrix(plan.packed_gradient + layer.matrix, layer.next_width)
        product(layer.width, TILE, layer.next_width, sources, onward, sums, sums, False)
        weights, zeros = Matrix(plan.packed + layer.transposed, layer.width), Matrix(plan.zeros, 0)
        product(TILE, layer.next_size, layer.width, onward, weights, zeros, own, True)
    sources, sums = _dense(plan, tile).transposed(), Matrix(plan.packed_gradient, plan.reader_width)
    product(plan.n_dense, TILE, plan.reader_width, sources, deltas, sums, sums, False)
    with when(plan.n_lookups):
        _scatter(plan, deltas)
    for at in loop(0, plan.n_units, LANES):
        total = Variable(load(place := plan.packed_gradient + plan.biases + at))
        for row in loop(0, TILE, 4):
            total.value += _sum(load(deltas.row(row + offset) + at) for offset in range(4))
        store(place, total.value)


def _likelihood(plan: Any, tile: Value, values: Matrix, deltas: Matrix, tasks: Value) -> None:
    """Run the likelihood's formulas, which want the rows along their vectors."""
    results, n_outputs = plan.results, plan.n_outputs
    outputs = plan.outputs + where(tasks > FORWARD, 0, tile) * n_outputs * TILE

    def cells() -> Iterator[tuple[Value, Value]]:
        for output in loop(0, n_outputs):
            for first in loop(0, TILE, 4):
                for row in (first + offset for offset in range(4)):
                    yield output * TILE + row, row * plan.n_units + plan.output_column + output

    for by_output, by_row in cells():
        outputs[by_output] = values.start[by_row]
    observed = plan.observed + tile * TILE * plan.n_observed
    places = (plan.packed + plan.constants, outputs, observed, results)
    with when(tasks & ERROR):
        call(plan.error_formula, TILE, *places)
        for row in loop(0, TILE):
            plan.error[0] += results[row]
    with when(tasks & SLOPE):
        call(plan.slope_formula, TILE, *places)
        for by_output, by_row in cells():
            deltas.start[by_row] = results[by_output]
        for constant in loop(0, plan.n_constants):
            slopes = results + (n_outputs + constant) * TILE
            total = _sum(slopes[row] for row in range(TILE))
            plan.packed_gradient[plan.constants + constant] += total


@compiled
def sweep(plan: Any, weights: Value, tiles: Value, n_tiles: Value, tasks: Value) -> None:
    """Pass the listed tiles through the network, and set the plan's ``error`` and ``gradient``."""
    for index in loop(0, plan.n_copies):
        plan.packed[plan.places[index]] = weights[plan.sources[index]]
    for at in loop(0, plan.n_packed, LANES):
        store(plan.packed_gradient + at, spread(0.0))
    _tabulate(plan)
    plan.error[0] = 0.0
    for index in loop(0, n_tiles):
        tile = tiles[index]
        values = Matrix(plan.units + tile * plan.tile_stride, plan.n_units)
        deltas = Matrix(values.start + plan.n_units * TILE, plan.n_units)
        _locate(plan, tile)
        with when(tasks & FORWARD):
            _forward(plan, tile, values, deltas)
            _likelihood(plan, tile, values, deltas, tasks)
        with when(tasks & BACKWARD):
            _backward(plan, tile, values, deltas)
    _untabulate(plan)
    for index in loop(0, plan.n_weights):
        plan.gradient[plan.sources[index]] = plan.packed_gradient[plan.places[index]]
