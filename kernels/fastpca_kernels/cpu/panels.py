"""Numba kernels on a dense matrix, which they shift, scale and cast one small panel at a time.

They take `z = (x, affine, roots, by_row)`, which stands for `((x - high) * scale + low) * roots`.
`affine` holds high, scale and low, and runs along x's columns, or along its rows if `by_row`.
`roots` runs the other way, or is empty. Every array but x is padded to whole vectors.
"""

import numpy as np

from .jit import helper, kernel
from .simd import (
    TILE_ROWS,
    TILE_VECTORS,
    add_to,
    lanes,
    load,
    multiply_add,
    prefetch,
    read,
    splat,
    store,
    store_rows,
    tile,
    widen,
)

DEPTH = 256  # products summed in float32 before they move to float64
SLAB = 64  # rows of a product computed at a time: X'(XV) finds them in cache the second time
PANEL_ROWS = 16  # rows of a left operand that are copied at a time, to stay in L1
FLIPPED_ROWS = 128  # the same where its rows are x's columns, and short runs would read slowly
STREAMS = 8  # rows read side by side: few enough for the hardware prefetcher to follow
CACHED_STRIPS = 12  # strips of a panel that stay in L2 while all the others pass them
LINE = 64  # bytes in a cache line
PITCH = DEPTH + 16  # not a power of two, or the rows of a panel would share cache sets

Span = tuple[int, int]
Shifted = tuple[np.ndarray, np.ndarray, np.ndarray, bool]


@helper
def _may_overrun(x: np.ndarray, rows: Span, stop: int) -> bool:
    """Whether reading these rows up to column `stop` stays within x's memory.

    A vector's spare lanes may run on into the next row, but not past the last.
    """
    furthest = max(rows[0] * x.strides[0], (rows[1] - 1) * x.strides[0])
    return furthest + (stop - x.shape[1]) * x.itemsize <= max(0, (len(x) - 1) * x.strides[0])


@helper
def _pack(
    z: Shifted,
    rows: Span,
    columns: Span,
    panel: np.ndarray,
    steps: tuple[int, ...],
    moments: np.ndarray,
    measure: bool,
) -> None:
    """Write z[rows, columns] to panel, and if `measure` add its sums and squares to moments.

    steps is (offset, step between strips of one vector's width, step between rows).
    """
    x, affine, roots, by_row = z
    width, pitch = lanes(affine), affine.shape[1]
    row_step, column_step = x.strides
    contiguous = column_step == x.itemsize
    base = np.int64(x.ctypes.data)
    zero = splat(affine.dtype.type(0))
    group = STREAMS if contiguous else DEPTH
    for top in range(rows[0], rows[1], group):
        bottom = min(top + group, rows[1])
        for left in range(columns[0], columns[1], width):
            at = 0 if by_row else left
            high, scale, low = (
                load(affine, at),
                load(affine, pitch + at),
                load(affine, 2 * pitch + at),
            )
            whole = contiguous and _may_overrun(x, (top, bottom), left + width)
            count = 0 if whole else min(width, columns[1] - left)
            target = steps[0] + (left - columns[0]) // width * steps[1]
            sums = squares = widen(zero)
            upper = zero
            for row in range(top, bottom):
                if by_row:
                    high, scale, low = (
                        splat(affine[0, row]),
                        splat(affine[1, row]),
                        splat(affine[2, row]),
                    )
                start = row * row_step + left * column_step
                value = read(x, start, column_step, count, affine)
                # The next rows, or in column-major data a line of each of the next strip's columns.
                ahead = (
                    STREAMS * row_step
                    if contiguous
                    else (width + (row & (width - 1))) * column_step
                )
                prefetch(base + start + ahead)
                value = weighted = multiply_add(value - high, scale, low)
                if roots.size:
                    root = load(roots, left) if by_row else splat(roots[row])
                    value = value * root
                    weighted = value * root
                if measure:
                    sums += widen(weighted)
                    squares = multiply_add(widen(value), widen(value), squares)
                if (row - top) & 1:
                    store_rows(panel, target, steps[2], (row - rows[0]) >> 1, upper, value)
                upper = value
            if (bottom - top) & 1:
                store_rows(panel, target, steps[2], (bottom - rows[0]) >> 1, upper, zero)
            if measure:
                add_to(moments, left, sums)
                add_to(moments, moments.shape[1] + left, squares)


@helper
def _following(x: np.ndarray, rows: Span, width: int) -> Span:
    """Address and size of as many rows again, to prefetch if they are one run of memory."""
    run = (rows[1] - rows[0]) * x.strides[0] if x.strides[0] == width * x.itemsize else 0
    return int(np.int64(x.ctypes.data)) + rows[1] * x.strides[0], run


@kernel
def scatter(
    z: Shifted,
    rows: Span,
    left: Span,
    right: Span,
    panel: np.ndarray,
    moments: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[left, right] += z[rows, left].T @ z[rows, right], on and above the diagonal.

    Where left is right, the columns' weighted sums and squares go to moments; an empty out asks
    only for those. panel is scratch of shape (strips, depth + 1, lanes).
    """
    width, strip = lanes(panel), panel.shape[1] * panel.shape[2]
    paired = int(panel.dtype.type(0.5) == 0)  # an integer panel holds two rows in one
    diagonal = left[0] == right[0]
    strips = (right[1] - right[0] + width - 1) // width
    left_at = 0 if diagonal else strips * strip
    height = (panel.shape[1] - 1) << paired
    steps_taken = 1
    for top in range(rows[0], rows[1], height):
        span = (top, min(top + height, rows[1]))
        for side in range(1 if diagonal else 2):
            steps = (side * left_at, strip, width)
            _pack(z, span, left if side else right, panel, steps, moments, diagonal)
        if out.size == 0:
            continue
        depth = (span[1] - top + paired) >> paired
        ahead, run = _following(z[0], span, right[1] - right[0])
        pace, steps_taken = min(LINE, run // steps_taken + 1), 0
        for first in range(0, strips, CACHED_STRIPS):
            stop = min(first + CACHED_STRIPS, strips)
            for i in range(0, left[1] - left[0], TILE_ROWS):
                a_at = (left_at + i // width * strip + i % width, 1, width)
                for j in range(max(first, i // width if diagonal else 0), stop, TILE_VECTORS):
                    c_at = ((left[0] + i) * out.shape[1] + right[0] + j * width, out.shape[1])
                    size = (depth, min(TILE_VECTORS, stop - j), ahead + steps_taken * pace, pace)
                    tile(panel, a_at, panel, (j * strip, strip, width), out, c_at, size)
                    steps_taken += depth


@kernel
def mirror(out: np.ndarray) -> None:
    """Copy the upper triangle over the lower, in squares that stay in cache."""
    for top in range(0, len(out), STREAMS):
        for j in range(top, len(out)):
            for i in range(top, min(top + STREAMS, j)):
                out[j, i] = out[i, j]


@helper
def _copy(z: Shifted, rows: Span, columns: Span, panel: np.ndarray) -> None:
    """Write z[rows, columns] to panel row by row. It is `_pack` with a tighter loop."""
    x, affine, roots, by_row = z
    width, length = lanes(affine), affine.shape[1]
    if (
        roots.size
        or x.strides[1] != x.itemsize
        or not _may_overrun(x, rows, columns[1] + width - 1)
    ):
        _pack(z, rows, columns, panel, (0, width, PITCH), affine, np.bool_(False))
        return
    for row in range(rows[0], rows[1]):
        start, target = row * x.strides[0], (row - rows[0]) * PITCH - columns[0]
        at = row if by_row else 0
        high, scale, low = splat(affine[0, at]), splat(affine[1, at]), splat(affine[2, at])
        for left in range(columns[0], columns[1], width):
            if not by_row:
                high, scale, low = (
                    load(affine, left),
                    load(affine, length + left),
                    load(affine, 2 * length + left),
                )
            value = read(x, start + left * x.strides[1], 0, 0, affine)
            store(panel, target + left, multiply_add(value - high, scale, low))


@helper
def _multiply(
    z: Shifted,
    flip: bool,
    rows: Span,
    inner: Span,
    b: np.ndarray,
    panel: np.ndarray,
    out: np.ndarray,
    ahead: Span,
) -> None:
    """out += y[rows, inner] @ b, where y is z, or its transpose if `flip`.

    Meanwhile it prefetches `ahead`, an address and a size.
    """
    width, pitch = lanes(b), b.shape[1]
    vectors = pitch // width
    tiles = ((rows[1] - rows[0] - 1) // TILE_ROWS + 1) * ((vectors - 1) // TILE_VECTORS + 1)
    address, pace = ahead[0], min(LINE, ahead[1] // (tiles * (inner[1] - inner[0])) + 1)
    height = FLIPPED_ROWS if flip else PANEL_ROWS
    for start in range(inner[0], inner[1], DEPTH):
        run = (start, min(start + DEPTH, inner[1]))
        for top in range(rows[0], rows[1], height):
            slab = (top, min(top + height, rows[1]))
            _copy(z, run if flip else slab, slab if flip else run, panel)
            for j in range(0, vectors, TILE_VECTORS):
                b_at = ((start - inner[0]) * pitch + j * width, width, pitch)
                depth, count = run[1] - start, min(TILE_VECTORS, vectors - j)
                for i in range(0, slab[1] - top, TILE_ROWS):
                    c_at = ((top - rows[0] + i) * pitch + j * width, pitch)
                    size = (depth, count, address, pace)
                    # With variable steps LLVM chains the rows' addresses, at half the speed.
                    if flip:
                        tile(panel, (i, 1, PITCH), b, b_at, out, c_at, size)
                    else:
                        tile(panel, (i * PITCH, PITCH, 1), b, b_at, out, c_at, size)
                    address += depth * pace


@kernel
def project(
    z: Shifted,
    flip: bool,
    rows: Span,
    b: np.ndarray,
    offset: np.ndarray,
    panel: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[rows] = y[rows] @ b + offset, where y is z, or its transpose if `flip`."""
    for top in range(rows[0], rows[1], SLAB):
        slab = (top, min(top + SLAB, rows[1]))
        sums.fill(0)
        ahead = _following(z[0], slab, 0 if flip else len(b))
        _multiply(z, flip, slab, (0, len(b)), b, panel, sums, ahead)
        for i in range(slab[1] - top):
            source, target = sums[i], out[top + i]
            for j in range(len(target)):
                target[j] = source[j] + offset[j]


@kernel
def times(
    z: Shifted,
    flip: bool,
    rows: Span,
    b: np.ndarray,
    panel: np.ndarray,
    sums: np.ndarray,
    cast: np.ndarray,
    out: np.ndarray,
) -> None:
    """out += y[rows].T @ (y[rows] @ b). The second product finds each slab still in cache."""
    for top in range(rows[0], rows[1], SLAB):
        slab = (top, min(top + SLAB, rows[1]))
        address, run = _following(z[0], slab, 0 if flip else len(b))
        sums.fill(0)
        _multiply(z, flip, slab, (0, len(b)), b, panel, sums, (address, run // 2))
        for i in range(SLAB):
            for j in range(sums.shape[1]):
                cast[i, j] = sums[i, j]
        _multiply(z, not flip, (0, len(b)), slab, cast, panel, out, (address + run // 2, run // 2))
