"""A float32 copy of a covariance matrix, which is quicker to multiply or diagonalise."""

import numpy as np

from ..accuracy.ladder import FLOAT32
from ..backends import Costs
from .covariance import Covariance


class RoundedCovariance:
    """unit * matrix, where `matrix` is float32 and on the host."""

    precision = FLOAT32

    def __init__(self, covariance: Covariance) -> None:
        self.backend = covariance.backend
        self.size = covariance.size
        self.costs = Costs.of_covariance(self.backend.speeds, self.size, value_bytes=4)
        self.unit = covariance.matrix.diagonal().max()  # no entry is larger
        self.matrix = np.empty((self.size, self.size), np.float32)
        np.multiply(covariance.matrix, 1 / self.unit, out=self.matrix, casting="same_kind")

    def times(self, vectors: np.ndarray) -> np.ndarray:
        images = self.backend.matmul(self.matrix, vectors.T.astype(np.float32)).T
        return np.multiply(images, self.unit, dtype=np.float64)
