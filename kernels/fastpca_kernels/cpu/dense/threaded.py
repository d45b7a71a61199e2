"""The dense products: each allocates its buffers, and runs a kernel on the threads."""

from typing import NamedTuple

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ...threads import Span, run
from ..buffers import aligned, padded_copy
from ..mirror import mirror
from ..simd import LINE_BYTES, MAX_LANES
from ..simd.tile import TILE_ROWS
from . import covariance, division, narrow_threaded, thin
from .fixed_point import allocate_rounding
from .packing import in_memory_order, shifted

SPARE_COLUMNS = LINE_BYTES // 8  # after each row of z.T @ z, so that rows do not share cache sets


class _ScatterTask(NamedTuple):
    group: int
    rows: Span
    block: division.Block


def _is_small_integers(z: Centred) -> bool:
    """Whether z is one scale times whole numbers that multiply exactly as int16."""
    if z.x.itemsize != 1 or z.roots is not None:
        return False
    return bool(np.all(z.shift % 1 == 0) and np.all(z.scale == z.scale[0]))


def _scatter(
    z: Centred, panel_dtype: np.dtype, n_threads: int, product: bool, rounds: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    n, d = z.shape
    plan = division.plan_scatter(n, d, n_threads, product)
    matrix = shifted(z, transpose=z.transposed)
    depth = covariance.panel_depth(matrix.x, panel_dtype, product, rounds)
    outs = [aligned((plan.side, plan.side + SPARE_COLUMNS), np.float64) for _ in range(plan.groups)]
    moments = [aligned((2, round_up(d, MAX_LANES)), np.float64) for _ in range(plan.groups)]

    def work(task: _ScatterTask) -> None:
        group, rows, (left, right) = task
        strips = covariance.allocate_strips(left, right, depth, panel_dtype)
        rounding, steps = allocate_rounding(strips) if rounds else (None, None)
        covariance.add_block(
            matrix, rows, left, right, strips, rounding, steps, moments[group], outs[group]
        )

    for spans in division.row_groups(n, plan.row_products, plan.workers, plan.groups):
        tasks = [
            _ScatterTask(group, rows, block)
            for block in plan.blocks
            for group, rows in enumerate(spans)
        ]
        run(work, tasks, plan.workers)
    for group in range(1, plan.groups):
        outs[0] += outs[group]
        moments[0] += moments[group]
    mirror(outs[0])
    return outs[0][:d, :d], moments[0][:, :d].copy()


def scatter(z: Centred, n_threads: int, product: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """z.T @ z if `product`, and two rows: each column's sum of z * roots, and of z ** 2.

    If z's dtype is int16, the product is in fixed point, and the sums are of float32 values.
    """
    if z.dtype == np.int16:
        floats = z._replace(dtype=np.float32)
        return _scatter(floats, np.dtype(np.int32), n_threads, product, rounds=True)
    if not _is_small_integers(z):
        return _scatter(z, np.dtype(z.dtype), n_threads, product)
    integers = z._replace(scale=np.ones_like(z.scale), dtype=np.float32)
    out, moments = _scatter(integers, np.dtype(np.int32), n_threads, product)
    scale = z.scale[0]
    if scale != 1:
        out *= scale**2
        moments *= [[scale], [scale**2]]
    return out, moments


def project(z: Centred, v: np.ndarray, offset: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    """out = z @ v + offset."""
    matrix, flip = in_memory_order(z)
    b = padded_copy(v, z.dtype)
    workers = division.count_workers(len(out) * b.size, n_threads)

    def work(rows: Span) -> None:
        scratch = thin.allocate_scratch(b, thin.FLIPPED_PANEL_ROWS if flip else thin.SLAB_ROWS)
        thin.project(matrix, flip, rows, b, offset, scratch, out)

    run(work, division.row_tasks(len(out), b.size, workers), workers)


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ (z @ v), in one read of z."""
    if narrow_threaded.suits(z, v):
        return narrow_threaded.times(z, v, n_threads)
    n, d = z.shape
    matrix, flip = in_memory_order(z)
    b = padded_copy(v, z.dtype)
    row_products = 2 * b.size
    workers = division.count_workers(n * row_products, n_threads)
    outs = aligned((workers, round_up(d, TILE_ROWS), b.shape[1]), np.float64)

    def work(task: tuple[int, Span]) -> None:
        group, rows = task
        scratch = thin.allocate_scratch(b)
        scores = aligned(scratch.sums.shape, b.dtype)
        thin.times(matrix, flip, rows, b, scratch, scores, outs[group])

    for spans in division.row_groups(n, row_products, workers, groups=workers):
        run(work, enumerate(spans), workers)
    return outs[:, :d, : v.shape[1]].sum(axis=0)
