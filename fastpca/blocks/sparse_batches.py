"""Rows of a sparse matrix, a batch at a time, from arrays that need only be sliceable.

A batch has at most the rows that are asked for, and about as many values as they have on average.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._utils.spans import spans

SCANNED_VALUES = 1 << 17  # looked at a time, in search of a batch's, at some 25 bytes each
GROUPS_IN_A_BATCH = 64  # values are counted for groups of rows, since there may be very many rows


class SparseBatches(ABC):
    """What both layouts have. `data` holds the stored values."""

    def __init__(self, shape: Sequence[int], data: Any, nnz: int) -> None:
        self.shape = tuple(map(int, shape))
        self.data = data
        self.dtype = np.dtype(data.dtype)
        self.nnz = nnz

    @property
    @abstractmethod
    def T(self) -> "SparseBatches":
        """The same arrays, read as the transpose."""

    @abstractmethod
    def batches(self, rows: int) -> Iterator[Any]:
        """One pass, as CSR arrays."""

    def _spans(self, pointers: np.ndarray, most_lines: int, rows: int) -> Iterator[slice]:
        """Of lines that start at the pointers, with no more values than `rows` average rows."""
        most_values = max(rows, rows * self.nnz // self.shape[0])
        start = 0
        while start < len(pointers) - 1:
            stop = int(np.searchsorted(pointers, pointers[start] + most_values, "right")) - 1
            stop = min(max(stop, start + 1), start + most_lines)
            yield slice(start, stop)
            start = stop


class ByRows(SparseBatches):
    """CSR, which is read once from start to end."""

    def __init__(self, shape: Sequence[int], data: Any, indices: Any, indptr: Any) -> None:
        super().__init__(shape, data, nnz=data.shape[0])
        self.indices = indices
        self.indptr = indptr

    @property
    def T(self) -> "ByColumns":
        return ByColumns(self.shape[::-1], self.data, self.indices, self.indptr)

    def batches(self, rows: int) -> Iterator[Any]:
        pointers = self.indptr[0:1]
        for span in spans(self.shape[0], rows):
            ends = self.indptr[span.start + 1 : span.stop + 1]
            pointers = np.concatenate([pointers[-1:], ends], dtype=np.int64)
            _check_pointers(pointers, span.stop - span.start, self.nnz)
            for part in self._spans(pointers, rows, 2 * rows):  # so that most are not divided
                yield self._batch(pointers[part.start : part.stop + 1])

    def _batch(self, pointers: np.ndarray) -> Any:
        from scipy import sparse

        stored = slice(int(pointers[0]), int(pointers[-1]))
        indptr = (pointers - stored.start).astype(_index_dtype(stored.stop - stored.start))
        arrays = (self.data[stored], self.indices[stored], indptr)
        return sparse.csr_array(arrays, (len(pointers) - 1, self.shape[1]))


class ByCells(SparseBatches):
    """COO, all of which is scanned for each batch."""

    def __init__(self, shape: Sequence[int], data: Any, row: Any, col: Any) -> None:
        super().__init__(shape, data, nnz=data.shape[0])
        self.row = row
        self.col = col
        self.chunks = self.shape  # as HDF5 and Zarr call what is decoded together

    @property
    def T(self) -> SparseBatches:
        return ByCells(self.shape[::-1], self.data, row=self.col, col=self.row)

    def batches(self, rows: int) -> Iterator[Any]:
        n = self.shape[0]
        if 0 < n <= rows:
            yield self._batch(slice(0, n), self.nnz)
            return
        group = max(1, rows // GROUPS_IN_A_BATCH)
        pointers = self._group_pointers(group)
        for groups in self._spans(pointers, rows // group, rows):
            span = slice(groups.start * group, min(n, groups.stop * group))
            yield self._batch(span, int(pointers[groups.stop] - pointers[groups.start]))

    def _group_pointers(self, group: int) -> np.ndarray:
        """How many values come before each group of rows, and in all."""
        counts = np.zeros(-(-self.shape[0] // group), np.int64)
        for scanned in spans(self.nnz, SCANNED_VALUES):
            counts += np.bincount(self._rows_of(scanned) // group, minlength=len(counts))
        return np.concatenate([[0], np.cumsum(counts)])

    def _batch(self, span: slice, count: int) -> Any:
        from scipy import sparse

        shape = (span.stop - span.start, self.shape[1])
        data = np.empty(count, self.dtype)
        row: np.ndarray = np.empty(count, _index_dtype(max(shape)))
        col = np.empty_like(row)
        found = slice(0, 0)
        for scanned in spans(self.nnz, SCANNED_VALUES):
            rows = self._rows_of(scanned)
            kept = np.flatnonzero((rows >= span.start) & (rows < span.stop))
            if len(kept):
                found = slice(found.stop, found.stop + len(kept))
                data[found] = self.data[scanned][kept]
                row[found] = rows[kept] - span.start
                col[found] = self._columns_of(scanned, kept)
        return sparse.coo_array((data, (row, col)), shape).tocsr()

    def _rows_of(self, scanned: slice) -> np.ndarray:
        rows = self.row[scanned].astype(np.intp)
        if not 0 <= rows.min() <= rows.max() < self.shape[0]:
            raise ValueError(f"a row index is outside 0..{self.shape[0] - 1}.")
        return rows

    def _columns_of(self, scanned: slice, kept: np.ndarray) -> np.ndarray:
        return self.col[scanned][kept]


class ByColumns(ByCells):
    """CSC, which is COO with its column indices compressed."""

    by_columns = True

    def __init__(self, shape: Sequence[int], data: Any, indices: Any, indptr: Any) -> None:
        super().__init__(shape, data, row=indices, col=None)
        self.indptr = indptr[0 : self.shape[1] + 1].astype(np.int64)
        _check_pointers(self.indptr, self.shape[1], self.nnz)
        self.nnz = int(self.indptr[-1])

    @property
    def T(self) -> ByRows:
        return ByRows(self.shape[::-1], self.data, self.row, self.indptr)

    def _columns_of(self, scanned: slice, kept: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.indptr, scanned.start + kept, "right") - 1


COMPRESSED: dict[str, Callable[..., SparseBatches]] = {"csr": ByRows, "csc": ByColumns}


def _check_pointers(pointers: np.ndarray, lines: int, nnz: int) -> None:
    if len(pointers) != lines + 1 or (np.diff(pointers, prepend=0, append=nnz) < 0).any():
        raise ValueError("its index arrays disagree.")


def _index_dtype(largest: int) -> type:
    return np.int32 if largest <= np.iinfo(np.int32).max else np.int64
