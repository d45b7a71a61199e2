"""SVD of the data's triangular factor. Nothing is squared, so it resolves the most."""

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.rounding import GRADED, svd_errors
from ..backends import Backend, Costs
from ..blocks import Array, to_host
from ..operators import Operator
from .basis import norms, residual_norms
from .request import Request
from .spec import Solver

QR_COST = 16  # times that of the covariance: twice the arithmetic, at an eighth of the rate
SVD_COST = 3  # times that of a symmetric eigendecomposition
COPIES = 10  # of the triangle: a slab of four, LAPACK's copy of it, and the SVD's factors


def full(operator: Operator, request: Request) -> Spectrum:
    backend = operator.backend
    factor = operator.factor()
    lengths = norms(factor.T)
    graded = len(factor) == operator.size and 0 < GRADED * lengths.min() < lengths.max()
    singular, vectors = _jacobi_svd(backend, factor) if graded else _svd(backend, factor)
    count = request.needed(singular**2)
    values = singular[:count] ** 2
    vectors = vectors[:count]
    # Jacobi finds a value relative to the columns that it loads on, and not to the largest.
    sizes = norms(vectors * backend.xp.asarray(lengths)) if graded else singular[0]
    return Spectrum(
        values=values,
        vectors=vectors,
        residuals=residual_norms(backend, values, vectors, vectors @ factor.T @ factor),
        hidden=np.zeros(count),
        errors=svd_errors(singular[:count], sizes),
        rest=float(np.sum(singular[count:] ** 2)),
    )


def _svd(backend: Backend, factor: Array) -> tuple[np.ndarray, Array]:
    _, singular, vectors = backend.xp.linalg.svd(factor, full_matrices=False)
    return to_host(singular), vectors


def _jacobi_svd(backend: Backend, factor: Array) -> tuple[np.ndarray, Array]:
    """One-sided Jacobi SVD, whose relative accuracy does not depend on the columns' units."""
    from scipy.linalg.lapack import dgejsv

    singular, _, vectors, work, _, failed = dgejsv(
        to_host(factor), joba=0, jobu=0, jobv=0, jobr=0, jobt=0, jobp=0
    )
    if failed:
        raise np.linalg.LinAlgError("The Jacobi SVD did not converge.")
    scaling = work[0] / work[1]  # which LAPACK applied against overflow
    return singular * scaling, backend.xp.asarray(vectors.T)


def _seconds(costs: Costs, count: int) -> float:
    size = costs.columns
    qr = QR_COST * costs._replace(density=None).covariance()
    return qr + SVD_COST * costs.speeds.eigh.seconds(size, size)


def _memory(costs: Costs, count: int) -> float:
    return COPIES * 8 * costs.columns**2


FULL = Solver(name="full", solve=full, seconds=_seconds, memory=_memory, needs="factor")
