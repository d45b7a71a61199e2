"""Reading the caller's matrix, whatever its dtype and strides, as vectors of floats."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import HAS_F16C, codegen
from .codegen import F32, I16, I32, I64, Array, Intrinsic, advance, define, same_lanes
from .vectors import Vector

# float16, in the upper half of a word, beside float32: 5 exponent bits against 8.
_EXTRA_EXPONENT_BITS = 3
_EXTRA_EXPONENT_MASK = 0x70000000
_FLOAT16_EXPONENT_MASK = 0x7C000000
_FLOAT32_EXPONENT_MASK = 0x7F800000
_BIAS_RATIO = 2.0 ** (127 - 15)


def readable(x: np.ndarray) -> np.ndarray:
    """View x in a type Numba accepts: 16-bit floats become a record named after their format."""
    if x.dtype == bool:
        x = x.view(np.uint8)
    elif x.dtype.itemsize == 2 and x.dtype.kind not in "iu":
        x = x.view([(x.dtype.name, np.uint16)])
    else:
        x = x.view()
    x.flags.writeable = False  # one compiled version serves writable and read-only input
    return x


def _decode(builder: ir.IRBuilder, bits: ir.Value, name: str) -> ir.Value:
    """float32 from 16-bit floats: by integer arithmetic, where the CPU has no instruction."""
    words = same_lanes(bits, I32)
    floats = same_lanes(bits, F32)
    if name == "float16" and HAS_F16C:
        return builder.fpext(builder.bitcast(bits, same_lanes(bits, ir.HalfType())), floats)
    upper_half = builder.shl(builder.zext(bits, words), words(16))
    if name == "bfloat16":
        return builder.bitcast(upper_half, floats)
    # The shift keeps the sign, and the mask clears the copies of it that the shift brought in.
    moved = builder.ashr(upper_half, words(_EXTRA_EXPONENT_BITS))
    moved = builder.and_(moved, words(~_EXTRA_EXPONENT_MASK))
    value = builder.fmul(builder.bitcast(moved, floats), floats(_BIAS_RATIO))
    exponent = builder.and_(upper_half, words(_FLOAT16_EXPONENT_MASK))
    not_finite = builder.icmp_signed("==", exponent, words(_FLOAT16_EXPONENT_MASK))
    special = builder.bitcast(builder.or_(moved, words(_FLOAT32_EXPONENT_MASK)), floats)
    return builder.select(not_finite, special, value)


def _as_floats(
    builder: ir.IRBuilder, values: ir.Value, stored: types.Type, element: ir.Type
) -> ir.Value:
    """A vector of stored values as float32 or float64."""
    if isinstance(stored, types.Record):
        (name,) = stored.fields
        values = _decode(builder, values, name)
    unsigned = isinstance(stored, types.Integer) and not stored.signed
    return codegen.convert(builder, values, element, signed=not unsigned)


def _pointer_to(builder: ir.IRBuilder, x: Array, row: ir.Value, column: ir.Value) -> ir.Value:
    row_stride, column_stride = x.strides
    offset = advance(builder, builder.mul(row, row_stride), column, column_stride)
    return builder.gep(builder.bitcast(x.data, cgutils.voidptr_t), [offset])


def _gather(
    builder: ir.IRBuilder, first: ir.Value, stride: ir.Value, count: ir.Value, kind: ir.VectorType
) -> ir.Value:
    """`count` values, one at a time. The lanes beyond them repeat the last."""
    values = kind(None)
    last = builder.sub(count, I64(1))
    for lane in map(I64, range(kind.count)):
        index = builder.select(builder.icmp_signed("<", lane, last), lane, last)
        pointer = builder.gep(first, [builder.mul(index, stride)])
        values = builder.insert_element(values, codegen.load(builder, pointer, kind.element), lane)
    return values


ONE_LOAD = 0  # as `read`'s count: the values are adjacent, and a whole vector of them may be read


@intrinsic
def read(
    _: Any,
    x: types.Array,
    row: types.Integer,
    column: types.Integer,
    count: types.Integer,
    like: types.Array,
) -> Intrinsic:
    """x[row, column : column + count], as a vector of `like`'s dtype. Spare lanes hold anything."""
    vector = Vector(like.dtype)
    stored = x.dtype

    def build(
        builder: ir.IRBuilder,
        x: Array,
        row: ir.Value,
        column: ir.Value,
        count: ir.Value,
        like: Array,
    ) -> ir.Value:
        element = I16 if isinstance(stored, types.Record) else x.element
        kind = ir.VectorType(element, vector.count)
        first = _pointer_to(builder, x, row, column)
        values = cgutils.alloca_once(builder, kind)
        is_one_load = builder.icmp_signed("==", count, I64(ONE_LOAD))
        with builder.if_else(is_one_load) as (at_once, one_by_one):
            with at_once:
                builder.store(codegen.load(builder, first, kind), values)
            with one_by_one:
                builder.store(_gather(builder, first, x.strides[1], count, kind), values)
        return _as_floats(builder, builder.load(values), stored, like.element)

    return define(vector(x, row, column, count, like), build)


@intrinsic
def address_of(_: Any, x: types.Array, row: types.Integer, column: types.Integer) -> Intrinsic:
    """Where x[row, column] is in memory, or would be if x were large enough."""

    def build(builder: ir.IRBuilder, x: Array, row: ir.Value, column: ir.Value) -> ir.Value:
        return builder.ptrtoint(_pointer_to(builder, x, row, column), I64)

    return define(types.int64(x, row, column), build)


@intrinsic
def prefetch(_: Any, address: types.Integer) -> Intrinsic:
    """Ask for the cache line at an address, which need not be valid."""
    return define(types.void(address), codegen.prefetch)
