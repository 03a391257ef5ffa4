"""`credenet.export`: choose a format by the file's name, and keep the file within its limits."""

import importlib.util
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from credenet._arrays import FloatArray
from credenet._errors import CredenetError, Notice, warn
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._export.equation import emit_equation
from credenet._export.fields import Field, describe_departure, fields_of, made_up_rows
from credenet._export.page import emit_page
from credenet._export.prediction import equation_program, prediction_program
from credenet._files import atomic_write, check_destination
from credenet._fitted.distributions.arguments import interval_levels
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors import SampledPosterior
from credenet._io.names import make_distinct, quote
from credenet._report.vocabulary import coefficient_rows

_PAGE_BYTES = 1_950_000
_FEWEST_SAMPLED_NETWORKS = 32
# Beyond these a browser cannot hold the text, and ONNX's container format cannot hold the weights.
_MOST_PAGE_BYTES, _MOST_ONNX_BYTES = 300_000_000, 2_000_000_000


def export(model: Any, path: str | os.PathLike[str], *, level: float = 0.9) -> None:
    """Write a model in a form that predicts without Python. It holds no training rows.

    Parameters
    ----------
    model
        A fitted estimator.
    path
        Its ending chooses the format. ``.onnx`` is a graph for any ONNX runtime, and needs
        ``pip install 'credenet[onnx]'``. ``.html`` is a calculator that works offline. ``.txt``
        is the equation of one network, without error bars.
    level
        The probability of the interval from ``lower`` to ``upper``.
    """
    if not isinstance(model, BayesianEstimator):
        raise CredenetError(
            f"Only credenet's own estimators can be exported, not {type(model).__name__}. "
            "Export the estimator within it."
        )
    fitted, levels = fitted_model(model), interval_levels(level)
    write = {".onnx": _onnx, ".html": _page, ".txt": _equation}.get(Path(path).suffix.lower())
    if write is None:
        raise CredenetError(f"Cannot export to {path}. End the name in .onnx, .html or .txt.")
    check_destination(path)
    if not (fields := fields_of(fitted)):
        raise CredenetError(
            "The model uses no column, so it gives every row the same answer. Predict one row to "
            "get that, or fit a table with a column that varies."
        )
    content, remarks = write(fitted, fields, levels)
    with atomic_write(path) as stream:
        stream.write(content)
    warn(*map(Notice.of, remarks))


def _onnx(
    model: FittedModel, fields: Sequence[Field], levels: FloatArray
) -> tuple[bytes, list[str]]:
    if importlib.util.find_spec("onnx") is None:
        raise CredenetError(
            "Writing ONNX needs an extra: pip install 'credenet[onnx]'. "
            "A .html or .txt file needs none."
        )
    from credenet._export.onnx_file import emit_onnx

    program = prediction_program(model, fields, levels)
    _refuse_size(program.n_bytes, _MOST_ONNX_BYTES)
    wanted = [field.column.name for field in fields]
    names = make_distinct([*program.outputs, *wanted])[len(program.outputs) :]
    columns = [
        _describe(field) | {"input": name} for field, name in zip(fields, names, strict=True)
    ]
    about = {
        "columns": columns,
        "classes" if model.is_classifier else "targets": model.output_names,
        "level": round(float(np.ptp(levels)), 12),
        "notes": _notes(model),
    }
    remarks = [
        f"An output is called {quote(old)}, so that column's input is called {quote(new)}."
        for old, new in zip(wanted, names, strict=True)
        if old != new
    ]
    return emit_onnx(program, fields, names, model.has_one_output, about), remarks


def _page(
    model: FittedModel, fields: Sequence[Field], levels: FloatArray
) -> tuple[bytes, list[str]]:
    table, kept = made_up_rows(model), model
    remarks: list[str] = []
    n_networks = n_all = model.predictor.central_outputs(table[:1]).shape[1]
    fewest = _FEWEST_SAMPLED_NETWORKS if isinstance(model.posterior, SampledPosterior) else 1
    while True:
        program = prediction_program(kept, fields, levels)
        page = emit_page(program, fields, model, float(np.ptp(levels)), _notes(model) + remarks)
        if len(page) <= _PAGE_BYTES or n_networks <= fewest:
            _refuse_size(len(page), _MOST_PAGE_BYTES)
            return page, remarks
        n_networks = max(int(0.97 * n_networks * _PAGE_BYTES / len(page)), fewest)
        kept = model.thinned(n_networks)
        remarks = [
            f"To stay small, the page keeps {n_networks} of the model's {n_all} networks. "
            + describe_departure(model, kept.predictions(table), table)
        ]


def _equation(
    model: FittedModel, fields: Sequence[Field], levels: FloatArray
) -> tuple[bytes, list[str]]:
    table = made_up_rows(model)
    one = _one_network(model, table)
    outputs = one.predictor.central_outputs(table)
    departure = describe_departure(
        model, one.in_units(one.likelihood.expectations(outputs)[0]), table
    )
    preamble = [
        f"The equation of one network of a credenet model, fitted to {model.n_rows:,} rows.",
        "One network has no error bars, gives no sign of an unfamiliar row, and cannot average "
        "over an unseen category or a gap in a column that had none. It also departs from the "
        f"model, which is an average over many. {departure}",
        *_notes(model),
    ]
    if rows := coefficient_rows(model):
        terms = "; ".join(f"{term}: {mean} ({interval})" for term, mean, interval in rows)
        preamble.append(f"In the columns' own units, the coefficients (90% intervals) are {terms}.")
    return emit_equation(equation_program(one, fields), fields, model.output_names, preamble), []


def _one_network(model: FittedModel, table: FloatArray) -> FittedModel:
    """The mean of linear models, or else the network that is closest to the mean of them all."""
    plain = replace(model, stand_ins=None, extrapolation=None)
    if not isinstance(model.posterior, SampledPosterior):
        return plain.thinned(1)
    chains = [replace(chain, group_offsets=None) for chain in model.posterior.chains]
    if model.is_linear and not getattr(model.likelihood, "is_multimodal", False):
        weights = np.concatenate([chain.weights for chain in chains]).mean(axis=0, keepdims=True)
        return replace(plain, posterior=SampledPosterior((replace(chains[0], weights=weights),)))
    every = SampledPosterior(tuple(chains))
    each = model.likelihood.expectations(every.central_outputs(model.encoding.encode(table)))
    closest = np.sum((each - each.mean(axis=0)) ** 2, axis=(1, 2)).argmin(keepdims=True)
    return replace(plain, posterior=every.only(closest))


def _notes(model: FittedModel) -> list[str]:
    notes = {
        "Counts are for an exposure of 1.": getattr(model.likelihood, "has_exposure", False),
        "The model's file is too old to hold the training ranges, so two standard deviations each "
        "way from the mean stand in for them.": model.novelty.marginals is None,
    }
    return [note for note, holds in notes.items() if holds]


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
            f"{most / 1e6:,.0f} MB. Export model.thin(n) with fewer networks, or .txt."
        )
