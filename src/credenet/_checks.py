"""Checks on arguments that every layer takes."""

from numbers import Integral
from typing import Any

from credenet._errors import CredenetError


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_missing(cell: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA will not say whether it does."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if not is_whole(value) or value < least:
        raise CredenetError(f"{name} is {value!r}. Give a whole number from {least} up.")
    return int(value)
