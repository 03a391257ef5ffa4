"""From a path to bytes, and from bytes in any encoding to UTF-8 with Unix line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from pathlib import Path

import charset_normalizer

from credenet._errors import CredenetError
from credenet._io import limits
from credenet._io.names import quote

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNPACKERS = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ": lzma}
_SAMPLE_BYTES = 2**16


def load_bytes(path: str | os.PathLike[str]) -> bytes:
    """Read a file, or standard input for ``-``, and unpack it if it is compressed."""
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
    except OSError as error:
        raise CredenetError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    for signature, module in _UNPACKERS.items():
        if re.match(signature, data):
            try:
                return _read_within_limit(module.open(io.BytesIO(data)))
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise CredenetError(
                    f"Cannot unpack {path}: it is damaged or cut short. Get a fresh copy."
                ) from error
    return data


def _read_within_limit(stream: io.BufferedIOBase) -> bytes:
    unpacked = io.BytesIO()
    while chunk := stream.read(2**24):
        unpacked.write(chunk)
        if unpacked.tell() > limits.MAX_UNPACKED_BYTES:
            raise CredenetError(
                f"The file unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES:,} bytes. "
                "If it is a real table, unpack it first."
            )
    return unpacked.getvalue()


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text as UTF-8, and the encoding that it had."""
    encoding = encoding or _guess_encoding(data)
    try:
        if codecs.lookup(encoding).name != "utf-8" or not data.isascii():
            data = data.decode(encoding).encode()
    except LookupError as error:
        raise CredenetError(
            f"The encoding {quote(encoding)} is unknown. Give --encoding a name such as cp1252."
        ) from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise CredenetError(
            f"Line {line} is not valid {encoding}. Name the file's encoding with --encoding, "
            "or save it as UTF-8."
        ) from error

    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a"), encoding


def _guess_encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    start = data[:_SAMPLE_BYTES]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 5:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) > 4 + len(start) // 50:
        raise CredenetError(
            "The file is not text, a workbook or Parquet. Save the table as one of those, "
            "or name its encoding with --encoding."
        )
    if data.isascii():
        return "utf-8"
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line_start = data.rfind(b"\n", 0, error.start) + 1
        return _guess_legacy_encoding(data[line_start : line_start + _SAMPLE_BYTES], start)
    return "utf-8"


def _guess_legacy_encoding(sample: bytes, start: bytes) -> str:
    text = (start + sample).decode(errors="replace")
    if 2 * text.count("\ufffd") < len(re.findall(r"[^\x00-\x7f]", text)):
        return "utf-8"  # Mostly valid, so damaged: decoding will name the line.
    # Western text has lone accents, too few for statistics. Other scripts come in runs.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if 2 * sum(len(run) > 2 for run in runs) < len(runs):
        return "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample) else "cp1252"
    # Separators and digits would drown the letters, so only the words are shown.
    words = re.findall(rb"[A-Za-z]*[\x80-\xff][\x40-\x7e\x80-\xff]*", sample)
    best = charset_normalizer.from_bytes(b" ".join(words[:-1] or words)).best()
    return best.encoding if best else "utf-8"
