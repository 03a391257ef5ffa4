"""What to export, and what every format says of the model and of each input column."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Gap, Scaled
from credenet._data.schema import Column
from credenet._errors import CredenetError
from credenet._fitted.model import FittedModel
from credenet._io.names import quote
from credenet._row_fields import FIELDS, SIZES


class Field(NamedTuple):
    """A used column. A date's figures are days since 1970, and a category's are its codes."""

    position: int
    column: Column
    low: float
    high: float
    typical: float
    had_gaps: bool
    is_whole: bool

    @property
    def is_time_of_day(self) -> bool:
        """Its figures are then fractions of a day."""
        return self.column.kind == "date" and self.low > -1 and self.high < 2

    @property
    def range(self) -> str:
        """The training range in words, with all its digits. A category has none."""
        if self.column.kind == "category":
            return ""
        if self.is_time_of_day:
            return " to ".join(map(self.spell, np.clip([self.low, self.high], 0, 1 - 1 / 86_400)))
        return f"{self.spell(self.low)} to {self.spell(self.high)}"

    def spell(self, value: float) -> str:
        """A number, a date or a time, as one would type it."""
        if self.column.kind == "numeric":
            return f"{value:.14g}"
        moment = str(np.datetime64(round(value * 86_400), "s")).removesuffix(":00")
        return (
            moment[11:] if self.is_time_of_day else moment.replace("T", " ").removesuffix(" 00:00")
        )


class Request(NamedTuple):
    """What to export. ``table`` holds the rows to be faithful on, if any were given."""

    model: FittedModel
    fields: Sequence[Field]
    level: float
    table: FloatArray | None
    path: Path
    model_name: str
    fingerprint: str

    @property
    def notes(self) -> list[str]:
        model = self.model
        notes = [f"Counts are for {FIELDS[n].unit}." for n in SIZES if n in model.likelihood.fields]
        if model.likelihood.is_censored and model.follow_up is None:
            notes.append(
                "Some training values were censored, so a mean may rest on a tail that was never "
                "seen."
            )
        if model.novelty.marginals is None:
            notes.append(
                "The model's file is too old to hold the training ranges, so two standard "
                "deviations each way from the mean stand in for them."
            )
        return notes + self.tails

    @property
    def tails(self) -> list[str]:
        """For each censored target, where its follow-up ends."""
        follow_up, names = self.model.follow_up, self.model.targets.names
        return [follow_up.sentence(at, quote(name)) for at, name in enumerate(names) if follow_up]


def refuse_size(n_bytes: int, most: int) -> None:
    if n_bytes > most:
        raise CredenetError(
            f"The file would take {n_bytes / 1e6:,.0f} MB, and the format's limit is "
            f"{most / 1e6:,.0f} MB. Export model.thin(n) with fewer networks, or .xlsx or .c."
        )


def decimals_for(spread: float) -> int:
    """The decimals that keep two digits of a spread."""
    return 1 - int(np.floor(np.log10(spread)))


def fields_of(model: FittedModel) -> list[Field]:
    """A file of format 1 knows no ranges. Two standard deviations each way stand in for them."""
    parts, marginals = model.encoding.parts, model.novelty.marginals
    scaled = {part.column: part for part in parts if isinstance(part, Scaled)}
    with_gaps = {part.column for part in parts if isinstance(part, Gap)}
    fields = []
    for index in np.flatnonzero(model.schema.is_used).tolist():
        column = model.schema.columns[index]
        is_whole = marginals is not None and index in marginals.whole_columns
        low, high, typical = 0.0, max(len(column.levels) - 1.0, 0.0), 0.0
        if part := scaled.get(index):
            digits = decimals_for(part.scale)
            digits = min(digits, 0) if is_whole else digits
            low, typical, high = (round(part.center + k * part.scale, digits) for k in (-2, 0, 2))
            if marginals is not None:
                low, high = (float(f"{end[index]:.14g}") for end in (marginals.low, marginals.high))
            if is_whole:  # The range was rounded outwards.
                low, high = float(np.ceil(low)), float(np.floor(high))
            if part.only_values:
                low, high = part.only_values
                typical = low if typical < (low + high) / 2 else high
            if column.kind == "date":  # A whole day, or failing that a whole minute.
                steps = 1 if high - low > 10 else 1440
                typical = round(part.center * steps) / steps
            typical = min(max(typical, low), high)
        fields.append(Field(index, column, low, high, typical, index in with_gaps, is_whole))
    return fields
