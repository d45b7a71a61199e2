"""Vectors of floats, with `+`, `-`, `*` and `/`.

A vector has as many lanes as fit one register in the type it was first loaded as. An index into a
C-ordered array is a row and a column, or a count of elements from its start.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from . import LINE_BYTES, VECTOR_BYTES, codegen
from .codegen import F64, I64, Array, Index, Intrinsic, define


class Vector(types.Type):
    """Numba's type for `count` lanes of a dtype: by default, as many as fill a register."""

    def __init__(self, dtype: types.Type, count: int | None = None) -> None:
        self.dtype = dtype
        self.count = 8 * VECTOR_BYTES // dtype.bitwidth if count is None else count
        super().__init__(f"Vector({dtype} x {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    """Let an operator take two vectors of one type."""

    def result_type(a: types.Type, b: types.Type) -> Vector | None:
        return a if isinstance(a, Vector) and a == b else None

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, operands: Any) -> ir.Value:
        return getattr(builder, instruction)(*operands)

    type_callable(python_operator)(lambda context: result_type)
    lower_builtin(python_operator, Vector, Vector)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def lanes(_: Any, array: types.Array) -> Intrinsic:
    """How many of the array's elements fit one vector."""
    count = Vector(array.dtype).count
    return define(types.int64(array), lambda builder, array: I64(count))


@intrinsic
def splat(_: Any, value: types.Float) -> Intrinsic:
    """A vector with the value in every lane."""
    vector = Vector(value)
    return define(vector(value), lambda builder, value: codegen.splat(builder, value, vector.count))


@intrinsic
def splat_line(_: Any, value: types.Float) -> Intrinsic:
    """The same, with as many lanes as fill a cache line."""
    vector = Vector(value, 8 * LINE_BYTES // value.bitwidth)
    return define(vector(value), lambda builder, value: codegen.splat(builder, value, vector.count))


@intrinsic
def widen(_: Any, vector: Vector) -> Intrinsic:
    """The same lanes in float64."""
    wide = Vector(types.float64, vector.count)
    return define(wide(vector), lambda builder, vector: codegen.convert(builder, vector, F64))


@intrinsic
def cast(_: Any, vector: Vector, like: types.Array) -> Intrinsic:
    """The same lanes in an array's dtype."""

    def build(builder: ir.IRBuilder, vector: ir.Value, like: Array) -> ir.Value:
        return codegen.convert(builder, vector, like.element)

    return define(Vector(like.dtype, vector.count)(vector, like), build)


@intrinsic
def multiply_add(_: Any, a: Vector, b: Vector, total: Vector) -> Intrinsic:
    """a * b + total."""
    return define(total(a, b, total), codegen.multiply_add)


@intrinsic
def maximum(_: Any, a: Vector, b: Vector) -> Intrinsic:
    """The larger in each lane, or b's where either is NaN."""

    def build(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", a, b), a, b)

    return define(a(a, b), build)


@intrinsic
def copysign(_: Any, sizes: Vector, signs: Vector) -> Intrinsic:
    """Each lane's size, with the sign of the other vector's."""

    def build(builder: ir.IRBuilder, sizes: ir.Value, signs: ir.Value) -> ir.Value:
        bits = ir.VectorType(ir.IntType(width), sizes.type.count)
        sign_bit = bits(1 << (width - 1))
        size = builder.and_(builder.bitcast(sizes, bits), builder.not_(sign_bit))
        sign = builder.and_(builder.bitcast(signs, bits), sign_bit)
        return builder.bitcast(builder.or_(size, sign), sizes.type)

    width = sizes.dtype.bitwidth
    return define(sizes(sizes, signs), build)


@intrinsic
def minimum(_: Any, a: Vector, b: Vector) -> Intrinsic:
    """The smaller in each lane, or b's where either is NaN."""

    def build(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", a, b), a, b)

    return define(a(a, b), build)


@intrinsic
def where_nan(_: Any, vector: Vector, if_nan: Vector, otherwise: Vector) -> Intrinsic:
    """np.where(np.isnan(vector), if_nan, otherwise)."""

    def build(builder: ir.IRBuilder, vector: ir.Value, *choices: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_unordered("uno", vector, vector), *choices)

    return define(otherwise(vector, if_nan, otherwise), build)


@intrinsic
def absolute(_: Any, vector: Vector) -> Intrinsic:
    """Each lane's magnitude."""
    return define(vector(vector), lambda builder, vector: codegen.unary(builder, "fabs", vector))


@intrinsic
def sqrt(_: Any, vector: Vector) -> Intrinsic:
    """Each lane's square root."""
    return define(vector(vector), lambda builder, vector: codegen.unary(builder, "sqrt", vector))


@intrinsic
def total(_: Any, vector: Vector) -> Intrinsic:
    """The sum of the lanes, half added to half."""

    def build(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
        while (half := vector.type.count // 2) > 0:
            lower = codegen.pick(builder, vector, range(half))
            upper = codegen.pick(builder, vector, range(half, 2 * half))
            vector = builder.fadd(lower, upper)
        return builder.extract_element(vector, I64(0))

    return define(vector.dtype(vector), build)


@intrinsic
def load(_: Any, array: types.Array, index: types.Type) -> Intrinsic:
    """The vector that starts at an index."""
    vector = Vector(array.dtype)

    def build(builder: ir.IRBuilder, array: Array, index: Index) -> ir.Value:
        pointer = codegen.pointer_to(builder, array, index)
        return codegen.load(builder, pointer, ir.VectorType(array.element, vector.count))

    return define(vector(array, index), build)


@intrinsic
def load_like(_: Any, array: types.Array, index: types.Type, like: Vector) -> Intrinsic:
    """The same, with as many lanes as another vector."""

    def build(builder: ir.IRBuilder, array: Array, index: Index, like: ir.Value) -> ir.Value:
        pointer = codegen.pointer_to(builder, array, index)
        return codegen.load(builder, pointer, codegen.same_lanes(like, array.element))

    return define(Vector(array.dtype, like.count)(array, index, like), build)


@intrinsic
def store(_: Any, array: types.Array, index: types.Type, vector: Vector) -> Intrinsic:
    """Write a vector from an index on."""

    def build(builder: ir.IRBuilder, array: Array, index: Index, vector: ir.Value) -> None:
        codegen.store(builder, codegen.pointer_to(builder, array, index), vector)

    return define(types.void(array, index, vector), build)


@intrinsic
def add_to(_: Any, totals: types.Array, index: types.Type, vector: Vector) -> Intrinsic:
    """Add a vector to float64 totals, from an index on."""

    def build(builder: ir.IRBuilder, totals: Array, index: Index, vector: ir.Value) -> None:
        codegen.add_to(builder, codegen.pointer_to(builder, totals, index), vector)

    return define(types.void(totals, index, vector), build)


@intrinsic
def prefetch_at(_: Any, array: types.Array, index: types.Type) -> Intrinsic:
    """Ask for the cache line at an index, which may be past the array's end."""

    def build(builder: ir.IRBuilder, array: Array, index: Index) -> None:
        codegen.prefetch(builder, builder.ptrtoint(codegen.pointer_to(builder, array, index), I64))

    return define(types.void(array, index), build)


@intrinsic
def transpose(_: Any, array: types.Array, start: types.Integer) -> Intrinsic:
    """Transpose the square whose rows are the vectors from an offset on, in place."""
    width = Vector(array.dtype).count

    def build(builder: ir.IRBuilder, array: Array, start: ir.Value) -> None:
        offsets = [builder.add(start, I64(row * width)) for row in range(width)]
        pointers = [codegen.pointer_to(builder, array, offset) for offset in offsets]
        kind = ir.VectorType(array.element, width)
        rows = [codegen.load(builder, pointer, kind) for pointer in pointers]
        for pointer, column in zip(pointers, codegen.transposed(builder, rows), strict=True):
            codegen.store(builder, pointer, column)

    return define(types.void(array, start), build)
