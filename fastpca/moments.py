"""Count, mean and scatter of rows, which can be merged in any order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .anchor import anchored, rescanned, units
from .backends import Array, Backend
from .sources import Block

UNDERFLOW = 1e-250  # squares this small have lost digits, or soon will


@dataclass
class Moments:
    """The mean is origin + offset: one float64 would round away a small spread about it.

    Sums of products are in the columns' units (value * unit), which keep them within range.
    """

    rows: int
    weight: float
    origin: np.ndarray
    offset: np.ndarray
    unit: np.ndarray
    squares: np.ndarray  # about the mean
    summed: np.ndarray  # the squares as they were accumulated, about each block's shift
    error: np.ndarray  # see `Backend.mend_diagonal`
    shifted: np.ndarray  # columns that may be shifted: all, unless they have implicit zeros
    scatter: Array | None

    @classmethod
    def of(
        cls, block: Block, backend: Backend, center: bool, dtype: Any, product: bool
    ) -> "Moments":
        """One pass over a block, multiplying in dtype. NaN and infinity raise."""
        with np.errstate(all="ignore"):
            z = anchored(block, backend, center, block.product_dtype(dtype))
            for retry in False, True:
                scatter, measured = backend.scatter(z) if product else (None, backend.moments(z))
                sums, summed = measured[:2]
                error = (
                    np.zeros((2, len(sums)))
                    if scatter is None
                    else backend.mend_diagonal(scatter, measured)
                )
                vanished = (summed < UNDERFLOW) & ((sums != 0) | (summed > 0))
                if retry or (np.isfinite(summed + error).all() and not vanished.any()):
                    break
                if np.isfinite(summed).all() and not vanished.any() and z.dtype == np.float32:
                    z = z._replace(dtype=np.float64)  # only the products overflowed
                    continue
                block.require_finite()
                z = rescanned(z, backend)
        rows, weight = z.shape[0], block.weight
        delta = sums / weight if center and weight else np.zeros_like(sums)
        if scatter is not None:
            backend.subtract_outer(scatter, weight * delta, delta)
        squares = np.maximum(summed - weight * delta**2, 0)
        shifted = z.shift != 0 if z.sparse else np.ones(len(sums), bool)
        return cls(
            rows,
            weight,
            z.shift,
            delta / z.scale,
            z.scale,
            squares,
            summed,
            error,
            shifted,
            scatter,
        )

    def gap(self, other: "Moments") -> np.ndarray:
        return (other.origin - self.origin) + (other.offset - self.offset)

    def between(self, other: "Moments") -> np.ndarray:
        """The row whose square is the scatter between the two means."""
        return self.gap(other) * np.sqrt(
            self.weight / ((self.weight + other.weight) or 1) * other.weight
        )

    def merge(self, other: "Moments", backend: Backend) -> "Moments":
        """Chan's update. It overwrites both operands."""
        if not (self.weight and other.weight):
            kept = self if self.weight else other
            kept.rows = self.rows + other.rows
            return kept
        gap = self.gap(other)
        sizes = [np.sqrt(part.summed / part.weight) / part.unit for part in (self, other)]
        unit = units(np.maximum.reduce([abs(gap), *sizes]))
        for part in self, other:
            part.convert(unit, backend)
        share = other.weight / (self.weight + other.weight)
        between = self.between(other) * unit
        self.rows += other.rows
        self.weight += other.weight
        self.offset = self.offset + share * gap
        self.squares += other.squares + between**2
        self.summed += other.summed + between**2
        self.error += other.error
        self.shifted &= other.shifted
        if self.scatter is not None:
            self.scatter += other.scatter
            backend.subtract_outer(self.scatter, -between, between)
        return self

    def convert(self, unit: np.ndarray, backend: Backend) -> None:
        if not np.count_nonzero(unit != self.unit):
            return
        ratio = np.divide(unit, self.unit, out=np.ones_like(unit), where=self.summed > 0)
        self.squares, self.summed, self.error = (
            v * ratio * ratio for v in (self.squares, self.summed, self.error)
        )
        self.unit = unit
        if self.scatter is not None:
            backend.rescale(self.scatter, ratio)
