"""Write out the covariance matrix, then take only the eigenpairs that are wanted."""

from dataclasses import replace

from ..costs import eigh_seconds
from ..operators import Covariance, Operator
from .basis import norms
from .lanczos import lanczos
from .problem import Request, Spectrum

ALWAYS_DIRECT = 128  # below this size, even asking the cost model is a waste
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
    if covariance.costs.lanczos(request.likely_count)[0] > patience / 2:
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
    residuals = norms(vectors @ covariance.matrix - backend.xp.asarray(values)[:, None] * vectors)
    return Spectrum.of(covariance, values, vectors, residuals)
