"""Kaiser's varimax rotation."""

import warnings
from typing import Any

import numpy as np

from .results import by_variable
from .tables import loadings_of

MAX_SWEEPS = 2000
TOLERANCE = 1e-9  # of the criterion's slope, relative to its size


def varimax(pca: Any, normalize: bool = True) -> Any:
    """The `loadings`, rotated so that each variable loads on few columns.

    Columns are ordered by their sums of squares, and each one's largest entry is positive.
    `normalize` is Kaiser's: every variable counts equally while the rotation is chosen, as in R.
    """
    model = pca.model_
    unit = model.total_deviation or 1.0
    out = loadings_of(model) / unit
    varying = model.column_deviations > 0
    kept = out[varying][:, ~model.null]
    if kept.size:
        norms = np.linalg.norm(kept, axis=1, keepdims=True)
        # A variable that the components miss has only rounding to normalise.
        missed = norms <= 1e-7 * model.column_deviations[varying, None] / unit
        norms = np.where(missed | (not normalize), 1, norms)
        kept = _rotated((kept / norms).T.copy()).T * norms
        kept = kept[:, np.argsort(-np.sum(kept**2, axis=0), kind="stable")]
        kept *= np.sign(kept[abs(kept).argmax(axis=0), np.arange(kept.shape[1])])
        out[np.ix_(varying, ~model.null)] = kept
    return by_variable(pca, out * unit, "RC")


def _rotated(factors: np.ndarray) -> np.ndarray:
    """Turn pairs of rows by their best angle until none moves.

    Unlike the usual SVD iteration, this leaves a symmetric start that is the criterion's minimum.
    """
    k, d = factors.shape
    least = TOLERANCE * np.sum(np.sum(factors**2, axis=0) ** 2) / k
    for _ in range(MAX_SWEEPS):
        moved = False
        for total in range(k):  # the pairs whose indices sum to this, modulo k, share no row
            left = np.flatnonzero(np.arange(k) < (total - np.arange(k)) % k)
            right = (total - left) % k
            planes = factors[left] + 1j * factors[right]
            squares = planes * planes
            pull = np.einsum("ij,ij->i", squares, squares) - squares.sum(axis=1) ** 2 / d
            turning = abs(pull - abs(pull)) > least
            planes *= np.exp(-0.25j * np.angle(pull) * turning)[:, None]
            factors[left], factors[right] = planes.real, planes.imag
            moved |= bool(turning.any())
        if not moved:
            return factors
    warnings.warn(
        f"varimax had not settled after {MAX_SWEEPS} sweeps. Keep fewer components.",
        RuntimeWarning,
        stacklevel=3,
    )
    return factors
