"""The emitter for a calculator: one HTML file that holds the program and an interpreter for it."""

import base64
from collections.abc import Sequence
from typing import Any

from credenet._export.fields import Field
from credenet._export.program import Program, Step
from credenet._fitted.model import FittedModel
from credenet._report.html import fill_template
from credenet._report.vocabulary import describe_model
from credenet._wording import listed, named, visible

_MOST_CURVES = 12


def emit_page(
    program: Program,
    fields: Sequence[Field],
    model: FittedModel,
    level: float,
    notes: Sequence[str],
) -> bytes:
    by_relevance = sorted(range(len(fields)), key=lambda at: -model.relevance[fields[at].position])
    data = {
        "constants": [
            [number, value.shape, value.itemsize, base64.b64encode(value.tobytes()).decode()]
            for number, value in program.constants.items()
        ],
        "steps": [_step(step) for step in program.steps],
        "results": program.outputs,
        "outputs": [visible(str(name)) for name in model.output_names],
        "level": f"{100 * level:.6g}%",
        "fields": [_field(field) for field in fields],
        "curves": by_relevance[:_MOST_CURVES],
    }
    return fill_template(
        "calculator.html",
        __package__,
        title=f"Predicting {listed([named(name) for name in model.targets.names])}",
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
    return {
        "name": visible(column.name),
        "kind": column.kind,
        "low": field.low,
        "high": field.high,
        "typical": field.typical,
        "hadGaps": field.had_gaps,
        "levels": [visible(level) for level in column.levels],
        "other": len(column.levels) if column.has_rare_levels else -1,
    }
