"""The mean and the scatter of each matrix in a stack.

A small matrix stays in cache, so it is read once for its mean and again for its products.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...sizes import round_up
from ...threads import Span
from ..buffers import aligned
from ..dense.packing import DEPTH, STREAMS, can_load_vectors
from ..jit import helper, inlined, kernel
from ..simd import LINE_BYTES, MAX_LANES, VECTOR_BYTES
from ..simd.stored import ONE_LOAD, address_of, read, readable
from ..simd.tile import TILE_ROWS, TILE_VECTORS, Operand, Prefetch, Steps, tile
from ..simd.vectors import add_to, lanes, load, multiply_add, splat, store, widen

ORIGIN, SUM, SQUARES = range(3)  # the rows of `_Scratch.moments`
HIGH, LOW = range(2)  # and of `_Scratch.shift`


class _Scratch(NamedTuple):
    moments: np.ndarray  # the first row, the sum of the others less that, and the centred squares
    shift: np.ndarray  # the mean as high + low, in the dtype of the products
    strips: np.ndarray  # a slab of centred rows, in strips that are one vector wide
    out: np.ndarray  # the scatter's upper triangle


def scatter(x: np.ndarray, dtype: DTypeLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each matrix's mean; z.T @ z for the matrix less that, multiplied in dtype; z's squares."""
    stack, _, d = x.shape
    side = round_up(d, MAX_LANES)
    width = VECTOR_BYTES // np.dtype(dtype).itemsize
    # A spare row and columns keep strips, and the scatter's rows, out of each other's cache sets.
    scratch = _Scratch(
        moments=aligned((3, side), np.float64),
        shift=aligned((2, side), dtype),
        strips=aligned((side // width, DEPTH + 1, width), dtype, zero=False),
        out=aligned((side, side + MAX_LANES), np.float64),
    )
    means = np.empty((stack, d))
    scatters = np.empty((stack, d, d))
    squares = np.empty((stack, d))
    _scatter(readable(x), scratch, means, scatters, squares)
    return means, scatters, squares


@helper
def _count_to_read(x: np.ndarray, rows: Span, left: int, width: int) -> int:
    return ONE_LOAD if can_load_vectors(x, rows, left + width) else min(width, x.shape[1] - left)


@inlined
def _sum_about_first_row(x: np.ndarray, moments: np.ndarray) -> None:
    """Which makes the mean of a constant column exact."""
    n, d = x.shape
    width = lanes(moments)
    for left in range(0, d, width):
        store(moments, (ORIGIN, left), read(x, 0, left, min(width, d - left), moments))
        store(moments, (SUM, left), splat(0.0))
    for top in range(0, n, STREAMS):
        rows = Span(top, min(top + STREAMS, n))
        for left in range(0, d, width):
            count = _count_to_read(x, rows, left, width)
            origin = load(moments, (ORIGIN, left))
            sums = splat(0.0)
            for row in range(rows.start, rows.stop):
                sums += read(x, row, left, count, moments) - origin
            add_to(moments, (SUM, left), sums)


@inlined
def _pack(x: np.ndarray, slab: Span, scratch: _Scratch) -> None:
    """Centre a slab of rows into the strips, and add up their squares."""
    moments, shift, strips, _ = scratch
    width = lanes(strips)
    for top in range(slab.start, slab.stop, STREAMS):
        rows = Span(top, min(top + STREAMS, slab.stop))
        for left in range(0, x.shape[1], width):
            count = _count_to_read(x, rows, left, width)
            high = load(shift, (HIGH, left))
            low = load(shift, (LOW, left))
            squares = widen(splat(strips.dtype.type(0)))
            for row in range(rows.start, rows.stop):
                value = (read(x, row, left, count, strips) - high) - low
                store(strips, left * (DEPTH + 1) + (row - slab.start) * width, value)
                squares = multiply_add(widen(value), widen(value), squares)
            add_to(moments, (SQUARES, left), squares)


@inlined
def _multiply(scratch: _Scratch, depth: int, d: int, upcoming: int) -> None:
    """Add the strips' products to the scatter, prefetching from an address on."""
    _, _, strips, out = scratch
    width = lanes(strips)
    strip_step = (DEPTH + 1) * width
    strip_count = (d + width - 1) // width
    no_steps = Steps(values=None, left=0, right=0)
    for i in range(0, d, TILE_ROWS):
        a = Operand(strips, offset=i // width * strip_step + i % width, step=1, depth_step=width)
        for j in range(i // width, strip_count, TILE_VECTORS):
            b = Operand(strips, offset=j * strip_step, step=strip_step, depth_step=width)
            vectors = min(TILE_VECTORS, strip_count - j)
            ahead = Prefetch(upcoming, LINE_BYTES // 2)
            tile(a, b, depth, vectors, out, (i, j * width), ahead, no_steps)
            upcoming += ahead.step * depth


@kernel
def _scatter(
    x: np.ndarray, scratch: _Scratch, means: np.ndarray, scatters: np.ndarray, squares: np.ndarray
) -> None:
    moments, shift, _, out = scratch
    stack, n, d = x.shape
    for index in range(stack):
        matrix = x[index]
        _sum_about_first_row(matrix, moments)
        for p in range(d):
            offset = moments[SUM, p] / n
            means[index, p] = moments[ORIGIN, p] + offset
            shift[HIGH, p] = means[index, p]
            shift[LOW, p] = (moments[ORIGIN, p] - shift[HIGH, p]) + offset
            moments[SQUARES, p] = 0
            for q in range(p, d):
                out[p, q] = 0
        for top in range(0, n, DEPTH):
            slab = Span(top, min(top + DEPTH, n))
            _pack(matrix, slab, scratch)
            _multiply(scratch, slab.stop - top, d, upcoming=address_of(matrix, n + top, 0))
        for p in range(d):
            squares[index, p] = moments[SQUARES, p]
            for q in range(d):
                scatters[index, p, q] = out[min(p, q), max(p, q)]
