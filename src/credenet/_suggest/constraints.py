"""Linear constraints on inputs and outputs, read from text. The text is parsed and never run."""

import ast
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._errors import CredenetError
from credenet._io.names import quote, suggest

_PLACEHOLDER = "_column_"
_SIDES = {ast.LtE: 1, ast.Lt: 1, ast.Eq: 1, ast.GtE: -1, ast.Gt: -1}
_ROUNDING, _STRICT_MARGIN = 1e-10, 1e-7


class Constraint(NamedTuple):
    """``weights @ values <= bound``, or ``==``, for the inputs and then the outputs."""

    text: str
    weights: FloatArray
    bound: float
    is_equality: bool
    leeway: float = 0.0  # by which an equality may be missed

    def excess(self, table: FloatArray) -> FloatArray:
        """How far each row is from meeting it, or zero if that is only rounding."""
        used = np.flatnonzero(self.weights[: table.shape[1]])
        terms = table[:, used] * self.weights[used]
        excess = terms.sum(axis=1) - self.bound
        is_met = abs(excess) <= self.leeway + _ROUNDING * abs(terms).sum(axis=1)
        return np.where(is_met | ((excess < 0) & (not self.is_equality)), 0.0, excess)


def are_met(constraints: Sequence[Constraint], table: FloatArray) -> BoolArray:
    excesses = [np.zeros(len(table)), *(one.excess(table) for one in constraints)]
    return np.asarray(~np.any(excesses, axis=0))


def parse_constraint(text: str, names: Sequence[str]) -> list[Constraint]:
    """One for each comparison in a text such as ``10 <= water + 2*salt <= 40``."""

    def refusal(reason: str) -> CredenetError:
        return CredenetError(
            f"The constraint {quote(text)} {reason}. Write sums of columns times numbers, with <=, "
            '>= or =, as in "a + 2*b <= 100".'
        )

    def linear(node: ast.expr) -> FloatArray:
        """The weights of the names, and last the constant."""
        terms: FloatArray = np.zeros(len(names) + 1)
        match node:
            case ast.Constant(value=int() | float() as number):
                terms[-1] = number
            case ast.Name(id=name) if name in places:
                terms[places[name]] = 1
            case ast.Name(id=name):
                raise CredenetError(
                    f"The constraint {quote(text)} names {quote(name)}, which is no input or "
                    f"output of the model. {suggest(name, names)}"
                )
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                terms = linear(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(op=ast.Add() | ast.Sub() as sign, left=left, right=right):
                terms = linear(left) + linear(right) * (-1 if isinstance(sign, ast.Sub) else 1)
            case ast.BinOp(op=ast.Mult() | ast.Div() as sign, left=left, right=right):
                a, b = linear(left), linear(right)
                if b[:-1].any() and (a[:-1].any() or isinstance(sign, ast.Div)):
                    raise refusal("is not linear")
                if isinstance(sign, ast.Div):
                    terms = a / b[-1]
                else:
                    terms = a * b[-1] if a[:-1].any() else a[-1] * b
            case _:
                raise refusal("is not linear")
        return terms

    places = {f"{_PLACEHOLDER}{place}": place for place in range(len(names))}
    try:
        tree = ast.parse(_with_placeholders(str(text), names), mode="eval").body
        if not isinstance(tree, ast.Compare) or any(type(op) not in _SIDES for op in tree.ops):
            raise refusal("is no comparison")
        with np.errstate(all="ignore"):
            sides = [linear(side) for side in (tree.left, *tree.comparators)]
    except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        raise refusal("cannot be read, or misspells a column") from error
    constraints = []
    for op, (left, right) in zip(tree.ops, pairwise(sides), strict=True):
        terms = _SIDES[type(op)] * (left - right)
        if not (terms[:-1].any() and np.isfinite(terms).all()):
            raise refusal("compares no column with a finite number")
        margin = isinstance(op, ast.Lt | ast.Gt) * _STRICT_MARGIN * abs(terms).max()
        constraints.append(
            Constraint(text, terms[:-1], -terms[-1] - margin, isinstance(op, ast.Eq))
        )
    return constraints


def _with_placeholders(text: str, names: Sequence[str]) -> str:
    """Let a name hold anything. One that looks like a number has to be quoted."""
    # A target that was computed from a column may have kept its name, which then means the column.
    first = {name: at for at, name in reversed(list(enumerate(names)))}
    places = {mark + name + mark: at for name, at in first.items() for mark in "`'\""}
    places |= {name: at for name, at in first.items() if not re.fullmatch(r"[\d.\s]*", name)}
    pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    text = re.sub(
        rf"(?<![\w.])(?:{pattern})(?!\w)", lambda m: f" {_PLACEHOLDER}{places[m[0]]} ", text
    )
    return re.sub(r"(?<![<>=!])=(?!=)", "==", text).replace("≤", "<=").replace("≥", ">=").strip()
