"""Linear relations that all the runs obey, such as a recipe's parts adding up to 100.

The runs say nothing about what happens off such a relation, so new ones keep to it.
"""

from collections.abc import Iterator

import numpy as np
from scipy.stats import zscore

from credenet._arrays import FloatArray
from credenet._data.schema import Schema
from credenet._suggest.constraints import Constraint
from credenet._suggest.space import precision_of

# How likely it may be that unrelated columns would come as close to a relation.
_COINCIDENCE = 1e-4
_ROUNDING = 1e-9
_DIGITS = range(1, 13)


def find_relations(schema: Schema, run: FloatArray) -> Iterator[Constraint]:
    """Regress each number on those before it, and see whether only rounding is left over."""
    is_numeric = np.array([column.kind == "numeric" for column in schema.columns])
    columns = np.flatnonzero(is_numeric & (np.isnan(run).mean(axis=0) <= 0.2))
    run = np.unique(np.nan_to_num(run[~np.isnan(run[:, columns]).any(axis=1)]), axis=0)
    if len(run) < 4:
        return
    columns = columns[np.ptp(run[:, columns], axis=0) > 0]
    standard = zscore(run[:, columns] / np.ptp(run[:, columns], axis=0))  # No square underflows.
    free: list[int] = []
    for at in range(len(columns)):
        if (n_spare := len(run) - len(free) - 1) < 2:
            return
        slopes = np.linalg.lstsq(standard[:, free], standard[:, at])[0]
        miss = np.ptp(standard[:, at] - standard[:, free] @ slopes) + _ROUNDING
        relation = None
        if n_spare * np.log(miss) < np.log(_COINCIDENCE):
            relation = _simplest(schema, run, columns[[*np.compress(abs(slopes) > miss, free), at]])
        if relation is None:
            free.append(at)
        else:
            yield relation


def _simplest(schema: Schema, run: FloatArray, columns: np.ndarray) -> Constraint | None:
    """The relation among these columns that has the fewest digits, if one holds up to rounding."""
    values = run[:, columns]
    centred, steps = values - values.mean(axis=0), np.array([*map(precision_of, values.T)])
    fitted = np.r_[-np.linalg.lstsq(centred[:, :-1], centred[:, -1])[0], 1.0]
    for digits in _DIGITS if len(columns) > 1 else ():
        weights = np.array([float(f"{weight:.{digits}g}") for weight in fitted])
        totals, noise = values @ weights, _ROUNDING * np.mean(abs(values) @ abs(weights))
        if np.ptp(totals) > abs(weights) @ steps + noise:
            continue
        bounds = [0.0, *(float(f"{totals.mean():.{digits}g}") for digits in _DIGITS)]
        bound = next(b for b in bounds if totals.min() - noise <= b <= totals.max() + noise)
        terms = (
            f"{'-' if weight < 0 else '+'} {f'{abs(weight):.12g}*' * bool(abs(weight) != 1)}{name}"
            for weight, name in zip(weights, np.take(schema.names, columns), strict=True)
        )
        text = f"{' '.join(terms).removeprefix('+ ')} = {bound:.12g}"
        # Rounded parts can add up exactly. A column that was computed and then rounded cannot.
        is_rounded = np.ptp(totals) > noise and np.any(weights % 1)
        every = np.bincount(columns, weights, len(schema.columns)).astype(float)
        return Constraint(text, every, bound, True, 0.51 * steps[-1] * is_rounded)
    return None
