"""Which inputs matter, and what each does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from credenet._checks import whole_number
from credenet._data.rows import some_rows
from credenet._errors import CredenetError
from credenet._explain.shapley import Explanation
from credenet._fitted.model import FittedModel
from credenet._io.names import resolve_column
from credenet._wording import figure
from credenet.plot import _style as style
from credenet.plot._arguments import Output, plotted_model, plotted_output
from credenet.plot._response import Response, joint_dependence, partial_dependence

_MOST_CURVES = 3
_MOST_MARKED_POINTS = 12


def relevance(model: Any, *, n_columns: int = 15, ax: Axes | None = None) -> Axes:
    """Draw ``relevance_`` as bars, for the ``n_columns`` largest and then all the others as one."""
    fitted = plotted_model(model)
    names, shares, n_others = leading_columns(fitted, whole_number("n_columns", n_columns))
    ax = style.styled(ax, grid="x")
    colors = [style.BLUE] * (len(names) - bool(n_others)) + [style.PALE] * bool(n_others)
    bars = ax.barh(range(len(names)), shares, height=0.68, color=colors)
    ax.bar_label(bars, [f"{share:.0%}" for share in shares], padding=3, fontsize="small")
    style.label_ticks(ax.yaxis, names)
    ax.yaxis.set_inverted(True)
    ax.margins(x=0.1, y=0.02)
    return style.finish(ax, "Share of the effect on the predictions", "", percent="x")


def effect(
    model: Any, X: Any, column: str | int, *, target: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw how the prediction changes with one column, averaged over a sample of the rows of X.

    This is partial dependence. The band is the model's doubt about the curve, and ticks along the
    bottom show where the column's values lie. A category shows its 8 commonest values.
    It describes the model. For what changing the column would do, see `credenet.average_effect`.

    Parameters
    ----------
    column : name or position
    target : name, position or label, optional
        Which of several targets, or which class. By default the later of two classes, or the
        three whose probabilities move most.
    """
    fitted = plotted_model(model)
    is_open = target is None and len(fitted.targets.classes) > 2
    outputs = None if is_open else [plotted_output(fitted, target).position]
    response = partial_dependence(fitted, fitted.read(X), _position(fitted, column))
    return draw_effect(ax, fitted, response, outputs or liveliest_outputs(response, _MOST_CURVES))


def interaction(
    model: Any,
    X: Any,
    first: str | int,
    second: str | int,
    *,
    target: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean prediction over two columns as contours, or as cells for a category.

    Contours that are not parallel show that one column's effect depends on the other. Dots mark
    the rows of X, away from which the surface is a guess. The arguments are as in :func:`effect`.
    """
    fitted = plotted_model(model)
    pair = [_position(fitted, first), _position(fitted, second)]
    if pair[0] == pair[1]:
        raise CredenetError("An interaction takes two different columns. For one, use plot.effect.")
    output, table = plotted_output(fitted, target), fitted.read(X)
    across, up, surface = joint_dependence(fitted, table, *pair)
    ax, columns = style.styled(ax, grid=None), [fitted.schema.columns[index] for index in pair]
    x, y = style.along(ax, columns[0], across), style.along(ax, columns[1], up, "y")
    if min(len(x), len(y)) > 2 and all(column.kind != "category" for column in columns):
        shading: Any = ax.contourf(x, y, surface[output.position].T, 10, cmap=style.BLUES)
        ax.autoscale(False)
        dots = table[some_rows(len(table), 300)]
        xs, ys = (style.along(ax, columns[i], dots[:, pair[i]], "xy"[i]) for i in (0, 1))
        ax.scatter(xs, ys, s=3, color=style.RED, alpha=0.6, linewidths=0)
    else:
        shading = ax.pcolormesh(x, y, surface[output.position].T, cmap=style.BLUES)
    for axis, column, grid in zip((ax.xaxis, ax.yaxis), columns, (x, y), strict=True):
        if column.kind == "category":
            style.label_ticks(axis, column.levels[: len(grid)], width=40 // len(grid) + 4)
    bar, label = ax.figure.colorbar(shading, ax=ax), style.clipped(output.effect_label, 34)
    bar.set_label(label, color=style.INK, **style.as_text(label))
    bar.outline.set_visible(False)
    return style.finish(ax, columns[0].name, columns[1].name)


def explanation(
    explained: Any, row: int = 0, *, target: Any = None, n_columns: int = 12, ax: Axes | None = None
) -> Axes:
    """Draw one row's largest contributions from ``model.explain``, each with its 90% interval."""
    if not isinstance(explained, Explanation):
        raise CredenetError(
            f"This plot needs the result of model.explain, not a {type(explained).__name__}."
        )
    if not 0 <= whole_number("row", row, least=0) < len(explained.values):
        raise CredenetError(f"row is {row}, but only {len(explained.values)} rows were explained.")
    fitted, cells = explained._model, explained._table[row]
    output = plotted_output(fitted, target)
    values, lower, upper = (output.of(v)[row] for v in (explained.values, *explained.interval()))
    order = [i for i in np.argsort(-abs(values), kind="stable") if fitted.schema.is_used[i]]
    shown = order[: whole_number("n_columns", n_columns)]
    ax = style.styled(ax, grid="x")
    colors = np.where(values[shown] > 0, style.RED, style.BLUE)
    ax.barh(range(len(shown)), values[shown], height=0.68, color=colors, alpha=0.8)
    ax.hlines(range(len(shown)), lower[shown], upper[shown], color=style.INK, linewidth=1.2)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    columns = fitted.schema.columns
    labels = [f"{style.clipped(columns[i].name, 20)} = {columns[i].spell(cells[i])}" for i in shown]
    style.label_ticks(ax.yaxis, labels, width=36)
    ax.yaxis.set_inverted(True)
    base = output.of(explained.base_values)[row]
    title = f"From {figure(base)} on average to {figure(base + values.sum())}"
    ax.set_title(title, loc="right", fontsize="small", color=style.INK)
    return style.finish(ax, f"Contribution to {output.label}", "")


def _position(fitted: FittedModel, column: str | int) -> int:
    return fitted.schema.names.index(resolve_column(column, fitted.schema.names))


def leading_columns(fitted: FittedModel, most: int) -> tuple[list[str], list[float], int]:
    """Names and shares of the used columns, and how many of them the last entry pools."""
    columns = fitted.schema.columns
    order = [i for i in np.argsort(-fitted.relevance, kind="stable") if columns[i].is_used]
    names, shares = [columns[i].name for i in order], fitted.relevance[order].tolist()
    n_others = len(order) - most
    if n_others < 2:
        return names, shares, 0
    return [*names[:most], f"{n_others:,} others"], [*shares[:most], sum(shares[most:])], n_others


def liveliest_outputs(response: Response, most: int) -> list[int]:
    return sorted(np.argsort(-np.ptp(response.mean, axis=1))[:most].tolist())


def draw_effect(
    ax: Axes | None, fitted: FittedModel, response: Response, outputs: Sequence[int]
) -> Axes:
    column = response.column
    is_category = column.kind == "category"
    ax = style.styled(ax, grid="x" if is_category else "y")
    x = style.along(ax, column, response.grid)
    handles = []
    for rank, output in enumerate(outputs):
        mean, lower, upper = response.mean[output], response.lower[output], response.upper[output]
        look: dict[str, Any] = {"color": style.PALETTE[rank], "markersize": 4.5}
        if is_category:
            places = x + 0.22 * (rank - (len(outputs) - 1) / 2)
            ax.hlines(places, lower, upper, color=look["color"], alpha=0.45, linewidth=2.5)
            handles += ax.plot(mean, places, "os^"[rank], **look)
        else:
            style.band(ax, x, (lower, upper), look["color"])
            marker = "o" if len(x) <= _MOST_MARKED_POINTS else ""
            handles += ax.plot(x, mean, linestyle=style.DASHES[rank], marker=marker, **look)

    measure = Output(fitted, outputs[0]).effect_label if len(outputs) == 1 else "Probability"
    if is_category:
        style.label_ticks(ax.yaxis, column.levels[: len(x)], width=14)
        ax.set_ylim(len(x) - 0.5, -0.5)
        ax.locator_params("x", nbins=3)
        style.finish(ax, measure, column.name)
    else:
        marks = style.along(ax, column, response.marks)
        ax.vlines(marks, 0, 0.035, transform=ax.get_xaxis_transform(), color=style.GREY, lw=0.7)
        if column.kind == "numeric":
            is_whole = bool(np.all(x == x.round()))
            ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_whole))
        style.finish(ax, column.name, measure)
    if fitted.targets.classes:
        style.in_percent(*((ax.xaxis, 3) if is_category else (ax.yaxis, 6)))
    if len(outputs) > 1:
        labels = [style.clipped(fitted.targets.classes[output], 24) for output in outputs]
        n_columns = 3 if sum(map(len, labels)) <= 15 else 1
        style.add_legend(ax, n_columns, list(zip(handles, labels, strict=True)))
    return ax
