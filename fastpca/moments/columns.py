"""How each column enters the analysis: its mean, its multiplier, and whether it varies at all."""

from typing import NamedTuple

import numpy as np

from ..accuracy.rounding import NEGLIGIBLE_SHIFT
from ..accuracy.storage import is_constant
from ..backends import Backend
from ..blocks import Array
from .moments import Moments
from .scaling import Scaling, divisors_for, follows_deviations

SAFE_EXPONENT = 40  # float32 can square, and float64 square twice, norms within 2 ** 40 of 1
LARGEST_EXPONENT = 1000


class Columns(NamedTuple):
    """Solvers work on (x - mean) * multiplier. Times `magnitude`, that is in the user's units."""

    center: bool
    mean: np.ndarray
    scale: np.ndarray | None  # what the user asked the columns to be divided by
    multiplier: np.ndarray
    magnitude: float
    squares: np.ndarray  # each column's sum of squares, as the solvers see it
    total: float  # of the squares
    varying: np.ndarray  # the indices of the columns that are not constant
    mean_remainder: np.ndarray | None = None  # what float64 cannot hold of the mean, if it matters

    @classmethod
    def of(cls, moments: Moments, center: bool, scale: Scaling, ddof: float) -> "Columns":
        mean = moments.mean_beyond(0)
        squares = moments.squares
        deviations = np.sqrt(squares / moments.weight) / moments.unit
        if follows_deviations(scale):  # which would make much of a column that is only rounding
            squares = np.where(is_constant(deviations, moments.steps, moments.rounding), 0, squares)
        columns = cls.of_squares(mean, squares, moments.unit, moments.weight - ddof, center, scale)
        remainder = moments.mean_beyond(mean)
        if np.count_nonzero(abs(remainder) > NEGLIGIBLE_SHIFT * deviations):
            return columns._replace(mean_remainder=remainder)
        return columns

    @classmethod
    def of_squares(
        cls,
        mean: np.ndarray,
        squares: np.ndarray,
        unit: np.ndarray,
        divisor: float,
        center: bool,
        scale: Scaling,
    ) -> "Columns":
        """From the sums of ((x - mean) * unit) ** 2, and what makes variances of them."""
        varies = squares > 0
        divisors = None
        if scale:
            divisors = divisors_for(scale, mean, np.sqrt(squares / divisor) / unit)
            magnitude = 1.0 if scale is True else _magnitude(squares, unit * divisors)
            multiplier = 1 / (divisors * magnitude)
        else:
            magnitude = _magnitude(squares, unit)
            multiplier = np.full(len(unit), 1 / magnitude)
        ratio = np.where(varies, multiplier, 0.0) / unit
        squares = squares * ratio * ratio
        return cls(
            center=center,
            mean=mean,
            scale=divisors,
            multiplier=multiplier,
            magnitude=magnitude,
            squares=squares,
            total=squares.sum(),
            varying=varies.nonzero()[0],
        )

    def select(self, vectors: Array, backend: Backend) -> Array:
        """Drop the constant columns."""
        if len(self.varying) == len(self.mean):
            return vectors
        varying = backend.holding(vectors).xp.asarray(self.varying)
        if vectors.flags.f_contiguous:  # `take` would first copy it to row-major order
            return vectors.T.take(varying, axis=0).T
        return vectors.take(varying, axis=1)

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
        expanded = backend.xp.zeros((len(self.mean), len(vectors)), vectors.dtype)
        expanded[backend.xp.asarray(self.varying)] = vectors.T
        return expanded.T


def _magnitude(squares: np.ndarray, unit: np.ndarray) -> float:
    """A power of two near the largest column's norm if that is extreme, and else 1."""
    varies = squares > 0
    if not varies.any():
        return 1.0
    exponent = (np.log2(squares[varies]) / 2 - np.log2(unit[varies])).max()
    if abs(exponent) <= SAFE_EXPONENT:
        return 1.0
    return 2.0 ** int(np.clip(exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT))
