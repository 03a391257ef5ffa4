"""The whole predictive distribution of a model with one input."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._data.rows import some_rows
from credenet._errors import CredenetError
from credenet._estimators.base import fitted_model
from credenet._fitted.model import FittedModel
from credenet._model.likelihoods import NoiseModel
from credenet.plot import _style as style
from credenet.plot._arguments import only_input, output_position, read_truth, state_of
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
    fitted = state_of(model)
    output = output_position(fitted, target)
    index, table, rows = _lay_out(model, X, 200)
    truth = None if y is None else read_truth(fitted, y, len(table))[:, output]
    curve = sweep(fitted, rows[:1], index, rows[:, index], n_functions=2000)
    ax = style.styled(ax)
    x = style.along(ax, curve.column, curve.grid)
    band: dict[str, Any] = {"color": style.BLUE, "linewidth": 0}
    if fitted.targets.classes:
        mean = fitted_model(model).probabilities(rows).proba[:, output]
        style.in_percent(ax.yaxis)
        ax.set_ylim(-0.04, 1.04)
    else:
        belief = fitted_model(model).numbers(rows)
        mean, lower, upper = (
            part.reshape(len(rows), -1)[:, output] for part in (belief.mean, *belief.interval())
        )
        ax.fill_between(x, lower, upper, alpha=0.14, label="Model and noise, 90%", **band)
    lower, upper = curve.lower[output], curve.upper[output]
    ax.fill_between(x, lower, upper, alpha=0.3, label="Model alone, 90%", **band)
    ax.plot(x, mean, color=style.BLUE, linewidth=1.8, label="Prediction")
    _finish(ax, fitted, index, output, table, truth)
    style.add_legend(ax)
    return ax


@single_threaded_blas()
def density(
    model: Any, X: Any, y: Any = None, *, target: Any = None, ax: Axes | None = None
) -> Axes:
    """Shade the density of the target at each value of a model's one input.

    It shows what a band cannot: skew, and several answers for one input. Each vertical slice is
    shaded relative to its own peak. The arguments are those of :func:`fit`.
    """
    fitted = state_of(model, numbers_only=True)
    output = output_position(fitted, target)
    index, table, rows = _lay_out(model, X, 120)
    truth = None if y is None else read_truth(fitted, y, len(table))[:, output]
    belief = fitted_model(model).numbers(rows)
    is_discrete = isinstance(fitted.likelihood, NoiseModel) and fitted.likelihood.is_discrete
    ends = belief.quantile([0.01, 0.99]).reshape(2, len(rows), -1)[..., output]
    edges = np.linspace(ends.min(), ends.max(), 121)
    if is_discrete:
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
        interpolation="nearest" if is_discrete else "bilinear",
    )
    _finish(ax, fitted, index, output, table, truth)
    return ax


def _lay_out(model: Any, X: Any, n_points: int) -> tuple[int, FloatArray, FloatArray]:
    """The input's position, the table as read, and rows that span its range and a little more."""
    index = only_input(fitted_model(model))
    if index is None:
        raise CredenetError(
            "This plot needs a model with one input, a number or a date. Otherwise, draw each "
            "column with plot.effect."
        )
    table = fitted_model(model).read(X)
    values = known_values(fitted_model(model).schema.columns[index], table[:, index])
    margin = 0.02 * (np.ptp(values) or 1.0)
    rows = np.repeat(table[:1], n_points, axis=0)
    rows[:, index] = np.linspace(values.min() - margin, values.max() + margin, n_points)
    return index, table, rows


def _finish(
    ax: Axes,
    fitted: FittedModel,
    index: int,
    output: int,
    table: FloatArray,
    truth: FloatArray | None,
) -> None:
    column = fitted.schema.columns[index]
    if truth is not None:
        shown = some_rows(len(table), _MOST_POINTS)
        size, alpha = (13, 0.85) if len(shown) <= 150 else (5, 0.5)
        x = style.along(ax, column, table[shown, index])
        ax.scatter(x, truth[shown], s=size, color=style.INK, alpha=alpha, linewidths=0, zorder=3)
    ax.margins(x=0)
    style.label_axes(ax, column.name, output_label(fitted, output))
