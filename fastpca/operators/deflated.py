"""An operator with its largest directions taken out, to show what their rounding had hidden."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..backends import Array, to_host
from .covariance import Covariance
from .operator import Operator, Piece

T = TypeVar("T")


class Deflated(Operator):
    """Its coordinates span what is orthogonal to `head`, by way of a block Householder reflector.

    Rows are projected before anything is squared, so rounding is relative to what is left.
    """

    def __init__(self, parent: Operator, head: Array) -> None:
        self.parent, self.backend, self.dtype = parent, parent.backend, parent.dtype
        self.costs, self.removed, self.size = parent.costs, len(head), parent.size - len(head)
        xp = self.backend.xp
        left, _, right = np.linalg.svd(to_host(head[:, : self.removed]))
        self.normals = head.copy()
        self.normals[:, : self.removed] += xp.asarray(left @ right)
        self.weights = xp.asarray(2 * np.linalg.inv(to_host(self.normals @ self.normals.T)))

    def _reflect(self, vectors: Array) -> Array:
        return vectors - vectors @ self.normals.T @ self.weights @ self.normals

    def to_parent(self, vectors: Array) -> Array:
        return self._reflect(self.backend.xp.pad(vectors, ((0, 0), (self.removed, 0))))

    def lift(self, vectors: Array) -> Array:
        return self.parent.lift(self.to_parent(vectors))

    def lower(self, vectors: Array) -> Array:
        return self._reflect(self.parent.lower(vectors))[:, self.removed :]

    def fold(self, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        return self.parent.fold(function, merge)

    def _write(self) -> Covariance:
        matrix = self.sum_slabs(self.backend.xp.eye(self.size), lambda _, scores: scores @ scores.T)
        return Covariance(self.backend, matrix, self.backend.diagonal(matrix))
