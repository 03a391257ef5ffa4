# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator, misc"
"""Pointers and vectors of single-precision numbers for Numba, and its cache on disk.

LLVM lowers a vector of any width to the registers that the processor has: AVX-512, AVX2 or NEON.
"""

import hashlib
import operator
from pathlib import Path

import llvmlite.binding as llvm
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

FEATURES = config.CPU_FEATURES
if FEATURES is None:
    FEATURES = llvm.get_host_cpu_features().flatten()
# Products may fuse with sums, but nothing is reordered.
FUSED = ("contract",)
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

inner = njit(no_cpython_wrapper=True, **_OPTIONS)
"""Compiles a function that only other compiled functions call."""


def entry(function):
    """Compile a function that Python calls, and keep its code on disk if that is possible."""
    # Numba notices edits to the function's own file only. It names the cache after the function.
    function.__qualname__ += hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # There is no folder to write to.
        return njit(**_OPTIONS)(function)


class Vector(types.Type):
    def __init__(self, width):
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager, kind):
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.width))


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, width: int) -> ir.Value:
    empty = ir.Constant(ir.VectorType(scalar.type, width), None)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), width)(None))


def emit_load(builder: ir.IRBuilder, place: ir.Value, width: int) -> ir.Value:
    kind = ir.VectorType(ir.FloatType(), width)
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=4)


def emit_store(builder: ir.IRBuilder, place: ir.Value, vector: ir.Value) -> None:
    builder.store(vector, builder.bitcast(place, vector.type.as_pointer()), align=4)


@intrinsic
def pointer(_, array):
    """Where an array starts. A pointer can be indexed, and moved by adding to it."""
    return types.CPointer(array.dtype)(array), lambda c, b, s, a: c.make_array(array)(c, b, *a).data


@intrinsic
def _moved(_, place, count):
    return place(place, types.intp), lambda c, b, s, a: b.gep(a[0], [a[1]])


@intrinsic(prefer_literal=True)
def zeros(_, width):
    kind = Vector(width.literal_value)
    return kind(width), lambda c, b, s, a: c.get_value_type(kind)(None)


@intrinsic
def load(_, place, like):
    """The vector at ``place`` that is as wide as ``like``."""
    return like(place, like), lambda c, b, s, a: emit_load(b, a[0], like.width)


@intrinsic
def store(_, place, vector):
    return types.void(place, vector), lambda c, b, s, a: emit_store(b, *a)


@intrinsic
def _sum(_, first, second):
    return first(first, second), lambda c, b, s, a: b.fadd(*a, flags=FUSED)


@intrinsic
def _scaled(_, vector, factor):
    def emit(context, builder, signature, arguments):
        return builder.fmul(arguments[0], broadcast(builder, arguments[1], vector.width), "", FUSED)

    return vector(vector, types.float32), emit


@overload(operator.add)
def _add(left, right):
    if isinstance(left, types.CPointer | Vector):
        apply = _sum if isinstance(left, Vector) else _moved
        return lambda left, right: apply(left, right)


@overload(operator.mul)
def _multiply(left, right):
    if isinstance(left, Vector):
        return lambda left, right: _scaled(left, right)


@intrinsic
def call(_, address, count, places):
    """Run a function from `formulas.compile_formula` on a tuple of pointers."""

    def emit(context, builder, signature, arguments):
        values = [arguments[1], *cgutils.unpack_tuple(builder, arguments[2])]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), values)

    return types.void(types.intp, types.intp, places), emit


@intrinsic(prefer_literal=True)
def strip_product(_, width, shape, left, strides, right, start, start_stride, out):
    """``width`` columns of `passes.product`, with the sums of several rows held in registers."""
    lanes = width.literal_value
    # Eight independent sums keep the multipliers busy. In AVX2, sixteen lanes are two of them.
    heights = (8, 4, 1) if lanes == 8 or "+avx512f" in FEATURES else (4, 1)

    def emit(context, builder, signature, arguments):
        _, shape, left, strides, right, start, start_stride, out = arguments
        n_rows, depth, n_columns = cgutils.unpack_tuple(builder, shape)
        row_stride, depth_stride = cgutils.unpack_tuple(builder, strides)
        integer, kind = n_rows.type, ir.VectorType(ir.FloatType(), lanes)

        def at(place, index, stride):
            return builder.gep(place, [builder.mul(index, stride)])

        done = integer(0)
        for height in heights:
            stop = builder.and_(n_rows, integer(-height))
            sums = [cgutils.alloca_once(builder, kind) for _ in range(height)]
            with cgutils.for_range_slice(builder, done, stop, integer(height)) as (first, _):
                rows = [builder.add(first, integer(offset)) for offset in range(height)]
                for row, total in zip(rows, sums, strict=True):
                    builder.store(emit_load(builder, at(start, row, start_stride), lanes), total)
                with cgutils.for_range(builder, depth) as loop:
                    vector = emit_load(builder, at(right, loop.index, n_columns), lanes)
                    column = at(left, loop.index, depth_stride)
                    for row, total in zip(rows, sums, strict=True):
                        factor = broadcast(
                            builder, builder.load(at(column, row, row_stride)), lanes
                        )
                        term = builder.fmul(vector, factor, flags=FUSED)
                        builder.store(builder.fadd(builder.load(total), term, flags=FUSED), total)
                for row, total in zip(rows, sums, strict=True):
                    emit_store(builder, at(out, row, n_columns), builder.load(total))
            done = stop

    return types.void(width, shape, left, strides, right, start, types.intp, out), emit
