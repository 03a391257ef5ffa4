"""Numbers, counts and a user's text, spelled alike in the terminal, in plots and in reports."""

import math
import unicodedata
from collections.abc import Sequence

# Unicode's isolates keep a right-to-left name from reordering the sentence around it.
NAME_START, NAME_END = "\u2068", "\u2069"
_BIDIRECTIONAL_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def figure(value: float) -> str:
    """About four significant digits, without an exponent for everyday sizes."""
    is_large = math.isfinite(value) and 1000 <= abs(value) < 1e12
    return f"{value:,.0f}" if is_large else f"{value:#.4g}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def rounded(value: float, digits: int = 3) -> str:
    """No more digits than a sentence needs."""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def named(name: object, limit: int = 80) -> str:
    """Mark a user's name or label within a report's text."""
    return f"{NAME_START}{shortened(name, limit)}{NAME_END}"


def listed(phrases: Sequence[str], most: int = 4) -> str:
    if len(phrases) > most:
        phrases = [*phrases[: most - 1], f"{len(phrases) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def percent(share: float) -> str:
    """With the decimals that keep a rare thing from reading as none, or a usual one as all."""
    smaller = min(share, 1 - share)
    decimals = 0 if smaller <= 0 else min(max(math.ceil(-math.log10(smaller) - 1), 0), 4)
    return f"{share:.{decimals}%}"


def in_quotes(text: str) -> str:
    """For a terminal, turn the marks of `named` into quotes."""
    return text.replace(NAME_START, "'").replace(NAME_END, "'")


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
