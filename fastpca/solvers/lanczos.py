"""Block Lanczos with thick restarts."""

from itertools import count as naturals

import numpy as np

from ..costs import eigh_seconds, lanczos_steps
from ..operators import Operator
from .krylov import Krylov
from .problem import Request, Spectrum

MAX_ITER = 5_000
TRIAL = 0.15
TIED = 10  # values closer than this many goals cannot be told apart by their residuals


def capacity(count: int, width: int) -> int:
    """Vectors in the basis before a restart: enough that a decaying spectrum needs none."""
    return 3 * count + 12 * width


def lanczos(operator: Operator, request: Request) -> Spectrum:
    width = operator.costs.lanczos(request.likely_count)[1]
    iterations = 0
    while True:
        with operator.backend.interleaved():
            spectrum = _iterate(operator, request, min(width, operator.size))
        iterations += spectrum.iterations
        # A block finds at most `width` copies of a repeated value, so that many may hide more.
        values, ties = spectrum.values, TIED * (request.goal(spectrum.values) + spectrum.residuals)
        full_run = values[: -width + 1] - values[width - 1 :] <= ties[: -width + 1]
        above_last = values[width - 1 :] - values[-1] > ties[-1] / TIED
        if spectrum.exhausted or width >= operator.size or not (full_run & above_last).any():
            return spectrum._replace(iterations=iterations)
        width *= 2


def _iterate(operator: Operator, request: Request, width: int) -> Spectrum:
    krylov, costs, size = Krylov(operator, request, width), operator.costs, operator.size
    count, spent = request.count if request.share is None else 1, 0.0

    def look_seconds(rows: int) -> float:
        return eigh_seconds(rows, rows, costs.speeds.eigh)

    # Looking early lets it give up early, which pays only where a step costs more than a look.
    early = look_seconds(2 * count) < costs.lanczos_step(width, count)
    next_look: float = count + width if early else 2 * count + 3 * width
    for step in naturals(1):
        krylov.reserve(min(capacity(count if request.share is None else 2 * count, width), size))
        krylov.step()
        known, seconds = krylov.known, costs.lanczos_step(width, krylov.known)
        spent += seconds
        crowded, last = (
            krylov.filled >= capacity(count, width),
            step >= (request.max_iter or MAX_ITER),
        )
        if known < size and (known < count or not (known >= next_look or crowded or last)):
            continue
        ritz = krylov.ritz()
        count = request.needed(ritz.values)
        ranks = ritz.ranks(width, size) if known == step * width else np.arange(1, known + 1)
        if count > known:  # the share is not reached yet
            likely = ritz.likely_count(request, ranks)
            left, remaining = (
                max(1, lanczos_steps(likely, width) - step),
                costs.lanczos(likely)[0] - spent,
            )
        else:
            left = ritz.steps_left(request.goal(ritz.values[:count]), width, ranks)
            remaining = left * seconds
        # Early forecasts are rough, so they count only once a fair share of the patience is spent.
        informed = step > 1 and spent + seconds > TRIAL * request.patience
        hopeless = (informed and remaining > request.patience) or spent > 2 * request.patience
        if not left or hopeless or (last and count <= known):
            break
        if krylov.filled >= capacity(count, width):
            krylov.restart(ritz.mixes[: (count + known) // 2 - width])
        # Look again when it may be done (halfway, if looks are cheap), but not at every step.
        looks = look_seconds(known) / seconds
        wait = max(min(left, known / width) / (2 if looks < 1 else 1), min(looks, 0.15 * step))
        next_look = krylov.known + width * wait
    vectors, residuals = (
        krylov.vectors(ritz.mixes[:count]),
        np.hypot(ritz.unfinished, ritz.rounding),
    )
    return Spectrum.of(operator, ritz.values[:count], vectors, residuals, step, left > 0)
