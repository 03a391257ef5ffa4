"""Machine code for a formula that is written in NumPy, such as a likelihood or an activation.

The formula is called once, on `Traced` arrays. Each of their elements stands for a vector of
rows, and each operation on them emits an LLVM instruction. Compiling those takes some tens of
milliseconds, so the large passes are compiled once for all likelihoods, and call them by address.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import config
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numpy.lib.mixins import NDArrayOperatorsMixin

from credenet._arrays import Array
from credenet._inference.compiled.vectors import FEATURES, FUSED, broadcast, emit_load, emit_store

_FLOAT, _INTEGER, _COUNT = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class Formula(NamedTuple):
    address: int
    engine: Any  # owns the code


def compile_formula(
    formula: Callable[..., Sequence[Array]],
    sizes: Sequence[int],
    n_constants: int,
    n_results: int,
    lanes: int,
) -> Formula:
    """Compile ``results = formula(constants, *arguments)``, with arrays of shape (size, 1).

    The code takes a count of rows, which is a multiple of ``lanes``, and then pointers: to the
    constants, which all rows share, to each argument, and to each result. The last two kinds have
    the shape (size, rows), and a result may overwrite an argument.
    """
    module = ir.Module()
    kinds = [_COUNT, *[_FLOAT.as_pointer()] * (1 + len(sizes) + n_results)]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), "formula")
    builder = ir.IRBuilder(function.append_basic_block())
    count, shared, *places = function.args
    emitter = _Emitter(builder, lanes)
    scalars = [builder.load(builder.gep(shared, [_COUNT(index)])) for index in range(n_constants)]
    constants = emitter.column([broadcast(builder, scalar, lanes) for scalar in scalars])

    with cgutils.for_range_slice(builder, _COUNT(0), count, _COUNT(lanes)) as (row, _):

        def at(place: ir.Value, index: int) -> ir.Value:
            return builder.gep(place, [builder.add(row, builder.mul(count, _COUNT(index)))])

        arguments = [
            emitter.column([emit_load(builder, at(place, index), lanes) for index in range(size)])
            for place, size in zip(places, sizes, strict=False)
        ]
        for place, result in zip(places[len(sizes) :], formula(constants, *arguments), strict=True):
            for index, value in enumerate(result.elements.flat):
                emit_store(builder, at(place, index), emitter.number(value))
    builder.ret_void()
    with global_compiler_lock:  # LLVM is not safe in threads.
        return _assemble(str(module))


@functools.lru_cache(maxsize=32)
def _assemble(source: str) -> Formula:
    name = llvm.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=name, features=FEATURES, opt=2, jit=True
    )
    module = llvm.parse_assembly(source)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return Formula(engine.get_function_address("formula"), engine)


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

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder = builder
        self.floats, self.integers = ir.VectorType(_FLOAT, lanes), ir.VectorType(_INTEGER, lanes)

    def column(self, values: list[ir.Value]) -> Traced:
        return Traced(self, np.array(values, object).reshape(-1, 1))

    def number(self, value: Any) -> ir.Value:
        if not isinstance(value, ir.Value):
            return self.floats(_FLOAT(float(np.float32(value))))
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
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, [self.number(value)])


# Adding this rounds a number to a whole one, which then stands in the last bits of the sum.
_ROUNDER = 1.5 * 2**23
_EXPONENT_BIAS = 127
# log 2 in two parts, of which the first times a whole number is exact.
_LOG_TWO = (0.693359375, math.log(2) - 0.693359375)


def _polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    return functools.reduce(lambda value, term: value * x + term, reversed(coefficients))


def _exp(x: Array, limit: float = 87.0) -> Array:
    """``2**k exp(r)`` for ``x = k log 2 + r``, with Taylor's series for ``|r| < 0.35``."""
    x = np.clip(x, -limit, limit)
    rounded = x * math.log2(math.e) + (_ROUNDER + _EXPONENT_BIAS)
    k = rounded - (_ROUNDER + _EXPONENT_BIAS)
    series = _polynomial(
        x - k * _LOG_TWO[0] - k * _LOG_TWO[1], [1 / math.factorial(n) for n in range(7)]
    )
    return series * x.emit("from_exponent", rounded)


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
    "tanh": lambda x: 1 - 2 / (_exp(2 * x, limit=20.0) + 1),
    "sum": _reduction(operator.add),
    "max": _reduction(np.maximum),
    "min": _reduction(np.minimum),
    "cumsum": _cumsum,
}
