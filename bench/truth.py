"""Float64 answers that owe nothing to fastpca, and a result's error against them."""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh

VARIANCE_TOL, RESIDUAL_TOL = 1e-4, 1e-3


def _slabs(x: np.ndarray, mean: np.ndarray) -> Any:
    step = max(1024, (1 << 22) // x.shape[1])
    return (x[start : start + step] - mean for start in range(0, len(x), step))


def covariance_times(x: Any, vectors: np.ndarray) -> np.ndarray:
    if sp.issparse(x):
        x = x.astype(float, copy=False)
        scores = x @ vectors
        return x.T @ (scores - scores.mean(axis=0)) / (x.shape[0] - 1)
    return sum(z.T @ (z @ vectors) for z in _slabs(x, x.mean(axis=0, dtype=float))) / (len(x) - 1)


def variances(x: Any, k: float | None) -> np.ndarray:
    """The leading variances: k of them, or all where k is a fraction or None."""
    n, d = x.shape
    count = k if isinstance(k, int) else min(n, d)
    if sp.issparse(x) and count < min(n, d) // 4:
        wide = x.astype(float)
        operator = LinearOperator((d, d), lambda v: covariance_times(wide, v), dtype=float)
        return eigsh(operator, count, tol=1e-9, return_eigenvectors=False)[::-1]
    x = x.toarray() if sp.issparse(x) else x
    mean = x.mean(axis=0, dtype=float)
    slabs = _slabs(x, mean) if n >= d else [(x - mean).T]
    matrix = sum(z.T @ z for z in slabs) / (n - 1)
    if len(matrix) > 4000 and count < 100:
        return eigsh(matrix, count, tol=1e-10, return_eigenvectors=False)[::-1]
    return scipy.linalg.eigvalsh(matrix)[::-1][:count]


def errors(x: Any, truth: np.ndarray, values: np.ndarray, axes: np.ndarray) -> tuple[float, float]:
    """The largest relative error in a variance, and the largest relative residual."""
    real = np.flatnonzero(
        truth[: len(values)] > 1e-12 * truth[0]
    )  # a null one has no relative error
    truth, values, axes = truth[real], values[real], np.asarray(axes, float)[real].T
    residuals = np.linalg.norm(covariance_times(x, axes) - axes * truth, axis=0) / truth
    return float(np.max(abs(values / truth - 1))), float(residuals.max())


def is_accurate(variance_error: float, residual: float) -> bool:
    return variance_error <= VARIANCE_TOL and residual <= RESIDUAL_TOL
