"""The emitter for a calculator: one HTML file that holds the program and an interpreter for it."""

import base64
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from credenet._data.schema import UNSEEN
from credenet._errors import Notice
from credenet._export.distil import answers_of, describe_departure
from credenet._export.made_up import made_up_rows
from credenet._export.program import prediction_program
from credenet._export.request import Field, Request, decimals_for, refuse_size
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors import SampledPosterior
from credenet._io.names import make_distinct
from credenet._report.html import fill_template
from credenet._report.vocabulary import describe_model
from credenet._wording import listed, named, visible

_PAGE_BYTES = 1_950_000
_MOST_BYTES = 300_000_000  # of text that a browser can hold
_FEWEST_SAMPLED_NETWORKS = 32
_MOST_CURVES = 12


def emit_page(request: Request) -> tuple[bytes, list[Notice]]:
    """A page that is too large keeps fewer networks, and says how far that moves its answers."""
    model, level = request.model, request.level
    table = made_up_rows(model, 200, np.random.default_rng(0), request.table)
    n_networks = n_all = model.predictor.central_outputs(table[:1]).shape[1]
    fewest = _FEWEST_SAMPLED_NETWORKS if isinstance(model.posterior, SampledPosterior) else 1
    page, most, remarks = _page(request, model), _PAGE_BYTES, []
    # A wide layer cannot be thinned, and dropping networks on its account would gain little.
    if len(page) > most and (least := len(_page(request, model.thinned(fewest)))) > most:
        most += least
    while len(page) > most and n_networks > fewest:
        n_networks = max(int(0.97 * n_networks * most / len(page)), fewest)
        kept = model.thinned(n_networks)
        misses = answers_of(kept, table, level) - answers_of(model, table, level)
        remarks = [
            f"To stay small, the page keeps {n_networks} of the model's {n_all} networks. On "
            f"{len(table)} made-up rows, {describe_departure(model, misses)}"
        ]
        page = _page(request, kept, *remarks)
    refuse_size(len(page), _MOST_BYTES)
    return page, list(map(Notice.of, remarks))


def _page(request: Request, kept: FittedModel, *remarks: str) -> bytes:
    model, fields = request.model, request.fields
    program = prediction_program(kept, fields, request.level, with_survival=not model.is_classifier)
    by_relevance = sorted(range(len(fields)), key=lambda at: -model.relevance[fields[at].position])
    outputs = list(_outputs(model))
    entries = [*map(_field, fields), *_limits(model, outputs)]
    # The address knows each entry by its name.
    for entry, key in zip(entries, make_distinct([one["name"] for one in entries]), strict=True):
        entry["key"] = key
    positions = [field.position for field in fields]
    data = {
        "constants": [
            [number, value.shape, value.itemsize, base64.b64encode(value.tobytes()).decode()]
            for number, value in program.constants.items()
        ],
        "steps": program.steps,
        "results": program.outputs,
        "outputs": outputs,
        "level": f"{100 * request.level:.6g}%",
        "fields": entries[: len(fields)],
        "limits": entries[len(fields) :],
        "curves": by_relevance[:_MOST_CURVES],
        "novelty": _density(model) | {"most": model.novelty.threshold, "columns": positions},
    }
    return fill_template(
        "calculator.html",
        __package__,
        title=f"Predicting {listed([named(name) for name in model.targets.names])}",
        model_name=visible(request.model_name),
        date=datetime.date.today(),
        fingerprint=request.fingerprint,
        about=list(describe_model(model)),
        n_rows=model.n_rows,
        notes=[*request.notes, *remarks],
        warnings=[str(notice) for notice in model.notices],
        data=data,
    )


def _field(field: Field) -> dict[str, Any]:
    column = field.column
    described = {"name": visible(column.name), "hadGaps": field.had_gaps, "range": field.range}
    if column.kind != "category":
        kind, typical = "time" if field.is_time_of_day else column.kind, field.spell(field.typical)
        ends = {"low": field.low, "high": field.high, "isWhole": field.is_whole}
        return described | ends | {"kind": kind, "typical": typical}
    texts = make_distinct([*map(visible, column.levels), "(another value)", ""])
    other = len(column.levels) if column.has_rare_levels else UNSEEN
    options = list(zip(texts, [*range(len(column.levels)), other, None], strict=True))
    return described | {"typical": texts[int(field.typical)], "options": options}


def _outputs(model: FittedModel) -> Iterator[dict[str, Any]]:
    """``lifetimes`` is the range of a survival curve, which ends with the follow-up."""
    for at, name in enumerate(map(visible, map(str, model.output_names))):
        if model.is_classifier:
            yield {"name": f"{visible(model.targets.names[0])} = {name}"}
        elif (follow_up := model.follow_up) is None:
            yield {"name": name}
        else:
            ends = follow_up.low[at], follow_up.high[at]
            low, high = (end if np.isfinite(end) else None for end in ends)
            mean, std = model.summary.means[at], model.summary.stds[at]
            start = 0.0 if 0 < mean < 10 * std else round(mean - 4 * std, decimals_for(std))
            tail = {"low": low, "high": high, "sentence": follow_up.sentence(at, name)}
            lifetimes = None if high is None else (start, high)
            yield {"name": name, "followUp": tail, "lifetimes": lifetimes}


def _limits(model: FittedModel, outputs: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """For each target, a field for the value to compare it with."""
    for at, output in enumerate([] if model.is_classifier else outputs):
        digits = decimals_for(model.summary.stds[at]) - 1
        digits = min(digits, 0) if model.likelihood.is_discrete else digits
        yield {
            "name": f"Compare {output['name']} with",
            "kind": "numeric",
            "typical": f"{round(model.summary.means[at], digits) + 0:.14g}",
            "hadGaps": True,
            "range": "",
        }


def _density(model: FittedModel) -> dict[str, Any]:
    """That of the training inputs, as JSON. Its matrices are standardised, so few decimals do."""

    def plain(value: Any) -> Any:
        is_array = isinstance(value, np.ndarray)
        return (value.round(5) if value.ndim > 1 else value).tolist() if is_array else value

    assert model.novelty.density is not None
    return asdict(model.novelty.density, dict_factory=lambda pairs: {k: plain(v) for k, v in pairs})
