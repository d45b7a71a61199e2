"""Power iteration and gradient ascent: one axis at a time, deflating those already found."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.rounding import Stall, from_residuals
from ..backends import Costs
from ..blocks import Array
from ..operators import Symmetric
from .basis import extend, norms, rayleigh_ritz
from .request import Request
from .spec import Solver

MAX_ITER = 20_000  # for each axis
STEP = 4.0  # the gradient step, in units of 1 / variance along w, so that units do not matter
STEPS_PER_RANK = 12  # axis i of a spectrum that decays as 1 / i takes about 12 i steps
COPIES = 4  # of the axes, in the last Rayleigh-Ritz step

Update = Callable[[Array, Array, float], Array]  # from w, Cw and w'Cw to the next w


class _Axis(NamedTuple):
    vector: Array
    value: float
    steps: int
    converged: bool


def power(operator: Symmetric, request: Request) -> Spectrum:
    return _one_at_a_time(operator, request, lambda w, image, value: image)


def gradient(operator: Symmetric, request: Request) -> Spectrum:
    return _one_at_a_time(operator, request, lambda w, image, value: w + STEP / value * 2 * image)


def _one_at_a_time(operator: Symmetric, request: Request, update: Update) -> Spectrum:
    xp = operator.backend.xp
    found = xp.empty((0, operator.size))
    values = np.empty(0)
    most_steps = 0
    exhausted = False
    # One axis more than is wanted, on no larger a budget, catches an eigenvalue that was skipped.
    while len(found) < min(request.needed(values) + 1, operator.size):
        is_extra = len(found) >= request.needed(values)
        limit = most_steps if is_extra else request.max_iter or MAX_ITER
        axis = _next_axis(operator, request, update, found, values, limit)
        found = xp.concatenate([found, axis.vector])
        values = np.append(values, axis.value)
        most_steps = max(most_steps, axis.steps)
        if not axis.converged and not is_extra:
            exhausted = True
    ritz = rayleigh_ritz(operator.backend, found, operator.times(found))
    wanted = slice(request.needed(ritz.values))
    spectrum = from_residuals(
        ritz.values[wanted], ritz.vectors[wanted], ritz.residuals[wanted], operator.precision
    )
    return spectrum._replace(iterations=most_steps, exhausted=exhausted)


def _next_axis(
    operator: Symmetric,
    request: Request,
    update: Update,
    found: Array,
    values: np.ndarray,
    limit: int,
) -> _Axis:
    backend = operator.backend
    has_stalled = Stall(operator.precision, request.top)
    w = request.random(backend.xp, 1, operator.size)
    for step in range(1, limit + 1):
        w, _ = extend(backend, found, w, request)
        image = operator.times(w)
        image = image - image @ found.T @ found
        value = float((image * w).sum())
        residual = norms(image - value * w)[0]
        all_values = np.append(values, value)
        # Half the goal: Rayleigh-Ritz will mix this residual into those of nearby values.
        goal = request.goal(all_values)[-1] / 2
        if value <= 0 or residual <= goal or has_stalled(residual, all_values[0]):
            return _Axis(w, value, step, converged=True)
        if step < limit:
            w = update(w, image, value)
    return _Axis(w, value, limit, converged=False)


def _seconds(costs: Costs, count: int) -> float:
    return STEPS_PER_RANK * (count + 1) * (count + 2) / 2 * costs.product(1)


def _memory(costs: Costs, count: int) -> float:
    return COPIES * 8 * costs.columns * (count + 1)


POWER = Solver(name="power", solve=power, seconds=_seconds, memory=_memory)
GRADIENT = replace(POWER, name="gradient", solve=gradient)
