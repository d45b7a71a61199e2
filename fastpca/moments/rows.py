"""Rows that are centred exactly, though they are never written out whole."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np

from fastpca_kernels.centred import Centred

from .._utils.spans import spans
from ..accuracy import Precision
from ..backends import Backend
from ..blocks import Array, Block
from .moments import Moments
from .shift import as_centred

T = TypeVar("T")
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


class Centring(NamedTuple):
    """What turns blocks into centred rows. It is small, because Dask sends it to its workers."""

    backend: Backend
    shift: np.ndarray
    shift_low: np.ndarray  # its last digits, which only a copy can have subtracted
    multiplier: np.ndarray
    offset: np.ndarray  # what is left of the mean, times the multiplier
    precision: Precision
    shifts_zeros: bool  # whether a sparse block may lack values in a column that is shifted

    @classmethod
    def of(
        cls,
        moments: Moments,
        shift: np.ndarray,
        multiplier: np.ndarray,
        backend: Backend,
        precision: Precision,
    ) -> "Centring":
        """From a shift that is near the mean, or 0."""
        to_origin = (moments.origin - shift) + moments.origin_low
        low = np.where((shift != 0) & (moments.origin_low != 0), to_origin, 0.0)
        return cls(
            backend=backend,
            shift=shift,
            shift_low=low,
            multiplier=multiplier,
            offset=((to_origin - low) + moments.offset) * multiplier,
            precision=precision,
            shifts_zeros=bool(np.count_nonzero(shift[~moments.shifted])),
        )

    def fold(
        self, function: Callable[[CentredRows], T], merge: Callable[[T, T], T], block: Block
    ) -> T:
        if not self._needs_copies(block):
            return function(self._rows(block, self.shift))
        parts = block.parts_to_copy(self.backend.memory_limit)
        return reduce(merge, (function(self.whole(part)) for part in parts))

    def whole(self, block: Block) -> CentredRows:
        if not self._needs_copies(block):
            return self._rows(block, self.shift)
        copy = block.minus(self.shift).minus(self.shift_low)
        return self._rows(copy, shift=np.zeros(len(self.shift)))

    def _needs_copies(self, block: Block) -> bool:
        if np.count_nonzero(self.shift_low) or block.rounds_before(self.shift):
            return True
        return block.sparse and self.shifts_zeros

    def _rows(self, block: Block, shift: np.ndarray) -> CentredRows:
        z = as_centred(block, shift, scale=self.multiplier, dtype=self.precision.dtype_of(block))
        return CentredRows(self.backend, z, self.offset)


def stack_factors(backend: Backend, *factors: Array) -> Array:
    """One factor for all their rows, with no more rows than columns."""
    stacked = backend.xp.concatenate(factors)
    return backend.xp.linalg.qr(stacked, mode="r") if len(stacked) > stacked.shape[1] else stacked
