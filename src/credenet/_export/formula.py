"""A number in another language: NumPy code that runs on a `Formula` spells itself out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# Each operator's sign and how tightly it binds. They are alike in C, Python and a spreadsheet.
_INFIX = {
    "less": ("<", 0),
    "greater": (">", 0),
    "add": ("+", 1),
    "subtract": ("-", 1),
    "multiply": ("*", 2),
    "divide": ("/", 2),
}
_TIGHTEST = 3


@dataclass(eq=False)
class Formula(NDArrayOperatorsMixin):
    """``value`` is its result in a worked row.

    ``language`` has a template for each function of NumPy's that it spells in a way of its own.
    """

    text: str
    value: float
    language: Mapping[str, str]
    binding: int = _TIGHTEST

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any) -> "Formula":
        return self._apply(ufunc.__name__, *operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, named: Any) -> "Formula":
        return self._apply(function.__name__, *operands)

    def _apply(self, name: str, *operands: Any) -> "Formula":
        value = float(getattr(np, name)(*(getattr(one, "value", one) for one in operands)))
        if name not in _INFIX:
            template = self.language.get(name, f"{name}({{}})")
            return Formula(template.format(*map(_spell, operands)), value, self.language)
        (sign, binding), (left, right) = _INFIX[name], operands
        text = f"{_spell(left, binding)} {sign} {_spell(right, binding + 1)}"
        return Formula(
            text.replace("+ -", "- ").replace("- -", "+ "), value, self.language, binding
        )


def _spell(operand: Any, binding: int = 0) -> str:
    """In brackets, if its own operator binds less tightly than ``binding``."""
    if not isinstance(operand, Formula):
        return repr(float(operand)).removesuffix(".0")
    return f"({operand.text})" if operand.binding < binding else operand.text
