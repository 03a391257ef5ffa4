"""Column names: making them distinct, and matching them as people type them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from credenet._errors import CredenetError


def quote(text: object, limit: int = 60) -> str:
    """Show a user's text in a message: shortened, and with control characters made visible."""
    text = str(text)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def quote_all(texts: Sequence[object], limit: int = 8) -> str:
    shown = ", ".join(quote(text) for text in texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit} more"


def fold(name: str) -> str:
    """Remove the differences that people do not mean: letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(name: str) -> str:
    """Split a name such as ``customerID`` or ``Sample_No.`` into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[#№]", " no ", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def make_distinct(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name, so that ``a, a`` becomes ``a, a_2``."""
    # Polars would take a name such as ^a$ for a pattern, even in the methods of one column.
    names = [name + "_" if name.startswith("^") and name.endswith("$") else name for name in names]
    taken = set(names)
    copies: Counter[str] = Counter()
    distinct = []
    for name in names:
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            name = f"{name}_{copies[name]}"
            taken.add(name)
        distinct.append(name)
    return distinct


def match_names(wanted: Sequence[str], available: Sequence[str]) -> list[int | None]:
    """Return where each wanted name stands in ``available``, or None.

    An exact match wins. A loose one counts only where it is the sole candidate, so that
    columns called ``t`` and ``T`` never stand in for each other.
    """
    exact = {name: position for position, name in enumerate(available)}
    claimed = set(wanted)
    loose: dict[str, list[int]] = {}
    for position, name in enumerate(available):
        if name not in claimed:
            loose.setdefault(fold(name), []).append(position)

    def find(name: str) -> int | None:
        candidates = [exact[name]] if name in exact else loose.get(fold(name), [])
        return candidates[0] if len(candidates) == 1 else None

    return [find(name) for name in wanted]


def find_typed(typed: str | int, names: Sequence[str]) -> str | None:
    """Return the name that a user means by typing it, or its position counted from 0."""
    if isinstance(typed, str) and (position := match_names([typed], names)[0]) is not None:
        return names[position]
    text = str(typed).strip()
    return names[int(text)] if text.isdecimal() and int(text) < len(names) else None


def resolve_column(typed: str | int, names: Sequence[str]) -> str:
    if (name := find_typed(typed, names)) is None:
        hint = suggest(str(typed).strip(), names)
        raise CredenetError(f"There is no column {quote(typed)}. {hint}")
    return name


def resolve_keys(given: Mapping[Any, Any], names: Sequence[str]) -> dict[int, Any]:
    """The values by their columns' positions. Two spellings of one column would drop a value."""
    found: dict[int, Any] = {}
    for typed, value in given.items():
        if (at := names.index(resolve_column(typed, names))) in found:
            raise CredenetError(f"{quote(names[at])} is named twice. Give it one value.")
        found[at] = value
    return found


def resolve_columns(typed: Iterable[str | int], names: Sequence[str]) -> list[str]:
    """Resolve several. Text that is not itself a name may be a list, such as ``age,sex``."""
    parts: list[str | int] = []
    for entry in typed:
        is_list = isinstance(entry, str) and match_names([entry], names)[0] is None
        parts.extend(str(entry).split(",") if is_list else [entry])
    return list(dict.fromkeys(resolve_column(part, names) for part in parts))


def suggest(typed: str, names: Iterable[str]) -> str:
    """Write a sentence that offers the names nearest to a mistyped one."""
    names = list(names)
    close = difflib.get_close_matches(fold(typed), [fold(name) for name in names])
    nearest = [name for key in dict.fromkeys(close) for name in names if fold(name) == key]
    nearest = nearest or [name for name in names if len(typed) > 2 and fold(typed) in fold(name)]
    if nearest:
        return f"Did you mean {' or '.join(map(quote, nearest[:3]))}?"
    return f"The columns are {quote_all(names, limit=20)}."
