"""Power iteration and gradient ascent: one axis at a time, deflating those already found."""

from collections.abc import Callable

import numpy as np

from ..backends import Array
from ..operators import Operator
from .basis import extend, norms, rayleigh_ritz
from .problem import Request, Spectrum, Stall

MAX_ITER = 20_000  # for each axis
STEP = 4.0  # the gradient step, in units of 1 / variance along w, so that units do not matter

Update = Callable[[Array, Array, float], Array]


def power(operator: Operator, request: Request) -> Spectrum:
    return _ascend(operator, request, lambda w, image, value: image)


def gradient(operator: Operator, request: Request) -> Spectrum:
    return _ascend(operator, request, lambda w, image, value: w + STEP / value * 2 * image)


def _ascend(operator: Operator, request: Request, update: Update) -> Spectrum:
    backend, limit = operator.backend, request.max_iter or MAX_ITER
    found, values = backend.xp.empty((0, operator.size)), np.empty(0)
    steps, exhausted = list[int](), False
    # One axis more than is wanted, on no larger a budget, catches an eigenvalue that was skipped.
    while len(found) < min(request.needed(values) + 1, operator.size):
        probing = len(found) >= request.needed(values)
        w, value, taken, done = _axis(
            operator, request, update, found, values, max(steps) if probing else limit
        )
        found, values = backend.xp.concatenate([found, w]), np.append(values, value)
        steps.append(taken)
        exhausted |= not (done or probing)
    values, vectors, _, residuals = rayleigh_ritz(backend, found, operator.times(found))
    count = request.needed(values)
    return Spectrum.of(
        operator, values[:count], vectors[:count], residuals[:count], max(steps), exhausted
    )


def _axis(
    operator: Operator,
    request: Request,
    update: Update,
    found: Array,
    values: np.ndarray,
    limit: int,
) -> tuple[Array, float, int, bool]:
    """The next axis, its value, the steps taken, and whether it converged."""
    backend, stall = operator.backend, Stall(operator, request)
    w = request.random(backend.xp, 1, operator.size)
    for step in range(1, limit + 1):
        w, _ = extend(backend, found, w, request)
        image = operator.times(w)
        image = image - image @ found.T @ found
        value = float((image * w).sum())
        residual, known = norms(image - value * w)[0], np.append(values, value)
        # Rayleigh-Ritz will mix this residual into those of the axes with nearby values.
        if value <= 0 or residual <= request.goal(known)[-1] / 2 or stall(residual, known[0]):
            return w, value, step, True
        if step < limit:
            w = update(w, image, value)
    return w, value, limit, False
