"""How far a given covariance is from semi-definite, and which components that leaves sound."""

import numpy as np

from ..accuracy.storage import COVARIANCE_ROUNDINGS
from ..blocks import epsilon
from ..model import Model
from ..moments.cholesky import eigenvalues_exceed

SLIGHTLY_NEGATIVE = 1e-9  # an eigenvalue of the correlations that cancellation may have left
CLEAR = 2  # times the most negative eigenvalue's size, that every kept variance must exceed


def negativity(matrix: np.ndarray, stored: np.dtype) -> float:
    """0 if it is semi-definite, SLIGHTLY_NEGATIVE if rounding explains why not, and else inf."""
    variances = np.where(matrix.diagonal() > 0, matrix.diagonal(), matrix.diagonal().max() or 1)
    if eigenvalues_exceed(-_storage_slack(np.dtype(np.float64), len(matrix)), matrix, variances):
        return 0.0
    if eigenvalues_exceed(
        -max(SLIGHTLY_NEGATIVE, _storage_slack(stored, len(matrix))), matrix, variances
    ):
        return SLIGHTLY_NEGATIVE
    return np.inf


def _storage_slack(stored: np.dtype, size: int) -> float:
    """How negative storage can make an eigenvalue of a correlation matrix."""
    return min(0.5, 2 * COVARIANCE_ROUNDINGS * epsilon(stored) * size)


def require_clear_of_negatives(matrix: np.ndarray, model: Model) -> None:
    """Rounded entries and pairwise deletion leave errors that are at least as large as those."""
    if not len(model.deviations):
        return
    matrix = matrix * model.multiplier * model.multiplier[:, None]
    lifted = matrix + model.deviations[-1] ** 2 / CLEAR * np.eye(len(matrix))
    if model.deviations[-1] and eigenvalues_exceed(0, lifted, lifted.diagonal()):
        return
    values = np.linalg.eigvalsh(matrix)
    clear = np.count_nonzero(values > CLEAR * abs(values[0]))
    advice = f"Ask for at most {clear} components, which" if clear else "None of its components"
    raise ValueError(
        f"C is not positive semi-definite: it has the eigenvalue {values[0]:.3g}. Rounded entries "
        f"and pairwise deletion of missing values can cause that. {advice} stand clear of it."
    )
