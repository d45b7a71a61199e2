"""The operator on the rows of wide data, which are fewer than its columns."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..backends import Array, to_host
from .covariance import Covariance
from .data import Data
from .operator import Operator, Piece

T = TypeVar("T")


class Transposed(Operator):
    """AA'. Taking the rows' mean out of a vector does the centring that the shift left undone."""

    def __init__(self, data: Data) -> None:
        self.data, self.backend, self.dtype, self.costs = (
            data,
            data.backend,
            data.dtype,
            data.costs.T,
        )
        self.size, roots = data.moments.rows, data.source.whole().block.roots
        roots = np.ones(self.size) if roots is None else roots
        self.level = self.backend.xp.asarray(roots / np.linalg.norm(roots) * data.columns.center)

    def fold(self, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        return self.data.fold(lambda piece: function(piece.T), merge)

    def _centre(self, vectors: Array) -> Array:
        self.backend.subtract_outer(vectors, vectors @ self.level, self.level)
        return vectors

    def times(self, vectors: Array) -> Array:
        if not self.data.fused:
            return super().times(vectors)
        v = self._centre(vectors.copy()).T
        return self._centre(self.fold(lambda piece: piece.backend.times(piece.z, v), np.add).T)

    def _write(self) -> Covariance:
        matrix, moments = self.fold(lambda piece: piece.backend.scatter(piece.z), max)
        summed, error = moments[1], self.backend.mend_diagonal(matrix, moments)
        matrix = self._centre(self._centre(self.backend.xp.asarray(matrix)).T).T
        # Centring spreads every row's rounding over the others.
        return Covariance(
            self.backend, matrix, np.maximum(summed, summed.mean() / self.size), error
        )

    def axes(self, vectors: Array) -> Array:
        """The principal axes that go with eigenvectors of AA', largest first.

        Each is made orthogonal to those before it, which is where A' has magnified its error.
        """
        xp = self.backend.xp
        images = self.data.lower(self.fold(lambda piece: piece.project(vectors), np.add))
        gram = to_host(images @ images.T)
        norms = np.sqrt(gram.diagonal())
        if norms.all():
            cosines = gram / norms / norms[:, None]
            if abs(cosines).sum(axis=0).max() < 1.5:  # so one round of Cholesky QR is exact
                return xp.asarray(np.linalg.inv(np.linalg.cholesky(cosines)) / norms) @ images
        return xp.linalg.qr(images.T)[0].T
