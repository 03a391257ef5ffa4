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


def say(*lines: str) -> None:
    """Write lines of the command's result. Those of a table or a command are not wrapped."""
    for line in lines:
        _write(sys.stdout, line, wrap=not line.startswith((" ", "$ ")))


def note(*remarks: str | Notice, opening: str = "") -> None:
    """Write lines about the work, which stay out of a redirected result."""
    for remark in remarks:
        _write(sys.stderr, opening + Notice.of(remark).for_command(), wrap=True)


def warn(*remarks: str | Notice) -> None:
    note(*remarks, opening="Warning: ")


def say_result(
    as_json: bool, document: dict[str, Any], lines: Iterable[str], notices: Sequence[Notice]
) -> None:
    """Write a result for a program or for a person."""
    if as_json:
        say_json(document | {"warnings": [notice.for_command() for notice in notices]})
    else:
        say(*lines)
    warn(*notices)


def say_json(document: Any) -> None:
    """Write strict JSON, in which a figure that is not finite is null."""
    strict = json.loads(json.dumps(document), parse_constant=lambda constant: None)
    print(json.dumps(strict, indent=2), flush=True)


def say_table(rows: Sequence[Sequence[str]], alignments: str) -> None:
    """Write rows in columns. ``alignments`` has ``<`` or ``>`` for each."""
    say(*text_table(rows, alignments))


def say_saved(what: str, path: str) -> None:
    words = ["credenet", "predict", path, "NEW_ROWS.csv", "-o", "predictions.csv"]
    say(f"Saved the {what} as {path}. To use it:", f"  {command_line(words)}")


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
