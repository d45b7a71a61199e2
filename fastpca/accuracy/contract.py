"""The contract of docs/accuracy.md, and whether a spectrum meets it."""

import math
from typing import NamedTuple

import numpy as np

from .spectrum import Spectrum

RESOLUTION = 1e-14  # of the largest singular value: float64 cannot place another more closely
AIM = 0.3  # iterations stop at this share of the allowed error, leaving the rest for rounding
NEAR_TIE = 10  # loadings within this many `tol` of the largest count as tied for the sign rule


def allowance(values: np.ndarray, tol: float, floor: float, top: float) -> np.ndarray:
    """Half the error in eigenvalues that moves their roots by tol * root + floor * sqrt(top)."""
    values = np.maximum(values, 0)
    return tol * values + floor * math.sqrt(top) * np.sqrt(values) + floor**2 * top


def residual_goal(values: np.ndarray, tol: float, top: float) -> np.ndarray:
    """The residuals at which an iteration may stop."""
    return AIM * allowance(values, tol, RESOLUTION, max(top, values[0], 0))


class Contract(NamedTuple):
    """In its methods, `top` is the largest eigenvalue if that has been deflated away."""

    dtype: np.dtype  # of the result
    tol: float
    floor: float
    default_tol: float

    @classmethod
    def of(cls, dtype: np.dtype, tol: float | None) -> "Contract":
        default_tol, floor = (1e-4, 1e-6) if dtype == np.float32 else (1e-6, 1e-13)
        return cls(dtype, default_tol if tol is None else tol, floor, default_tol)

    @property
    def near_tie(self) -> float:
        return NEAR_TIE * self.default_tol

    def holds(self, spectrum: Spectrum, top: float = 0.0) -> np.ndarray:
        """For each eigenpair, whether its value and its residual are within the contract."""
        return self._within(spectrum, top, self.tol, value_floor=self.floor)

    def resolves(self, spectrum: Spectrum, top: float = 0.0) -> np.ndarray:
        """Whether it also holds without the floor, as far as float64 can tell.

        Whitening and the rank need that: they depend on small values' own digits.
        """
        tol = max(self.tol, self.default_tol)
        resolved = self._within(spectrum, top, tol, value_floor=RESOLUTION)
        return resolved if tol == self.tol else resolved & self.holds(spectrum, top)

    def _within(self, spectrum: Spectrum, top: float, tol: float, value_floor: float) -> np.ndarray:
        values = spectrum.values
        top = max(top, values[0])
        good_axis = spectrum.residuals + spectrum.hidden <= tol * values + self.floor * top
        good_value = spectrum.errors <= 2 * allowance(values, tol, value_floor, top)
        return good_axis & good_value
