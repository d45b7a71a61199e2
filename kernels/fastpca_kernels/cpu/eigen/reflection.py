"""From the eigenvectors of the tridiagonal matrix to those of the matrix that was reduced to it.

A slab of vectors, one in each lane, stays in cache while the reflectors pass, a band at a time.
"""

from typing import Any

import numpy as np

from ...threads import Span, run, split
from ..buffers import aligned
from ..jit import helper, kernel
from ..simd.long_vectors import PAIR_BYTES, pair_splat
from ..simd.vectors import load_like, multiply_add, store
from .dot import dot
from .reduction import BAND

TERMS = 128  # that are summed on their own, so that float32 does not round a long sum
TASK_PRODUCTS = 1 << 22  # less is not worth waking a thread for


def reflect(vectors: np.ndarray, reflectors: np.ndarray, n_threads: int) -> None:
    """vectors @= Q', in the reflectors' dtype."""
    count, size = vectors.shape
    width = PAIR_BYTES // reflectors.itemsize
    workers = max(1, min(n_threads, count * size**2 // TASK_PRODUCTS))
    overlaps = np.empty((len(reflectors), BAND), reflectors.dtype)
    find_overlaps(reflectors, overlaps)

    def reflect_span(span: Span) -> None:
        slab = aligned((len(reflectors), width), reflectors.dtype)
        for first in range(span.start, span.stop, width):
            rows = vectors[first : first + width]
            columns = slab[:size, : len(rows)]
            columns[:] = rows.T
            reflect_slab(reflectors, overlaps, slab)
            rows[:] = columns.T

    run(reflect_span, split(count, workers, width), workers)


@kernel
def find_overlaps(reflectors: np.ndarray, overlaps: np.ndarray) -> None:
    """Each one's products with those before it in its band."""
    for i in range(len(reflectors)):
        for before in range(i % BAND):
            overlaps[i, before] = dot(reflectors[i], reflectors[i - i % BAND + before], i)


@kernel
def reflect_slab(reflectors: np.ndarray, overlaps: np.ndarray, slab: np.ndarray) -> None:
    """Apply them in turn to the slab's columns."""
    zero = pair_splat(slab.dtype.type(0))
    for top in range(0, len(reflectors), BAND):
        stop = top + BAND
        weight0 = weight1 = weight2 = weight3 = zero
        for first in range(0, stop, TERMS):
            sum0 = sum1 = sum2 = sum3 = zero
            for j in range(first, min(first + TERMS, stop)):
                entries = load_like(slab, (j, 0), zero)
                sum0 = _add_multiple(sum0, reflectors, top, j, entries)
                sum1 = _add_multiple(sum1, reflectors, top + 1, j, entries)
                sum2 = _add_multiple(sum2, reflectors, top + 2, j, entries)
                sum3 = _add_multiple(sum3, reflectors, top + 3, j, entries)
            weight0 = weight0 - sum0
            weight1 = weight1 - sum1
            weight2 = weight2 - sum2
            weight3 = weight3 - sum3
        # Each reflector meets the columns as those before it have left them.
        weight1 = weight1 - pair_splat(overlaps[top + 1, 0]) * weight0
        weight2 = weight2 - pair_splat(overlaps[top + 2, 0]) * weight0
        weight2 = weight2 - pair_splat(overlaps[top + 2, 1]) * weight1
        weight3 = weight3 - pair_splat(overlaps[top + 3, 0]) * weight0
        weight3 = weight3 - pair_splat(overlaps[top + 3, 1]) * weight1
        weight3 = weight3 - pair_splat(overlaps[top + 3, 2]) * weight2
        for j in range(stop - 1, -1, -1):  # backwards, to start on what is in cache
            entries = load_like(slab, (j, 0), zero)
            entries = _add_multiple(entries, reflectors, top, j, weight0)
            entries = _add_multiple(entries, reflectors, top + 1, j, weight1)
            entries = _add_multiple(entries, reflectors, top + 2, j, weight2)
            entries = _add_multiple(entries, reflectors, top + 3, j, weight3)
            store(slab, (j, 0), entries)


@helper
def _add_multiple(total: Any, factors: np.ndarray, i: int, j: int, vector: Any) -> Any:
    """total + factors[i, j] * vector. Unsigned indices spare a test for negative ones."""
    return multiply_add(pair_splat(factors[np.uint64(i), np.uint64(j)]), vector, total)
