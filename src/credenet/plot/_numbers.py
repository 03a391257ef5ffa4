"""Predicted numbers, and their error bars, against the truth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from credenet._arrays import FloatArray
from credenet._data.rows import some_rows
from credenet._errors import warn
from credenet._evaluation.forecasts import LEVEL, NumberForecast
from credenet._evaluation.rows import read_rows
from credenet.plot import _style as style
from credenet.plot._arguments import plotted_model, plotted_output

MOST_POINTS = 400


def predictions(
    model: Any, X: Any, y: Any, *, target: Any = None, ax: Axes | None = None, **measurement: Any
) -> Axes:
    """Draw the true values against the predictions, each with its 90% interval.

    Give rows that the model has not seen. At most 400 are drawn, picked at random. ``target``
    names one of several. ``measurement`` is ``censored``, ``exposure`` and so on, as in ``fit``.
    """
    name, forecast, truth, output = _forecast(model, X, y, target, measurement)
    warn(*plotted_model(model).tail_notices(model._read(X)))
    return draw_predictions(ax, name, forecast, truth, output)


def coverage(
    model: Any, X: Any, y: Any, *, target: Any = None, ax: Axes | None = None, **measurement: Any
) -> Axes:
    """Draw the share of true values inside each central interval, against the share promised.

    Honest error bars keep to the diagonal, within the band that chance allows. Give rows that the
    model has not seen. A count is spread over its step, or its intervals would always hold more.
    The arguments are those of :func:`predictions`.
    """
    _, forecast, truth, output = _forecast(model, X, y, target, measurement)
    is_known = ~np.isnan(truth[:, output])
    return draw_coverage(ax, forecast, output, is_known * 1.0, int(is_known.sum()))


def draw_predictions(
    ax: Axes | None, name: str, forecast: NumberForecast, truth: FloatArray, output: int
) -> Axes:
    rows = np.flatnonzero(~np.isnan(truth[:, output]))
    rows = rows[some_rows(len(rows), MOST_POINTS)]
    observed, mean, lower, upper, is_inside = (
        part[rows, output]
        for part in (truth, forecast.mean, forecast.lower, forecast.upper, forecast.covers(LEVEL))
    )
    ax = style.styled(ax, grid="both")
    ax.vlines(mean, lower, upper, color=style.BLUE, alpha=0.16, linewidth=1)
    size = 13 if len(rows) <= 150 else 8
    inside = {"color": style.BLUE, "linewidths": 0, "label": "Inside its 90% interval"}
    outside = {"color": style.RED, "linewidths": 1.1, "marker": "x", "label": "Outside"}
    look: Any
    for chosen, look in ((is_inside, inside), (~is_inside, outside)):
        ax.scatter(mean[chosen], observed[chosen], s=size, zorder=3, **look)
    ends = [mean.min(), mean.max()]
    ax.plot(ends, ends, **style.IDEAL)
    ax.locator_params("x", nbins=5)
    return style.finish(ax, f"Predicted {name}", f"Observed {name}")


def draw_residuals(ax: Axes, residuals: FloatArray, label: str, x: FloatArray) -> Axes:
    """Some of the residuals against ``x``, and the mean of all of them in each bin of it."""
    shown = some_rows(len(x), MOST_POINTS)
    bins = np.array_split(np.argsort(x, kind="stable"), min(max(len(x) // 20, 1), 12))
    centres, means = np.transpose([(x[rows].mean(), residuals[rows].mean()) for rows in bins])
    ax = style.styled(ax)
    ax.scatter(x[shown], residuals[shown], s=8, color=style.BLUE, alpha=0.55, lw=0, label="A row")
    ax.plot(centres, means, "o-", color=style.RED, ms=3, linewidth=1.4, label="Local mean")
    ax.axhline(0, **style.IDEAL)
    ax.locator_params("x", nbins=5)
    return style.finish(ax, label, "Observed less predicted")


def draw_survival(
    ax: Axes, name: str, times: FloatArray, curves: dict[str, tuple[FloatArray, FloatArray]]
) -> Axes:
    """For each named group of rows, the mean predicted survival curve and Kaplan-Meier's."""
    ax = style.styled(ax)
    for (label, (predicted, observed)), color in zip(curves.items(), style.PALETTE, strict=False):
        ax.plot(times, predicted, color=color, linewidth=1.6, label=label)
        ax.plot(times, observed, "o", color=color, ms=3)
    ax.set_ylim(0, 1.02)
    return style.finish(ax, name, "Chance of exceeding it", percent="y")


def draw_coverage(
    ax: Axes | None, forecast: NumberForecast, output: int, weights: FloatArray, n_rows: int
) -> Axes:
    """The band is what chance allows with ``n_rows`` independent rows."""
    levels = np.linspace(0, 1, 51)
    held = [np.average(forecast.inside(level)[:, output], weights=weights) for level in levels]
    by_chance = np.divide(stats.binom.interval(LEVEL, n_rows, levels), n_rows)
    ax = style.styled(ax, grid="both")
    ax.plot(levels, held, color=style.BLUE, linewidth=1.8, zorder=3, label="This model")
    style.band(ax, levels, by_chance, style.GREY, label="Range of chance")
    ax.plot([0, 1], [0, 1], **style.IDEAL)
    remark: dict[str, Any] = {"color": style.GREY, "fontsize": "small", "fontstyle": "italic"}
    ax.text(0.04, 0.9, "bars too wide", ha="left", **remark)
    ax.text(0.96, 0.07, "bars too narrow", ha="right", **remark)
    ax.set(xlim=(0, 1), ylim=(0, 1.01))
    return style.finish(ax, "Share the interval should hold", "Share it held", percent="xy")


def _forecast(
    model: Any, X: Any, y: Any, target: Any, measurement: dict[str, Any]
) -> tuple[str, NumberForecast, FloatArray, int]:
    fitted, output = plotted_output(plotted_model(model), target, numbers_only=True)
    _, rows = read_rows(model, X, y, **measurement)
    belief = fitted.numbers(fitted.read(rows.table), **rows.conditions)
    forecast = NumberForecast.of(belief, rows.y, **rows.limits)
    return fitted.targets.names[output], forecast, rows.y, output
