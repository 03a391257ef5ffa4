"""A network's inputs in sparse form.

A category's indicators, or a number's ramps, are many inputs that follow from one value. Their
product with the weights is a look-up in a table of the weights, whatever the number of inputs.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from credenet._arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Lookup:
    """A run of inputs that follow from one position for each row, and are zero where that is NaN.

    The k-th input is ``scale * (u - means[k])``. For indicators, ``u`` is 1 if the position is k
    and otherwise 0. For ramps it is ``clip(position - k, 0, 1)``.
    """

    first: int  # the place of the run's first input among all the inputs
    is_ramps: bool
    means: FloatArray
    scale: float
    positions: FloatArray  # (rows,), from 0 to the last indicator or to the number of ramps

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + len(self.means))

    def toarray(self) -> FloatArray:
        offsets = self.positions - np.arange(len(self.means))[:, None]
        units = np.clip(offsets, 0.0, 1.0) if self.is_ramps else offsets == 0
        return np.where(np.isnan(self.positions), 0.0, (units - self.means[:, None]) * self.scale)


@dataclass(frozen=True)
class Inputs:
    """Stands for a matrix of shape (inputs, rows).

    The inputs at ``dense_places`` are held in ``dense``, of shape (places, rows). Each of the
    others belongs to one of the ``lookups``.
    """

    dense_places: IntArray
    dense: FloatArray
    lookups: tuple[Lookup, ...]

    @property
    def shape(self) -> tuple[int, int]:
        n_looked_up = sum(len(lookup.means) for lookup in self.lookups)
        return len(self.dense) + n_looked_up, self.dense.shape[1]

    def take(self, rows: IntArray | slice) -> Self:
        lookups = tuple(replace(one, positions=one.positions[rows]) for one in self.lookups)
        return replace(self, dense=self.dense[:, rows], lookups=lookups)

    def toarray(self) -> FloatArray:
        matrix = np.empty(self.shape, self.dense.dtype)
        matrix[self.dense_places] = self.dense
        for lookup in self.lookups:
            matrix[lookup.span] = lookup.toarray()
        return matrix
