"""Randomized SVD: subspace iteration from a random block, until the residuals are small."""

import math

from ..accuracy import Spectrum
from ..accuracy.rounding import Stall, from_residuals
from ..backends import Costs
from ..operators import Symmetric
from .basis import RitzPairs, orthonormal, rayleigh_ritz
from .request import Request
from .spec import Solver

MAX_ITER = 5_000
UNCOUNTED_STEPS = 2  # as in scikit-learn, `iterated_power` leaves out the sketch and the projection
OVERSAMPLES = 10  # the default, for planning
ERROR_REDUCTION = 1e5  # about what the contract asks of a random start
COPIES = 4  # of the block: the basis, the Ritz vectors, and the images of both


def randomized(operator: Symmetric, request: Request) -> Spectrum:
    with operator.backend.interleaved():
        return _iterate(operator, request)


def _iterate(operator: Symmetric, request: Request) -> Spectrum:
    backend = operator.backend
    xp = backend.xp
    size = operator.size
    block = request.random(xp, min(size, request.least_count + request.oversamples), size)
    has_stalled = Stall(operator.precision, request.top)
    iterations = 0
    steps_at_this_width = 0
    while True:
        basis = orthonormal(backend, block, request)
        ritz = rayleigh_ritz(backend, basis, operator.times(basis))
        block = ritz.images
        iterations += 1
        steps_at_this_width += 1
        count = request.needed(ritz.values)
        if len(block) < min(size, count + request.oversamples):  # the target sum is further off
            more = min(size - len(block), max(1, len(block) // 2))
            block = xp.concatenate([block, request.random(xp, more, size)])
            has_stalled = Stall(operator.precision, request.top)
            steps_at_this_width = 0
            continue
        converged = _has_converged(ritz, count, request, has_stalled)
        if request.power_iterations is not None:
            if steps_at_this_width >= request.power_iterations + UNCOUNTED_STEPS:
                break
        elif converged or iterations >= (request.max_iter or MAX_ITER):
            break
    spectrum = from_residuals(
        ritz.values[:count], ritz.vectors[:count], ritz.residuals[:count], operator.precision
    )
    return spectrum._replace(iterations=iterations, exhausted=not converged)


def _has_converged(ritz: RitzPairs, count: int, request: Request, has_stalled: Stall) -> bool:
    residuals = ritz.residuals[:count]
    late = residuals > request.goal(ritz.values[:count])
    return not late.any() or has_stalled(residuals[late].max(), ritz.values[0])


def _seconds(costs: Costs, count: int) -> float:
    width = count + OVERSAMPLES
    steps = math.log(ERROR_REDUCTION) / math.log(width / count)
    return steps * costs.product(width)


def _memory(costs: Costs, count: int) -> float:
    return COPIES * 8 * costs.columns * min(count + OVERSAMPLES, costs.columns)


RANDOMIZED = Solver(name="randomized", solve=randomized, seconds=_seconds, memory=_memory)
