"""Coordinates for the space that is orthogonal to a few vectors."""

import numpy as np

from ..backends import Backend
from ..blocks import Array, to_host


class Complement:
    """A block Householder reflector takes `head` to the first coordinates, which are dropped."""

    def __init__(self, backend: Backend, head: Array) -> None:
        xp = backend.xp
        self.backend = backend
        self.removed = len(head)
        self.size = head.shape[1] - self.removed
        # Adding the nearest orthogonal matrix to the leading square is what avoids cancellation.
        left, _, right = np.linalg.svd(to_host(head[:, : self.removed]))
        self.normals = head.copy()
        self.normals[:, : self.removed] += xp.asarray(left @ right)
        self.weights = xp.asarray(2 * np.linalg.inv(to_host(self.normals @ self.normals.T)))

    def to_parent(self, vectors: Array) -> Array:
        return self._reflect(self.backend.xp.pad(vectors, ((0, 0), (self.removed, 0))))

    def from_parent(self, vectors: Array) -> Array:
        return self._reflect(vectors)[:, self.removed :]

    def _reflect(self, vectors: Array) -> Array:
        return vectors - vectors @ self.normals.T @ self.weights @ self.normals
