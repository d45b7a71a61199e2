"""The BITS format, for values from 0 to 2, which are multiplied by counting bits.

A lane holds a column's values in 32 rows: one half says which are at least 1, and the other which
are 2. The right factor's bits choose between the left's and those of its other half, inverted. For
values x and y that sets 1 + (x - 1) * (y - 1) bits, and three instructions count 256 such products.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from . import codegen
from .codegen import I32, I64, Array, Intrinsic, define, same_lanes
from .vectors import Vector

BITS = np.dtype(np.uint64)
BITS_ROWS = 32  # in a lane
_CHOICE = I32(0b1011_0001)  # the truth table of (p if r else not q), whose bit 4p + 2q + r is read
_VALUE_BITS = 2
_EVEN_BITS = 0x55555555


def add_counts(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    kind = total.type
    swapped = codegen.call(builder, f"llvm.fshl.v{kind.count}i64", kind, a, a, kind(BITS_ROWS))
    # Given the same choice as plain logic, LLVM makes three instructions of it.
    chosen = codegen.call(builder, "llvm.x86.avx512.pternlog.q.512", kind, a, swapped, b, _CHOICE)
    return builder.add(total, codegen.call(builder, f"llvm.ctpop.v{kind.count}i64", kind, chosen))


@intrinsic
def store_bits(
    _: Any, strips: types.Array, index: types.Integer, quads: types.Array, start: types.Integer
) -> Intrinsic:
    """Write 8 terms of a strip of QUADS as one term of BITS, which takes two strips."""
    width = Vector(quads.dtype).count
    words = ir.VectorType(I32, width)

    def sixteen_rows(builder: ir.IRBuilder, first: ir.Value, term: int) -> ir.Value:
        """Four terms, with each value in two bits."""
        values = words(None)
        for place in range(4):
            vector = codegen.load(builder, builder.gep(first, [I64((term + place) * width)]), words)
            values = builder.or_(values, builder.shl(vector, words(_VALUE_BITS * place)))
        return values

    def build(
        builder: ir.IRBuilder, strips: Array, index: ir.Value, quads: Array, start: ir.Value
    ) -> None:
        first = codegen.pointer_to(builder, quads, start)
        upper = sixteen_rows(builder, first, 0)
        lower = sixteen_rows(builder, first, 4)

        def where_set(bit: int) -> ir.Value:
            even = builder.and_(builder.lshr(upper, words(bit)), words(_EVEN_BITS))
            odd = builder.and_(builder.lshr(lower, words(bit)), words(_EVEN_BITS))
            return builder.zext(builder.or_(even, builder.shl(odd, words(1))), same_lanes(odd, I64))

        twos = where_set(1)
        nonzero = builder.or_(where_set(0), twos)
        lanes = builder.or_(nonzero, builder.shl(twos, twos.type(BITS_ROWS)))
        strip_step = builder.mul(strips.shape[1], strips.shape[2])
        for strip in range(2):
            half = codegen.pick(builder, lanes, range(strip * width // 2, (strip + 1) * width // 2))
            offset = codegen.advance(builder, index, I64(strip), strip_step)
            codegen.store(builder, codegen.pointer_to(builder, strips, offset), half)

    return define(types.void(strips, index, quads, start), build)
