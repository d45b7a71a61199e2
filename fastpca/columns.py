"""How each column enters the analysis: its mean, its multiplier, and whether it varies at all."""

from dataclasses import dataclass

import numpy as np

from .backends import Array, Backend
from .moments import Moments


@dataclass(frozen=True)
class Columns:
    """Solvers work on (x - mean) * multiplier; times `magnitude`, that is in the user's units."""

    center: bool
    mean: np.ndarray
    scale: np.ndarray | None
    multiplier: np.ndarray
    magnitude: float
    squares: np.ndarray  # each column's sum of squares, as the solvers see it
    varying: np.ndarray

    @classmethod
    def of(cls, moments: Moments, center: bool, scale: bool, ddof: float) -> "Columns":
        varying, unit = moments.squares > 0, moments.unit
        deviations, magnitude = None, 1.0
        if scale:
            deviations = np.where(
                varying, np.sqrt(moments.squares / (moments.weight - ddof)) / unit, 1.0
            )
            multiplier = 1 / deviations
        else:
            magnitude = 1 / unit[varying].min() if varying.any() else 1.0
            multiplier = np.full(len(unit), 1 / magnitude)
        ratio = np.divide(multiplier, unit, out=np.zeros_like(unit), where=varying)
        mean = moments.origin + moments.offset
        return cls(
            center,
            mean,
            deviations,
            multiplier,
            magnitude,
            moments.squares * ratio * ratio,
            varying,
        )

    def select(self, vectors: Array, backend: Backend) -> Array:
        """Drop the constant columns."""
        return (
            vectors
            if self.varying.all()
            else vectors[:, backend.xp.asarray(np.flatnonzero(self.varying))]
        )

    def expand(self, vectors: Array, backend: Backend) -> Array:
        """Put the constant columns back, as zeros."""
        if self.varying.all():
            return vectors
        expanded = backend.xp.zeros((len(vectors), len(self.varying)))
        expanded[:, backend.xp.asarray(np.flatnonzero(self.varying))] = vectors
        return expanded
