"""A source whose blocks are changed on their way out: weighted, filled in or moved."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from ..backends import Backend
from .source import Block, Matrix, Source, joined, stack

T = TypeVar("T")
Edit = Callable[[Block], Iterable[Block]]  # to the same rows, in one block or several


class Edited(Source):
    def __init__(self, inner: Source, edit: Edit) -> None:
        vars(self).update({name: getattr(inner, name) for name in Source.__annotations__})
        self.inner, self.edit, self.resident = inner, edit, False

    def fold(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        result = self.inner.fold(
            partial(_edited, self.edit, function, partial(reduce, merge)), merge
        )
        self.rows = self.inner.rows
        return result

    def map(self, function: Callable[[Block], Any], width: int) -> Any:
        return self.inner.map(partial(_edited, self.edit, function, stack), width)

    def fill(self, function: Callable[[Block], Any], out: Any) -> None:
        self.inner.fill(partial(_edited, self.edit, function, stack), out)

    def whole(self) -> Matrix:
        matrix = self.inner.whole()
        return Matrix(joined(list(self.edit(matrix.block))), matrix.restore)

    def placed(self, backend: Backend) -> "Edited":
        return Edited(self.inner.placed(backend), self.edit)


def _edited(
    edit: Edit, function: Callable[[Block], Any], combine: Callable[[Any], Any], block: Block
) -> Any:
    return combine(map(function, edit(block)))


def weighted(source: Source, sample_weight: Any) -> Source:
    """The source with a frequency for each row."""
    if sample_weight is None:
        return source
    on_gpu = hasattr(sample_weight, "__cuda_array_interface__")
    weights = np.array(sample_weight.tolist() if on_gpu else sample_weight)
    if weights.dtype.kind not in "fiubO" or weights.ndim > 1:
        raise ValueError(
            f"sample_weight must hold one real number for each row, but is {weights.dtype} of "
            f"shape {weights.shape}."
        )
    source, weights = source.counted(), weights.astype(np.float64)
    weights = (
        np.full(source.rows, weights) if source.rows and not weights.ndim else weights.reshape(-1)
    )
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))):
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[bad[0]]} at row "
            f"{bad[0]}."
        )
    if source.rows not in (None, len(weights)):
        raise ValueError(f"sample_weight has {len(weights)} values, but X has {source.rows} rows.")
    if isinstance(source, Matrix):
        return Matrix(source.block._replace(roots=np.sqrt(weights)), source.restore)
    source.rows = len(weights)  # a pass over any other number of rows raises
    return Edited(source, partial(_weigh, np.sqrt(weights)))


def _weigh(roots: np.ndarray, block: Block) -> list[Block]:
    stop = block.position + block.values.shape[0]
    if stop > len(roots):
        raise ValueError(f"sample_weight has {len(roots)} values, but X has more rows.")
    return [block._replace(roots=roots[block.position : stop])]
