"""A covariance matrix that is written out, and how much rounding it has picked up."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..backends import Array, Backend, to_host
from ..costs import Costs
from .operator import Operator

FLOAT64_SUMS = 1e-14  # relative error of a long float64 sum, which no diagonal can show


class Covariance(Operator):
    """`summed` is the diagonal as it was accumulated, summed exactly, and `error` what it missed."""

    dtype = np.float64

    def __init__(
        self, backend: Backend, matrix: Array, summed: np.ndarray, error: np.ndarray | None = None
    ) -> None:
        self.backend, self.matrix, self.size, self.summed = backend, matrix, len(matrix), summed
        self.costs = Costs(backend.speeds, 1, self.size, 8, 8).explicit()
        self.bias = self.spread = FLOAT64_SUMS
        if error is not None and error.any():
            relative = error[summed > 0] / summed[summed > 0]
            # A few diagonal entries say less about the others than many do.
            margin = 1.5 + 8 / len(relative)
            self.bias += margin * abs(relative).max()
            self.spread += margin * relative.std()

    def covariance(self) -> "Covariance":
        return self

    def times(self, vectors: Array) -> Array:
        return self.backend.matmul(self.matrix, vectors.T).T

    def fold(self, function: Callable[..., Any], merge: Callable[..., Any]) -> NoReturn:
        raise ValueError("This solver needs the data, not its covariance. Use svd_solver='auto'.")

    def triangle(self) -> Array:
        values, vectors = self.backend.eigh(self.matrix, self.size)
        return vectors * self.backend.xp.asarray(np.sqrt(values.clip(0)))[:, None]

    def noise(self, vectors: Array) -> tuple[np.ndarray, np.ndarray]:
        """The rounding to expect in each eigenvector's residual, and in its eigenvalue.

        Entry (j, k) is taken to be off by bias * |C_jk| + spread * sqrt(C_jj C_kk), with signs
        at random. Only the columns that a vector loads on count against it.
        """
        xp, loads = self.backend.xp, vectors * vectors
        reach = to_host((loads * xp.asarray(self.summed)).sum(axis=1))
        variance = self.spread**2 * self.summed.sum() * reach
        if self.bias > 100 * FLOAT64_SUMS:
            variance += self.bias**2 * to_host(
                (loads * self.backend.row_squares(self.matrix)).sum(axis=1)
            )
        return np.sqrt(variance), (self.bias + self.spread) * reach
