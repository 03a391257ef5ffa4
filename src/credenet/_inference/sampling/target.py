"""A posterior set up for sampling, with its rows dealt into equal tiles.

Tiles are the pieces that fit the processor's cache when a step uses all rows, and the minibatches
when it does not.
"""

from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._model.model import Data, Model
from credenet._model.priors import Precisions, Prior


class Target(NamedTuple):
    model: Model
    prior: Prior
    tiles: Data  # single precision, with a first axis of tiles

    @property
    def n_tiles(self) -> int:
        return len(self.tiles.inputs)

    def sample_rows(self, rng: np.random.Generator, n_rows: int) -> Data:
        """Random tiles holding about this many rows, weighted to stand for all the rows."""
        count = min(max(round(n_rows / self.tiles.n_rows), 1), self.n_tiles)
        chosen = rng.choice(self.n_tiles, count, replace=False)
        inputs, targets, weights = (np.concatenate(array[chosen], axis=-1) for array in self.tiles)
        return Data(inputs, targets, weights * (self.n_tiles / count))

    def weight_precisions(self, precisions: Precisions) -> FloatArray:
        return precisions.of_group[self.prior.grouping.of_weight].astype(np.float32)
