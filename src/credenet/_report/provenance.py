"""The sections on where a model came from: its data, its fit, and how to repeat it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from credenet import plot
from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Gap, Scaled
from credenet._data.schema import WORRIES, Column
from credenet._fitted.model import FittedModel
from credenet._report.parts import Blocks, Commands, Facts, Gallery, Paragraph, Tabular, picture
from credenet._report.subject import Subject
from credenet._report.vocabulary import coefficient_rows, describe_evidence, describe_model
from credenet._row_fields import FIELDS
from credenet._wording import count, figure, listed, named, percent, visible

_MOST_OPEN_COLUMNS = 14
_MOST_OPEN_COEFFICIENTS = 20
_ROLES = {"sample_weight": "Weights"} | {name: field.title for name, field in FIELDS.items()}


def data_section(subject: Subject) -> Blocks:
    fitted, has_rows = subject.fitted, subject.rows is not None
    yield Facts([*_row_facts(subject), *_model_facts(fitted)])
    used = np.flatnonzero(fitted.schema.is_used).tolist()
    if is_long := len(used) > _MOST_OPEN_COLUMNS + 4:
        used.sort(key=lambda index: -fitted.relevance[index])
    lines = []
    for index in used:
        column = fitted.schema.columns[index]
        cells = _seen(column, subject.matrix[:, index]) if has_rows else _remembered(fitted, index)
        lines.append([named(column.name), column.kind, *cells])
    header = ["Input", "Read as", "Gaps", "Values in these rows" if has_rows else "In training"]
    if is_long:
        yield Tabular(["Leading input", *header[1:]], lines[:_MOST_OPEN_COLUMNS], "ttnt")
        rest = lines[_MOST_OPEN_COLUMNS:]
        yield Tabular(header, rest, "ttnt", folded=count(len(rest), "more input"))
    elif lines:
        yield Tabular(header, lines, "ttnt")
    notices = [one for one in fitted.column_notices if one.kind not in WORRIES]
    if notices := [*notices, *(subject.table.guesses if subject.table else ())]:
        yield Paragraph(" ".join(map(subject.word, notices)), is_aside=True)


def _row_facts(subject: Subject) -> Iterator[tuple[str, str]]:
    if subject.rows is None:
        return
    role = "the training rows" if subject.are_training_rows else "not the training table"
    if subject.files is not None and subject.table is not None:
        cells = subject.table.cells
        size = f"{count(cells.height, 'row')} of {count(cells.width, 'column')}"
        yield "File", f"{named(subject.files.table_name)}: {size} ({role})"
        yield "Read as", subject.table.dialect.describe()
    else:
        yield "Table", f"{count(len(subject.rows), 'row')} ({role})"
    if subject.validation is not None and subject.validation.n_unlabelled:
        yield "Not scored", f"{count(subject.validation.n_unlabelled, 'row')} without a target"


def _model_facts(fitted: FittedModel) -> Iterator[tuple[str, str]]:
    targets = fitted.targets
    yield "Trained on", count(fitted.n_rows, "row")
    if targets.class_prior is not None:
        shares = [
            f"{named(targets.classes[index], 40)} ({percent(targets.class_prior[index])})"
            for index in np.argsort(-targets.class_prior, kind="stable")
        ]
        yield "Target", f"{named(targets.names[0])}, with the classes {listed(shares, 10)}"
    else:
        moments = zip(targets.names, fitted.summary.means, fitted.summary.stds, strict=True)
        spreads = [f"{named(n)}, in training {figure(m)} ± {figure(s)}" for n, m, s in moments]
        yield "Target", "; ".join(spreads) + " (mean and standard deviation)"
    for role, columns in fitted.origin.roles.items() if fitted.origin else ():
        yield _ROLES.get(role, role.capitalize()), listed([named(name) for name in columns])
    if fitted.origin and (dropped := fitted.origin.conventions.dropped):
        yield "Dropped", listed([named(name) for name in dropped], 12)


def _seen(column: Column, values: FloatArray) -> tuple[str, str]:
    known = values[~np.isnan(values)]
    gaps = percent(1 - len(known) / len(values)) if len(known) < len(values) else "none"
    if not len(known):
        return gaps, ""
    if column.kind != "category":
        return gaps, f"{column.spell(known.min())} to {column.spell(known.max())}"
    unseen = f"; {count(n, 'row')} with a new value" if (n := int(np.sum(known < 0))) else ""
    is_listed = (known >= 0) & (known < len(column.levels))
    codes, counts = np.unique(known[is_listed], return_counts=True)
    levels = [column.levels[int(code)] for code in codes[np.argsort(-counts, kind="stable")]]
    return gaps, _levels(column, levels) + unseen


def _remembered(fitted: FittedModel, index: int) -> tuple[str, str]:
    """What the encoding keeps of a column, which is all there is without a table."""
    column = fitted.schema.columns[index]
    parts: dict[Any, Any] = {type(p): p for p in fitted.encoding.parts if p.column == index}
    gaps = percent(parts[Gap].share) if Gap in parts else "none"
    if Scaled not in parts:
        return gaps, _levels(column, column.levels)
    center, unit = column.spell(parts[Scaled].center), " days" * (column.kind == "date")
    return gaps, f"around {center}, with a spread of {figure(parts[Scaled].scale)}{unit}"


def _levels(column: Column, levels: Any) -> str:
    shown = [named(level, 30) for level in levels]
    return ", ".join(shown[:3]) + " and many more" if column.has_rare_levels else listed(shown)


def fit_section(subject: Subject) -> Blocks:
    yield Facts(_fit_facts(subject))
    if lines := coefficient_rows(subject.fitted):
        header = ["Coefficient", "Mean", "90% interval"]
        folded = count(len(lines), "coefficient") * (len(lines) > _MOST_OPEN_COEFFICIENTS)
        yield Tabular(header, [[named(name), *rest] for name, *rest in lines], folded=folded)
    if subject.fitted.diagnostics.error_traces is not None:
        traces = picture(
            "The chains",
            lambda ax: plot.traces(subject.model, ax=ax),
            "Each line should wander about a level, which may differ between kinds of model. If "
            "they are still falling, more effort would help. This is the fit to the training "
            "rows, and no measure of performance.",
            size=(4.3, 2.5),
        )
        yield Gallery([traces])


def _fit_facts(subject: Subject) -> Iterator[tuple[str, str]]:
    fitted, checks = subject.fitted, subject.fitted.diagnostics
    yield "Its own checks", checks.summary if checks.ok else "They gave the warnings at the top."
    yield from ((topic, visible(words)) for topic, words in describe_model(fitted))
    if fitted.evidence is not None:
        yield "Log evidence", describe_evidence(fitted.evidence)
    if checks.error_traces is not None:
        yield "Chains kept", f"{len(checks.error_traces):,}"
    if checks.r_hat is not None and checks.acceptance is not None:
        yield (
            "For specialists",
            f"Acceptance {percent(checks.acceptance)}, median R-hat {checks.r_hat:.2f}. Chains "
            "of a network settle in different places, so the fit is judged by the Monte Carlo "
            "error of its predictions instead.",
        )
    if (estimate := fitted.own_estimate) is not None:
        yield estimate._title, subject.word(estimate._notice)


def commands_section(subject: Subject) -> Blocks:
    if subject.fitted.origin is None or subject.files is None:
        with config_context(print_changed_only=True):
            code = repr(clone(subject.model).set_params(verbose=False))
        yield Paragraph("In Python, the model is:")
        yield Commands([visible(" ".join(code.split()))])
    if subject.files is not None:
        yield Commands([visible(line) for line in subject.files.commands])
        yield Paragraph("Files are named without their folders.", is_aside=True)
    if subject.fitted.update or subject.fitted.known_levels:
        yield Paragraph("That makes the model as it was fitted. This one has since been updated.")
