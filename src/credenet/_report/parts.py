"""The plain parts of a report. The template has a macro for each kind of block, by its name."""

from collections.abc import Sequence
from typing import NamedTuple

from credenet._evaluation.verdict import Finding


class Paragraph(NamedTuple):
    text: str
    is_aside: bool = False


class Heading(NamedTuple):
    text: str


class Facts(NamedTuple):
    pairs: Sequence[tuple[str, str]]


class Tabular(NamedTuple):
    """A table whose first cell in each row names the row.

    ``kinds`` has a letter for each column: n for numbers, t for text, and a for an aside.
    A grid with a ``folded`` title is closed until it is clicked.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    kinds: str
    folded: str = ""


class Bars(NamedTuple):
    names: Sequence[str]
    shares: Sequence[float]
    is_last_pooled: bool
    intervals: Sequence[tuple[float, float]] = ()


class Picture(NamedTuple):
    title: str
    svg: bytes
    caption: str = ""


class Gallery(NamedTuple):
    pictures: Sequence[Picture]
    n_columns: int = 2


class Commands(NamedTuple):
    lines: Sequence[str]


Block = Paragraph | Heading | Facts | Tabular | Bars | Gallery | Commands


class Section(NamedTuple):
    key: str
    title: str
    blocks: Sequence[Block]


class Answer(NamedTuple):
    question: str
    findings: Sequence[Finding]


class Summary(NamedTuple):
    """``basis`` says where the scores come from: a label, and then a few sentences."""

    title: str
    subtitle: str
    basis: tuple[str, str]
    verdict: Sequence[Answer]
    sections: Sequence[Section]
    footer: str
