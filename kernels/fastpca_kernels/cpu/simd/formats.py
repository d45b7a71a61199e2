"""How a packed panel holds its values, and how they multiply. Its dtype says which format it has.

float32 and float64 panels hold one value in a lane. The lanes of the others hold values from
successive rows, and one instruction multiplies them all and adds the products exactly:

PAIRS   two int16.
QUADS   four uint8. With VNNI the right factor counts as QUAD_BIAS less than it is, because the
        instruction takes it as signed. Otherwise sums are of 16 bits, so values must be small.
CODES   two values from 0 to 2, in a lane of one byte. See `codes`.
BITS    32 such values, in a lane of eight bytes. See `bits`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from . import HAS_AVX512, HAS_VNNI, VECTOR_BYTES, bits, codegen, codes
from .codegen import F32, I8, I16, I32, I64, Array, Intrinsic, advance, define, same_lanes
from .vectors import Vector

PAIRS = np.dtype(np.int32)
QUADS = np.dtype(np.uint32)
QUAD_BIAS = 128 if HAS_VNNI else 0
_ROUNDER = 1.5 * 2**23  # adding it rounds a float32 to a whole number, which its low bits then hold
_ROWS_PER_LANE = {"int32": 2, "uint32": 4, "uint8": 2, "uint64": bits.BITS_ROWS}
_WORDS = ir.VectorType(I32, VECTOR_BYTES // 4)
_HALVES = ir.VectorType(I16, VECTOR_BYTES // 2)
_BYTES = ir.VectorType(I8, VECTOR_BYTES)


class Format(NamedTuple):
    """The instructions of a tile, each as a function of the builder and vectors."""

    accumulate: Callable[..., ir.Value]  # a, b, total: adds the products of a and b to the total
    finish: Callable[..., ir.Value] = lambda builder, total: total  # to one sum in each lane
    spread: Callable[..., ir.Value] = codegen.splat  # a value and a count of lanes: makes `a`


def _add_pairs(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    """LLVM turns this pattern into pmaddwd or vpdpwssd."""
    count = _HALVES.count

    def halves(vector: ir.Value) -> ir.Value:
        return builder.sext(builder.bitcast(vector, _HALVES), ir.VectorType(I32, count))

    products = builder.mul(halves(a), halves(b))
    even = codegen.pick(builder, products, range(0, count, 2))
    odd = codegen.pick(builder, products, range(1, count, 2))
    return builder.add(total, builder.add(even, odd))


def _add_quads(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    signed = builder.xor(builder.bitcast(b, _BYTES), _BYTES(-QUAD_BIAS))
    name = f"llvm.x86.avx512.vpdpbusd.{8 * VECTOR_BYTES}"
    return codegen.call(builder, name, _WORDS, total, a, builder.bitcast(signed, _WORDS))


def _add_small_quads(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    """Each half of a lane sums two of its four products."""
    name = "llvm.x86.avx512.pmaddubs.w.512" if HAS_AVX512 else "llvm.x86.avx2.pmadd.ub.sw"
    factors = [builder.bitcast(factor, _BYTES) for factor in (a, b)]
    products = codegen.call(builder, name, _HALVES, *factors)
    return builder.bitcast(builder.add(builder.bitcast(total, _HALVES), products), _WORDS)


def _add_halves(builder: ir.IRBuilder, total: ir.Value) -> ir.Value:
    return builder.add(builder.and_(total, _WORDS(0xFFFF)), builder.lshr(total, _WORDS(16)))


def format_of(dtype: types.Type) -> Format:
    if dtype.name == PAIRS.name:
        return Format(_add_pairs)
    if dtype.name == QUADS.name:
        return Format(_add_quads) if HAS_VNNI else Format(_add_small_quads, _add_halves)
    if dtype.name == codes.CODES.name:
        return Format(codes.add_products, spread=codes.table_of)
    if dtype.name == bits.BITS.name:
        return Format(bits.add_counts)
    return Format(codegen.multiply_add)


def rows_per_term(dtype: np.dtype | types.Type) -> int:
    """How many rows of the matrix share one row of a panel: one term of a tile's sums."""
    return _ROWS_PER_LANE.get(dtype.name, 1)


@intrinsic
def rows_per_lane(_: Any, panel: types.Array) -> Intrinsic:
    """`rows_per_term`, for kernels."""
    count = rows_per_term(panel.dtype)
    return define(types.int64(panel), lambda builder, panel: I64(count))


@intrinsic
def store_rounded(
    _: Any, panel: types.Array, index: types.Integer, first: Vector, second: Vector
) -> Intrinsic:
    """Write two rows of floats to a panel of PAIRS, as the nearest int16."""

    def rounded(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
        floats = codegen.convert(builder, vector, F32)
        return builder.bitcast(builder.fadd(floats, floats.type(_ROUNDER)), same_lanes(vector, I32))

    def build(
        builder: ir.IRBuilder, panel: Array, index: ir.Value, first: ir.Value, second: ir.Value
    ) -> None:
        words = same_lanes(first, I32)
        low = builder.and_(rounded(builder, first), words(0xFFFF))
        high = builder.shl(rounded(builder, second), words(16))
        codegen.store(builder, codegen.pointer_to(builder, panel, index), builder.or_(low, high))

    return define(types.void(panel, index, first, second), build)


def _load_bytes(
    builder: ir.IRBuilder, address: ir.Value, offset: ir.Value, kind: ir.VectorType
) -> ir.Value:
    """As many bytes as a type has lanes, each plus an offset of 0 or 128, widened to that type."""
    pointer = builder.inttoptr(address, I8.as_pointer())
    values = codegen.load(builder, pointer, ir.VectorType(I8, kind.count))
    offsets = codegen.splat(builder, builder.trunc(offset, I8), kind.count)
    return builder.zext(builder.xor(values, offsets), kind)


@intrinsic
def bytes_down(
    _: Any, panel: types.Array, address: types.Integer, stride: types.Integer, offset: types.Integer
) -> Intrinsic:
    """A vector for a panel, whose lanes each hold a column of bytes from successive rows."""
    rows = rows_per_term(panel.dtype)

    def build(
        builder: ir.IRBuilder, panel: Array, address: ir.Value, stride: ir.Value, offset: ir.Value
    ) -> ir.Value:
        words = _WORDS(None)
        for row in range(rows):
            values = _load_bytes(
                builder, advance(builder, address, I64(row), stride), offset, _WORDS
            )
            words = builder.or_(words, builder.shl(values, _WORDS(32 // rows * row)))
        return words

    return define(Vector(panel.dtype)(panel, address, stride, offset), build)


@intrinsic
def bytes_along(
    _: Any, panel: types.Array, address: types.Integer, offset: types.Integer
) -> Intrinsic:
    """A vector for a panel, whose lanes each hold adjacent bytes."""
    kind = _BYTES if panel.dtype.name == QUADS.name else _HALVES

    def build(builder: ir.IRBuilder, panel: Array, address: ir.Value, offset: ir.Value) -> ir.Value:
        return builder.bitcast(_load_bytes(builder, address, offset, kind), _WORDS)

    return define(Vector(panel.dtype)(panel, address, offset), build)
