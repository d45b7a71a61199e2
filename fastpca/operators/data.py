"""The operator on a source's own columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from operator import iadd
from typing import TypeVar

import numpy as np

from ..accuracy import FLOAT64, Precision
from ..accuracy.rounding import SMALL_OFFSET, ScatterRounding, is_poor_shift
from ..backends import Backend
from ..blocks import Array
from ..moments import CentredRows, Centring, Columns, Moments, Survey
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
        rows = min(moments.rows, round(moments.observations))
        self.rank = min(self.size, rows - 1 if columns.center else rows)

    @cached_property
    def centring(self) -> Centring:
        shift = _shift(self.columns, self.moments, self.source.dtype)
        if self.precision.dtype == np.float32:
            shift = _nearest_float32(shift)  # kernels subtract that in one step instead of two
        multiplier = self.columns.multiplier
        return Centring.of(self.moments, shift, multiplier, self.backend, self.precision)

    @cached_property
    def fused(self) -> bool:
        """Whether products may correct for the offset afterwards, which needs it to be small."""
        # This is no job for BLAS, whose threads would go on spinning through the next pass.
        offset_squares = self.moments.weight * np.sum(self.centring.offset**2)
        return bool(offset_squares <= SMALL_OFFSET * self.columns.total)

    def fold(self, function: Callable[[CentredRows], T], merge: Callable[[T, T], T]) -> T:
        self.passes += 1
        return self.source.fold(partial(self.centring.fold, function, merge), merge)

    def on_all_rows(self, function: Callable[[CentredRows], T]) -> T:
        """A pass over a source that is one block, so that nothing is merged."""
        self.passes += 1
        whole = self.centring.whole
        return self.source.fold(lambda block: function(whole(block)), lambda only, _: only)

    def to_columns(self, vectors: Array) -> Array:
        return self.columns.expand(vectors, self.backend)

    def from_columns(self, vectors: Array) -> Array:
        return self.columns.select(vectors, self.backend)

    def axes(self, vectors: Array, tol: float) -> Array:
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
            survey = Survey(self.backend, columns.center, self.precision, scatter=True)
            moments = survey.of_source(self.source)
        moments = moments.in_units(columns.multiplier, self.backend)
        assert moments.scatter is not None
        matrix = columns.select_square(moments.scatter, self.backend)
        varying = columns.varying
        rounding = ScatterRounding(moments.summed[varying], moments.error[:, varying])
        return Covariance(self.backend, matrix, rounding)


def _shift(columns: Columns, moments: Moments, stored: np.dtype) -> np.ndarray:
    """The mean, but 0 for columns with implicit zeros, unless they are too far from zero."""
    shifted = moments.shifted
    if not shifted.all():
        with np.errstate(over="ignore"):  # a constant column may be huge
            mean_squares = moments.weight * (columns.mean * columns.multiplier) ** 2
        shifted = shifted | is_poor_shift(mean_squares, columns.squares, stored, sparse=True)
    return np.where(shifted, representable(columns.mean, stored), 0.0)


def _nearest_float32(values: np.ndarray) -> np.ndarray:
    """In float64. A stream's later blocks may hold values beyond the range of its first."""
    largest = np.finfo(np.float32).max
    return values.clip(-largest, largest).astype(np.float32).astype(np.float64)
