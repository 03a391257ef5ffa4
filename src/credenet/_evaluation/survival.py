"""Judging the forecasts of a censored target against Kaplan-Meier."""

from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._evaluation.standard_errors import bootstrap_intervals, judge_share

_ROWS_IN_A_RISK_GROUP = 50
_MOST_RISK_GROUPS = 5


class SurvivalCalibration(NamedTuple):
    """The chance of a value up to ``horizon``: in all rows, then in groups of rising risk.

    ``observed`` is the Kaplan-Meier estimate, and ``lower`` and ``upper`` its 95% interval.
    """

    horizon: float
    n_rows: IntArray
    predicted: FloatArray
    observed: FloatArray
    lower: FloatArray
    upper: FloatArray


def kaplan_meier(
    y: FloatArray, censored: FloatArray, weights: FloatArray, times: FloatArray
) -> FloatArray:
    """The estimated chance of exceeding each of ``times``.

    A value below a limit counts as an event at the limit, which is exact for times beyond it.
    """
    values, place = np.unique(y, return_inverse=True)
    events = np.bincount(place, weights * (censored <= 0))
    at_risk = np.cumsum(np.bincount(place, weights)[::-1])[::-1]
    hazards = np.divide(events, at_risk, out=np.zeros(len(values)), where=at_risk > 0)
    steps = np.concatenate([[1.0], np.cumprod(1 - hazards)])
    return steps[np.searchsorted(values, times, side="right")]


def calibrate_survival(
    risks: FloatArray,
    horizon: float,
    y: FloatArray,
    censored: FloatArray,
    weights: FloatArray,
    units: IntArray,
) -> SurvivalCalibration:
    """Set the predicted ``risks`` of a value up to ``horizon`` beside what was observed."""

    def compare(rows: IntArray) -> tuple[float, ...]:
        def observed(w: FloatArray) -> float:
            return 1 - float(kaplan_meier(y[rows], censored[rows], w, np.array([horizon]))[0])

        risk = observed(weights[rows])
        intervals = bootstrap_intervals({"risk": observed}, weights[rows], units[rows])
        ends = intervals.get("risk", [0.0, 1.0])
        # Resampling cannot make an event where there is none, so the band is at least as wide as
        # that of a share of the rows whose fate is known.
        known = rows[(censored[rows] <= 0) | (y[rows] >= horizon)]
        if len(known):
            ends += judge_share(y[known] <= horizon, weights[known], units[known], risk)
        else:
            ends += [0.0, 1.0]
        predicted = float(np.average(risks[rows], weights=weights[rows]))
        return len(rows), predicted, risk, min(ends), max(ends)

    # Of a value below a limit that is itself beyond the horizon, neither side is known.
    usable = np.flatnonzero((censored >= 0) | (y <= horizon))
    order = usable[np.argsort(risks[usable], kind="stable")]
    n_groups = min(len(order) // _ROWS_IN_A_RISK_GROUP, _MOST_RISK_GROUPS)
    groups = [order, *(np.array_split(order, n_groups) if n_groups > 1 else ())]
    n_rows, *figures = np.transpose([compare(rows) for rows in groups])
    return SurvivalCalibration(horizon, n_rows.astype(int), *figures)
