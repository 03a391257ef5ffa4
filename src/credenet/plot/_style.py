"""The one look of all plots. It is applied to the axes, so no global setting changes."""

import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib import dates, font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from credenet._arrays import FloatArray
from credenet._data.schema import Column
from credenet._wording import shortened

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, RED = PALETTE[:2]
DASHES = ("-", "--", "-.", ":")
INK, GREY, PALE, FAINT = "#1f2933", "#66727f", "#aab3bc", "#e6eaee"
BLUES = LinearSegmentedColormap.from_list("blues", ["#ffffff", "#8cc4e6", BLUE, "#08345c"])
IDEAL: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": (0, (4, 3))}
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": "small", "labelcolor": INK}

# matplotlib's own font has no Chinese, Japanese or Korean. Most systems have one of these.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Hiragino Sans",
    "Arial Unicode MS",
)


def styled(ax: Axes | None, grid: Literal["x", "y", "both"] | None = "y") -> Axes:
    ax = new_axes() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(PALE)
    ax.tick_params(color=PALE, labelcolor=INK, length=3)
    ax.set_axisbelow(True)
    ax.grid(False)
    if grid:
        ax.grid(axis=grid, color=FAINT, linewidth=0.8)
    return ax


def new_axes(**options: Any) -> Axes:
    from matplotlib import pyplot  # It picks a backend, which a report has no use for.

    ax: Axes = pyplot.figure(figsize=(6, 4), layout="constrained").add_subplot(**options)
    return ax


def as_text(*texts: str) -> dict[str, Any]:
    """The properties under which a user's text is drawn as it is, and never as a formula."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    if not all(text.isascii() for text in texts):
        installed = font_manager.get_font_names()
        fallbacks = [font for font in _FALLBACK_FONTS if font in installed]
        properties["fontfamily"] = [*mpl.rcParams["font.family"], *fallbacks]
    return properties


def clipped(text: object, width: int) -> str:
    """Shorten a text to about ``width`` Latin letters. Ideographs are twice as wide."""
    is_wide = any(unicodedata.east_asian_width(letter) == "W" for letter in str(text))
    return shortened(text, width * 3 // 5 if is_wide else width)


def band(ax: Axes, x: Any, ends: Any, color: str = BLUE, alpha: float = 0.18, **more: Any) -> None:
    ax.fill_between(x, *ends, color=color, alpha=alpha, linewidth=0, **more)


def finish(ax: Axes, x: str, y: str, *, percent: str = "", legend_columns: int = 3) -> Axes:
    """Name the axes, put those in ``percent`` ("x", "y" or both) in percent, and add any legend."""
    for side, axis, text in (("x", ax.xaxis, clipped(x, 40)), ("y", ax.yaxis, clipped(y, 34))):
        axis.set_label_text(text, color=INK, **as_text(text))
        if side in percent:
            in_percent(axis)
    if ax.get_legend_handles_labels()[0]:
        add_legend(ax, legend_columns)
    return ax


def label_ticks(axis: Axis, names: Sequence[object], width: int = 24, **properties: Any) -> None:
    texts = [clipped(name, width) for name in names]
    axis.set_ticks(range(len(texts)), texts, **as_text(*texts), **properties)
    axis.set_tick_params(length=0)


def in_percent(axis: Axis, most_steps: int = 6) -> None:
    axis.set_major_locator(MaxNLocator(most_steps, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")


def add_legend(ax: Axes, n_columns: int = 3, entries: Sequence[tuple[Any, str]] = ()) -> None:
    """Put the legend above the axes, where it hides nothing, or inside if they have a title."""
    handles, labels = zip(*entries, strict=True) if entries else ax.get_legend_handles_labels()
    spacing: dict[str, Any] = {"handlelength": 1.6, "handletextpad": 0.5, "columnspacing": 1.2}
    above = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": n_columns, "borderpad": 0}
    place: dict[str, Any] = {} if ax.get_title() or ax.get_title("left") else above
    for text in ax.legend(handles, labels, **_LEGEND, **spacing, **place).get_texts():
        text.set(**as_text(text.get_text()))


def along(ax: Axes, column: Column, values: FloatArray, side: str = "x") -> Any:
    """Prepare an axis for a column, and turn its values into positions on it."""
    if column.kind != "date":
        return values
    locator = dates.AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_major_locator(locator)
    axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return values + dates.date2num(np.datetime64("1970-01-01"))  # type: ignore[no-untyped-call]
