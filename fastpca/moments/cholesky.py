"""Cholesky factors of a scatter matrix. It is scaled first, so its columns' units do not matter."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from ..accuracy.rounding import FLOAT64_SUMS
from ..backends.blas import blas_threads

UNTHREADED_SIZES = range(64, 1500)  # smaller matrices start no threads, and larger ones repay them


def cholesky_factor(scatter: np.ndarray) -> np.ndarray:
    """R with R'R = scatter, by pivoted Cholesky, which stops at the rank.

    A pivot within the rounding of its column's squares would magnify the other entries' rounding.
    """
    from scipy.linalg.lapack import dpstrf

    scaled, norms = _scaled(scatter, scatter.diagonal())
    with _threads_for(scaled):
        factor, pivots, rank, _ = dpstrf(scaled.T, tol=FLOAT64_SUMS, overwrite_a=True)
    return np.triu(factor[:rank]).take(np.argsort(pivots), axis=1) * norms


def eigenvalues_exceed(least: float, scatter: np.ndarray, squares: np.ndarray) -> bool:
    """Whether all do, once the columns are scaled by their squares. Empty ones do not count."""
    from scipy.linalg.lapack import dpotrf

    scaled, _ = _scaled(scatter, squares)
    scaled.flat[:: len(scaled) + 1] += np.where(squares > 0, -least, 1)
    with _threads_for(scaled):
        _, failed = dpotrf(scaled.T, clean=False, overwrite_a=True)
    return not failed


def _scaled(scatter: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    norms = np.sqrt(np.where(squares > 0, squares, 1))
    scaled = scatter / norms
    scaled /= norms[:, None]
    return scaled, norms


def _threads_for(matrix: np.ndarray) -> AbstractContextManager[None]:
    """SciPy has a BLAS of its own, whose threads would go on to spin against the solver's."""
    return blas_threads(1) if len(matrix) in UNTHREADED_SIZES else nullcontext()
