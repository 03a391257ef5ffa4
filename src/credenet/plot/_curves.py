"""Whole predictive distributions: along a model's one input, and as survival curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._data.rows import some_rows
from credenet._data.targets import read_known_classes
from credenet._errors import CredenetError
from credenet._evaluation.rows import read_rows
from credenet.plot import _style as style
from credenet.plot._arguments import Output, only_input, plotted_model, plotted_output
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
    output = plotted_output(fitted := plotted_model(model), target)
    index, rows, points = _lay_out(model, output, X, y, 200)
    doubt = sweep(fitted, rows[:1], index, rows[:, index], n_functions=2000)[1:, output.position]
    ax = style.styled(ax)
    x = style.along(ax, fitted.schema.columns[index], rows[:, index])
    if fitted.is_classifier:
        mean = fitted.probabilities(rows).proba
        style.in_percent(ax.yaxis)
        ax.set_ylim(-0.04, 1.04)
    else:
        mean = (belief := fitted.numbers(rows)).mean
        ends = map(output.of, belief.interval())
        style.band(ax, x, ends, alpha=0.14, label="Model and noise, 90%")
    style.band(ax, x, doubt, alpha=0.3, label="Model alone, 90%")
    ax.plot(x, output.of(mean), color=style.BLUE, linewidth=1.8, label="Prediction")
    return _finish(ax, output, index, points)


@single_threaded_blas()
def density(
    model: Any, X: Any, y: Any = None, *, target: Any = None, ax: Axes | None = None
) -> Axes:
    """Shade the density of the target at each value of a model's one input.

    It shows what a band cannot: skew, and several answers for one input. Each vertical slice is
    shaded relative to its own peak. The arguments are those of :func:`fit`.
    """
    output = plotted_output(fitted := plotted_model(model), target, numbers_only=True)
    index, rows, points = _lay_out(model, output, X, y, 120)
    belief = fitted.numbers(rows)
    ends = output.of(belief.quantile([0.01, 0.99]))
    edges = np.linspace(ends.min(), ends.max(), 121)
    if fitted.likelihood.is_discrete:
        edges = np.arange(ends.min(), ends.max() + 2, 1 + np.ptp(ends) // 120) - 0.5
    # The mass of a cell, unlike the density at its centre, cannot miss a narrow peak.
    mass = np.diff([output.of(belief.cdf(edge)) for edge in edges], axis=0)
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
    return _finish(ax, output, index, points)


def _lay_out(
    model: Any, output: Output, X: Any, y: Any, n_steps: int
) -> tuple[int, FloatArray, FloatArray]:
    """The input's position, rows that span its range, and the given points."""
    fitted, index = output.fitted, only_input(output.fitted)
    if index is None:
        raise CredenetError(
            "This plot needs a model with one input, a number or a date. Otherwise, draw each "
            "column with plot.effect."
        )
    table, points = fitted.read(X), np.empty((0, 2))
    if y is not None and fitted.is_classifier:
        true = read_known_classes(y, fitted.targets, len(table))
        points = np.c_[table[:, index], np.where(np.isnan(true), np.nan, true == output.position)]
    elif y is not None:
        points = np.c_[table[:, index], read_rows(model, X, y)[1].y[:, output.position]]
    values = known_values(fitted.schema.columns[index], table[:, index])
    margin = 0.02 * (np.ptp(values) or 1.0)
    rows = np.repeat(table[:1], n_steps, axis=0)
    rows[:, index] = np.linspace(values.min() - margin, values.max() + margin, n_steps)
    return index, rows, points[some_rows(len(points), _MOST_POINTS)]


def _finish(ax: Axes, output: Output, index: int, points: FloatArray) -> Axes:
    column = output.fitted.schema.columns[index]
    if len(points):
        size, alpha = (13, 0.85) if len(points) <= 150 else (5, 0.5)
        x = style.along(ax, column, points[:, 0])
        ax.scatter(x, points[:, 1], s=size, color=style.INK, alpha=alpha, linewidths=0, zorder=3)
    if output.end_of_follow_up < ax.get_ylim()[1]:
        ax.axhline(output.end_of_follow_up, label="End of the follow-up", **style.IDEAL)
    ax.margins(x=0)
    return style.finish(ax, column.name, output.label)


def survival(
    model: Any,
    X: Any,
    times: Any = None,
    *,
    labels: Sequence[Any] | None = None,
    target: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the chance of exceeding each time, with a band for the model's doubt.

    Up to six rows get a curve each, and more get one for their average.

    Parameters
    ----------
    times : array of shape (times,), optional
        By default they span the predictions, as far as the training rows were followed.
    labels : one for each row, optional
        Rows with the same label are averaged into one curve, such as that of a treatment.
    """
    output = plotted_output(fitted := plotted_model(model), target, numbers_only=True)
    table = fitted.read(X)
    if labels is None:
        is_few = len(table) <= len(style.PALETTE)
        labels = [f"Row {at}" if is_few else "All rows" for at in range(len(table))]
    names = np.array([str(label) for label in labels])
    if len(names) != len(table) or not 0 < len(set(names)) <= len(style.PALETTE):
        raise CredenetError("Give a label for each row of X, with one to six different ones.")
    if times is None:
        ends = output.of(fitted.within_follow_up().numbers(table).quantile([0.005, 0.99]))
        times = np.linspace(ends.min(), ends.max(), 60)
    curves = {
        name: fitted.numbers(table[names == name]).survival_curves(times, average=True)
        for name in dict.fromkeys(names)
    }
    ax = style.styled(ax)
    for (name, (x, *parts)), color in zip(curves.items(), style.PALETTE, strict=False):
        chance, *doubt = (output.of(part[0]) for part in parts)
        ax.plot(x, chance, color=color, linewidth=1.6, label=style.clipped(name, 20))
        style.band(ax, x, doubt, color)
    if (end := output.end_of_follow_up) < x.max():
        ax.axvspan(end, x.max(), color=style.FAINT, zorder=0, label="Beyond the follow-up")
    ax.margins(x=0)
    ax.set_ylim(0, 1.02)
    return style.finish(ax, output.label, "Chance of exceeding it", percent="y")
