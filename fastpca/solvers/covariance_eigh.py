"""Write out the covariance or Gram matrix, then take only the eigenpairs that are wanted."""

from dataclasses import replace

from ..accuracy import Spectrum
from ..backends import Costs
from ..blocks import on_device
from ..operators import Covariance, Operator, RoundedCovariance
from . import dense_eigh, float32_trial, lanczos_costs
from .lanczos import lanczos, small_block_lanczos
from .request import Request
from .spec import Solver

ALWAYS_DENSE = 128  # up to this size, even asking the cost model is a waste
ROUGH_AIM = 0.7  # of the goal, in float32. Rounding adds to that in quadrature.
SPARSE_SKEW = 2.5  # a few popular columns hold most of the pairs in a sparse Gram matrix
TRANSPOSE_SECONDS = 3e-8  # for each value of a sparse matrix
TRANSPOSE_BYTES = 24


def covariance_eigh(operator: Operator, request: Request) -> Spectrum:
    covariance = operator.covariance()
    spectrum = _by_shortcut(covariance, request) or dense_eigh.in_float64(covariance, request)
    return covariance.with_rounding(spectrum)


def _by_shortcut(covariance: Covariance, request: Request) -> Spectrum | None:
    """By Lanczos or in float32. None if `eigh` in float64 is, or turns out to be, quicker."""
    if covariance.size <= ALWAYS_DENSE:
        return None
    budget = covariance.costs.speeds.eigh.seconds(covariance.size, request.count)
    suits_float32 = dense_eigh.suits_float32(covariance, request)
    if suits_float32:
        budget *= float32_trial.EIGH_SHARE
    forecast = lanczos_costs.forecast(covariance.costs, request.likely_count)
    if forecast.seconds <= lanczos_costs.WORTH_TRYING * budget:
        spectrum = _by_lanczos(covariance, replace(request, max_iter=None, time_budget=budget))
        if not spectrum.exhausted:
            return spectrum._replace(iterations=1)
    return dense_eigh.in_float32(covariance, request) if suits_float32 else None


def _by_lanczos(covariance: Covariance, request: Request) -> Spectrum:
    """In float32 if that turns out to meet the request, and else in float64."""
    sharp = dense_eigh.sharper(request)
    if on_device(covariance.matrix):
        return lanczos(covariance, sharp)
    if not float32_trial.suits_lanczos(covariance, request, dense_eigh.float32_share(request)):
        return small_block_lanczos(covariance, sharp)
    rough_request = replace(sharp, tol=ROUGH_AIM * sharp.tol)
    rough = small_block_lanczos(RoundedCovariance(covariance), rough_request)
    if rough.exhausted:
        return rough
    confirmed = dense_eigh.confirmed(covariance, request, rough.values, rough.vectors)
    return confirmed or small_block_lanczos(covariance, sharp)


def _seconds(costs: Costs, count: int) -> float:
    by_eigh = costs.speeds.eigh.seconds(costs.columns, count)
    by_lanczos = lanczos_costs.forecast(Costs.of_covariance(costs.speeds, costs.columns), count)
    return costs.covariance() + min(by_eigh, by_lanczos.seconds)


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
