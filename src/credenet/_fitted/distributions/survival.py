"""Survival curves over a grid of times, with a band for the model's doubt about them."""

from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._fitted.distributions.arguments import interval_levels

_N_FUNCTIONS = 400


class SurvivalCurves(NamedTuple):
    """The chance of exceeding each of ``times``, and the ends of its credible band.

    Those three have shape (rows, times), or (rows, times, targets) for a table of targets.
    """

    times: FloatArray
    survival: FloatArray
    lower: FloatArray
    upper: FloatArray


def survival_curves(belief: Any, times: FloatArray, level: float, average: bool) -> SurvivalCurves:
    """For a `RegressionDistribution`. The results keep their axis of targets.

    Each function from the posterior gives its own curves, and the band is their scatter. Rows are
    averaged within a function, since the model's errors do not cancel from row to row.
    """
    levels, (n_rows, n_targets), (low, high) = interval_levels(level), belief._shape, belief._bounds
    exact = np.stack([belief._latent_survival(belief._unbounded(time)) for time in times], axis=1)
    ends = np.empty((2, *exact.shape))
    totals = np.zeros((len(times), _N_FUNCTIONS, n_targets))
    for rows in belief._predictor.batches(belief._table):
        outputs = belief._predictor.draw_outputs(belief._table[rows], _N_FUNCTIONS, 0)
        components, weights = belief._noise_at(rows).components(outputs.astype(float))
        for index, time in enumerate(times):
            x = belief._scaling.standardize(np.full((1, n_targets), time))
            chances = np.sum(weights * components.survival(x), axis=0)  # functions, targets, rows
            chances = chances if low <= time < high else np.full_like(chances, time < low)
            ends[:, rows, index] = np.quantile(chances, levels, axis=0).mT
            totals[index] += chances.sum(axis=-1)
    if average:
        exact = exact.mean(axis=0, keepdims=True)
        ends = np.quantile(totals / n_rows, levels, axis=1)[:, None]
    # Far in a tail, a few functions can hold the mean outside the others' range.
    return SurvivalCurves(times, exact, np.minimum(ends[0], exact), np.maximum(ends[1], exact))
