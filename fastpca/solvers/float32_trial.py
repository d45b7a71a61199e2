"""Whether a float32 copy of a covariance matrix is likely to be precise enough, and quicker.

Nothing here changes the answer, whose residuals are measured against the float64 matrix.
"""

import numpy as np

from ..accuracy.ladder import FLOAT32
from ..backends import Costs
from ..backends.blas import blas_threads
from ..blocks import on_device
from ..operators import Covariance
from . import lanczos_costs
from .basis import norms
from .request import Request

SAMPLE_ROWS = 16
MOST_PIVOTS = 256  # more would cost much of what float32 gains
# The residuals that rounding leaves, relative to the norm of a row of the matrix: measured.
LANCZOS_ROUNDING = 2e-7
EIGH_ROUNDING = 6e-7
EIGH_SHARE = 0.55  # of the time that float64 takes
COPY_SECONDS = 5e-10  # for each entry, on one thread
TRIAL_SECONDS = 5e-4  # of the forecast


def suits_lanczos(covariance: Covariance, request: Request, share: float) -> bool:
    """For residuals within a `share` of the request's goal."""
    size = covariance.size
    count = request.likely_count
    costs = Costs.of_covariance(covariance.costs.speeds, size, value_bytes=4)
    if not _is_possible(covariance, request, lanczos_costs.memory(costs, count)):
        return False
    in_float64 = lanczos_costs.forecast(covariance.costs, count).seconds
    in_float32 = lanczos_costs.forecast(costs, count).seconds + covariance.costs.product(count)
    if in_float32 + COPY_SECONDS * size**2 > in_float64:
        return False
    return _is_promising(covariance, request, LANCZOS_ROUNDING / share)


def suits_eigh(
    covariance: Covariance, request: Request, share: float, polish_seconds: float
) -> bool:
    """For residuals within a `share` of the request's goal."""
    size = covariance.size
    speed = covariance.costs.speeds.eigh
    if not speed.gains_from_float32(size, request.count):
        return False
    saved = (1 - EIGH_SHARE) * speed.seconds(size, request.count)
    if saved < TRIAL_SECONDS + COPY_SECONDS * size**2 + polish_seconds:
        return False
    working_bytes = speed.memory(size, request.count) - covariance.matrix.nbytes
    if not _is_possible(covariance, request, working_bytes):
        return False
    return _is_promising(covariance, request, EIGH_ROUNDING / share)


def expected_residual(covariance: Covariance, rounding: float) -> float:
    """Of a small eigenvalue, judging by the columns with most variance."""
    rows = covariance.matrix[_largest_columns(covariance, SAMPLE_ROWS)]
    unit = abs(rows).max() or 1.0  # or their squares may overflow
    return rounding * unit * norms(rows / unit).mean()


def _is_possible(covariance: Covariance, request: Request, working_bytes: float) -> bool:
    if on_device(covariance.matrix) or request.tol < FLOAT32.tightest_tol:
        return False
    return covariance.backend.has_room((8 + 4) * covariance.size**2 + working_bytes)


def _is_promising(covariance: Covariance, request: Request, rounding: float) -> bool:
    count = min(request.likely_count, MOST_PIVOTS, covariance.size // 2)
    columns = _largest_columns(covariance, count + 2 * SAMPLE_ROWS)
    pivots = _cholesky_pivots(covariance.matrix[np.ix_(columns, columns)])
    if len(pivots) < count:
        return False
    # A pivot is about the mean of the eigenvalues that come after it, so it errs on the low side.
    return request.goal(pivots)[count - 1] >= expected_residual(covariance, rounding)


def _largest_columns(covariance: Covariance, count: int) -> np.ndarray:
    return np.argsort(-covariance.matrix.diagonal(), kind="stable")[:count]


def _cholesky_pivots(matrix: np.ndarray) -> np.ndarray:
    """Largest first, and as many as its rank."""
    from scipy.linalg.lapack import dpstrf

    with blas_threads(1):  # SciPy has a BLAS of its own, whose threads would spin against NumPy's
        factor, _, rank, _ = dpstrf(matrix)
    return factor.diagonal()[:rank] ** 2
