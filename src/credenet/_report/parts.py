"""The plain parts of a report. The template has a macro for each kind of block, by its name."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

HALF, THIRD = (4.3, 3.3), (2.9, 2.15)

_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "credenet", "font.size": 8.5}
# The layout is measured in matplotlib's own font, which is wider than any of these.
_FONTS = b"text{font-family:system-ui,'Segoe UI',Helvetica,Arial,sans-serif !important}"
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


class Paragraph(NamedTuple):
    text: str
    is_aside: bool = False


class Heading(NamedTuple):
    text: str


class Facts(NamedTuple):
    pairs: Iterable[tuple[str, str]]


class Tabular(NamedTuple):
    """A table whose first cell in each row names the row.

    ``kinds`` has t for each column of text, a for an aside, and n for numbers, which any further
    columns hold. A table with a ``folded`` title is closed until it is clicked.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    kinds: str = "t"
    folded: str = ""


class Bars(NamedTuple):
    names: Sequence[str]
    shares: Sequence[float]
    is_last_pooled: bool
    intervals: Sequence[tuple[float, float]] = ()


class Picture(NamedTuple):
    title: str
    address: str
    caption: str = ""


class Gallery(NamedTuple):
    pictures: Sequence[Picture]
    n_columns: int = 2


class Commands(NamedTuple):
    lines: Sequence[str]


Blocks = Iterator[Paragraph | Heading | Facts | Tabular | Bars | Gallery | Commands]


def picture(
    title: str, draw: Callable[..., object], caption: str = "", size: tuple[float, float] = HALF
) -> Picture:
    """``draw`` is given the axes as ``ax``. Text is left to the browser, which has more fonts."""
    stream = io.BytesIO()
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(size, layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(stream, format="svg", metadata=_NO_METADATA)
    svg = stream.getvalue().replace(b"</style>", _FONTS + b"</style>", 1)
    # As an image, an SVG can neither run a script nor restyle the page.
    address = "data:image/svg+xml;base64," + base64.b64encode(svg[svg.index(b"<svg") :]).decode()
    return Picture(title, address, caption)
