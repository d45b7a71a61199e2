"""Rows that are in memory, as one block."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._utils.progress import finish_pass, within_pass
from ..backends import Backend, Costs
from ..blocks import Array, Block, Restore, as_block, gathered, restorer, to_host
from .base import Source, pieces
from .output import write
from .reachable import read_through

T = TypeVar("T")


class InMemory(Source):
    resident = True

    def __init__(self, block: Block, restore: Restore = to_host, given: Any = None) -> None:
        self.block = block
        self.restore = restore
        self.given = given  # what the block was made from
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
        if self.mapped_rows is None:
            return self.restore(function(self.block))
        results = map(function, pieces(self.block, self.mapped_rows))
        return self.restore(gathered(results, self.rows))

    def fill(self, function: Callable[[Block], Array], out: Any) -> None:
        write(out, map(function, pieces(self.block, self.mapped_rows)))

    def costs(self, backend: Backend, rows: int, product_dtype: type) -> Costs:
        costs = super().costs(backend, rows, product_dtype)
        if self.density is not None:
            return costs
        row_step, column_step = map(abs, self.block.values.strides)
        return costs._replace(column_major=row_step < column_step)

    def arrays(self) -> list[Any]:
        return [self.block.stored, *read_through(self.given)]

    def whole(self) -> Block:
        return self.block

    def placed(self, backend: Backend) -> "InMemory":
        block = backend.place(self.block)
        return self if block is self.block else InMemory(block, self.restore)
