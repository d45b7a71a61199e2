"""The operator on a source's own columns."""

from collections.abc import Callable
from functools import partial
from operator import iadd
from typing import Any, TypeVar

import numpy as np

from fastpca_kernels.centred import Centred

from ..anchor import representable
from ..backends import Array, Backend
from ..columns import Columns
from ..costs import Costs
from ..moments import Moments
from ..sources import Block, Source
from .covariance import Covariance
from .operator import Operator, Piece

T = TypeVar("T")


def survey(source: Source, backend: Backend, center: bool, dtype: Any, product: bool) -> Moments:
    """The first pass: moments, and with `product` the scatter matrix too."""
    measure = partial(Moments.of, backend=backend, center=center, dtype=dtype, product=product)
    return source.fold(measure, partial(Moments.merge, backend=backend))


class Data(Operator):
    """Constant columns are left out of its coordinates, so no axis can load on them."""

    def __init__(
        self, source: Source, backend: Backend, columns: Columns, moments: Moments, dtype: Any
    ) -> None:
        self.source, self.backend, self.columns, self.moments = source, backend, columns, moments
        self.dtype, self.size, self.passes = dtype, len(columns.varying), 1
        self.rank = min(self.size, moments.rows - columns.center)  # at most
        self.costs = Costs(
            backend.speeds,
            moments.rows,
            source.columns,
            source.dtype.itemsize,
            np.dtype(dtype).itemsize,
            source.density,
            source.fetch_seconds,
        )
        self.shift = representable(columns.mean, source.dtype) * moments.shifted
        self.offset = (moments.origin - self.shift + moments.offset) * columns.multiplier
        # Fused products correct for the offset afterwards, which is accurate while it is small.
        self.fused = moments.weight * (self.offset @ self.offset) <= 30 * columns.squares.sum()

    def fold(self, function: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        self.passes += 1
        place = self.backend, self.shift, self.columns.multiplier, self.offset, self.dtype
        return self.source.fold(partial(_on_piece, function, *place), merge)

    def lift(self, vectors: Array) -> Array:
        return self.columns.expand(vectors, self.backend)

    def lower(self, vectors: Array) -> Array:
        return self.columns.select(vectors, self.backend)

    def times(self, vectors: Array) -> Array:
        if not self.fused:
            return super().times(vectors)
        v, offset = self.lift(vectors).T, self.backend.xp.asarray(self.offset)
        product = self.fold(lambda piece: piece.backend.times(piece.z, v), iadd)
        self.backend.subtract_outer(product, offset, self.moments.weight * (offset @ v))
        return self.lower(product.T)

    def _write(self) -> Covariance:
        moments = self.moments
        if moments.scatter is None:
            self.passes += 1
            moments = survey(self.source, self.backend, self.columns.center, self.dtype, True)
        moments.convert(self.columns.multiplier, self.backend)
        varying = self.columns.varying
        matrix: Array = moments.scatter
        if self.size < len(matrix):
            matrix = self.lower(matrix).take(
                self.backend.holding(matrix).xp.asarray(varying), axis=0
            )
        moments.scatter = None
        return Covariance(self.backend, matrix, moments.summed[varying], moments.error[:, varying])


def _on_piece(
    function: Callable[[Piece], T],
    backend: Backend,
    shift: np.ndarray,
    scale: np.ndarray,
    offset: np.ndarray,
    dtype: Any,
    block: Block,
) -> T:
    return function(
        Piece(
            backend,
            Centred(block.values, shift, scale, block.roots, block.product_dtype(dtype)),
            offset,
        )
    )
