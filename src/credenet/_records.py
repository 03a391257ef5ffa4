"""The dataclasses that a model file may hold, under tags that outlive any renaming.

A record can grow by a field with a default, which files that lack the field then get. Any other
change to its fields needs a migration in `credenet._store.migrations`.
"""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

RECORDS: dict[str, type] = {}


def record(tag: str) -> Callable[[Class], Class]:
    """Let model files hold a dataclass."""

    def register(dataclass: Class) -> Class:
        RECORDS[tag] = dataclass
        return dataclass

    return register
