"""Choosing a batch one run at a time, from a pool of points that grows around the best of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from credenet._arrays import Array, BoolArray, FloatArray
from credenet._data.encoding import Encoding
from credenet._fitted.model import FittedModel
from credenet._suggest.acquisition import N_FUNCTIONS, Acquisition
from credenet._suggest.space import Space

Functions = Callable[[FloatArray], FloatArray]
"""From a table to values of shape (functions, outputs, rows)."""

_N_ROUNDS, _N_PARENTS, _N_CHILDREN = 3, 8, 12
# Runs that differ by less than this share of every range count as the same.
_SAME = 0.002


@dataclass(frozen=True)
class _SinglePrecision:
    """It is ample for a search, and several times as quick."""

    encoding: Encoding

    def encode(self, table: FloatArray) -> Array:
        return self.encoding.encode(table, np.float32)


def draw_functions(model: FittedModel, seed: int) -> Functions:
    """The same draws from the posterior in every call."""
    model = replace(model, encoding=_SinglePrecision(model.encoding))  # type: ignore[arg-type]
    return lambda table: model.functions(table, N_FUNCTIONS, seed).astype(float)


def choose_batch(
    rng: np.random.Generator,
    functions: Functions,
    acquisition: Acquisition,
    pool: FloatArray,
    run: FloatArray,
    n_runs: int,
    space: Space | None,
) -> tuple[FloatArray, list[int]]:
    """The pool, grown if there is a ``space``, and up to ``n_runs`` positions in it."""
    tolerance = 0.0 if space is None else _SAME * space.width * ~space.is_listed * (space.step == 0)
    values, chosen = functions(pool), []
    is_new = _are_new(pool, run, tolerance)
    for _ in range(n_runs):
        worth = np.where(is_new, acquisition.worth(pool, values), -np.inf)
        for _ in range(_N_ROUNDS if space else 0):
            parents = pool[np.argsort(-worth)[:_N_PARENTS]]
            if space and len(children := space.near(rng, parents.repeat(_N_CHILDREN, axis=0))):
                own, are_new = functions(children), _are_new(children, run, tolerance)
                worth = np.r_[worth, np.where(are_new, acquisition.worth(children, own), -np.inf)]
                pool, values = np.vstack([pool, children]), np.concatenate([values, own], axis=2)
                is_new = np.r_[is_new, are_new]
        if not is_new.any():
            break
        chosen.append(best := int(worth.argmax()))
        acquisition.choose(pool[[best]], values[..., [best]])
        run = np.vstack([run, pool[best]])
        is_new &= _are_new(pool, pool[[best]], tolerance)
    return pool, chosen


def _are_new(points: FloatArray, run: FloatArray, tolerance: FloatArray | float) -> BoolArray:
    points, run = (np.nan_to_num(table, nan=1e300) for table in (points, run))
    is_new = np.ones(len(points), bool)
    for block in np.array_split(run, 1 + run.size * len(points) // 2**22):
        is_new &= np.any(abs(points[:, None] - block) > tolerance, axis=2).all(axis=1)
    return is_new
