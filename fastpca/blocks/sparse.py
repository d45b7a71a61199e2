"""A block whose values are canonical CSR: sorted indices and no duplicates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from .._utils.spans import spans
from .arrays import Array, Sparse, to_host
from .block import CHECKED_CELLS, Block
from .dense import DenseBlock
from .dtypes import difference


class SparseBlock(Block):
    sparse = True

    @property
    def stored(self) -> Array:
        return self.values.data

    @property
    def density(self) -> float:
        n, d = self.shape
        return self.values.nnz / (n * d)

    def dense(self) -> DenseBlock:
        return DenseBlock(**vars(self) | {"values": self.values.toarray()})

    def copied(self) -> Self:
        return replace(self, values=self.values.copy())

    def with_stored(self, stored: Array) -> Self:
        """Floats in the same cells."""
        x = self.values
        return self.with_floats(type(x)((stored, x.indices, x.indptr), x.shape))

    def with_columns(self, indices: Sequence[int]) -> Self:
        values = self.values[:, list(indices)].sorted_indices()
        return self._of_columns(values, indices)

    def _transposed_values(self) -> Sparse:
        return self.values.T.tocsr()

    def minus(self, shift: np.ndarray) -> Self:
        """On the host. The columns that are shifted become full."""
        from scipy.sparse import csr_array

        x = to_host(self.values)
        stored = csr_array((difference(x.data, shift[x.indices]), x.indices, x.indptr), x.shape)
        moved = np.flatnonzero(shift)
        is_stored = csr_array((np.ones(x.nnz, bool), x.indices, x.indptr), x.shape)
        rows, places = np.nonzero(~is_stored[:, moved].toarray())
        zeros = csr_array((-shift[moved[places]], (rows, moved[places])), x.shape)
        both = stored + zeros
        for column, cells in self.remainders.items():
            rows = np.flatnonzero(cells)
            both += csr_array((cells[rows], (rows, np.full(len(rows), column))), x.shape)
        indices = both.indices.astype(x.indices.dtype, copy=False)  # or kernels compile again
        indptr = both.indptr.astype(x.indptr.dtype, copy=False)
        return replace(self, values=csr_array((both.data, indices, indptr), x.shape), remainders={})

    def rows_with_gaps(self) -> np.ndarray:
        cells = to_host(self.xp.flatnonzero(self.xp.isnan(self.stored)))
        rows = np.searchsorted(to_host(self.values.indptr), cells, side="right") - 1
        return np.bincount(rows, minlength=len(self)) > 0

    def full_columns(self) -> np.ndarray:
        """For each column, whether it has no implicit zeros."""
        n, d = self.shape
        counts = np.zeros(d, int)
        for span in spans(self.values.nnz, CHECKED_CELLS):
            counts += np.bincount(to_host(self.values.indices[span]), minlength=d)
        return counts == n

    def lacks_values(self, columns: np.ndarray) -> bool:
        return bool(columns.any()) and not self.full_columns()[columns].all()

    def _parts_to_check(self) -> Iterator[Self]:
        if not np.isfinite(self.stored).all():  # slicing rows would copy them
            yield from super()._parts_to_check()
