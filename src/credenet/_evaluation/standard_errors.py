"""How far a score could be off, given that only whole units of rows are independent."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import stats

from credenet._arrays import FloatArray, IntArray

Measure = Callable[[FloatArray], float]
"""A score as a function of the rows' weights, or NaN if those rows do not determine it."""

CONFIDENCE = 0.95
FEWEST_UNITS = 5
_MOST_RESAMPLES, _FEWEST_RESAMPLES = 400, 100
_RESAMPLED_ROWS = 20_000_000


def mean_and_error(values: FloatArray, weights: FloatArray, units: IntArray) -> tuple[float, float]:
    """The weighted mean, and its cluster-robust standard error, which is infinite for one unit.

    A unit is one observation however much it weighs, which errs on the side of doubt.
    """
    shares = weights / weights.sum()
    mean = float(shares @ values)
    deviations = np.bincount(np.unique(units, return_inverse=True)[1], shares * (values - mean))
    n_units = len(deviations)
    variance = deviations @ deviations * n_units / (n_units - 1) if n_units > 1 else np.inf
    return mean, float(np.sqrt(variance))


def design_effect(values: FloatArray, weights: FloatArray, units: IntArray) -> float:
    """How many times more the mean varies than it would if no rows were related. At least 1."""
    related, alone = (mean_and_error(values, weights, u)[1] for u in (units, np.arange(len(units))))
    return max((related / alone) ** 2, 1.0) if 0 < alone < np.inf else 1.0


def bootstrap_intervals(
    measures: Mapping[str, Measure], weights: FloatArray, units: IntArray
) -> dict[str, list[float]]:
    """95% intervals from resampling whole units. Too few units give none.

    The plain percentiles are too narrow for few units, so they are moved out as far as Student's
    t is beyond the normal: the expanded percentile interval.
    """
    distinct, units = np.unique(units, return_inverse=True)
    if (n_units := len(distinct)) < FEWEST_UNITS:
        return {}
    rng = np.random.default_rng(0)
    draws: dict[str, list[float]] = {name: [] for name in measures}
    for _ in range(np.clip(_RESAMPLED_ROWS // len(units), _FEWEST_RESAMPLES, _MOST_RESAMPLES)):
        repeats = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        resampled = weights * repeats[units]
        with np.errstate(invalid="ignore", divide="ignore"):
            for name, measure in measures.items():
                draws[name].append(measure(resampled))
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, n_units - 1) * np.sqrt(n_units / (n_units - 1))
    return {
        name: np.quantile(np.compress(is_defined, values), stats.norm.cdf([-reach, reach])).tolist()
        for name, values in draws.items()
        if (is_defined := np.isfinite(values)).mean() > 0.5
    }
