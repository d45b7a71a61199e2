"""A 3-D Dask array as a stack, of which only a few chunks are in memory at a time."""

from bisect import bisect_left, bisect_right
from threading import Lock
from typing import Any

import numpy as np

from ..backends import Backend
from .stack import Stack
from .stream import block_bytes

PARTS_HELD = 2  # threads work on neighbouring slabs, which may lie in two


class DaskStack(Stack):
    """`backend` has the memory limit."""

    def __init__(self, array: Any, backend: Backend) -> None:
        if not hasattr(array, "_meta"):  # it is xarray's
            array = array.data
        if np.isnan(array.shape).any():
            raise ValueError("X has an unknown shape. Call X.compute_chunk_sizes() first.")
        super().__init__(np.broadcast_to(np.zeros((), array.dtype), array.shape))
        self.values = _Parts(array, block_bytes(backend) // PARTS_HELD)


class _Parts:
    """Indexed along its first axis, as an array is. Each part is a run of whole chunks."""

    def __init__(self, array: Any, part_bytes: int) -> None:
        if array.numblocks[1:] != (1, 1):
            array = array.rechunk({0: "auto", 1: -1, 2: -1}, block_size_limit=part_bytes)
        self.array = array
        matrix_bytes = array.shape[1] * array.shape[2] * array.itemsize
        self.edges = [0]
        for stop in np.cumsum(array.chunks[0]).tolist():
            if (stop - self.edges[-1]) * matrix_bytes >= part_bytes or stop == len(array):
                self.edges.append(stop)
        self.lock = Lock()  # or each thread would compute the same part
        self.held: dict[int, np.ndarray] = {}

    def _part(self, index: int) -> np.ndarray:
        if index not in self.held:
            if len(self.held) == PARTS_HELD:
                del self.held[next(iter(self.held))]
            self.held[index] = self.array[self.edges[index] : self.edges[index + 1]].compute()
        return self.held[index]

    def __getitem__(self, place: int | slice) -> np.ndarray:
        if not isinstance(place, slice):
            return self[place : place + 1][0]
        start, stop, _ = place.indices(len(self.array))
        pieces = []
        with self.lock:
            for index in range(bisect_right(self.edges, start) - 1, bisect_left(self.edges, stop)):
                first = self.edges[index]
                pieces.append(self._part(index)[max(0, start - first) : stop - first])
        return pieces[0] if len(pieces) == 1 else np.ma.concatenate(pieces)
