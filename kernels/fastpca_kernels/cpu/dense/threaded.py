"""The dense products: each allocates its buffers, and runs a kernel on the threads."""

from functools import partial

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ...threads import Span, run
from ..buffers import aligned, padded_copy
from ..simd.stored import readable
from ..simd.tile import TILE_ROWS
from ..totals import added_up, own_outputs
from . import division, narrow_threaded, thin
from .packing import Shifted, in_memory_order

UNPACKED_BYTES = 512 << 10  # of b at most, which stays in L2 while every few rows read all of it


def project(z: Centred, v: np.ndarray, offset: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    """out = z @ v + offset."""
    b = padded_copy(v, z.dtype)
    workers = division.count_workers(len(out) * b.size, n_threads)
    if _needs_no_packing(z, b):
        work = partial(_project_in_place, readable(z.x), b, offset, out)
    else:
        work = partial(_project, *in_memory_order(z), b, offset, out)
    run(work, division.row_tasks(len(out), b.size, workers), workers)


def _needs_no_packing(z: Centred, b: np.ndarray) -> bool:
    x = z.x
    is_laid_out = x.strides[1] == x.itemsize and x.flags.aligned and len(x) >= TILE_ROWS
    return is_laid_out and b.nbytes <= UNPACKED_BYTES and x.dtype == b.dtype and z.is_unchanged


def _project_in_place(
    x: np.ndarray, b: np.ndarray, offset: np.ndarray, out: np.ndarray, rows: Span
) -> None:
    sums = aligned((TILE_ROWS, b.shape[1]), np.float64, zero=False)
    thin.project_in_place(x, rows, b, offset, sums, out)


def _project(
    z: Shifted, flip: bool, b: np.ndarray, offset: np.ndarray, out: np.ndarray, rows: Span
) -> None:
    scratch = thin.allocate_scratch(b, thin.FLIPPED_PANEL_ROWS if flip else thin.SLAB_ROWS)
    thin.project(z, flip, rows, b, offset, scratch, out)


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ (z @ v), in one read of z."""
    if narrow_threaded.suits(z, v):
        return narrow_threaded.times(z, v, n_threads)
    n, d = z.shape
    matrix, flip = in_memory_order(z)
    b = padded_copy(v, z.dtype)
    row_products = 2 * b.size
    workers = division.count_workers(n * row_products, n_threads)
    outs = own_outputs(workers, (round_up(d, TILE_ROWS), b.shape[1]))

    def work(task: tuple[int, Span]) -> None:
        group, rows = task
        scratch = thin.allocate_scratch(b)
        scores = aligned(scratch.sums.shape, b.dtype)
        thin.times(matrix, flip, rows, b, scratch, scores, outs[group])

    for spans in division.row_groups(n, row_products, workers, groups=workers):
        run(work, enumerate(spans), workers)
    return added_up(outs[:, :d, : v.shape[1]])
