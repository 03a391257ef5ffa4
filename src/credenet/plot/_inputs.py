"""Which inputs matter, and what each does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from credenet._checks import whole_number
from credenet._fitted.model import FittedModel
from credenet._io.names import resolve_column
from credenet._wording import class_name
from credenet.plot import _style as style
from credenet.plot._arguments import output_position, state_of
from credenet.plot._response import Response, partial_dependence

_MOST_CURVES = 3
_MOST_MARKED_POINTS = 12


def relevance(model: Any, *, n_columns: int = 15, ax: Axes | None = None) -> Axes:
    """Draw ``relevance_`` as bars, for the ``n_columns`` largest and then all the others as one."""
    state = state_of(model)
    names, shares, n_others = leading_columns(state, whole_number("n_columns", n_columns))
    ax = style.styled(ax, grid="x")
    colors = [style.BLUE] * (len(names) - bool(n_others)) + ["#aab3bc"] * bool(n_others)
    bars = ax.barh(range(len(names)), shares, height=0.68, color=colors)
    ax.bar_label(bars, [f"{share:.0%}" for share in shares], padding=3, fontsize="small")
    style.label_ticks(ax.yaxis, names)
    style.in_percent(ax.xaxis)
    ax.yaxis.set_inverted(True)
    ax.margins(x=0.1, y=0.02)
    style.label_axes(ax, "Share of the effect on the predictions", "")
    return ax


def effect(
    model: Any, X: Any, column: str | int, *, target: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw how the prediction changes with one column, averaged over a sample of the rows of X.

    This is partial dependence. The band is the model's doubt about the curve, and ticks along the
    bottom show where the column's values lie. A category shows its 8 commonest values.

    Parameters
    ----------
    column : name or position
    target : name, position or label, optional
        Which of several targets, or which class. By default the later of two classes, or the
        three whose probabilities move most.
    """
    state = state_of(model)
    names = state.schema.names
    is_open = target is None and len(state.targets.classes) > 2
    outputs = None if is_open else [output_position(state, target)]
    response = partial_dependence(state, state.read(X), names.index(resolve_column(column, names)))
    return draw_effect(ax, state, response, outputs or liveliest_outputs(response))


def leading_columns(state: FittedModel, most: int) -> tuple[list[str], list[float], int]:
    """Names and shares of the used columns, and how many of them the last entry pools."""
    columns = state.schema.columns
    order = [i for i in np.argsort(-state.relevance, kind="stable") if columns[i].is_used]
    names, shares = [columns[i].name for i in order], state.relevance[order].tolist()
    n_others = len(order) - most
    if n_others < 2:
        return names, shares, 0
    return [*names[:most], f"{n_others:,} others"], [*shares[:most], sum(shares[most:])], n_others


def liveliest_outputs(response: Response) -> list[int]:
    return sorted(np.argsort(-np.ptp(response.mean, axis=1))[:_MOST_CURVES].tolist())


def output_label(state: FittedModel, output: int) -> str:
    classes = state.targets.classes
    return (
        f"Probability of {class_name(classes[output])}" if classes else state.targets.names[output]
    )


def draw_effect(
    ax: Axes | None, state: FittedModel, response: Response, outputs: Sequence[int]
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
            ax.fill_between(x, lower, upper, color=look["color"], alpha=0.18, linewidth=0)
            marker = "o" if len(x) <= _MOST_MARKED_POINTS else ""
            handles += ax.plot(x, mean, linestyle=style.DASHES[rank], marker=marker, **look)

    measure = output_label(state, outputs[0]) if len(outputs) == 1 else "Probability"
    if is_category:
        style.label_ticks(ax.yaxis, column.levels[: len(x)], width=14)
        ax.set_ylim(len(x) - 0.5, -0.5)
        ax.locator_params("x", nbins=3)
        style.label_axes(ax, measure, column.name)
    else:
        marks = style.along(ax, column, response.marks)
        ax.vlines(marks, 0, 0.035, transform=ax.get_xaxis_transform(), color=style.GREY, lw=0.7)
        if column.kind == "numeric":
            is_whole = bool(np.all(x == x.round()))
            ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_whole))
        style.label_axes(ax, column.name, measure)
    if state.targets.classes:
        style.in_percent(*((ax.xaxis, 3) if is_category else (ax.yaxis, 6)))
    if len(outputs) > 1:
        labels = [style.fitted(state.targets.classes[output], 24) for output in outputs]
        n_columns = 3 if sum(map(len, labels)) <= 15 else 1
        style.add_legend(ax, n_columns, list(zip(handles, labels, strict=True)))
    return ax
