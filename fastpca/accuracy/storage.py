"""How much of a column's variance may be the rounding of its stored values."""

import numpy as np

from ..blocks import epsilon

COVARIANCE_ROUNDINGS = 4  # that computing and storing a covariance leaves in an entry


def rounding_of_rows(
    stored: np.dtype, squares: np.ndarray, means: np.ndarray, weight: float
) -> np.ndarray:
    """The sum of squares that it may have added to each column."""
    eps = epsilon(stored)
    return eps**2 * squares + (eps * means) ** 2 * weight


def rounding_of_covariance(stored: np.dtype, variances: np.ndarray) -> np.ndarray:
    """The variance that it may have added to each column."""
    return COVARIANCE_ROUNDINGS * epsilon(stored) * variances
