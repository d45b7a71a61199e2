"""Randomized SVD: subspace iteration from a random block, until the residuals are small."""

from itertools import count as naturals

from ..operators import Operator
from .basis import extend, rayleigh_ritz
from .problem import Request, Spectrum, Stall

MAX_ITER = 5_000


def randomized(operator: Operator, request: Request) -> Spectrum:
    with operator.backend.interleaved():
        return _iterate(operator, request)


def _iterate(operator: Operator, request: Request) -> Spectrum:
    backend, xp, size = operator.backend, operator.backend.xp, operator.size
    fixed, stall = request.power_iterations, Stall(operator, request)
    first = request.count if request.share is None else 1
    block = request.random(xp, min(size, first + request.oversamples), size)
    steps = 0
    for iterations in naturals(1):
        basis, _ = extend(backend, block[:0], block, request)
        values, vectors, block, residuals = rayleigh_ritz(backend, basis, operator.times(basis))
        count, steps = request.needed(values), steps + 1
        if len(block) < min(size, count + request.oversamples):  # the share is further off
            more = request.random(xp, min(size - len(block), max(1, len(block) // 2)), size)
            block, steps, stall = xp.concatenate([block, more]), 0, Stall(operator, request)
            continue
        late = residuals[:count] > request.goal(values[:count])
        done = not late.any() or stall(residuals[:count][late].max(), values[0])
        if fixed is None:
            stop = done or iterations >= (request.max_iter or MAX_ITER)
        else:  # as in scikit-learn, the count leaves out the sketch and the projection
            stop = steps >= fixed + 2
        if stop:
            break
    return Spectrum.of(
        operator, values[:count], vectors[:count], residuals[:count], iterations, not done
    )
