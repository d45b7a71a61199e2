"""Block Lanczos with full reorthogonalisation and thick restarts."""

import math
from typing import NamedTuple

import numpy as np

from ..backends import Array, Backend, to_host
from ..costs import eigh_seconds, lanczos_steps
from ..operators import Operator
from .basis import extend, norms
from .problem import Request, Spectrum

MAX_ITER = 5_000
SMALLEST_GAP = 5e-3  # what the edge of a spectrum of pure noise behaves like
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


class _Ritz(NamedTuple):
    values: np.ndarray
    mixes: Array  # rows of coordinates in the basis
    unfinished: np.ndarray  # the part of the residuals that more steps remove
    rounding: np.ndarray  # the part that they do not, seen as asymmetry

    @classmethod
    def of(cls, backend: Backend, projection: np.ndarray, request: Request) -> "_Ritz":
        known, projection = projection.shape[1], backend.xp.asarray(projection)
        square, coupling = projection[:known], projection[known:]
        values, mixes = backend.eigh((square + square.T) / 2, known)
        mixes = backend.xp.ascontiguousarray(mixes)
        wanted = mixes[: request.needed(values)]
        return cls(
            values, mixes, norms(wanted @ coupling.T), norms(wanted @ (square - square.T)) / 2
        )

    def ranks(self, width: int, size: int) -> np.ndarray:
        """Where each Ritz value stands in the whole spectrum, before any restart.

        Its share of the random first block says how many eigenvalues it stands for (Gauss quadrature).
        """
        return np.cumsum(np.maximum(1, size * norms(self.mixes[:, :width]) ** 2 / width))

    def steps_left(self, goal: np.ndarray, width: int, ranks: np.ndarray) -> float:
        """By Chebyshev's rate, from the gap to the first eigenvalue that the block does not cover."""
        late = np.flatnonzero(self.unfinished > goal)
        values, beyond = (np.interp(late + 1 + skip, ranks, self.values) for skip in (0, width))
        gaps = (values - beyond) / np.maximum(beyond, 1e-3 * abs(values) + 1e-300)
        rates = np.arccosh(1 + 2 * np.maximum(gaps, SMALLEST_GAP))
        return float(np.max(np.log(self.unfinished[late] / goal[late]) / rates, initial=0))

    def likely_count(self, request: Request, ranks: np.ndarray) -> int:
        """How many eigenvalues will reach the share, if the spectrum runs straight between these."""
        spectrum = np.interp(np.arange(1, request.count + 1), ranks, self.values)
        return request.needed(spectrum)


def _iterate(operator: Operator, request: Request, width: int) -> Spectrum:
    """basis[:known] has been multiplied, and basis[known:filled] is next.

    projection[:filled, :known] holds the products in terms of the basis.
    """
    backend, xp, size = operator.backend, operator.backend.xp, operator.size
    count = request.count if request.share is None else 1
    basis, projection = xp.empty((0, size)), np.zeros((0, 0))
    block, _ = extend(backend, basis, request.random(xp, width, size), request)
    coupled = known = filled = step = 0
    # Looking early lets it give up early, which matters only where a step costs more than a look.
    looks_are_cheap = eigh_seconds(
        2 * count, 2 * count, backend.speeds.eigh
    ) < operator.costs.lanczos_step(width, count)
    next_check, spent = count + width if looks_are_cheap else 2 * count + 3 * width, 0.0
    while True:
        if filled + 2 * width > len(basis):
            room = min(capacity(2 * count if request.share else count, width), size) + 2 * width
            basis, old = xp.empty((max(room, filled + 2 * width), size)), basis
            basis[:filled] = old[:filled]
            projection, earlier = np.zeros((len(basis),) * 2), projection
            projection[:filled, :filled] = earlier[:filled, :filled]
            del old
        if not step:
            basis[:width], filled = block, width
        new, step = slice(known, filled), step + 1
        images = operator.times(basis[new])
        # Nearly all of the image lies in the last two blocks. Taking those out first lets one
        # sweep over the whole basis do.
        near = basis[coupled:filled]
        local = backend.matmul(near, images.T)
        images = images - backend.matmul(near.T, local).T
        block, projection[:filled, new] = extend(backend, basis[:filled], images, request)
        projection[coupled:filled, new] += to_host(local)
        coupled, known, filled = known, filled, filled + len(block)
        basis[known:filled], projection[known:filled, new] = block, to_host(block @ images.T)

        seconds = operator.costs.lanczos_step(width, known)
        spent += seconds
        crowded, last = filled + 2 * width > len(basis), step >= (request.max_iter or MAX_ITER)
        if known < size and (known < count or not (known >= next_check or crowded or last)):
            continue
        ritz = _Ritz.of(backend, projection[:filled, :known], request)
        count, check_seconds = (
            request.needed(ritz.values),
            eigh_seconds(known, known, backend.speeds.eigh),
        )
        values = ritz.values[:count]
        ranks = ritz.ranks(width, size) if known == step * width else np.arange(1, known + 1)
        left = ritz.steps_left(
            np.maximum(request.goal(values), ritz.rounding / 3) + 1e-300, width, ranks
        )
        remaining = left * seconds
        if count > known:  # the share is not reached yet
            likely = ritz.likely_count(request, ranks)
            left, remaining = (
                max(1, lanczos_steps(likely, width) - step),
                operator.costs.lanczos(likely)[0] - spent,
            )
        hopeless = (remaining > request.patience and step > 1) or spent > 2 * request.patience
        if not left or hopeless or (last and count <= known):
            vectors = backend.matmul(basis[:known].T, ritz.mixes[:count].T).T
            return Spectrum.of(
                operator, values, vectors, np.hypot(ritz.unfinished, ritz.rounding), step, left > 0
            )
        if crowded and known >= capacity(count, width) - width:
            kept = (count + known) // 2 - width
            mixes = to_host(ritz.mixes[:kept]).T
            restarted = (
                np.vstack([mixes.T @ projection[:known, :known], projection[known:filled, :known]])
                @ mixes
            )
            basis[:kept] = backend.matmul(basis[:known].T, xp.asarray(mixes)).T
            basis[kept : kept + len(block)] = block
            coupled, known, filled = 0, kept, kept + len(block)
            projection[:] = 0
            projection[:filled, :known] = restarted
        # Look again when it may be done, but spend less on looking than on stepping.
        next_check = known + width * max(
            min(left, known / width) / (1 + (check_seconds < seconds)),
            min(check_seconds / seconds, 0.15 * step),
        )
