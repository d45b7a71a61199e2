"""The transposes of arrays that `Stored` reads.

An array whose columns are quicker to read than its rows says so with `by_columns`.
"""

from collections.abc import Iterator
from typing import Any

from ..._utils.spans import spans
from ...blocks import Block, joined
from ..stream import small_ones_joined
from ..tables.part import Part


def transpose(array: Any) -> Any:
    """Nothing is read."""
    return array.T if hasattr(array, "T") else TransposedSlices(array)


class TransposedSlices:
    """Of an array that can be sliced along both axes, such as HDF5's and Zarr's."""

    def __init__(self, array: Any) -> None:
        self.T = array
        self.shape = array.shape[::-1]
        self.dtype = array.dtype
        self.chunks = (getattr(array, "chunks", None) or ())[::-1]
        self.by_columns = not getattr(array, "by_columns", False)

    def __getitem__(self, rows: slice) -> Any:
        return self.T[:, rows].T


class PartRows:
    """A table or a column of vectors, as an array whose batches are blocks."""

    def __init__(self, part: Part, rows: int) -> None:
        self.part = part
        self.shape = (rows, part.columns)
        self.dtype = part.dtype
        if part.density is not None:
            self.nnz = part.density * rows * part.columns

    @property
    def T(self) -> "PartColumns":
        return PartColumns(self)

    def batches(self, rows: int) -> Iterator[Block]:
        """A table gives few rows at a time, so they are joined. That holds them twice."""
        half = max(1, rows // 2)
        size = half * self.shape[1] * (self.part.density or 1) * self.dtype.itemsize
        blocks = (batch.block for batch in self.part.batches(int(size), identifiers=()))
        return small_ones_joined(blocks, half)


class PartColumns:
    """Their transpose. The whole file is read for each batch of its rows."""

    by_columns = True

    def __init__(self, stored: PartRows) -> None:
        self.T = stored
        self.shape = stored.shape[::-1]
        self.dtype = stored.dtype
        if hasattr(stored, "nnz"):
            self.nnz = stored.nnz

    def batches(self, rows: int) -> Iterator[Block]:
        n, d = self.shape
        half = max(1, rows // 2)  # since they are joined
        stored_rows = max(1, half * d // n)
        for span in spans(n, n if rows >= n else half):
            samples = range(span.start, span.stop)
            blocks = self.T.batches(stored_rows)
            yield joined([block.with_columns(samples) for block in blocks]).transposed()
