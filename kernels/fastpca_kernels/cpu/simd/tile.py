"""The innermost product: a few rows by a few vectors of the output, summed in registers."""

from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import HAS_AVX512, LINE_BYTES, codegen
from .codegen import F64, I16, I64, Array, Intrinsic, advance, define
from .codes import BYTE_SUM_TERMS, CODES
from .formats import PAIRS, format_of
from .vectors import Vector

# A tile's sums fill three quarters of the registers: 24 of AVX-512's 32, 12 of AVX2's 16.
TILE_ROWS = 8 if HAS_AVX512 else 4
TILE_VECTORS = 3
# Integer products need registers of their own before they are added, and AVX2 has none to spare.
INTEGER_TILE_VECTORS = 3 if HAS_AVX512 else 2
INTEGER_LOOP_TERMS = 1 if HAS_AVX512 else 2  # in a turn of the loop. With more, LLVM spills sums.
_FLOAT64_PER_LINE = LINE_BYTES // 8


class Operand(NamedTuple):
    """Where one factor of a tile lies in a packed array. The numbers count elements."""

    values: Any
    offset: int
    step: int  # to the left factor's next row, or the right factor's next vector
    depth_step: int  # to the next term of the sum


class Prefetch(NamedTuple):
    """Memory that a tile asks for while it computes, a little with each term of the sum."""

    address: int
    step: int  # bytes


class Steps(NamedTuple):
    """What 1 stands for in each row of a tile's left factor, and each column of its right one."""

    values: Any  # float64. Only PAIRS have steps.
    left: int  # where each factor's steps start
    right: int


def _most_vectors(dtype: types.Type) -> int:
    return INTEGER_TILE_VECTORS if isinstance(dtype, types.Integer) else TILE_VECTORS


@intrinsic
def tile_vectors(_: Any, panel: types.Array) -> Intrinsic:
    """How many vectors wide a tile can be, in a panel's format."""
    count = _most_vectors(panel.dtype)
    return define(types.int64(panel), lambda builder, panel: I64(count))


def _pointer_to(builder: ir.IRBuilder, factor: Operand, index: int, term: ir.Value) -> ir.Value:
    offset = advance(builder, factor.offset, I64(index), factor.step)
    offset = advance(builder, offset, term, factor.depth_step)
    return codegen.pointer_to(builder, factor.values, offset)


def _sum_products(
    builder: ir.IRBuilder,
    left: Operand,
    right: Operand,
    depth: ir.Value,
    ahead: Prefetch | None,
    shape: tuple[int, int],
    dtype: types.Type,
) -> list[ir.Value]:
    """The loop over the depth, for a shape of rows by vectors. It returns the sums, row by row."""
    rows, vectors = shape
    kind = ir.VectorType(right.values.element, Vector(dtype).count)
    accumulate, finish, spread = format_of(dtype)
    cells = list(product(range(rows), range(vectors)))
    sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in cells]
    copies = INTEGER_LOOP_TERMS if isinstance(dtype, types.Integer) else 1
    with codegen.unrolled_loop(builder, depth, copies) as term:
        if ahead is not None:
            codegen.prefetch(builder, advance(builder, ahead.address, term, ahead.step))
        right_vectors = [
            codegen.load(builder, _pointer_to(builder, right, j, term), kind)
            for j in range(vectors)
        ]
        for (i, j), total in zip(cells, sums, strict=True):
            left_value = builder.load(_pointer_to(builder, left, i, term))
            left_vector = spread(builder, left_value, kind.count)
            updated = accumulate(builder, left_vector, right_vectors[j], builder.load(total))
            builder.store(updated, total)
    return [finish(builder, builder.load(total)) for total in sums]


def _sum_codes(
    builder: ir.IRBuilder,
    left: Operand,
    right: Operand,
    depth: ir.Value,
    ahead: Prefetch,
    shape: tuple[int, int],
    dtype: types.Type,
) -> list[ir.Value]:
    """The same for CODES, whose sums move from bytes to 16 bits before they can overflow."""
    rows, vectors = shape
    kind = ir.VectorType(I16, Vector(dtype).count)
    totals = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(rows * vectors)]
    most = I64(BYTE_SUM_TERMS)
    with cgutils.for_range_slice(builder, I64(0), depth, most) as (first, _):
        factors = [
            factor._replace(offset=advance(builder, factor.offset, first, factor.depth_step))
            for factor in (left, right)
        ]
        part_ahead = ahead._replace(address=advance(builder, ahead.address, first, ahead.step))
        rest = builder.sub(depth, first)
        terms = builder.select(builder.icmp_signed("<", rest, most), rest, most)
        sums = _sum_products(builder, factors[0], factors[1], terms, part_ahead, shape, dtype)
        for total, part in zip(totals, sums, strict=True):
            builder.store(builder.add(builder.load(total), builder.zext(part, kind)), total)
    return [builder.load(total) for total in totals]


def _prefetch_outputs(
    builder: ir.IRBuilder, out: Array, corner: tuple[Any, Any], shape: tuple[int, int], width: int
) -> list[ir.Value]:
    """Ask for the part of out that each sum will go to, and return pointers to those."""
    top, first_column = corner
    rows, vectors = shape
    pointers = []
    for i, j in product(range(rows), range(vectors)):
        row = builder.add(top, I64(i))
        column = builder.add(first_column, I64(j * width))
        pointer = codegen.pointer_to(builder, out, (row, column))
        for lane in range(0, width, _FLOAT64_PER_LINE):
            codegen.prefetch(builder, builder.ptrtoint(builder.gep(pointer, [I64(lane)]), I64))
        pointers.append(pointer)
    return pointers


def _add_sum(
    builder: ir.IRBuilder, pointer: ir.Value, total: ir.Value, steps: Steps, cell: tuple[int, int]
) -> None:
    """Add the sum at a row and a vector of the tile to the output, in the units of the data."""
    row, vector = cell
    width = total.type.count
    total = codegen.convert(builder, total, F64)
    left = codegen.pointer_to(builder, steps.values, builder.add(steps.left, I64(row)))
    right = codegen.pointer_to(builder, steps.values, builder.add(steps.right, I64(vector * width)))
    total = builder.fmul(total, codegen.splat(builder, builder.load(left), width))
    right_steps = codegen.load(builder, right, total.type)
    before = codegen.load(builder, pointer, total.type)
    codegen.store(builder, pointer, codegen.multiply_add(builder, total, right_steps, before))


@intrinsic
def tile(
    _: Any,
    left: types.NamedTuple,
    right: types.NamedTuple,
    depth: types.Integer,
    vectors: types.Integer,
    out: types.Array,
    corner: types.UniTuple,
    ahead: types.NamedUniTuple,
    steps: types.NamedTuple,
) -> Intrinsic:
    """Add left @ right to a float64 out, from its corner (row, column) on.

    The `Operand`s are TILE_ROWS x depth values, and depth x vectors vectors, up to `tile_vectors`.
    `ahead` is a `Prefetch`, and `steps` are `Steps`.
    """
    dtype = Operand(*right).values.dtype
    width = Vector(dtype).count
    sum_products = _sum_codes if dtype.name == CODES.name else _sum_products

    def build(
        builder: ir.IRBuilder,
        left: Operand,
        right: Operand,
        depth: ir.Value,
        vectors: ir.Value,
        out: Array,
        corner: tuple[ir.Value, ir.Value],
        ahead: Prefetch,
        steps: Steps,
    ) -> None:
        # Registers cannot be indexed, so each number of vectors has a loop of its own.
        for count in range(1, _most_vectors(dtype) + 1):
            shape = (TILE_ROWS, count)
            with builder.if_then(builder.icmp_signed("==", vectors, I64(count))):
                outputs = _prefetch_outputs(builder, out, corner, shape, width)
                sums = sum_products(builder, left, right, depth, ahead, shape, dtype)
                cells = product(range(TILE_ROWS), range(count))
                for cell, pointer, total in zip(cells, outputs, sums, strict=True):
                    if dtype.name == PAIRS.name:
                        _add_sum(builder, pointer, total, steps, cell)
                    else:
                        codegen.add_to(builder, pointer, total)

    return define(types.void(left, right, depth, vectors, out, corner, ahead, steps), build)


@intrinsic
def tile_row(
    _: Any,
    left: types.NamedTuple,
    right: types.NamedTuple,
    depth: types.Integer,
    out: types.Array,
    corner: types.UniTuple,
) -> Intrinsic:
    """As `tile`, for one row by one vector."""
    dtype = Operand(*right).values.dtype

    def build(
        builder: ir.IRBuilder,
        left: Operand,
        right: Operand,
        depth: ir.Value,
        out: Array,
        corner: tuple[ir.Value, ir.Value],
    ) -> None:
        (total,) = _sum_products(builder, left, right, depth, None, (1, 1), dtype)
        codegen.add_to(builder, codegen.pointer_to(builder, out, corner), total)

    return define(types.void(left, right, depth, out, corner), build)
