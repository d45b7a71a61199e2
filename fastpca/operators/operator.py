"""What a solver may ask of the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from operator import iadd
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from fastpca_kernels.centred import Centred

from ..backends import Array, Backend, spans
from ..costs import Costs

if TYPE_CHECKING:
    from .covariance import Covariance

T = TypeVar("T")


class Piece(NamedTuple):
    """Rows of A, which are z - outer(roots, offset): z's shift is close to the mean, not equal."""

    backend: Backend
    z: Centred
    offset: np.ndarray

    @property
    def T(self) -> "Piece":
        return self._replace(z=self.z.T)

    @property
    def correction(self) -> tuple[Array, Array]:
        roots = np.ones(self.z.x.shape[0]) if self.z.roots is None else self.z.roots
        left, right = map(self.backend.xp.asarray, (roots, self.offset))
        return (right, left) if self.z.transposed else (left, right)

    def split(self, rows: int) -> Iterator["Piece"]:
        for span in spans(self.z.shape[0], rows):
            offset = self.offset[span] if self.z.transposed else self.offset
            yield Piece(self.backend, self.z.rows(span), offset)

    def project(self, vectors: Array) -> Array:
        """vectors @ A.T."""
        left, right = self.correction
        product = self.backend.project(self.z, vectors.T, np.zeros(len(vectors)), np.float64)
        product = self.backend.xp.asarray(product)
        self.backend.subtract_outer(product, left, vectors @ right)
        return product.T

    def dense(self) -> Array:
        values = self.backend.explicit(self.z)
        values = values.toarray() if hasattr(values, "toarray") else values
        self.backend.subtract_outer(values, *self.correction)
        return values


class Operator(ABC):
    """A'A on a space of `size` coordinates. Vectors are rows, of the backend's kind."""

    backend: Backend
    costs: Costs
    size: int
    dtype: Any  # of its products
    _written: "Covariance | None" = None

    def covariance(self) -> "Covariance":
        """A'A, written out. Solving again takes no second pass."""
        if self._written is None:
            self._written = self._write()
        return self._written

    @abstractmethod
    def _write(self) -> "Covariance": ...

    def times(self, vectors: Array) -> Array:
        """vectors @ A'A. This plain form centres the scores, so no large terms cancel."""
        return self.lower(self.sum_slabs(vectors, lambda part, scores: part.T.project(scores)))

    def sum_slabs(self, vectors: Array, term: Callable[[Piece, Array], Array]) -> Array:
        """The sum over slabs of term(slab, the slab's scores on vectors)."""
        lifted, rows = self.lift(vectors), 16 * self.backend.slab_rows(len(vectors))
        return self.fold(
            lambda piece: sum(term(part, part.project(lifted)) for part in piece.split(rows)), iadd
        )

    @abstractmethod
    def fold(self, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        """One pass over the rows of A, whose columns are reached through `lift`."""

    def lift(self, vectors: Array) -> Array:
        """From this operator's coordinates to the columns of its pieces."""
        return vectors

    def lower(self, vectors: Array) -> Array:
        """The transpose of `lift`."""
        return vectors

    def triangle(self) -> Array:
        """A matrix R with R'R = A'A, from Householder QR of one slab after another."""
        return self.lower(self.fold(triangle, lambda a, b: stack_triangles(self.backend, a, b)))


def stack_triangles(backend: Backend, *factors: Array) -> Array:
    stacked = backend.xp.concatenate(factors)
    return backend.xp.linalg.qr(stacked, mode="r") if len(stacked) > stacked.shape[1] else stacked


def triangle(piece: Piece) -> Array:
    backend, width = piece.backend, piece.z.shape[1]
    factor = backend.xp.empty((0, width))
    for part in piece.split(max(4 * width, backend.slab_rows(width))):
        factor = stack_triangles(backend, factor, part.dense())
    return factor
