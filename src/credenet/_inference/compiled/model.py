"""A model and its rows, packed for the compiled passes."""

import math
import threading
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray
from credenet._data.inputs import Inputs, Lookup
from credenet._inference.compiled import passes
from credenet._inference.compiled.formulas import Formula, compile_formula
from credenet._inference.compiled.passes import BACKWARD, ERROR, FORWARD, SLOPE, TILE
from credenet._inference.leapfrog import Bases, Dynamics, Endpoint
from credenet._model.activations import ACTIVATIONS
from credenet._model.model import Data, Model

# Products of slopes below this would be subnormal numbers, on which processors are very slow.
_NEGLIGIBLE = 1e-18


class CompiledModel:
    """The error of a model on its data, its gradient, and trajectories under that gradient.

    ``data.inputs`` is an `Inputs`. Tile t holds the `TILE` rows from ``t * TILE`` on. The methods
    release the GIL, and any number of threads may call them at once.
    """

    def __init__(self, model: Model, data: Data) -> None:
        self.model, self.data = model, data
        inputs: Inputs = data.inputs
        # After the bias come the dense inputs, the others, and a row of zeros for gaps to read.
        is_dense = np.isin(np.arange(inputs.shape[0]), inputs.dense_places)
        self._input_rows = np.zeros(len(is_dense) + 1, np.intp)
        self._input_rows[inputs.dense_places] = 1 + np.arange(len(inputs.dense))
        self._input_rows[:-1][~is_dense] = np.arange(1 + len(inputs.dense), 1 + len(is_dense))
        self._formulas = _compile_formulas(model, data.targets.shape[:-1])
        self._lay_out(inputs)
        self._tiles, self._local = self._pack(data), threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.model, self.data)  # Addresses mean nothing in another process.

    @property
    def n_tiles(self) -> int:
        return len(self._tiles.observed)

    def take(self, rows: IntArray, factor: float = 1.0) -> Self:
        """The same model on these rows, each with ``factor`` times its weight."""
        other, data = object.__new__(type(self)), self.data.take(rows)
        vars(other).update(vars(self))
        other.data = data._replace(weights=data.weights * factor)
        other._tiles = self._pack(other.data)
        return other

    def sample(self, rng: np.random.Generator, n_rows: int, stands_for_all: bool = True) -> Self:
        """The same model on this many random rows, by default weighted to stand for them all."""
        if n_rows >= self.data.n_rows:
            return self
        rows = np.sort(rng.choice(self.data.n_rows, n_rows, replace=False))
        return self.take(rows, self.data.n_rows / n_rows if stands_for_all else 1.0)

    def error(self, weights: FloatArray) -> float:
        """The negative log likelihood."""
        return self._sweep(self._scratch(), weights, FORWARD | ERROR)

    def error_and_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        scratch = self._scratch()
        error = self._sweep(scratch, weights, FORWARD | ERROR | SLOPE | BACKWARD)
        return error, scratch.gradient[self._places]

    def outputs(self, weights: FloatArray) -> FloatArray:
        """The likelihood's parameters, of shape (parameters, targets, rows)."""
        scratch = self._new_scratch(self.n_tiles)
        self._sweep(scratch, weights, FORWARD)
        return self._outputs(scratch, weights)

    def backpropagate(
        self, weights: FloatArray, slopes_at: Callable[[FloatArray], FloatArray]
    ) -> tuple[list[FloatArray], list[FloatArray]]:
        """Each block's deltas, and each hidden layer's values, all of shape (units, rows).

        ``slopes_at`` gives a derivative in the likelihood's parameters, from those parameters.
        """
        network, scratch = self.model.network, self._new_scratch(self.n_tiles)
        self._sweep(scratch, weights, FORWARD)
        slopes = slopes_at(self._outputs(scratch, weights)).reshape(-1, self.data.n_rows)
        varying, constant = slopes[: network.n_outputs], slopes[network.n_outputs :]
        padded = np.zeros((self.n_tiles * TILE, network.n_outputs), np.float32)
        padded[: self.data.n_rows] = varying.T
        self._units(scratch, -1)[:, 1] = padded.reshape(self.n_tiles, TILE, -1)
        self._sweep(scratch, weights, BACKWARD)
        hidden = range(len(network.hidden_layer_sizes))
        deltas = [*(self._by_row(scratch, layer, 1) for layer in hidden), varying]
        deltas += [varying] * network.has_direct_path + [constant] * (network.n_constants > 0)
        return deltas, [self._by_row(scratch, layer, 0) for layer in hidden]

    def leapfrog(self, weights: FloatArray, momentum: FloatArray, dynamics: Dynamics) -> Endpoint:
        given = (weights, momentum, dynamics.precision, dynamics.inverse_mass, dynamics.limit, 0.0)
        state = tuple(map(self._padded, given))
        first_error, last_error = passes.trajectory(
            self._layout,
            self._tiles,
            self._scratch(),
            self._rotations(dynamics.bases),
            state,
            np.float32(dynamics.step_size),
            int(dynamics.n_steps),
            np.ascontiguousarray(dynamics.batches, np.intp),
        )
        weights, momentum, squares = (state[index][self._places] for index in (0, 1, 5))
        return Endpoint(weights, momentum, first_error, last_error, squares)

    def _lay_out(self, inputs: Inputs) -> None:
        """Give each weight its place in the padded vector."""
        network, size, n_units = self.model.network, 0, 0
        places, layers, direct, constants = [], [], -1, 0
        self._matrices: list[tuple[int, int]] = []  # each block's start and width
        for index, block in enumerate(network.blocks):
            width = math.ceil(block.shape[0] / 8) * 8
            if block.kind == "constant":
                rows, n_rows, constants = np.zeros(1, np.intp), 1, size
            elif index == 0 or block.kind == "direct":
                rows, n_rows = self._input_rows[: block.shape[1]], network.n_inputs + 2
            else:
                rows, n_rows = np.roll(np.arange(block.shape[1]), -1), self._matrices[-1][1] + 1
            if block.kind == "direct":
                direct = size
            elif block.kind != "constant":
                layers.append((size, n_rows - 1 if index else len(inputs.dense), width, n_units))
                n_units += 2 * TILE * width
            places.append((size + rows * width + np.arange(block.shape[0])[:, None]).ravel())
            self._matrices.append((size, width))
            size += n_rows * width
        self._places, self._size, self._n_units = np.concatenate(places), size, n_units

        lookups, means = _ramps_first(inputs), np.zeros(network.n_inputs + 2, np.float32)
        for lookup in lookups:
            means[self._input_rows[lookup.span]] = lookup.means
        runs = [(self._input_rows[one.first], len(one.means), one.is_ramps) for one in lookups]
        self._layout = passes.WeightLayout(
            np.array(layers, np.intp),
            direct,
            constants,
            network.n_outputs,
            network.n_constants,
            np.array(runs, np.intp).reshape(-1, 3),
            np.array([lookup.scale for lookup in lookups], np.float32),
            means,
            *(formula.address for formula in self._formulas),
        )

    def _pack(self, data: Data) -> passes.Tiles:
        # The padding repeats real rows, on which every likelihood is sure to be finite.
        rows = np.arange(math.ceil(data.n_rows / TILE) * TILE) % data.n_rows
        lookups = _ramps_first(data.inputs)
        entries = np.empty((len(rows), len(lookups)), np.int32)
        fractions = np.empty((len(rows), sum(lookup.is_ramps for lookup in lookups)), np.float32)
        for index, lookup in enumerate(lookups):
            positions = lookup.positions[rows]
            is_gap = np.isnan(positions)
            steps = np.minimum(np.floor(positions), len(lookup.means) - 1)
            first = self._input_rows[lookup.first]
            entries[:, index] = np.where(is_gap, len(self._input_rows), first + steps)
            if lookup.is_ramps:
                fractions[:, index] = np.where(is_gap, 0, (positions - steps) * lookup.scale)
        targets = data.targets.reshape(-1, data.n_rows)
        observed = np.concatenate([targets, data.weights], dtype=np.float32)[:, rows]
        observed[len(targets) :, data.n_rows :] = 0
        return passes.Tiles(
            np.ascontiguousarray(data.inputs.dense.T[rows], np.float32),
            entries,
            fractions,
            np.ascontiguousarray(observed.reshape(len(observed), -1, TILE).swapaxes(0, 1)),
        )

    def _rotations(self, bases: Bases) -> passes.Rotations:
        parts, rows, matrices = [], [np.empty(0, np.intp)], [np.empty(0, np.float32)]
        n_rows = n_cells = 0
        for (start, width), rotation in zip(self._matrices, bases, strict=True):
            if rotation is not None:
                sources, matrix = rotation
                parts.append((start, width, len(sources), n_rows, n_cells))
                rows.append(self._input_rows[sources])
                matrices.append(matrix.ravel())
                n_rows, n_cells = n_rows + len(sources), n_cells + matrix.size
        return passes.Rotations(
            np.array(parts, np.intp).reshape(-1, 5),
            np.concatenate(rows),
            np.concatenate(matrices, dtype=np.float32),
        )

    def _scratch(self) -> passes.Scratch:
        """Each thread keeps its own working memory for the passes that keep no tiles."""
        if not hasattr(self._local, "scratch"):
            self._local.scratch = self._new_scratch(1)
        return self._local.scratch  # type: ignore[no-any-return]

    def _new_scratch(self, n_kept_tiles: int) -> passes.Scratch:
        network, size = self.model.network, self._size
        return passes.Scratch(
            _aligned_zeros(n_kept_tiles, self._n_units),
            _aligned_zeros(2, network.n_outputs + network.n_constants, TILE),
            _aligned_zeros(size),
            _aligned_zeros(size),
            _aligned_zeros(size),
            _aligned_zeros(size),
            _aligned_zeros(max(2 * size, self._n_units)),
            _aligned_zeros(self._n_units // TILE),
        )

    def _padded(self, values: Array) -> FloatArray:
        padded = _aligned_zeros(self._size)
        padded[self._places] = values
        return padded

    def _sweep(self, scratch: passes.Scratch, weights: FloatArray, tasks: int) -> float:
        padded, order = self._padded(weights), np.arange(self.n_tiles)
        return float(passes.sweep(self._layout, self._tiles, scratch, padded, order, tasks))

    def _units(self, scratch: passes.Scratch, layer: int) -> FloatArray:
        """A view of a layer's values and deltas, of shape (tiles, 2, TILE, units)."""
        network, (_, _, width, start) = self.model.network, self._layout.layers[layer]
        units = scratch.units[:, start : start + 2 * TILE * width].reshape(-1, 2, TILE, width)
        return units[..., : (*network.hidden_layer_sizes, network.n_outputs)[layer]]

    def _by_row(self, scratch: passes.Scratch, layer: int, half: int) -> FloatArray:
        units = self._units(scratch, layer)[:, half]
        return units.reshape(-1, units.shape[-1])[: self.data.n_rows].T

    def _outputs(self, scratch: passes.Scratch, weights: FloatArray) -> FloatArray:
        network = self.model.network
        outputs = np.empty((network.n_outputs + network.n_constants, self.data.n_rows), np.float32)
        outputs[: network.n_outputs] = self._by_row(scratch, -1, 0)
        outputs[network.n_outputs :] = weights[len(weights) - network.n_constants :, None]
        return np.asarray(self.model.arrange(np, outputs))


def _compile_formulas(model: Model, shape: tuple[int, ...]) -> tuple[Formula, Formula, Formula]:
    """The activation, each row's error, and its slope in the outputs, for targets of a shape."""
    network, likelihood, n_numbers = model.network, model.likelihood, math.prod(shape)

    def activation(constants: Array, drive: Array) -> tuple[Array, Array]:
        return ACTIVATIONS[network.activation](np, drive)

    def weighted(function: Any, constants: Array, outputs: Array, observed: Array) -> Array:
        parameters = model.arrange(np, np.concatenate([outputs, constants]))
        targets, weights = observed[:n_numbers].reshape(*shape, 1), observed[n_numbers:]
        return -weights * function(np, parameters, targets)

    def error(*arguments: Array) -> tuple[Array]:
        return (np.sum(weighted(likelihood.log_density, *arguments), axis=0),)

    def slope(*arguments: Array) -> tuple[Array]:
        values = weighted(likelihood.gradient, *arguments)
        return (np.where(np.abs(values) < _NEGLIGIBLE, 0.0, values),)

    sizes = (network.n_outputs, n_numbers + model.n_targets)
    return (
        compile_formula(activation, [1], 0, n_results=2, lanes=32),
        compile_formula(error, sizes, network.n_constants, n_results=1, lanes=8),
        compile_formula(slope, sizes, network.n_constants, n_results=1, lanes=16),
    )


def _ramps_first(inputs: Inputs) -> list[Lookup]:
    return sorted(inputs.lookups, key=lambda lookup: not lookup.is_ramps)


def _aligned_zeros(*shape: int) -> FloatArray:
    """Zeros that start with a cache line, so that no vector lies across two lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + 16, np.float32)
    first = -buffer.__array_interface__["data"][0] % 64 // 4
    return buffer[first : first + size].reshape(shape)
