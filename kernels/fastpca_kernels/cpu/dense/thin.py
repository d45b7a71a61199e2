"""Kernels for products with a matrix b of few columns, which is padded to whole vectors.

They multiply y, which is z, or its transpose if `flip`, so that z can be read in memory order.
"""

from typing import NamedTuple

import numpy as np

from ...threads import Span
from ..buffers import aligned
from ..jit import helper, inlined, kernel
from ..simd import LINE_BYTES
from ..simd.stored import address_of
from ..simd.tile import TILE_ROWS, TILE_VECTORS, Operand, Prefetch, Steps, tile
from ..simd.vectors import lanes
from .packing import DEPTH, Layout, Memory, Shifted, pack, rows_after

SLAB_ROWS = 64  # rows of y @ b computed at a time: y.T @ (y @ b) finds them in cache again
PANEL_ROWS = 16  # rows of y that are packed at a time, to stay in L1
FLIPPED_PANEL_ROWS = 256  # the same where they are z's columns, and short runs would read slowly
PITCH = DEPTH + 16  # of a panel: not a power of two, or its rows would share cache sets


class Scratch(NamedTuple):
    """One task's working memory."""

    panel: np.ndarray  # packed values of y
    sums: np.ndarray  # a slab of y @ b, in float64


def allocate_scratch(b: np.ndarray, slab_rows: int = SLAB_ROWS) -> Scratch:
    return Scratch(
        panel=aligned((DEPTH, PITCH), b.dtype, zero=False),
        sums=aligned((slab_rows, b.shape[1]), np.float64),
    )


@helper
def _next_tile_vectors(left: int) -> int:
    """Of so many that are left. Four make two tiles of two, since a tile of one is slow."""
    return 2 if left == TILE_VECTORS + 1 else min(TILE_VECTORS, left)


@helper
def add_tiles(
    a: Operand, b: np.ndarray, terms: Span, out: np.ndarray, top: int, ahead: Prefetch
) -> None:
    """out[top : top + TILE_ROWS] += a @ b[terms]. It is twice as quick if a has a constant step."""
    width = lanes(b)
    pitch = b.shape[1]
    unscaled = Steps(values=None, left=0, right=0)
    j = 0
    while j < pitch:
        vectors = _next_tile_vectors((pitch - j) // width)
        b_part = Operand(values=b, offset=terms.start * pitch + j, step=width, depth_step=pitch)
        tile(a, b_part, terms.stop - terms.start, vectors, out, (top, j), ahead, unscaled)
        j += vectors * width


@helper
def _write_rows(sums: np.ndarray, offset: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        source = sums[i]
        target = out[i]
        for j in range(len(target)):
            target[j] = source[j] + offset[j]


@helper
def _multiply(
    z: Shifted,
    flip: bool,
    rows: Span,
    columns: Span,
    b: np.ndarray,
    panel: np.ndarray,
    out: np.ndarray,
    upcoming: Memory,
) -> None:
    """out += y[rows, columns] @ b, while it prefetches the upcoming memory at an even pace."""
    width = lanes(b)
    pitch = b.shape[1]
    b_vectors = pitch // width
    tiles_down = (rows.stop - rows.start - 1) // TILE_ROWS + 1
    tiles_across = (b_vectors - 1) // TILE_VECTORS + 1
    terms = tiles_down * tiles_across * (columns.stop - columns.start)
    ahead = Prefetch(upcoming.address, min(LINE_BYTES, upcoming.size // terms + 1))
    unscaled = Steps(values=None, left=0, right=0)
    height = FLIPPED_PANEL_ROWS if flip else PANEL_ROWS
    for left in range(columns.start, columns.stop, DEPTH):
        panel_columns = Span(left, min(left + DEPTH, columns.stop))
        depth = panel_columns.stop - left
        for top in range(rows.start, rows.stop, height):
            panel_rows = Span(top, min(top + height, rows.stop))
            z_rows = panel_columns if flip else panel_rows
            z_columns = panel_rows if flip else panel_columns
            pack(z, z_rows, z_columns, panel, Layout(offset=0, vector_step=width, row_step=PITCH))
            j = 0
            while j < b_vectors:
                offset = (left - columns.start) * pitch + j * width
                b_part = Operand(values=b, offset=offset, step=width, depth_step=pitch)
                vectors = _next_tile_vectors(b_vectors - j)
                for i in range(0, panel_rows.stop - top, TILE_ROWS):
                    corner = (top - rows.start + i, j * width)
                    # Two calls: with variable steps LLVM chains the addresses, at half the speed.
                    if flip:
                        y_part = Operand(values=panel, offset=i, step=1, depth_step=PITCH)
                        # The next panel's runs are too short for the CPU to fetch them itself.
                        runs = Prefetch(address_of(z.x, left, panel_rows.stop + i), z.x.strides[0])
                        wanted = ahead if upcoming.size else runs
                        tile(y_part, b_part, depth, vectors, out, corner, wanted, unscaled)
                    else:
                        y_part = Operand(values=panel, offset=i * PITCH, step=PITCH, depth_step=1)
                        tile(y_part, b_part, depth, vectors, out, corner, ahead, unscaled)
                    ahead = Prefetch(ahead.address + depth * ahead.step, ahead.step)
                j += vectors


@inlined
def _next_slab(z: Shifted, flip: bool, slab: Span) -> Memory:
    """The memory of y's next rows. Where those are z's columns, there is none to prefetch."""
    return rows_after(z.x, slab, 0 if flip else z.x.shape[1])


@kernel
def project(
    z: Shifted,
    flip: bool,
    rows: Span,
    b: np.ndarray,
    offset: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """out[rows] = y[rows] @ b + offset."""
    panel, sums = scratch
    columns = Span(0, len(b))
    for top in range(rows.start, rows.stop, len(sums)):
        slab = Span(top, min(top + len(sums), rows.stop))
        sums.fill(0)
        _multiply(z, flip, slab, columns, b, panel, sums, _next_slab(z, flip, slab))
        _write_rows(sums, offset, out[top : slab.stop])


@kernel
def project_in_place(
    x: np.ndarray, rows: Span, b: np.ndarray, offset: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """out[rows] = x[rows] @ b + offset, with nothing packed. `sums` is scratch for TILE_ROWS.

    x has b's dtype, at least TILE_ROWS rows, and each of them along memory.
    """
    row_step = x.strides[0] // x.itemsize
    for start in range(rows.start, rows.stop, TILE_ROWS):
        top = min(start, len(x) - TILE_ROWS)
        sums.fill(0)
        for left in range(0, len(b), DEPTH):
            terms = Span(left, min(left + DEPTH, len(b)))
            x_part = Operand(values=x, offset=top * row_step + left, step=row_step, depth_step=1)
            address = address_of(x, top + 2 * TILE_ROWS, 0) + left * TILE_ROWS * x.itemsize
            add_tiles(x_part, b, terms, sums, 0, Prefetch(address, TILE_ROWS * x.itemsize))
        _write_rows(sums[start - top :], offset, out[start : min(start + TILE_ROWS, rows.stop)])


@kernel
def times(
    z: Shifted,
    flip: bool,
    rows: Span,
    b: np.ndarray,
    scratch: Scratch,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """out += y[rows].T @ (y[rows] @ b). `scores` is scratch for a slab of y @ b in b's dtype."""
    panel, sums = scratch
    columns = Span(0, len(b))
    for top in range(rows.start, rows.stop, SLAB_ROWS):
        slab = Span(top, min(top + SLAB_ROWS, rows.stop))
        # Each of the two products prefetches half of the next slab.
        address, size = _next_slab(z, flip, slab)
        half = size // 2
        sums.fill(0)
        _multiply(z, flip, slab, columns, b, panel, sums, Memory(address, half))
        for i in range(SLAB_ROWS):
            for j in range(sums.shape[1]):
                scores[i, j] = sums[i, j]
        _multiply(z, not flip, columns, slab, scores, panel, out, Memory(address + half, half))
