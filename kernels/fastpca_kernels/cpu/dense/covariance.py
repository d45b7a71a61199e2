"""The kernels for z.T @ z: they pack slabs of a few hundred rows, and multiply them in tiles.

Only the upper triangle is computed. A matrix's class says how it is packed.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from ...threads import Span
from ..jit import by_class, helper, kernel
from ..simd import LINE_BYTES
from ..simd.flags import add_to_flag
from ..simd.formats import rows_per_lane
from ..simd.stored import prefetch
from ..simd.tile import TILE_ROWS, Operand, Prefetch, Steps, tile, tile_vectors
from ..simd.vectors import lanes
from .coded import Coded, pack_coded
from .fixed_point import Rounded, pack_rounded
from .integers import Bytes, pack_bytes
from .strips import SPARE_ROWS, Floats, Panel, pack_floats, panel_at

CACHED_STRIPS = 12  # strips of a panel that stay in L2 while all the others pass them

Matrix: TypeAlias = Floats | Rounded | Bytes | Coded
_pack = by_class({Floats: pack_floats, Rounded: pack_rounded, Bytes: pack_bytes, Coded: pack_coded})


class Runs(NamedTuple):
    """Memory to prefetch: a number of runs of `size` bytes, whose starts are a stride apart."""

    address: int
    size: int
    number: int
    stride: int


@helper
def _prefetch_runs(runs: Runs, first: int, stop: int) -> None:
    for run in range(first, min(stop, runs.number)):
        start = runs.address + run * runs.stride
        for address in range(start, start + runs.size, LINE_BYTES):
            prefetch(address)


@helper
def _slab_rows(strips: np.ndarray) -> int:
    return (strips.shape[-2] - SPARE_ROWS) * rows_per_lane(strips)


@helper
def _multiply(
    panel: Panel, rows: int, left: Span, right: Span, out: np.ndarray, upcoming: Runs
) -> None:
    """out[left, right] += panel[:rows, left].T @ panel[:rows, right], from the diagonal up.

    The tiles prefetch the first upcoming run at an even pace. The other runs go between tiles.
    """
    strips = panel.strips
    width = lanes(strips)
    strip_step = strips.shape[1] * width
    depth = (rows - 1) // rows_per_lane(strips) + 1
    end = (right.stop + width - 1) // width
    cells = (left.stop - left.start) * (right.stop - right.start)
    tiles = cells // (TILE_ROWS * tile_vectors(strips) * width * (2 if left == right else 1)) + 1
    ahead = Prefetch(upcoming.address, min(LINE_BYTES, upcoming.size // (tiles * depth) + 1))
    runs_per_tile = upcoming.number // tiles + 1
    run = 1
    for first in range(right.start // width, end, CACHED_STRIPS):
        stop = min(first + CACHED_STRIPS, end)
        for i in range(left.start, left.stop, TILE_ROWS):
            offset = i // width * strip_step + i % width
            a = Operand(values=strips, offset=offset, step=1, depth_step=width)
            for j in range(max(first, i // width), stop, tile_vectors(strips)):
                b = Operand(values=strips, offset=j * strip_step, step=strip_step, depth_step=width)
                vectors = min(tile_vectors(strips), stop - j)
                steps = Steps(values=panel.steps, left=i, right=j * width)
                _prefetch_runs(upcoming, run, run + runs_per_tile)
                run += runs_per_tile
                tile(a, b, depth, vectors, out, (i, j * width), ahead, steps)
                ahead = Prefetch(ahead.address + depth * ahead.step, ahead.step)


@kernel
def add_rows(
    y: Matrix,
    first_slab: Runs,
    row_stride: int,
    rows: Span,
    columns: Span,
    panel: Panel,
    out: np.ndarray,
) -> None:
    """out += y[rows].T @ y[rows], by slabs. Each is prefetched while the last is multiplied."""
    address, size, number, stride = first_slab
    height = _slab_rows(panel.strips)
    for top in range(rows.start, rows.stop, height):
        slab = Span(top, min(top + height, rows.stop))
        _pack(y, slab, columns, panel)
        upcoming = Runs(address + slab.stop * row_stride, size, number, stride)
        _multiply(panel, slab.stop - top, columns, columns, out, upcoming)


@kernel
def pack_slabs(y: Matrix, rows: Span, panels: Panel, tasks: np.ndarray, taken: np.ndarray) -> None:
    """Pack each slab of the rows in a panel of its own. Threads share the `packing_tasks`."""
    height = _slab_rows(panels.strips)
    task = add_to_flag(taken, 0, 1)
    while task < len(tasks):
        slot = tasks[task, 0]
        top = rows.start + slot * height
        if top < rows.stop:
            slab = Span(top, min(top + height, rows.stop))
            _pack(y, slab, Span(tasks[task, 1], tasks[task, 2]), panel_at(panels, slot))
        task = add_to_flag(taken, 0, 1)


@kernel
def add_slabs(
    panels: Panel, rows: int, blocks: np.ndarray, taken: np.ndarray, out: np.ndarray
) -> None:
    """Add the products of the rows that `pack_slabs` packed. Threads share the `output_blocks`."""
    height = _slab_rows(panels.strips)
    width = lanes(panels.strips)
    slab_bytes, strip_bytes, _, _ = panels.strips.strides
    block = add_to_flag(taken, 0, 1)
    while block < len(blocks):
        left = Span(blocks[block, 0], blocks[block, 1])
        right = Span(blocks[block, 2], blocks[block, 3])
        address = np.int64(panels.strips.ctypes.data) + right.start // width * strip_bytes
        size = (right.stop - right.start) // width * strip_bytes
        for slot, top in enumerate(range(0, rows, height)):
            upcoming = Runs(address + (slot + 1) * slab_bytes, size, 1, 0)
            _multiply(panel_at(panels, slot), min(height, rows - top), left, right, out, upcoming)
        block = add_to_flag(taken, 0, 1)
