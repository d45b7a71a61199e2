"""The operator on the rows of wide data, which are fewer than its columns."""

from collections.abc import Callable
from functools import partial
from operator import iadd
from typing import TypeVar

import numpy as np

from ..accuracy.rounding import ScatterRounding, allowed_cosine
from ..blocks import Array, on_device
from ..moments import CentredRows
from ..moments.measure import Sums
from .axes import MANY_AXES, orthonormalised
from .covariance import Covariance
from .data import Data
from .rows import RowOperator

T = TypeVar("T")


class Transposed(RowOperator):
    """AA', for data that is in memory as one block.

    Taking the rows' mean out of a vector does the centring that the shift left undone. `roots` are
    those of the rows' weights.
    """

    def __init__(self, data: Data, roots: np.ndarray | None) -> None:
        super().__init__(data.backend, data.costs.T, data.moments.rows, data.precision)
        self.data = data
        self.rank = data.rank
        roots = np.ones(self.size) if roots is None else roots
        self.mean_direction = roots / np.linalg.norm(roots) if data.columns.center else 0 * roots

    @property
    def passes(self) -> int:
        return self.data.passes

    def fold(self, function: Callable[[CentredRows], T], merge: Callable[[T, T], T]) -> T:
        return self.data.on_all_rows(lambda rows: function(rows.T))

    def _centre(self, vectors: Array) -> Array:
        """In place."""
        direction = self.backend.holding(vectors).xp.asarray(self.mean_direction)
        self.backend.subtract_outer(vectors, vectors @ direction, direction)
        return vectors

    def times(self, vectors: Array) -> Array:
        if not self.data.fused:
            return super().times(vectors)
        v = self._centre(vectors.copy()).T
        return self._centre(self.fold(lambda rows: rows.backend.times(rows.z, v), iadd).T)

    def sums(self) -> Sums:
        """With the Gram matrix, before it is centred."""
        return self.fold(self._sums, added)

    def _sums(self, rows: CentredRows) -> Sums:
        return Sums.of(self.precision.for_scatter(rows.z), rows.backend, scatter=True)

    def _write_covariance(self) -> Covariance:
        sums = self.sums()
        matrix = sums.scatter
        assert matrix is not None
        with self.backend.interleaved():
            self._centre(matrix)
            self._centre(matrix.T)
        # Centring spreads every row's rounding over the others.
        summed = np.maximum(sums.squares, sums.squares.mean() / self.size)
        return Covariance(self.backend, matrix, ScatterRounding(summed, sums.error))

    def _images(self, vectors: Array, dtype: type) -> Array:
        """vectors @ A, for centred vectors."""
        return self.fold(partial(images_of, vectors, dtype), iadd)

    def axes(self, vectors: Array, tol: float) -> Array:
        """Many on the host are no more precise than their products, so as to take less memory."""
        vectors = self.backend.xp.asarray(vectors)  # a small Gram matrix's were found on the host
        is_compact = len(vectors) > MANY_AXES and not on_device(vectors)
        dtype = self.precision.dtype if is_compact else np.float64
        with self.backend.interleaved():
            vectors = self._centre(vectors / np.sqrt(self.data.columns.total))  # within float32
            images = self.data.from_columns(self._images(vectors, dtype))
            return orthonormalised(self.backend, images, allowed_cosine(dtype, tol))


def images_of(vectors: Array, dtype: type, rows: CentredRows) -> Array:
    """`rows.project(vectors)`, for vectors that are orthogonal to what the shift left undone."""
    images = rows.backend.project(rows.z, vectors.T, np.zeros(len(vectors)), dtype)
    return rows.backend.xp.asarray(images).T


def added(first: Sums, second: Sums) -> Sums:
    """Those of two blocks of columns together. It overwrites the first."""
    return Sums(*map(iadd, first, second))
