"""A source whose blocks are changed on their way out: weighted, filled in or moved."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain
from typing import Any, TypeAlias, TypeVar

from ..backends import Backend
from ..blocks import Array, Block, joined, stack
from .base import Source

T = TypeVar("T")
Edit: TypeAlias = Callable[[Block], Iterable[Block]]  # to the same rows, in one block or several


class Edited(Source):
    """`any_columns` says that the edit also serves for a block of columns, and keeps it whole."""

    def __init__(self, inner: Source, edit: Edit, any_columns: bool = False) -> None:
        for attribute in Source.__annotations__:
            setattr(self, attribute, getattr(inner, attribute))
        self.resident = False
        self.inner = inner
        self.edit = edit
        self.by_columns = inner.by_columns and any_columns

    def column_blocks(self) -> Iterator[Block]:
        return chain.from_iterable(map(self.edit, self.inner.column_blocks()))

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        of_block = partial(_on_edited, self.edit, function, partial(reduce, merge))
        result = self.inner.fold(of_block, merge)
        self.rows = self.inner.rows
        return result

    def map(self, function: Callable[[Block], Array], width: int) -> Any:
        return self.inner.map(partial(_on_edited, self.edit, function, stack), width)

    def fill(self, function: Callable[[Block], Array], out: Any) -> None:
        self.inner.fill(partial(_on_edited, self.edit, function, stack), out)

    def cut(self, rows: int) -> "Edited":
        return Edited(self.inner.cut(rows), self.edit, self.by_columns)

    def arrays(self) -> list[Any]:
        return self.inner.arrays()

    def whole(self) -> Block:
        return joined(list(self.edit(self.inner.whole())))

    def placed(self, backend: Backend) -> Source:
        return Edited(self.inner.placed(backend), self.edit, self.by_columns)


def _on_edited(
    edit: Edit, function: Callable[[Block], T], combine: Callable[[Iterable[T]], T], block: Block
) -> T:
    return combine(map(function, edit(block)))
