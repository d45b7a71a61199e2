"""Rows that are in memory, as one block."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._utils.progress import finish_pass, within_pass
from ..backends import Backend
from ..blocks import Array, Block, Restore, as_block, restorer, to_host
from .base import Source
from .output import write

T = TypeVar("T")
FILL_VALUES = 1 << 22  # results held at a time on their way to `out`


class InMemory(Source):
    resident = True

    def __init__(self, block: Block, restore: Restore = to_host) -> None:
        self.block = block
        self.restore = restore
        self.rows, self.columns = block.shape
        self.dtype = block.dtype
        self.names = block.names
        self.density = block.density
        self.device = block.device

    @classmethod
    def of(cls, data: Any, label: str = "X") -> "InMemory":
        return cls(as_block(data, label), restorer(data))

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        with within_pass():
            result = function(self.block)
        finish_pass(self.rows)
        return result

    def map(self, function: Callable[[Block], Array], width: int) -> Any:
        return self.restore(function(self.block))

    def fill(self, function: Callable[[Block], Array], out: Any) -> None:
        for block in self.block.split(FILL_VALUES * self.columns // max(1, out.shape[1])):
            write(out, block.position, function(block))

    def arrays(self) -> list[Array]:
        return [self.block.stored]

    def whole(self) -> Block:
        return self.block

    def placed(self, backend: Backend) -> "InMemory":
        block = backend.place(self.block)
        return self if block is self.block else InMemory(block, self.restore)
