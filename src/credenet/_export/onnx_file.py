"""An ONNX file: a model's raw columns, read as `Schema.read` would, and then its program.

It uses the standard operators alone, in double precision.
"""

import itertools
import json
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl
from onnx import TensorProto, helper, numpy_helper

from credenet._arrays import Array
from credenet._data.schema import Column
from credenet._errors import Notice
from credenet._export.graph import Node
from credenet._export.program import Program, Step, compile_graph, prediction_program
from credenet._export.request import Field, Request, refuse_size
from credenet._io.names import make_distinct, quote
from credenet._io.numbers import GAP_MARKERS

_MOST_BYTES = 2_000_000_000  # that ONNX's container format can hold
_OPSET, _IR_VERSION = 20, 9  # The first that can split text.
_DAY = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
_CLOCK = (
    r"(([01]?\d|2[0-4]):[0-5]\d(:[0-5]\d(\.\d+)?)?|(0?[1-9]|1[0-2])(:[0-5]\d){1,2} ?(am|pm|AM|PM))"
    r" ?(Z|[+-]\d\d(:?\d\d)?)?"
)
# The operations whose names differ from ONNX's by more than a capital.
_SPELLINGS = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "absolute": "Abs",
    "isnan": "IsNaN",
}
_DOUBLE, _BOOL = TensorProto.DOUBLE, TensorProto.BOOL
_describe = helper.make_tensor_value_info


def emit_onnx(request: Request) -> tuple[bytes, list[Notice]]:
    model, fields = request.model, request.fields
    program = prediction_program(model, fields, request.level)
    refuse_size(sum(constant.nbytes for constant in program.constants.values()), _MOST_BYTES)
    wanted = [field.column.name for field in fields]
    names = make_distinct([*program.outputs, *wanted])[len(program.outputs) :]
    writer = _Writer(names)
    add = writer.add
    # Runtimes stumble over empty arrays, so a batch without rows is given one for the time being.
    n_rows = add("Shape", names[0])
    at_least_one, inputs, columns, outputs = add("Max", n_rows, [1]), [], [], []
    for field, name in zip(fields, names, strict=True):
        read = {"category": _codes, "date": _days}.get(field.column.kind)
        inputs.append(_describe(name, TensorProto.STRING if read else _DOUBLE, ["rows"]))
        padded = add("Concat", name, _texts("") if read else [0.0], axis=0)
        cells = add("Slice", padded, [0], at_least_one)
        columns.append(read(writer, field.column, cells) if read else cells)

    shape: list[Any] = ["rows"] if model.has_one_output else ["rows", len(model.output_names)]
    for name, value in writer.run(program, columns).items():
        by_row = add("Reshape", value, [-1]) if model.has_one_output else add("Transpose", value)
        asked = add("Slice", by_row, [0], n_rows)
        writer.nodes.append(helper.make_node("Identity", [asked], [name]))
        outputs.append(_describe(name, _DOUBLE, shape))
    file = helper.make_model(
        helper.make_graph(writer.nodes, "credenet", inputs, outputs, writer.initializers),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="credenet",
        producer_version=version("credenet"),
    )
    about = {
        "columns": list(map(_about_column, fields, names)),
        "classes" if model.is_classifier else "targets": model.output_names,
        "level": request.level,
        "notes": request.notes,
    }
    helper.set_model_props(file, {key: json.dumps(value) for key, value in about.items()})
    remarks = [
        f"An output is called {quote(old)}, so that column's input is called {quote(new)}."
        for old, new in zip(wanted, names, strict=True)
        if old != new
    ]
    return bytes(file.SerializeToString()), list(map(Notice.of, remarks))


def _about_column(field: Field, input_name: str) -> dict[str, Any]:
    column, ends = field.column, [field.low, field.high]
    about: dict[str, Any] = {"name": column.name, "kind": column.kind, "input": input_name}
    if column.kind == "category":
        return about | {"levels": column.levels}
    return about | {"range": list(map(column.spell, ends)) if column.kind == "date" else ends}


class _Writer:
    """Gathers nodes, under names that differ from the inputs' ``names``."""

    def __init__(self, names: Sequence[str]) -> None:
        prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))
        self.fresh = (f"{prefix}{number}" for number in itertools.count())
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.inputs: Sequence[str] = []
        self.values: dict[int, Any] = {}
        self.tests: dict[str, str] = {}  # the booleans behind the values that are 1 or 0

    def add(self, op: str, *operands: Any, n_results: int = 1, **attributes: Any) -> Any:
        """Append an operator. An operand that is not a name becomes a constant."""
        inputs = [one if isinstance(one, str) else next(self.fresh) for one in operands]
        for one, name in zip(operands, inputs, strict=True):
            if not isinstance(one, str):
                self.initializers.append(numpy_helper.from_array(np.asarray(one), name))
        results = [next(self.fresh) for _ in range(n_results)]
        # Some runtimes cannot optimise a graph whose nodes have no names.
        self.nodes.append(helper.make_node(op, inputs, results, results[0], **attributes))
        return results[0] if op != "Loop" else results

    def run(self, program: Program, inputs: Sequence[str]) -> dict[str, str]:
        """Append a program that reads these inputs, and give the names of its results."""
        self.inputs = inputs
        self.values = {n: self.add("Cast", one, to=_DOUBLE) for n, one in program.constants.items()}
        self._run(program.steps)
        return {name: self.values[number] for name, number in program.outputs.items()}

    def _run(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self.values[step.result] = self._emit(step, *(self.values[at] for at in step.operands))

    def _emit(self, step: Step, *operands: Any) -> Any:
        add, settings = self.add, step.settings
        match step.op:
            case "input":
                return self.inputs[settings["field"]]
            case "where":
                test = self.tests.get(operands[0]) or add("Cast", operands[0], to=_BOOL)
                return add("Where", test, *operands[1:])
            # Runtimes have these two in single precision only.
            case "cos":
                return add("Sin", add("Add", *operands, np.pi / 2))
            case "arcsinh":
                size = add("Min", add("Abs", *operands), 1e150)
                root = add("Sqrt", add("Add", add("Mul", size, size), 1.0))
                return add("Mul", add("Sign", *operands), add("Log", add("Add", size, root)))
            case "sum" | "max":
                return add(f"Reduce{step.op.title()}", *operands, [settings["axis"]], keepdims=0)
            case "sort":
                length, axis = [settings["length"]], settings["axis"]
                return add("TopK", *operands, length, n_results=2, largest=0, axis=axis)
            case "take":
                return add("Gather", *operands, settings["indices"], axis=settings["axis"])
            case "concatenate":
                return add("Concat", *operands, **settings)
            case "reshape":
                return add("Reshape", *operands, [*settings["leading"], -1])
            case "transpose":
                return add("Transpose", *operands, perm=settings["order"])
            case "item":
                return operands[0][settings["index"]]
            case "loop":
                return self._loop(operands[0], operands[1:], settings)
        result = add(_SPELLINGS.get(step.op, step.op.title()), *operands)
        if step.op in ("less", "equal", "isnan"):
            test, result = result, add("Cast", result, to=_DOUBLE)
            self.tests[result] = test
        return result

    def _loop(self, is_needed: str, start: Sequence[str], settings: dict[str, Any]) -> Any:
        first, variables = self._any(is_needed), settings["variables"]
        outer, self.nodes = self.nodes, []
        self.values |= {number: next(self.fresh) for number in variables}
        self._run(settings["steps"])
        again, *state = (self.values[number] for number in settings["results"])
        inputs = [_describe(next(self.fresh), kind, []) for kind in (TensorProto.INT64, _BOOL)]
        inputs += [_describe(self.values[number], _DOUBLE, None) for number in variables]
        outputs = [_describe(self._any(again), _BOOL, [])]
        outputs += [_describe(self.add("Identity", name), _DOUBLE, None) for name in state]
        body, self.nodes = helper.make_graph(self.nodes, next(self.fresh), inputs, outputs), outer
        return self.add("Loop", settings["most"], first, *start, n_results=len(start), body=body)

    def _any(self, truths: str) -> Any:
        return self.add("Greater", self.add("ReduceSum", truths, keepdims=0), 0.0)


def _texts(*texts: str) -> Array:
    return np.array(texts, dtype=object)


def _codes(writer: _Writer, column: Column, cells: str) -> Any:
    """A category's code for each usual way of writing it, and one for any other text."""
    add, texts = writer.add, [*column.levels, *GAP_MARKERS]
    texts = [form for t in texts for form in (t, t.lower(), t.upper(), t.capitalize())] + ["NaN"]
    *found, other = column.read(pl.Series([*texts, "\0"])).tolist()
    codes = {text: code for text, code in zip(texts, found, strict=True) if code != other}
    # The last row matches any text, and the first match counts.
    matches = add("Equal", _texts(*codes, "")[:, None], cells)
    is_last = np.arange(len(codes) + 1)[:, None] == len(codes)
    matches = add("Cast", add("Or", matches, is_last), to=TensorProto.INT32)
    return add("Gather", [*codes.values(), other], add("ArgMax", matches, axis=0, keepdims=0))


def _days(writer: _Writer, column: Column, cells: str) -> Any:
    """Days since 1970, or the part of a day for a bare time. Other text stops the runtime."""
    add = writer.add

    def matches(pattern: str) -> Any:
        return add("RegexFullMatch", cells, pattern=pattern)

    def cut(text: str, marks: str) -> tuple[str, str]:
        """What comes before the first of the marks, and all but the other marks after it."""
        after = add("Identity", _texts(""))
        for mark in marks:  # One more row, which has the mark, makes sure of two pieces.
            longer = add("Concat", text, _texts(mark), axis=0)
            pieces = add("StringSplit", longer, n_results=2, delimiter=mark, maxsplit=1)
            text, rest = (
                add("Gather", add("Slice", pieces, [0], [-1]), at, axis=1) for at in (0, 1)
            )
            after = add("StringConcat", rest, after)
        return text, after

    def thirds(text: str, marks: str) -> list[str]:
        first, rest = cut(text, marks)
        return [first, *cut(rest, marks)]

    is_dated, is_bare = matches(f"{_DAY}([T ]{_CLOCK})?"), matches(_CLOCK)
    on_day_zero = add("StringConcat", _texts("1970-1-1 "), add("Where", is_bare, cells, _texts("")))
    day, time = cut(add("Where", is_dated, cells, on_day_zero), "T ")
    clock, zone = cut(time, "+-")
    pieces = [*thirds(day, "-/."), *thirds(cut(clock, "ZapAP ")[0], ":"), *cut(zone, ":")]
    gap = f"(?i)\\s*({'|'.join(map(re.escape, GAP_MARKERS))})\\s*"
    patterns = gap, r"\d+\..*", "(?i).*[ap]m.*", "(?i).*pm.*", ".*:.*-.*", r".*:.*[+-]\d{4}"
    parts = [add("StringConcat", _texts("0"), piece) for piece in pieces]
    parts += [is_dated, is_bare, *map(matches, patterns)]
    nodes = (Node("input", (1,), field=at) for at in range(len(parts)))
    days, is_refused = writer.run(
        compile_graph(_count_days(column.day_first, *nodes)),
        [add("Cast", part, to=_DOUBLE) for part in parts],
    ).values()
    # ONNX cannot raise an error, but a runtime names the node at which an index is out of range.
    zeros = add("Gather", [0.0], add("Cast", is_refused, to=TensorProto.INT64))
    writer.nodes[-1].name = (
        f"Column {quote(column.name)} holds text that is no date, or whose day and month "
        "could be swapped. Write it like 2024-03-01, 2024-03-01T12:30:00+01:00 or 12:30."
    )
    return add("Add", days, zeros)


def _count_days(day_first: bool | None, *parts: Array) -> dict[str, Node]:
    """From the numbers in a date's text, and which of the patterns it matches."""
    first, second, third, hours, minutes, seconds, zone_hours, zone_minutes, *flags = parts
    is_dated, is_bare, is_gap, has_dots, has_halves, is_pm, is_west, is_packed = flags

    def since_1970(year: Array, month: Array, day: Array) -> Array:
        # In years that begin in March, the leap day comes last.
        year, month = year + np.floor((month - 3) / 12), (month - 3) % 12
        leap_days = np.floor(year / 4) - np.floor(year / 100) + np.floor(year / 400)
        return 365 * year + leap_days + np.floor((153 * month + 2) / 5) + day - 719_469

    is_iso, is_swapped = first > 31, (second > 12) | (first <= 12) * (day_first is False)
    year = np.where(is_iso, first, third)
    month: Array = np.where(is_swapped & ~is_iso, first, second)
    day: Array = np.where(is_iso, third, np.where(is_swapped, second, first))
    date = since_1970(year, month, day)
    is_real = (month > 0) & (month < 13) & (day > 0) & (date < since_1970(year, month + 1, 1))
    is_unclear = (np.maximum(first, second) <= 12) & ~(first == second) & ~has_dots
    is_read = (is_dated | is_bare) & is_real & ~(is_unclear * (day_first is None))

    hours = np.where(has_halves, hours % 12 + 12 * is_pm, hours)
    packed = 60 * np.floor(zone_hours / 100) + zone_hours % 100
    offset = (1 - 2 * is_west) * np.where(is_packed, packed, 60 * zone_hours + zone_minutes)
    time = (3600 * hours + 60 * (minutes - offset) + seconds) / 86_400
    days = np.where(is_gap, np.nan, np.where(is_bare, time % 1, date + time))
    return {"days": days, "is_refused": ~(is_read | is_gap)}
