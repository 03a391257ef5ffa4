"""How surprising a row is: in each column alone, and in all of them together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._data.schema import Schema
from credenet._fitted.novelty.columns import Category, Numbers
from credenet._fitted.novelty.mixture import Mixture
from credenet._records import record

# Wider tables are modelled in independent blocks, so that the cost grows only linearly.
_BLOCK_FEATURES = 64
_MOST_COMPONENTS = 24
# Components times features: what a row costs to score, and the size of the model.
_MOST_WORK = 640
# In standardised units. Without it, discrete columns would give components no volume.
_VARIANCE_FLOOR = 2e-3
_CHUNK_CELLS = 2**18


@record("novelty.density")
@dataclass(frozen=True)
class Density:
    """A model of the used columns, whose positions in the table it lists by kind."""

    numeric_columns: IntArray
    category_columns: IntArray
    numbers: Numbers
    categories: tuple[Category, ...]
    mixtures: tuple[Mixture, ...]

    @classmethod
    def fit(
        cls,
        table: FloatArray,
        weights: FloatArray,
        is_distinct: BoolArray,
        *,
        schema: Schema,
        n_distinct: int,
        rng: np.random.Generator,
    ) -> Self:
        """``n_distinct`` counts the whole table's distinct rows. It sets the model's flexibility,
        which must be the same for every fold if their surprises are to be compared.
        """
        kinds = np.array([column.kind for column in schema.columns])
        numeric = np.flatnonzero((kinds == "numeric") | (kinds == "date"))
        categorical = np.flatnonzero(kinds == "category")
        weights = weights / weights.mean()
        numbers = Numbers.fit(table.T[numeric], weights)
        categories = tuple(
            Category.fit(table[:, j], weights, len(schema.columns[j].levels) + 1)
            for j in categorical
        )
        features, _ = cls(numeric, categorical, numbers, categories, ())._describe(table)
        blocks = np.array_split(features, -(-len(features) // _BLOCK_FEATURES))
        supported = n_distinct // (12 + 3 * len(blocks[0]))
        n_components = max(min(supported, _MOST_WORK // len(features), _MOST_COMPONENTS), 1)
        # Few rows cannot show that a direction is thin, so the floor rises as they get scarce.
        floor = _VARIANCE_FLOOR + (len(blocks[0]) / (len(blocks[0]) + n_distinct)) ** 2
        mixtures = (Mixture.fit(b, weights, is_distinct, n_components, floor, rng) for b in blocks)
        return cls(numeric, categorical, numbers, categories, tuple(mixtures))

    def surprise(self, table: FloatArray) -> FloatArray:
        """Each row's surprise, of shape (rows,). Only its order among other rows has meaning."""
        size = max(_CHUNK_CELLS // sum(mixture.means.size for mixture in self.mixtures), 64)
        result = np.empty(len(table))
        for first in range(0, len(table), size):
            features, alone = self._describe(table[first : first + size])
            blocks = np.array_split(features, len(self.mixtures))
            together = sum(m.surprise(b) for m, b in zip(self.mixtures, blocks, strict=True))
            # The spread of a log density grows as the root of the dimension. Undoing that lets
            # one strange column be heard among thousands.
            result[first : first + size] = alone + together / np.sqrt(len(features))
        return result

    def _describe(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        features, surprise = self.numbers.describe(table.T[self.numeric_columns])
        if not self.categories:
            return features, surprise
        pairs = zip(self.categories, self.category_columns, strict=True)
        indicators, rarities = zip(*(c.describe(table[:, j]) for c, j in pairs), strict=True)
        return np.vstack([features, *indicators]), surprise + np.max(rarities, axis=0)
