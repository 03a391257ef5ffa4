"""Predicted survival curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet._errors import CredenetError
from credenet.plot import _style as style
from credenet.plot._arguments import output_position, plotted_model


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
    fitted = plotted_model(model, numbers_only=True)
    output, table = output_position(fitted, target), fitted.read(X)
    if labels is None:
        is_few = len(table) <= len(style.PALETTE)
        labels = [f"Row {at}" if is_few else "All rows" for at in range(len(table))]
    names = np.array([str(label) for label in labels])
    if len(names) != len(table) or not 0 < len(set(names)) <= len(style.PALETTE):
        raise CredenetError("Give a label for each row of X, with one to six different ones.")
    if times is None:
        ends = fitted.within_follow_up().numbers(table).quantile([0.005, 0.99])
        ends = ends.reshape(2, len(table), -1)[..., output]
        times = np.linspace(ends.min(), ends.max(), 60)
    curves = {
        name: fitted.numbers(table[names == name]).survival_curves(times, average=True)
        for name in dict.fromkeys(names)
    }
    ax = style.styled(ax)
    for (name, (x, *parts)), color in zip(curves.items(), style.PALETTE, strict=False):
        chance, lower, upper = (part.reshape(len(x), -1)[:, output] for part in parts)
        ax.plot(x, chance, color=color, linewidth=1.6, label=style.clipped(name, 20))
        ax.fill_between(x, lower, upper, color=color, alpha=0.18, linewidth=0)
    if fitted.follow_up and (end := fitted.follow_up.high[output]) < x.max():
        ax.axvspan(end, x.max(), color=style.FAINT, zorder=0, label="Beyond the follow-up")
    ax.margins(x=0)
    ax.set_ylim(0, 1.02)
    return style.finish(ax, fitted.targets.names[output], "Chance of exceeding it", percent="y")
