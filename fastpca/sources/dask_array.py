"""Dask arrays. Blocks are reduced where they are, in a tree, so only small matrices travel."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, Self, TypeVar
from uuid import uuid4

import dask
import numpy as np

from .._utils.progress import finish_pass
from .._utils.spans import spans
from ..backends import HOST, Backend
from ..blocks import Array, Block, as_block, check_form, is_sparse, joined, on_device, to_host
from ..blocks.arrays import cupy
from .base import Source
from .output import write

T = TypeVar("T")
FAN_IN = 4  # results merged by one task
WRITTEN_CHUNKS = 16  # computed at a time on their way to `out`
TASK_SECONDS = 2e-3
GRAPH_TASKS = 10  # what starting a computation costs, in tasks
CHUNK_RATE = 4e9  # bytes a second at which chunks are made or fetched
ASSUMED_DENSITY = 0.05  # of sparse chunks, which cannot be counted without a pass


class DaskArray(Source):
    distributed = True

    def __init__(self, data: Any) -> None:
        if hasattr(data, "to_dask_array"):
            self.names = list(data.columns)
            common = np.result_type(*(kind.type for kind in data.dtypes))
            data = data.astype(common).to_dask_array()
        check_form(data, "X")
        if np.isnan(data.shape[1]):
            raise ValueError(
                "X has an unknown number of columns. Call X.compute_chunk_sizes() first."
            )
        is_counted = not np.isnan(data.shape[0])
        self.rows = data.shape[0] if is_counted else None
        self.columns = data.shape[1]
        self.dtype = data.dtype
        self.density = ASSUMED_DENSITY if is_sparse(data._meta) else None
        self.device = cupy().cuda.Device() if on_device(data._meta) else None
        self.fetch_seconds = TASK_SECONDS * (GRAPH_TASKS + data.npartitions)
        if is_counted:
            self.fetch_seconds += data.nbytes / CHUNK_RATE
        if data.numblocks[1] > 1:
            data = data.rechunk({0: "auto", 1: -1} if is_counted else {1: -1})
        self.array = data
        self.backend = HOST

    def counted(self) -> "DaskArray":
        if self.rows is not None:
            return self
        counted = DaskArray(self.array.copy().compute_chunk_sizes())
        counted.names = self.names
        counted.backend = self.backend
        return counted

    def placed(self, backend: Backend) -> Self:
        placed = copy(self)
        placed.backend = backend
        return placed

    def _reader(self) -> "_Reader":
        starts = None if self.rows is None else np.cumsum([0, *self.array.chunks[0]])
        return _Reader(self.backend, starts, self.columns, self.names)

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        leaf = dask.delayed(partial(self._reader().apply, function), traverse=False)
        branch = dask.delayed(partial(_merge, merge), traverse=False)
        parts = [leaf(chunk, index) for index, chunk in enumerate(self.array.to_delayed().ravel())]
        while len(parts) > 1:
            parts = [branch(*parts[span]) for span in spans(len(parts), FAN_IN)]
        result = parts[0].compute()
        finish_pass(self.rows)
        if result is None:
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
        return deepcopy(result)  # what came over the network may be read-only

    def map(self, function: Callable[[Block], Array], width: int) -> Any:
        reader = self._reader()
        dtype = self.result_dtype
        on_gpu = self.device is not None

        def results(chunk: Any, block_id: Any = None) -> Array:
            result = reader.apply(function, chunk, block_id[0])
            result = np.empty((0, width)) if result is None else result
            result = cupy().asarray(result) if on_gpu else to_host(result)
            return result.astype(dtype, copy=False)

        return self.array.map_blocks(
            results,
            chunks=(self.array.chunks[0], (width,)),
            dtype=dtype,
            meta=(cupy() if on_gpu else np).empty((0, 0), dtype),
            name=f"fastpca-{uuid4().hex}",
        )

    def fill(self, function: Callable[[Block], Array], out: Any) -> None:
        """A few chunks at a time, through this process: a worker would only fill a copy of out."""
        results = self.counted().map(function, out.shape[1])
        start = 0
        for span in spans(results.numblocks[0], WRITTEN_CHUNKS):
            start = write(out, start, results.blocks[span].compute())

    def whole(self) -> Block:
        blocks: list[Block] = self.fold(lambda block: [block], add)
        return joined(blocks)


class _Reader(NamedTuple):
    """What a worker needs to make a block of a chunk."""

    backend: Backend
    starts: np.ndarray | None  # the first row of each chunk, if that is known
    columns: int
    names: Sequence[Hashable] | None

    def apply(self, function: Callable[[Block], T], chunk: Any, index: int) -> T | None:
        """None for a chunk with no rows."""
        if not chunk.shape[0]:
            return None
        if hasattr(chunk, "to_scipy_sparse"):
            chunk = chunk.to_scipy_sparse()
        if self.starts is None:
            block = as_block(chunk, f"chunk {index} of X")
        else:
            block = as_block(chunk, "X", start=int(self.starts[index]))
        block.require_columns(self.columns, self.names)
        return function(self.backend.reach(replace(block, position=block.start, names=self.names)))


def _merge(merge: Callable[[T, T], T], *parts: T | None) -> T | None:
    # merge overwrites its operands, which Dask will hand out again if this worker dies.
    present = [part for part in parts if part is not None]
    return reduce(merge, map(deepcopy, present)) if present else None
