"""A covariance matrix that is written out, and how much rounding it has picked up."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..backends import Array, Backend, to_host
from ..costs import Costs
from .operator import Operator

FLOAT64_SUMS = 1e-14  # relative error of a long float64 sum, which no diagonal can show


class Covariance(Operator):
    """`summed` is the diagonal before centring, and `error` is from `Backend.mend_diagonal`."""

    dtype = np.float64

    def __init__(
        self, backend: Backend, matrix: Array, summed: np.ndarray, error: np.ndarray | None = None
    ) -> None:
        backend = backend.holding(matrix)
        self.backend, self.matrix, self.size, self.summed = backend, matrix, len(matrix), summed
        self.costs = Costs(backend.speeds, 1, self.size, 8, 8).explicit()
        self.error = error

    def _write(self) -> "Covariance":
        return self

    covariance = _write  # keeping itself would be a cycle, and the matrix would linger

    def times(self, vectors: Array) -> Array:
        return self.backend.matmul(self.matrix, vectors.T).T

    def fold(self, function: Callable[..., Any], merge: Callable[..., Any]) -> NoReturn:
        raise ValueError("This solver needs the data, not its covariance. Use svd_solver='auto'.")

    def triangle(self) -> Array:
        values, vectors = self.backend.eigh(self.matrix, self.size)
        return vectors * self.backend.xp.asarray(np.sqrt(values.clip(0)))[:, None]

    def noise(self, vectors: Array) -> tuple[np.ndarray, np.ndarray]:
        """The rounding to expect in each eigenvector's residual, and in its eigenvalue.

        Off the diagonal, C_jk is off by bias * |C_jk| + spread * sqrt(C_jj C_kk), with signs at
        random. The diagonal showed both. Only the columns that a vector loads on
        count against it, so a column in small units is not drowned by the others.
        """
        summed, total = self.summed, self.summed.sum()
        in_residual, in_value = FLOAT64_SUMS**2 * total * summed, 2 * FLOAT64_SUMS * summed
        if self.error is not None and (abs(self.error) > FLOAT64_SUMS * summed).any():
            margin = 2 + 8 * np.sum((summed / total) ** 2)  # few columns say less than many
            relative = np.divide(
                abs(self.error), summed, out=np.zeros_like(self.error), where=summed > 0
            )
            typical = np.sqrt(np.sum(relative**2 * summed, axis=1, keepdims=True) / total)
            bias, spread = margin * np.maximum(relative, typical)
            others = (
                to_host(self.backend.row_squares(self.matrix))
                - self.backend.diagonal(self.matrix) ** 2
            )
            in_residual += bias**2 * others.clip(0) + spread**2 * total * summed
            in_value += (bias + spread) * summed
        parts = to_host(
            (vectors * vectors) @ self.backend.xp.asarray(np.array([in_residual, in_value]).T)
        )
        return np.sqrt(parts[:, 0]), parts[:, 1]
