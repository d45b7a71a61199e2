"""Dask's chunks are reduced where they are, in a tree, so only small matrices travel."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, Self, TypeVar

import dask
import numpy as np

from .._utils.progress import finish_pass
from .._utils.spans import spans
from ..backends import HOST, Backend
from ..blocks import Array, Block, gathered, has_no_rows, joined, to_host
from ..blocks.arrays import cupy
from .base import Source, pieces
from .converted import blocks_of
from .output import write
from .reachable import reachable
from .stream import block_bytes

T = TypeVar("T")
FAN_IN = 4  # results merged by one task
WRITTEN_CHUNKS = 16  # computed at a time on their way to `out`
TASK_SECONDS = 2e-3
GRAPH_TASKS = 10  # what starting a computation costs, in tasks


class DaskChunks(Source):
    """A Dask collection that is divided by rows. Its declared dtype is only a guess."""

    distributed = True
    backend: Backend = HOST
    heights: Sequence[int] | None = None  # of the chunks, if they are known

    def __init__(self, collection: Any) -> None:
        self.collection = collection
        self.fetch_seconds = TASK_SECONDS * (GRAPH_TASKS + collection.npartitions)

    @abstractmethod
    def _count_rows(self) -> Sequence[int]:
        """Of each chunk, at the cost of a pass."""

    def counted(self) -> Self:
        if self.heights is not None:
            return self
        counted = copy(self)
        counted.heights = counted._count_rows()
        counted.rows = sum(counted.heights)
        return counted

    def placed(self, backend: Backend) -> Self:
        placed = copy(self)
        placed.backend = backend
        return placed

    def arrays(self) -> list[Any]:
        return reachable(self.collection.__dask_graph__().values())

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        leaf = dask.delayed(partial(self._reader().fold, function, merge), traverse=False)
        branch = dask.delayed(partial(_merge, merge), traverse=False)
        parts = [leaf(chunk, index) for index, chunk in enumerate(self._chunks())]
        while len(parts) > 1:
            parts = [branch(*parts[span]) for span in spans(len(parts), FAN_IN)]
        result = parts[0].compute()
        finish_pass(self.rows)
        if result is None:
            raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
        return deepcopy(result)  # what came over the network may be read-only

    def fill(self, function: Callable[[Block], Array], out: Any) -> None:
        """A few chunks at a time, through this process: a worker would only fill a copy of out."""
        results = self.counted().map(function, out.shape[1])
        together = WRITTEN_CHUNKS
        if self.backend.memory_limit and self.mapped_rows:
            together = min(together, self.mapped_rows // max(1, *results.chunks[0]))
        groups = spans(results.numblocks[0], together)
        write(out, (results.blocks[span].compute() for span in groups))

    def whole(self) -> Block:
        blocks: list[Block] = self.fold(lambda block: [block], add)
        return joined(blocks)

    def _chunks(self) -> list[Any]:
        chunks = self.collection.to_delayed()
        return chunks if isinstance(chunks, list) else list(chunks.ravel())

    def _no_results(self, width: int) -> Array:
        """The kind of array that `map` gives for each chunk."""
        return (np if self.device is None else cupy()).empty((0, width), self.result_dtype)

    def _reader(self) -> "Reader":
        return Reader(
            backend=self.backend,
            starts=None if self.heights is None else np.cumsum([0, *self.heights]),
            columns=self.columns,
            names=self.names,
            mapped_rows=self.mapped_rows,
            result_dtype=self.result_dtype,
            on_gpu=self.device is not None,
        )


class Reader(NamedTuple):
    """What a worker needs to make blocks of a chunk."""

    backend: Backend
    starts: np.ndarray | None  # the first row of each chunk, if that is known
    columns: int
    names: Sequence[Hashable] | None
    mapped_rows: int | None
    result_dtype: np.dtype
    on_gpu: bool

    def fold(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T], chunk: Any, index: int
    ) -> T | None:
        """None for a chunk with no rows."""
        self._check_height(chunk, index)
        if has_no_rows(chunk):
            return None
        return reduce(merge, map(function, self._blocks(chunk, index)))

    def map(self, function: Callable[[Block], Array], width: int, chunk: Any, index: int) -> Array:
        self._check_height(chunk, index)
        results: Array = np.empty((0, width))
        if not has_no_rows(chunk):
            blocks = self._blocks(chunk, index)
            parts = (part for block in blocks for part in pieces(block, self.mapped_rows))
            results = gathered(map(function, parts), chunk.shape[0])
        results = cupy().asarray(results) if self.on_gpu else to_host(results)
        return results.astype(self.result_dtype, copy=False)

    def _check_height(self, chunk: Any, index: int) -> None:
        if self.starts is None:
            return
        declared = self.starts[index + 1] - self.starts[index]
        if chunk.shape[0] != declared:
            raise ValueError(
                f"Chunk {index} of X has {chunk.shape[0]} rows, but Dask declares {declared}. "
                "Call X.compute_chunk_sizes() first."
            )

    def _blocks(self, chunk: Any, index: int) -> Iterator[Block]:
        if hasattr(chunk, "to_scipy_sparse"):
            chunk = chunk.to_scipy_sparse()
        label = f"chunk {index} of X" if self.starts is None else "X"
        start = 0 if self.starts is None else int(self.starts[index])
        for block in blocks_of(chunk, label, start, block_bytes(self.backend)):
            block.require_columns(self.columns, self.names)
            yield self.backend.reach(replace(block, position=block.start, names=self.names))


def _merge(merge: Callable[[T, T], T], *parts: T | None) -> T | None:
    # merge overwrites its operands, which Dask will hand out again if this worker dies.
    present = [part for part in parts if part is not None]
    return reduce(merge, map(deepcopy, present)) if present else None
