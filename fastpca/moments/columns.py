"""How each column enters the analysis: its mean, its multiplier, and whether it varies at all."""

from typing import NamedTuple

import numpy as np

from ..backends import Backend
from ..blocks import Array
from .moments import Moments


class Columns(NamedTuple):
    """Solvers work on (x - mean) * multiplier. Times `magnitude`, that is in the user's units."""

    center: bool
    mean: np.ndarray
    scale: np.ndarray | None  # what the user asked the columns to be divided by
    multiplier: np.ndarray
    magnitude: float
    squares: np.ndarray  # each column's sum of squares, as the solvers see it
    varying: np.ndarray  # the indices of the columns that are not constant

    @classmethod
    def of(cls, moments: Moments, center: bool, scale: bool, ddof: float) -> "Columns":
        return cls.of_squares(
            mean=moments.origin + moments.offset,
            squares=moments.squares,
            unit=moments.unit,
            divisor=moments.weight - ddof,
            center=center,
            scale=scale,
        )

    @classmethod
    def of_squares(
        cls,
        mean: np.ndarray,
        squares: np.ndarray,
        unit: np.ndarray,
        divisor: float,
        center: bool,
        scale: bool,
    ) -> "Columns":
        """From the sums of ((x - mean) * unit) ** 2, and what makes variances of them."""
        varies = squares > 0
        deviations = None
        magnitude = 1.0
        if scale:
            deviations = np.where(varies, np.sqrt(squares / divisor) / unit, 1.0)
            multiplier = 1 / deviations
        else:
            if np.count_nonzero(unit != 1) and varies.any():
                magnitude = 1 / float(unit[varies].min())  # that of the largest column
            multiplier = np.full(len(unit), 1 / magnitude)
        ratio = np.where(varies, multiplier, 0.0) / unit
        return cls(
            center=center,
            mean=mean,
            scale=deviations,
            multiplier=multiplier,
            magnitude=magnitude,
            squares=squares * ratio * ratio,
            varying=varies.nonzero()[0],
        )

    @property
    def total(self) -> float:
        return self.squares.sum()

    def select(self, vectors: Array, backend: Backend) -> Array:
        """Drop the constant columns."""
        if len(self.varying) == len(self.mean):
            return vectors
        return vectors.take(backend.holding(vectors).xp.asarray(self.varying), axis=1)

    def select_square(self, matrix: Array, backend: Backend) -> Array:
        """Drop the constant columns, and their rows."""
        if len(self.varying) == len(self.mean):
            return matrix
        varying = backend.holding(matrix).xp.asarray(self.varying)
        return matrix.take(varying, axis=1).take(varying, axis=0)

    def expand(self, vectors: Array, backend: Backend) -> Array:
        """Put the constant columns back, as zeros."""
        if len(self.varying) == len(self.mean):
            return vectors
        expanded = backend.xp.zeros((len(self.mean), len(vectors)))
        expanded[backend.xp.asarray(self.varying)] = vectors.T
        return expanded.T
