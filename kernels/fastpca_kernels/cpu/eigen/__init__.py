"""The leading eigenpairs of a symmetric matrix, in a third to a half of LAPACK's time.

reduction    to a tridiagonal matrix, in the matrix's dtype
bisection    that one's values, in float64
twisted      its vectors, in float64
reflection   back to those of the matrix, in its dtype

Only the reduction is paid for pairs that are not wanted.
"""

from collections.abc import Callable

import numpy as np

from .bisection import leading_values
from .reduction import MOST_PARTS, reduce
from .reflection import reflect
from .twisted import eigenvectors

__all__ = ["MOST_PARTS", "eigh"]

FIRST_VALUES = 128  # where it is not known how many are wanted. Then their number doubles.
SUBSET_SHARE = 6  # past a sixth of the vectors, LAPACK finds them all sooner
SKEW = {4: 1e-7, 8: 3e-12}  # the most that vectors may be off orthonormal, by bytes of the dtype
USUAL_SKEW = 1 / 30  # of that, in the cosine of any two


def eigh(
    matrix: np.ndarray, needed: Callable[[np.ndarray], int], n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Values, and float64 vectors as rows. BLAS should be held to one thread.

    `needed` says how many are wanted, given the leading values found so far.
    """
    size = len(matrix)
    _, exponent = np.frexp(abs(matrix.diagonal()).max(initial=np.finfo(matrix.dtype).tiny))
    unit = 2.0 ** int(exponent)
    diagonal, couplings, reflectors = reduce(matrix, 1 / unit, n_threads)
    values = np.empty(0)
    while len(values) < (count := min(size, needed(unit * values))):
        stop = min(size, max(count, 2 * len(values), FIRST_VALUES))
        more = leading_values(diagonal, couplings, len(values), stop, n_threads)
        values = np.minimum.accumulate(np.append(values, more))  # a tie may round either way
    values = values[:count]
    skew = SKEW[matrix.itemsize]
    vectors = eigenvectors(diagonal, couplings, values, USUAL_SKEW * skew, n_threads)
    if not _skew(vectors) <= skew:
        del vectors
        vectors = _tied_eigenvectors(diagonal, couplings, count)
    reflect(vectors, reflectors, n_threads)
    return unit * values, vectors


def _skew(vectors: np.ndarray) -> float:
    """About the longest row of VV' - I, from one product with numbers that follow no pattern."""
    probe = np.sin(np.arange(1.0, len(vectors) + 1) ** 2)
    return abs(vectors @ (probe @ vectors) - probe).max(initial=0)


def _tied_eigenvectors(diagonal: np.ndarray, couplings: np.ndarray, count: int) -> np.ndarray:
    """By LAPACK, for values that rounding does not tell apart."""
    from scipy.linalg import eigh_tridiagonal

    size = len(diagonal)
    if count < size // SUBSET_SHARE:
        options = {"select": "i", "select_range": (size - count, size - 1)}
    else:
        options = {}
    _, vectors = eigh_tridiagonal(diagonal, couplings[1:-1], **options)
    return vectors.T[::-1][:count].copy()
