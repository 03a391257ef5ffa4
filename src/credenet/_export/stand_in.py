"""A small network that stands in for a whole model, in a workbook, a C file or an equation.

`StandIn.run` is the only statement of what it computes. On arrays it gives numbers, and on each
format's `Formula` it writes that format's text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._data import encoding_parts as parts
from credenet._export.request import Field, decimals_for
from credenet._fitted.model import FittedModel
from credenet._io.names import quote

# To stay finite, a value is held within so many times the largest, and an exponent within this.
_FARTHEST = 1000
_LARGEST_EXPONENT = 100
# With the largest network, these keep a C file under 200 kB.
MOST_FIELDS, _MOST_INPUTS_AND_OUTPUTS = 120, 300
_INDICATORS = parts.OneHot, parts.Gap


class Writer:
    """Takes the steps of a calculation. This one works them out, and a format's writes them."""

    def define(self, stem: str, value: Array) -> Array:
        """Give a value the next name with this stem."""
        return value

    def layer(self, stem: str, weights: FloatArray, values: Sequence[Array]) -> Sequence[Array]:
        """Each unit's bias plus its weighted ``values``, through tanh if the stem is not "o"."""
        sums = weights[:, :1] + weights[:, 1:] @ np.array(values)
        return list(sums if stem == "o" else np.tanh(sums))


class Input(NamedTuple):
    """One of the `_terms` of a part of the model's encoding, which reads the field at ``field``."""

    field: int
    part: parts.Part
    term: int


class Scale(NamedTuple):
    """The network sees a target, or its logarithm after adding ``shift``, standardised."""

    center: float
    spread: float
    shift: float | None
    support: tuple[float, float]
    is_whole: bool

    def standardize(self, values: FloatArray) -> FloatArray:
        values = values if self.shift is None else np.log(values + self.shift)
        return (values - self.center) / self.spread

    def answers(self, outputs: Sequence[Array], writer: Writer) -> list[Array]:
        """The mean and the interval's ends, which lie one width each way from ``skew`` widths."""
        mean, skew, log_width = outputs
        width = writer.define("w", _exp(log_width))
        answers: list[Array] = []
        for value in (mean, mean + width * (skew - 1), mean + width * (skew + 1)):
            value = self.center + self.spread * value
            if self.shift is not None:
                value = _exp(value) - self.shift if self.shift else _exp(value)
            value = np.floor(value + 0.5) if self.is_whole and answers else value
            value = np.maximum(value, self.support[0]) if np.isfinite(self.support[0]) else value
            value = np.minimum(value, self.support[1]) if np.isfinite(self.support[1]) else value
            answers.append(value)
        return answers


@dataclass(frozen=True)
class StandIn:
    """There is a scale for each target, or none for classes."""

    fields: Sequence[Field]
    inputs: Sequence[Input]
    layers: Sequence[FloatArray]
    scales: Sequence[Scale]

    def predict(self, table: FloatArray) -> FloatArray:
        """The answers, (answers, rows), for rows as `Schema.read` gives them."""
        return np.array(self.run([table[:, field.position] for field in self.fields], Writer()))

    def run(self, columns: Sequence[Array], writer: Writer) -> list[Array]:
        """Each class's probability, or each target's mean, lower end and upper end."""
        values: Sequence[Array] = encode(self.fields, self.inputs, columns, writer)
        for stem, weights in zip(self.stems, self.layers, strict=True):
            values = writer.layer(stem, weights, values)
        if not self.scales:
            odds = [writer.define("e", _exp(value)) for value in values]
            total = writer.define("t", sum(odds[1:], odds[0]))
            return [one / total for one in odds]
        return [
            answer
            for at, scale in enumerate(self.scales)
            for answer in scale.answers(values[3 * at : 3 * at + 3], writer)
        ]

    @property
    def stems(self) -> list[str]:
        return [*(f"h{at}_" for at in range(1, len(self.layers))), "o"]

    def describe(self, at: int) -> str:
        """How to give a field as a number. Of many categories, those that it tells apart."""
        field, name = self.fields[at], quote(self.fields[at].column.name)
        if field.column.kind == "category":
            n_known = sum(one.field == at for one in self.inputs)
            codes = [f"{k} for {quote(one)}" for k, one in enumerate(field.column.levels[:n_known])]
            return f"{name}: {', '.join([*codes, '-1 for any other'])}"
        ends = f"from {field.low:.10g} to {field.high:.10g}"
        if field.column.kind == "numeric":
            return f"{name}, {ends}"
        unit = (
            "as a fraction of the day" if field.is_time_of_day else "in days since 1970-01-01 UTC"
        )
        return f"{name} {unit}, {ends} ({field.range})"


def choose_inputs(
    model: FittedModel, fields: Sequence[Field], has_ramps: bool, n_outputs: int
) -> list[Input]:
    """If there are too many, those are kept that say most about the most relevant columns."""
    offers: list[tuple[float, Input]] = []
    for at, field in enumerate(fields):
        own = [part for part in model.encoding.parts if part.column == field.position]
        own += [] if field.had_gaps else [parts.Gap(field.position, share=0.0)]
        offers += [
            (share * model.relevance[field.position], Input(at, part, term))
            for part in own
            if has_ramps or not isinstance(part, parts.Ramps)
            for term, (share, _) in enumerate(_terms(part, field.typical))
        ]
    most = max(_MOST_INPUTS_AND_OUTPUTS - n_outputs, len(fields))
    kept = np.argsort([-worth for worth, _ in offers], kind="stable")[:most]
    return [offers[at][1] for at in sorted(kept)]


def encode(
    fields: Sequence[Field], inputs: Sequence[Input], columns: Array, writer: Writer
) -> list[Array]:
    """Indicators read a column as it was given. All other inputs read it with its gaps filled."""
    filled, encoded = {}, []
    for at in sorted({one.field for one in inputs if not isinstance(one.part, _INDICATORS)}):
        field, value = fields[at], columns[at]
        reach = float(f"{_FARTHEST * (max(-field.low, field.high) or 1):.0g}")
        held = np.clip(value, -reach, reach)
        filled[at] = writer.define("v", np.where(np.isnan(value), field.typical, held))
    for (at, part), own in groupby(inputs, lambda one: one[:2]):
        terms = _terms(part, columns[at] if isinstance(part, _INDICATORS) else filled[at])
        kept = {one.term for one in own}
        encoded += [writer.define("x", x) for term, (_, x) in enumerate(terms) if term in kept]
    return encoded


def _terms(part: parts.Part, value: Array) -> Iterator[tuple[float, Array]]:
    """The model's own view of a column, in short formulas.

    Each comes after a rough share of what there is to know about the column.
    """
    match part:
        case parts.Scaled():
            offset = value - round(part.center, decimals_for(part.scale))
            if part.soften:
                yield 1.0, 3 * np.arcsinh(offset / float(f"{3 * part.scale:.2g}"))
            else:
                yield 1.0, offset / float(f"{part.scale:.2g}")
        case parts.Logarithm():
            yield 1.0, np.arcsinh(value / part.knee) / float(f"{part.scaled.scale:.2g}")
        case parts.Gap():
            yield 0.3 if part.share else 0.01, np.where(np.isnan(value), 1, 0)
        case parts.OneHot():
            for code, share in enumerate(part.shares):
                yield share, np.where(value == code, 1, 0)
        case parts.Ramps():
            for start, end in pairwise(part.knots):
                rise = (value - float(f"{start:.14g}")) / float(f"{end - start:.6g}")
                yield 0.5 / part.width, np.clip(rise, 0, 1)
        case parts.Season():
            for harmonic, wave in product(range(1, part.n_harmonics + 1), (np.sin, np.cos)):
                yield 0.5 / harmonic, wave(2 * np.pi * harmonic / part.period_days * value)
        case parts.Month():
            for distance, days in product(parts.place_in_month(value), (1, 4, 15)):
                yield 0.1, np.exp(distance / -days)
            for day in part.days or ():
                yield 0.1, np.where(parts.place_in_month(value)[0] == day - 1, 1, 0)


def is_unfamiliar(field: Field, value: Array) -> Array:
    """1 for a value outside the training range, an unknown code or a new gap, and otherwise 0."""
    is_outside = np.where(value < field.low, 1, np.where(value > field.high, 1, 0))
    return np.where(np.isnan(value), not field.had_gaps, is_outside)


def _exp(value: Array) -> Array:
    return np.exp(np.clip(value, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
