"""a @ b, where b has few columns and a needs no centring or cast, so it is read where it lies.

BLAS packs a first, which takes as long as so thin a product does.
"""

import numpy as np

from ..threads import Span, run, split
from .buffers import padded, padded_copy
from .dense.packing import DEPTH
from .dense.thin import add_tiles
from .jit import kernel
from .simd.stored import address_of, readable
from .simd.tile import TILE_ROWS, Operand, Prefetch

BLOCK_BYTES = 384 << 10  # of b or of the result, which stays in L2 while a passes
STREAMS = 16  # columns of a column-major a that are read at once: the CPU prefetches so many
ROWS_AHEAD = 64  # that are prefetched in each of those
WIDEST = 64  # columns of b. With more, packing a is repaid.
FEWEST_VALUES = 1 << 17  # of a. With fewer, BLAS is done before a kernel has been called.
TASK_PRODUCTS = 1 << 21  # less is not worth waking a thread for


def suits(a: np.ndarray, b: np.ndarray) -> bool:
    is_contiguous = a.itemsize in a.strides and min(a.strides) > 0 and a.flags.aligned
    return is_contiguous and a.size >= FEWEST_VALUES and 0 < b.shape[1] <= WIDEST


def matmul(a: np.ndarray, b: np.ndarray, n_threads: int) -> np.ndarray:
    """In float64, from products in a's dtype."""
    right = padded_copy(b, a.dtype)
    out = padded((len(a), right.shape[1]), np.float64)
    tiled = len(a) - len(a) % TILE_ROWS
    workers = max(1, min(n_threads, a.size * b.shape[1] // TASK_PRODUCTS))
    if a.strides[1] == a.itemsize:
        depth = max(DEPTH, BLOCK_BYTES // right[0].nbytes)
        tasks = split(tiled, workers, TILE_ROWS)
    else:
        depth = STREAMS
        tasks = split(tiled, max(workers, out.nbytes // BLOCK_BYTES), TILE_ROWS)
    run(lambda rows: add_rows(readable(a), rows, right, depth, out), tasks, workers)
    out[tiled:] = a[tiled:] @ right
    return out[:, : b.shape[1]]


@kernel
def add_rows(a: np.ndarray, rows: Span, b: np.ndarray, depth: int, out: np.ndarray) -> None:
    """out[rows] += a[rows] @ b, for whole tiles of rows, and `depth` of b's rows at a time."""
    row_step = a.strides[0] // a.itemsize
    column_step = a.strides[1] // a.itemsize
    # The next tile's rows are prefetched as one run of memory, which they are if read whole.
    pace = TILE_ROWS * a.itemsize if depth >= len(b) else 0
    for first in range(0, len(b), depth):
        last = min(first + depth, len(b))
        for top in range(rows.start, rows.stop, TILE_ROWS):
            for left in range(first, last, DEPTH):
                terms = Span(left, min(left + DEPTH, last))
                start = top * row_step + left * column_step
                if column_step == 1:
                    a_part = Operand(values=a, offset=start, step=row_step, depth_step=1)
                    ahead = Prefetch(address_of(a, top + TILE_ROWS, left * TILE_ROWS), pace)
                    add_tiles(a_part, b, terms, out, top, ahead)
                else:
                    a_part = Operand(values=a, offset=start, step=1, depth_step=column_step)
                    ahead = Prefetch(address_of(a, top + ROWS_AHEAD, left), a.strides[1])
                    add_tiles(a_part, b, terms, out, top, ahead)
