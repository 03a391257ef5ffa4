"""What a network expects before it is fitted, how a fit went, and how architectures compare."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from credenet._errors import CredenetError
from credenet._estimators.comparison import Comparison
from credenet._model.prior_samples import sample_prior
from credenet.plot import _style as style
from credenet.plot._arguments import plotted_model


def prior_curves(n_functions: int = 5, *, ax: Axes | None = None, **prior: Any) -> Axes:
    """Draw random functions of one input from -2 to 2. ``prior`` goes to `sample_prior`."""
    x = np.linspace(-2, 2, 400)
    functions = sample_prior(x, n_functions, **prior)
    ax = style.styled(ax)
    for function, color in zip(functions, cycle(style.PALETTE)):
        ax.plot(x, function, color=color, linewidth=1.4)
    ax.margins(x=0)
    return style.finish(ax, "Input", "Output")


def prior_surface(*, ax: Axes | None = None, **prior: Any) -> Axes:
    """Draw a random function of two inputs from -1 to 1. ``prior`` goes to `sample_prior`.

    New axes, and those made with ``projection="3d"``, get a surface. Flat ones get contours.
    """
    first, second = np.meshgrid(*[np.linspace(-1, 1, 70)] * 2)
    points = np.column_stack([first.ravel(), second.ravel()])
    heights = sample_prior(points, 1, **prior).reshape(first.shape)
    axes: Any = style.new_axes(projection="3d") if ax is None else ax
    if axes.name == "3d":
        axes.plot_surface(
            first, second, heights, cmap="cividis", rcount=70, ccount=70, lw=0, antialiased=False
        )
        axes.set(zlabel="Output", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        axes.set_box_aspect((1, 1, 0.6), zoom=0.8)  # Otherwise the figure cuts off the labels.
        for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
            axis.set_pane_color("white")
        axes.view_init(elev=38)
        axes.grid(False)
    else:
        style.styled(axes, grid=None).contourf(first, second, heights, 16, cmap="cividis")
    return style.finish(axes, "First input", "Second input")


def evidence(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the result of `credenet.compare_models`, from the simplest network to the largest.

    The gap between a model's best fit and its evidence is the Occam factor. Sampled models have
    no evidence, and show their leave-one-out score with its standard error.
    """
    if not isinstance(comparison, Comparison):
        raise CredenetError(
            f"This plot needs the result of compare_models, not a {type(comparison).__name__}."
        )
    ordered: list[Any] = sorted(
        comparison, key=lambda one: (sum(one.hidden_layer_sizes), len(one.hidden_layer_sizes))
    )
    ax = style.styled(ax)
    if comparison.best.leave_one_out is None:
        scores = np.array([one.log_evidence for one in ordered])
        fits = scores - [one.log_occam_factor for one in ordered]
        ax.plot(fits, "s--", color=style.GREY, linewidth=1, ms=4, label="Best fit")
        ax.plot(scores, "o-", color=style.BLUE, label="Evidence")
        measure = "Log probability of the targets"
    else:
        scores = np.array([one.leave_one_out.nll for one in ordered])
        errors = [one.leave_one_out.standard_error for one in ordered]
        ax.errorbar(range(len(ordered)), scores, errors, fmt="o-", color=style.BLUE)
        measure = "Leave-one-out NLL"
    best = ordered.index(comparison.best)
    ax.plot(best, scores[best], "o", ms=12, mfc="none", color=style.RED, label="Ranked first")
    style.label_ticks(ax.xaxis, [one.name.removesuffix(" hidden") for one in ordered])
    return style.finish(ax, "Hidden units", measure)


def traces(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each chain's error on the training rows, after warm-up.

    The chains should wander about a level. If they are still falling, give the fit more effort.
    """
    errors = plotted_model(model).diagnostics.error_traces
    if errors is None:
        raise CredenetError('This model has no chains. Fit with method="hmc" or "minibatch".')
    ax = style.styled(ax)
    for trace, color in zip(errors, cycle(style.PALETTE)):
        ax.plot(np.arange(1, len(trace) + 1), trace, color=color, linewidth=1, alpha=0.85)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.margins(x=0)
    return style.finish(ax, "Network kept, along each chain", "NLL of the training rows")
