"""The CODES format, for values from 0 to 2, which are multiplied by looking their products up.

A lane is one byte: the code of a column's values in two successive rows. The left factor's code
picks a table of its products with every code, and one byte shuffle looks up a whole vector of the
right factor in that table. That is twice as many products as a byte multiplication gives.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import HAS_AVX512, VECTOR_BYTES, codegen
from .codegen import I8, I64, Array, Intrinsic, define, same_lanes
from .vectors import Vector

CODES = np.dtype(np.uint8)
LARGEST_CODED = 2
BYTE_SUM_TERMS = 30  # a term is at most 8, so the sum of so many fits a byte

# A code is 3 * upper + 9 * lower. Codes then differ in their low four bits, which are all that a
# shuffle reads, and their tables do not overlap at 8 * code, which an address can hold.
_UPPER = 3
_LOWER = 9
_TABLE_STEP = 8
_TABLE_BYTES = 16


def _all_tables() -> bytearray:
    """With room for any byte, since a panel's spare lanes hold anything."""
    tables = bytearray(255 * _TABLE_STEP + _TABLE_BYTES)
    for a, b, c, d in product(range(LARGEST_CODED + 1), repeat=4):
        left = _UPPER * a + _LOWER * b
        right = _UPPER * c + _LOWER * d
        tables[left * _TABLE_STEP + right % _TABLE_BYTES] = a * c + b * d
    return tables


def table_of(builder: ir.IRBuilder, code: ir.Value, count: int) -> ir.Value:
    """A vector of `count` bytes, which repeats a code's table."""
    name = "code_tables"
    tables = builder.module.globals.get(name)
    if tables is None:
        tables = cgutils.global_constant(builder, name, cgutils.make_bytearray(_all_tables()))
    start = builder.mul(builder.zext(code, I64), I64(_TABLE_STEP))
    pointer = builder.gep(tables, [I64(0), start])
    table = codegen.load(builder, pointer, ir.VectorType(I8, _TABLE_BYTES))
    return codegen.pick(builder, table, [lane % _TABLE_BYTES for lane in range(count)])


def add_products(
    builder: ir.IRBuilder, table: ir.Value, codes: ir.Value, total: ir.Value
) -> ir.Value:
    name = "llvm.x86.avx512.pshuf.b.512" if HAS_AVX512 else "llvm.x86.avx2.pshuf.b"
    return builder.add(total, codegen.call(builder, name, total.type, table, codes))


@intrinsic
def store_codes(_: Any, strip: types.Array, index: types.Integer, quads: Vector) -> Intrinsic:
    """Write a vector of QUADS to a strip of CODES, as parts of two successive terms."""

    def build(builder: ir.IRBuilder, strip: Array, index: ir.Value, quads: ir.Value) -> None:
        words = quads.type
        uppers = builder.mul(quads, words(_UPPER))
        lowers = builder.mul(builder.lshr(quads, words(8)), words(_LOWER))
        codes = builder.add(uppers, lowers)  # in the first and the third byte of each lane
        for term in range(2):
            values = builder.trunc(builder.lshr(codes, words(16 * term)), same_lanes(quads, I8))
            offset = builder.add(index, I64(term * VECTOR_BYTES))
            codegen.store(builder, codegen.pointer_to(builder, strip, offset), values)

    return define(types.void(strip, index, quads), build)
