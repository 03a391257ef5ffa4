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

from credenet._errors import Notice
from credenet._wording import text_table, visible


def say(text: str = "", *, wrap: bool = True) -> None:
    """Write a line of the command's result."""
    _write(sys.stdout, text, wrap)


def note(*remarks: str | Notice, opening: str = "") -> None:
    """Write lines about the work, which stay out of a redirected result."""
    for remark in remarks:
        _write(sys.stderr, opening + Notice.of(remark).for_command(), wrap=True)


def warn(*remarks: str | Notice) -> None:
    note(*remarks, opening="Warning: ")


def say_result(
    as_json: bool, document: dict[str, Any], lines: Iterable[str], notices: Sequence[Notice]
) -> None:
    """Write a result for a program or for a person. Indented lines belong to a table."""
    if as_json:
        say_json(document | {"warnings": [notice.for_command() for notice in notices]})
    for line in () if as_json else lines:
        say(line, wrap=not line.startswith(" "))
    warn(*notices)


def say_json(document: Any) -> None:
    """Write strict JSON, in which a figure that is not finite is null."""
    strict = json.loads(json.dumps(document), parse_constant=lambda constant: None)
    print(json.dumps(strict, indent=2), flush=True)


def say_table(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """Write rows in columns. ``alignments`` has ``<`` or ``>`` for each."""
    for line in text_table(rows, alignments):
        say(line, wrap=False)


def say_saved(what: str, path: str) -> None:
    say(f"Saved the {what} as {path}. To use it:")
    words = ["credenet", "predict", path, "NEW_ROWS.csv", "-o", "predictions.csv"]
    say(f"  {command_line(words)}", wrap=False)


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
