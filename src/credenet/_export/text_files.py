"""A stand-in as text: an equation with a row worked through it, or one function in C99.

Users' text goes only into comments.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from credenet._arrays import FloatArray
from credenet._export.formula import Formula
from credenet._export.stand_in import StandIn, Writer, is_unfamiliar
from credenet._wording import shortened, visible

_EQUATION = {
    "arcsinh": "asinh({})",
    "clip": "min(max({}, {}), {})",
    "equal": "{} == {}",
    "isnan": "missing({})",
    "maximum": "max({}, {})",
    "minimum": "min({}, {})",
    "remainder": "(({}) % {})",
    "where": "choose({}, {}, {})",
}
_C = {
    "arcsinh": "asinh({})",
    "clip": "fmin(fmax({}, {}), {})",
    "equal": "(fabs({} - {}) < 0.5)",
    "maximum": "fmax({}, {})",
    "minimum": "fmin({}, {})",
    "remainder": "fmod({}, {})",
    "where": "({} ? {} : {})",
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
        return Formula(name, value.value, _EQUATION)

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
        columns.append(Formula(f"c{at + 1}", field.typical, _EQUATION))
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


class _Statements(Writer):
    """Each stem is an array."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.sizes = Counter[str]()

    def define(self, stem: str, value: Formula) -> Formula:
        name = f"{stem}[{self.sizes[stem]}]"
        self.sizes[stem] += 1
        self.lines.append(f"{name} = {value.text};")
        return Formula(name, value.value, _C)

    def layer(self, stem: str, weights: FloatArray, values: Sequence[Formula]) -> list[Formula]:
        self.sizes[stem], source = len(weights), values[0].text.removesuffix("[0]")
        total = f"weighted_sum(weights_{stem}[i], {source}, {len(values)})"
        total = total if stem == "o" else f"tanh({total})"
        self.lines.append(f"for (int i = 0; i < {len(weights)}; i++) {stem}[i] = {total};")
        worked = super().layer(stem, weights, [[one.value] for one in values])
        return [Formula(f"{stem}[{at}]", one, _C) for at, [one] in enumerate(worked)]


def emit_c(stand_in: StandIn, labels: Sequence[str], preamble: Sequence[str], name: str) -> bytes:
    """The functions are called after ``name``, so that several models can be linked together."""
    row = [Formula(f"row[{at}]", field.typical, _C) for at, field in enumerate(stand_in.fields)]
    answers = stand_in.run(row, writer := _Statements())
    environment = Environment(
        loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["inert"] = _inert
    template = environment.get_template("stand_in.c")
    text = template.render(
        name=re.sub(r"\W", "_", name, flags=re.ASCII),
        preamble=preamble,
        columns=[stand_in.describe(at) for at in range(len(row))],
        labels=[shortened(label, 100) for label in labels],
        layers=zip(stand_in.stems, (layer.tolist() for layer in stand_in.layers), strict=True),
        writer=writer,
        row=row,
        answers=answers,
        flags=map(is_unfamiliar, stand_in.fields, row),
    )
    return f"{text}\n".encode()


def _inert(text: str) -> str:
    """Part the pairs that open or close a comment or begin a trigraph, and hide backslashes."""
    return re.sub(r"/(?=\*)|\*(?=/)|\?(?=\?)|\\(?=\s|$)", r"\g<0>·", visible(text))
