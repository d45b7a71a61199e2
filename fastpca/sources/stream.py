"""Sources that are read one block after another: files and iterators."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from functools import reduce
from itertools import chain
from typing import Any, Self, TypeVar

from .._utils.progress import advance, finish_pass
from ..backends import Backend, to_host
from .arrays import as_matrix
from .source import Block, Matrix, Source, joined, stack, write

T = TypeVar("T")
JOINED_BYTES = 16 << 20
BLOCK_BYTES = 128 << 20  # enough that merging blocks' results costs little beside computing them


class Blocks(Source):
    """A subclass sets the attributes of `Source`, and reads about `block_bytes` at a time."""

    block_bytes = BLOCK_BYTES
    lends = False  # whether a block may be overwritten once the next is asked for
    restore: Callable[[Any], Any] = staticmethod(to_host)
    reach: Callable[[Any], Any] = staticmethod(lambda values: values)

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """One pass. Each block's `start` and `label` say where a user would find its rows."""

    def placed(self, backend: Backend) -> Self:
        limited = copy(self)
        # One block is computed on, one is being read, and a reader may hold that one twice.
        limited.block_bytes = min(self.block_bytes, (backend.memory_limit or 4 * BLOCK_BYTES) // 4)
        limited.reach = backend.reach
        return limited

    def _pass(self) -> Iterator[Block]:
        rows = 0
        with closing(self.blocks()) as blocks:  # type: ignore[type-var]
            for block in _coalesced(
                blocks, min(self.block_bytes // 4, JOINED_BYTES) / self.row_bytes
            ):
                yield block._replace(values=self.reach(block.values), position=rows)
                rows += block.values.shape[0]
                advance(block.values.shape[0], self.rows)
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

    def map(self, function: Callable[[Block], Any], width: int) -> Any:
        return self.restore(stack(map(function, self._pass())))

    def fill(self, function: Callable[[Block], Any], out: Any) -> None:
        start = 0
        for block in self._pass():
            start = write(out, start, function(block))
        if start != out.shape[0]:
            raise ValueError(f"out has {out.shape[0]} rows, but the data has {start}.")

    def whole(self) -> Matrix:
        blocks = [block.copied() if self.lends else block for block in self._pass()]
        if len({block.label for block in blocks}) > 1:
            blocks[0] = blocks[0]._replace(label="X, over all its files,")
        return Matrix(joined(blocks), self.restore)


def _coalesced(blocks: Iterator[Block], rows: float) -> Iterator[Block]:
    """Small blocks of one file joined to about that many rows: each costs a d x d merge."""
    waiting, count = list[Block](), 0
    for block in blocks:
        large = block.values.shape[0] >= rows / 4
        if waiting and (large or count >= rows or block.label != waiting[0].label):
            yield joined(waiting)
            waiting, count = [], 0
        if large:
            yield block
        else:
            waiting.append(block.copied())
            count += block.values.shape[0]
    if waiting:
        yield joined(waiting)


def read_ahead(blocks: Iterator[T]) -> Iterator[T]:
    """The same items, each read on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


class Batches(Blocks):
    """An iterator of 2-D batches, which allows one pass, or a function that returns one."""

    lends = True

    def __init__(self, batches: Iterator[Any] | Callable[[], Iterable[Any]]) -> None:
        self.one_pass, self.make = not callable(batches), batches
        unread = iter(batches() if callable(batches) else batches)
        try:
            head = next(unread)
        except StopIteration:
            raise ValueError("The iterator is empty, or has been read already.") from None
        self.started = [chain([head], unread)]  # in a list, which copies of this source share
        first = as_matrix(head, "batch 0")
        self.rows, self.columns, self.dtype, self.names = (
            None,
            first.columns,
            first.dtype,
            first.names,
        )
        self.density, self.device, self.restore = first.density, first.device, first.restore

    def blocks(self) -> Iterator[Block]:
        start = 0
        batches = self.started.pop() if self.started else self.make() if callable(self.make) else ()
        for index, batch in enumerate(batches):
            if getattr(batch, "shape", None) != (0, self.columns):
                block = as_matrix(batch, f"batch {index}").block
                require_alike(
                    block.label, block.values.shape[1], block.names, self.columns, self.names
                )
                yield block._replace(label="X", start=start)
                start += block.values.shape[0]


def require_alike(
    label: str, columns: int, names: Any, first_columns: int, first_names: Any
) -> None:
    if columns != first_columns:
        raise ValueError(
            f"{label} has {columns} columns from row 0 on, but what came before has "
            f"{first_columns}."
        )
    if names and first_names and names != first_names:
        name, expected = next(
            pair for pair in zip(names, first_names, strict=True) if pair[0] != pair[1]
        )
        raise ValueError(
            f"{label} has the column {name!r} where what came before has {expected!r}."
        )
