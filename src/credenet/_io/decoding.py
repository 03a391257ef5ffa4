"""From a path to bytes, and from bytes in any encoding to text with Unix line ends."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, filterfalse, islice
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


@contextmanager
def open_bytes(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file, or standard input for ``-``, unpacked if it is compressed. The stream can seek."""
    with ExitStack() as stack:
        try:
            raw: Any = (
                sys.stdin.buffer
                if path == "-"
                else stack.enter_context(Path(path).expanduser().open("rb"))
            )
        except OSError as error:
            raise CredenetError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        source = stack.enter_context(xopen(_Nameless(raw), "rb", threads=0))
        if isinstance(source, _Nameless) and path != "-" and raw.seekable():
            yield source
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


def guess_encoding(stream: BinaryIO, usual: str | None) -> tuple[str, list[Notice]]:
    """The encoding, and a notice if it is a legacy one. That is the ``usual`` one, if any is."""
    # Repeats and plain lines would drown the few that tell. UTF-16, full of NULs, has no such.
    start = stream.read(2**12)
    stream.seek(0)
    telling = filterfalse(bytes.isascii, iter(partial(stream.readline, 2**14), b""))
    sample = start if 0 in start[:200] else b"".join(dict.fromkeys(islice(telling, _TELLING_LINES)))
    stream.seek(0)
    if not sample or sample.startswith(codecs.BOM_UTF8):
        return "utf-8", []
    known = (*_UNICODE, *([usual] if usual and not usual.lower().startswith("utf") else _LEGACY))
    guesses = chardet.detect_all(sample, True, compat_names=False, include_encodings=known)
    best = max(guesses, key=lambda one: one["confidence"] + _PRIORS.get(one["encoding"], 0))
    if (encoding := best["encoding"]) is None:
        raise CredenetError(
            "The file is not text, a workbook or Parquet. Save the table as one of those, or name "
            "its encoding with ",
            reader_argument("encoding"),
            ".",
        )
    if encoding.startswith("utf"):
        return encoding, []
    words = re.findall(r"\w*[^\x00-\x7f]\w*", sample.decode(encoding, "replace"))
    word = max(words[:50], key=len, default="")
    notice = Notice.of(
        f"Took the encoding to be {encoding}, which reads one word as {quote(word)}. "
        "If that is wrong, set ",
        reader_argument("encoding"),
        ".",
        kind="encoding",
    )
    return encoding, [notice]


def text_chunks(stream: BinaryIO, encoding: str) -> Iterator[str]:
    """The text, in pieces that end with a line."""
    try:
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError as error:
        raise CredenetError(
            f"The encoding {quote(encoding)} is unknown. Give ",
            reader_argument("encoding"),
            " a name such as cp1252.",
        ) from error
    lines, rest = io.IncrementalNewlineDecoder(decoder, translate=True), ""
    for chunk in chain(iter(partial(stream.read, _CHUNK), b""), [b""]):
        try:
            text = lines.decode(chunk, final=not chunk)
        except UnicodeError as error:
            raise _not_valid(stream, encoding) from error
        # Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
        data = text.replace("\0", "").replace("\x1a", "").replace("\ufeff", "")
        end = data.rfind("\n") + 1
        if end or len(rest) > limits.MAX_LINE_BYTES:
            yield rest + data[:end]
            rest = ""
        rest += data[end:]
    if rest:
        yield rest + "\n"


def _not_valid(stream: BinaryIO, encoding: str) -> CredenetError:
    stream.seek(0)
    lines = enumerate(codecs.getreader(encoding)(stream, "replace"), 1)
    line = next((number for number, text in lines if "\ufffd" in text), 1)
    return CredenetError(
        f"Line {line} is not valid {encoding}. Name the file's encoding with ",
        reader_argument("encoding"),
        ", or save it as UTF-8.",
    )
