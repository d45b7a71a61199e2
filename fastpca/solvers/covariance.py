"""Write out the covariance matrix, then take only the eigenpairs that are wanted."""

from dataclasses import replace

import numpy as np

from ..costs import eigh_seconds
from ..operators import Covariance, Operator
from .basis import norms
from .lanczos import lanczos
from .problem import Request, Spectrum

ALWAYS_DIRECT = 128  # below this size, even asking the cost model is a waste
MEASURED = 64
SHARPER = 0.1  # products with the matrix are cheap, so most of the error budget goes to rounding


def covariance_eigh(operator: Operator, request: Request) -> Spectrum:
    covariance = operator.covariance()
    spectrum = _iterative(covariance, request) or _direct(covariance, request)
    noise, errors = covariance.noise(spectrum.vectors)
    return spectrum._replace(errors=spectrum.errors + errors, noise=noise)


def _iterative(covariance: Covariance, request: Request) -> Spectrum | None:
    if covariance.size <= ALWAYS_DIRECT:
        return None
    patience = eigh_seconds(covariance.size, request.count, covariance.backend.speeds.eigh)
    if covariance.costs.lanczos(request.likely_count)[0] > 0.8 * patience:
        return None
    spectrum = lanczos(
        covariance, replace(request, tol=SHARPER * request.tol, max_iter=None, patience=patience)
    )
    return None if spectrum.exhausted else spectrum._replace(iterations=1)


def _direct(covariance: Covariance, request: Request) -> Spectrum:
    backend = covariance.backend
    values, vectors = backend.eigh(covariance.matrix, request.count)
    count = request.needed(values)
    values, vectors = values[:count].copy(), backend.xp.ascontiguousarray(vectors[:count])
    # LAPACK's residuals are all of a size, and measuring many would cost a fifth as much again.
    some = slice(None, None, -(-count // MEASURED))
    residuals = norms(
        vectors[some] @ covariance.matrix - backend.xp.asarray(values[some, None]) * vectors[some]
    )
    if count > MEASURED:
        residuals = np.full(count, residuals.max())
    return Spectrum.of(covariance, values, vectors, residuals)
