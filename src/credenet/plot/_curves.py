"""The whole predictive distribution of a model with one input."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._data.rows import some_rows
from credenet._data.targets import read_known_classes
from credenet._errors import CredenetError
from credenet._evaluation.rows import read_rows
from credenet._fitted.model import FittedModel
from credenet.plot import _style as style
from credenet.plot._arguments import only_input, output_position, plotted_model
from credenet.plot._inputs import output_label
from credenet.plot._response import known_values, sweep

_MOST_POINTS = 1000


def fit(model: Any, X: Any, y: Any = None, *, target: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the prediction of a model with one input, over the range of ``X``, with its bands.

    The inner band is the model's doubt about the curve. The outer one adds the noise, and should
    hold 90% of new values. A classifier's probability has only the inner band.

    Parameters
    ----------
    model : fitted credenet model
    X, y : tables, as in ``fit``
        With ``y``, the rows are drawn as points.
    target : name, position or label, optional
        Which of several targets, or which class: by default the last.
    """
    fitted = plotted_model(model)
    output, index, rows, points = _lay_out(model, X, y, target, 200)
    curve = sweep(fitted, rows[:1], index, rows[:, index], n_functions=2000)
    ax = style.styled(ax)
    x = style.along(ax, curve.column, curve.grid)
    band: dict[str, Any] = {"color": style.BLUE, "linewidth": 0}
    if fitted.targets.classes:
        mean = fitted.probabilities(rows).proba[:, output]
        style.in_percent(ax.yaxis)
        ax.set_ylim(-0.04, 1.04)
    else:
        belief = fitted.numbers(rows)
        mean, lower, upper = (
            part.reshape(len(rows), -1)[:, output] for part in (belief.mean, *belief.interval())
        )
        ax.fill_between(x, lower, upper, alpha=0.14, label="Model and noise, 90%", **band)
    lower, upper = curve.lower[output], curve.upper[output]
    ax.fill_between(x, lower, upper, alpha=0.3, label="Model alone, 90%", **band)
    ax.plot(x, mean, color=style.BLUE, linewidth=1.8, label="Prediction")
    return _finish(ax, fitted, index, output, points)


@single_threaded_blas()
def density(
    model: Any, X: Any, y: Any = None, *, target: Any = None, ax: Axes | None = None
) -> Axes:
    """Shade the density of the target at each value of a model's one input.

    It shows what a band cannot: skew, and several answers for one input. Each vertical slice is
    shaded relative to its own peak. The arguments are those of :func:`fit`.
    """
    fitted = plotted_model(model, numbers_only=True)
    output, index, rows, points = _lay_out(model, X, y, target, 120)
    belief = fitted.numbers(rows)
    ends = belief.quantile([0.01, 0.99]).reshape(2, len(rows), -1)[..., output]
    edges = np.linspace(ends.min(), ends.max(), 121)
    if fitted.likelihood.is_discrete:
        edges = np.arange(ends.min(), ends.max() + 2, 1 + np.ptp(ends) // 120) - 0.5
    # The mass of a cell, unlike the density at its centre, cannot miss a narrow peak.
    below = [belief.cdf(edge).reshape(len(rows), -1)[:, output] for edge in edges]
    mass = np.diff(below, axis=0)
    ax = style.styled(ax, grid=None)
    x = style.along(ax, fitted.schema.columns[index], rows[:, index])
    ax.imshow(
        mass / mass.max(axis=0).clip(1e-300),
        extent=(x[0], x[-1], edges[0], edges[-1]),
        origin="lower",
        aspect="auto",
        cmap=style.BLUES,
        vmin=0,
        vmax=1.4,
        interpolation="nearest" if fitted.likelihood.is_discrete else "bilinear",
    )
    return _finish(ax, fitted, index, output, points)


def _lay_out(
    model: Any, X: Any, y: Any, target: Any, n_steps: int
) -> tuple[int, int, FloatArray, FloatArray]:
    """The output's and the input's positions, rows that span its range, and the given points."""
    fitted = plotted_model(model)
    output, index = output_position(fitted, target), only_input(fitted)
    if index is None:
        raise CredenetError(
            "This plot needs a model with one input, a number or a date. Otherwise, draw each "
            "column with plot.effect."
        )
    table, points = fitted.read(X), np.empty((0, 2))
    if y is not None and fitted.is_classifier:
        true = read_known_classes(y, fitted.targets, len(table))
        points = np.c_[table[:, index], np.where(np.isnan(true), np.nan, true == output)]
    elif y is not None:
        points = np.c_[table[:, index], read_rows(model, X, y)[1].y[:, output]]
    values = known_values(fitted.schema.columns[index], table[:, index])
    margin = 0.02 * (np.ptp(values) or 1.0)
    rows = np.repeat(table[:1], n_steps, axis=0)
    rows[:, index] = np.linspace(values.min() - margin, values.max() + margin, n_steps)
    return output, index, rows, points[some_rows(len(points), _MOST_POINTS)]


def _finish(ax: Axes, fitted: FittedModel, index: int, output: int, points: FloatArray) -> Axes:
    column = fitted.schema.columns[index]
    if len(points):
        size, alpha = (13, 0.85) if len(points) <= 150 else (5, 0.5)
        x = style.along(ax, column, points[:, 0])
        ax.scatter(x, points[:, 1], s=size, color=style.INK, alpha=alpha, linewidths=0, zorder=3)
    if fitted.follow_up and (end := fitted.follow_up.high[output]) < ax.get_ylim()[1]:
        ax.axhline(end, label="End of the follow-up", **style.IDEAL)
    ax.margins(x=0)
    return style.finish(ax, column.name, output_label(fitted, output))
