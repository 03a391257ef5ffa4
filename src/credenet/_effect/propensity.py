"""How the other columns predict the treatment, and whether that leaves rows to compare."""

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.rows import some_rows
from credenet._data.schema import Schema
from credenet._effect.contrast import Contrast
from credenet._errors import Notice
from credenet._estimators.base import fit_quietly, fitted_model
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.regressor import BayesianMLPRegressor
from credenet._evaluation.rows import FrameRows
from credenet._io.names import quote

_MOST_ROWS = 5000
# A row has no counterpart if one of two values is this many times rarer for its like than for all.
_RARITY = 10
# Of a measurement: if a compared value is this many standard deviations from what it would have.
_DISTANCE = 2.5
# For a slope: if the other columns leave less than this share of the column's variance.
_LEAST_UNEXPLAINED = 0.1
_MOST_UNMATCHED = 1 / 3


def fit_propensity(
    confounders: Schema, rows: FrameRows, contrast: Contrast
) -> tuple[FloatArray, float]:
    """Each row's expected treatment, and the share of the rows that have no counterpart.

    One small network serves: whatever could memorise rows would explain the treatment away.
    """
    compared = np.flatnonzero(contrast.is_compared)
    _, firsts = np.unique(contrast.seen[compared], return_index=True)
    at = compared[np.union1d(some_rows(len(compared), _MOST_ROWS), firsts[:2])]
    some, y, is_binary = rows.take(at), contrast.seen[at], len(firsts) == 2
    estimator = BayesianMLPClassifier() if is_binary else BayesianMLPRegressor(noise="constant")
    estimator.set_params(method="hmc", hidden_layer_sizes=(16,), effort=0.1, n_jobs=1)
    y, weights = (y == y.max() if is_binary else y), some.weights / some.weights.mean()
    groups = some.groups if some.groups is not None and np.ptp(some.groups) else None
    fit_quietly(estimator, some.table, y, weights, confounders.kinds, groups=groups)
    fitted = fitted_model(estimator)
    expected = fitted.predictions(fitted.read(rows.table))[-1]

    usual = np.average(y, weights=weights)
    unexplained = np.average((y - expected[at]) ** 2, weights=weights)
    if is_binary:
        is_unmatched = np.minimum(expected / usual, (1 - expected) / (1 - usual)) < 1 / _RARITY
    elif contrast.values is not None:
        distances = abs(contrast.values[:, None] - expected).max(axis=0)
        is_unmatched = distances > _DISTANCE * np.sqrt(unexplained)
    else:
        total = np.average((y - usual) ** 2, weights=weights)
        is_unmatched = np.full(len(rows), unexplained < _LEAST_UNEXPLAINED * total)
    return expected, float(np.average(is_unmatched, weights=rows.weights))


def doubt_overlap(contrast: Contrast, unmatched: float) -> list[Notice]:
    name, seen, values = quote(contrast.column.name), contrast.seen, contrast.values
    if values is not None and (values.min() < seen.min() or values.max() > seen.max()):
        span = " to ".join(map(contrast.column.spell, (seen.min(), seen.max())))
        text = (
            f"The rows do not overlap the compared values: {name} runs only from {span}. The "
            "effect is an extrapolation, so compare values within that range."
        )
    elif unmatched > _MOST_UNMATCHED:
        text = (
            f"The compared rows hardly overlap: for {unmatched:.0%} of the rows, the other columns "
            f"all but settle {name}. The effect on those is an extrapolation, so the interval may "
            "be too narrow. Keep to rows that could have gone either way, or run an experiment."
        )
    else:
        return []
    return [Notice.of(text, kind="overlap")]
