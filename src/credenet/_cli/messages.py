"""Text for a person at a terminal. A user's names and labels are never taken for markup."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from credenet._wording import text_table, visible


def say(text: str = "", *, wrap: bool = True) -> None:
    """Write a line of the command's result."""
    _write(sys.stdout, text, wrap)


def note(text: str) -> None:
    """Write a line about the work, which stays out of a redirected result."""
    _write(sys.stderr, text, wrap=True)


def warn(text: str) -> None:
    note(f"Warning: {text}")


def say_json(document: Any) -> None:
    """Write strict JSON, in which a figure that is not finite is null."""
    strict = json.loads(json.dumps(document), parse_constant=lambda constant: None)
    print(json.dumps(strict, indent=2), flush=True)


def say_table(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """Write rows in columns. ``alignments`` has ``<`` or ``>`` for each."""
    for line in text_table(rows, alignments):
        say(line, wrap=False)


def command_line(words: Iterable[str]) -> str:
    """A command as it would be typed into this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _write(stream: TextIO, text: str, wrap: bool) -> None:
    text = visible(text)
    if wrap and stream.isatty():
        width = min(shutil.get_terminal_size().columns, 100)
        text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
