"""How each column enters the analysis: its mean, its multiplier, and whether it varies at all."""

from typing import NamedTuple

import numpy as np

from .backends import Array, Backend
from .moments import Moments


class Columns(NamedTuple):
    """Solvers work on (x - mean) * multiplier; times `magnitude`, that is in the user's units."""

    center: bool
    mean: np.ndarray
    scale: np.ndarray | None
    multiplier: np.ndarray
    magnitude: float
    squares: np.ndarray  # each column's sum of squares, as the solvers see it
    varying: np.ndarray  # the indices of the columns that are not constant

    @classmethod
    def of(cls, moments: Moments, center: bool, scale: bool, ddof: float) -> "Columns":
        varies, unit = moments.squares > 0, moments.unit
        deviations, magnitude = None, 1.0
        if scale:
            deviations = np.where(
                varies, np.sqrt(moments.squares / (moments.weight - ddof)) / unit, 1.0
            )
            multiplier = 1 / deviations
        else:
            magnitude = (
                1 / min(unit[varies].tolist(), default=1.0) if np.count_nonzero(unit != 1) else 1.0
            )
            multiplier = np.full(len(unit), 1 / magnitude)
        ratio = varies * multiplier / unit
        mean, squares = moments.origin + moments.offset, moments.squares * ratio * ratio
        return cls(center, mean, deviations, multiplier, magnitude, squares, varies.nonzero()[0])

    def select(self, vectors: Array, backend: Backend) -> Array:
        """Drop the constant columns."""
        if len(self.varying) == len(self.mean):
            return vectors
        return vectors.take(backend.holding(vectors).xp.asarray(self.varying), axis=1)

    def expand(self, vectors: Array, backend: Backend) -> Array:
        """Put the constant columns back, as zeros."""
        if len(self.varying) == len(self.mean):
            return vectors
        expanded = backend.xp.zeros((len(self.mean), len(vectors)))
        expanded[backend.xp.asarray(self.varying)] = vectors.T
        return expanded.T
