"""Power iteration and gradient ascent: one axis at a time, deflating those already found."""

import math
from dataclasses import replace

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.rounding import from_residuals
from ..backends import Costs
from ..blocks import Array, to_host
from ..operators import Covariance, Operator, Symmetric
from . import writing_out
from .basis import extend, rayleigh_ritz
from .momentum import Iterate, Momentum, Update, dot, length
from .request import Request
from .spec import Solver

MAX_ITER = 20_000  # for each axis
STEP = 4.0  # the gradient step, in units of 1 / variance along w, so that units do not matter
FIRST_STEPS = 12  # axis i of a spectrum that decays as 1 / i takes about 12 sqrt(i) steps
COPIES = 4  # of the axes, in the last Rayleigh-Ritz step


def power(operator: Operator, request: Request) -> Spectrum:
    return _Search(operator, request, lambda w, image, value: image).run()


def gradient(operator: Operator, request: Request) -> Spectrum:
    return _Search(operator, request, lambda w, image, value: w + STEP / value * 2 * image).run()


class _Search:
    """The axes found so far, and what is multiplied by: the rows, or later their covariance."""

    def __init__(self, operator: Operator, request: Request, update: Update) -> None:
        self.operator = operator
        self.request = request
        self.update = update
        self.matrix: Symmetric = operator
        self.break_even = writing_out.break_even(operator, _memory(operator.costs, request.count))
        self.found = operator.backend.xp.empty((0, operator.size))
        self.values = np.empty(0)
        self.most_steps = 0

    def run(self) -> Spectrum:
        request = self.request
        exhausted = False
        # One axis more than is wanted, on no larger a budget, catches a value that was skipped.
        while len(self.found) < min(request.needed(self.values) + 1, self.operator.size):
            if len(self.found) >= request.needed(self.values):
                self._add_axis(self.most_steps)
            elif not self._add_axis(request.max_iter or MAX_ITER):
                exhausted = True
        return self._spectrum()._replace(iterations=self.most_steps, exhausted=exhausted)

    def _add_axis(self, limit: int) -> bool:
        """Whether it converged within so many steps."""
        request = self.request
        later_axes = self._later_axes()
        momentum = Momentum(self.update, self.matrix.precision, request.top)
        start = request.random(self.matrix.backend.xp, 1, self.matrix.size)
        w, _ = extend(self.matrix.backend, self.found, start, request)
        for step in range(1, limit + 1):
            self.most_steps = max(self.most_steps, step)
            # This axis is taken to be half done, and each later one to be as slow as the slowest.
            if min(step, limit - step) + later_axes * self.most_steps >= self.break_even:
                w = self._move_to_covariance(w)
                momentum = Momentum(self.update, self.matrix.precision, request.top)
            now = self._iterate(w)
            residual = length(now.image - now.value * now.w)
            values = np.append(self.values, now.value)
            # Half the goal: Rayleigh-Ritz will mix this residual into those of nearby values.
            goal = request.goal(values)[-1] / 2
            is_done = (
                now.value <= 0 or residual <= goal or momentum.has_stalled(residual, values[0])
            )
            if is_done:
                break
            w = momentum.step(now, abs(values[0]))
        self.found = self.matrix.backend.xp.concatenate([self.found, now.w])
        self.values = values
        return is_done

    def _iterate(self, w: Array) -> Iterate:
        w = self._deflated(w)
        w /= length(w)
        image = self._deflated(self.matrix.times(w))
        return Iterate(w=w, image=image, value=dot(image, w))

    def _deflated(self, w: Array) -> Array:
        return w - w @ self.found.T @ self.found

    def _later_axes(self) -> int:
        """The fewest that can follow the next one."""
        request = self.request
        later = request.needed(self.values) - len(self.values)
        if request.target_sum is not None and later > 0 and self.values[-1:].sum() > 0:
            lacking = (request.target_sum - self.values.sum()) / self.values[-1]
            later = math.ceil(min(lacking, request.count - len(self.values)))
        return later

    def _move_to_covariance(self, w: Array) -> Array:
        """Gives w back where the covariance is, which for a small one may be the host."""
        self.matrix = self.operator.covariance()
        self.break_even = math.inf
        xp = self.matrix.backend.xp
        self.found = xp.asarray(to_host(self.found))
        return xp.asarray(to_host(w))

    def _spectrum(self) -> Spectrum:
        matrix = self.matrix
        ritz = rayleigh_ritz(matrix.backend, self.found, matrix.times(self.found))
        wanted = slice(self.request.needed(ritz.values))
        spectrum = from_residuals(
            ritz.values[wanted], ritz.vectors[wanted], ritz.residuals[wanted], matrix.precision
        )
        return matrix.with_rounding(spectrum) if isinstance(matrix, Covariance) else spectrum


def _seconds(costs: Costs, count: int) -> float:
    steps = FIRST_STEPS * np.sqrt(np.arange(1, count + 2)).sum()
    return writing_out.product_seconds(costs, float(steps))


def _memory(costs: Costs, count: int) -> float:
    return COPIES * 8 * costs.columns * (count + 1)


POWER = Solver(name="power", solve=power, seconds=_seconds, memory=_memory)
GRADIENT = replace(POWER, name="gradient", solve=gradient)
