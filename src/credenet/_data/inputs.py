"""A network's inputs in sparse form.

A category's indicators, or a number's ramps, are many inputs that follow from one value. Their
product with the weights is a look-up in a table of the weights, whatever the number of inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray

SPARE, GROUP = -1, -2
"""Stand for the column of an input that has none: a constant zero, or a group's indicator.

Further group effects count down from ``GROUP``.
"""


def picked(inputs: Array, places: Sequence[int]) -> Array:
    """Some of the inputs as a plain array, by a product, which `Inputs` and exports have too."""
    choice = np.array(places, int)[:, None] == np.arange(inputs.shape[0])
    return choice.astype(inputs.dtype) @ inputs


@dataclass(frozen=True)
class Lookup:
    """A run of inputs that follow from one position for each row, and are zero where that is NaN.

    The k-th input is ``scale * (u - means[k])``. For indicators, ``u`` is 1 if the position is k
    and otherwise 0. For ramps it is ``clip(position - k, 0, 1)``.

    With ``factors``, the k-th input is the row's factor if its position is k, and otherwise 0.
    """

    first: int  # the place of the run's first input among all the inputs
    is_ramps: bool
    means: FloatArray
    scale: float
    positions: FloatArray  # (rows,), from 0 to the last indicator or to the number of ramps
    factors: FloatArray | None = None  # (rows,)

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + len(self.means))

    def take(self, rows: IntArray | slice) -> Self:
        factors = None if self.factors is None else self.factors[rows]
        return replace(self, positions=self.positions[rows], factors=factors)

    def toarray(self) -> FloatArray:
        offsets = self.positions - np.arange(len(self.means))[:, None]
        units = np.clip(offsets, 0.0, 1.0) if self.is_ramps else offsets == 0
        if self.factors is not None:
            return np.asarray(units * self.factors)
        return np.where(np.isnan(self.positions), 0.0, (units - self.means[:, None]) * self.scale)

    def product(self, weights: FloatArray) -> FloatArray:
        """``weights @ self.toarray()``, for weights of shape (..., units, inputs of this run)."""
        is_gap = np.isnan(self.positions)
        positions = np.where(is_gap, 0, self.positions)
        index = positions.astype(int).clip(max=len(self.means) - 1)
        read = weights[..., index]
        if self.factors is not None:
            return np.asarray(read * self.factors)
        if self.is_ramps:  # All the ramps up to this one, less the part of it not yet reached.
            read = weights.cumsum(axis=-1)[..., index] - (index + 1 - positions) * read
        return np.asarray((read - (weights @ self.means)[..., None]) * (self.scale * ~is_gap))


@dataclass(frozen=True)
class Inputs:
    """Stands for a matrix of shape (inputs, rows).

    The inputs at ``dense_places`` are held in ``dense``, of shape (places, rows). Each of the
    others belongs to one of the ``lookups``.
    """

    dense_places: IntArray
    dense: FloatArray
    lookups: tuple[Lookup, ...]

    __array_ufunc__ = None  # NumPy then leaves ``weights @ inputs`` to this class.

    def __rmatmul__(self, weights: FloatArray) -> FloatArray:
        product = weights[..., self.dense_places] @ self.dense
        for lookup in self.lookups:
            product += lookup.product(weights[..., lookup.span])
        return product

    def __getitem__(self, key: Any) -> Self:
        """``[:n]`` keeps the first inputs, up to the end of a run. ``[..., rows]`` picks rows."""
        if isinstance(key, tuple):
            return self.take(key[1])
        n_dense = np.searchsorted(self.dense_places, key.stop)
        lookups = tuple(lookup for lookup in self.lookups if lookup.first < key.stop)
        return type(self)(self.dense_places[:n_dense], self.dense[:n_dense], lookups)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.dense.dtype

    @property
    def shape(self) -> tuple[int, int]:
        n_looked_up = sum(len(lookup.means) for lookup in self.lookups)
        return len(self.dense) + n_looked_up, self.dense.shape[1]

    def take(self, rows: IntArray | slice) -> Self:
        lookups = tuple(lookup.take(rows) for lookup in self.lookups)
        return replace(self, dense=self.dense[:, rows], lookups=lookups)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        return self.toarray()

    def toarray(self) -> FloatArray:
        matrix = np.empty(self.shape, self.dense.dtype)
        matrix[self.dense_places] = self.dense
        for lookup in self.lookups:
            matrix[lookup.span] = lookup.toarray()
        return matrix
