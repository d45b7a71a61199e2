"""The operator on the rows of wide data, which are fewer than its columns."""

from collections.abc import Callable
from contextlib import nullcontext
from operator import iadd
from typing import TypeVar

import numpy as np

from ..accuracy.rounding import ScatterRounding
from ..blocks import Array, to_host
from ..moments import CentredRows
from ..moments.measure import Sums
from .covariance import Covariance
from .data import Data
from .rows import RowOperator

T = TypeVar("T")
FEW_AXES = 32  # BLAS gains less from threads on so few than their spinning afterwards costs
NEARLY_ORTHOGONAL = 1.5  # cosines that sum to less make one round of Cholesky QR exact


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

    def _images(self, vectors: Array) -> Array:
        """vectors @ A."""
        return self.fold(lambda rows: rows.project(vectors), iadd)

    def axes(self, vectors: Array) -> Array:
        with self.backend.interleaved() if len(vectors) <= FEW_AXES else nullcontext():
            return self._axes(vectors)

    def _axes(self, vectors: Array) -> Array:
        """Each is made orthogonal to those before it, which is where A' has magnified its error."""
        xp = self.backend.xp
        vectors = xp.asarray(vectors)  # those of a small Gram matrix were found on the host
        images = self.data.from_columns(self._images(vectors))
        gram = to_host(images @ images.T)
        norms = np.sqrt(gram.diagonal())
        if norms.all():
            cosines = gram / norms / norms[:, None]
            if abs(cosines).sum(axis=0).max() < NEARLY_ORTHOGONAL:
                return xp.asarray(np.linalg.inv(np.linalg.cholesky(cosines)) / norms) @ images
        orthonormal, _ = xp.linalg.qr(images.T)
        return orthonormal.T


def added(first: Sums, second: Sums) -> Sums:
    """Those of two blocks of columns together. It overwrites the first."""
    return Sums(*map(iadd, first, second))
