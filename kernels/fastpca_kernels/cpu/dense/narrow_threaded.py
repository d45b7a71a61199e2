"""z.T @ (z @ v) for at most four vectors: it runs the narrow kernels on the threads."""

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ...threads import Span, run
from ..buffers import aligned, padded_copy
from ..jit import Flag, compiled_in
from ..simd import MAX_LANES
from ..totals import added_up, own_outputs
from . import division, narrow
from .narrow import VECTORS
from .packing import LOW, SCALE, Shifted, in_memory_order, is_column_major

SHORTEST_ROWS = 128  # along memory. In shorter ones, the time goes on summing the lanes.
SLAB_BYTES = 256 << 10  # of those rows, which the second product finds in L2
FEWEST_SLAB_ROWS = 8  # with fewer, the time goes on loading the vectors and storing the sums
MOST_SLAB_ROWS = 32
BLOCK_COLUMNS = 512  # of each of those rows at a time, where the first product sums down them
CACHED_ROWS = 2048  # a block of up to so many is still in cache for the second product
VALUE_PRODUCTS = 16  # what each value of z costs, as `division` counts


def suits(z: Centred, v: np.ndarray) -> bool:
    x = z.x.T if is_column_major(z.x) else z.x
    return v.shape[1] <= VECTORS and x.shape[1] >= SHORTEST_ROWS and x.strides[1] == x.itemsize


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    vectors = np.zeros((VECTORS, len(v)))
    vectors[: v.shape[1]] = v.T
    if z.transposed and z.roots is not None:  # they weight v's own coordinates
        product = z.roots * _times(z._replace(roots=None), z.roots * vectors, n_threads)
    else:
        product = _times(z, vectors, n_threads)
    return product[: v.shape[1]].T


def _times(z: Centred, vectors: np.ndarray, n_threads: int) -> np.ndarray:
    y, flip = in_memory_order(z)
    n, d = y.x.shape
    affine = y.affine[:, : n if y.by_row else d]
    is_scaled = bool(np.any(affine[SCALE] != 1) or affine[LOW].any())
    flags = compiled_in(y.by_row), compiled_in(is_scaled)
    workers = division.count_workers(n * d * VALUE_PRODUCTS, n_threads)
    sweep = _by_columns if flip else _by_rows
    return sweep(y, flags, vectors, workers)


def _by_rows(y: Shifted, flags: tuple[Flag, Flag], vectors: np.ndarray, workers: int) -> np.ndarray:
    """vectors @ y.T @ y."""
    n, d = y.x.shape
    b = padded_copy(vectors, y.affine.dtype)
    side = round_up(d, MAX_LANES)
    height = min(max(SLAB_BYTES // y.x[0].nbytes, FEWEST_SLAB_ROWS), MOST_SLAB_ROWS)
    outs = own_outputs(workers, (VECTORS, side))

    def work(task: tuple[int, Span]) -> None:
        group, rows = task
        scratch = narrow.allocate_scratch(height, side, b.dtype)
        narrow.sweep_rows(y, *flags, rows, b, scratch, outs[group])

    for spans in division.row_groups(n, d * VALUE_PRODUCTS, workers, groups=workers):
        run(work, enumerate(spans), workers)
    return added_up(outs[:, :, :d])


def _by_columns(
    y: Shifted, flags: tuple[Flag, Flag], vectors: np.ndarray, workers: int
) -> np.ndarray:
    """vectors @ y @ y.T."""
    n, d = y.x.shape
    v = np.ascontiguousarray(vectors.T, y.affine.dtype)
    outs = own_outputs(workers, v.shape)

    def work(task: tuple[int, Span]) -> None:
        group, columns = task
        scratch = narrow.allocate_scratch(FEWEST_SLAB_ROWS, BLOCK_COLUMNS, v.dtype)
        sums = aligned(scratch.recent.shape, np.float64, zero=False)
        narrow.sweep_columns(y, *flags, columns, v, scratch, sums, outs[group])

    for spans in division.row_groups(d, n * VALUE_PRODUCTS, workers, groups=workers):
        run(work, enumerate(spans), workers)
    return added_up(outs).T
