"""Heavy-ball momentum for an iteration on one vector, with a weight that tunes itself."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..accuracy import Precision
from ..accuracy.rounding import Stall
from ..blocks import Array

CLEAR_OF_ROUNDING = 100  # times the products' rounding: a shorter step shows no second value

Update = Callable[[Array, Array, float], Array]  # from w, Cw and w'Cw to the next w, linearly


class Iterate(NamedTuple):
    w: Array  # one row, of unit length
    image: Array  # Cw
    value: float  # w'Cw


class Momentum:
    """Takes beta times the iterate before from each update.

    The best beta is a quarter of the square of what the update multiplies the second eigenvector
    by. Steps then go as the root of 1 / gap, not as 1 / gap. Too large a beta would never converge,
    so the second eigenvalue is estimated from below.
    """

    def __init__(self, update: Update, precision: Precision, top: float) -> None:
        self.update = update
        self.precision = precision
        self.top = top
        self.stall = Stall(precision, top)
        self.is_on = True
        self.second_value = 0.0
        self.last_step: tuple[Iterate, Array] | None = None  # from where, and to what vector

    def has_stalled(self, residual: float, largest: float) -> bool:
        """Momentum makes residuals oscillate, so it is only switched off by the first stall."""
        if not self.stall(residual, largest):
            return False
        if not self.is_on:
            return True
        self.is_on = False
        self.stall = Stall(self.precision, self.top)
        return False

    def step(self, now: Iterate, largest: float) -> Array:
        """The next w, not yet of unit length. `largest` is the operator's largest value so far."""
        following = self.update(*now)
        if self.is_on and self.last_step is not None:
            before, unscaled = self.last_step
            rounding = self.stall.rounding * math.sqrt(max(self.top, largest)) * math.sqrt(largest)
            self.second_value = max(self.second_value, _second_value(now, before, rounding))
            if self.second_value:
                root = self._second_gain(now.value) / 2  # of beta
                following = following - root * (root / dot(unscaled, now.w)) * before.w
        self.last_step = (now, following)
        return following

    def _second_gain(self, value: float) -> float:
        """What the update multiplies the second eigenvector by."""
        unit = np.ones(1)
        return float(self.update(unit, self.second_value * unit, value)[0])


def _second_value(now: Iterate, before: Iterate, rounding: float) -> float:
    """The smaller Ritz value in the plane of two iterates, or 0 if rounding hides it.

    By interlacing, it is at most the second eigenvalue.
    """
    overlap = dot(before.w, now.w)
    across = before.w - overlap * now.w
    distance = length(across)
    if distance * now.value <= CLEAR_OF_ROUNDING * rounding:
        return 0.0
    coupling = dot(across, now.image) / distance
    value = dot(across, before.image - overlap * now.image) / distance**2
    return (now.value + value) / 2 - math.hypot((now.value - value) / 2, coupling)


def dot(left: Array, right: Array) -> float:
    return float(left[0] @ right[0])


def length(row: Array) -> float:
    return math.sqrt(dot(row, row))
