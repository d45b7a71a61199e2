"""Kaiser's varimax rotation."""

import warnings

import numpy as np

from .. import BasePCA
from .._utils.caller import outside_level
from .._utils.matrices import Matrix
from .interpretation import loadings
from .labels import variable_table

MAX_SWEEPS = 2000
TOLERANCE = 1e-9  # of the criterion's slope, relative to its size
ROUNDING = 1e-7  # of a variable's deviation: about float32's epsilon


def varimax(pca: BasePCA, normalize: bool = True) -> Matrix:
    """The `loadings`, rotated so that each variable loads on few columns.

    Parameters
    ----------
    pca : fitted estimator
    normalize : bool
        Kaiser's normalisation: every variable counts equally in choosing the rotation, as in R.

    Returns
    -------
    table : array or frame of shape (n_features, n_components)
        Columns are ordered by their sums of squares, and each one's largest entry is positive.

    Examples
    --------
    >>> from fastpca import PCA, analysis
    >>> pca = PCA(2).fit_covariance([[1, 0.9, 0.2], [0.9, 1, 0.2], [0.2, 0.2, 1]])
    >>> analysis.varimax(pca).round(2)
    array([[0.97, 0.1 ],
           [0.97, 0.1 ],
           [0.1 , 0.99]])
    """
    model = pca.model_
    unit = model.total_deviation or 1.0  # in which fourth powers stay in range
    table = loadings(model) / unit
    varying = model.column_deviations > 0
    turned = np.ix_(varying, ~model.null)
    if table[turned].size:
        divisors = np.ones((np.count_nonzero(varying), 1))
        if normalize:
            divisors = _kaiser_divisors(table[turned], model.column_deviations[varying] / unit)
        table[turned] = _ordered(_rotated(table[turned] / divisors) * divisors)
    return variable_table(pca, table * unit, prefix="RC")


def _kaiser_divisors(table: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Each row's norm, as a column; or 1 for a variable whose loadings are only rounding."""
    norms = np.linalg.norm(table, axis=1)
    return np.where(norms > ROUNDING * deviations, norms, 1)[:, None]


def _ordered(table: np.ndarray) -> np.ndarray:
    """The columns by falling sum of squares, each with its largest entry positive."""
    table = table[:, np.argsort(-np.sum(table**2, axis=0), kind="stable")]
    largest = table[abs(table).argmax(axis=0), np.arange(table.shape[1])]
    return table * np.sign(largest)


def _rotated(table: np.ndarray) -> np.ndarray:
    """Turn pairs of columns by their best angle until none moves.

    Unlike the usual SVD iteration, this leaves a symmetric start that is the criterion's minimum.
    """
    factors = table.T.copy()
    least_gain = TOLERANCE * np.sum(np.sum(factors**2, axis=0) ** 2) / len(factors)
    rounds = _disjoint_pairs(len(factors))
    for _ in range(MAX_SWEEPS):
        moved = [_turn(factors, left, right, least_gain) for left, right in rounds]
        if not any(moved):
            return factors.T
    warnings.warn(
        f"varimax had not settled after {MAX_SWEEPS} sweeps. Keep fewer components.",
        RuntimeWarning,
        stacklevel=outside_level(),
    )
    return factors.T


def _disjoint_pairs(k: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """All pairs of k indices, grouped by their sum modulo k, so that no group repeats an index."""
    indices = np.arange(k)
    rounds = []
    for total in range(k):
        partners = (total - indices) % k
        is_first = indices < partners
        rounds.append((indices[is_first], partners[is_first]))
    return rounds


def _turn(factors: np.ndarray, left: np.ndarray, right: np.ndarray, least_gain: float) -> bool:
    """Rotate each pair of rows in place by its best angle, and say whether any moved.

    Written as complex numbers, a pair's criterion is the real part of the variance of their
    squares, and a rotation turns that variance four times as far.
    """
    planes = factors[left] + 1j * factors[right]
    squares = planes * planes
    spread = np.einsum("ij,ij->i", squares, squares) - squares.sum(axis=1) ** 2 / factors.shape[1]
    gains = abs(spread - abs(spread)) > least_gain
    angles = np.where(gains, -np.angle(spread) / 4, 0)
    planes *= np.exp(1j * angles)[:, None]
    factors[left] = planes.real
    factors[right] = planes.imag
    return bool(gains.any())
