"""The container of a model file: a zip of one JSON document and some ``.npy`` arrays.

No size that a file states is believed until it has been checked against the bytes that are there.
"""

import io
import json
import math
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from credenet._errors import CredenetError

DOCUMENT = "model.json"
MAX_UNPACKED_BYTES = 2**30
MAX_DOCUMENT_BYTES = 2**26


class UnsuitableError(CredenetError):
    """A file that need not be damaged: it is too large, too new, or not for this program."""


def write_archive(stream: BinaryIO, document: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Write the same bytes for the same contents, whenever and wherever this runs."""
    members = {DOCUMENT: json.dumps(document, indent=1, allow_nan=False).encode()}
    for name, array in arrays.items():
        packed = io.BytesIO()
        npy.write_array(packed, array, version=(1, 0), allow_pickle=False)
        members[name] = packed.getvalue()
    _check_sizes({name: len(data) for name, data in members.items()})
    # Weights hardly compress, and what deflate writes depends on the version of zlib.
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, data)


def read_document(archive: zipfile.ZipFile) -> Any:
    _check_sizes({entry.filename: entry.file_size for entry in archive.infolist()})
    return json.loads(_read_member(archive, DOCUMENT))


def read_arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    names = {name for name in archive.namelist() if name.endswith(".npy")}
    return {name: _parse_array(_read_member(archive, name), name) for name in sorted(names)}


def _check_sizes(sizes: Mapping[str, int]) -> None:
    if sum(sizes.values()) > MAX_UNPACKED_BYTES or sizes[DOCUMENT] > MAX_DOCUMENT_BYTES:
        raise UnsuitableError(
            f"The model is larger than the limit for a model file: {MAX_UNPACKED_BYTES:,} bytes "
            f"unpacked, of which {MAX_DOCUMENT_BYTES:,} for JSON. Fit with less effort or fewer "
            "hidden units (or, in Python, save what model.thin gives)."
        )


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    # zipfile bounds what it unpacks at a time for these two methods only.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name!r} is packed in an unknown way")
    with archive.open(entry) as member:
        data = member.read(entry.file_size + 1)
    if len(data) != entry.file_size:
        raise ValueError(f"{name!r} is not of its stated size")
    return data


def _parse_array(data: bytes, name: str) -> np.ndarray:
    """Unlike ``np.load``, this never allocates what a header merely claims."""
    stream = io.BytesIO(data)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError(f"{name!r} is in an unknown version of the npy format")
    shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError(f"{name!r} does not hold numbers")
    if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError(f"{name!r} is not of its stated size")
    values = np.frombuffer(data, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
    return values.reshape(shape, order="F" if is_fortran else "C")
