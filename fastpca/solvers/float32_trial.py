"""Whether a float32 copy of a covariance matrix is likely to be precise enough, and quicker.

Nothing here changes the answer, whose residuals are measured against the float64 matrix.
"""

import numpy as np

from ..backends import Costs
from ..backends.blas import blas_threads
from ..backends.costs import SUBSET_SHARE
from ..blocks import on_device
from ..operators import Covariance, RoundedCovariance
from . import lanczos_costs
from .basis import norms
from .request import Request

TIGHTEST_TOL = 1e-6  # its residuals are about those that float32 leaves at best
SAMPLE_ROWS = 16
# The residuals that rounding leaves, relative to the norm of a row of the matrix: measured.
LANCZOS_ROUNDING = 2e-7
LAPACK_ROUNDING = 6e-7
COPY_SECONDS = 5e-10  # for each entry, on one thread


def copy_for_lanczos(covariance: Covariance, request: Request) -> RoundedCovariance | None:
    size = covariance.size
    count = request.likely_count
    costs = Costs.of_covariance(covariance.costs.speeds, size, value_bytes=4)
    if not _is_possible(covariance, request, lanczos_costs.memory(costs, count)):
        return None
    in_float64 = lanczos_costs.forecast(covariance.costs, count).seconds
    in_float32 = lanczos_costs.forecast(costs, count).seconds + covariance.costs.product(count)
    if in_float32 + COPY_SECONDS * size**2 > in_float64:
        return None
    return _copy(covariance, request, LANCZOS_ROUNDING)


def copy_for_lapack(covariance: Covariance, request: Request) -> RoundedCovariance | None:
    """Polishing many pairs would take longer than float32 saves."""
    if request.count >= covariance.size // SUBSET_SHARE:
        return None
    if not _is_possible(covariance, request, working_bytes=4 * covariance.size**2):
        return None
    return _copy(covariance, request, LAPACK_ROUNDING)


def _is_possible(covariance: Covariance, request: Request, working_bytes: float) -> bool:
    if on_device(covariance.matrix) or request.tol < TIGHTEST_TOL:
        return False
    return covariance.backend.has_room((8 + 4) * covariance.size**2 + working_bytes)


def _copy(covariance: Covariance, request: Request, rounding: float) -> RoundedCovariance | None:
    """None unless it should meet the request, judging by the columns with most variance."""
    matrix = covariance.matrix
    count = request.likely_count
    columns = np.argsort(-matrix.diagonal(), kind="stable")[: count + 2 * SAMPLE_ROWS]
    pivots = _cholesky_pivots(matrix[np.ix_(columns, columns)])
    if len(pivots) < count:
        return None
    # A pivot is about the mean of the eigenvalues that come after it, so it errs on the low side.
    goal = request.goal(pivots)[count - 1]
    if rounding * norms(matrix[columns[:SAMPLE_ROWS]] / goal).mean() > 1:
        return None
    return RoundedCovariance(covariance)


def _cholesky_pivots(matrix: np.ndarray) -> np.ndarray:
    """Largest first, and as many as its rank."""
    from scipy.linalg.lapack import dpstrf

    with blas_threads(1):  # SciPy has a BLAS of its own, whose threads would spin against NumPy's
        factor, _, rank, _ = dpstrf(matrix)
    return factor.diagonal()[:rank] ** 2
