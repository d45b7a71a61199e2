"""Threaded products of a shifted, scaled dense matrix: buffers and the division of work.

No two tasks add to the same memory, so results do not depend on how threads are scheduled.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from ..centred import Centred
from ..rounds import rounds
from ..threads import run, split
from . import panels
from .buffers import SCRATCH_BYTES, padded, padded_copy
from .panels import DEPTH, PITCH, SLAB, Span
from .simd import VECTOR_BYTES, readable

ALIGN = 48  # blocks start where a whole tile does, at every vector width
BLOCK = 768  # columns of an output block: wide enough that packing them is under 5% of its work
L1_PANEL_BYTES = 24 << 10  # a narrow matrix's panel is cut to stay in L1
TASK_PRODUCTS = 1 << 22  # about 50 microseconds: less is not worth waking a thread for
ROUND_PRODUCTS = 1 << 35  # a fraction of a second for a thread, after which Ctrl-C is seen


def _shifted(z: Centred, transposed: bool) -> panels.Shifted:
    affine = padded_copy(z.affine(z.dtype), z.dtype)
    roots = np.empty(0, z.dtype) if z.roots is None else padded_copy(z.roots[None], z.dtype)[0]
    return readable(z.x.T if transposed else z.x), affine, roots, transposed


def _in_memory_order(z: Centred) -> tuple[panels.Shifted, bool]:
    """The view whose rows are contiguous, and whether z is its transpose."""
    column_major = abs(z.x.strides[0]) < abs(z.x.strides[1])
    return _shifted(z, column_major), column_major != z.transposed


def _workers(products: int, n_threads: int) -> int:
    return max(1, min(n_threads, products // TASK_PRODUCTS))


def _rounds(n: int, row_products: int, workers: int, groups: int) -> Iterator[list[Span]]:
    """For each round, its rows divided between groups."""
    for start, stop in rounds(split(n, n * row_products // (workers * ROUND_PRODUCTS), DEPTH), n):
        yield [(start + a, start + b) for a, b in split(stop - start, groups, 16)]


def scatter(z: Centred, n_threads: int, product: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """z.T @ z if `product`, and two rows: each column's sum of z * roots, and of z ** 2."""
    n, d = z.shape
    whole = (
        z.x.itemsize == 1
        and z.roots is None
        and np.all((z.shift % 1 == 0) & (z.scale == z.scale[0]))
    )
    factor = z.scale[0] if whole else 1.0
    if whole:  # 8-bit values multiply exactly as int16
        z = z._replace(scale=np.ones_like(z.scale), dtype=np.float32)
    kind = np.dtype(np.int32 if whole else z.dtype)
    shifted, width = _shifted(z, z.transposed), VECTOR_BYTES // kind.itemsize
    side = -(-d // 16) * 16 if product else 0
    workers = _workers(n * d * (side + 64), n_threads)
    # Threads split the rows while an accumulator each is affordable, and else the output.
    groups = (
        workers
        if workers * 8 * (side * side + 2 * d) <= SCRATCH_BYTES and n >= workers * DEPTH
        else 1
    )
    parts = max(-(-d // BLOCK), math.ceil(math.sqrt(8 * workers)) if groups < workers else 1)
    columns = split(d, 1 if groups == workers and (d < 2 * BLOCK or not product) else parts, ALIGN)
    blocks = (
        list(combinations_with_replacement(columns, 2)) if product else [(c, c) for c in columns]
    )
    blocks.sort(key=lambda block: block[0] == block[1])  # the half-size ones last, to even out
    outs = [padded((side, side + 8), np.float64, 8) for _ in range(groups)]
    moments = [padded((2, d), np.float64, 16) for _ in range(groups)]
    depth = DEPTH // 2 if d * kind.itemsize * DEPTH // 2 <= L1_PANEL_BYTES else DEPTH

    def work(task: tuple[int, Span, Span, Span]) -> None:
        group, rows, left, right = task
        strips = sum(-(-(stop - start) // width) for start, stop in {left, right})
        panel = padded(
            (strips, (depth if product else panels.STREAMS) + 1, width), kind, zero=False
        )
        panels.scatter(shifted, rows, left, right, panel, moments[group], outs[group])

    for spans in _rounds(n, d * (side + 64), workers, groups):
        run(work, [(*group, *block) for block in blocks for group in enumerate(spans)], workers)
    for group in range(1, groups):
        outs[0] += outs[group]
        moments[0] += moments[group]
    panels.mirror(outs[0])
    if factor != 1:
        outs[0] *= factor**2
    return outs[0][:d, :d], moments[0][:, :d] * [[factor], [factor**2]]


def _scratch(b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return padded((DEPTH, PITCH), b.dtype, zero=False), padded((SLAB, b.shape[1]), np.float64, 1)


def project(z: Centred, v: np.ndarray, offset: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    """out = z @ v + offset."""
    (shifted, flip), b = _in_memory_order(z), padded_copy(v, z.dtype)
    products = len(out) * b.size
    workers = _workers(products, n_threads)
    parts = max(1 if workers == 1 else 4 * workers, products // ROUND_PRODUCTS)
    spans = split(len(out), parts, 16)
    run(
        lambda rows: panels.project(shifted, flip, rows, b, offset, *_scratch(b), out),
        spans,
        workers,
    )


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ (z @ v), in one read of z."""
    (shifted, flip), b, (n, d) = _in_memory_order(z), padded_copy(v, z.dtype), z.shape
    workers = _workers(2 * n * b.size, n_threads)
    outs = padded((workers, -(-d // 8) * 8, b.shape[1]), np.float64, 1)

    def work(task: tuple[int, Span]) -> None:
        cast = padded((SLAB, b.shape[1]), b.dtype)
        panels.times(shifted, flip, task[1], b, *_scratch(b), cast, outs[task[0]])

    for spans in _rounds(n, 2 * b.size, workers, workers):
        run(work, enumerate(spans), workers)
    return outs[:, :d, : v.shape[1]].sum(axis=0)
