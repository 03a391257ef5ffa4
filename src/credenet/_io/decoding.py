"""From a path to bytes, and from bytes in any encoding to text with Unix line ends."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

import chardet
from xopen import xopen

from credenet._errors import CredenetError, Notice
from credenet._io import limits
from credenet._io.names import quote
from credenet._io.options import reader_argument

_UNICODE = ("utf-8", *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")))
# What Windows calls ANSI in each region, which is what a spreadsheet saves.
_LEGACY = (*(f"cp125{n}" for n in range(7)), "cp874", "cp932", "gb18030", "big5", "cp949", "euc-jp")
# A lone accent or currency sign gives every code page next to no confidence.
_PRIORS: dict[str | None, float] = {"cp1252": 0.02}
_TELLING_LINES = 1000
_CHUNK = 2**22
_ENCODING = reader_argument("encoding")


@contextmanager
def open_bytes(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file, or standard input for ``-``, unpacked if it is compressed. The stream can seek."""
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer
            if path != "-":
                raw = stack.enter_context(Path(path).expanduser().open("rb"))
        except OSError as error:
            raise CredenetError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        source = stack.enter_context(xopen(_Nameless(raw), "rb", threads=0))
        if isinstance(source, _Nameless) and path != "-" and raw.seekable():
            raw.seek(0)
            yield raw
            return
        copy: Any = stack.enter_context(SpooledTemporaryFile(16 * _CHUNK))
        while chunk := _unpack(source, path):
            copy.write(chunk)
            if copy.tell() > limits.MAX_UNPACKED_BYTES:
                raise CredenetError(
                    f"The file unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES:,} "
                    "bytes. If it is a real table, unpack it first."
                )
        copy.seek(0)
        yield copy


class _Nameless(io.BufferedReader):
    """Lets the content, and not the name, say how a file is packed. It leaves the file open."""

    name = ""

    def close(self) -> None:
        pass


def _unpack(source: Any, path: str | os.PathLike[str]) -> bytes:
    try:
        return bytes(source.read(_CHUNK))
    except Exception as error:  # Each unpacker has its own class of error, and xopen picks one.
        raise CredenetError(
            f"Cannot unpack {path}: it is damaged or cut short. Get a fresh copy."
        ) from error


def guess_encoding(stream: BinaryIO, usual: str | None) -> tuple[str, tuple[Notice, ...]]:
    """The encoding, and a notice if it is a legacy one. That is the ``usual`` one, if any is."""
    sample = _telling_bytes(stream)
    known = _UNICODE + _LEGACY
    guesses = chardet.detect_all(sample, True, compat_names=False, include_encodings=known)
    best = max(guesses, key=lambda one: one["confidence"] + _PRIORS.get(one["encoding"], 0))
    if (encoding := best["encoding"]) is None:
        raise CredenetError(
            "The file is not text, a workbook or Parquet. Save the table as one of those, or name "
            "its encoding with ",
            _ENCODING,
            ".",
        )
    if encoding.startswith("utf"):
        return encoding, ()
    if usual and not usual.lower().startswith("utf"):
        encoding = usual
    words = re.findall(r"\w*[^\x00-\x7f]\w*", sample.decode(encoding, "replace"))
    word = max(words[:50], key=len, default="")
    text = f"Took the encoding to be {encoding}, which reads one word as {quote(word)}. "
    return encoding, (Notice.of(text, "If that is wrong, set ", _ENCODING, ".", kind="encoding"),)


def _telling_bytes(stream: BinaryIO) -> bytes:
    """The part to judge by. Repeats and plain lines would drown the few that tell."""
    start = stream.read(2**12)
    if start.startswith(codecs.BOM_UTF8):  # A faulty byte further on must not overrule this.
        return codecs.BOM_UTF8
    if 0 in start[:200]:  # UTF-16 shows by its NULs.
        return start
    stream.seek(0)
    telling = filterfalse(bytes.isascii, iter(partial(stream.readline, 2**14), b""))
    return b"".join(dict.fromkeys(islice(telling, _TELLING_LINES)))


def text_chunks(stream: BinaryIO, encoding: str) -> Iterator[str]:
    """The text, in pieces that end with a line unless that is too long."""
    stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, encoding)
    except LookupError as error:
        unknown = f"The encoding {quote(encoding)} is unknown. Give "
        raise CredenetError(unknown, _ENCODING, " a name such as cp1252.") from error
    with text, _naming_the_invalid_line(text):
        while chunk := text.read(_CHUNK):
            end = text.readline(limits.MAX_LINE_LENGTH)
            # Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
            if chunk := (chunk + end).replace("\0", "").replace("\x1a", "").replace("\ufeff", ""):
                is_last = len(end) < limits.MAX_LINE_LENGTH and not chunk.endswith("\n")
                yield chunk + "\n" if is_last else chunk


@contextmanager
def _naming_the_invalid_line(text: io.TextIOWrapper) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        line = 1
        with suppress(UnicodeError):  # UTF-16 without its byte-order mark fails in any case.
            text.seek(0)
            text.reconfigure(errors="replace")
            line = next((number for number, own in enumerate(text, 1) if "\ufffd" in own), 1)
        fault = f"Line {line} is not valid {text.encoding}. Name the file's encoding with "
        raise CredenetError(fault, _ENCODING, ", or save it as UTF-8.") from error
