"""Functions drawn from a network's prior."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet._model.prior_samples import sample_prior
from credenet.plot import _style as style


def prior_curves(n_functions: int = 5, *, ax: Axes | None = None, **prior: Any) -> Axes:
    """Draw random functions of one input from -2 to 2. ``prior`` goes to `sample_prior`."""
    x = np.linspace(-2, 2, 400)
    functions = sample_prior(x, n_functions, **prior)
    ax = style.styled(ax)
    for index, function in enumerate(functions):
        ax.plot(x, function, color=style.PALETTE[index % len(style.PALETTE)], linewidth=1.4)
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
