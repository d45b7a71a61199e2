"""Block Lanczos with thick restarts."""

from dataclasses import replace

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.rounding import from_residuals
from ..operators import Symmetric
from . import lanczos_costs
from .krylov import Krylov
from .lanczos_schedule import Schedule
from .request import Request
from .spec import Solver

TIED = 10  # values closer than this many of their errors cannot be told apart


def lanczos(operator: Symmetric, request: Request) -> Spectrum:
    # A fraction may need many pairs, and a narrow block shows too little of the spectrum to tell.
    may_be_narrow = request.target_sum is None
    width = lanczos_costs.forecast(operator.costs, request.likely_count, may_be_narrow).width
    return _from_width(operator, request, width)


def small_block_lanczos(operator: Symmetric, request: Request) -> Spectrum:
    """For an operator on the host whose products cost little more than the rest of a step."""
    width = lanczos_costs.least_good_width(operator.costs, request.likely_count)
    return _from_width(operator, request, width)


def _from_width(operator: Symmetric, request: Request, width: int) -> Spectrum:
    """The block doubles for as long as it may hide copies of a value."""
    has_room = operator.backend.has_room
    width = lanczos_costs.width_that_fits(operator.costs, request.likely_count, width, has_room)
    iterations = 0
    while True:
        with operator.backend.interleaved():
            spectrum = _iterate(operator, request, min(width, operator.size))
        iterations += spectrum.iterations
        settled = spectrum.exhausted or width >= operator.size
        if settled or not _may_hide_copies(spectrum, request, width):
            return spectrum._replace(iterations=iterations)
        width *= 2


def _iterate(operator: Symmetric, request: Request, width: int) -> Spectrum:
    krylov = Krylov(operator, request, width)
    schedule = Schedule(krylov)
    while True:
        krylov.reserve(schedule.room_to_reserve())
        krylov.step()
        schedule.count_step()
        if not schedule.ritz_is_due():
            continue
        ritz = krylov.rayleigh_ritz()
        schedule.update(ritz)
        if schedule.has_converged() or schedule.should_give_up():
            break
        size = krylov.known
        if schedule.basis_is_full():
            halfway = (schedule.count + size) // 2
            krylov.restart(ritz.coordinates[: halfway - width])
        schedule.plan_next_ritz(size)
    wanted = slice(schedule.count)
    spectrum = from_residuals(
        values=ritz.values[wanted],
        vectors=krylov.vectors(ritz.coordinates[wanted]),
        residuals=np.hypot(ritz.unfinished, ritz.rounding),
        precision=operator.precision,
    )
    return spectrum._replace(iterations=schedule.steps, exhausted=not schedule.has_converged())


def _may_hide_copies(spectrum: Spectrum, request: Request, width: int) -> bool:
    """A block finds at most `width` copies of a repeated value, so that many may hide more."""
    values = spectrum.values
    errors = request.goal(values) + spectrum.residuals
    run_starts = slice(None, 1 - width)
    run_ends = slice(width - 1, None)
    tied = values[run_starts] - values[run_ends] <= TIED * errors[run_starts]
    above_the_last = values[run_ends] - values[-1] > errors[-1]  # or more copies change nothing
    return bool((tied & above_the_last).any())


LANCZOS = Solver(
    name="lanczos", solve=lanczos, seconds=lanczos_costs.seconds, memory=lanczos_costs.memory
)
ARPACK = replace(LANCZOS, name="arpack", to_machine_precision=True)
