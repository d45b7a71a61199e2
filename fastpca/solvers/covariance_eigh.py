"""Write out the covariance or Gram matrix, then take only the eigenpairs that are wanted."""

import math
from dataclasses import replace

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.rounding import from_residuals
from ..backends import Costs
from ..operators import Covariance, Operator
from . import lanczos_costs
from .basis import residual_norms
from .lanczos import lanczos
from .request import Request
from .spec import Solver

ALWAYS_LAPACK = 128  # up to this size, even asking the cost model is a waste
MEASURED = 64  # residuals. LAPACK's are all of a size, and many would cost a fifth as much again.
SHARPER = 0.1  # products with the matrix are cheap, so most of the error budget goes to rounding
SPARSE_SKEW = 2.5  # a few popular columns hold most of the pairs in a sparse Gram matrix
TRANSPOSE_SECONDS = 3e-8  # for each value of a sparse matrix
TRANSPOSE_BYTES = 24


def covariance_eigh(operator: Operator, request: Request) -> Spectrum:
    covariance = operator.covariance()
    spectrum = _by_lanczos(covariance, request) or _by_lapack(covariance, request)
    hidden, errors = covariance.rounding_along(spectrum.values, spectrum.vectors)
    return spectrum._replace(hidden=hidden, errors=spectrum.errors + errors)


def _by_lanczos(covariance: Covariance, request: Request) -> Spectrum | None:
    """None if LAPACK is, or turns out to be, quicker."""
    if covariance.size <= ALWAYS_LAPACK:
        return None
    budget = covariance.costs.speeds.eigh.seconds(covariance.size, request.count)
    forecast = lanczos_costs.forecast(covariance.costs, request.likely_count)
    if forecast.seconds > lanczos_costs.WORTH_TRYING * budget:
        return None
    request = replace(request, tol=SHARPER * request.tol, max_iter=None, time_budget=budget)
    spectrum = lanczos(covariance, request)
    return None if spectrum.exhausted else spectrum._replace(iterations=1)


def _by_lapack(covariance: Covariance, request: Request) -> Spectrum:
    backend = covariance.backend
    values, vectors = backend.eigh(covariance.matrix, request.count)
    count = request.needed(values)
    values = values[:count].copy()
    vectors = backend.xp.ascontiguousarray(vectors[:count])
    some = slice(None, None, math.ceil(count / MEASURED))
    images = vectors[some] @ covariance.matrix
    residuals = residual_norms(backend, values[some], vectors[some], images)
    if count > MEASURED:
        residuals = np.full(count, residuals.max())
    return from_residuals(values, vectors, residuals, covariance.precision)


def _seconds(costs: Costs, count: int) -> float:
    by_lapack = costs.speeds.eigh.seconds(costs.columns, count)
    by_lanczos = lanczos_costs.forecast(Costs.of_covariance(costs.speeds, costs.columns), count)
    return costs.covariance() + min(by_lapack, by_lanczos.seconds)


def _memory(costs: Costs, count: int) -> float:
    return costs.speeds.eigh.memory(costs.columns, count)


def _gram_seconds(costs: Costs, count: int) -> float:
    if costs.density is None:
        return _seconds(costs, count)
    extra = (SPARSE_SKEW - 1) * costs.covariance() + TRANSPOSE_SECONDS * costs.values
    return _seconds(costs, count) + extra


def _gram_memory(costs: Costs, count: int) -> float:
    transpose = 0 if costs.density is None else TRANSPOSE_BYTES * costs.values
    return _memory(costs, count) + transpose


COVARIANCE_EIGH = Solver(
    name="covariance_eigh",
    solve=covariance_eigh,
    seconds=_seconds,
    memory=_memory,
    side="columns",
    needs="covariance",
)
GRAM_EIGH = replace(
    COVARIANCE_EIGH, name="gram_eigh", seconds=_gram_seconds, memory=_gram_memory, side="rows"
)
