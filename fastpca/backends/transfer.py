"""Host arrays to a GPU at close to the bus's rate."""

from collections.abc import Iterator
from typing import Any

import cupy
import numpy as np

from fastpca_kernels.threads import run, split

PIECE_BYTES = 16 << 20  # with smaller pinned buffers, the threads queue for the GIL
PINNED = 1  # cudaMemoryTypeHost
COPIERS = 16  # one core fills pinned memory at about a twelfth of the bus's rate


def upload(x: np.ndarray, memory: Any, free: Any, n_threads: int) -> Any:
    """x as a device array in `memory`, which is written once the event `free` has passed.

    Each thread has a stream and two pinned buffers: it fills one while the other crosses the bus.
    The copy is complete on return, and does not wait for the kernels on the caller's stream.
    """
    if abs(x.strides[0]) < abs(x.strides[1]):
        return upload(x.T, memory, free, n_threads).T
    device = cupy.cuda.Device()
    pieces = list(_pieces(x))
    if (
        x.flags.c_contiguous
        and cupy.cuda.runtime.pointerGetAttributes(x.ctypes.data).type == PINNED
    ):
        bus = cupy.cuda.Stream(non_blocking=True)
        bus.wait_event(free)
        memory.copy_from_host_async(x.ctypes.data, x.nbytes, bus)
        bus.synchronize()
        return cupy.ndarray(x.shape, x.dtype, memory)

    def copy(span: tuple[int, int]) -> None:
        with cupy.cuda.Device(device.id):
            bus, size = cupy.cuda.Stream(non_blocking=True), min(PIECE_BYTES, x.nbytes)
            buffers = [
                (cupy.cuda.alloc_pinned_memory(size), cupy.cuda.Event(disable_timing=True))
                for _ in range(2)
            ]
            bus.wait_event(free)
            try:
                for index, (offset, piece) in enumerate(pieces[slice(*span)]):
                    pinned, sent = buffers[index % 2]
                    staged = np.frombuffer(pinned, x.dtype, piece.size).reshape(piece.shape)
                    sent.synchronize()
                    np.copyto(staged, piece)
                    (memory + offset).copy_from_host_async(staged.ctypes.data, piece.nbytes, bus)
                    sent.record(bus)
            finally:
                bus.synchronize()

    run(copy, split(len(pieces), min(n_threads, COPIERS)), n_threads)
    return cupy.ndarray(x.shape, x.dtype, memory)


def _pieces(x: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Parts of x of at most PIECE_BYTES, and the byte at which each starts in row-major order."""
    n, d = x.shape
    height, width = max(1, PIECE_BYTES // (d * x.itemsize)), PIECE_BYTES // x.itemsize
    for top in range(0, n, height):
        for left in range(0, d, width):
            yield (top * d + left) * x.itemsize, x[top : top + height, left : left + width]
