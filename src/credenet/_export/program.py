"""From a graph to what the emitters read: the steps that its results need, in order."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._export.graph import Node


class Step(NamedTuple):
    """A loop's settings hold its ``variables``, its own ``steps`` and their ``results``."""

    result: int
    op: str
    operands: list[int]
    shape: tuple[int, ...]
    settings: dict[str, Any]


class Program(NamedTuple):
    """Values are known by number. A constant is in single precision if that loses nothing."""

    constants: dict[int, FloatArray]
    steps: list[Step]
    outputs: dict[str, int]

    @property
    def n_bytes(self) -> int:
        return sum(constant.nbytes for constant in self.constants.values())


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
                listed.append(Step(number(node), node.op, operands, node.shape, settings))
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
