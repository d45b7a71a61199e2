"""Dask arrays."""

from collections.abc import Callable, Sequence
from typing import Any, Self
from uuid import uuid4

import numpy as np

from ..backends import Backend
from ..blocks import Array, Block, check_form, is_sparse, on_device, readable_dtype
from ..blocks.arrays import cupy
from .dask_chunks import DaskChunks
from .stream import block_bytes

CHUNK_RATE = 4e9  # bytes a second at which chunks are made or fetched
ASSUMED_DENSITY = 0.05  # of sparse chunks, which cannot be counted without a pass


class DaskArray(DaskChunks):
    def __init__(self, array: Any) -> None:
        check_form(array, "X")
        if np.isnan(array.shape[1]):
            raise ValueError(
                "X has an unknown number of columns. Call X.compute_chunk_sizes() first."
            )
        super().__init__(array)
        self.given = array
        self.rows = None if np.isnan(array.shape[0]) else array.shape[0]
        self.columns = array.shape[1]
        self.dtype = readable_dtype(array.dtype, gaps=isinstance(array._meta, np.ma.MaskedArray))
        self.density = ASSUMED_DENSITY if is_sparse(array._meta) else None
        self.device = cupy().cuda.Device() if on_device(array._meta) else None
        if self.rows is not None:
            self.fetch_seconds += array.nbytes / CHUNK_RATE
        self._divide_by_rows(chunk_bytes=None)

    def _divide_by_rows(self, chunk_bytes: int | None) -> None:
        """Chunks that are cut across the columns are joined, to this size or to Dask's default."""
        array = self.given
        is_counted = not np.isnan(array.shape[0])
        if array.numblocks[1] > 1:
            chunks = {0: "auto", 1: -1} if is_counted else {1: -1}
            array = array.rechunk(chunks, block_size_limit=chunk_bytes)
        self.collection = array
        if is_counted:
            self.heights = array.chunks[0]

    def _count_rows(self) -> Sequence[int]:
        self.collection = self.collection.copy().compute_chunk_sizes()
        self.given = self.collection
        return self.collection.chunks[0]

    def placed(self, backend: Backend) -> Self:
        placed = super().placed(backend)
        if backend.memory_limit:
            placed._divide_by_rows(block_bytes(backend))
        return placed

    def map(self, function: Callable[[Block], Array], width: int) -> Any:
        reader = self._reader()

        def results(chunk: Any, block_id: Any = None) -> Array:
            return reader.map(function, width, chunk, block_id[0])

        return self.collection.map_blocks(
            results,
            chunks=(self.collection.chunks[0], (width,)),
            dtype=self.result_dtype,
            meta=self._no_results(width),
            name=f"fastpca-{uuid4().hex}",
        )
