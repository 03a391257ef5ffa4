"""Machine code for a formula that is written in NumPy, such as a likelihood or an activation.

The formula is called once, on `Traced` arrays. Each of their elements stands for a vector of
rows, and each operation on them emits an LLVM instruction. Compiling those takes some tens of
milliseconds, so the large passes are compiled once for all likelihoods, and call them by address.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.polynomial import Chebyshev, Polynomial

from credenet._arrays import Array
from credenet._inference.compiled import machine
from credenet._inference.compiled.machine import FLOAT, FLOATS, FUSED, INTEGER, LANES, Code, Value


def compile_formula(
    formula: Callable[..., Array], sizes: Sequence[int], n_constants: int, lanes: int = LANES
) -> Code:
    """Compile ``result = formula(constants, *arguments)``, with arrays of shape (size, 1).

    The code takes a count of rows, which is a multiple of ``lanes``, and then pointers: to the
    constants, which all rows share, to each argument, and to the result. The last two kinds have
    the shape (size, rows).
    """

    def body(count: Value, shared: Value, *places: Value) -> None:
        emitter = _Emitter(lanes)
        constants = emitter.column(machine.spread(shared[i], lanes) for i in range(n_constants))
        for row in machine.loop(0, count, lanes):
            arguments = [
                emitter.column(machine.load(place + count * i + row, lanes) for i in range(size))
                for place, size in zip(places, sizes, strict=False)
            ]
            for index, value in enumerate(formula(constants, *arguments).elements.flat):
                machine.store(places[-1] + count * index + row, Value(emitter.number(value)))

    return machine.compile_function(body, [INTEGER, *[FLOATS] * (len(sizes) + 2)])


@functools.cache
def compile_activation(activation: Callable[..., tuple[Array, Array]]) -> Code:
    """Code that replaces a block of drives with the units' values, and writes their slopes."""

    def body(n_rows: Value, width: Value, stride: Value, values: Value, slopes: Value) -> None:
        emitter = _Emitter(LANES)
        for at in machine.loop(0, width, LANES):
            # Each step of the formula waits for the last, so several rows go through together.
            for row in machine.loop(0, n_rows, 4):
                cells = [(row + offset) * stride + at for offset in range(4)]
                drives = emitter.column(machine.load(values + cell) for cell in cells)
                for place, result in zip((values, slopes), activation(drives), strict=True):
                    for cell, value in zip(cells, result.elements.flat, strict=True):
                        machine.store(place + cell, Value(emitter.number(value)))

    return machine.compile_function(body, [INTEGER] * 3 + [FLOATS] * 2)


class Traced(NDArrayOperatorsMixin):
    """An array of LLVM values, on which NumPy's functions emit instructions."""

    dtype = np.dtype(np.float32)

    def __init__(self, emitter: "_Emitter", elements: Any) -> None:
        self.emitter, self.elements = emitter, np.asarray(elements, object)
        self.shape, self.ndim = self.elements.shape, self.elements.ndim

    def __len__(self) -> int:
        return len(self.elements)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "Traced":
        return Traced(self.emitter, self.elements[key])

    def __bool__(self) -> bool:
        raise TypeError("a compiled formula cannot branch on a value: use where")

    def reshape(self, *shape: Any) -> "Traced":
        return Traced(self.emitter, self.elements.reshape(*shape))

    def astype(self, dtype: Any) -> "Traced":
        return self.emit("number", self)

    def emit(self, operation: str, *operands: Any) -> "Traced":
        """Apply one of the emitter's operations to each element."""
        each = np.frompyfunc(getattr(self.emitter, operation), len(operands), 1)
        with np.errstate(all="ignore"):
            return Traced(self.emitter, each(*map(_elements, operands)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        name = ufunc.__name__
        if name in _COMPOSED:
            return _COMPOSED[name](*operands)
        if name in _COMPARISONS:
            return self.emit("compare", _COMPARISONS[name], *operands)
        if name in _INSTRUCTIONS:
            return self.emit("combine", _INSTRUCTIONS[name], *operands)
        return self.emit(name, *operands)

    def __array_function__(self, function: Any, kinds: Any, arguments: Any, keywords: Any) -> Any:
        if function is np.where:
            return self.emit("where", *arguments)
        if function.__name__ in _COMPOSED:
            return _COMPOSED[function.__name__](*arguments, **keywords)
        # The others only rearrange elements.
        return Traced(self.emitter, function(*map(_elements, arguments), **keywords))


def _elements(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_elements, value))
    return value.elements if isinstance(value, Traced) else value


class _Emitter:
    """The operations that are single instructions. An operand may also be a plain number."""

    def __init__(self, lanes: int) -> None:
        self.builder = machine.builder()
        self.floats = ir.VectorType(FLOAT, lanes)
        self.integers = ir.VectorType(ir.IntType(32), lanes)

    def column(self, values: Iterable[Value]) -> Traced:
        return Traced(self, np.array([value.code for value in values], object).reshape(-1, 1))

    def number(self, value: Any) -> ir.Value:
        if not isinstance(value, ir.Value):
            return self.floats(FLOAT(float(np.float32(value))))
        return value if value.type == self.floats else self.builder.uitofp(value, self.floats)

    def truth(self, value: Any) -> ir.Value:
        is_mask = isinstance(value, ir.Value) and value.type != self.floats
        return value if is_mask else self.compare("!=", value, 0)

    def compare(self, relation: str, left: Any, right: Any) -> ir.Value:
        emit = self.builder.fcmp_unordered if relation == "!=" else self.builder.fcmp_ordered
        return emit(relation, self.number(left), self.number(right))

    def combine(self, instruction: str, left: Any, right: Any) -> ir.Value:
        emit = getattr(self.builder, instruction)
        if instruction in ("and_", "or_"):
            return emit(self.truth(left), self.truth(right))
        return emit(self.number(left), self.number(right), flags=FUSED)

    def invert(self, value: Any) -> ir.Value:
        return self.compare("==", value, 0)

    def where(self, condition: Any, chosen: Any, other: Any) -> ir.Value:
        return self.builder.select(self.truth(condition), self.number(chosen), self.number(other))

    def sqrt(self, value: Any) -> ir.Value:
        return self._intrinsic("sqrt", value)

    def absolute(self, value: Any) -> ir.Value:
        return self._intrinsic("fabs", value)

    def from_exponent(self, value: ir.Value) -> ir.Value:
        """The number whose exponent field is the last nine bits of ``value``."""
        bits = self.builder.shl(self.builder.bitcast(value, self.integers), self.integers(23))
        return self.builder.bitcast(bits, self.floats)

    def exponent(self, value: Any) -> ir.Value:
        """The exponent field of a positive number."""
        bits = self.builder.bitcast(self.number(value), self.integers)
        return self.builder.sitofp(self.builder.lshr(bits, self.integers(23)), self.floats)

    def _intrinsic(self, name: str, value: Any) -> ir.Value:
        kind, name = ir.FunctionType(self.floats, [self.floats]), f"{name}.v{self.floats.count}f32"
        function = self.builder.module.declare_intrinsic(f"llvm.{name}", (), kind)
        return self.builder.call(function, [self.number(value)])


# Adding this rounds a number to a whole one, which then stands in the last bits of the sum.
_ROUNDER = 1.5 * 2**23
_EXPONENT_BIAS = 127
# log 2 in two parts, of which the first times a whole number is exact.
_LOG_TWO = (0.693359375, math.log(2) - 0.693359375)
# The coefficients of 2**x from -1/2 to 1/2, to within the rounding of single precision.
_POWER_OF_TWO = Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=Polynomial).coef


def _polynomial(x: Array, coefficients: Array) -> Array:
    return functools.reduce(lambda value, term: value * x + term, reversed(coefficients))


def _exp(x: Array) -> Array:
    """``2**k exp(r)`` for ``x = k log 2 + r``, with Taylor's series for ``|r| < 0.35``."""
    x = np.clip(x, -87.0, 87.0)
    rounded = x * math.log2(math.e) + (_ROUNDER + _EXPONENT_BIAS)
    k = rounded - (_ROUNDER + _EXPONENT_BIAS)
    series = _polynomial(
        x - k * _LOG_TWO[0] - k * _LOG_TWO[1], [1 / math.factorial(n) for n in range(7)]
    )
    return series * x.emit("from_exponent", rounded)


def _tanh(x: Array) -> Array:
    """Every hidden unit takes one, so its exponential is a shorter one than `_exp`."""
    power = np.clip(x * (2 * math.log2(math.e)), -28.0, 28.0)
    rounded = power + (_ROUNDER + _EXPONENT_BIAS)
    series = _polynomial(power - (rounded - (_ROUNDER + _EXPONENT_BIAS)), _POWER_OF_TWO)
    return 1 - 2 / (series * x.emit("from_exponent", rounded) + 1)


def _expm1(x: Array) -> Array:
    series = x * _polynomial(x, [1 / math.factorial(n) for n in range(1, 8)])
    return np.where(np.abs(x) < 0.35, series, _exp(x) - 1)


def _log(x: Array) -> Array:
    """``k log 2 + 2 atanh((m - 1) / (m + 1))`` for ``x = m 2**k``, with m between √½ and √2."""
    k = x.emit("exponent", x * math.sqrt(2)) - _EXPONENT_BIAS
    m = x * x.emit("from_exponent", (_ROUNDER + _EXPONENT_BIAS) - k)
    u = (m - 1) / (m + 1)
    value = k * math.log(2) + u * _polynomial(u * u, [2 / n for n in range(1, 10, 2)])
    return np.where(x > 0, np.where(x < 1e38, value, np.inf), np.where(x == 0, -np.inf, np.nan))


def _log1p(x: Array) -> Array:
    """The logarithm of the rounded sum, corrected to first order for what the rounding lost."""
    total = 1 + x
    return _log(total) + np.where(np.abs(x) < 1, (x - (total - 1)) / total, 0.0)


def _logaddexp(x: Array, y: Array) -> Array:
    return np.maximum(x, y) + _log1p(_exp(np.where(x == y, 0.0, -np.abs(x - y))))


def _power(base: Array, exponent: Array) -> Array:
    if not (np.isscalar(exponent) and 2 * exponent in range(-16, 17)):  # type: ignore[operator]
        return np.exp(exponent * np.log(base))
    whole, half = divmod(abs(float(exponent)), 1)  # type: ignore[arg-type]
    factors = [base] * int(whole) + ([np.sqrt(base)] if half else [])
    value = functools.reduce(operator.mul, factors) if factors else np.ones_like(base)
    return 1 / value if float(exponent) < 0 else value  # type: ignore[arg-type]


def _reduction(combine: Callable[[Any, Any], Any]) -> Callable[..., Array]:
    return lambda x, axis: functools.reduce(combine, np.moveaxis(x, axis, 0))


def _cumsum(x: Array, axis: int) -> Array:
    parts = np.moveaxis(x, axis, 0)
    return np.stack([np.sum(parts[: index + 1], axis=0) for index in range(len(parts))], axis)


_COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_INSTRUCTIONS = {
    "add": "fadd",
    "subtract": "fsub",
    "multiply": "fmul",
    "divide": "fdiv",
    "bitwise_and": "and_",
    "bitwise_or": "or_",
}
_COMPOSED: dict[str, Callable[..., Array]] = {
    "negative": lambda x: x * -1.0,
    "square": lambda x: x * x,
    "power": _power,
    "sign": lambda x: np.where(x > 0, 1.0, np.where(x < 0, -1.0, x)),
    "isfinite": lambda x: np.abs(x) < np.inf,
    # A NaN in x passes through, so that a trajectory that has blown up is seen to.
    "minimum": lambda x, y: np.where(y < x, y, x),
    "maximum": lambda x, y: np.where(y > x, y, x),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "logaddexp": _logaddexp,
    "cosh": lambda x: (_exp(x) + _exp(-x)) / 2,
    "tanh": _tanh,
    "sum": _reduction(operator.add),
    "max": _reduction(np.maximum),
    "min": _reduction(np.minimum),
    "cumsum": _cumsum,
}
