"""All that PCA needs of rows that cannot be read again, in the space of a d x d matrix."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..accuracy import FLOAT64
from ..accuracy.rounding import SQUARABLE
from ..backends import HOST, Backend
from ..blocks import Block, to_host
from .cholesky import cholesky_factor, eigenvalues_exceed
from .measure import Survey
from .moments import Moments
from .rows import CentredRows, Centring, stack_factors

TALL = 2  # with more rows than this for each column, a scatter matrix is quicker than QR
STACKED = 3  # factors are stacked to this many rows for each column before a QR
FEW = 0.5  # rows for each column: so few are quicker to solve, or to add, than their scatter matrix


@dataclass(frozen=True, eq=False)
class Reduced:
    """Moments on the host, with either their scatter matrix or a factor R with R'R = scatter.

    A float64 scatter matrix holds more than float32 rows did, so those may be `squared`. Other
    rows leave a factor, because squaring would lose half their digits. Neither is ever changed.
    """

    moments: Moments
    factor: np.ndarray | None

    @classmethod
    def of(cls, block: Block, backend: Backend, center: bool, squared: bool) -> "Reduced":
        n, d = block.shape
        multiplies_quicker = block.sparse or block.on_device or block.dtype.itemsize == 1
        if n <= FEW * d and not multiplies_quicker:
            squared = False
        moments = Survey(backend, center, FLOAT64, scatter=squared or n > TALL * d).of_block(block)
        scatter = to_host(moments.scatter)
        if squared:
            return cls(replace(moments, scatter=np.ascontiguousarray(scatter)), factor=None)
        moments = replace(moments, scatter=None)
        if scatter is not None and eigenvalues_exceed(SQUARABLE, scatter, moments.summed):
            return cls(moments, cholesky_factor(scatter) / moments.unit)
        centring = Centring.of(moments, moments.origin, moments.unit, backend, FLOAT64)
        factor = centring.fold(CentredRows.factor, partial(stack_factors, backend), block)
        return cls(moments, to_host(factor) / moments.unit)

    def rows(self) -> np.ndarray:
        """A few rows with the same scatter as all that were reduced."""
        if self.factor is not None:
            return self.factor
        assert self.moments.scatter is not None
        return cholesky_factor(self.moments.scatter) / self.moments.unit

    def scatter_in(self, unit: np.ndarray) -> np.ndarray:
        """The scatter matrix of each value times its column's unit. It is only to be read."""
        moments = self.moments
        if np.count_nonzero(unit != moments.unit):
            moments = replace(moments, scatter=np.array(moments.scatter)).in_units(unit, HOST)
        assert moments.scatter is not None
        return moments.scatter

    def merged(self, other: "Reduced", squared: bool) -> "Reduced":
        """Of both sets of rows."""
        first = replace(self.moments, scatter=None)
        second = replace(other.moments, scatter=None)
        moments = first.merged(second, HOST)
        factors = [part.factor for part in (self, other) if part.factor is not None]
        squares = [part for part in (self, other) if part.factor is None]
        rows = np.vstack([*factors, first.between(second)])
        n, d = rows.shape
        if not squares and (not squared or n <= FEW * d):
            return Reduced(moments, stack_factors(HOST, rows) if n > STACKED * d else rows)
        rows *= moments.unit
        scatter = rows.T @ rows if n > 1 else rows.T * rows  # NumPy's matmul is slow for one
        for part in squares:
            scatter += part.scatter_in(moments.unit)
        return Reduced(replace(moments, scatter=scatter), factor=None)
