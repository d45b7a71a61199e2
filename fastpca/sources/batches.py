"""An iterator of 2-D batches, which allows one pass, or a function that returns one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, TypeAlias

from ..blocks import Block, as_block_unless_large, has_no_rows, restorer
from .converted import blocks_of
from .stream import Stream

Numbered: TypeAlias = tuple[int, Any]  # a batch, and how many came before it


class Batches(Stream):
    lends = True

    def __init__(self, batches: Iterator[Any] | Callable[[], Iterable[Any]]) -> None:
        self.batches = batches
        self.one_pass = not callable(batches)
        unread = _with_rows(batches() if callable(batches) else batches)
        try:
            index, head = next(unread)
        except StopIteration:
            raise ValueError("The iterator is empty, or has been read already.") from None
        first = as_block_unless_large(head, f"batch {index}")
        self.started = [chain([(index, head)], unread)]  # in a list, which copies of this share
        self.first_arrays = [first.stored] if isinstance(first, Block) else []
        self.rows = None
        self.columns = first.shape[1]
        self.dtype = first.dtype
        self.names = first.names
        self.density = first.density
        self.device = first.device if isinstance(first, Block) else None
        self.restore = restorer(head)

    def arrays(self) -> list[Any]:
        return self.first_arrays

    def _next_pass(self) -> Iterable[Numbered]:
        self.first_arrays.clear()
        if self.started:
            return self.started.pop()
        return _with_rows(self.batches()) if callable(self.batches) else ()

    def blocks(self) -> Iterator[Block]:
        start = 0
        names = self.names  # or else those of the first batch that has any
        for index, batch in self._next_pass():
            for block in blocks_of(batch, f"batch {index}", 0, self.block_bytes):
                block.require_columns(self.columns, names)  # while it has its own label
                names = names or block.names
                yield replace(block, label="X", start=start)
                start += len(block)


def _with_rows(batches: Iterable[Any]) -> Iterator[Numbered]:
    return ((index, batch) for index, batch in enumerate(batches) if not has_no_rows(batch))
