"""The dense products: each allocates its buffers, and runs a kernel on the threads."""

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ...threads import Span, run
from ..buffers import aligned, padded_copy
from ..simd.tile import TILE_ROWS
from . import division, narrow_threaded, thin
from .packing import in_memory_order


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
