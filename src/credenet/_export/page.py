"""The emitter for a calculator: one HTML file that holds the program and an interpreter for it."""

import base64
import datetime
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.schema import UNSEEN
from credenet._export.fields import Field, Request, decimals_for
from credenet._export.program import Program, Step
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.model import NoveltyModel
from credenet._io.names import make_distinct
from credenet._report.html import fill_template
from credenet._report.vocabulary import describe_model
from credenet._wording import listed, named, visible

_MOST_CURVES = 12


def emit_page(program: Program, request: Request, notes: Sequence[str]) -> bytes:
    model, fields = request.model, request.fields
    by_relevance = sorted(range(len(fields)), key=lambda at: -model.relevance[fields[at].position])
    outputs = list(_outputs(model))
    entries = [*map(_field, fields), *_limits(model, outputs)]
    # The address knows each entry by its name.
    for entry, key in zip(entries, make_distinct([one["name"] for one in entries]), strict=True):
        entry["key"] = key
    data = {
        "constants": [
            [number, value.shape, value.itemsize, base64.b64encode(value.tobytes()).decode()]
            for number, value in program.constants.items()
        ],
        "steps": [_step(step) for step in program.steps],
        "results": program.outputs,
        "outputs": outputs,
        "level": f"{100 * request.level:.6g}%",
        "fields": entries[: len(fields)],
        "limits": entries[len(fields) :],
        "curves": by_relevance[:_MOST_CURVES],
        "novelty": _novelty(model.novelty, {one.position: at for at, one in enumerate(fields)}),
    }
    return fill_template(
        "calculator.html",
        __package__,
        title=f"Predicting {listed([named(name) for name in model.targets.names])}",
        model_name=visible(request.name),
        date=datetime.date.today(),
        fingerprint=request.fingerprint,
        about=list(describe_model(model)),
        n_rows=model.n_rows,
        notes=notes,
        warnings=[str(notice) for notice in model.notices],
        data=data,
    )


def _step(step: Step) -> list[Any]:
    settings = dict(step.settings)
    if step.op == "loop":
        settings["steps"] = [_step(inner) for inner in settings["steps"]]
    if step.op == "reshape":
        settings["shape"] = step.shape[:-1]
    return [step.result, step.op, step.operands, *([settings] if settings else [])]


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


def _novelty(novelty: NoveltyModel, places: dict[int, int]) -> dict[str, Any]:
    """The density of the training inputs, and the ``most`` anomaly of a familiar row."""
    density = novelty.density
    assert density is not None
    numbers = density.numbers
    return {
        "most": novelty.threshold,
        "numbers": [
            {
                "field": places[column],
                "centre": numbers.centres[at],
                "scale": numbers.scales[at],
                "reach": numbers.reach[at],
                "valleys": _short(numbers.valleys[at]),
                "hadGaps": at in numbers.gap_columns,
            }
            for at, column in enumerate(density.numeric_columns)
        ],
        "categories": [
            {"field": places[at], "penalties": _short(one.penalties), "common": one.common.tolist()}
            for at, one in zip(density.category_columns, density.categories, strict=True)
        ],
        "mixtures": [
            [
                {
                    "mean": _short(mean),
                    "whitener": [_short(line[: at + 1]) for at, line in enumerate(whitener)],
                    "logPeak": log_peak,
                }
                for mean, whitener, log_peak in zip(m.means, m.whiteners, m.log_peaks, strict=True)
            ]
            for m in density.mixtures
        ],
    }


def _short(values: FloatArray) -> list[float]:
    return list(values.round(5).tolist())
