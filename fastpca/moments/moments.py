"""Count, mean and scatter of rows, which can be merged in any order."""

from dataclasses import dataclass, replace

import numpy as np

from ..backends import Backend
from ..blocks import Array, Block
from .shift import units


def kish_size(block: Block) -> float:
    """How many rows of equal weight would give as accurate a mean: (sum w) ** 2 / sum w ** 2."""
    if block.roots is None:
        return len(block)
    if not block.roots.any():
        return 0
    weights = (block.roots / block.roots.max()) ** 2
    return float(weights.sum() ** 2 / np.sum(weights**2))


@dataclass(frozen=True, kw_only=True, eq=False)
class Moments:
    """The mean is origin + origin_low + offset: one float64 would round away a small spread.

    Sums of products are of each value times its column's unit, which keeps them within range.
    """

    rows: int
    weight: float
    observations: float  # see `Block.observations`
    effective_rows: float  # see `kish_size`
    origin: np.ndarray
    origin_low: np.ndarray  # the last digits of an origin that float64 cannot hold, or 0
    offset: np.ndarray
    unit: np.ndarray
    squares: np.ndarray  # about the mean
    summed: np.ndarray  # the squares as they were accumulated, about each block's shift
    error: np.ndarray  # see `accuracy.rounding.diagonal_errors`
    rounding: np.ndarray  # the standard deviation that storage may have added, in the data's units
    steps: np.ndarray  # a distance between two values, where the squares may not show it
    shifted: np.ndarray  # columns that may be shifted: all, unless they have implicit zeros
    scatter: Array | None

    def mean_beyond(self, shift: np.ndarray | float) -> np.ndarray:
        return ((self.origin - shift) + self.origin_low) + self.offset

    def offset_squares(self) -> np.ndarray:
        """What the offset adds to the squares about the origin."""
        return self.weight * ((self.origin_low + self.offset) * self.unit) ** 2

    def gap(self, other: "Moments") -> np.ndarray:
        """From this mean to the other."""
        origins = (other.origin - self.origin) + (other.origin_low - self.origin_low)
        return origins + (other.offset - self.offset)

    def between(self, other: "Moments") -> np.ndarray:
        """The row whose square is the scatter between the two means."""
        share = self.weight / ((self.weight + other.weight) or 1)
        return self.gap(other) * np.sqrt(share * other.weight)

    def merged(self, other: "Moments", backend: Backend) -> "Moments":
        """Those of both sets of rows, by Chan's update. It overwrites both scatter matrices."""
        rows = self.rows + other.rows
        if not (self.weight and other.weight):
            return replace(self if self.weight else other, rows=rows)
        gap = self.gap(other)
        weight = self.weight + other.weight
        # A light part's origin may be far from the mean.
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        unit = units(np.maximum.reduce([abs(gap), self._spread(), other._spread()]))
        first = self.in_units(unit, backend)
        second = other.in_units(unit, backend)
        between = self.between(other) * unit
        scatter = first.scatter
        if scatter is not None and second.scatter is not None:
            scatter += second.scatter
            backend.subtract_outer(scatter, -between, between)
        return Moments(
            rows=rows,
            weight=weight,
            observations=self.observations + other.observations,
            effective_rows=1 / (self._concentration(weight) + other._concentration(weight)),
            origin=heavy.origin,
            origin_low=heavy.origin_low,
            offset=heavy.offset + light.weight / weight * heavy.gap(light),
            unit=unit,
            squares=first.squares + (second.squares + between**2),
            summed=first.summed + (second.summed + between**2),
            error=first.error + second.error,
            rounding=np.hypot(
                np.sqrt(self.weight / weight) * self.rounding,
                np.sqrt(other.weight / weight) * other.rounding,
            ),
            steps=np.maximum.reduce([abs(gap), self.steps, other.steps]),
            shifted=self.shifted & other.shifted,
            scatter=scatter,
        )

    def _concentration(self, total_weight: float) -> float:
        """The sum of each row's squared share of a total. Squared weights could underflow."""
        return (self.weight / total_weight) ** 2 / self.effective_rows

    def _spread(self) -> np.ndarray:
        return np.sqrt(self.summed / self.weight) / self.unit

    def in_units(self, unit: np.ndarray, backend: Backend) -> "Moments":
        """The same in other units. It overwrites the scatter matrix."""
        if not np.count_nonzero(unit != self.unit):
            return self
        ratio = np.divide(unit, self.unit, out=np.ones_like(unit), where=self.summed > 0)
        if self.scatter is not None:
            backend.rescale(self.scatter, ratio)
        return replace(
            self,
            unit=unit,
            squares=self.squares * ratio * ratio,  # one factor at a time, or it may overflow
            summed=self.summed * ratio * ratio,
            error=self.error * ratio * ratio,
        )
