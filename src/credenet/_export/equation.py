"""The emitter for plain text: one network's equation, with a row worked through it.

The program is run on arrays of `Term` in the place of numbers, which spells out every element.
"""

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from credenet._export.fields import Field
from credenet._export.program import Program, Step
from credenet._wording import visible

# Each operator's sign and how tightly it binds.
_INFIX = {
    "less": ("<", 0),
    "equal": ("==", 0),
    "add": ("+", 1),
    "subtract": ("-", 1),
    "multiply": ("*", 2),
    "divide": ("/", 2),
}
_FUNCTIONS = {
    "maximum": "max",
    "minimum": "min",
    "absolute": "abs",
    "arcsinh": "asinh",
    "isnan": "missing",
    "where": "choose",
}
_TIGHTEST = 3
_GUARD = 1e4  # A limit from here up only guards against overflow, and is left out.
_WIDTH = 96


@dataclass(eq=False)
class Term:
    op: str
    operands: Sequence["Term"]
    value: float  # in the worked row
    stem: str = ""


def emit_equation(
    program: Program, fields: Sequence[Field], outputs: Sequence[Any], preamble: Sequence[str]
) -> bytes:
    inputs = [Term("input", (), field.typical) for field in fields]
    values = {n: np.vectorize(_number, "O")(array) for n, array in program.constants.items()}
    with np.errstate(all="ignore"):
        for step in program.steps:
            terms = values[step.result] = _run(step, inputs, *(values[at] for at in step.operands))
            for term in terms.flat if step.label else ():
                term.stem = term.stem or step.label
    [(stem, number)] = program.outputs.items()
    results = values[number].ravel().tolist()

    lines = [line for paragraph in preamble for line in (*_comment(paragraph), "#")]
    lines += _comment(
        "Each line defines one value. A comparison is 1 if it holds and otherwise 0, choose(a, b, "
        "c) is b if a is 1 and otherwise c, and missing(c) is 1 for a gap. After each line stands "
        "its value for a made-up row, to check by hand."
    )
    printer = _Printer(results, {term: f"c{at}" for at, term in enumerate(inputs, 1)})
    for field, term in zip(fields, inputs, strict=True):
        lines += ["", *_comment(_describe(field)), f"{printer.names[term]} = {field.typical!r}"]
    lines += ["", *_comment("x: the scaled inputs. a: a unit's sum. h: its value. o: the outputs.")]
    ends = []
    for at, (term, output) in enumerate(zip(results, outputs, strict=True), 1):
        what = "The probability of" if stem == "p" else "The expected value of"
        ends += ["", *_comment(f"{what} {_quoted(output)}")]
        ends += _definition(f"{stem}{at}", printer.spell(term, 0), term.value)
    return "\n".join([*lines, *printer.lines, *ends, ""]).encode()


def _run(step: Step, inputs: Sequence[Term], *operands: Any) -> Any:
    axis = step.settings.get("axis")
    match step.op:
        case "input":
            return np.array([inputs[step.settings["field"]]])
        case "reshape":
            return operands[0].reshape(step.shape)
        case "transpose":
            return operands[0].transpose(step.settings["order"])
        case "take":
            return operands[0].take(step.settings["indices"], axis)
        case "concatenate":
            return np.concatenate(operands, axis)
        case "matmul":
            factors = operands[0], operands[1].swapaxes(-1, -2)
            return _reduced("add", _each("multiply", *factors), -1)[..., None]
        case "sum" | "max":
            return _reduced("add" if step.op == "sum" else "maximum", operands[0], axis)
    return _each(step.op, *operands)


def _each(op: str, *arrays: Any) -> Any:
    return np.vectorize(lambda *terms: _term(op, *terms), "O")(*arrays)


def _reduced(op: str, terms: Any, axis: Any) -> Any:
    return np.vectorize(lambda row: _term(op, *row), "O", signature="(n)->()")(
        np.moveaxis(terms, axis, -1)
    )


def _number(value: Any) -> Term:
    return Term("number", (), float(value))


def _term(op: str, *operands: Term) -> Term:
    """Apply an operation, leaving out what makes no difference."""
    values = [term.value for term in operands]
    if op == "where":
        value = values[1] if values[0] else values[2]
    else:
        function = getattr(np, op)
        value = function.reduce(values) if op in ("add", "maximum") else function(*values)
    numbers = [term.value for term in operands if term.op == "number"]
    is_zero = (op == "multiply" and 0 in numbers) or (op == "less" and operands[0] is operands[1])
    if is_zero or len(numbers) == len(operands):
        return _number(0 if is_zero else value)

    def is_idle(at: int, term: Term) -> bool:
        if op in ("maximum", "minimum"):
            return term.value * (1 if op == "minimum" else -1) >= _GUARD and at > 0
        neutral = {"add": 0, "multiply": 1} | ({"subtract": 0, "divide": 1} if at else {})
        return term.value == neutral.get(op)

    kept = [t for at, t in enumerate(operands) if t.op != "number" or not is_idle(at, t)]
    is_moot = len(kept) == 1 and (len(operands) > 1 or op in ("add", "maximum"))
    return kept[0] if is_moot else Term(op, kept, float(value))


class _Printer:
    """Gives a name and a line to each term that has a stem or is used more than once."""

    def __init__(self, results: Sequence[Term], names: dict[Term, str]) -> None:
        self.names, self.uses = names, Counter[Term]()
        self.lines: list[str] = []
        counts: dict[str, int] = defaultdict(int)
        for term in list(self._in_order(results)):
            if term.operands and (term.stem or self.uses[term] > 1):
                is_sum = any(len(one.operands) > 2 for one in (term, *term.operands))
                stem = term.stem or ("a" if is_sum and term.op == "add" else "t")
                counts[stem] += 1
                self.lines += _definition(f"{stem}{counts[stem]}", self.spell(term, 0), term.value)
                names[term] = f"{stem}{counts[stem]}"

    def spell(self, term: Term, binding: int) -> str:
        """The expression, in brackets if its operator binds less tightly than ``binding``."""
        if term in self.names:
            return self.names[term]
        if term.op == "number":
            single = np.float32(np.clip(term.value, -1e38, 1e38))
            return str(single) if float(single) == term.value else f"{term.value:.12g}"
        if term.op not in _INFIX:
            arguments = ", ".join(self.spell(one, 0) for one in term.operands)
            return f"{_FUNCTIONS.get(term.op, term.op)}({arguments})"
        (sign, own), (first, *rest) = _INFIX[term.op], term.operands
        later = (self.spell(one, own + (term.op != "add")) for one in rest)
        text = f" {sign} ".join([self.spell(first, max(own, 1)), *later])
        text = text.replace("+ -", "- ").replace("- -", "+ ")
        if term.op == "subtract" and text.startswith("0.0 - "):
            text = f"-{text.removeprefix('0.0 - ')}"
        return f"({text})" if own < binding else text

    def _in_order(self, terms: Sequence[Term]) -> Iterator[Term]:
        for term in terms:
            self.uses[term] += 1
            if self.uses[term] == 1:
                yield from self._in_order(term.operands)
                yield term


def _definition(name: str, expression: str, value: float) -> list[str]:
    if len(name + expression) < _WIDTH - 20:
        return [f"{name} = {expression}  # {value:.7g}"]
    # A weight stays on one line with what it multiplies.
    body = textwrap.wrap(
        expression.replace(" * ", "\0*\0"),
        _WIDTH - 4,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [
        f"{name} = (",
        *("    " + line.replace("\0", " ") for line in body),
        f")  # {value:.7g}",
    ]


def _describe(field: Field) -> str:
    column = field.column
    if column.kind == "category":
        codes = [f"{code} for {_quoted(level)}" for code, level in enumerate(column.levels)]
        codes += [f"{len(codes)} for any other"] * column.has_rare_levels
        return f"{_quoted(column.name)}: {', '.join(codes)}"
    unit = " in days since 1970-01-01" * (column.kind == "date")
    return f"{_quoted(column.name)}{unit}, from {field.low:.10g} to {field.high:.10g}"


def _quoted(text: Any) -> str:
    return json.dumps(str(text), ensure_ascii=False)


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(visible(text), _WIDTH - 2)]
