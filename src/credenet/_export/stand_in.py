"""A small network that stands in for a whole model, in a workbook, a C file or an equation.

`StandIn.run` is the only statement of what it computes. On arrays it gives numbers, and on each
format's `Formula` it writes that format's text.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._export.fields import Field
from credenet._io.names import quote

# To stay finite, a value is held within so many times the largest, and an exponent within this.
_FARTHEST = 1000
_LARGEST_EXPONENT = 100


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
    """A function of one field: of its value as given, or else with a gap filled in."""

    field: int
    function: Callable[[Array], Array]
    reads_gaps: bool = False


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


def encode(
    fields: Sequence[Field], inputs: Sequence[Input], columns: Array, writer: Writer
) -> list[Array]:
    filled = {}
    for at, (field, value) in enumerate(zip(fields, columns, strict=True)):
        if any(one.field == at and not one.reads_gaps for one in inputs):
            reach = float(f"{_FARTHEST * (max(-field.low, field.high) or 1):.0g}")
            held = np.clip(value, -reach, reach)
            filled[at] = writer.define("v", np.where(np.isnan(value), field.typical, held))
    return [
        writer.define("x", function(columns[at] if reads_gaps else filled[at]))
        for at, function, reads_gaps in inputs
    ]


def is_unfamiliar(field: Field, value: Array) -> Array:
    """1 for a value outside the training range, an unknown code or a new gap, and otherwise 0."""
    is_outside = np.where(value < field.low, 1, np.where(value > field.high, 1, 0))
    return np.where(np.isnan(value), not field.had_gaps, is_outside)


def _exp(value: Array) -> Array:
    return np.exp(np.clip(value, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
