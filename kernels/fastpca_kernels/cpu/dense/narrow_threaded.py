"""z.T @ (z @ v) for at most four vectors: it runs the narrow kernel on the threads."""

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ...threads import Span, run
from ..buffers import padded_copy
from ..jit import compiled_in
from ..simd import MAX_LANES
from ..totals import added_up, own_outputs
from . import division, narrow
from .narrow import VECTORS
from .packing import LOW, SCALE, Shifted, in_memory_order, is_column_major

SHORTEST_ROWS = 128  # along memory. In shorter ones, the time goes on summing the lanes.
VALUE_PRODUCTS = 16  # what each value of z costs, as `division` counts


def suits(z: Centred, v: np.ndarray) -> bool:
    x = z.x.T if is_column_major(z.x) else z.x
    return v.shape[1] <= VECTORS and x.shape[1] >= SHORTEST_ROWS and x.strides[1] == x.itemsize


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """In one read of z if its rows lie along memory, and else in two."""
    vectors = np.zeros((VECTORS, len(v)))
    vectors[: v.shape[1]] = v.T
    if z.transposed and z.roots is not None:  # they weight v's own coordinates
        product = z.roots * _times(z._replace(roots=None), z.roots * vectors, n_threads)
    else:
        product = _times(z, vectors, n_threads)
    return product[: v.shape[1]].T


def _times(z: Centred, vectors: np.ndarray, n_threads: int) -> np.ndarray:
    y, flip = in_memory_order(z)
    none = np.empty((0, VECTORS), z.dtype)
    if not flip:
        return _sweep(y, padded_copy(vectors, z.dtype), scores=none, n_threads=n_threads)
    scores = np.ascontiguousarray(vectors.T, z.dtype)
    images = _sweep(y, b=none, scores=scores, n_threads=n_threads)
    if z.roots is not None:
        images *= z.roots**2
    _sweep(y, padded_copy(images, z.dtype), scores, n_threads)
    return scores.T.astype(np.float64)


def _sweep(y: Shifted, b: np.ndarray, scores: np.ndarray, n_threads: int) -> np.ndarray:
    """`narrow.sweep` over all the rows. One of b and the scores may be empty.

    With no scores it returns (y @ b.T).T @ y, and with no b, scores.T @ y. With both, it only
    sets the scores to y @ b.T.
    """
    n, d = y.x.shape
    by_row = compiled_in(y.by_row)
    affine = y.affine[:, : n if y.by_row else d]
    is_scaled = compiled_in(bool(np.any(affine[SCALE] != 1) or affine[LOW].any()))
    workers = division.count_workers(n * d * VALUE_PRODUCTS, n_threads)
    side = 0 if b.size and scores.size else round_up(d, MAX_LANES)
    outs = own_outputs(workers, (VECTORS, side))

    def work(task: tuple[int, Span]) -> None:
        group, rows = task
        scratch = narrow.allocate_scratch(y, side)
        narrow.sweep(y, by_row, is_scaled, rows, b, scores, scratch, outs[group])

    for spans in division.row_groups(n, d * VALUE_PRODUCTS, workers, groups=workers):
        run(work, enumerate(spans), workers)
    return added_up(outs[:, :, :d])
