"""Coordinates for the space that is orthogonal to some vectors."""

import numpy as np

from ..backends import Backend
from ..blocks import Array, to_host

SMALL_SHARE = 1 / 4  # of the space: a basis of so little costs less than a reflector of the rest


def complement_of(backend: Backend, head: Array) -> "Complement | SmallComplement":
    is_small = len(head) >= (1 - SMALL_SHARE) * head.shape[1]
    return SmallComplement(backend, head) if is_small else Complement(backend, head)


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


class SmallComplement:
    """An orthonormal basis of it, from random vectors."""

    def __init__(self, backend: Backend, head: Array) -> None:
        removed, whole = head.shape
        self.size = whole - removed
        basis = backend.xp.asarray(np.random.default_rng(0).standard_normal((self.size, whole)))
        for _ in range(2):  # the second round removes what the first has left of the head
            outside = basis - basis @ head.T @ head
            basis = backend.xp.linalg.qr(outside.T)[0].T
        self.basis = basis

    def to_parent(self, vectors: Array) -> Array:
        return vectors @ self.basis

    def from_parent(self, vectors: Array) -> Array:
        return vectors @ self.basis.T
