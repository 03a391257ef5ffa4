"""Writing a model file, and reading one that need not be trusted."""

import os
import warnings
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np

from credenet._errors import CredenetError
from credenet._files import atomic_write
from credenet._fitted.model import FittedModel
from credenet._store import archive as container
from credenet._store.codec import Decoder, Encoder, UnknownError
from credenet._store.migrations import VERSION, migrate
from credenet._store.trial import try_out

FORMAT = "credenet"

Built = TypeVar("Built")


class Contents(NamedTuple):
    estimator: str  # its tag
    arguments: dict[str, Any]
    model: FittedModel


def write_model_file(path: str | os.PathLike[str], contents: Contents) -> None:
    """An earlier file at ``path`` survives any failure."""
    with atomic_write(Path(path).expanduser()) as stream:
        write_model(stream, contents)


def write_model(stream: BinaryIO, contents: Contents) -> None:
    for label in contents.model.targets.classes:
        if not isinstance(label, str | int | float):
            raise CredenetError(
                f"A model file cannot hold the label {label!r}. Convert the labels to text or "
                "whole numbers, and fit again."
            )
    encoder = Encoder()
    arguments = {name: encoder.encode(_plain(value)) for name, value in contents.arguments.items()}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": contents.estimator,
        "arguments": arguments,
        "state": encoder.encode(contents.model),
    }
    container.write_archive(stream, document, encoder.arrays)


def _plain(argument: Any) -> Any:
    """A sequence comes back as a tuple, and a generator, whose moment has passed, as None."""
    if isinstance(argument, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(argument, Mapping):
        return dict(argument)
    return tuple(argument) if np.iterable(argument) and not isinstance(argument, str) else argument


def read_model_file(path: str | os.PathLike[str], build: Callable[[Contents], Built]) -> Built:
    """Return what ``build`` makes of the contents. Its faults are reported as the file's too."""
    try:
        stream = Path(path).expanduser().open("rb")
    except OSError as error:
        raise CredenetError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with stream, warnings.catch_warnings(action="ignore"):
        try:
            return build(_read(stream, str(path)))
        except container.UnsuitableError:
            raise
        except Exception as error:
            # zipfile, JSON, NumPy and the records' own checks each fail in ways of their own.
            reason = ascii(str(error)[:200] or type(error).__name__)[1:-1].replace("\\'", "'")
            # The checksums have passed by then, so an unknown name was put there on purpose.
            if isinstance(error, UnknownError):
                raise CredenetError(
                    f"{path} was written by a newer credenet ({reason}). Upgrade credenet."
                ) from error
            raise CredenetError(
                f"The model file {path} is damaged or cut short ({reason}). Get a fresh copy, or "
                "fit again."
            ) from error


def _read(stream: BinaryIO, name: str) -> Contents:
    foreign = container.UnsuitableError(
        f"{name} is not a credenet model file. Give a file written by `credenet fit` or model.save."
    )
    if stream.read(2) != b"PK":
        raise foreign
    with zipfile.ZipFile(stream) as archive:
        if container.DOCUMENT not in archive.namelist():
            raise foreign
        document = container.read_document(archive)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise foreign
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise ValueError("it states no version")
        if version > VERSION:
            raise container.UnsuitableError(
                f"{name} is in version {version} of the model format, which is newer than this "
                f"credenet reads ({VERSION}). Upgrade credenet."
            )
        decoder = Decoder(container.read_arrays(archive))
    migrate(document, version)
    arguments = {key: decoder.decode(node, key) for key, node in document["arguments"].items()}
    model = decoder.decode(document["state"], "state")
    if not isinstance(model, FittedModel):
        raise ValueError("it holds no fitted model")
    try_out(model)
    return Contents(document["estimator"], arguments, model)
