"""The emitter for plain text: a stand-in's equation, with a row worked through it."""

import textwrap
from collections import Counter
from collections.abc import Sequence

import numpy as np

from credenet._arrays import FloatArray
from credenet._export.formula import Formula
from credenet._export.stand_in import StandIn, Writer
from credenet._wording import visible

_LANGUAGE = {
    "arcsinh": "asinh({})",
    "clip": "min(max({}, {}), {})",
    "equal": "{} == {}",
    "isnan": "missing({})",
    "maximum": "max({}, {})",
    "minimum": "min({}, {})",
    "remainder": "(({}) % {})",
    "where": "choose({}, {}, {})",
}
_WIDTH = 96


class _Lines(Writer):
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.counts = Counter[str]()

    def define(self, stem: str, value: Formula) -> Formula:
        self.counts[stem] += 1
        name = f"{stem}{self.counts[stem]}"
        if len(name + value.text) < _WIDTH - 20:
            self.lines.append(f"{name} = {value.text}  # {value.value:.7g}")
        else:  # A weight stays on one line with what it multiplies.
            glued = value.text.replace(" * ", "\0*\0")
            body = textwrap.wrap(glued, _WIDTH - 4, break_on_hyphens=False, break_long_words=False)
            body = ["    " + line.replace("\0", " ") for line in body]
            self.lines += [f"{name} = (", *body, f")  # {value.value:.7g}"]
        return Formula(name, value.value, _LANGUAGE)

    def layer(self, stem: str, weights: FloatArray, values: Sequence[Formula]) -> list[Formula]:
        sums = (
            sum((weight * value for weight, value in zip(own, values, strict=True)), bias)
            for bias, *own in weights.tolist()
        )
        return [self.define(stem, one if stem == "o" else np.tanh(one)) for one in sums]


def emit_equation(stand_in: StandIn, labels: Sequence[str], preamble: Sequence[str]) -> bytes:
    writer = _Lines()
    writer.lines += [line for paragraph in preamble for line in (*_comment(paragraph), "#")]
    writer.lines += _comment(
        "Each line defines one value. choose(a, b, c) is b if a holds and otherwise c, and "
        "missing(c) holds for a gap. After each line stands its value for a made-up row, to check "
        "by hand. Keep to the ranges below."
    )
    columns = []
    for at, field in enumerate(stand_in.fields):
        columns.append(Formula(f"c{at + 1}", field.typical, _LANGUAGE))
        writer.lines += ["", *_comment(stand_in.describe(at)), f"c{at + 1} = {field.typical!r}"]
    writer.lines += ["", "# v: a column without gaps. x: an input. h: a hidden unit. o: an output."]
    answers = stand_in.run(columns, writer)
    stems = ["y", "lower", "upper"] * len(stand_in.scales) or ["p"] * len(labels)
    for stem, label, answer in zip(stems, labels, answers, strict=True):
        writer.lines += ["", *_comment(label)]
        writer.define(stem, answer)
    return "\n".join([*writer.lines, ""]).encode()


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(visible(text), _WIDTH - 2)]
