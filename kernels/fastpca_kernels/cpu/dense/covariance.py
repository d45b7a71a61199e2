"""The kernel for a block of z.T @ z: it packs a few hundred rows, and multiplies them in tiles."""

import numpy as np

from ...sizes import ceil_div
from ...threads import Span
from ..buffers import aligned
from ..jit import inlined, kernel
from ..simd import LINE_BYTES, VECTOR_BYTES
from ..simd.formats import rows_per_lane
from ..simd.tile import TILE_ROWS, Operand, Prefetch, Steps, tile, tile_vectors
from ..simd.vectors import lanes
from .fixed_point import Rounding, pack_rounded
from .packing import DEPTH, STREAMS, Panel, Shifted, is_column_major, pack_strips, rows_after

CACHED_STRIPS = 12  # strips of a panel that stay in L2 while all the others pass them
L1_PANEL_BYTES = 24 << 10  # a narrow matrix's panel is halved if it then stays in L1
UNREAD_PANEL_BYTES = 1 << 20  # at most, where only the moments are wanted
SPARE_ROWS = 1  # after each strip, so that strips do not share cache sets


def panel_depth(x: np.ndarray, dtype: np.dtype, product: bool, rounds: bool) -> int:
    """How many rows the panels of a matrix have."""
    row_bytes = x.shape[1] * dtype.itemsize
    if not product:
        # Nothing reads them. They are deep only so that contiguous columns are read in long runs.
        is_deep = is_column_major(x) and DEPTH * row_bytes <= UNREAD_PANEL_BYTES
        return DEPTH if is_deep else STREAMS
    half = DEPTH // 2
    if rounds:
        return half  # of pairs: more rows would need coarser steps
    return half if half * row_bytes <= L1_PANEL_BYTES else DEPTH


def allocate_strips(left: Span, right: Span, depth: int, dtype: np.dtype) -> np.ndarray:
    """Scratch for the panels of one block. The dtype is their format."""
    width = VECTOR_BYTES // dtype.itemsize
    count = ceil_div(right.stop - right.start, width)
    if left != right:
        count += ceil_div(left.stop - left.start, width)
    return aligned((count, depth + SPARE_ROWS, width), dtype, zero=False)


@inlined
def _multiply_panels(
    left_panel: Panel,
    right_panel: Panel,
    depth: int,
    left: Span,
    right: Span,
    out: np.ndarray,
    ahead: Prefetch,
    steps: np.ndarray | None,
) -> int:
    """out[left, right] += left_panel.T @ right_panel, but for tiles below the diagonal.

    It returns how many terms its tiles summed, each of which prefetched one step.
    """
    strips = right_panel.values
    width = lanes(strips)
    strip_step = right_panel.strip_step
    strip_count = (right.stop - right.start + width - 1) // width
    left_column = left_panel.offset // strip_step * width
    terms = 0
    for first in range(0, strip_count, CACHED_STRIPS):
        stop = min(first + CACHED_STRIPS, strip_count)
        for i in range(0, left.stop - left.start, TILE_ROWS):
            offset = left_panel.offset + i // width * strip_step + i % width
            a = Operand(values=strips, offset=offset, step=1, depth_step=width)
            start = max(first, i // width) if left.start == right.start else first
            for j in range(start, stop, tile_vectors(strips)):
                offset = right_panel.offset + j * strip_step
                b = Operand(values=strips, offset=offset, step=strip_step, depth_step=width)
                vectors = min(tile_vectors(strips), stop - j)
                corner = (left.start + i, right.start + j * width)
                address = ahead.address + terms * ahead.step
                units = Steps(values=steps, left=left_column + i, right=j * width)
                tile(a, b, depth, vectors, out, corner, Prefetch(address, ahead.step), units)
                terms += depth
    return terms


@kernel
def add_block(
    z: Shifted,
    rows: Span,
    left: Span,
    right: Span,
    strips: np.ndarray,
    rounding: Rounding | None,
    steps: np.ndarray | None,
    moments: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[left, right] += z[rows, left].T @ z[rows, right], on and above the diagonal.

    A block on the diagonal also adds its columns' moments, and an empty out asks only for those.
    `strips` comes from `allocate_strips`. `rounding` and its `steps` are None unless values are
    rounded to fixed point.
    """
    width = lanes(strips)
    strip_step = strips.shape[1] * strips.shape[2]
    height = (strips.shape[1] - SPARE_ROWS) * rows_per_lane(strips)
    right_columns = right.stop - right.start
    on_diagonal = left.start == right.start
    # The left panel follows the right one. On the diagonal they are the same.
    left_offset = 0 if on_diagonal else (right_columns + width - 1) // width * strip_step
    left_panel = Panel(values=strips, offset=left_offset, strip_step=strip_step, row_step=width)
    right_panel = Panel(values=strips, offset=0, strip_step=strip_step, row_step=width)
    terms = 1
    for top in range(rows.start, rows.stop, height):
        slab = Span(top, min(top + height, rows.stop))
        # A loop, since a second call would compile a second copy of `pack_strips`.
        for side in range(1 if on_diagonal else 2):
            columns = left if side else right
            panel = left_panel if side else right_panel
            if rounding is None:
                pack_strips(z, slab, columns, panel, moments, on_diagonal)
            else:
                pack_rounded(z, slab, columns, panel, moments, on_diagonal, rounding, steps)
        if out.size:
            depth = (slab.stop - top - 1) // rows_per_lane(strips) + 1
            # Spread the next slab's prefetches over as many terms as the last slab took.
            upcoming = rows_after(z.x, slab, right_columns)
            ahead = Prefetch(upcoming.address, min(LINE_BYTES, upcoming.size // terms + 1))
            terms = _multiply_panels(left_panel, right_panel, depth, left, right, out, ahead, steps)
