"""What an export says of each input column, and made-up rows on which to measure it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Gap, OneHot, Scaled
from credenet._data.schema import Column
from credenet._fitted.model import FittedModel
from credenet._io.numbers import GAP_MARKERS

_N_MADE_UP_ROWS = 200


class Field(NamedTuple):
    """A used column. A date's figures are days since 1970, and a category's are its codes."""

    position: int
    column: Column
    low: float
    high: float
    typical: float
    had_gaps: bool

    def spellings(self) -> tuple[dict[str, float], float]:
        """A category's code for each usual way of writing it, and for any other text."""
        texts = [*self.column.levels, *GAP_MARKERS]
        texts = [form for t in texts for form in (t, t.lower(), t.upper(), t.capitalize())]
        texts = list(dict.fromkeys([*texts, "NaN"]))
        *codes, other = self.column.read(pl.Series([*texts, "\0"])).tolist()
        return {text: code for text, code in zip(texts, codes, strict=True) if code != other}, other


def fields_of(model: FittedModel) -> list[Field]:
    """A file of format 1 knows no ranges. Two standard deviations each way stand in for them."""
    parts, marginals = model.encoding.parts, model.novelty.marginals
    scaled = {part.column: part for part in parts if isinstance(part, Scaled)}
    with_gaps = {part.column for part in parts if isinstance(part, Gap)}
    fields = []
    for index in np.flatnonzero(model.schema.is_used).tolist():
        column = model.schema.columns[index]
        low, high, typical = 0.0, max(len(column.levels) - 1.0, 0.0), 0.0
        if part := scaled.get(index):
            digits = 0 if column.kind == "date" else 1 - int(np.floor(np.log10(part.scale)))
            low, typical, high = (round(part.center + k * part.scale, digits) for k in (-2, 0, 2))
            if marginals is not None:
                low, high = (float(f"{end[index]:.14g}") for end in (marginals.low, marginals.high))
            if part.only_values:
                low, high = part.only_values
                typical = low if typical < (low + high) / 2 else high
        fields.append(Field(index, column, low, high, typical, index in with_gaps))
    return fields


def made_up_rows(model: FittedModel) -> FloatArray:
    """Each column is spread as it was in training, but independently of the others."""
    rng = np.random.default_rng(0)
    table = np.zeros((_N_MADE_UP_ROWS, len(model.schema.columns)))
    for part in model.encoding.parts:
        if isinstance(part, Scaled):
            table[:, part.column] = rng.normal(part.center, part.scale, len(table))
        elif isinstance(part, OneHot):
            table[:, part.column] = rng.choice(
                part.width, len(table), p=part.shares / part.shares.sum()
            )
    for field in fields_of(model):
        table[:, field.position] = table[:, field.position].clip(field.low, field.high)
    return table


def describe_departure(model: FittedModel, predictions: FloatArray, table: FloatArray) -> str:
    """How far ``predictions``, (outputs, rows), lie from the model's own, in words."""
    misses = predictions - model.predictions(table)
    rows = f"On {len(table)} made-up rows,"
    if model.is_classifier:
        return f"{rows} a probability typically moves by {np.sqrt(np.mean(misses**2)):.2g}."
    spreads = model.numbers(table).std.reshape(len(table), -1).T
    share = np.sqrt(np.mean((misses / spreads) ** 2))
    return f"{rows} a mean typically moves by {share:.0%} of its standard deviation."
