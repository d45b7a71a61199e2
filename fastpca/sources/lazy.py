"""Dask arrays. Blocks are reduced where they are, in a tree, so only small matrices travel."""

from collections.abc import Callable
from copy import copy, deepcopy
from functools import partial, reduce
from typing import Any, Self, TypeVar
from uuid import uuid4

import dask
import numpy as np

from .._utils.progress import finish_pass
from ..backends import Backend, get_backend, on_device, to_host
from .arrays import as_matrix, check_form
from .source import Block, Matrix, Source, joined, write

T = TypeVar("T")
FAN_IN = 4
TASK_SECONDS = 2e-3
ASSUMED_DENSITY = 0.05  # of sparse chunks, which cannot be counted without a pass


class Lazy(Source):
    distributed = True

    def __init__(self, data: Any) -> None:
        if hasattr(data, "to_dask_array"):
            self.names, data = (
                list(data.columns),
                data.astype(np.result_type(*(kind.type for kind in data.dtypes))).to_dask_array(),
            )
        check_form(data, "X")
        known = not np.isnan(data.shape[0])
        if np.isnan(data.shape[1]):
            raise ValueError(
                "X has an unknown number of columns. Call X.compute_chunk_sizes() first."
            )
        self.array = (
            data
            if data.numblocks[1] == 1
            else data.rechunk({0: "auto", 1: -1} if known else {1: -1})
        )
        self.rows, self.columns, self.dtype = (
            data.shape[0] if known else None,
            data.shape[1],
            data.dtype,
        )
        self.density = ASSUMED_DENSITY if hasattr(data._meta, "tocsr") else None
        self.fetch_seconds = TASK_SECONDS * (10 + data.npartitions) + (
            data.nbytes / 4e9 if known else 0
        )
        self.xp, self.reach = np, to_host
        if on_device(data._meta):
            self.xp = get_backend("cupy").xp
            self.device = self.xp.cuda.Device()

    def counted(self) -> "Lazy":
        if self.rows is not None:
            return self
        counted = Lazy(self.array.copy().compute_chunk_sizes())
        counted.names = self.names
        return counted

    def placed(self, backend: Backend) -> Self:
        moved = copy(self)
        moved.reach = backend.reach
        return moved

    def _reader(self) -> Callable[[Any, int], Block]:
        starts = None if self.rows is None else np.cumsum([0, *self.array.chunks[0]])
        return partial(_block, self.reach, starts, self.names)

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        leaf = dask.delayed(partial(_apply, self._reader(), function), traverse=False)
        branch = dask.delayed(partial(_merge, merge), traverse=False)
        parts = [leaf(chunk, index) for index, chunk in enumerate(self.array.to_delayed().ravel())]
        while len(parts) > 1:
            parts = [
                branch(*parts[start : start + FAN_IN]) for start in range(0, len(parts), FAN_IN)
            ]
        result = parts[0].compute()
        finish_pass(self.rows)
        if result is None:
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
        return deepcopy(result)  # what came over the network may be read-only

    def map(self, function: Callable[[Block], Any], width: int) -> Any:
        read, dtype, on_gpu = self._reader(), self.result_dtype, self.device is not None

        def rows(chunk: Any, block_id: Any = None) -> Any:
            result = function(read(chunk, block_id[0])) if chunk.shape[0] else np.empty((0, width))
            return (get_backend("cupy").xp.asarray(result) if on_gpu else to_host(result)).astype(
                dtype, copy=False
            )

        chunks, meta = (self.array.chunks[0], (width,)), self.xp.empty((0, 0), dtype)
        return self.array.map_blocks(
            rows, chunks=chunks, dtype=dtype, meta=meta, name=f"fastpca-{uuid4().hex}"
        )

    def fill(self, function: Callable[[Block], Any], out: Any) -> None:
        """A few chunks at a time, through this process: a worker would only fill a copy of out."""
        counted = self.counted()
        counted.reach = self.reach
        scores, start = counted.map(function, out.shape[1]), 0
        for first in range(0, scores.numblocks[0], FAN_IN**2):
            start = write(out, start, scores.blocks[first : first + FAN_IN**2].compute())

    def whole(self) -> Matrix:
        return Matrix(joined(self.fold(lambda block: [block], list.__add__)))


def _block(reach: Callable[[Any], Any], starts: Any, names: Any, chunk: Any, index: int) -> Block:
    chunk = chunk.to_scipy_sparse() if hasattr(chunk, "to_scipy_sparse") else chunk
    start, label = (0, f"chunk {index} of X") if starts is None else (int(starts[index]), "X")
    block = as_matrix(chunk, label, start).block
    return block._replace(values=reach(block.values), position=start, names=names)


def _apply(
    read: Callable[[Any, int], Block], function: Callable[[Block], T], chunk: Any, index: int
) -> T | None:
    return function(read(chunk, index)) if chunk.shape[0] else None


def _merge(merge: Callable[[T, T], T], *parts: T | None) -> T | None:
    # merge overwrites its operands, which Dask will hand out again if this worker dies.
    present = [part for part in parts if part is not None]
    return reduce(merge, map(deepcopy, present)) if present else None
