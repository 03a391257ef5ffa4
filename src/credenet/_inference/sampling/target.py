"""A posterior set up for sampling, with its rows dealt into equal tiles.

Tiles are the pieces that fit the processor's cache when a step uses all rows, and the minibatches
when it does not.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.options import Options
from credenet._auto.priors import sampling_prior
from credenet._auto.problem import Problem
from credenet._data.encoding import Encoding
from credenet._model.model import Data, Model
from credenet._model.priors import Precisions, Prior
from credenet._model.weight_groups import group_weights

# JAX uses an array in place, without a copy, if it starts on such a boundary.
_ALIGNMENT = 64
_ENCODED_AT_ONCE = 2**15


class Target(NamedTuple):
    model: Model
    prior: Prior
    tiles: Data  # single precision, with a first axis of tiles

    @classmethod
    def build(
        cls,
        problem: Problem,
        encoding: Encoding,
        hidden_layer_sizes: tuple[int, ...],
        activation: str,
        rows_per_tile: int,
        options: Options,
    ) -> Self:
        model = Model.build(
            _single_precision(problem.likelihood),
            encoding.n_inputs,
            problem.rows.y.shape[1],
            hidden_layer_sizes,
            activation,
            direct_path=True,
        )
        grouping = group_weights(model, encoding.input_columns, encoding.is_ramp, ard=options.ard)
        n_columns = max(len({part.column for part in encoding.parts} - {-1}), 1)
        prior = sampling_prior(model, grouping, n_columns, options.prior_precision)
        return cls(model, prior, _deal(problem, encoding, rows_per_tile, options.seed))

    @property
    def n_tiles(self) -> int:
        return len(self.tiles.inputs)

    def sample_rows(self, rng: np.random.Generator, n_rows: int) -> Data:
        """Random tiles holding about this many rows, weighted to stand for all the rows."""
        count = min(max(round(n_rows / self.tiles.n_rows), 1), self.n_tiles)
        chosen = rng.choice(self.n_tiles, count, replace=False)
        inputs, targets, weights = (np.concatenate(array[chosen], axis=1) for array in self.tiles)
        return Data(inputs, targets, weights * (self.n_tiles / count))

    def weight_precisions(self, precisions: Precisions) -> FloatArray:
        return precisions.of_group[self.prior.grouping.of_weight].astype(np.float32)


def _single_precision(likelihood: Any) -> Any:
    arrays = {name: v for name, v in vars(likelihood).items() if isinstance(v, np.ndarray)}
    return replace(likelihood, **{name: v.astype(np.float32) for name, v in arrays.items()})


def _deal(problem: Problem, encoding: Encoding, rows_per_tile: int, seed: int) -> Data:
    """Shuffle and encode the rows, and pad the tiles with rows of no weight.

    The padded size is one of a few per doubling, so that tables of nearly the same length, such
    as the folds of a cross-validation, share their compiled code.
    """
    n_rows, n_targets = problem.rows.y.shape
    grain = max(2 ** (math.ceil(math.log2(n_rows)) - 4), 64)
    capacity = math.ceil(n_rows / grain) * grain
    n_tiles = max(round(capacity / rows_per_tile), 1)
    length = math.ceil(capacity / n_tiles / 8) * 8
    heights = (encoding.n_inputs, n_targets, n_targets)
    tiles = Data(*(_aligned_zeros((n_tiles, height, length)) for height in heights))

    order = np.random.default_rng(seed).permutation(n_rows)
    # The padding repeats real rows, on which every likelihood is sure to be finite.
    places = np.arange(n_tiles * length).reshape(length, n_tiles).T
    stride = max(_ENCODED_AT_ONCE // length, 1)
    for first in range(0, n_tiles, stride):
        batch = places[first : first + stride]
        rows = problem.rows.take(order[batch.ravel() % n_rows])
        rows = replace(rows, weights=rows.weights * (batch.ravel() < n_rows))
        data = problem._replace(rows=rows).encode(encoding, np.float32)
        for tile, array in zip(tiles, data, strict=True):
            tile[first : first + stride] = array.reshape(-1, *batch.shape).swapaxes(0, 1)
    return tiles


def _aligned_zeros(shape: tuple[int, ...]) -> FloatArray:
    n_bytes = 4 * math.prod(shape)
    buffer = np.zeros(n_bytes + _ALIGNMENT, np.uint8)
    offset = -buffer.ctypes.data % _ALIGNMENT
    return buffer[offset : offset + n_bytes].view(np.float32).reshape(shape)
