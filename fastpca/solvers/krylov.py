"""The block Lanczos recurrence, with full reorthogonalisation and thick restarts."""

from typing import NamedTuple

import numpy as np

from ..blocks import Array, to_host
from ..operators import Symmetric
from .basis import extend, norms, orthonormal
from .request import Request


class Ritz(NamedTuple):
    """All the Ritz pairs of a basis, and the residuals of those that are wanted."""

    values: np.ndarray
    coordinates: Array  # of each vector in the basis, as rows
    unfinished: np.ndarray  # the part of the residuals that more steps remove
    rounding: np.ndarray  # the part that they do not, which shows as asymmetry


class Krylov:
    """basis[:known] has been multiplied, and basis[known:filled] is the next block.

    projection[:filled, :known] holds the products in terms of the basis. But for rounding, the
    next product has nothing along basis[:coupled].
    """

    def __init__(self, operator: Symmetric, request: Request, width: int) -> None:
        self.operator = operator
        self.backend = operator.backend
        self.request = request
        self.width = width
        start = request.random(self.backend.xp, width, operator.size)
        self.basis = orthonormal(self.backend, start, request)
        self.projection = np.zeros((width, width))
        self.coupled = 0
        self.known = 0
        self.filled = width

    def reserve(self, vectors: int) -> None:
        """If another step would not fit, make room for that many vectors and a step."""
        if self.filled + self.width <= len(self.basis):
            return
        room = max(vectors, self.filled) + self.width
        basis = self.backend.xp.empty((room, self.operator.size))
        basis[: self.filled] = self.basis[: self.filled]
        self.basis = basis
        self.projection = np.pad(self.projection, (0, room - len(self.projection)))

    def step(self) -> None:
        """Multiply the next block, and make the block after it from the result."""
        backend = self.backend
        filled = self.filled
        current = slice(self.known, filled)
        recent = slice(self.coupled, filled)
        images = self.operator.times(self.basis[current])
        # Nearly all of the image lies in the last two blocks. Taking those out first lets one
        # sweep over the whole basis do.
        along_recent = backend.matmul(self.basis[recent], images.T)
        images = images - backend.matmul(self.basis[recent].T, along_recent).T
        block, along_all = extend(backend, self.basis[:filled], images, self.request)
        following = slice(filled, filled + len(block))
        self.basis[following] = block
        self.projection[:filled, current] = along_all
        self.projection[recent, current] += to_host(along_recent)
        self.projection[following, current] = to_host(block @ images.T)
        self.coupled = self.known
        self.known = filled
        self.filled = following.stop

    def rayleigh_ritz(self) -> Ritz:
        xp = self.backend.xp
        projection = xp.asarray(self.projection[: self.filled, : self.known])
        square = projection[: self.known]
        coupling = projection[self.known :]
        values, coordinates = self.backend.eigh((square + square.T) / 2, self.known)
        coordinates = xp.ascontiguousarray(coordinates)
        wanted = coordinates[: self.request.needed(values)]
        return Ritz(
            values=values,
            coordinates=coordinates,
            unfinished=norms(wanted @ coupling.T),
            rounding=norms(wanted @ (square - square.T)) / 2,
        )

    def vectors(self, coordinates: Array) -> Array:
        return self.backend.matmul(self.basis[: self.known].T, coordinates.T).T

    def restart(self, coordinates: Array) -> None:
        """Keep only these combinations of the basis, and the next block."""
        kept = len(coordinates)
        on_host = to_host(coordinates)
        products = self.projection[: self.filled, : self.known] @ on_host.T
        following = self.basis[self.known : self.filled].copy()
        filled = kept + len(following)
        self.basis[:kept] = self.vectors(coordinates)
        self.basis[kept:filled] = following
        self.projection[:] = 0
        self.projection[:kept, :kept] = on_host @ products[: self.known]
        self.projection[kept:filled, :kept] = products[self.known :]
        self.coupled = 0
        self.known = kept
        self.filled = filled
