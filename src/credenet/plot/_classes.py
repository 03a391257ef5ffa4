"""Any classifier's probabilities and choices against the truth, given as in `credenet.metrics`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import entropy

from credenet._arrays import IntArray
from credenet._wording import class_name
from credenet.decision._checks import find_label, read_labelled
from credenet.metrics import error_reject_curve, mutual_information, reliability_curve
from credenet.metrics._calibration import NetBenefit
from credenet.metrics._rates import forecast_event, joint_counts, positive_column
from credenet.plot import _style as style

_MOST_NUMBERED_CLASSES = 12
_MOST_NAMED_CLASSES = 40
# The error rate among the last few rows is all noise.
_MOST_REJECTED = 0.9


def calibration(
    y_true: Any, proba: Any, *, positive: Any = None, classes: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw how often an event happened against the probability given to it, in bins of rows.

    The axes span the probabilities that were given, whose histogram lies along the bottom. The
    arguments and the event are those of `credenet.metrics.reliability_curve`.
    """
    _, _, labels = read_labelled(y_true, proba, classes)
    _, chance = forecast_event(y_true, proba, positive, classes)
    n_bins = min(max(len(chance) // 20, 2), 10)
    curve = reliability_curve(y_true, proba, positive=positive, classes=classes, n_bins=n_bins)
    shown = np.r_[curve.lower, curve.upper, curve.predicted, np.quantile(chance, [0.02, 0.98])]
    low, high = shown.min(), shown.max()
    span = high - low
    ax = style.styled(ax, grid="both")
    ax.plot([low, high], [low, high], label="Ideal", **style.IDEAL)
    ax.vlines(curve.predicted, curve.lower, curve.upper, color=style.BLUE, alpha=0.4, linewidth=2)
    ax.plot(curve.predicted, curve.observed, "o", color=style.BLUE, ms=5, label="A group of rows")
    counts, edges = np.histogram(chance.clip(low, high), 40, (low, high))
    floor = low - 0.2 * span
    heights = floor + 0.16 * span * counts / counts.max()
    ax.stairs(heights, edges, baseline=floor, fill=True, color=style.PALE, label="Their spread")
    ax.set(xlim=(low - 0.02 * span, high + 0.02 * span))
    event, truth = "the chosen class", "right"
    if positive is not None or len(labels) <= 2:
        event = truth = class_name(labels[positive_column(positive, labels)])
    style.finish(ax, f"Probability of {event}", f"Share that were {truth}", percent="xy")
    ax.set_yticks([tick for tick in ax.get_xticks() if low - 0.02 * span <= tick <= high + 1e-9])
    ax.set(ylim=(floor, high + 0.02 * span))
    return ax


def error_reject(y_true: Any, proba: Any, *, classes: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the error rate among the rows that remain as the most doubtful are rejected."""
    curve = error_reject_curve(y_true, proba, classes=classes)
    shown = np.flatnonzero(curve.reject_rate <= _MOST_REJECTED)
    shown = shown[:: 1 + len(shown) // 500]
    rejected, errors = curve.reject_rate[shown], curve.error_rate[shown]
    ax = style.styled(ax)
    ax.plot(rejected, errors, color=style.BLUE, linewidth=1.8, label="Most doubtful first")
    ax.axhline(errors[0], label="At random", **style.IDEAL)
    top = max(1.15 * errors.max(), 0.01)
    ax.set(xlim=(0, _MOST_REJECTED), ylim=(-0.02 * top, top))
    return style.finish(ax, "Share of rows rejected", "Errors among the rest", percent="xy")


def confusion(y_true: Any, y_pred: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the counts of true class by output, with the information that the output carries.

    Outputs that are no class, such as ``"reject"``, come last. Each row is shaded by its shares.
    """
    counts, truths, outputs = joint_counts(y_true, y_pred)
    columns = [*truths, *(label for label in outputs if find_label(label, truths) is None)]
    table = np.zeros((len(truths), len(columns)), dtype=int)
    for label, column in zip(outputs, counts.T, strict=True):
        table[:, find_label(label, columns)] += column
    return _draw_table(style.styled(ax, grid=None), table, truths, columns)


def draw_net_benefit(ax: Axes, curves: Mapping[str, NetBenefit], marks: Sequence[float]) -> Axes:
    """The decision curves of some models on the same rows, with lines at the ``marks``."""
    ax = style.styled(ax)
    for (label, curve), color, dashes in zip(
        curves.items(), style.PALETTE, style.DASHES, strict=False
    ):
        ax.plot(curve.thresholds, curve.model, color=color, linestyle=dashes, label=label)
    ax.plot(curve.thresholds, curve.treat_all, color=style.GREY, linewidth=1, label="Act on all")
    ax.axhline(0, label="Act on none", **style.IDEAL)
    for mark in marks:
        ax.axvline(mark, color=style.INK, linewidth=0.8, linestyle=":")
    top = curve.treat_all.max()
    ax.set(xlim=(0, curve.thresholds.max()), ylim=(-0.15 * top, 1.08 * top))
    return style.finish(
        ax, "Probability at which one would act", "Net benefit", percent="x", legend_columns=4
    )


def _draw_table(ax: Axes, table: IntArray, truths: Sequence[Any], outputs: Sequence[Any]) -> Axes:
    shares = table / table.sum(axis=1, keepdims=True)
    is_small = len(outputs) <= _MOST_NUMBERED_CLASSES
    if len(outputs) <= _MOST_NAMED_CLASSES:
        edges = (np.arange(size + 1) - 0.5 for size in table.shape[::-1])
        ax.pcolormesh(*edges, shares, cmap=style.BLUES, vmin=0, vmax=1.2, ec=style.FAINT, lw=0.4)
        size = "medium" if len(outputs) <= 6 else "small" if is_small else "x-small"
        is_crowded = len(outputs) * max(len(str(label)) for label in outputs) > 30
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        style.label_ticks(ax.xaxis, outputs, 18, fontsize=size, **slant)
        style.label_ticks(ax.yaxis, truths, 18, fontsize=size)
    else:
        ax.imshow(shares, cmap=style.BLUES, vmin=0, vmax=1.2, aspect="auto")
        ax.set(xticks=[], yticks=[])
    for row, column in np.argwhere(table) if is_small else ():
        color = "white" if shares[row, column] > 0.62 else style.INK
        text = f"{table[row, column]:,}"
        ax.text(column, row, text, ha="center", va="center", color=color, fontsize=size)
    ax.yaxis.set_inverted(True)
    ax.spines[:].set_visible(False)
    bits, most = mutual_information(table), entropy(table.sum(axis=1), base=2)
    title = f"{bits:.2f} bits, of a possible {most:.2f}"
    ax.set_title(title, loc="right", fontsize="small", color=style.INK)
    return style.finish(ax, "Chosen", "True class")
