"""Host arrays to a GPU at close to the bus's rate."""

from collections.abc import Iterator
from typing import Any

import cupy
import numpy as np

from fastpca_kernels.threads import run, split

from ..blocks import Array, Sparse

PIECE_BYTES = 16 << 20  # with smaller pinned buffers, the threads queue for the GIL
PINNED = 1  # cudaMemoryTypeHost
COPIERS = 16  # one core fills pinned memory at about a twelfth of the bus's rate

Piece = tuple[int, np.ndarray]  # the byte at which it starts in row-major order, and its values


def upload_dense(x: np.ndarray, n_threads: int) -> Array:
    memory = cupy.empty(x.nbytes, np.uint8).data
    return _upload(x, memory, cupy.cuda.get_current_stream().record(), n_threads)


def upload_sparse(x: Sparse, n_threads: int) -> Sparse:
    from cupyx.scipy.sparse import csr_matrix

    def upload_vector(vector: np.ndarray, dtype: type) -> Array:
        vector = vector.astype(dtype, copy=False)
        if not len(vector):
            return cupy.asarray(vector)
        return upload_dense(vector[:, None], n_threads)[:, 0]

    data = upload_vector(x.data, np.float32 if x.dtype == np.float32 else np.float64)
    indices = upload_vector(x.indices, np.int32)
    indptr = upload_vector(x.indptr, np.int32)
    return csr_matrix((data, indices, indptr), x.shape)


def upload_in_turn(blocks: list[np.ndarray], n_threads: int) -> Iterator[Array]:
    """Two device buffers take turns: one is uploaded while kernels still read the other."""
    compute = cupy.cuda.get_current_stream()
    buffers = [cupy.empty(block.nbytes, np.uint8).data for block in blocks[:2]]
    free = [compute.record()] * 2
    for index, block in enumerate(blocks):
        turn = index % 2
        yield _upload(block, buffers[turn], free[turn], n_threads)
        free[turn] = compute.record()


def _upload(x: np.ndarray, memory: Any, free: Any, n_threads: int) -> Array:
    """x as a device array in `memory`, which is written once the event `free` has passed.

    The copy is complete on return, and does not wait for the kernels on the caller's stream.
    """
    if abs(x.strides[0]) < abs(x.strides[1]):
        return _upload(x.T, memory, free, n_threads).T
    if x.flags.c_contiguous and _is_pinned(x):
        bus = cupy.cuda.Stream(non_blocking=True)
        bus.wait_event(free)
        memory.copy_from_host_async(x.ctypes.data, x.nbytes, bus)
        bus.synchronize()
        return cupy.ndarray(x.shape, x.dtype, memory)

    device = cupy.cuda.Device()
    pieces = list(_pieces(x))

    def copy(span: tuple[int, int]) -> None:
        with cupy.cuda.Device(device.id):
            _copy_pieces(pieces[slice(*span)], min(PIECE_BYTES, x.nbytes), memory, free)

    run(copy, split(len(pieces), min(n_threads, COPIERS)), n_threads)
    return cupy.ndarray(x.shape, x.dtype, memory)


def _is_pinned(x: np.ndarray) -> bool:
    return cupy.cuda.runtime.pointerGetAttributes(x.ctypes.data).type == PINNED


def _copy_pieces(pieces: list[Piece], buffer_bytes: int, memory: Any, free: Any) -> None:
    """One thread's share. It fills one pinned buffer while the other crosses the bus."""
    bus = cupy.cuda.Stream(non_blocking=True)
    buffers = [cupy.cuda.alloc_pinned_memory(buffer_bytes) for _ in range(2)]
    sent = [cupy.cuda.Event(disable_timing=True) for _ in range(2)]
    bus.wait_event(free)
    try:
        for index, (offset, piece) in enumerate(pieces):
            turn = index % 2
            staged = np.frombuffer(buffers[turn], piece.dtype, piece.size).reshape(piece.shape)
            sent[turn].synchronize()
            np.copyto(staged, piece)
            (memory + offset).copy_from_host_async(staged.ctypes.data, piece.nbytes, bus)
            sent[turn].record(bus)
    finally:
        bus.synchronize()


def _pieces(x: np.ndarray) -> Iterator[Piece]:
    """Parts of x of at most PIECE_BYTES."""
    n, d = x.shape
    height = max(1, PIECE_BYTES // (d * x.itemsize))
    width = PIECE_BYTES // x.itemsize
    for top in range(0, n, height):
        for left in range(0, d, width):
            yield (top * d + left) * x.itemsize, x[top : top + height, left : left + width]
