"""The operator on a source's own columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import iadd
from typing import NamedTuple, TypeVar

import numpy as np

from fastpca_kernels.centred import Centred

from ..accuracy import FLOAT64, Precision
from ..accuracy.rounding import SMALL_OFFSET, ScatterRounding
from ..backends import Backend
from ..blocks import Array, Block
from ..moments import CentredRows, Columns, Moments, survey
from ..moments.shift import representable
from ..sources import Source
from .covariance import Covariance
from .rows import RowOperator

T = TypeVar("T")


class Data(RowOperator):
    """Constant columns are left out of its coordinates, so no axis can load on them.

    `moments` are from a first pass over the source. Their scatter matrix, if any, is used up.
    """

    def __init__(
        self,
        source: Source,
        backend: Backend,
        columns: Columns,
        moments: Moments,
        precision: Precision,
    ) -> None:
        if not precision.can_apply(columns.multiplier):
            precision = FLOAT64
        costs = source.costs(backend, moments.rows, precision.dtype)
        super().__init__(backend, costs, len(columns.varying), precision)
        self.source = source
        self.columns = columns
        self.moments = moments
        self.passes = 1
        self.rank = min(self.size, moments.rows - 1 if columns.center else moments.rows)
        shift = np.where(moments.shifted, representable(columns.mean, source.dtype), 0.0)
        offset = (moments.origin - shift + moments.offset) * columns.multiplier
        self.centring = _Centring(backend, shift, columns.multiplier, offset, precision)
        # Fused products correct for the offset afterwards, which is accurate while it is small.
        self.fused = moments.weight * (offset @ offset) <= SMALL_OFFSET * columns.total

    def fold(self, function: Callable[[CentredRows], T], merge: Callable[[T, T], T]) -> T:
        self.passes += 1
        return self.source.fold(partial(self.centring.apply, function), merge)

    def to_columns(self, vectors: Array) -> Array:
        return self.columns.expand(vectors, self.backend)

    def from_columns(self, vectors: Array) -> Array:
        return self.columns.select(vectors, self.backend)

    def axes(self, vectors: Array) -> Array:
        return vectors

    def times(self, vectors: Array) -> Array:
        if not self.fused:
            return super().times(vectors)
        v = self.to_columns(vectors).T
        offset = self.backend.xp.asarray(self.centring.offset)
        product = self.fold(lambda rows: rows.backend.times(rows.z, v), iadd)
        self.backend.subtract_outer(product, offset, self.moments.weight * (offset @ v))
        return self.from_columns(product.T)

    def _write_covariance(self) -> Covariance:
        columns = self.columns
        moments = self.moments
        self.moments = replace(moments, scatter=None)
        if moments.scatter is None:
            self.passes += 1
            moments = survey(
                self.source, self.backend, columns.center, self.precision, scatter=True
            )
        moments = moments.in_units(columns.multiplier, self.backend)
        assert moments.scatter is not None
        matrix = columns.select_square(moments.scatter, self.backend)
        varying = columns.varying
        rounding = ScatterRounding(moments.summed[varying], moments.error[:, varying])
        return Covariance(self.backend, matrix, rounding)


class _Centring(NamedTuple):
    """What turns a block into rows of A. It is small, because Dask sends it to its workers."""

    backend: Backend
    shift: np.ndarray
    multiplier: np.ndarray
    offset: np.ndarray
    precision: Precision

    def apply(self, function: Callable[[CentredRows], T], block: Block) -> T:
        dtype = self.precision.dtype_for(block.dtype)
        z = Centred(block.values, self.shift, scale=self.multiplier, roots=block.roots, dtype=dtype)
        return function(CentredRows(self.backend, z, self.offset))
