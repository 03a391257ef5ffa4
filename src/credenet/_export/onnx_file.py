"""The emitter for ONNX. It uses the standard operators alone, in double precision."""

import itertools
import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from credenet._export.fields import Field
from credenet._export.program import Program, Step

_DOUBLE, _BOOL, _STRING = TensorProto.DOUBLE, TensorProto.BOOL, TensorProto.STRING
_OPSET, _IR_VERSION = 20, 9  # The first that can split text.
_SAME = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "absolute": "Abs",
    "floor": "Floor",
    "sin": "Sin",
    "tanh": "Tanh",
}
_TESTS = {"less": "Less", "equal": "Equal", "isnan": "IsNaN"}


def emit_onnx(
    program: Program, fields: Sequence[Field], names: Sequence[str], is_flat: bool, about: Any
) -> bytes:
    """``names`` are those of the fields' inputs, and ``about`` goes into the metadata."""
    writer = _Writer(fields, names)
    for number, value in program.constants.items():
        writer.values[number] = writer.add("Cast", writer.constant(value), to=_DOUBLE)
    writer.run(program.steps)
    outputs, shapes = [], {step.result: step.shape for step in program.steps}
    for name, number in program.outputs.items():
        by_row = writer.add("Transpose", writer.values[number])
        if is_flat:
            by_row = writer.add("Reshape", by_row, [-1])
        writer.nodes.append(helper.make_node("Identity", [by_row], [name]))
        shape = ["rows"] if is_flat else ["rows", shapes[number][0]]
        outputs.append(helper.make_tensor_value_info(name, _DOUBLE, shape))  # type: ignore[arg-type]
    kinds = [_DOUBLE if field.column.kind == "numeric" else _STRING for field in fields]
    inputs = [
        helper.make_tensor_value_info(*pair, ["rows"]) for pair in zip(names, kinds, strict=True)
    ]
    model = helper.make_model(
        helper.make_graph(writer.nodes, "credenet", inputs, outputs, writer.initializers),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="credenet",
        producer_version=version("credenet"),
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return bytes(model.SerializeToString())


class _Writer:
    def __init__(self, fields: Sequence[Field], names: Sequence[str]) -> None:
        self.fields, self.names = fields, names
        prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))
        self.fresh = (f"{prefix}{number}" for number in itertools.count())
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.values: dict[int, Any] = {}
        self.tests: dict[str, str] = {}  # the booleans behind the values that are 1 or 0

    def constant(self, value: Any) -> str:
        self.initializers.append(numpy_helper.from_array(np.asarray(value), next(self.fresh)))
        return str(self.initializers[-1].name)

    def add(self, op: str, *operands: Any, n_results: int = 1, **attributes: Any) -> Any:
        """Append an operator. An operand that is not a name becomes a constant."""
        inputs = [one if isinstance(one, str) else self.constant(one) for one in operands]
        results = [next(self.fresh) for _ in range(n_results)]
        # Some runtimes cannot optimise a graph whose nodes have no names.
        self.nodes.append(helper.make_node(op, inputs, results, results[0], **attributes))
        return results[0] if op != "Loop" else results

    def run(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self.values[step.result] = self._emit(step, *(self.values[at] for at in step.operands))

    def _emit(self, step: Step, *operands: Any) -> Any:
        add, settings = self.add, step.settings
        if step.op in _SAME:
            return add(_SAME[step.op], *operands)
        if step.op in _TESTS:
            result = add("Cast", test := add(_TESTS[step.op], *operands), to=_DOUBLE)
            self.tests[result] = test
            return result
        match step.op:
            case "input":
                return self._read(self.fields[settings["field"]], self.names[settings["field"]])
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
                length = [step.shape[settings["axis"]]]
                return add("TopK", *operands, length, n_results=2, largest=0, **settings)
            case "take":
                return add("Gather", *operands, settings["indices"], axis=settings["axis"])
            case "concatenate":
                return add("Concat", *operands, **settings)
            case "reshape":
                return add("Reshape", *operands, [*step.shape[:-1], -1])
            case "transpose":
                return add("Transpose", *operands, perm=settings["order"])
            case "item":
                return operands[0][settings["index"]]
        return self._loop(operands[0], operands[1:], **settings)

    def _loop(
        self,
        is_needed: str,
        start: Sequence[str],
        most: int,
        variables: list[int],
        steps: list[Step],
        results: list[int],
    ) -> Any:
        first = self._any(is_needed)
        outer, self.nodes = self.nodes, []
        self.values |= {number: next(self.fresh) for number in variables}
        self.run(steps)
        again, *state = (self.values[number] for number in results)
        describe = helper.make_tensor_value_info
        inputs = [describe(next(self.fresh), kind, []) for kind in (TensorProto.INT64, _BOOL)]
        inputs += [describe(self.values[number], _DOUBLE, None) for number in variables]
        outputs = [describe(self._any(again), _BOOL, [])]
        outputs += [describe(self.add("Identity", name), _DOUBLE, None) for name in state]
        body, self.nodes = helper.make_graph(self.nodes, next(self.fresh), inputs, outputs), outer
        return self.add("Loop", most, first, *start, n_results=len(start), body=body)

    def _any(self, truths: str) -> Any:
        return self.add("Greater", self.add("ReduceSum", truths, keepdims=0), 0.0)

    def _read(self, field: Field, name: str) -> Any:
        if field.column.kind == "numeric":
            return name
        if field.column.kind == "date":
            return self._days(name)
        codes, other = field.spellings()
        # The last row matches any text, and the first match counts.
        matches = self.add("Equal", np.array([*codes, ""], dtype=object)[:, None], name)
        is_last = np.arange(len(codes) + 1)[:, None] == len(codes)
        matches = self.add("Cast", self.add("Or", matches, is_last), to=TensorProto.INT32)
        first = self.add("ArgMax", matches, axis=0, keepdims=0)
        return self.add("Gather", [*codes.values(), other], first)

    def _days(self, name: str) -> Any:
        """Days since 1970, from text such as 2024-03-01 or 2024-03-01T12:30:00. Empty is a gap."""
        add = self.add

        def split(text: str, mark: str, n_pieces: int) -> list[str]:
            """Pieces that the text lacks are "0"."""
            padded = add("StringConcat", text, np.array([f"{mark}0" * n_pieces], dtype=object))
            pieces = add("StringSplit", padded, n_results=2, delimiter=mark, maxsplit=n_pieces)
            return [add("Gather", pieces, index, axis=1) for index in range(n_pieces)]

        def numbers(text: str, mark: str) -> list[str]:
            return [add("Cast", piece, to=_DOUBLE) for piece in split(text, mark, 3)]

        def floor_of(value: str, divisor: float) -> Any:
            return add("Floor", add("Div", value, divisor))

        is_gap = add("Equal", name, np.array([""], dtype=object))
        rest, after_t = split(add("Where", is_gap, np.array(["0"], dtype=object), name), "T", 2)
        date, after_space = split(rest, " ", 2)
        year, month, day = numbers(date, "-")
        # In years that begin in March, the leap day comes last.
        months = add("Add", add("Mul", year, 12.0), add("Sub", month, 3.0))
        year = floor_of(months, 12.0)
        month = add("Sub", months, add("Mul", year, 12.0))
        terms = [(day, 1.0), (floor_of(add("Add", add("Mul", month, 153.0), 2.0), 5.0), 1.0)]
        leap_rules = (1.0, 365.0), (4.0, 1.0), (100.0, -1.0), (400.0, 1.0)
        terms += [(floor_of(year, period), days) for period, days in leap_rules]
        total = add("Sum", *(add("Mul", *term) for term in terms), -719469.0)
        for clock in (after_t, after_space):
            units = zip(numbers(clock, ":"), (24.0, 1440.0, 86400.0), strict=True)
            total = add("Sum", total, *(add("Div", *unit) for unit in units))
        return add("Where", is_gap, np.nan, total)
