"""Predictions for inputs that scatter about their settings, as those of a production line do."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from credenet._arrays import FloatArray, chunks
from credenet._data.schema import Schema
from credenet._errors import CredenetError, argument
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.pooling import mirrored_points
from credenet._fitted.predictor import Predictor
from credenet._io.names import quote, resolve_keys

# Trying every function at every point would be slow. Each block of functions has points of its own.
_N_BLOCKS, _BLOCK_FUNCTIONS, _BLOCK_POINTS = 16, 16, 32
_BATCH_ROWS = 16


@dataclass(frozen=True)
class ScatteredPredictor(Predictor):
    """Each function becomes ``n_points`` members in a row, one for each sample of the scatter.

    ``x_std`` has a standard deviation for each column. The scatter is normal and independent.
    """

    x_std: FloatArray = field(kw_only=True)
    n_blocks: int = _N_BLOCKS

    n_points = _BLOCK_POINTS

    def batches(self, table: FloatArray) -> Iterator[slice]:
        return chunks(len(table), _BATCH_ROWS)

    def ensemble(self, table: FloatArray) -> Ensemble:
        return Ensemble(self.central_outputs(table))

    def central_outputs(self, table: FloatArray) -> FloatArray:
        return self.draw_outputs(table, self.n_blocks * _BLOCK_FUNCTIONS, seed=0)

    def draw_outputs(self, table: FloatArray, n_draws: int, seed: int) -> FloatArray:
        columns, blocks = np.flatnonzero(self.x_std), []
        points = mirrored_points(_N_BLOCKS, _BLOCK_POINTS, len(columns), scramble=True)
        for block in range(math.ceil(n_draws / _BLOCK_FUNCTIONS)):
            moved = np.repeat(table[None], _BLOCK_POINTS, axis=0)
            moved[..., columns] += self.x_std[columns] * points[block % _N_BLOCKS, :, None]
            outputs = super().draw_outputs(np.concatenate(moved), _BLOCK_FUNCTIONS, seed + block)
            by_point = outputs.reshape(*outputs.shape[:3], _BLOCK_POINTS, -1).swapaxes(2, 3)
            blocks.append(by_point.reshape(len(outputs), -1, outputs.shape[2], len(table)))
        return np.concatenate(blocks, axis=1)[:, : n_draws * _BLOCK_POINTS]


def with_scatter(
    predictor: Predictor, schema: Schema, x_std: Any, is_rough: bool = False
) -> Predictor:
    """Read a user's ``x_std``, which maps some columns' names or positions to their scatter.

    A rough answer, which will do for a search, takes one block of the functions.
    """
    if x_std is None:
        return predictor
    if not hasattr(x_std, "items"):
        raise CredenetError("x_std must map columns to standard deviations, as {'heat': 2.5}.")
    stds = np.zeros(len(schema.columns))
    for index, std in resolve_keys(x_std, schema.names).items():
        column = schema.columns[index]
        if not isinstance(std, Real) or not 0 <= float(std) < 1e300:
            problem = f"is {std!r} for {quote(column.name)}. Give a standard deviation from 0 up."
            raise CredenetError(argument("x_std"), f" {problem}")
        if column.kind not in ("numeric", "date"):
            problem = f"is for numeric inputs, and {quote(column.name)} is a {column.kind} column."
            raise CredenetError(argument("x_std"), f" {problem} Leave it out.")
        stds[index] = std
    if not stds.any():
        return predictor
    return ScatteredPredictor(**vars(predictor), x_std=stds, n_blocks=1 if is_rough else _N_BLOCKS)
