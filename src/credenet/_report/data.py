"""The section on how the data were read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Gap, Scaled
from credenet._data.schema import Column
from credenet._fitted.model import FittedModel
from credenet._report.parts import Block, Facts, Paragraph, Section, Tabular
from credenet._report.subject import Subject
from credenet._row_fields import FIELDS
from credenet._wording import count, figure, listed, named, percent

_MOST_OPEN_COLUMNS = 14
_ROLES = {"sample_weight": "Weights"} | {name: field.title for name, field in FIELDS.items()}


def data_section(subject: Subject) -> Section:
    fitted, rows = subject.fitted, subject.rows
    blocks: list[Block] = [Facts([*_row_facts(subject), *_model_facts(fitted)])]
    used = [index for index, column in enumerate(fitted.schema.columns) if column.is_used]
    if is_long := len(used) > _MOST_OPEN_COLUMNS + 4:
        used.sort(key=lambda index: -fitted.relevance[index])
    lines = []
    for index in used:
        column = fitted.schema.columns[index]
        cells = (
            _remembered(fitted, index) if rows is None else _seen(column, subject.matrix[:, index])
        )
        lines.append([named(column.name), column.kind, *cells])
    header = ["Input", "Read as", "Gaps", "In training" if rows is None else "Values in these rows"]
    if is_long:
        blocks.append(Tabular(["Leading input", *header[1:]], lines[:_MOST_OPEN_COLUMNS], "ttnt"))
        rest = lines[_MOST_OPEN_COLUMNS:]
        blocks.append(Tabular(header, rest, "ttnt", folded=count(len(rest), "more input")))
    elif lines:
        blocks.append(Tabular(header, lines, "ttnt"))
    notices = [one for one in fitted.column_notices if one.kind != "repeated_key"]
    if notices := [*notices, *(subject.table.guesses if subject.table else ())]:
        blocks.append(Paragraph(" ".join(map(subject.word, notices)), is_aside=True))
    return Section("data", "How the data were read", blocks)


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
        spreads = [
            f"{named(name)}, in training {figure(mean)} ± {figure(std)}"
            for name, mean, std in zip(
                targets.names, fitted.summary.means, fitted.summary.stds, strict=True
            )
        ]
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
    codes, counts = np.unique(
        known[(known >= 0) & (known < len(column.levels))], return_counts=True
    )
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
