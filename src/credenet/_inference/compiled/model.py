"""A model and its rows, packed for the compiled passes."""

import copy
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray
from credenet._data.inputs import Inputs, Lookup
from credenet._inference.compiled import passes
from credenet._inference.compiled.formulas import compile_activation, compile_likelihood
from credenet._inference.compiled.machine import LANES, Record
from credenet._inference.compiled.passes import BACKWARD, ERROR, FORWARD, GRADIENT, SPARE_ROWS, TILE
from credenet._model.activations import ACTIVATIONS
from credenet._model.model import Data, Model
from credenet._model.network import Network


class CompiledModel:
    """The error of a model on its data, and its gradient.

    ``data.inputs`` is an `Inputs`. Tile t holds the `TILE` rows from ``t * TILE`` on. The methods
    release the GIL, and any number of threads may call them at once.
    """

    def __init__(self, model: Model, data: Data, *, to_predict: bool = False) -> None:
        self.model, addresses = model, [0, 0]
        self._numbers: FloatArray = np.zeros(0)
        if not to_predict:
            *self._formulas, self._numbers = compile_likelihood(model, data.targets.shape[:-1])
            addresses = [code.address for code in self._formulas]
        self._columns, self._layout = _lay_out(model.network, data.inputs, len(self._numbers))
        self._layout["error_formula"], self._layout["slope_formula"] = addresses
        self._pack_inputs(data)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.model, self.data)  # Addresses mean nothing in another process.

    @property
    def n_tiles(self) -> int:
        return len(self._observed)

    def take(self, rows: IntArray, factor: float | FloatArray = 1.0) -> Self:
        """The same model on these rows, each with ``factor`` times its weight."""
        other, data = copy.copy(self), self.data.take(rows)
        other._pack_inputs(data._replace(weights=data.weights * factor))
        return other

    def reweighted(self, factors: FloatArray) -> Self:
        """The same model with each row's weight times its factor. No input is copied."""
        other = copy.copy(self)
        other._pack_targets(self.data._replace(weights=self.data.weights * factors))
        return other

    def sample(self, rng: np.random.Generator, n_rows: int) -> Self:
        """The same model on this many random rows, weighted to stand for them all."""
        if n_rows >= self.data.n_rows:
            return self
        rows = np.sort(rng.choice(self.data.n_rows, n_rows, replace=False))
        return self.take(rows, self.data.n_rows / n_rows)

    def error(self, weights: FloatArray) -> float:
        """The negative log likelihood."""
        return self._sweep(self.plan(), weights, FORWARD | ERROR)

    def error_and_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        error = self._sweep(plan := self.plan(), weights, ERROR | GRADIENT)
        return error, plan.gradient[: len(weights)].copy()

    def outputs(self, weights: FloatArray) -> FloatArray:
        """The likelihood's parameters, of shape (parameters, ..., targets, rows)."""
        return self._arranged(self.plan(), weights)

    def backpropagate(
        self, weights: FloatArray, slopes_at: Callable[[FloatArray], FloatArray]
    ) -> tuple[list[FloatArray], list[FloatArray]]:
        """Each block's deltas, and each hidden layer's values, all of shape (units, rows).

        ``slopes_at`` gives a derivative in the likelihood's parameters, from those parameters.
        """
        network, plan = self.model.network, self.plan(keeps_units=True)
        slopes = slopes_at(self._arranged(plan, weights)).reshape(-1, self.data.n_rows)
        varying, constant = slopes[: network.n_outputs], slopes[network.n_outputs :]
        given = np.zeros((self.n_tiles * TILE, network.n_outputs), np.float32)
        given[: self.data.n_rows] = varying.T
        plan.units[:, 1, :, self._columns[-1]] = given.reshape(self.n_tiles, TILE, -1)
        self._sweep(plan, weights, BACKWARD)
        deltas = [*(self._by_row(plan, 1, columns) for columns in self._columns[:-1]), varying]
        deltas += [varying] * network.has_direct_path + [constant] * (network.n_constants > 0)
        return deltas, [self._by_row(plan, 0, columns) for columns in self._columns[:-1]]

    def plan(self, keeps_units: bool = False) -> Record:
        """All that the passes read, with working memory that is this thread's own."""
        plans: dict[bool, Record] = vars(self._local).setdefault("plans", {})
        if keeps_units not in plans:
            plans[keeps_units] = self._new_plan(keeps_units)
        return plans[keeps_units]

    def _pack_inputs(self, data: Data) -> None:
        """Lay the inputs out row by row. They are large, so ``data`` keeps only views of these."""
        inputs, n_rows, lookups = data.inputs, data.n_rows, _ramps_first(data.inputs)
        dense = _in_tiles(inputs.dense, n_rows)
        positions = _in_tiles([lookup.positions for lookup in lookups], n_rows)
        # Unless some differ by row, one tile of factors serves for all.
        varies = any(lookup.factors is not None for lookup in lookups)
        plain = np.full((2, n_rows if varies else TILE), [[1.0], [0.0]])
        factors = [
            plain[int(one.is_ramps)] if one.factors is None else one.factors for one in lookups
        ]
        self._tiles = {
            "dense": dense,
            "positions": positions,
            "factors": _in_tiles(factors, plain.shape[1]),
            "factor_stride": TILE * len(lookups) * varies,
        }
        views = {one.first: view for one, view in zip(lookups, positions[:n_rows].T, strict=True)}
        viewed = tuple(replace(one, positions=views[one.first]) for one in inputs.lookups)
        self._pack_targets(
            data._replace(inputs=Inputs(inputs.dense_places, dense[:n_rows].T, viewed))
        )

    def _pack_targets(self, data: Data) -> None:
        targets = data.targets.reshape(-1, data.n_rows)
        observed = _in_tiles([*targets, *data.weights], data.n_rows)[:-SPARE_ROWS]
        observed[data.n_rows :, len(targets) :] = 0  # The padding has no weight.
        self._observed = observed.reshape(-1, TILE, observed.shape[1]).swapaxes(1, 2).copy()
        self.data, self._local = data, threading.local()

    def _new_plan(self, keeps_units: bool) -> Record:
        network, layout = self.model.network, self._layout
        size, n_units = layout["n_packed"], layout["n_units"]
        packed, first = aligned_zeros(size), layout["constants"] + network.n_constants
        packed[first : first + len(self._numbers)] = self._numbers
        return Record(
            **layout,
            **self._tiles,
            observed=self._observed,
            n_observed=self._observed.shape[1],
            entries=np.zeros(TILE * layout["n_lookups"], np.int32),
            fractions=aligned_zeros(TILE * layout["n_lookups"]),
            units=aligned_zeros(self.n_tiles if keeps_units else 1, 2, TILE, n_units),
            tile_stride=2 * TILE * n_units * keeps_units,
            outputs=aligned_zeros(self.n_tiles, network.n_outputs, TILE),
            results=aligned_zeros(network.n_outputs + network.n_constants, TILE),
            zeros=aligned_zeros(n_units),
            packed=packed,
            packed_gradient=aligned_zeros(size),
            gradient=aligned_zeros(padded(network.n_weights)),
            error=np.zeros(1),
        )

    def _sweep(self, plan: Record, weights: FloatArray, tasks: int) -> float:
        assert weights.shape == (plan.n_weights,)
        tiles = np.arange(self.n_tiles, dtype=np.int64)
        passes.sweep(plan, np.ascontiguousarray(weights, np.float32), tiles, len(tiles), tasks)
        return float(plan.error[0])

    def _by_row(self, plan: Record, half: int, columns: slice) -> FloatArray:
        """These units' values (the first half of a tile's units) or deltas, (units, rows)."""
        units: FloatArray = plan.units[:, half, :, columns]
        return units.reshape(-1, units.shape[-1])[: self.data.n_rows].T

    def _arranged(self, plan: Record, weights: FloatArray) -> FloatArray:
        """Run the networks along any leading axes of ``weights``, one after another."""
        network, leading = self.model.network, weights.shape[:-1]
        shape = (*leading, network.n_outputs + network.n_constants)
        tiles = np.empty((*shape, self.n_tiles, TILE), np.float32)
        for index in np.ndindex(leading):
            self._sweep(plan, weights[index], FORWARD)
            tiles[index][: network.n_outputs] = plan.outputs.swapaxes(0, 1)
        outputs = tiles.reshape(*shape, -1)[..., : self.data.n_rows]
        constants = weights[..., network.n_weights - network.n_constants :, None]
        outputs[..., network.n_outputs :, :] = constants
        return np.asarray(self.model.arrange(outputs))


def predict(model: Model, weights: FloatArray, inputs: Inputs) -> FloatArray:
    """`Model.outputs` in single precision, which takes no targets and no likelihood's code."""
    blank = np.zeros((1, inputs.shape[1]))
    return CompiledModel(model, Data(inputs, blank, blank), to_predict=True).outputs(weights)


def _lay_out(
    network: Network, inputs: Inputs, n_numbers: int
) -> tuple[list[slice], dict[str, Any]]:
    """Each layer's columns in a tile, and the part of the plan that no row changes.

    The packed weights are the reader, the biases, the constants, the likelihood's numbers, and then
    each matrix between layers, followed by its transpose for backpropagation.
    """
    sizes, depth = (*network.hidden_layer_sizes, network.n_outputs), len(network.hidden_layer_sizes)
    starts, n_units = [0] * len(sizes), 0
    for layer in dict.fromkeys([0, depth, *range(depth)]):
        starts[layer], n_units = n_units, n_units + padded(sizes[layer])
    units = [at + np.arange(size)[:, None] for at, size in zip(starts, sizes, strict=True)]
    width = starts[-1] + padded(network.n_outputs)
    rows, reader = _lay_out_reader(inputs, width)
    biases = len(reader["means"]) * width
    constants = biases + n_units
    n_packed = constants + padded(network.n_constants + n_numbers)

    places, layers, copies = np.empty(network.n_weights, np.int32), [], []
    blocks, numbers = network.matrices(places), network.matrices(np.arange(len(places)))
    blocks[0][:, :-1] = rows * width + units[0]
    for block, own in zip(blocks, units, strict=False):
        block[:, -1:] = biases + own
    if network.has_direct_path:
        blocks[depth + 1][:] = rows * width + units[-1]
    if network.n_constants:
        blocks[-1][:, 0] = constants + np.arange(network.n_constants)
    for layer in range(depth):
        fan_in, fan_out = padded(sizes[layer]), padded(sizes[layer + 1])
        matrix, transposed, n_packed = (n_packed + k * fan_in * fan_out for k in range(3))
        unit, source = np.indices((sizes[layer + 1], sizes[layer]))
        blocks[layer + 1][:, :-1] = matrix + source * fan_out + unit
        copies.append((numbers[layer + 1][:, :-1], transposed + unit * fan_in + source))
        onward = starts[layer + 1], fan_out, sizes[layer + 1]
        layers.append(passes.Layer(starts[layer], fan_in, *onward, matrix, transposed))
    order = np.argsort(places)  # in which memory is quickest to write
    sources, places = (
        np.concatenate(arrays, axis=None, dtype=np.int32)
        for arrays in zip((order, places[order]), *copies, strict=True)
    )
    return [slice(at, at + size) for at, size in zip(starts, sizes, strict=True)], {
        **reader,
        "sources": sources,
        "places": places,
        "n_copies": len(places),
        "n_weights": network.n_weights,
        "n_packed": n_packed,
        "biases": biases,
        "constants": constants,
        "n_constants": network.n_constants,
        "layers": np.array(layers, np.int64),
        "depth": depth,
        "n_units": n_units,
        "output_column": starts[-1],
        "n_outputs": network.n_outputs,
        "activation": compile_activation(ACTIVATIONS[network.activation]).address,
    }


def _lay_out_reader(inputs: Inputs, width: int) -> tuple[IntArray, dict[str, Any]]:
    """Each input's row of the reader, and what the look-ups need to know.

    The dense inputs come first, then two rows of zeros for gaps to read, and then the tables.
    """
    rows, gap_row = np.empty(inputs.shape[0], int), len(inputs.dense) + SPARE_ROWS
    rows[inputs.dense_places], n_rows = np.arange(len(inputs.dense)), gap_row + 2
    lookups, runs, firsts, means = _ramps_first(inputs), [], [], [np.zeros(n_rows)]
    for lookup in lookups:
        runs.append((n_rows, 1 + len(lookup.means)))
        firsts.append(n_rows + (not lookup.is_ramps))
        rows[lookup.span] = n_rows + 1 + np.arange(len(lookup.means))
        means.append(np.append(0, lookup.means * (lookup.factors is None)))
        n_rows += len(means[-1])
    return rows, {
        "reader_width": width,
        "n_dense": len(inputs.dense),
        "n_lookups": len(lookups),
        "n_ramps": sum(lookup.is_ramps for lookup in lookups),
        "first_entries": np.tile(np.array(firsts, np.float32) * width, TILE),
        "gap_entry": np.array([gap_row * width], np.float32),
        "row_length": np.array([width], np.float32),
        "runs": np.array(runs, np.int64),
        "scales": np.array([(one.scale, one.is_ramps) for one in lookups], np.float32),
        "means": np.concatenate(means, dtype=np.float32),
    }


def _ramps_first(inputs: Inputs) -> list[Lookup]:
    return sorted(inputs.lookups, key=lambda lookup: not lookup.is_ramps)


def _in_tiles(columns: Array, n_rows: int) -> FloatArray:
    """As (rows, columns), padded with real rows, on which any likelihood is sure to be finite."""
    matrix = np.zeros((padded(n_rows, TILE) + SPARE_ROWS, len(columns)), np.float32)
    for first in range(0, len(columns), 16):  # A cache line at a time.
        matrix[:n_rows, first : first + 16] = np.transpose(columns[first : first + 16])
    matrix[n_rows:] = matrix[np.arange(n_rows, len(matrix)) % n_rows]
    return matrix


def padded(size: int, unit: int = LANES) -> int:
    return math.ceil(size / unit) * unit


def aligned_zeros(*shape: int) -> FloatArray:
    """Zeros that start with a cache line, so that no vector lies across two lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, np.float32)
    first = -buffer.ctypes.data % 64 // 4
    return buffer[first : first + size].reshape(shape)
