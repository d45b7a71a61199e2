"""Rows that are centred exactly, though they are never written out whole."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastpca_kernels.centred import Centred

from .._utils.spans import spans
from ..backends import Backend
from ..blocks import Array

QR_SLAB = 4  # rows for each column, at least: the triangle is factored again with every slab


class CentredRows(NamedTuple):
    """A = z - outer(roots, offset), because z's shift is close to the mean, not equal to it."""

    backend: Backend
    z: Centred
    offset: np.ndarray

    @property
    def T(self) -> "CentredRows":
        return self._replace(z=self.z.T)

    def split(self, rows: int) -> Iterator["CentredRows"]:
        for span in spans(self.z.shape[0], rows):
            offset = self.offset[span] if self.z.transposed else self.offset
            yield CentredRows(self.backend, self.z.rows(span), offset)

    def project(self, vectors: Array) -> Array:
        """vectors @ A.T."""
        left, right = self._correction()
        product = self.backend.project(self.z, vectors.T, np.zeros(len(vectors)), np.float64)
        product = self.backend.xp.asarray(product)
        self.backend.subtract_outer(product, left, vectors @ right)
        return product.T

    def dense(self) -> Array:
        values = self.backend.densified(self.z)
        self.backend.subtract_outer(values, *self._correction())
        return values

    def factor(self) -> Array:
        """A matrix R with R'R = A'A, from Householder QR of one slab after another."""
        width = self.z.shape[1]
        factor = self.backend.xp.empty((0, width))
        for slab in self.split(max(QR_SLAB * width, self.backend.slab_rows(width))):
            factor = stack_factors(self.backend, factor, slab.dense())
        return factor

    def _correction(self) -> tuple[Array, Array]:
        """The two vectors whose outer product is z - A."""
        xp = self.backend.xp
        roots = xp.asarray(np.ones(self.z.x.shape[0]) if self.z.roots is None else self.z.roots)
        offset = xp.asarray(self.offset)
        return (offset, roots) if self.z.transposed else (roots, offset)


def stack_factors(backend: Backend, *factors: Array) -> Array:
    """One factor for all their rows, with no more rows than columns."""
    stacked = backend.xp.concatenate(factors)
    return backend.xp.linalg.qr(stacked, mode="r") if len(stacked) > stacked.shape[1] else stacked
