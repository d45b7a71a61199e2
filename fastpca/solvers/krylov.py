"""A block Krylov basis with full reorthogonalisation, and what its Ritz pairs tell."""

from typing import NamedTuple

import numpy as np

from ..backends import Array, Backend, to_host
from ..operators import Operator
from .basis import extend, norms
from .problem import Request

SMALLEST_GAP = 5e-3  # what the edge of a spectrum of pure noise behaves like


class Krylov:
    """basis[:known] has been multiplied, and basis[known:filled] is next.

    projection[:filled, :known] holds the products in terms of the basis.
    """

    def __init__(self, operator: Operator, request: Request, width: int) -> None:
        self.operator, self.request, self.width = operator, request, width
        self.backend = backend = operator.backend
        start = request.random(backend.xp, width, operator.size)
        self.basis, self.projection = (
            extend(backend, start[:0], start, request)[0],
            np.zeros((width, width)),
        )
        self.coupled, self.known, self.filled = 0, 0, width

    def reserve(self, rows: int) -> None:
        """Make room for that many vectors, and one more step."""
        if self.filled + self.width > len(self.basis):
            rows, old, earlier = max(rows, self.filled) + self.width, self.basis, self.projection
            self.basis, self.projection = (
                self.backend.xp.empty((rows, old.shape[1])),
                np.zeros((rows, rows)),
            )
            self.basis[: self.filled] = old[: self.filled]
            self.projection[: len(earlier), : len(earlier)] = earlier

    def step(self) -> None:
        backend, basis, filled = self.backend, self.basis, self.filled
        new, near = slice(self.known, filled), slice(self.coupled, filled)
        images = self.operator.times(basis[new])
        # Nearly all of the image lies in the last two blocks. Taking those out first lets one
        # sweep over the whole basis do.
        local = backend.matmul(basis[near], images.T)
        images = images - backend.matmul(basis[near].T, local).T
        block, self.projection[:filled, new] = extend(backend, basis[:filled], images, self.request)
        self.projection[near, new] += to_host(local)
        self.coupled, self.known, self.filled = self.known, filled, filled + len(block)
        basis[filled : self.filled] = block
        self.projection[filled : self.filled, new] = to_host(block @ images.T)

    def ritz(self) -> "Ritz":
        return Ritz.of(self.backend, self.projection[: self.filled, : self.known], self.request)

    def vectors(self, mixes: Array) -> Array:
        return self.backend.matmul(self.basis[: self.known].T, mixes.T).T

    def restart(self, mixes: Array) -> None:
        """Keep only these combinations, and the block that is next."""
        known, filled, kept, small = self.known, self.filled, len(mixes), to_host(mixes)
        products = self.projection[:filled, :known] @ small.T
        following = self.basis[known:filled].copy()
        self.coupled, self.filled = 0, kept + filled - known
        self.basis[:kept], self.known = self.vectors(mixes), kept
        self.basis[kept : self.filled] = following
        self.projection[:] = 0
        self.projection[: self.filled, :kept] = np.vstack(
            [small @ products[:known], products[known:]]
        )


class Ritz(NamedTuple):
    values: np.ndarray
    mixes: Array  # rows of coordinates in the basis
    unfinished: np.ndarray  # the part of the residuals that more steps remove
    rounding: np.ndarray  # the part that they do not, seen as asymmetry

    @classmethod
    def of(cls, backend: Backend, projection: np.ndarray, request: Request) -> "Ritz":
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

        By Gauss quadrature, its share of the first block says how many eigenvalues it stands for.
        """
        return np.cumsum(np.maximum(1, size * norms(self.mixes[:, :width]) ** 2 / width))

    def steps_left(self, goal: np.ndarray, width: int, ranks: np.ndarray) -> float:
        """By Chebyshev's rate, from the gap to the first eigenvalue beyond the block."""
        goal = np.maximum(goal, self.rounding / 3) + 1e-300
        late = np.flatnonzero(self.unfinished > goal)
        values, beyond = (np.interp(late + 1 + skip, ranks, self.values) for skip in (0, width))
        gaps = (values - beyond) / np.maximum(beyond, 1e-3 * abs(values) + 1e-300)
        rates = np.arccosh(1 + 2 * np.maximum(gaps, SMALLEST_GAP))
        return float(np.max(np.log(self.unfinished[late] / goal[late]) / rates, initial=0))

    def likely_count(self, request: Request, ranks: np.ndarray) -> int:
        """How many eigenvalues reach the share, if the spectrum runs straight between these."""
        spectrum = np.interp(np.arange(1, request.count + 1), ranks, self.values)
        return request.needed(spectrum)
