"""How a packed panel holds its values, and how they multiply. Its dtype says which format it has.

float32 and float64 panels hold one value in a lane. An int32 panel holds two int16 in a lane,
from two successive rows, and one instruction multiplies both pairs and adds them exactly.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from . import codegen
from .codegen import I16, I32, I64, Array, Intrinsic, advance, define, same_lanes
from .vectors import Vector


def _int16_pairs(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    """Two vectors of whole floats, as the low and the high halves of 32-bit lanes."""
    words = same_lanes(first, I32)
    low = builder.and_(builder.fptosi(first, words), words(0xFFFF))
    high = builder.shl(builder.fptosi(second, words), words(16))
    return builder.or_(low, high)


def _multiply_int16_pairs(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Each lane's two products, added. LLVM turns this pattern into pmaddwd or vpdpwssd."""
    count = 2 * a.type.count

    def halves(vector: ir.Value) -> ir.Value:
        narrow = builder.bitcast(vector, ir.VectorType(I16, count))
        return builder.sext(narrow, ir.VectorType(I32, count))

    products = builder.mul(halves(a), halves(b))
    even = codegen.pick(builder, products, range(0, count, 2))
    odd = codegen.pick(builder, products, range(1, count, 2))
    return builder.add(even, odd)


def accumulate(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    """The instructions that add the products of two packed vectors to a total."""
    if a.type.element == I32:
        return builder.add(total, _multiply_int16_pairs(builder, a, b))
    return codegen.multiply_add(builder, a, b, total)


@intrinsic
def rows_per_lane(_: Any, panel: types.Array) -> Intrinsic:
    """How many rows of the matrix share one row of a panel."""
    count = 2 if panel.dtype == types.int32 else 1
    return define(types.int64(panel), lambda builder, panel: I64(count))


@intrinsic
def store_pair(
    _: Any,
    panel: types.Array,
    offset: types.Integer,
    row_step: types.Integer,
    pair: types.Integer,
    first: Vector,
    second: Vector,
) -> Intrinsic:
    """Write rows 2 * pair and 2 * pair + 1 of the strip at an offset, in the panel's format."""

    def build(
        builder: ir.IRBuilder,
        panel: Array,
        offset: ir.Value,
        row_step: ir.Value,
        pair: ir.Value,
        first: ir.Value,
        second: ir.Value,
    ) -> None:
        vectors = [first, second]
        if panel.element == I32:
            vectors = [_int16_pairs(builder, first, second)]
        for position, vector in enumerate(vectors):
            row = advance(builder, I64(position), pair, I64(len(vectors)))
            index = advance(builder, offset, row, row_step)
            codegen.store(builder, codegen.pointer_to(builder, panel, index), vector)

    return define(types.void(panel, offset, row_step, pair, first, second), build)
