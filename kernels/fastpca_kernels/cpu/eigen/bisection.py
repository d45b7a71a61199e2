"""Eigenvalues of a tridiagonal matrix by bisection, with one in each lane of a vector."""

import numpy as np

from ...sizes import round_up
from ...threads import run, split
from ..jit import helper, kernel
from ..simd.long_vectors import LONG_LANES, long_splat
from ..simd.vectors import absolute, copysign, load_like, store

EPS = np.finfo(np.float64).eps
RESOLUTION = 1e-30  # of the matrix's entries: smaller values and couplings are not told from 0
RESCALED_ROWS = 8  # so many rows cannot take a determinant out of float64's range


def leading_values(
    diagonal: np.ndarray, couplings: np.ndarray, first: int, stop: int, n_threads: int
) -> np.ndarray:
    """Those of rank first to stop, counted from the largest, each to its own last digits."""
    squares = np.maximum(couplings**2, RESOLUTION**2)
    bound = 2 * (abs(diagonal).max() + abs(couplings).max())  # beyond Gershgorin's
    count = round_up(stop - first, LONG_LANES)
    ranks = np.arange(first, first + count).clip(max=stop - 1)
    lows = np.full(count, -bound)
    highs = np.full(count, bound)

    def bisect_span(span: tuple[int, int]) -> None:
        own = slice(*span)
        scratch = np.empty((2, LONG_LANES))
        bisect(diagonal, squares, ranks[own], lows[own], highs[own], scratch)

    run(bisect_span, split(count, n_threads, LONG_LANES), n_threads)
    return ((lows + highs) / 2)[: stop - first]


@kernel
def bisect(
    diagonal: np.ndarray,
    squares: np.ndarray,
    ranks: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Narrow each interval about the value that has as many above it as its rank."""
    middles = scratch[0]
    above = scratch[1]
    for start in range(0, len(ranks), LONG_LANES):
        is_wide = True
        while is_wide:
            for lane in range(LONG_LANES):
                middles[lane] = (lows[start + lane] + highs[start + lane]) / 2
            _count_above(diagonal, squares, middles, above)
            is_wide = False
            for lane in range(LONG_LANES):
                i = start + lane
                if above[lane] > ranks[i]:
                    lows[i] = middles[lane]
                else:
                    highs[i] = middles[lane]
                is_wide |= highs[i] - lows[i] > EPS * abs(middles[lane]) + RESOLUTION


@helper
def _count_above(
    diagonal: np.ndarray, squares: np.ndarray, points: np.ndarray, counts: np.ndarray
) -> None:
    """The determinants of T - point's leading squares keep their sign once for each value above."""
    one = long_splat(1.0)
    point = load_like(points, 0, one)
    determinant = one
    before = long_splat(0.0)
    agreements = long_splat(0.0)  # less the changes of sign
    for i in range(len(diagonal)):
        after = (long_splat(diagonal[i]) - point) * determinant - long_splat(squares[i]) * before
        agreements += copysign(one, after * determinant)
        before = determinant
        determinant = after
        if i % RESCALED_ROWS == 0:
            scale = one / (absolute(determinant) + absolute(before))
            before = scale * before
            determinant = scale * determinant
    store(counts, 0, (agreements + long_splat(float(len(diagonal)))) * long_splat(0.5))
