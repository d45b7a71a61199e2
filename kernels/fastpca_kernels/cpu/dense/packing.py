"""Copying part of a matrix into a panel that stays in cache, shifting and scaling it on the way."""

from typing import Any, NamedTuple

import numpy as np

from ...centred import Centred
from ...threads import Span
from ..buffers import padded_copy
from ..jit import helper, inlined
from ..simd.stored import ONE_LOAD, address_of, prefetch, read, readable
from ..simd.vectors import lanes, load, multiply_add, splat, store, where_nan

DEPTH = 256  # products summed in float32 before they move to float64
STREAMS = 8  # long rows read side by side: few enough for the hardware prefetcher to follow
BAND_BYTES = 8 << 10  # of short rows that are read side by side, since they then stay in L1
UNROLLED_ROWS = 4  # as many as the narrowest strip has, if it is transposed
ROWS_AHEAD = 16  # are prefetched, at least

HIGH, SCALE, LOW = range(3)  # the rows of `Shifted.affine`


class Shifted(NamedTuple):
    """((x - high) * scale + low) * roots: a `Centred` as the kernels take it."""

    x: np.ndarray
    affine: np.ndarray  # high, scale and low for each column of x, padded to whole vectors
    fill: np.ndarray | None  # for each column too
    roots: np.ndarray  # for each row of x, padded likewise; empty where there are no weights
    by_row: bool  # whether those three are the other way round


class Layout(NamedTuple):
    """Where packed values go in an array. The numbers count elements."""

    offset: int
    vector_step: int  # along a row
    row_step: int


class Memory(NamedTuple):
    """A run of bytes."""

    address: int
    size: int


def shifted(z: Centred, transpose: bool) -> Shifted:
    """z's values as they are stored, or their transpose, whatever z.transposed says."""
    return Shifted(
        x=readable(z.x.T if transpose else z.x),
        affine=padded_copy(z.affine(z.dtype), z.dtype),
        fill=None if z.fill is None else padded_copy(z.fill, z.dtype),
        roots=np.empty(0, z.dtype) if z.roots is None else padded_copy(z.roots, z.dtype),
        by_row=transpose,
    )


def is_column_major(x: np.ndarray) -> bool:
    return abs(x.strides[0]) < abs(x.strides[1])


def in_memory_order(z: Centred) -> tuple[Shifted, bool]:
    """The view whose rows are contiguous, and whether z is its transpose."""
    column_major = is_column_major(z.x)
    return shifted(z, transpose=column_major), column_major != z.transposed


@helper
def rows_after(x: np.ndarray, rows: Span, columns: int) -> Memory:
    """As many rows again, to prefetch: none unless that many columns of each make one run."""
    size = 0
    if x.strides[0] == columns * x.itemsize:
        size = (rows.stop - rows.start) * x.strides[0]
    return Memory(address=address_of(x, rows.stop, 0), size=size)


@helper
def can_load_vectors(x: np.ndarray, rows: Span, stop: int) -> bool:
    """Whether these rows can be read up to column `stop` in whole vectors, within x's memory.

    A vector's spare lanes may run on into the next row, but not past the last in memory.
    """
    row_stride, column_stride = x.strides
    furthest_row = max(rows.start * row_stride, (rows.stop - 1) * row_stride)
    last_row = max(0, (len(x) - 1) * row_stride)
    overrun = (stop - x.shape[1]) * x.itemsize
    return column_stride == x.itemsize and furthest_row + overrun <= last_row


@helper
def affine_of_columns(affine: np.ndarray, left: int) -> tuple[Any, Any, Any]:
    return load(affine, (HIGH, left)), load(affine, (SCALE, left)), load(affine, (LOW, left))


@helper
def affine_of_row(affine: np.ndarray, row: int) -> tuple[Any, Any, Any]:
    return splat(affine[HIGH, row]), splat(affine[SCALE, row]), splat(affine[LOW, row])


@helper
def _filled(value: Any, fill: np.ndarray | None, by_row: bool, row: int, left: int) -> Any:
    if fill is None:  # which is known as it compiles
        return value
    return where_nan(value, splat(fill[row]) if by_row else load(fill, left), value)


@helper
def filled(z: Shifted, row: int, left: int, count: int) -> Any:
    """One vector of a row of x, with its gaps filled. `count` is `read`'s."""
    return _filled(read(z.x, row, left, count, z.affine), z.fill, z.by_row, row, left)


@helper
def centred(z: Shifted, row: int, left: int, count: int, affine: tuple[Any, Any, Any]) -> Any:
    """One vector of a row, before weights. `count` is `read`'s."""
    high, scale, low = affine
    return multiply_add(filled(z, row, left, count) - high, scale, low)


@helper
def _pack_usual(
    z: Shifted, by_row: bool, rows: Span, columns: Span, out: np.ndarray, layout: Layout, ahead: int
) -> None:
    """For a multiple of UNROLLED_ROWS that have no weights and can be loaded as vectors."""
    x = z.x
    z = Shifted(x, z.affine, z.fill, z.roots, by_row)
    offset = layout.offset
    for left in range(columns.start, columns.stop, lanes(out)):
        affine = affine_of_columns(z.affine, 0 if z.by_row else left)
        for top in range(rows.start, rows.stop, UNROLLED_ROWS):
            for i in range(UNROLLED_ROWS):
                row = top + i
                if z.by_row:
                    affine = affine_of_row(z.affine, row)
                value = centred(z, row, left, ONE_LOAD, affine)
                store(out, offset + (row - rows.start) * layout.row_step, value)
                prefetch(address_of(x, row + ahead, left))
        offset += layout.vector_step


@inlined
def _pack_any(
    z: Shifted, rows: Span, columns: Span, out: np.ndarray, layout: Layout, ahead: int
) -> None:
    x = z.x
    width = lanes(out)
    offset = layout.offset
    for left in range(columns.start, columns.stop, width):
        is_one_load = can_load_vectors(x, rows, left + width)
        count = ONE_LOAD if is_one_load else min(width, columns.stop - left)
        for row in range(rows.start, rows.stop):
            affine = affine_of_row(z.affine, row) if z.by_row else affine_of_columns(z.affine, left)
            value = centred(z, row, left, count, affine)
            if z.roots.size:
                value = value * (load(z.roots, left) if z.by_row else splat(z.roots[row]))
            store(out, offset + (row - rows.start) * layout.row_step, value)
            prefetch(address_of(x, row + ahead, left))
        offset += layout.vector_step


@helper
def pack(z: Shifted, rows: Span, columns: Span, out: np.ndarray, layout: Layout) -> None:
    """Write z[rows, columns] to out, whose dtype is z's. A row's spare lanes hold anything."""
    is_usual = not z.roots.size and can_load_vectors(z.x, rows, columns.stop + lanes(out) - 1)
    height = STREAMS * max(1, BAND_BYTES // (STREAMS * max(1, abs(z.x.strides[0]))))
    for top in range(rows.start, rows.stop, height):
        band = Span(top, min(top + height, rows.stop))
        offset = layout.offset + (top - rows.start) * layout.row_step
        part = Layout(offset, layout.vector_step, layout.row_step)
        # Not past the last row: a CPU is slow to find that an address is not mapped.
        ahead = min(max(ROWS_AHEAD, height), len(z.x) - band.stop)
        if not is_usual or (band.stop - top) % UNROLLED_ROWS:
            _pack_any(z, band, columns, out, part, ahead)
        elif z.by_row:  # a constant in each call, or LLVM asks again for every vector
            _pack_usual(z, True, band, columns, out, part, ahead)
        else:
            _pack_usual(z, False, band, columns, out, part, ahead)
