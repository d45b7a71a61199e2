"""The matrices that turn a table of loadings by Kaiser's varimax, or by promax."""

import warnings

import numpy as np

from .._utils.caller import outside_level

MAX_SWEEPS = 2000
TOLERANCE = 1e-9  # of the criterion's slope, relative to its size
PROMAX_POWER = 4  # Hendrickson and White's, and R's


def promax_turn(table: np.ndarray) -> np.ndarray:
    """From varimax loadings towards their signed powers, keeping each score's variance at 1."""
    sizes = abs(table).max(axis=0)  # so that a small column is solved for as well as a large one
    scaled = table / sizes
    target = scaled * abs(scaled) ** (PROMAX_POWER - 1)
    turn = np.linalg.lstsq(scaled, target, rcond=None)[0] / sizes[:, None]
    return turn * np.linalg.norm(np.linalg.inv(turn), axis=1)


def varimax_turn(table: np.ndarray) -> np.ndarray:
    """Turn pairs of columns by their best angle until none moves.

    Unlike the usual SVD iteration, this leaves a symmetric start that is the criterion's minimum.
    """
    d, k = table.shape
    factors = np.hstack([table.T, np.eye(k)])  # the identity records the turns
    least_gain = TOLERANCE * np.sum(np.sum(table**2, axis=1) ** 2) / k
    rounds = _disjoint_pairs(k)
    for _ in range(MAX_SWEEPS):
        moved = [_turn(factors, left, right, least_gain) for left, right in rounds]
        if not any(moved):
            return factors[:, d:].T
    warnings.warn(
        f"varimax had not settled after {MAX_SWEEPS} sweeps. Keep fewer components.",
        RuntimeWarning,
        stacklevel=outside_level(),
    )
    return factors[:, d:].T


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
    d = factors.shape[1] - len(factors)
    squares = planes[:, :d] ** 2
    spread = np.einsum("ij,ij->i", squares, squares) - squares.sum(axis=1) ** 2 / d
    gains = abs(spread - abs(spread)) > least_gain
    angles = np.where(gains, -np.angle(spread) / 4, 0)
    planes *= np.exp(1j * angles)[:, None]
    factors[left] = planes.real
    factors[right] = planes.imag
    return bool(gains.any())
