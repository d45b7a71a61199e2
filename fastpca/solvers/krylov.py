"""The block Lanczos recurrence, with full reorthogonalisation and thick restarts."""

from typing import NamedTuple

import numpy as np

from ..blocks import Array
from ..operators import Symmetric
from .basis import extend, orthonormal, squared_norms
from .request import Request


class Ritz(NamedTuple):
    """All the Ritz pairs of a basis, and the residuals of those that are wanted."""

    values: np.ndarray
    coordinates: Array  # of each vector in the basis, as rows
    unfinished: np.ndarray  # the part of the residuals that more steps remove
    rounding: np.ndarray  # the part that they do not, which shows as asymmetry
    shares: np.ndarray  # of each vector's squared length, that the basis's first block holds


class Krylov:
    """basis[:known] has been multiplied, and basis[known:filled] is the next block.

    projection[:filled, :known] holds the products in terms of the basis. But for rounding, the
    next product has nothing along basis[:coupled]. Both stay with the backend, so that a step
    waits for it only to normalise the next block.
    """

    def __init__(self, operator: Symmetric, request: Request, width: int) -> None:
        self.operator = operator
        self.backend = operator.backend
        self.request = request
        self.width = width
        start = request.random(self.backend.xp, width, operator.size)
        self.basis = orthonormal(self.backend, start, request)
        self.projection = self.backend.xp.zeros((width, width))
        self.coupled = 0
        self.known = 0
        self.filled = width

    def reserve(self, vectors: int) -> None:
        """If another step would not fit, make room for that many vectors and a step."""
        if self.filled + self.width <= len(self.basis):
            return
        xp = self.backend.xp
        room = max(vectors, self.filled) + self.width
        basis = xp.empty((room, self.operator.size))
        basis[: self.filled] = self.basis[: self.filled]
        self.basis = basis
        self.projection = xp.pad(self.projection, (0, room - len(self.projection)))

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
        self.projection[recent, current] += along_recent
        self.projection[following, current] = block @ images.T
        self.coupled = self.known
        self.known = filled
        self.filled = following.stop

    def rayleigh_ritz(self) -> Ritz:
        backend = self.backend
        projection = self.projection[: self.filled, : self.known]
        square = projection[: self.known]
        coupling = projection[self.known :]
        values, coordinates = backend.eigh((square + square.T) / 2, self.known)
        coordinates = backend.xp.ascontiguousarray(coordinates)
        wanted = coordinates[: self.request.needed(values)]
        unfinished, asymmetry, shares = backend.download(
            squared_norms(wanted @ coupling.T),
            squared_norms(wanted @ (square - square.T)),
            squared_norms(coordinates[:, : self.width]),
        )
        return Ritz(
            values=values,
            coordinates=coordinates,
            unfinished=np.sqrt(unfinished),
            rounding=np.sqrt(asymmetry) / 2,
            shares=shares,
        )

    def vectors(self, coordinates: Array) -> Array:
        return self.backend.matmul(self.basis[: self.known].T, coordinates.T).T

    def restart(self, coordinates: Array) -> None:
        """Keep only these combinations of the basis, and the next block."""
        kept = len(coordinates)
        # A backend's eigenvectors may be 1e-12 off orthonormal, and no residual would show what
        # that adds to the basis. One Newton-Schulz step removes it.
        coordinates = 1.5 * coordinates - 0.5 * (coordinates @ coordinates.T) @ coordinates
        products = self.projection[: self.filled, : self.known] @ coordinates.T
        following = self.basis[self.known : self.filled].copy()
        filled = kept + len(following)
        self.basis[:kept] = self.vectors(coordinates)
        self.basis[kept:filled] = following
        self.projection[:] = 0
        self.projection[:kept, :kept] = coordinates @ products[: self.known]
        self.projection[kept:filled, :kept] = products[self.known :]
        self.coupled = 0
        self.known = kept
        self.filled = filled
