"""A covariance matrix that is too coarse for float64, and the correction of its eigenpairs.

One exact product with the eigenvectors measures their residuals. The coarse matrix is then good
enough to solve for the small change that removes them, because its error is only multiplied by that
change. The exact product costs 4k / d of an exact covariance.
"""

from collections.abc import Callable

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.rounding import CORRECTED_RESIDUAL, from_residuals
from .covariance import Covariance

MOST_PASSES = 2  # the second is for a last value that is close to the next
MOST_STEPS = 60  # of conjugate gradients, which need about the root of 1 / that relative gap
SOLVED_SHARE = 0.1  # of the residual that is aimed at


class CorrectedCovariance(Covariance):
    """On the host. `exact_times` multiplies vectors by the true matrix, in a pass over the data."""

    def __init__(self, coarse: Covariance, exact_times: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__(coarse.backend, coarse.matrix, coarse.rounding)
        self.exact_times = exact_times

    def with_rounding(self, spectrum: Spectrum) -> Spectrum:
        """Its eigenpairs corrected, with what is left of its rounding counted against them."""
        best = super().with_rounding(spectrum)
        for _ in range(MOST_PASSES):
            if _worst(best) <= CORRECTED_RESIDUAL:
                break
            with self.backend.interleaved():
                corrected = self._corrected(best.vectors)
            if not _worst(corrected) < _worst(best):
                break
            best = corrected._replace(iterations=spectrum.iterations, exhausted=spectrum.exhausted)
        return best

    def _corrected(self, vectors: np.ndarray) -> Spectrum:
        values, vectors, images = _rayleigh_ritz(vectors, self.exact_times(vectors))
        change = self._solve_for_change(values, vectors, images - values[:, None] * vectors)
        changed = self.times(change)
        changed += (change @ images.T - changed @ vectors.T) @ vectors  # exact there, by symmetry
        values, corrected, images = _rayleigh_ritz(vectors + change, images + changed)
        residuals = np.linalg.norm(images - values[:, None] * corrected, axis=1)
        # Only each vector's part outside the first ones has an image that is not exact.
        inexact = corrected - corrected @ vectors.T @ vectors
        hidden, _ = self.rounding_along(values * _row_dots(inexact, inexact), inexact)
        found = from_residuals(values, corrected, residuals, self.precision)
        return found._replace(hidden=hidden, errors=found.errors + hidden)

    def _solve_for_change(
        self, values: np.ndarray, vectors: np.ndarray, residuals: np.ndarray
    ) -> np.ndarray:
        """change @ (value - matrix) = residual, by conjugate gradients.

        That system is positive definite on what is orthogonal to the vectors.
        """
        change = np.zeros_like(vectors)
        goal = (SOLVED_SHARE * CORRECTED_RESIDUAL * values) ** 2
        residuals = residuals.copy()
        directions = residuals.copy()
        squares = _row_dots(residuals, residuals)
        unsolved = np.flatnonzero(squares > goal)
        for _ in range(MOST_STEPS):
            if not len(unsolved):
                break
            direction = directions[unsolved]
            image = values[unsolved, None] * direction - self.times(direction)
            image -= image @ vectors.T @ vectors
            curvature = _row_dots(direction, image)
            before = squares[unsolved]
            step = np.divide(before, curvature, out=np.zeros_like(before), where=curvature > 0)
            change[unsolved] += step[:, None] * direction
            residual = residuals[unsolved] - step[:, None] * image
            after = _row_dots(residual, residual)
            residuals[unsolved] = residual
            directions[unsolved] = residual + (after / before)[:, None] * direction
            squares[unsolved] = after
            unsolved = unsolved[(after > goal[unsolved]) & (curvature > 0)]
        return change


def _row_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)


def _worst(spectrum: Spectrum) -> float:
    """The largest relative residual."""
    with np.errstate(all="ignore"):  # a value may be 0
        return float(np.max((spectrum.residuals + spectrum.hidden) / spectrum.values))


def _rayleigh_ritz(basis: np.ndarray, images: np.ndarray) -> tuple[np.ndarray, ...]:
    """The best values within a nearly orthonormal basis, and their vectors and images."""
    orthonormalise = np.linalg.inv(np.linalg.cholesky(basis @ basis.T))
    projection = orthonormalise @ (basis @ images.T) @ orthonormalise.T
    values, coordinates = np.linalg.eigh((projection + projection.T) / 2)
    combinations = coordinates.T[::-1] @ orthonormalise
    return values[::-1].copy(), combinations @ basis, combinations @ images
