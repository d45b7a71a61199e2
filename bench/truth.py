"""Float64 answers that owe nothing to fastpca, and a result's error against them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh

VARIANCE_TOL = 1e-4
RESIDUAL_TOL = 1e-3
NULL_VARIANCE = 1e-12  # of the largest: below this, a variance has no relative error
SLAB_VALUES = 1 << 22  # centred at a time, in float64
MIN_SLAB_ROWS = 1024
# LAPACK is quicker than ARPACK unless the matrix is this large and the variances are this few.
ARPACK_SIZE = 4000
ARPACK_COUNT = 100


def _centred_slabs(x: np.ndarray) -> Iterator[np.ndarray]:
    mean = x.mean(axis=0, dtype=float)
    step = max(MIN_SLAB_ROWS, SLAB_VALUES // x.shape[1])
    for start in range(0, len(x), step):
        yield x[start : start + step] - mean


def covariance_times(x: Any, vectors: np.ndarray) -> np.ndarray:
    """np.cov(x.T) @ vectors."""
    if sp.issparse(x):
        x = x.astype(float, copy=False)
        scores = x @ vectors
        product = x.T @ (scores - scores.mean(axis=0))
    else:
        product = sum(z.T @ (z @ vectors) for z in _centred_slabs(x))
    return product / (x.shape[0] - 1)


def _covariance_or_gram(x: np.ndarray) -> np.ndarray:
    """The smaller of the two, which has the same variances."""
    n, d = x.shape
    if n >= d:
        return sum(z.T @ z for z in _centred_slabs(x)) / (n - 1)
    z = x - x.mean(axis=0, dtype=float)
    return z @ z.T / (n - 1)


def variances(x: Any, k: float | None) -> np.ndarray:
    """The leading variances: k of them, or all where k is a fraction or None."""
    n, d = x.shape
    count = k if isinstance(k, int) else min(n, d)
    if sp.issparse(x) and count < min(n, d) // 4:
        x = x.astype(float)
        operator = LinearOperator((d, d), lambda v: covariance_times(x, v), dtype=float)
        return eigsh(operator, count, tol=1e-9, return_eigenvectors=False)[::-1]
    matrix = _covariance_or_gram(x.toarray() if sp.issparse(x) else x)
    if len(matrix) > ARPACK_SIZE and count < ARPACK_COUNT:
        return eigsh(matrix, count, tol=1e-10, return_eigenvectors=False)[::-1]
    return scipy.linalg.eigvalsh(matrix)[::-1][:count]


def errors(x: Any, truth: np.ndarray, values: np.ndarray, axes: np.ndarray) -> tuple[float, float]:
    """The largest relative error in a variance, and the largest relative residual."""
    kept = np.flatnonzero(truth[: len(values)] > NULL_VARIANCE * truth[0])
    exact = truth[kept]
    vectors = np.asarray(axes, float)[kept].T
    variance_errors = abs(values[kept] / exact - 1)
    residuals = np.linalg.norm(covariance_times(x, vectors) - vectors * exact, axis=0) / exact
    return float(variance_errors.max()), float(residuals.max())


def is_accurate(variance_error: float, residual: float) -> bool:
    return variance_error <= VARIANCE_TOL and residual <= RESIDUAL_TOL
