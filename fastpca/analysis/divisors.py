"""How far the divisors of a scaled fit lean towards its own rows.

A row with a large value raises the divisor of its column, and so lowers its own error. A model
does not name its rule, but the divisors show it, also where the user worked them out beforehand.
"""

import numpy as np

from .. import Model

SAME_DIVISORS = 0.01  # a relative difference that covers another ddof, and the last round of EM
GAUSSIAN_LEAN = 2.0  # the variance of a squared standard Gaussian


def divisor_lean(model: Model) -> np.ndarray | float:
    """For each column, n times the covariance of a row's standardised square and log divisor²."""
    if model.scale is None:
        return 0.0
    varies = model.column_deviations > 0

    def divisors_are(values: np.ndarray) -> bool:
        return np.allclose(values[varies] * model.multiplier[varies], 1, atol=SAME_DIVISORS)

    if model.mean is not None:
        frequencies = model.mean.clip(0, 2) / 2
        binomial = np.sqrt(2 * frequencies * (1 - frequencies))
        if divisors_are(binomial):  # "hwe", which leans by the squared skewness of the counts
            return np.where(varies, (1 - 2 * frequencies) * model.multiplier, 0) ** 2
    deviations = model.column_deviations * model.scale
    if divisors_are(deviations):
        return GAUSSIAN_LEAN
    if divisors_are(np.sqrt(deviations)):  # "pareto"
        return GAUSSIAN_LEAN / 2
    return 0.0
