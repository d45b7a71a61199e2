"""A large matrix in memory that kernels cannot read as it is, converted a block at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..backends import Backend
from ..blocks import Block, Restore, Unconverted, as_block, as_block_unless_large, to_host
from .base import Source
from .memory import InMemory
from .reachable import read_through
from .stream import BLOCKS_HELD, ENOUGH_ROWS, Stream, as_columns

NUMBERS_RATE = 5e8  # cells that one core converts in a second
OBJECTS_RATE = 2e7
OBJECT_BYTES = 48  # for each cell: a Python float, two pointers to it, and the result
# Blocks this small reuse the last one's memory, and are still in cache when kernels read them.
CACHED_BYTES = 16 << 20


class Converted(Stream):
    converted = True

    def __init__(
        self, matrix: Unconverted, restore: Restore = to_host, label: str = "X", start: int = 0
    ) -> None:
        self.matrix = matrix
        self.restore = restore
        self.label = label
        self.start = start
        self.rows, self.columns = matrix.shape
        self.dtype = matrix.dtype
        self.names = matrix.names
        self.density = matrix.density
        self.by_columns = matrix.column_batches is not None
        stored = self.rows * self.columns * (matrix.density or 1)
        self.fetch_seconds = stored / (OBJECTS_RATE if matrix.has_objects else NUMBERS_RATE)

    def blocks(self) -> Iterator[Block]:
        start = self.start
        for batch in self.matrix.batches(self._batch_rows()):
            block = as_block(batch, self.label, start)
            start += len(block)
            yield block

    def stored_column_blocks(self) -> Iterator[Block]:
        assert self.matrix.column_batches is not None
        column_bytes = self.row_bytes * self.matrix.shape[0] / self.columns
        batches = self.matrix.column_batches(self.block_rows(column_bytes))
        return as_columns(as_block(batch, self.label) for batch in batches)

    def whole(self) -> Block:
        return self._whole

    def placed(self, backend: Backend) -> Source:
        if self._is_converted_once(backend):
            return InMemory(self._whole, self.restore).placed(backend)
        return super().placed(backend)

    def arrays(self) -> list[Any]:
        return read_through(self.matrix.data)

    @cached_property
    def _whole(self) -> Block:
        return as_block(self.matrix.data, self.label, self.start)

    @property
    def _converting_bytes(self) -> float:
        """Held for each row while it is converted."""
        return self.columns * OBJECT_BYTES if self.matrix.has_objects else self.row_bytes

    def _batch_rows(self) -> int:
        rows = self.block_rows(self._converting_bytes)
        if self.density is not None or self.matrix.has_objects:
            return rows
        return min(rows, max(ENOUGH_ROWS, int(CACHED_BYTES / self.row_bytes)))

    def _is_converted_once(self, backend: Backend) -> bool:
        """If it is one block; or if it is sparse and may be, since each block may cost a scan."""
        rows = self.matrix.shape[0]
        limit = backend.memory_limit
        if limit is not None and rows * self._converting_bytes > limit / BLOCKS_HELD:
            return False
        return self.density is not None or rows <= self.block_rows(self._converting_bytes)


def blocks_of(data: Any, label: str, start: int, block_bytes: int) -> Iterator[Block]:
    """A batch or a chunk as one block, or as several if it is large and must be converted."""
    found = as_block_unless_large(data, label, start)
    if isinstance(found, Block):
        return iter([found])
    source = Converted(found, label=label, start=start)
    source.block_bytes = block_bytes
    return source.blocks()
