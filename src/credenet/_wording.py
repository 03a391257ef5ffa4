"""Numbers, counts and a user's text, spelled alike in the terminal, in plots and in reports."""

import math
import unicodedata
from collections.abc import Sequence

_BIDIRECTIONAL_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def figure(value: float) -> str:
    """About four significant digits, without an exponent for everyday sizes."""
    is_large = math.isfinite(value) and 1000 <= abs(value) < 1e12
    return f"{value:,.0f}" if is_large else f"{value:#.4g}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def class_name(label: object) -> str:
    """Within a phrase, a bare number would read as an amount."""
    return f"class {label}" if str(label).lstrip("-").replace(".", "").isdecimal() else str(label)


def text_table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """The indented lines of a table. ``alignments`` has ``<`` or ``>`` for each column."""
    # `credenet --help` should not wait for these.
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(justify="left" if mark == "<" else "right") for mark in alignments)
    table = Table.grid(*columns, padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(visible(cell).strip()) for cell in row))
    lines = Console(width=10**6).render_lines(table, pad=False)
    return [f"  {''.join(piece.text for piece in line)}".rstrip() for line in lines]


def visible(text: str) -> str:
    """Spell out the characters that would command a terminal, reorder a line or break XML."""
    if text.isprintable():
        return text
    return "".join(ascii(letter)[1:-1] if _is_control(letter) else letter for letter in text)


def shortened(text: object, limit: int) -> str:
    """A visible text of at most ``limit`` letters. Long names tend to differ at their ends."""
    text = visible(str(text))
    if len(text) <= limit:
        return text
    n_last = limit // 3
    return f"{text[: limit - n_last - 1]}…{text[-n_last:]}"


def _is_control(letter: str) -> bool:
    return (
        unicodedata.category(letter) in ("Cc", "Cs")
        or unicodedata.bidirectional(letter) in _BIDIRECTIONAL_CONTROLS
        or letter in "\ufffe\uffff"
    )
