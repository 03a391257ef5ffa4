"""An ONNX file: a model's raw columns, read as `Schema.read` would, and then its program."""

import json
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from credenet._arrays import Array
from credenet._export.fields import Field
from credenet._export.graph import Node
from credenet._export.onnx_writer import DOUBLE, GraphWriter
from credenet._export.program import Program, compile_graph
from credenet._io.names import quote
from credenet._io.numbers import GAP_MARKERS

_OPSET, _IR_VERSION = 20, 9  # The first that can split text.
_DAY = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
_CLOCK = (
    r"(([01]?\d|2[0-4]):[0-5]\d(:[0-5]\d(\.\d+)?)?|(0?[1-9]|1[0-2])(:[0-5]\d){1,2} ?(am|pm|AM|PM))"
    r" ?(Z|[+-]\d\d(:?\d\d)?)?"
)


def emit_onnx(
    program: Program, fields: Sequence[Field], names: Sequence[str], is_flat: bool, about: Any
) -> bytes:
    """``names`` are those of the fields' inputs, and ``about`` goes into the metadata."""
    writer = GraphWriter(names)
    add, describe = writer.add, helper.make_tensor_value_info
    # Runtimes stumble over empty arrays, so a batch without rows is given one for the time being.
    n_rows = add("Shape", names[0])
    at_least_one, inputs, columns = add("Max", n_rows, [1]), [], []
    for field, name in zip(fields, names, strict=True):
        is_number = field.column.kind == "numeric"
        inputs.append(describe(name, DOUBLE if is_number else TensorProto.STRING, ["rows"]))
        padded = add("Concat", name, [0.0] if is_number else _texts(""), axis=0)
        cells = add("Slice", padded, [0], at_least_one)
        read = {"category": _codes, "date": _days}.get(field.column.kind)
        columns.append(read(writer, field, cells) if read else cells)

    outputs, shapes = [], {step.result: step.shape for step in program.steps}
    for name, value in writer.run(program, columns).items():
        by_row = add("Reshape", value, [-1]) if is_flat else add("Transpose", value)
        writer.nodes.append(
            helper.make_node("Identity", [add("Slice", by_row, [0], n_rows)], [name])
        )
        shape: list[Any] = ["rows"] if is_flat else ["rows", shapes[program.outputs[name]][0]]
        outputs.append(describe(name, DOUBLE, shape))
    model = helper.make_model(
        helper.make_graph(writer.nodes, "credenet", inputs, outputs, writer.initializers),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="credenet",
        producer_version=version("credenet"),
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return bytes(model.SerializeToString())


def _texts(*texts: str) -> Array:
    return np.array(texts, dtype=object)


def _codes(writer: GraphWriter, field: Field, cells: str) -> Any:
    add, (codes, other) = writer.add, field.spellings()
    # The last row matches any text, and the first match counts.
    matches = add("Equal", _texts(*codes, "")[:, None], cells)
    is_last = np.arange(len(codes) + 1)[:, None] == len(codes)
    matches = add("Cast", add("Or", matches, is_last), to=TensorProto.INT32)
    return add("Gather", [*codes.values(), other], add("ArgMax", matches, axis=0, keepdims=0))


def _days(writer: GraphWriter, field: Field, cells: str) -> Any:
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
        compile_graph(_count_days(field.column.day_first, *nodes)),
        [add("Cast", part, to=DOUBLE) for part in parts],
    ).values()
    # ONNX cannot raise an error, but a runtime names the node at which an index is out of range.
    zeros = add("Gather", [0.0], add("Cast", is_refused, to=TensorProto.INT64))
    writer.nodes[-1].name = (
        f"Column {quote(field.column.name)} holds text that is no date, or whose day and month "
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
