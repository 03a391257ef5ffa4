"""A stand-in for an array, on which NumPy's functions emit LLVM instructions.

Each of its elements is a vector of rows. The few operations that the processor has are in
`_INSTRUCTIONS`, and the others are `_COMPOSED` of those, to the accuracy of single precision.
"""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.polynomial import Chebyshev, Polynomial

from credenet._arrays import Array
from credenet._inference.compiled.machine import FLOAT, FUSED, Value, builder
from credenet._model.likelihoods.special import polynomial


class Traced(NDArrayOperatorsMixin):
    """An element may also be a plain number or truth, which then stands in all the ``lanes``."""

    dtype = np.dtype(np.float32)

    def __init__(self, elements: Any, lanes: int) -> None:
        self.elements, self.lanes = np.asarray(elements, object), lanes
        self.shape, self.ndim = self.elements.shape, self.elements.ndim

    @classmethod
    def column(cls, vectors: list[Value], lanes: int) -> "Traced":
        return cls([vector.code for vector in vectors], lanes).reshape(-1, 1)

    def vectors(self) -> list[Value]:
        return [Value(self._vector(element)) for element in self.elements.flat]

    def __len__(self) -> int:
        return len(self.elements)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "Traced":
        return Traced(self.elements[key], self.lanes)

    def __bool__(self) -> bool:
        raise TypeError("a compiled formula cannot branch on a value: use where")

    def reshape(self, *shape: Any) -> "Traced":
        return Traced(self.elements.reshape(*shape), self.lanes)

    def astype(self, dtype: Any) -> "Traced":
        """From truths to numbers."""
        return self.emit(ir.IRBuilder.select, self, 1.0, 0.0)

    def emit(self, instruction: Callable[..., ir.Value], *operands: Any) -> "Traced":
        """Apply ``instruction(builder, *vectors)`` element by element."""

        def on_one(*elements: Any) -> ir.Value:
            return instruction(builder(), *map(self._vector, elements))

        each = np.frompyfunc(on_one, len(operands), 1)
        with np.errstate(all="ignore"):
            return Traced(each(*map(_elements, operands)), self.lanes)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        return self.__array_function__(ufunc, (), operands, {})

    def __array_function__(self, function: Any, kinds: Any, arguments: Any, keywords: Any) -> Any:
        if (name := function.__name__) in _INSTRUCTIONS:
            return self.emit(_INSTRUCTIONS[name], *arguments)
        if name in _COMPOSED:
            return _COMPOSED[name](*arguments, **keywords)
        if isinstance(function, np.ufunc):
            raise TypeError(f"a compiled formula cannot use {name}: add it to _COMPOSED")
        # The others only rearrange elements.
        return Traced(function(*map(_elements, arguments), **keywords), self.lanes)

    def _vector(self, element: Any) -> ir.Value:
        if isinstance(element, ir.Value):
            return element
        is_truth = isinstance(element, bool | np.bool_)
        one = ir.IntType(1)(int(element)) if is_truth else FLOAT(float(np.float32(element)))
        return ir.VectorType(one.type, self.lanes)(one)


def _elements(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_elements, value))
    return value.elements if isinstance(value, Traced) else value


def _intrinsic(name: str, code: ir.IRBuilder, x: ir.Value) -> ir.Value:
    name, kind = f"llvm.{name}.v{x.type.count}f32", ir.FunctionType(x.type, [x.type])
    return code.call(code.module.declare_intrinsic(name, (), kind), [x])


def _exponent(code: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The exponent field of a positive number."""
    integers = ir.VectorType(ir.IntType(32), x.type.count)
    return code.sitofp(code.lshr(code.bitcast(x, integers), integers(23)), x.type)


def _from_exponent(code: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The number whose exponent field is the last nine bits of ``x``."""
    integers = ir.VectorType(ir.IntType(32), x.type.count)
    return code.bitcast(code.shl(code.bitcast(x, integers), integers(23)), x.type)


# Adding this rounds a number to a whole one, which then stands in the last bits of the sum.
_ROUNDER = 1.5 * 2**23
_EXPONENT_BIAS = 127
# log 2 in two parts, of which the first times a whole number is exact.
_LOG_TWO = (0.693359375, math.log(2) - 0.693359375)
# The coefficients of 2**x from -1/2 to 1/2, to within the rounding of single precision.
_POWER_OF_TWO = Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=Polynomial).coef


def _exp(x: Array) -> Array:
    """``2**k exp(r)`` for ``x = k log 2 + r``, with Taylor's series for ``|r| < 0.35``."""
    x = np.clip(x, -87.0, 87.0)
    rounded = x * math.log2(math.e) + (_ROUNDER + _EXPONENT_BIAS)
    k = rounded - (_ROUNDER + _EXPONENT_BIAS)
    r = x - k * _LOG_TWO[0] - k * _LOG_TWO[1]
    series = polynomial(r, [1 / math.factorial(n) for n in range(7)])
    return series * x.emit(_from_exponent, rounded)


def _tanh(x: Array) -> Array:
    """Every hidden unit takes one, so its exponential is a shorter one than `_exp`."""
    power = np.clip(x * (2 * math.log2(math.e)), -28.0, 28.0)
    rounded = power + (_ROUNDER + _EXPONENT_BIAS)
    series = polynomial(power - (rounded - (_ROUNDER + _EXPONENT_BIAS)), _POWER_OF_TWO)
    return 1 - 2 / (series * x.emit(_from_exponent, rounded) + 1)


def _log(x: Array) -> Array:
    """``k log 2 + 2 atanh((m - 1) / (m + 1))`` for ``x = m 2**k``, with m between √½ and √2."""
    k = x.emit(_exponent, x * math.sqrt(2)) - _EXPONENT_BIAS
    m = x * x.emit(_from_exponent, (_ROUNDER + _EXPONENT_BIAS) - k)
    u = (m - 1) / (m + 1)
    value = k * math.log(2) + u * polynomial(u * u, [2 / n for n in range(1, 10, 2)])
    return np.where(x > 0, np.where(x < 1e38, value, np.inf), np.where(x == 0, -np.inf, np.nan))


def _log1p(x: Array) -> Array:
    """The logarithm of the rounded sum, corrected to first order for what the rounding lost."""
    total = 1 + x
    return _log(total) + np.where(np.abs(x) < 1, (x - (total - 1)) / total, 0.0)


def _logaddexp(x: Array, y: Array) -> Array:
    return np.maximum(x, y) + _log1p(_exp(np.where(x == y, 0.0, -np.abs(x - y))))


_INSTRUCTIONS: dict[str, Callable[..., ir.Value]] = {
    "add": partial(ir.IRBuilder.fadd, flags=FUSED),
    "subtract": partial(ir.IRBuilder.fsub, flags=FUSED),
    "multiply": partial(ir.IRBuilder.fmul, flags=FUSED),
    "divide": partial(ir.IRBuilder.fdiv, flags=FUSED),
    "sqrt": partial(_intrinsic, "sqrt"),
    "absolute": partial(_intrinsic, "fabs"),
    "less": lambda code, x, y: code.fcmp_ordered("<", x, y),
    "less_equal": lambda code, x, y: code.fcmp_ordered("<=", x, y),
    "equal": lambda code, x, y: code.fcmp_ordered("==", x, y),
    "bitwise_and": ir.IRBuilder.and_,
    "bitwise_or": ir.IRBuilder.or_,
    "where": ir.IRBuilder.select,
}
_COMPOSED: dict[str, Callable[..., Array]] = {
    "greater": lambda x, y: np.less(y, x),
    "greater_equal": lambda x, y: np.less_equal(y, x),
    "negative": lambda x: x * -1.0,
    "power": lambda x, whole: reduce(operator.mul, [x] * whole),
    # A NaN in x passes through, so that a trajectory that has blown up is seen to.
    "minimum": lambda x, y: np.where(y < x, y, x),
    "maximum": lambda x, y: np.where(y > x, y, x),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "exp": _exp,
    "log": _log,
    "log1p": _log1p,
    "logaddexp": _logaddexp,
    "cosh": lambda x: (_exp(x) + _exp(-x)) / 2,
    "tanh": _tanh,
    "sum": lambda x, axis: reduce(operator.add, np.moveaxis(x, axis, 0)),
    "max": lambda x, axis: reduce(np.maximum, np.moveaxis(x, axis, 0)),
}
