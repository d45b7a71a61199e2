"""Copying part of a matrix into a panel that stays in cache, shifting and scaling it on the way."""

from typing import Any, NamedTuple

import numpy as np

from ...centred import Centred
from ...threads import Span
from ..buffers import padded_copy
from ..jit import helper, inlined
from ..simd.formats import store_pair
from ..simd.stored import ONE_LOAD, address_of, prefetch, read, readable
from ..simd.vectors import add_to, lanes, load, multiply_add, splat, store, widen

DEPTH = 256  # products summed in float32 before they move to float64
STREAMS = 8  # rows read side by side: few enough for the hardware prefetcher to follow
PITCH = DEPTH + 16  # of a panel of rows: not a power of two, or they would share cache sets

HIGH, SCALE, LOW = range(3)  # the rows of `Shifted.affine`
SUMS, SQUARES = range(2)  # the rows of moments


class Shifted(NamedTuple):
    """((x - high) * scale + low) * roots: a `Centred` as the kernels take it."""

    x: np.ndarray
    affine: np.ndarray  # high, scale and low for each column of x, padded to whole vectors
    roots: np.ndarray  # for each row of x, padded likewise; empty where there are no weights
    by_row: bool  # whether those two are the other way round


class Panel(NamedTuple):
    """A part of a scratch array, laid out as strips that are one vector wide."""

    values: np.ndarray
    offset: int
    strip_step: int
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
def _can_load_vectors(x: np.ndarray, rows: Span, stop: int) -> bool:
    """Whether these rows can be read up to column `stop` in whole vectors, within x's memory.

    A vector's spare lanes may run on into the next row, but not past the last in memory.
    """
    row_stride, column_stride = x.strides
    furthest_row = max(rows.start * row_stride, (rows.stop - 1) * row_stride)
    last_row = max(0, (len(x) - 1) * row_stride)
    overrun = (stop - x.shape[1]) * x.itemsize
    return column_stride == x.itemsize and furthest_row + overrun <= last_row


@inlined
def affine_of_columns(affine: np.ndarray, left: int) -> tuple[Any, Any, Any]:
    return load(affine, (HIGH, left)), load(affine, (SCALE, left)), load(affine, (LOW, left))


@inlined
def affine_of_row(affine: np.ndarray, row: int) -> tuple[Any, Any, Any]:
    return splat(affine[HIGH, row]), splat(affine[SCALE, row]), splat(affine[LOW, row])


@helper
def pack_strips(
    z: Shifted, rows: Span, columns: Span, panel: Panel, moments: np.ndarray, measure: bool
) -> None:
    """Write z[rows, columns] to a panel. If `measure`, add its columns' moments to `moments`."""
    x, affine, roots, by_row = z
    width = lanes(affine)
    row_stride, column_stride = x.strides
    row_major = column_stride == x.itemsize
    height = STREAMS if row_major else DEPTH
    zero = splat(affine.dtype.type(0))
    for top in range(rows.start, rows.stop, height):
        bottom = min(top + height, rows.stop)
        for left in range(columns.start, columns.stop, width):
            strip = panel.offset + (left - columns.start) // width * panel.strip_step
            count = min(width, columns.stop - left)
            if row_major and _can_load_vectors(x, Span(top, bottom), left + width):
                count = ONE_LOAD
            high, scale, low = affine_of_columns(affine, 0 if by_row else left)
            sums = widen(zero)
            squares = widen(zero)
            previous = zero
            for row in range(top, bottom):
                if by_row:
                    high, scale, low = affine_of_row(affine, row)
                value = multiply_add(read(x, row, left, count, affine) - high, scale, low)
                # The next rows, or in column-major data a line of each of the next strip's columns.
                next_column = width + (row & (width - 1))
                ahead = STREAMS * row_stride if row_major else next_column * column_stride
                prefetch(address_of(x, row, left) + ahead)
                weighted = value
                if roots.size:
                    root = load(roots, left) if by_row else splat(roots[row])
                    value = value * root
                    weighted = value * root
                if measure:
                    sums += widen(weighted)
                    squares = multiply_add(widen(value), widen(value), squares)
                # Rows are stored in pairs, since a panel's format may put both in one vector.
                if (row - top) & 1:
                    pair = (row - rows.start) >> 1
                    store_pair(panel.values, strip, panel.row_step, pair, previous, value)
                previous = value
            if (bottom - top) & 1:
                pair = (bottom - rows.start) >> 1
                store_pair(panel.values, strip, panel.row_step, pair, previous, zero)
            if measure:
                add_to(moments, (SUMS, left), sums)
                add_to(moments, (SQUARES, left), squares)


@helper
def pack_rows(z: Shifted, rows: Span, columns: Span, out: np.ndarray) -> None:
    """Write z[rows, columns] to the top left of out, whose rows are PITCH long."""
    x, affine, roots, by_row = z
    width = lanes(affine)
    if roots.size or not _can_load_vectors(x, rows, columns.stop + width - 1):
        panel = Panel(values=out, offset=0, strip_step=width, row_step=PITCH)
        pack_strips(z, rows, columns, panel, moments=affine, measure=np.bool_(False))
        return
    # The usual case has a tighter loop.
    for row in range(rows.start, rows.stop):
        offset = (row - rows.start) * PITCH - columns.start
        high, scale, low = affine_of_row(affine, row if by_row else 0)
        for left in range(columns.start, columns.stop, width):
            if not by_row:
                high, scale, low = affine_of_columns(affine, left)
            value = read(x, row, left, ONE_LOAD, affine)
            store(out, offset + left, multiply_add(value - high, scale, low))
