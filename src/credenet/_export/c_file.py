"""The emitter for C99: a stand-in as one function. Users' text goes only into a comment."""

import re
from collections import Counter
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from credenet._arrays import FloatArray
from credenet._export.formula import Formula
from credenet._export.stand_in import StandIn, Writer, is_unfamiliar
from credenet._wording import shortened, visible

_LANGUAGE = {
    "arcsinh": "asinh({})",
    "clip": "fmin(fmax({}, {}), {})",
    "equal": "(fabs({} - {}) < 0.5)",
    "maximum": "fmax({}, {})",
    "minimum": "fmin({}, {})",
    "remainder": "fmod({}, {})",
    "where": "({} ? {} : {})",
}


class _Statements(Writer):
    """Each stem is an array."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.sizes = Counter[str]()

    def define(self, stem: str, value: Formula) -> Formula:
        name = f"{stem}[{self.sizes[stem]}]"
        self.sizes[stem] += 1
        self.lines.append(f"{name} = {value.text};")
        return Formula(name, value.value, _LANGUAGE)

    def layer(self, stem: str, weights: FloatArray, values: Sequence[Formula]) -> list[Formula]:
        self.sizes[stem], source = len(weights), values[0].text.removesuffix("[0]")
        total = f"weighted_sum(weights_{stem}[i], {source}, {len(values)})"
        total = total if stem == "o" else f"tanh({total})"
        self.lines.append(f"for (int i = 0; i < {len(weights)}; i++) {stem}[i] = {total};")
        worked = super().layer(stem, weights, [[one.value] for one in values])
        return [Formula(f"{stem}[{at}]", one, _LANGUAGE) for at, [one] in enumerate(worked)]


def emit_c(stand_in: StandIn, labels: Sequence[str], preamble: Sequence[str], name: str) -> bytes:
    """The functions are called after ``name``, so that several models can be linked together."""
    row = [
        Formula(f"row[{at}]", field.typical, _LANGUAGE) for at, field in enumerate(stand_in.fields)
    ]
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
