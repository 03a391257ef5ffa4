"""The errors and warnings that users are meant to read, as data.

A notice is a sequence of parts. Most are plain text. A part that names a remedy has two wordings,
so that Python advises ``noise="student"`` where the command advises ``--noise student``.
"""

import json
import shlex
import warnings
from dataclasses import dataclass
from inspect import currentframe
from traceback import walk_stack
from typing import Any, Self, SupportsInt

from credenet._records import record


@record("phrase")
@dataclass(frozen=True)
class Phrase:
    """Words that differ between Python and the command line."""

    python: str
    command: str


def argument(name: str, value: Any = None, *, flag: str | None = None) -> Phrase:
    """An argument, with or without a value, and its flag, which by default has the same name.

    >>> argument("noise", "student")
    Phrase(python='noise="student"', command='--noise student')
    >>> argument("sample_weight", flag="--weight")
    Phrase(python='sample_weight', command='--weight')
    """
    flag = flag or f"--{name.replace('_', '-')}"
    if value is None:
        return Phrase(name, flag)
    literal = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
    return Phrase(f"{name}={literal}", f"{flag} {shlex.quote(str(value))}")


@dataclass(frozen=True)
class RowPhrase(Phrase):
    """Names a row by its position, which the command replaces with a line of its file."""

    position: int


def row_at(position: SupportsInt) -> RowPhrase:
    at = int(position)
    return RowPhrase(f"row {at} (counting from 0)", f"data row {at + 1}", at)


@record("notice")
@dataclass(frozen=True)
class Notice:
    """Something to tell a user. Code that has to react to it asks for its ``kind``."""

    parts: tuple[str | Phrase, ...]
    kind: str = ""

    @classmethod
    def of(cls, *parts: "str | Phrase | Notice", kind: str = "") -> Self:
        """Join text, phrases and other notices."""
        pieces = (part.parts if isinstance(part, Notice) else (part,) for part in parts)
        return cls(tuple(part for piece in pieces for part in piece), kind)

    def __str__(self) -> str:
        return "".join(part if isinstance(part, str) else part.python for part in self.parts)

    def for_command(self) -> str:
        return "".join(part if isinstance(part, str) else part.command for part in self.parts)


class _CarriesNotice(Exception):
    def __init__(self, *parts: str | Phrase | Notice) -> None:
        self._notice = Notice.of(*parts)
        super().__init__(str(self._notice))


class CredenetError(_CarriesNotice, ValueError):
    """A fault in the input or the arguments. The message names the cause and the remedy."""


class TooManyWeightsError(CredenetError):
    """A network is too large for the evidence engine."""


class CredenetWarning(_CarriesNotice, UserWarning):
    """Something that the user should act on. The message says how."""


def notice_of(raised: BaseException | str) -> Notice:
    """What an error or a warning has to say, in both wordings if it is one of ours."""
    return raised._notice if isinstance(raised, _CarriesNotice) else Notice.of(str(raised))


def warn(*notices: Notice | Warning) -> None:
    """Issue each as a warning, which points at the line that called into this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    outermost = max(level for level, name in enumerate(modules, 1) if name.startswith("credenet."))
    for notice in notices:
        warning = CredenetWarning(notice) if isinstance(notice, Notice) else notice
        warnings.warn(warning, stacklevel=outermost + 1)
