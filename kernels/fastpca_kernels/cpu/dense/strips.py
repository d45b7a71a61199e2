"""Packing a slab of rows as strips that are one vector wide, and summing their columns.

The matrix is y, which is z, or its transpose if `flip`, so that z can be read in memory order.
"""

from typing import Any, NamedTuple

import numpy as np

from ...sizes import ceil_div, round_up
from ...threads import Span
from ..buffers import aligned
from ..jit import helper
from ..simd import MAX_LANES, VECTOR_BYTES
from ..simd.vectors import (
    absolute,
    add_to,
    lanes,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    transpose,
    widen,
)
from .packing import Layout, Shifted, pack

SPARE_ROWS = 1  # after each strip, so that strips do not share cache sets
STAGED_BYTES = 1024  # of each row at a time: a long enough run for memory, and a slab stays in L2
NARROW_STAGED_BYTES = 128  # where a whole slab stays in L2, so that these can stay in L1
SUMMED_ROWS = 4  # at a time, so that no addition waits for the last
SUMS, SQUARES = range(2)  # the rows of moments


class Panel(NamedTuple):
    """A slab's packed columns. Or several slabs', with one more axis at the front of each array."""

    strips: np.ndarray  # strips x (terms + SPARE_ROWS) x lanes. The dtype is their format.
    steps: np.ndarray  # what 1 stands for in each column, in a panel of int16
    moments: np.ndarray  # added up over every slab that it has held


class Floats(NamedTuple):
    """A matrix to be packed in its own dtype."""

    z: Shifted
    flip: bool


def allocate_panels(count: int, columns: int, terms: int, dtype: np.dtype) -> Panel:
    width = VECTOR_BYTES // dtype.itemsize
    strips = ceil_div(round_up(columns, MAX_LANES), width)
    return Panel(
        strips=aligned((count, strips, terms + SPARE_ROWS, width), dtype, zero=False),
        steps=aligned((count, strips * width), np.float64),
        moments=aligned((count, 2, strips * width), np.float64),
    )


def allocate_staging(columns: int, depth: int, dtype: np.dtype) -> np.ndarray:
    """Strips for a few columns at a time, to be worked on while they are in cache."""
    width = VECTOR_BYTES // dtype.itemsize
    is_narrow = columns * dtype.itemsize <= STAGED_BYTES
    count = (NARROW_STAGED_BYTES if is_narrow else STAGED_BYTES) // VECTOR_BYTES
    return aligned((count, depth + SPARE_ROWS, width), dtype, zero=False)


@helper
def panel_at(panels: Panel, slot: int) -> Panel:
    return Panel(panels.strips[slot], panels.steps[slot], panels.moments[slot])


@helper
def pack_strips(y: Floats, rows: Span, columns: Span, strips: np.ndarray) -> None:
    """Write y[rows, columns] to the first strips, and zeros up to a multiple of SUMMED_ROWS."""
    width = lanes(strips)
    strip_step = strips.shape[1] * width
    depth = rows.stop - rows.start
    strip_count = (columns.stop - columns.start + width - 1) // width
    # Flipped, a strip is a few rows of z. They are packed in squares, which are then transposed.
    # One loop serves both, since a second call would compile a second copy of `pack`.
    for strip in range(strip_count if y.flip else 1):
        left = columns.start + strip * width
        z_rows = Span(left, min(left + width, columns.stop)) if y.flip else rows
        vector_step = width * width if y.flip else strip_step
        layout = Layout(offset=strip * strip_step, vector_step=vector_step, row_step=width)
        pack(y.z, z_rows, rows if y.flip else columns, strips, layout)
        if y.flip:
            for top in range(0, depth, width):
                transpose(strips, strip * strip_step + top * width)
    for row in range(depth, depth + -depth % SUMMED_ROWS):
        for strip in range(strip_count):
            store(strips, strip * strip_step + row * width, splat(strips.dtype.type(0)))


@helper
def _weighted_sums(strip: np.ndarray, roots: np.ndarray) -> Any:
    sums = widen(splat(strip.dtype.type(0)))
    for row in range(len(roots)):
        sums += widen(load(strip, (row, 0)) * splat(roots[row]))
    return sums


@helper
def measure_strip(
    y: Floats, rows: Span, strip: np.ndarray, moments: np.ndarray, left: int
) -> tuple[Any, Any]:
    """Add the strip's moments from column `left` on. Return its squares and largest magnitudes."""
    largest = splat(strip.dtype.type(0))
    sums = widen(largest)
    squares = widen(largest)
    for row in range(0, rows.stop - rows.start, SUMMED_ROWS):
        a = load(strip, (row, 0))
        b = load(strip, (row + 1, 0))
        c = load(strip, (row + 2, 0))
        d = load(strip, (row + 3, 0))
        of_four = maximum(maximum(absolute(a), absolute(b)), maximum(absolute(c), absolute(d)))
        largest = maximum(largest, of_four)
        sums += (widen(a) + widen(b)) + (widen(c) + widen(d))
        of_two = multiply_add(widen(a), widen(a), widen(b) * widen(b))
        squares += multiply_add(widen(c), widen(c), multiply_add(widen(d), widen(d), of_two))
    if y.z.roots.size and y.z.by_row == y.flip:  # the weights are those of y's rows
        sums = _weighted_sums(strip, y.z.roots[rows.start : rows.stop])
    add_to(moments, (SUMS, left), sums)
    add_to(moments, (SQUARES, left), squares)
    return squares, largest


def pack_floats(y: Floats, rows: Span, columns: Span, panel: Panel) -> None:
    """Write y[rows, columns] to those columns of a panel, and add their moments to its own."""
    width = lanes(panel.strips)
    run = STAGED_BYTES // VECTOR_BYTES * width
    for start in range(columns.start, columns.stop, run):
        stop = min(start + run, columns.stop)
        pack_strips(y, rows, Span(start, stop), panel.strips[start // width :])
        for left in range(start, stop, width):
            measure_strip(y, rows, panel.strips[left // width], panel.moments, left)
