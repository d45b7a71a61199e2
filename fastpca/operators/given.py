"""The operator of a covariance matrix that the user already has, and its deflation."""

import numpy as np

from ..accuracy import FLOAT64
from ..backends import Backend
from ..blocks import Array, to_host
from ..moments.cholesky import cholesky_factor
from .complement import Complement
from .covariance import Covariance


class GivenCovariance:
    """The matrix itself is the truth, so it has no rounding of its own to allow for."""

    precision = FLOAT64
    passes = 0

    def __init__(self, backend: Backend, matrix: Array, is_semidefinite: bool) -> None:
        self.is_semidefinite = is_semidefinite  # or it has no factor
        self._covariance = Covariance(backend, matrix, rounding=None)
        self.backend = backend
        self.costs = self._covariance.costs
        self.size = len(matrix)
        self.rank = len(matrix)

    def times(self, vectors: Array) -> Array:
        return self._covariance.times(vectors)

    def covariance(self) -> Covariance:
        return self._covariance

    def factor(self) -> Array:
        factor = cholesky_factor(to_host(self._covariance.matrix))
        square = np.pad(factor, ((0, self.size - len(factor)), (0, 0)))
        return self.backend.xp.asarray(square)

    def sum_of_squares(self, vectors: Array) -> float:
        return float((self.times(vectors) * vectors).sum())

    def cross_products(self, left: Array, right: Array) -> Array:
        return self.times(left) @ right.T

    def axes(self, vectors: Array, tol: float) -> Array:
        return vectors

    def deflated(self, head: Array) -> "DeflatedCovariance":
        return DeflatedCovariance(self, head)


class DeflatedCovariance(GivenCovariance):
    """B C B', for an orthonormal basis B of what is orthogonal to the head.

    Where C has a factor, that is projected before it is squared, as the rows of data would be.
    """

    def __init__(self, parent: GivenCovariance, head: Array) -> None:
        backend = parent.backend
        complement = Complement(backend, head)
        self.basis = complement.to_parent(backend.xp.eye(complement.size))
        if parent.is_semidefinite:
            self._factor = parent.factor() @ self.basis.T
            matrix = self._factor.T @ self._factor
        else:
            matrix = parent.times(self.basis) @ self.basis.T
        super().__init__(backend, (matrix + matrix.T) / 2, parent.is_semidefinite)

    def factor(self) -> Array:
        return self._factor

    def to_parent(self, vectors: Array) -> Array:
        return vectors @ self.basis
