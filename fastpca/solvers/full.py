"""SVD of the data's triangular factor. Nothing is squared, so it resolves the most."""

import numpy as np

from ..backends import Array, Backend, to_host
from ..operators import Operator
from .basis import norms
from .problem import RESOLUTION, Request, Spectrum

GRADED = 1e8  # past this ratio of column norms, bidiagonalisation would drown the small columns


def full(operator: Operator, request: Request) -> Spectrum:
    backend, factor = operator.backend, operator.triangle()
    lengths = norms(factor.T)
    graded = len(factor) == operator.size and 0 < GRADED * lengths.min() < lengths.max()
    singular, vectors = (
        _jacobi(backend, factor)
        if graded
        else backend.xp.linalg.svd(factor, full_matrices=False)[1:]
    )
    singular = to_host(singular)
    count = request.needed(singular**2)
    rest, singular, vectors = (
        float(np.sum(singular[count:] ** 2)),
        singular[:count],
        vectors[:count],
    )
    residuals = norms(
        vectors @ factor.T @ factor - backend.xp.asarray(singular**2)[:, None] * vectors
    )
    rounding = (
        RESOLUTION / 4 * (norms(vectors * backend.xp.asarray(lengths)) if graded else singular[0])
    )
    errors = rounding * (2 * singular + rounding)
    return Spectrum(singular**2, vectors, residuals, errors, np.zeros(count), rest=rest)


def _jacobi(backend: Backend, factor: Array) -> tuple[np.ndarray, Array]:
    """One-sided Jacobi SVD, whose relative accuracy does not depend on the columns' units."""
    from scipy.linalg.lapack import dgejsv

    singular, _, vectors, work, _, info = dgejsv(
        to_host(factor), joba=0, jobu=0, jobv=0, jobr=0, jobt=0, jobp=0
    )
    if info:
        raise np.linalg.LinAlgError("The Jacobi SVD did not converge.")
    return singular * (work[0] / work[1]), backend.xp.asarray(vectors.T)
