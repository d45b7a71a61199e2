"""Sources that are read one block after another: files and iterators."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from .._utils.progress import advance, finish_pass
from ..backends import Backend
from ..blocks import Array, Block, Restore, gathered, joined, stored_alike, to_host
from .base import Source, pieces
from .output import write

T = TypeVar("T")
BLOCK_BYTES = 128 << 20  # enough that merging blocks' results costs little beside computing them
# A block that has both this many rows and this many bytes gains nothing from more: they only
# delay the first block, and fall out of cache.
ENOUGH_ROWS = 32_768
ENOUGH_BYTES = 64 << 20
JOINED_BYTES = 16 << 20  # small blocks are joined up to this size
BLOCKS_HELD = 4  # one is computed on, one is being read, and a reader may hold that one twice
COLUMN_BLOCK_SHARE = 1 / 8  # of memory_limit
SPARSE_COLUMN_BLOCK_SHARE = 1 / 24  # since it is transposed, in float64, to be multiplied


class Stream(Source):
    """A subclass sets the attributes of `Source`, and reads about `block_bytes` at a time."""

    block_bytes = BLOCK_BYTES
    lends = False  # whether a block may be overwritten once the next is asked for
    restore: Restore = staticmethod(to_host)
    backend: Backend | None = None  # that its blocks must be within reach of

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """One pass. Each block's `label` and `start` say where a user would find its rows."""

    def stored_column_blocks(self) -> Iterator[Block]:
        """What `blocks` is for rows, in a source that is stored `by_columns`."""
        raise NotImplementedError

    def column_blocks(self) -> Iterator[Block]:
        """Progress is in rows all the same, as the share of them that has been read."""
        if not self.by_columns:
            yield self.whole()
            return
        smaller = copy(self)
        if self.backend is not None:
            smaller.block_bytes = min(self.block_bytes, column_block_bytes(self, self.backend))
        columns = 0
        rows = 0
        with closing(smaller.stored_column_blocks()) as blocks:  # type: ignore[type-var]
            for block in blocks:
                yield self.backend.reach(block) if self.backend else block
                columns += block.shape[1]
                rows_before = rows
                rows = len(block) * columns // self.columns
                advance(rows - rows_before, self.rows)
        finish_pass(rows)

    @property
    def has_first_rows(self) -> bool:
        return bool(self.paths) and not self.by_columns

    def first_rows(self, size: int) -> Block:
        start = copy(self)
        start.block_bytes = min(self.block_bytes, size)
        return next(start.blocks())

    def placed(self, backend: Backend) -> Source:
        placed = copy(self)
        placed.backend = backend
        if backend.memory_limit:
            placed.block_bytes = min(self.block_bytes, block_bytes(backend))
        return placed

    def block_rows(self, row_bytes: float) -> int:
        """How many rows of this size to read at a time."""
        enough = max(ENOUGH_ROWS, ENOUGH_BYTES / row_bytes)
        return max(1, int(min(enough, self.block_bytes / row_bytes)))

    def _checked_blocks(self) -> Iterator[Block]:
        with closing(self.blocks()) as blocks:  # type: ignore[type-var]
            for block in blocks:
                if len(block):
                    block.require_columns(self.columns, self.names)
                    yield block

    def _pass(self) -> Iterator[Block]:
        rows = 0
        joined_rows = min(self.block_bytes // BLOCKS_HELD, JOINED_BYTES) / self.row_bytes
        with closing(self._checked_blocks()) as blocks:  # type: ignore[type-var]
            for block in small_ones_joined(blocks, joined_rows, self.lends):
                block = replace(block, position=rows)
                yield self.backend.reach(block) if self.backend else block
                rows += len(block)
                advance(len(block), self.rows)
        if not rows:
            raise ValueError("The data has 0 sample(s) while a minimum of 1 is required.")
        if self.rows not in (None, rows):
            raise ValueError(
                f"The data has {rows} rows, not the {self.rows} of its weights or of an earlier "
                "pass."
            )
        self.rows = rows
        finish_pass(rows)

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, map(function, self._pass()))

    def map(self, function: Callable[[Block], Array], width: int) -> Any:
        return self.restore(gathered(map(function, self._pieces()), self.rows))

    def fill(self, function: Callable[[Block], Array], out: Any) -> None:
        write(out, map(function, self._pieces()))

    def _pieces(self) -> Iterator[Block]:
        for block in self._pass():
            yield from pieces(block, self.mapped_rows)

    def whole(self) -> Block:
        blocks = [block.copied() if self.lends else block for block in self._pass()]
        whole = joined(blocks)
        if len({block.label for block in blocks}) > 1:
            return replace(whole, label="X, over all its files,")
        return whole


def as_columns(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks of a matrix's transpose, as blocks of its columns."""
    start = 0
    for block in blocks:
        yield replace(block.transposed(), places=np.arange(start, start + len(block)))
        start += len(block)


def block_bytes(backend: Backend) -> int:
    """The size of a block that is read or converted, within the backend's `memory_limit`."""
    limit = backend.memory_limit
    return BLOCK_BYTES if limit is None else min(BLOCK_BYTES, limit // BLOCKS_HELD)


def column_block_bytes(source: Source, backend: Backend) -> int:
    """The same for a block of columns, which leaves room for a Gram matrix beside a few of them."""
    limit = backend.memory_limit
    share = COLUMN_BLOCK_SHARE if source.density is None else SPARSE_COLUMN_BLOCK_SHARE
    return BLOCK_BYTES if limit is None else min(BLOCK_BYTES, int(share * limit))


def small_ones_joined(
    blocks: Iterator[Block], rows: float, are_lent: bool = False
) -> Iterator[Block]:
    """Small blocks, joined to about that many rows: each costs a d x d merge."""
    waiting: list[Block] = []
    waiting_rows = 0
    for block in blocks:
        is_large = len(block) >= rows / 4
        if waiting and (is_large or waiting_rows >= rows or not _may_join(waiting[0], block)):
            yield joined(waiting)
            waiting = []
            waiting_rows = 0
        if is_large:
            yield block
        else:
            waiting.append(block.copied() if are_lent else block)
            waiting_rows += len(block)
    if waiting:
        yield joined(waiting)


def _may_join(first: Block, second: Block) -> bool:
    """Messages name a block's file, and its rounding is judged from its dtype."""
    return first.label == second.label and stored_alike(first, second)
