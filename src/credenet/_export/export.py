"""`credenet.export`: choose a format by the file's name, and replace only an earlier export."""

import datetime
import hashlib
import importlib.util
import io
import os
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from credenet._errors import CredenetError, Notice, Phrase, warn
from credenet._estimators.base import BayesianEstimator, file_contents, fitted_model
from credenet._export.c_file import emit_c
from credenet._export.distil import distil
from credenet._export.equation import emit_equation
from credenet._export.made_up import with_familiar_values
from credenet._export.page import emit_page
from credenet._export.request import Request, fields_of
from credenet._export.workbook import emit_workbook
from credenet._files import atomic_write, check_destination
from credenet._fitted.distributions.arguments import interval_levels
from credenet._report.vocabulary import coefficient_rows
from credenet._store.model_file import write_model
from credenet._wording import class_name

_SIGNATURE = "A stand-in for a credenet model."
_POOR = "This stand-in is poor: it departs from the model by enough to be less accurate."
_NOT_MONOTONE = "The model is monotone, but its stand-in only to within that departure."
# By its ending, what shows that a file is an export, of this release or an earlier one.
_MARKS = {
    ".onnx": rb"^.{,4}credenet",
    ".html": rb'<p class="kicker">Calculator</p>',
    ".xlsx": _SIGNATURE.encode(),
    ".c": rb"^/\*\s+\* " + _SIGNATURE.encode(),
    ".txt": rb"^# (A stand-in for|The equation of one network of) a credenet model",
}


def export(model: Any, path: str | os.PathLike[str], X: Any = None, *, level: float = 0.9) -> None:
    """Write a model in a form that predicts without Python. It holds no training rows.

    Parameters
    ----------
    model
        A fitted estimator.
    path
        Its ending chooses the format. ``.html`` is a calculator that works offline. ``.onnx`` is
        a graph for any ONNX runtime, and needs ``pip install 'credenet[onnx]'``. ``.xlsx``, ``.c``
        and ``.txt`` hold a small network that stands in for the model, as a workbook, a C
        function or an equation, and state how far it departs. Only an earlier export is replaced.
    X
        Rows on which the stand-in should be faithful, such as the training rows. Without them it
        is fitted on made-up rows like those in training.
    level
        The probability of the interval from ``lower`` to ``upper``.
    """
    write_export(model, path, X, level)


def write_export(
    model: Any, path: str | os.PathLike[str], X: Any, level: float, source: Path | None = None
) -> None:
    """``source`` is the file that the model was loaded from."""
    if not isinstance(model, BayesianEstimator):
        raise CredenetError(
            f"Only credenet's own estimators can be exported, not {type(model).__name__}. "
            "Export the estimator within it."
        )
    fitted, level = fitted_model(model), round(float(np.ptp(interval_levels(level))), 12)
    if (ending := Path(path).suffix.lower()) not in _MARKS:
        raise CredenetError(
            f"Cannot export to {path}. End the name in .xlsx, .c, .onnx, .html or .txt."
        )
    check_destination(path)
    _refuse_other_kinds(Path(path), _MARKS[ending])
    if not (fields := fields_of(fitted)):
        raise CredenetError(
            "The model uses no column, so it gives every row the same answer. Predict one row to "
            "get that, or fit a table with a column that varies."
        )
    table = None if X is None else fitted.read(X, type(model).__name__)
    if table is not None and not len(table):
        raise CredenetError("The table has no rows to be faithful on. Give some, or no table.")
    name, fields = source.name if source else Path(path).stem, with_familiar_values(fitted, fields)
    request = Request(fitted, fields, level, table, Path(path), name, _fingerprint(model, source))
    content, notices = {".onnx": _onnx, ".html": emit_page}.get(ending, _stand_in)(request)
    with atomic_write(path) as stream:
        stream.write(content)
    if ending != ".html":  # The page says so itself, for each row that it concerns.
        notices += [Notice.of(sentence, kind="follow_up") for sentence in request.tails]
    warn(*notices)


def _refuse_other_kinds(path: Path, mark: bytes) -> None:
    if not path.is_file():
        return
    with path.open("rb") as stream:
        start = stream.read(2**20)
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        start = archive.read("docProps/core.xml")  # Only a workbook has this.
    if start and not re.search(mark, start, re.DOTALL):
        raise CredenetError(
            f"{path} exists and is not an earlier export, so it is left alone. Choose another "
            "name, or delete it first."
        )


def _fingerprint(model: BayesianEstimator, source: Path | None) -> str:
    """The SHA-256 of the model's file, or of what ``save`` would write."""
    if source is not None:
        return hashlib.sha256(source.read_bytes()).hexdigest()
    try:
        write_model(stream := io.BytesIO(), file_contents(model))
    except CredenetError:
        return "unknown, since the model cannot be saved"
    return hashlib.sha256(stream.getvalue()).hexdigest()


def _onnx(request: Request) -> tuple[bytes, list[Notice]]:
    if importlib.util.find_spec("onnx") is None:
        raise CredenetError(
            "Writing ONNX needs an extra: pip install 'credenet[onnx]'. "
            "The other formats need none."
        )
    from credenet._export.onnx_file import emit_onnx

    return emit_onnx(request)


def _stand_in(request: Request) -> tuple[bytes, list[Notice]]:
    model, level, ending = request.model, request.level, request.path.suffix.lower()
    stand_in, departure, is_poor = distil(request)
    labels = [f"Probability of {class_name(label)}" for label in model.targets.classes] or [
        f"{target}: {what}"
        for target in model.targets.names
        for what in ("mean", *(f"{end} end of {100 * level:.6g}%" for end in ("lower", "upper")))
    ]
    preamble = [
        _SIGNATURE,
        f"The model, {request.model_name}, was fitted to {model.n_rows:,} rows. This is a small "
        f"network fitted to its answers. {departure} Typical means the root mean square.",
        *[_POOR] * is_poor,
        *[_NOT_MONOTONE] * model.is_monotone,
        "It checks each value against training, but not their combination. Outside the training "
        "range its answers are not the model's, and its intervals may be far too narrow.",
        *request.notes,
        *(f"The fit warned: {notice}" for notice in model.notices),
        f"Made on {datetime.date.today()}. The SHA-256 of the model file is {request.fingerprint}.",
    ]
    if ending == ".txt" and (rows := coefficient_rows(model)):
        terms = "; ".join(f"{term}: {mean} ({interval})" for term, mean, interval in rows)
        preamble.append(f"In the columns' own units, the coefficients (90% intervals) are {terms}.")
    remedies: list[str | Phrase] = ["Export .html or .onnx, which hold the model itself"]
    if request.table is None:
        remedies += [", or ", Phrase("give X,", "name a TABLE of"), " the rows to be faithful on"]
    notice = Notice.of(f"{_POOR} {departure} ", *remedies, ".")
    notices = [notice] * is_poor + [Notice.of(departure, " ", _NOT_MONOTONE)] * model.is_monotone
    if ending == ".c":
        return emit_c(stand_in, labels, preamble, request.path.stem), notices
    emit = emit_equation if ending == ".txt" else emit_workbook
    return emit(stand_in, labels, preamble), notices
