"""What an export says of each input column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Gap, Scaled
from credenet._data.schema import Column
from credenet._fitted.model import FittedModel
from credenet._io.numbers import GAP_MARKERS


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

    def spellings(self) -> tuple[dict[str, float], float]:
        """A category's code for each usual way of writing it, and for any other text."""
        texts = [*self.column.levels, *GAP_MARKERS]
        texts = [form for t in texts for form in (t, t.lower(), t.upper(), t.capitalize())]
        texts = list(dict.fromkeys([*texts, "NaN"]))
        *codes, other = self.column.read(pl.Series([*texts, "\0"])).tolist()
        return {text: code for text, code in zip(texts, codes, strict=True) if code != other}, other


class Request(NamedTuple):
    """What to export. ``table`` holds the rows to be faithful on, if any were given."""

    model: FittedModel
    fields: Sequence[Field]
    level: float
    table: FloatArray | None
    name: str
    fingerprint: str
    is_monotone: bool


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
