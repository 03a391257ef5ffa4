# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator"
"""Backpropagation and whole leapfrog trajectories, compiled by Numba.

Rows go through the network a tile at a time, so that their activations stay in the processor's
first cache. A layer's matrix has a row for its bias and then one for each source. Its columns are
the units, padded to a multiple of eight, and lie along the lanes of the vectors.

A category's indicators and a number's ramps are never formed. Their product with the weights w is
``table[k]`` for a row of level k, and ``table[k] + fraction * w[k]`` for a row on ramp k.
"""

from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._inference.compiled.vectors import (
    call,
    entry,
    inner,
    load,
    pointer,
    store,
    strip_product,
    zeros,
)

TILE = 32  # rows
# What a sweep over tiles does. Without SLOPE, a backward pass starts from deltas that are given.
FORWARD, ERROR, SLOPE, BACKWARD = 1, 2, 4, 8


class WeightLayout(NamedTuple):
    """Where things lie in the padded vector of weights, and the addresses of the formulas."""

    layers: IntArray  # for each: its matrix's start, sources, width, and start in a tile's units
    direct: int  # the start of the direct path's matrix, or -1
    constants: int  # their start
    n_outputs: int
    n_constants: int
    runs: IntArray  # for each look-up: its first row in a matrix, its length, and if it is ramps
    scales: FloatArray  # of each look-up
    means: FloatArray  # of the input that each row of a matrix reads
    activation: int
    error: int
    slope: int


class Tiles(NamedTuple):
    """The data, padded to whole tiles with rows of no weight."""

    dense: FloatArray  # (rows, dense inputs)
    entries: IntArray  # (rows, look-ups): which row of the table each reads, with ramps first
    fractions: FloatArray  # (rows, look-ups of ramps)
    observed: FloatArray  # (tiles, numbers, TILE): the targets and then their weights


class Scratch(NamedTuple):
    units: FloatArray  # (1 or tiles, size): by layer, values and then slopes, which become deltas
    outputs: FloatArray  # (2, outputs and constants, TILE): as the formulas read and write them
    table: FloatArray  # this and the next three are laid out as the weights are
    table_gradient: FloatArray
    transposed: FloatArray
    gradient: FloatArray
    spare: FloatArray
    zero: FloatArray


class Rotations(NamedTuple):
    parts: IntArray  # for each: its weights' start and width, its size, and its two starts below
    rows: IntArray
    matrices: FloatArray


@inner
def product(shape, left, strides, right, start, start_stride, out):
    """``out = start + left @ right``, for a ``shape`` of (rows, depth, columns).

    ``left`` has any ``strides``. A ``start_stride`` of zero adds the same start to every row.
    """
    rest = shape[2] - shape[2] % 16
    for at in range(0, rest, 16):
        strip_product(16, shape, left, strides, right + at, start + at, start_stride, out + at)
    if rest < shape[2]:
        strip_product(8, shape, left, strides, right + rest, start + rest, start_stride, out + rest)


@inner
def _tabulate(layout, start, width, weights, table):
    """Fill the table with what each look-up adds at each level, or at the foot of each ramp."""
    zero, means = zeros(8), pointer(layout.means)
    for run in range(len(layout.runs)):
        first, stop = layout.runs[run, 0], layout.runs[run, 0] + layout.runs[run, 1]
        for at in range(start, start + width, 8):
            level = zero
            for row in range(first, stop):
                level = level + load(weights + (at + row * width), zero) * -means[row]
            for row in range(first, stop):
                weight = load(weights + (at + row * width), zero)
                if layout.runs[run, 2]:
                    store(table + (at + row * width), level * layout.scales[run])
                    level = level + weight
                else:
                    store(table + (at + row * width), level + weight)


@inner
def _untabulate(layout, start, width, table_gradient, gradient):
    """The transpose of `_tabulate`, which also clears the table's gradient."""
    zero, means = zeros(8), pointer(layout.means)
    for run in range(len(layout.runs)):
        first, stop = layout.runs[run, 0], layout.runs[run, 0] + layout.runs[run, 1]
        for at in range(start, start + width, 8):
            total = above = zero
            for row in range(first, stop):
                total = total + load(table_gradient + (at + row * width), zero)
            for row in range(stop - 1, first - 1, -1):
                place = at + row * width
                own = load(table_gradient + place, zero)
                part = (above if layout.runs[run, 2] else own) + total * -means[row]
                store(gradient + place, load(gradient + place, zero) + part * layout.scales[run])
                store(table_gradient + place, zero)
                above = above + own


@inner
def _gather(zero, entries, fractions, counts, width, weights, table, out):
    for row in range(TILE):
        total, rise = load(out + row * width, zero), zero
        for index in range(counts[1]):
            place = entries[index] * width
            total = total + load(table + place, zero)
            rise = rise + load(weights + place, zero) * fractions[index]
        for index in range(counts[1], counts[0]):
            total = total + load(table + entries[index] * width, zero)
        store(out + row * width, total + rise)
        entries, fractions = entries + counts[0], fractions + counts[1]


@inner
def _scatter(zero, entries, fractions, counts, width, gradient, table, deltas):
    for row in range(TILE):
        delta = load(deltas + row * width, zero)
        for index in range(counts[1]):
            place = entries[index] * width
            store(gradient + place, load(gradient + place, zero) + delta * fractions[index])
            store(table + place, load(table + place, zero) + delta)
        for index in range(counts[1], counts[0]):
            place = entries[index] * width
            store(table + place, load(table + place, zero) + delta)
        entries, fractions = entries + counts[0], fractions + counts[1]


@inner
def _look_up(is_backward, entries, fractions, counts, width, matrix, table, units):
    """Add a tile's look-ups to its units or, backward, the units' deltas to the gradients."""
    for at in range(0, width if counts[0] else 0, 16):
        arguments = (entries, fractions, counts, width, matrix + at, table + at, units + at)
        if is_backward and at + 16 <= width:
            _scatter(zeros(16), *arguments)
        elif is_backward:
            _scatter(zeros(8), *arguments)
        elif at + 16 <= width:
            _gather(zeros(16), *arguments)
        else:
            _gather(zeros(8), *arguments)


@inner
def _chain_rule(width, onward, deltas, bias_gradient, has_slopes):
    """Turn slopes into deltas, if there are any, and add the deltas up for the bias."""
    if has_slopes:
        for index in range(TILE * width):
            deltas[index] *= onward[index]
    zero = zeros(8)
    for at in range(0, width, 8):
        even = odd = zero
        for row in range(0, TILE, 2):
            even = even + load(deltas + (at + row * width), zero)
            odd = odd + load(deltas + (at + row * width + width), zero)
        store(bias_gradient + at, load(bias_gradient + at, zero) + (even + odd))


@entry
def sweep(layout, tiles, scratch, padded_weights, order, tasks):
    """Pass the tiles listed in ``order`` through the network, and return their summed error."""
    layers, direct, last = layout.layers, layout.direct, len(layout.layers) - 1
    n_outputs, n_dense, out_width = layout.n_outputs, layers[0, 1], layers[last, 2]
    counts = (tiles.entries.shape[1], tiles.fractions.shape[1])
    weights, gradient = pointer(padded_weights), pointer(scratch.gradient)
    table, table_gradient = pointer(scratch.table), pointer(scratch.table_gradient)
    transposed, spare = pointer(scratch.transposed), pointer(scratch.spare)
    outputs, zero = pointer(scratch.outputs), pointer(scratch.zero)
    results = outputs + scratch.outputs.shape[1] * TILE

    for index in range(len(padded_weights)):
        gradient[index] = 0
    _tabulate(layout, 0, layers[0, 2], weights, table)
    if direct >= 0:
        _tabulate(layout, direct, out_width, weights, table)
    for layer in range(1, last + 1):
        start, n_sources, width = layers[layer, 0], layers[layer, 1], layers[layer, 2]
        for unit in range(width):
            for source in range(n_sources):
                weight = weights[start + (1 + source) * width + unit]
                transposed[start + unit * n_sources + source] = weight

    error = 0.0
    for tile in order:
        dense = pointer(tiles.dense) + tile * TILE * n_dense
        entries = pointer(tiles.entries) + tile * TILE * counts[0]
        fractions = pointer(tiles.fractions) + tile * TILE * counts[1]
        observed = pointer(tiles.observed) + tile * TILE * tiles.observed.shape[1]
        units = pointer(scratch.units) + min(tile, len(scratch.units) - 1) * scratch.units.shape[1]
        top = units + layers[last, 3]
        top_deltas = top + TILE * out_width

        if tasks & FORWARD:
            sources = dense
            for layer in range(last + 1):
                n_sources, width = layers[layer, 1], layers[layer, 2]
                matrix, values = weights + layers[layer, 0], units + layers[layer, 3]
                shape = (TILE, n_sources, width)
                product(shape, sources, (n_sources, 1), matrix + width, matrix, 0, values)
                if layer == 0:
                    _look_up(False, entries, fractions, counts, width, matrix, table, values)
                if layer < last:
                    slopes = values + TILE * width
                    call(layout.activation, TILE * width, (zero, values, values, slopes))
                sources = values
            if direct >= 0:
                matrix, shape = weights + direct, (TILE, n_dense, out_width)
                product(shape, dense, (n_dense, 1), matrix + out_width, top, out_width, top)
                _look_up(False, entries, fractions, counts, out_width, matrix, table + direct, top)
            for output in range(n_outputs):
                for row in range(TILE):
                    outputs[output * TILE + row] = top[row * out_width + output]

        places = (weights + layout.constants, outputs, observed, results)
        if tasks & ERROR:
            call(layout.error, TILE, places)
            for row in range(TILE):
                error += results[row]
        if tasks & SLOPE:
            call(layout.slope, TILE, places)
            for output in range(n_outputs):
                for row in range(TILE):
                    top_deltas[row * out_width + output] = results[output * TILE + row]
            for constant in range(layout.n_constants):
                total = np.float32(0)
                for row in range(TILE):
                    total += results[(n_outputs + constant) * TILE + row]
                gradient[layout.constants + constant] += total

        if tasks & BACKWARD:
            for layer in range(last, -1, -1):
                start, n_sources, width = layers[layer, 0], layers[layer, 1], layers[layer, 2]
                deltas, matrix = units + (layers[layer, 3] + TILE * width), gradient + start
                _chain_rule(width, spare, deltas, matrix, layer < last)
                sources = units + layers[layer - 1, 3] if layer else dense
                shape, rest = (n_sources, TILE, width), matrix + width
                product(shape, sources, (1, n_sources), deltas, rest, width, rest)
                if layer:
                    shape = (TILE, n_outputs if layer == last else width, n_sources)
                    product(shape, deltas, (width, 1), transposed + start, zero, 0, spare)
                else:
                    _look_up(
                        True, entries, fractions, counts, width, matrix, table_gradient, deltas
                    )
            if direct >= 0:
                matrix, sums = gradient + direct, table_gradient + direct
                shape, rest = (n_dense, TILE, out_width), matrix + out_width
                product(shape, dense, (1, n_dense), top_deltas, rest, out_width, rest)
                _look_up(True, entries, fractions, counts, out_width, matrix, sums, top_deltas)

    _untabulate(layout, 0, layers[0, 2], table_gradient, gradient)
    if direct >= 0:
        _untabulate(layout, direct, out_width, table_gradient, gradient)
    return error


@inner
def _rotate(rotations, scratch, vector, is_to_basis):
    zero, before = zeros(8), pointer(scratch.spare)
    for part in range(len(rotations.parts)):
        matrix, width = pointer(vector) + rotations.parts[part, 0], rotations.parts[part, 1]
        size, rows = rotations.parts[part, 2], pointer(rotations.rows) + rotations.parts[part, 3]
        basis, after = pointer(rotations.matrices) + rotations.parts[part, 4], before + size * width
        for row in range(size):
            for at in range(0, width, 8):
                store(before + (row * width + at), load(matrix + (rows[row] * width + at), zero))
        strides = (1, size) if is_to_basis else (size, 1)
        product((size, size, width), basis, strides, before, pointer(scratch.zero), 0, after)
        for row in range(size):
            for at in range(0, width, 8):
                store(matrix + (rows[row] * width + at), load(after + (row * width + at), zero))


@entry
def trajectory(layout, tiles, scratch, rotations, state, step_size, n_steps, batches):
    """`leapfrog.leapfrog` in place, for the six padded vectors in ``state``."""
    weights, momentum, precision, inverse_mass, limit, squares = state
    gradient = scratch.gradient
    scale = np.float32(len(tiles.observed) / batches.shape[1])
    first_error = error = 0.0
    for step in range(n_steps + 1):
        is_end = step == 0 or step == n_steps
        tasks = FORWARD | SLOPE | BACKWARD | (ERROR if is_end else 0)
        error = scale * sweep(layout, tiles, scratch, weights, batches[step % len(batches)], tasks)
        if step == 0:
            first_error = error
        for index in range(len(weights)):
            gradient[index] = scale * gradient[index] + precision[index] * weights[index]
        _rotate(rotations, scratch, gradient, True)
        kick = np.float32(step_size / 2 if is_end else step_size)
        for index in range(len(weights)):
            force = gradient[index]
            force = limit[index] if force > limit[index] else force
            force = -limit[index] if force < -limit[index] else force
            squares[index] += force * force
            momentum[index] -= kick * force
            gradient[index] = momentum[index] * inverse_mass[index]
        if step < n_steps:
            _rotate(rotations, scratch, gradient, False)
            for index in range(len(weights)):
                weights[index] += step_size * gradient[index]
    return first_error, error
