"""Judging the forecasts of a censored target against Kaplan-Meier."""

from typing import Any, NamedTuple, Self

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._data.rows import Rows
from credenet._evaluation.standard_errors import bootstrap_intervals, judge_share

_CURVE_QUANTILES = np.linspace(0, 1, 21)
_ROWS_IN_A_RISK_GROUP = 50
_MOST_RISK_GROUPS = 5
_TURNBULL_ROUNDS, _TURNBULL_TOLERANCE = 40, 1e-4


class Lifetimes(NamedTuple):
    """What was seen of one target. Each is of shape (rows,), and named as in ``fit``."""

    y: FloatArray
    censored: FloatArray
    y_upper: FloatArray
    entry: FloatArray

    @classmethod
    def of(cls, rows: Rows[Any], target: int) -> Self:
        y = rows.y[:, target]
        absent = {"censored": 0 * y, "y_upper": y, "entry": np.full(len(y), -np.inf)}
        return cls(y, **absent | {name: own[:, target] for name, own in rows.limits.items()})

    def take(self, rows: IntArray) -> Self:
        return type(self)(*(part[rows] for part in self))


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


def curve_times(rows: Rows[Any]) -> FloatArray | None:
    """Where survival curves are compared, (times, targets). None unless some rows have limits."""
    if not rows.limits:
        return None
    if rows.y_upper is None:
        return np.asarray(np.nanquantile(rows.y, _CURVE_QUANTILES, axis=0))
    # Between the ends of intervals, the rows say nothing of the curve.
    return np.nanquantile(rows.y_upper, _CURVE_QUANTILES, axis=0, method="nearest")


def kaplan_meier(seen: Lifetimes, weights: FloatArray, times: FloatArray) -> FloatArray:
    """The estimated chance of exceeding each of ``times``. A row is at risk only after its entry.

    A value below a limit counts as an event at the limit, which is exact for times beyond it. An
    event within an interval is shared out by the estimate itself, over and over (Turnbull 1976).
    """
    values, places = np.unique([seen.y, seen.y_upper], return_inverse=True)
    (first, last), size = places.reshape(2, -1), len(values)
    is_within = first < last
    exact = np.bincount(first, weights * ~is_within * (seen.censored <= 0), size)
    lost = np.bincount(first, weights * (seen.censored > 0), size)
    # A row whose event comes on its very entry is at risk for that moment.
    entered = np.searchsorted(values, seen.entry, side="right").clip(max=last + (seen.censored > 0))
    waiting = weights.sum() - np.cumsum(np.bincount(entered, weights, size + 1))[:-1]
    first, last, weights = first[is_within] + 1, last[is_within] + 1, weights[is_within]
    steps = np.linspace(1, 0, size + 1)
    for _ in range(_TURNBULL_ROUNDS if is_within.any() else 1):
        shares = weights / np.maximum(steps[first] - steps[last], 1e-9)
        covering = np.bincount(first, shares, size + 1) - np.bincount(last, shares, size + 1)
        events = exact - np.diff(steps) * np.cumsum(covering)[:-1]
        at_risk = np.cumsum((events + lost)[::-1])[::-1] - waiting
        hazards = np.divide(events, at_risk, out=np.zeros(size), where=at_risk > 1e-9)
        before, steps = steps, np.concatenate([[1.0], np.cumprod(1 - hazards.clip(0, 1))])
        if abs(steps - before).max() < _TURNBULL_TOLERANCE:
            break
    return steps[np.searchsorted(values, times, side="right")]


def mean_curve(
    curves: FloatArray, seen: Lifetimes, weights: FloatArray, times: FloatArray
) -> FloatArray:
    """What `kaplan_meier` should be, if each row's curve from its entry on, (rows, times), is true.

    Late entrants are survivors, so with any the curve is built as the estimate is: step by step,
    from the rows that are then at risk.
    """
    if np.all(seen.entry < times[0]):
        return np.asarray(np.average(curves, axis=0, weights=weights))
    starts = np.concatenate([times[:1], times[:-1]])
    before = np.column_stack([np.ones(len(curves)), curves[:, :-1]])
    # Of an event within an interval, all that is known is that it had not come by the lower end.
    at_risk = weights[:, None] * (seen.entry[:, None] <= starts) * (seen.y[:, None] >= starts)
    hazards = 1 - curves / np.maximum(before, 1e-300)
    return np.cumprod(1 - np.sum(at_risk * hazards, axis=0) / at_risk.sum(axis=0).clip(1e-300))


def calibrate_survival(
    curves: FloatArray,
    ranks: FloatArray,
    times: FloatArray,
    seen: Lifetimes,
    weights: FloatArray,
    units: IntArray,
) -> SurvivalCalibration:
    """Set the predicted chance of a value up to the last of ``times`` beside what was observed.

    ``curves`` are as in `mean_curve`, and rows are grouped by their ``ranks`` in risk.
    """
    horizon = float(times[-1])
    has_happened = (seen.censored <= 0) & (seen.y_upper <= horizon)
    is_known = (has_happened | (seen.y >= horizon)) & (seen.entry < horizon)

    def compare(rows: IntArray) -> tuple[float, ...]:
        own = seen.take(rows)

        def observed(w: FloatArray) -> float:
            return 1 - float(kaplan_meier(own, w, times[-1:])[0])

        risk = observed(weights[rows])
        intervals = bootstrap_intervals({"risk": observed}, weights[rows], units[rows])
        ends = intervals.get("risk", [0.0, 1.0])
        # Resampling cannot make an event where there is none, so the band is at least as wide as
        # that of a share of the rows whose fate is known.
        if len(known := rows[is_known[rows]]):
            ends += judge_share(has_happened[known], weights[known], units[known], risk)
        else:
            ends += [0.0, 1.0]
        predicted = 1 - mean_curve(curves[rows], own, weights[rows], times)[-1]
        return len(rows), predicted, risk, min(ends), max(ends)

    # Of a value below a limit that is itself beyond the horizon, neither side is known.
    usable = np.flatnonzero((seen.censored >= 0) | (seen.y <= horizon))
    order = usable[np.argsort(ranks[usable], kind="stable")]
    n_groups = min(len(order) // _ROWS_IN_A_RISK_GROUP, _MOST_RISK_GROUPS)
    groups = [order, *(np.array_split(order, n_groups) if n_groups > 1 else ())]
    n_rows, *figures = np.transpose([compare(rows) for rows in groups])
    return SurvivalCalibration(horizon, n_rows.astype(int), *figures)
