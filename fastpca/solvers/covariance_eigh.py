"""Write out the covariance or Gram matrix, then take only the eigenpairs that are wanted."""

import math
from dataclasses import replace

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.rounding import from_residuals
from ..backends import Costs
from ..blocks import Array, on_device
from ..operators import Covariance, Operator
from . import lanczos_costs
from .basis import orthonormal, rayleigh_ritz, residual_norms
from .float32_trial import copy_for_lanczos, copy_for_lapack
from .lanczos import lanczos, small_block_lanczos
from .request import Request
from .spec import Solver

ALWAYS_LAPACK = 128  # up to this size, even asking the cost model is a waste
MEASURED = 64  # residuals. LAPACK's are all of a size, and many would cost a fifth as much again.
SHARPER = 0.1  # products with the matrix are cheap, so most of the error budget goes to rounding
ROUGH_AIM = 0.7  # of the goal, in float32. Rounding adds to that in quadrature.
WORTH_TRYING_IF_FLAT = 1 / 3  # float32 serves only flat spectra, where Lanczos takes twice as long
SPARSE_SKEW = 2.5  # a few popular columns hold most of the pairs in a sparse Gram matrix
TRANSPOSE_SECONDS = 3e-8  # for each value of a sparse matrix
TRANSPOSE_BYTES = 24


def covariance_eigh(operator: Operator, request: Request) -> Spectrum:
    covariance = operator.covariance()
    spectrum = _by_shortcut(covariance, request) or _by_lapack(covariance, request)
    return covariance.with_rounding(spectrum)


def _by_shortcut(covariance: Covariance, request: Request) -> Spectrum | None:
    """By Lanczos or in float32. None if LAPACK in float64 is, or turns out to be, quicker."""
    if covariance.size <= ALWAYS_LAPACK:
        return None
    budget = covariance.costs.speeds.eigh.seconds(covariance.size, request.count)
    request = replace(request, tol=SHARPER * request.tol, max_iter=None, time_budget=budget)
    forecast = lanczos_costs.forecast(covariance.costs, request.likely_count)
    if forecast.seconds <= lanczos_costs.WORTH_TRYING * budget:
        methods = [_by_lanczos_in_time, _by_float32_lapack]
        if forecast.seconds > WORTH_TRYING_IF_FLAT * budget:
            methods.reverse()
        first, second = methods
        return first(covariance, request) or second(covariance, request)
    return _by_float32_lapack(covariance, request)


def _by_lanczos(covariance: Covariance, request: Request) -> Spectrum:
    """In float32 if that turns out to meet the request, and else in float64."""
    if on_device(covariance.matrix):
        return lanczos(covariance, request)
    copy = copy_for_lanczos(covariance, request)
    if copy is None:
        return small_block_lanczos(covariance, request)
    rough = small_block_lanczos(copy, replace(request, tol=ROUGH_AIM * request.tol))
    del copy
    if rough.exhausted:
        return rough
    return _polished(covariance, request, rough.vectors) or small_block_lanczos(covariance, request)


def _by_lanczos_in_time(covariance: Covariance, request: Request) -> Spectrum | None:
    spectrum = _by_lanczos(covariance, request)
    return None if spectrum.exhausted else spectrum._replace(iterations=1)


def _by_float32_lapack(covariance: Covariance, request: Request) -> Spectrum | None:
    copy = copy_for_lapack(covariance, request)
    if copy is None:
        return None
    _, vectors = covariance.backend.eigh(copy.matrix, request.count)
    vectors = vectors[: request.count].astype(np.float64)
    return _polished(covariance, request, orthonormal(covariance.backend, vectors, request))


def _polished(covariance: Covariance, request: Request, basis: Array) -> Spectrum | None:
    """The float64 matrix's best pairs within a basis, or None if they fall short of the request."""
    backend = covariance.backend
    with backend.interleaved():
        pairs = rayleigh_ritz(backend, basis, covariance.times(basis))
    count = request.needed(pairs.values)
    values = pairs.values[:count]
    residuals = pairs.residuals[:count]
    if count > len(basis) or not (residuals <= request.goal(values)).all():
        return None
    return from_residuals(values, pairs.vectors[:count], residuals, covariance.precision)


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
