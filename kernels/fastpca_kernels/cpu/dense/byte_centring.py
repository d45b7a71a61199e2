"""From the tiles' exact sums over 8-bit data to the product of the shifted matrix."""

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ..outer import subtract_outer
from ..simd.bits import BITS_ROWS
from ..simd.formats import QUAD_BIAS, QUADS, rows_per_term
from .integers import BY_ONES, BY_SHIFTS, Bytes


def _column_sums(moments: np.ndarray, rows: int) -> np.ndarray:
    """u's, from the moments that packing found."""
    return moments[BY_ONES] + QUAD_BIAS * round_up(rows, rows_per_term(QUADS))


def centre_product(
    z: Centred, u: Bytes, product: np.ndarray, moments: np.ndarray, n_threads: int
) -> np.ndarray:
    """Turn the tiles' sums for u.T @ u into z.T @ z, in place, and return z's moments.

    Until the scale is applied every number is whole and under 2 ** 53, so nothing is rounded.
    """
    n, d = z.shape
    shifts = z.shift + u.offset
    sums = _column_sums(moments, n)
    if z.transposed:
        by_shifts = moments[BY_SHIFTS] + QUAD_BIAS * shifts.sum()
        left = [by_shifts - np.sum(shifts**2) - QUAD_BIAS * sums, np.ones(d)]
        right = [np.ones(d), by_shifts]
        centred_sums = sums - shifts.sum()
    else:
        centred_sums = sums - n * shifts
        left = [sums, shifts]
        right = [shifts - QUAD_BIAS, centred_sums]
    for column, row in zip(left, right, strict=True):
        subtract_outer(product, column, row, n_threads)
    scale = z.scale[0]
    if scale != 1:
        product *= scale**2
    return np.array([centred_sums * scale, product.diagonal()])


def as_sums_of_quads(product: np.ndarray, moments: np.ndarray, rows: int, n_threads: int) -> None:
    """Turn counts of BITS into the sums that tiles of QUADS would have given, in place."""
    sums = _column_sums(moments, rows)
    ones = np.ones(len(sums))
    subtract_outer(product, (QUAD_BIAS - 1) * sums, ones, n_threads)
    subtract_outer(product, ones, 2 * round_up(rows, BITS_ROWS) - sums, n_threads)
