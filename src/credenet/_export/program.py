"""What the emitters read: the steps of a prediction, in order.

They are recorded by asking the model about a stand-in for a table.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._export.graph import Node
from credenet._export.request import Field
from credenet._fitted.model import FittedModel


class Step(NamedTuple):
    """A loop's settings hold its ``variables``, its own ``steps`` and their ``results``."""

    result: int
    op: str
    operands: list[int]
    settings: dict[str, Any]


class Program(NamedTuple):
    """Values are known by number. A constant is in single precision if that loses nothing."""

    constants: dict[int, FloatArray]
    steps: list[Step]
    outputs: dict[str, int]


def prediction_program(
    model: FittedModel, fields: Sequence[Field], level: float, *, with_survival: bool = False
) -> Program:
    """Each result has shape (targets or classes, rows).

    A regressor's program ``with_survival`` has one more input, and the chance of exceeding it.
    """
    columns: list[Array] = [np.zeros(1)] * len(model.schema.columns)
    for at, field in enumerate(fields):  # An emitter supplies each as `Schema.read` would.
        columns[field.position] = Node("input", (1,), field=at)
    table = np.stack(columns).T
    belief: Any = model.probabilities(table) if model.is_classifier else model.numbers(table)
    names = ["proba"] if model.is_classifier else ["mean", "std", "noise_std", "model_std"]
    results = {name: getattr(belief, name) for name in names}
    results["lower"], results["upper"] = belief.interval(level)
    if with_survival:
        limit: Array = Node("input", (1,), field=len(fields))
        results["survival"] = belief.survival(np.stack([limit] * len(model.output_names)).T)
    is_flat = model.has_one_output
    return compile_graph({name: one[None] if is_flat else one.T for name, one in results.items()})


def compile_graph(outputs: Mapping[str, Node]) -> Program:
    """Whatever was recorded twice, such as a pass through the networks, is computed once."""
    constants: dict[int, FloatArray] = {}
    numbers: dict[Any, int] = {}

    def number(node: Node) -> int:
        if node.op != "constant":
            return numbers.setdefault(node.serial, len(numbers))
        value = node.settings["value"]
        with np.errstate(over="ignore"):
            single = value.astype(np.float32)
        value = single if np.array_equal(single, value) else value
        found = numbers.setdefault((value.shape, value.tobytes()), len(numbers))
        constants[found] = value
        return found

    def steps(results: Sequence[Node], first: int, known: dict[str, int]) -> list[Step]:
        listed = []
        for node in _needed(results, first):
            if node.serial < first or node.op in ("constant", "variable"):
                continue
            settings = dict(node.settings)
            if node.op == "loop":
                variables, inner = settings.pop("body")
                settings["variables"] = [number(one) for one in variables]
                settings["steps"] = steps(inner, variables[0].serial, dict(known))
                settings["results"] = [number(one) for one in inner]
            operands = [number(operand) for operand in node.operands]
            if (recipe := repr((node.op, operands, node.shape, settings))) not in known:
                known[recipe] = number(node)
                listed.append(Step(number(node), node.op, operands, settings))
            numbers[node.serial] = known[recipe]
        return listed

    listed = steps(list(outputs.values()), 0, {})
    return Program(constants, listed, {name: number(node) for name, node in outputs.items()})


def _needed(results: Sequence[Node], first: int) -> list[Node]:
    """The nodes behind the results, oldest first. The search stops at those before ``first``."""
    found: dict[int, Node] = {}
    waiting = list(results)
    while waiting:
        node = waiting.pop()
        if node.serial not in found and node.serial >= first:
            waiting += node.operands
            if node.op == "loop":  # What was made within its body belongs there.
                variables, inner = node.settings["body"]
                start = variables[0].serial
                waiting += [one for one in _needed(inner, start) if one.serial < start]
        found[node.serial] = node
    return [found[serial] for serial in sorted(found)]
