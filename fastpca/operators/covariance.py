"""A covariance matrix that is written out, and how much rounding it has picked up."""

import numpy as np

from ..accuracy import FLOAT64, Spectrum
from ..accuracy.rounding import ScatterRounding
from ..backends import Backend, Costs
from ..blocks import Array


class Covariance:
    """A'A as a float64 matrix. With no `rounding`, the matrix itself is the truth."""

    precision = FLOAT64

    def __init__(self, backend: Backend, matrix: Array, rounding: ScatterRounding | None) -> None:
        self.backend = backend.holding(matrix)
        self.matrix = matrix
        self.rounding = rounding
        self.size = len(matrix)
        self.costs = Costs.of_covariance(self.backend.speeds, self.size)

    def times(self, vectors: Array) -> Array:
        return self.backend.matmul(self.matrix, vectors.T).T

    def with_rounding(self, spectrum: Spectrum) -> Spectrum:
        """Its eigenpairs, with the matrix's own rounding counted against them."""
        hidden, errors = self.rounding_along(spectrum.values, spectrum.vectors)
        return spectrum._replace(hidden=hidden, errors=spectrum.errors + errors)

    def rounding_along(self, values: np.ndarray, vectors: Array) -> tuple[np.ndarray, np.ndarray]:
        """The rounding to expect in each eigenvector's residual, and in its eigenvalue."""
        if self.rounding is None:
            return np.zeros(len(vectors)), np.zeros(len(vectors))
        return self.rounding.along(values, vectors, self.matrix, self.backend)
