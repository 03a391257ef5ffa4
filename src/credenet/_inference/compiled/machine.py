"""Machine code from Python functions, by tracing them.

A `compiled` function is run once, on `Value`s that emit an LLVM instruction for each operation.
Python's own ``for`` and ``if`` are settled while it is traced, which unrolls them. `loop` and
`when` become part of the code. Tracing and compiling all of it takes a fraction of a second, so
nothing is kept on disk.
"""

import ctypes
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
_FEATURES = llvm.get_host_cpu_features().flatten()
LANES = 16 if "+avx512f" in _FEATURES else 8
"""The numbers in a vector. LLVM splits one that is wider than the processor's registers."""

FUSED = ("contract",)  # Products may fuse with sums, but nothing is reordered.
FLOAT, INTEGER = ir.FloatType(), ir.IntType(64)
FLOATS = FLOAT.as_pointer()
_ELEMENTS = {"f4": FLOAT, "f8": ir.DoubleType(), "i4": ir.IntType(32), "i8": INTEGER}

_builders: list[ir.IRBuilder] = []  # of the functions being traced: one may call another
_lock = threading.RLock()  # LLVM is not safe in threads.


def builder() -> ir.IRBuilder:
    return _builders[-1]


class Value:
    """An integer, a number, a vector of numbers, or a pointer that can be indexed and moved."""

    def __init__(self, code: ir.Value) -> None:
        self.code = code

    def __bool__(self) -> bool:
        raise TypeError("compiled code cannot branch on a value with if: use when")

    def __add__(self, other: "Operand") -> "Value":
        if self.code.type.is_pointer:
            return Value(builder().gep(self.code, [_code(other)]))
        return self._combine("add", other)

    def __sub__(self, other: "Operand") -> "Value":
        return self._combine("sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self._combine("mul", other)

    def __mod__(self, other: "Operand") -> "Value":
        return self._combine("srem", other)

    def __and__(self, other: "Operand") -> "Value":
        return self._combine("and_", other)

    def __gt__(self, other: "Operand") -> "Value":
        left, right = _alike(self, other)
        compare = builder().icmp_signed if left.type == INTEGER else builder().fcmp_ordered
        return Value(compare(">", left, right))

    def __getitem__(self, index: "Operand") -> "Value":
        code = builder().load((self + index).code)
        return Value(builder().sext(code, INTEGER) if isinstance(code.type, ir.IntType) else code)

    def __setitem__(self, index: "Operand", value: "Operand") -> None:
        builder().store(_code(value, self.code.type.pointee), (self + index).code)

    def _combine(self, name: str, other: "Operand") -> "Value":
        left, right = _alike(self, other)
        if isinstance(left.type, ir.IntType):
            return Value(getattr(builder(), name)(left, right))
        return Value(getattr(builder(), f"f{name}")(left, right, flags=FUSED))


Operand = Value | float


class Variable:
    """A value that changes as a `loop` goes round. LLVM keeps it in a register."""

    def __init__(self, value: Value) -> None:
        with builder().goto_entry_block():
            self._place = Value(builder().alloca(value.code.type))
        self.value = value

    @property
    def value(self) -> Value:
        return self._place[0]

    @value.setter
    def value(self, value: Value) -> None:
        self._place[0] = value


def _code(value: Operand, kind: ir.Type = INTEGER) -> ir.Value:
    """Convert a constant to this kind, or a single-precision number to a vector or a double."""
    if not isinstance(value, Value):
        return kind(int(value) if kind == INTEGER else value)
    if value.code.type == FLOAT and isinstance(kind, ir.VectorType):
        return spread(value, kind.count).code
    is_doubled = value.code.type == FLOAT and kind == ir.DoubleType()
    return builder().fpext(value.code, kind) if is_doubled else value.code


def _alike(left: Value, right: Operand) -> tuple[ir.Value, ir.Value]:
    other = _code(right, left.code.type)
    return _code(left, other.type), other


def spread(number: Operand, lanes: int = LANES) -> Value:
    """The vector with this number in every lane."""
    empty, index = ir.VectorType(FLOAT, lanes)(ir.Undefined), ir.IntType(32)
    first = builder().insert_element(empty, _code(number, FLOAT), index(0))
    return Value(builder().shuffle_vector(first, empty, ir.VectorType(index, lanes)(None)))


def load(place: Value, lanes: int = LANES) -> Value:
    kind = ir.VectorType(FLOAT, lanes).as_pointer()
    return Value(builder().load(builder().bitcast(place.code, kind), align=4))


def store(place: Value, vector: Value) -> None:
    builder().store(vector.code, builder().bitcast(place.code, vector.code.type.as_pointer()), 4)


def truncated(vector: Value) -> tuple[Value, Value]:
    """The whole part of each lane, as an integer and as a number."""
    kind = vector.code.type
    integers = builder().fptosi(vector.code, ir.VectorType(ir.IntType(32), kind.count))
    return Value(integers), Value(builder().sitofp(integers, kind))


def where(condition: Value, chosen: Operand, other: Operand) -> Value:
    return Value(builder().select(condition.code, *_alike(Value(_code(chosen)), other)))


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """``with when(condition):`` is the compiled ``if``. An integer is true if it is positive."""
    with builder().if_then((condition > 0 if condition.code.type == INTEGER else condition).code):
        yield


def loop(first: Operand, stop: Operand, step: int = 1) -> Iterator[Value]:
    """``for index in loop(first, stop):`` is the compiled ``for`` over a rising range."""
    index, end = Variable(Value(_code(first))), Value(_code(stop))
    test = builder().append_basic_block()
    builder().branch(test)
    builder().position_at_end(test)
    with when(end > (current := index.value)):
        yield current
        index.value = current + step
        builder().branch(test)


def call(address: Value, *arguments: Operand) -> None:
    """Run the `Code` at an address."""
    codes = [_code(argument) for argument in arguments]
    kind = ir.FunctionType(ir.VoidType(), [code.type for code in codes])
    builder().call(builder().inttoptr(address.code, kind.as_pointer()), codes)


class Record(SimpleNamespace):
    """Arrays and integers by name, to hand to a `compiled` function as one argument."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        self.words = np.array([_word(field) for field in fields.values()], np.int64)
        self.address = self.words.ctypes.data

    @property
    def kinds(self) -> tuple[tuple[str, ir.Type], ...]:
        return tuple((name, _kind(one)) for name, one in [*vars(self).items()][: len(self.words)])


class _Fields(Value):
    """A `Record`, as compiled code sees it."""

    def __init__(self, code: ir.Value, kinds: tuple[tuple[str, ir.Type], ...]) -> None:
        self.code, self.kinds = code, kinds
        for index, (name, kind) in enumerate(kinds):
            place = builder().bitcast((self + index).code, kind.as_pointer())
            setattr(self, name, Value(builder().load(place)))


def _kind(argument: Any) -> Any:
    if isinstance(argument, Record | _Fields):
        return argument.kinds
    if isinstance(argument, np.ndarray):
        return _ELEMENTS[argument.dtype.str[1:]].as_pointer()
    return argument.code.type if isinstance(argument, Value) else INTEGER


def _word(argument: Any) -> int:
    if not isinstance(argument, np.ndarray):
        return int(argument.address if isinstance(argument, Record) else argument)
    assert argument.flags.c_contiguous
    return argument.ctypes.data


class Code(NamedTuple):
    address: int
    engine: Any  # owns the code

    def run(self, *arguments: Any) -> None:
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(arguments))
        signature(self.address)(*map(_word, arguments))


def compile_function(function: Callable[..., None], kinds: Sequence[Any]) -> Code:
    """Trace and compile a function of arguments of these types. It returns nothing."""
    types = [INTEGER.as_pointer() if isinstance(kind, tuple) else kind for kind in kinds]
    traced = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), types), "function")
    with _lock:
        entry, body = traced.append_basic_block(), traced.append_basic_block()
        ir.IRBuilder(entry).branch(body)
        _builders.append(ir.IRBuilder(body))
        try:
            pairs = zip(traced.args, kinds, strict=True)
            function(*(_Fields(a, k) if isinstance(k, tuple) else Value(a) for a, k in pairs))
            builder().ret_void()
        finally:
            _builders.pop()
        return _assemble(str(traced.module))


@functools.lru_cache(maxsize=64)
def _assemble(source: str) -> Code:
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=_FEATURES, opt=2, jit=True
    )
    module = llvm.parse_assembly(source)
    passes = llvm.create_new_function_pass_manager()
    passes.add_sroa_pass()  # which moves each `Variable` to a register
    passes.add_loop_rotate_pass()
    passes.add_simplify_cfg_pass()
    options = llvm.create_pipeline_tuning_options(speed_level=1)
    passes.run(module.get_function("function"), llvm.create_pass_builder(machine, options))
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return Code(engine.get_function_address("function"), engine)


def compiled(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function at its first call, whether that is from Python or from compiled code.

    Python may pass arrays, integers and `Record`s, always of the same types, and the call releases
    the GIL. Compiled code may also pass named tuples.
    """
    code: Code | None = None

    @functools.wraps(function)
    def run(*arguments: Any) -> None:
        nonlocal code
        if code is not None and isinstance(arguments[0], Record):
            return code.run(*arguments)
        flat = [part for one in arguments for part in (one if isinstance(one, tuple) else [one])]

        def regrouped(*values: Value) -> None:
            parts = iter(values)
            function(*(_regroup(one, parts) for one in arguments))

        if code is None:
            with _lock:
                code = code or compile_function(regrouped, [_kind(one) for one in flat])
        if any(isinstance(one, Value) for one in flat):
            call(Value(INTEGER(code.address)), *flat)
        else:
            code.run(*flat)

    return run


def _regroup(like: Any, parts: Iterator[Value]) -> Any:
    return like._make(next(parts) for _ in like) if hasattr(like, "_make") else next(parts)
