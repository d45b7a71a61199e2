"""From the eigenvectors of the tridiagonal matrix to those of the matrix that was reduced to it."""

import numpy as np

from ...sizes import ceil_div
from ...threads import Span, run, split

FEW_VECTORS = 192  # for so few, preparing a long block of reflectors costs more than it saves
SHORT_BLOCK = 32
LONG_BLOCK = 96
SLAB_BYTES = 2 << 20  # of vectors, that go through all the reflectors together
SLAB_VECTORS = 256  # at least, or packing the reflectors costs too much
TASK_PRODUCTS = 1 << 22  # less is not worth waking a thread for


def reflect(vectors: np.ndarray, reflectors: np.ndarray, n_threads: int) -> None:
    """vectors @= Q', in the reflectors' dtype. BLAS should be held to one thread."""
    count, size = vectors.shape
    if not count:
        return
    workers = max(1, min(n_threads, count * size**2 // TASK_PRODUCTS))
    step = SHORT_BLOCK if count < FEW_VECTORS else LONG_BLOCK
    blocks = [reflectors[top : top + step, : top + step] for top in range(0, size, step)]
    couplings = [np.empty(0)] * len(blocks)

    def prepare(index: int) -> None:
        couplings[index] = _coupling(blocks[index])

    def apply(span: Span) -> None:
        slab = vectors[span.start : span.stop].astype(reflectors.dtype, copy=False)
        change = np.empty(slab.size, slab.dtype)
        for block, coupling in zip(blocks, couplings, strict=True):
            reached = slab[:, : block.shape[1]]
            out = change[: reached.size].reshape(reached.shape)
            reached -= np.matmul(reached @ block.T @ coupling, block, out=out)
        if slab.dtype != vectors.dtype:
            vectors[span.start : span.stop] = slab

    run(prepare, range(len(blocks)), workers)
    slab_vectors = max(SLAB_VECTORS, SLAB_BYTES // reflectors[0].nbytes)
    rounds = ceil_div(count, workers * slab_vectors)
    run(apply, split(count, rounds * workers), workers)


def _coupling(block: np.ndarray) -> np.ndarray:
    """The T with which the product of a block V of reflectors is I - V'TV."""
    inverse = np.triu(block @ block.T)
    np.fill_diagonal(inverse, 1)
    return np.linalg.inv(inverse)
