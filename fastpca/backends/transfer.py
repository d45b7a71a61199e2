"""Host data to a GPU, in its stored dtype, with copying and computing overlapped."""

from collections.abc import Iterable, Iterator
from typing import Any

import cupy
import numpy as np

from fastpca_kernels.threads import run, split

THREAD_BYTES = 2 << 20  # one core copies at a fifth of the bus's rate, so several share a block


def stream(blocks: Iterable[np.ndarray], capacity: int, n_threads: int) -> Iterator[Any]:
    """Each block of at most `capacity` bytes on the device, valid until the next is asked for.

    Two pinned buffers and two on the device take turns: while one block is computed on, the
    next crosses the bus and the one after that is copied to pinned memory.
    """
    compute, bus = cupy.cuda.get_current_stream(), cupy.cuda.Stream(non_blocking=True)
    pinned = [cupy.cuda.alloc_pinned_memory(capacity) for _ in range(2)]
    buffers = [cupy.empty(capacity, np.uint8) for _ in range(2)]
    arrived, consumed = [bus.record(), bus.record()], [compute.record(), compute.record()]
    try:
        for index, block in enumerate(blocks):
            slot, column_major = index % 2, abs(block.strides[0]) < abs(block.strides[1])
            block = block.T if column_major else block
            staged = np.frombuffer(pinned[slot], np.uint8, block.nbytes)
            arrived[slot].synchronize()
            _copy(block, staged.view(block.dtype).reshape(block.shape), n_threads)
            bus.wait_event(consumed[slot])
            buffers[slot].data.copy_from_host_async(staged.ctypes.data, block.nbytes, bus)
            arrived[slot] = bus.record()
            compute.wait_event(arrived[slot])
            values = cupy.ndarray(block.shape, block.dtype, buffers[slot].data)
            yield values.T if column_major else values
            consumed[slot] = compute.record()
    finally:
        bus.synchronize()  # or the buffers could be reused while a copy still writes to them


def _copy(source: np.ndarray, target: np.ndarray, n_threads: int) -> None:
    parts = split(len(source), min(n_threads, source.nbytes // THREAD_BYTES))
    run(lambda part: np.copyto(target[slice(*part)], source[slice(*part)]), parts, n_threads)
