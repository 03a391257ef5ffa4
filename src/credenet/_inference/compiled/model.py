"""A model and its rows, packed for the compiled passes."""

import math
import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray
from credenet._data.inputs import Inputs, Lookup
from credenet._inference.compiled.formulas import compile_activation, compile_formula
from credenet._inference.compiled.machine import LANES, Code, Record
from credenet._inference.compiled.passes import (
    BACKWARD,
    ERROR,
    FORWARD,
    SLOPE,
    SPARE_ROWS,
    TILE,
    Layer,
    sweep,
)
from credenet._model.activations import ACTIVATIONS
from credenet._model.model import Data, Model

# Products of slopes below this would be subnormal numbers, on which processors are very slow.
_NEGLIGIBLE = 1e-18


class CompiledModel:
    """The error of a model on its data, and its gradient.

    ``data.inputs`` is an `Inputs`. Tile t holds the `TILE` rows from ``t * TILE`` on. The methods
    release the GIL, and any number of threads may call them at once.
    """

    def __init__(self, model: Model, data: Data) -> None:
        self.model, self.data = model, data
        self._formulas = _compile_likelihood(model, data.targets.shape[:-1])
        self._lay_out(data.inputs)
        self._tiles, self._local = self._pack(data), threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.model, self.data)  # Addresses mean nothing in another process.

    @property
    def n_tiles(self) -> int:
        return len(self._tiles["observed"])

    def take(self, rows: IntArray, factor: float = 1.0) -> Self:
        """The same model on these rows, each with ``factor`` times its weight."""
        other, data = object.__new__(type(self)), self.data.take(rows)
        vars(other).update(vars(self))
        other.data = data._replace(weights=data.weights * factor)
        other._tiles, other._local = self._pack(other.data), threading.local()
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
        error = self._sweep(plan := self.plan(), weights, FORWARD | ERROR | SLOPE | BACKWARD)
        return error, plan.gradient[: len(weights)].copy()

    def outputs(self, weights: FloatArray) -> FloatArray:
        """The likelihood's parameters, of shape (parameters, targets, rows)."""
        self._sweep(plan := self._new_plan(keeps_units=True), weights, FORWARD)
        return self._outputs(plan, weights)

    def backpropagate(
        self, weights: FloatArray, slopes_at: Callable[[FloatArray], FloatArray]
    ) -> tuple[list[FloatArray], list[FloatArray]]:
        """Each block's deltas, and each hidden layer's values, all of shape (units, rows).

        ``slopes_at`` gives a derivative in the likelihood's parameters, from those parameters.
        """
        network, plan = self.model.network, self._new_plan(keeps_units=True)
        self._sweep(plan, weights, FORWARD)
        slopes = slopes_at(self._outputs(plan, weights)).reshape(-1, self.data.n_rows)
        varying, constant = slopes[: network.n_outputs], slopes[network.n_outputs :]
        given = np.zeros((self.n_tiles * TILE, network.n_outputs), np.float32)
        given[: self.data.n_rows] = varying.T
        plan.units[:, 1, :, self._columns[-1]] = given.reshape(self.n_tiles, TILE, -1)
        self._sweep(plan, weights, BACKWARD)
        deltas = [*(self._by_row(plan, 1, columns) for columns in self._columns[:-1]), varying]
        deltas += [varying] * network.has_direct_path + [constant] * (network.n_constants > 0)
        return deltas, [self._by_row(plan, 0, columns) for columns in self._columns[:-1]]

    def plan(self) -> Record:
        """All that the passes read, with working memory that is this thread's own."""
        if not hasattr(self._local, "plan"):
            self._local.plan = self._new_plan(keeps_units=False)
        return self._local.plan  # type: ignore[no-any-return]

    def _lay_out(self, inputs: Inputs) -> None:
        """Give each unit its column in a tile, and each weight its place among the packed ones."""
        network = self.model.network
        sizes, depth = (
            (*network.hidden_layer_sizes, network.n_outputs),
            len(network.hidden_layer_sizes),
        )
        columns, n_units = [0] * len(sizes), 0
        for layer in dict.fromkeys([0, depth, *range(depth)]):
            columns[layer], n_units = n_units, n_units + padded(sizes[layer])
        self._columns = [slice(at, at + size) for at, size in zip(columns, sizes, strict=True)]
        width = columns[-1] + padded(network.n_outputs)

        # The reader's rows: the dense inputs, two of zeros for gaps to read, and then the tables.
        rows, n_rows = np.empty(network.n_inputs, int), len(inputs.dense) + SPARE_ROWS + 2
        rows[inputs.dense_places], self._gap_row = np.arange(len(inputs.dense)), n_rows - 2
        lookups, runs, means = _pairs_first(inputs), [], [np.zeros(n_rows)]
        for lookup in lookups:
            runs.append((n_rows, 1 + len(lookup.means)))
            rows[lookup.span] = n_rows + 1 + np.arange(len(lookup.means))
            means.append(np.append(0, lookup.means * (lookup.factors is None)))
            n_rows += len(means[-1])
        biases, constants = n_rows * width, n_rows * width + n_units
        size, layers = constants + padded(network.n_constants), []

        places = np.empty(network.n_weights, np.int32)
        blocks, numbers = network.matrices(places), network.matrices(np.arange(len(places)))
        units = [np.arange(one.start, one.stop)[:, None] for one in self._columns]
        blocks[0][:, :-1] = rows * width + units[0]
        for layer in range(depth + 1):
            blocks[layer][:, -1:] = biases + units[layer]
        if network.has_direct_path:
            blocks[depth + 1][:] = rows * width + units[-1]
        if network.n_constants:
            blocks[-1][:, 0] = constants + np.arange(network.n_constants)
        copies = []  # Backpropagation wants the matrices between layers transposed too.
        for layer in range(depth):
            fan_in, fan_out = padded(sizes[layer]), padded(sizes[layer + 1])
            unit, source = np.indices((sizes[layer + 1], sizes[layer]))
            blocks[layer + 1][:, :-1], transposed = (
                size + source * fan_out + unit,
                size + fan_in * fan_out,
            )
            copies.append((numbers[layer + 1][:, :-1], transposed + unit * fan_in + source))
            onward = columns[layer + 1], fan_out, sizes[layer + 1]
            layers.append(Layer(columns[layer], fan_in, *onward, size, transposed))
            size += 2 * fan_in * fan_out
        order = np.argsort(places)  # in which memory is quickest to write
        sources, places = (
            np.concatenate(arrays, axis=None, dtype=np.int32)
            for arrays in zip((order, places[order]), *copies, strict=True)
        )
        self._layout: dict[str, Any] = {
            "sources": sources,
            "places": places,
            "n_copies": len(places),
            "n_weights": network.n_weights,
            "n_packed": size,
            "biases": biases,
            "constants": constants,
            "n_constants": network.n_constants,
            "layers": np.array(layers, np.int64),
            "depth": depth,
            "n_units": n_units,
            "reader_width": width,
            "output_column": columns[-1],
            "n_outputs": network.n_outputs,
            "n_dense": len(inputs.dense),
            "n_lookups": len(lookups),
            "n_pairs": sum(map(_reads_a_pair, lookups)),
            "runs": np.array(runs, np.int64),
            "scales": np.array([(one.scale, one.is_ramps) for one in lookups], np.float32),
            "means": np.concatenate(means, dtype=np.float32),
            "activation": compile_activation(ACTIVATIONS[network.activation]).address,
            "error_formula": self._formulas[0].address,
            "slope_formula": self._formulas[1].address,
        }

    def _pack(self, data: Data) -> dict[str, Any]:
        """The data row by row, padded to whole tiles with rows of no weight."""
        # The padding repeats real rows, on which every likelihood is sure to be finite.
        rows, layout = np.arange(padded(data.n_rows, TILE)) % data.n_rows, self._layout
        dense = np.zeros((len(rows) + SPARE_ROWS, layout["n_dense"]), np.float32)
        dense[: data.n_rows] = data.inputs.dense.T
        dense[data.n_rows : len(rows)] = dense[rows[data.n_rows :]]
        entries = np.empty((len(rows), layout["n_lookups"]), np.int32)
        factors = np.empty((len(rows), layout["n_pairs"], 2), np.float32)
        for index, lookup in enumerate(_pairs_first(data.inputs)):
            positions = lookup.positions[rows]
            is_gap = np.isnan(positions)
            steps = np.minimum(np.floor(positions), len(lookup.means) - 1)
            row = layout["runs"][index, 0] + steps + (not _reads_a_pair(lookup))
            entries[:, index] = (
                np.where(is_gap, self._gap_row, row).astype(int) * layout["reader_width"]
            )
            if lookup.is_ramps:
                fractions = np.where(is_gap, 0, positions - steps)
                factors[:, index] = np.column_stack([1 - fractions, fractions])
            elif lookup.factors is not None:
                factors[:, index] = np.outer(lookup.factors[rows], [0, 1])
        targets = data.targets.reshape(-1, data.n_rows)
        observed = np.concatenate([targets, data.weights], dtype=np.float32)[:, rows]
        observed[len(targets) :, data.n_rows :] = 0
        by_tile = np.ascontiguousarray(observed.reshape(len(observed), -1, TILE).swapaxes(0, 1))
        return {"dense": dense, "entries": entries, "factors": factors, "observed": by_tile}

    def _new_plan(self, keeps_units: bool) -> Record:
        network, size, n_units = (
            self.model.network,
            self._layout["n_packed"],
            self._layout["n_units"],
        )
        return Record(
            **self._layout,
            **self._tiles,
            n_observed=self._tiles["observed"].shape[1],
            units=aligned_zeros(self.n_tiles if keeps_units else 1, 2, TILE, n_units),
            tile_stride=2 * TILE * n_units * keeps_units,
            outputs=aligned_zeros(network.n_outputs, TILE),
            results=aligned_zeros(network.n_outputs + network.n_constants, TILE),
            zeros=aligned_zeros(n_units),
            packed=aligned_zeros(size),
            packed_gradient=aligned_zeros(size),
            gradient=aligned_zeros(padded(network.n_weights)),
            error=np.zeros(1),
        )

    def _sweep(self, plan: Record, weights: FloatArray, tasks: int) -> float:
        assert weights.shape == (plan.n_weights,)
        tiles = np.arange(self.n_tiles, dtype=np.int64)
        sweep(plan, np.ascontiguousarray(weights, np.float32), tiles, len(tiles), tasks)
        return float(plan.error[0])

    def _by_row(self, plan: Record, half: int, columns: slice) -> FloatArray:
        """These units' values (the first half of a tile's units) or deltas, (units, rows)."""
        units: FloatArray = plan.units[:, half, :, columns]
        return units.reshape(-1, units.shape[-1])[: self.data.n_rows].T

    def _outputs(self, plan: Record, weights: FloatArray) -> FloatArray:
        network = self.model.network
        outputs = np.empty((network.n_outputs + network.n_constants, self.data.n_rows), np.float32)
        outputs[: network.n_outputs] = self._by_row(plan, 0, self._columns[-1])
        outputs[network.n_outputs :] = weights[len(weights) - network.n_constants :, None]
        return np.asarray(self.model.arrange(np, outputs))


def _compile_likelihood(model: Model, shape: tuple[int, ...]) -> tuple[Code, Code]:
    """Each row's error, and its slope in the outputs, for targets of a shape."""
    network, likelihood, n_numbers = model.network, model.likelihood, math.prod(shape)

    def weighted(function: Any, constants: Array, outputs: Array, observed: Array) -> Array:
        parameters = model.arrange(np, np.concatenate([outputs, constants]))
        targets, weights = observed[:n_numbers].reshape(*shape, 1), observed[n_numbers:]
        return -weights * function(np, parameters, targets)

    def error(*arguments: Array) -> Array:
        return np.sum(weighted(likelihood.log_density, *arguments), axis=0)

    def slope(*arguments: Array) -> Array:
        values = weighted(likelihood.gradient, *arguments)
        return np.where(np.abs(values) < _NEGLIGIBLE, 0.0, values)

    sizes = (network.n_outputs, n_numbers + model.n_targets)
    return (
        compile_formula(error, sizes, network.n_constants),
        compile_formula(slope, sizes, network.n_constants, lanes=16),
    )


def _reads_a_pair(lookup: Lookup) -> bool:
    """Whether a row reads two neighbouring entries of the table, each with a factor."""
    return lookup.is_ramps or lookup.factors is not None


def _pairs_first(inputs: Inputs) -> list[Lookup]:
    return sorted(inputs.lookups, key=lambda lookup: not _reads_a_pair(lookup))


def padded(size: int, unit: int = LANES) -> int:
    return math.ceil(size / unit) * unit


def aligned_zeros(*shape: int) -> FloatArray:
    """Zeros that start with a cache line, so that no vector lies across two lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, np.float32)
    first = -buffer.ctypes.data % 64 // 4
    return buffer[first : first + size].reshape(shape)
