"""Plots as SVG, with their text left for the browser, which has fonts for every script."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.figure import Figure

from credenet._report.parts import Picture

HALF, THIRD = (4.3, 3.3), (2.9, 2.15)

_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "credenet", "font.size": 8.5}
# The layout is measured in matplotlib's own font, which is wider than any of these.
_FONTS = b"text{font-family:system-ui,'Segoe UI',Helvetica,Arial,sans-serif !important}"
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def picture(
    title: str, draw: Callable[..., object], caption: str = "", size: tuple[float, float] = HALF
) -> Picture:
    """``draw`` is given the axes as ``ax``."""
    stream = io.BytesIO()
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(size, layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(stream, format="svg", metadata=_NO_METADATA)
    svg = stream.getvalue().replace(b"</style>", _FONTS + b"</style>", 1)
    return Picture(title, svg[svg.index(b"<svg") :], caption)
