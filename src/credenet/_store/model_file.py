"""Writing a model file, and reading one that need not be trusted."""

import os
import warnings
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np

from credenet._data.encoding_parts import Spare
from credenet._errors import CredenetError
from credenet._files import atomic_write
from credenet._fitted.model import FittedModel
from credenet._store import archive as container
from credenet._store.codec import LARGEST_SIZE, Arrays, UnknownError, decode, encode
from credenet._store.migrations import VERSION, migrate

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
    arrays: Arrays = {}
    arguments = {name: encode(_plain(value), arrays) for name, value in contents.arguments.items()}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": contents.estimator,
        "arguments": arguments,
        "state": encode(contents.model, arrays),
    }
    container.write_archive(stream, document, arrays)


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
            if isinstance(error, UnknownError):  # The checksums have passed, so it was meant.
                text = f"{path} was written by a newer credenet ({reason}). Upgrade credenet."
                raise CredenetError(text) from error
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
        arrays = container.read_arrays(archive)
    migrate(document, version)
    arguments = {key: decode(node, arrays, key) for key, node in document["arguments"].items()}
    model = decode(document["state"], arrays, "state")
    if not isinstance(model, FittedModel):
        raise ValueError("it holds no fitted model")
    _try_out(model)
    return Contents(document["estimator"], arguments, model)


def _try_out(model: FittedModel) -> None:
    """Check that a loaded model's parts fit together, so that none fails later in use.

    It predicts a row of zeros and a row of gaps. Any exception means that it is unsound.
    """
    n_columns, targets = len(model.schema.columns), model.targets
    _require(model.relevance.shape == (n_columns,), "relevance")
    _require(len(targets.names) == 1 or not targets.is_flat, "targets")
    _require(model.summary.means.shape == (len(targets.names),), "training summary")
    parts = [part for part in model.encoding.parts if not isinstance(part, Spare)]
    _require(all(0 <= part.column < n_columns for part in parts), "encoding")
    _require(model.encoding.n_inputs <= LARGEST_SIZE, "encoding")

    table = np.array([[0.0], [np.nan]]).repeat(n_columns, axis=1)
    outputs = model.predictor.ensemble(table).outputs
    expected = (len(model.likelihood.parameters), model.posterior.n_members, len(targets.names), 2)
    _require(outputs.shape == expected and not np.isnan(outputs).any(), "posterior")
    _require(not np.isnan(model.novelty.score(table)).any(), "novelty model")
    if targets.classes:
        _try_classes(model, table)
    else:
        _try_numbers(model, table)
    for baseline in model.origin.baselines.values() if model.origin else ():
        _require(baseline.schema.names == model.schema.names, "baseline")
        _require(baseline.targets.names == targets.names, "baseline")
        _require(baseline.is_classifier == model.is_classifier, "baseline")
        _try_out(baseline)


def _try_classes(model: FittedModel, table: np.ndarray) -> None:
    targets, likelihood = model.targets, model.likelihood
    n_classes = len(set(targets.classes))
    if likelihood.is_numeric or targets.class_prior is None:
        raise ValueError("a classifier's parts are missing")
    _require(targets.class_prior.shape == (len(targets.classes),), "class priors")
    _require(bool(np.all(targets.class_prior > 0)), "class priors")
    # A label type such as U1000000000 would otherwise be allocated.
    _require(np.dtype(targets.class_dtype).itemsize <= 2**19, "labels")
    _require(tuple(model.classes.tolist()) == targets.classes, "labels")
    proba = model.probabilities(table).proba
    _require(proba.shape == (2, n_classes), "likelihood")


def _try_numbers(model: FittedModel, table: np.ndarray) -> None:
    if not model.likelihood.is_numeric or model.scaling is None:
        raise ValueError("a regressor's parts are missing")
    _require(len(model.scaling.scale) == len(model.targets.names), "target scaling")
    if (correlation := model.correlation) is not None:
        _require(correlation.shape == (len(model.targets.names),) * 2, "correlations")
        _require(np.allclose(np.sum(np.linalg.cholesky(correlation) ** 2, 1), 1), "correlations")
    distribution = model.numbers(table)
    _require(not np.isnan(distribution.mean + distribution.std).any(), "likelihood")


def _require(condition: bool, part: str) -> None:
    if not condition:
        raise ValueError(f"a mismatch in its {part}")
