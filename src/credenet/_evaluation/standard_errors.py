"""How far a score could be off, given that only whole units of rows are independent."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import stats

from credenet._arrays import FloatArray, IntArray

Measure = Callable[[FloatArray], float]
"""A score as a function of the rows' weights, or NaN if those rows do not determine it."""

CONFIDENCE = 0.95
FEWEST_UNITS = 5
_MOST_RESAMPLES, _FEWEST_RESAMPLES = 400, 100
_RESAMPLED_ROWS = 20_000_000


class Share(NamedTuple):
    """A share of the rows, and Wilson's 95% interval for it."""

    share: float
    lower: float
    upper: float


def reach(n_units: int, confidence: float = CONFIDENCE) -> float:
    """How many standard errors make a difference clear."""
    return float(stats.t.ppf((1 + confidence) / 2, max(n_units - 1, 1)))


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


def effective_size(values: np.ndarray, weights: FloatArray, units: IntArray) -> float:
    """Kish's number of rows, divided by the design effect of the related ones."""
    kish, values = weights.sum() ** 2 / (weights @ weights), values.astype(float)
    if not np.ptp(values):  # Nothing shows how alike the related rows are.
        return float(min(kish, len(np.unique(units))))
    return float(kish / design_effect(values, weights, units))


def judge_share(
    holds: np.ndarray, weights: FloatArray, units: IntArray, share: float | None = None
) -> Share:
    """Unlike resampling, this leaves doubt about what happened in no row, or in all of them.

    The ``share`` is the mean of ``holds``, unless a better estimate is given.
    """
    share = float(np.average(holds, weights=weights)) if share is None else share
    pull = reach(len(np.unique(units))) ** 2 / effective_size(holds, weights, units)
    half = np.sqrt(pull * (max(share * (1 - share), 0) + pull / 4))
    lower, upper = np.clip((share + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1)
    return Share(share, float(lower), float(upper))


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
    far = reach(n_units) * np.sqrt(n_units / (n_units - 1))
    return {
        name: np.quantile(np.compress(is_defined, values), stats.norm.cdf([-far, far])).tolist()
        for name, values in draws.items()
        if (is_defined := np.isfinite(values)).mean() > 0.5
    }
