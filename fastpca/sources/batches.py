"""An iterator of 2-D batches, which allows one pass, or a function that returns one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from ..blocks import Block, as_block, restorer
from .stream import Stream


class Batches(Stream):
    lends = True

    def __init__(self, batches: Iterator[Any] | Callable[[], Iterable[Any]]) -> None:
        self.batches = batches
        self.one_pass = not callable(batches)
        unread = iter(batches() if callable(batches) else batches)
        try:
            head = next(unread)
        except StopIteration:
            raise ValueError("The iterator is empty, or has been read already.") from None
        self.started = [chain([head], unread)]  # in a list, which copies of this source share
        first = as_block(head, "batch 0")
        self.rows = None
        self.columns = first.shape[1]
        self.dtype = first.dtype
        self.names = first.names
        self.density = first.density
        self.device = first.device
        self.restore = restorer(head)

    def _next_pass(self) -> Iterable[Any]:
        if self.started:
            return self.started.pop()
        return self.batches() if callable(self.batches) else ()

    def blocks(self) -> Iterator[Block]:
        start = 0
        for index, batch in enumerate(self._next_pass()):
            if getattr(batch, "shape", None) == (0, self.columns):
                continue
            block = as_block(batch, f"batch {index}")
            block.require_columns(self.columns, self.names)  # while it has its own label
            yield replace(block, label="X", start=start)
            start += len(block)
