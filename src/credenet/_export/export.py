"""`credenet.export`: choose a format by the file's name, and keep the file within its limits."""

import datetime
import hashlib
import importlib.util
import io
import os
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from credenet._errors import CredenetError, Notice, Phrase, warn
from credenet._estimators.base import BayesianEstimator, file_contents, fitted_model
from credenet._export.c_file import emit_c
from credenet._export.distil import answers_of, describe_departure, distil
from credenet._export.equation import emit_equation
from credenet._export.fields import Field, Request, fields_of
from credenet._export.made_up import made_up_rows, with_familiar_values
from credenet._export.page import emit_page
from credenet._export.prediction import prediction_program
from credenet._export.workbook import emit_workbook
from credenet._files import atomic_write, check_destination
from credenet._fitted.distributions.arguments import interval_levels
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors import SampledPosterior
from credenet._io.names import make_distinct, quote
from credenet._report.vocabulary import coefficient_rows
from credenet._row_fields import FIELDS, SIZES
from credenet._store.model_file import write_model
from credenet._wording import class_name

_PAGE_BYTES = 1_950_000
_FEWEST_SAMPLED_NETWORKS = 32
# Beyond these a browser cannot hold the text, and ONNX's container format cannot hold the weights.
_MOST_PAGE_BYTES, _MOST_ONNX_BYTES = 300_000_000, 2_000_000_000
_SIGNATURE = "A stand-in for a credenet model."
_POOR = "This stand-in is poor: it departs from the model by much of the model's own error."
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
    name = source.name if source else Path(path).stem
    fields = with_familiar_values(fitted, fields)
    is_monotone = getattr(model, "monotonic_cst", None) is not None
    request = Request(fitted, fields, level, table, name, _fingerprint(model, source), is_monotone)
    stand_in = partial(_stand_in, ending, Path(path).stem)
    content, notices = {".onnx": _onnx, ".html": _page}.get(ending, stand_in)(request)
    with atomic_write(path) as stream:
        stream.write(content)
    if ending != ".html":  # The page says so itself, for each row that it concerns.
        notices += [Notice.of(sentence, kind="follow_up") for sentence in _tails(fitted)]
    warn(*notices, stacklevel=3)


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

    model, fields = request.model, request.fields
    program = prediction_program(model, fields, interval_levels(request.level))
    _refuse_size(program.n_bytes, _MOST_ONNX_BYTES)
    wanted = [field.column.name for field in fields]
    names = make_distinct([*program.outputs, *wanted])[len(program.outputs) :]
    columns = [
        _describe(field) | {"input": name} for field, name in zip(fields, names, strict=True)
    ]
    about = {
        "columns": columns,
        "classes" if model.is_classifier else "targets": model.output_names,
        "level": request.level,
        "notes": _notes(model),
    }
    remarks = [
        f"An output is called {quote(old)}, so that column's input is called {quote(new)}."
        for old, new in zip(wanted, names, strict=True)
        if old != new
    ]
    content = emit_onnx(program, fields, names, model.has_one_output, about)
    return content, list(map(Notice.of, remarks))


def _page(request: Request) -> tuple[bytes, list[Notice]]:
    model, level = request.model, request.level

    def emit(kept: FittedModel, *remarks: str) -> bytes:
        program = prediction_program(
            kept, request.fields, interval_levels(level), with_survival=model.likelihood.is_numeric
        )
        return emit_page(program, request, [*_notes(model), *remarks])

    table = made_up_rows(model, 200, np.random.default_rng(0), request.table)
    n_networks = n_all = model.predictor.central_outputs(table[:1]).shape[1]
    fewest = _FEWEST_SAMPLED_NETWORKS if isinstance(model.posterior, SampledPosterior) else 1
    page, most, remarks = emit(model), _PAGE_BYTES, []
    # A wide layer cannot be thinned, and dropping networks on its account would gain little.
    if len(page) > most and (least := len(emit(model.thinned(fewest)))) > most:
        most += least
    while len(page) > most and n_networks > fewest:
        n_networks = max(int(0.97 * n_networks * most / len(page)), fewest)
        kept = model.thinned(n_networks)
        misses = answers_of(kept, table, level) - answers_of(model, table, level)
        remarks = [
            f"To stay small, the page keeps {n_networks} of the model's {n_all} networks. On "
            f"{len(table)} made-up rows, {describe_departure(model, misses)}"
        ]
        page = emit(kept, *remarks)
    _refuse_size(len(page), _MOST_PAGE_BYTES)
    return page, list(map(Notice.of, remarks))


def _stand_in(ending: str, name: str, request: Request) -> tuple[bytes, list[Notice]]:
    model, level = request.model, request.level
    stand_in, departure, is_poor = distil(request)
    labels = [f"Probability of {class_name(label)}" for label in model.targets.classes] or [
        f"{target}: {what}"
        for target in model.targets.names
        for what in ("mean", *(f"{end} end of {100 * level:.6g}%" for end in ("lower", "upper")))
    ]
    preamble = [
        _SIGNATURE,
        f"The model, {request.name}, was fitted to {model.n_rows:,} rows. This is a small network "
        f"fitted to its answers. {departure} Typical means the root mean square.",
        *[_POOR] * is_poor,
        *[_NOT_MONOTONE] * request.is_monotone,
        "It checks each value against training, but not their combination. Outside the training "
        "range its answers are not the model's, and its intervals may be far too narrow.",
        *_notes(model),
        *(f"The fit warned: {notice}" for notice in model.notices),
        f"Made on {datetime.date.today()}. The SHA-256 of the model file is {request.fingerprint}.",
    ]
    if ending == ".txt" and (rows := coefficient_rows(model)):
        terms = "; ".join(f"{term}: {mean} ({interval})" for term, mean, interval in rows)
        preamble.append(f"In the columns' own units, the coefficients (90% intervals) are {terms}.")
    emitters: dict[str, Callable[..., bytes]] = {
        ".txt": emit_equation,
        ".xlsx": emit_workbook,
        ".c": partial(emit_c, name=name),
    }
    remedies: list[str | Phrase] = ["Export .html or .onnx, which hold the model itself"]
    if request.table is None:
        remedies += [", or ", Phrase("give X,", "name a TABLE of"), " the rows to be faithful on"]
    notice = Notice.of(f"{_POOR} {departure} ", *remedies, ".")
    notices = [notice] * is_poor + [Notice.of(departure, " ", _NOT_MONOTONE)] * request.is_monotone
    return emitters[ending](stand_in, labels, preamble), notices


def _notes(model: FittedModel) -> list[str]:
    notes = [f"Counts are for {FIELDS[n].unit}." for n in SIZES if n in model.likelihood.fields]
    if model.likelihood.is_censored and model.follow_up is None:
        notes.append(
            "Some training values were censored, so a mean may rest on a tail that was never seen."
        )
    if model.novelty.marginals is None:
        notes.append(
            "The model's file is too old to hold the training ranges, so two standard deviations "
            "each way from the mean stand in for them."
        )
    return notes + _tails(model)


def _tails(model: FittedModel) -> list[str]:
    follow_up, names = model.follow_up, model.targets.names
    return [follow_up.sentence(at, quote(name)) for at, name in enumerate(names) if follow_up]


def _describe(field: Field) -> dict[str, Any]:
    column = field.column
    described: dict[str, Any] = {"name": column.name, "kind": column.kind}
    if column.kind == "category":
        return described | {"levels": column.levels}
    if column.kind == "date":
        return described | {"range": [column.spell(field.low), column.spell(field.high)]}
    return described | {"range": [field.low, field.high]}


def _refuse_size(n_bytes: int, most: int) -> None:
    if n_bytes > most:
        raise CredenetError(
            f"The file would take {n_bytes / 1e6:,.0f} MB, and the format's limit is "
            f"{most / 1e6:,.0f} MB. Export model.thin(n) with fewer networks, or .xlsx or .c."
        )
