"""A program as ONNX nodes. It uses the standard operators alone, in double precision."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from credenet._export.program import Program, Step

DOUBLE, _BOOL = TensorProto.DOUBLE, TensorProto.BOOL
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


class GraphWriter:
    """Gathers nodes, under names that differ from the inputs' ``names``."""

    def __init__(self, names: Sequence[str]) -> None:
        prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in names))
        self.fresh = (f"{prefix}{number}" for number in itertools.count())
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.inputs: Sequence[str] = []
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

    def run(self, program: Program, inputs: Sequence[str]) -> dict[str, str]:
        """Append a program that reads these inputs, and give the names of its results."""
        self.inputs = inputs
        self.values = {n: self.add("Cast", one, to=DOUBLE) for n, one in program.constants.items()}
        self._run(program.steps)
        return {name: self.values[number] for name, number in program.outputs.items()}

    def _run(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self.values[step.result] = self._emit(step, *(self.values[at] for at in step.operands))

    def _emit(self, step: Step, *operands: Any) -> Any:
        add, settings = self.add, step.settings
        if step.op in _SAME:
            return add(_SAME[step.op], *operands)
        if step.op in _TESTS:
            result = add("Cast", test := add(_TESTS[step.op], *operands), to=DOUBLE)
            self.tests[result] = test
            return result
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
        self._run(steps)
        again, *state = (self.values[number] for number in results)
        describe = helper.make_tensor_value_info
        inputs = [describe(next(self.fresh), kind, []) for kind in (TensorProto.INT64, _BOOL)]
        inputs += [describe(self.values[number], DOUBLE, None) for number in variables]
        outputs = [describe(self._any(again), _BOOL, [])]
        outputs += [describe(self.add("Identity", name), DOUBLE, None) for name in state]
        body, self.nodes = helper.make_graph(self.nodes, next(self.fresh), inputs, outputs), outer
        return self.add("Loop", most, first, *start, n_results=len(start), body=body)

    def _any(self, truths: str) -> Any:
        return self.add("Greater", self.add("ReduceSum", truths, keepdims=0), 0.0)
