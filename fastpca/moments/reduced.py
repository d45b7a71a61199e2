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

TALL = 2  # rows for each column: a block with no more is kept as it is, and is only centred
STACKED = 3  # factors are stacked to this many rows for each column before a QR
FEW = 0.5  # rows for each column: so few are quicker to solve, or to add, than their scatter matrix
HEADROOM = 4  # times that its squares may grow before a scatter matrix has to be tested again


@dataclass(frozen=True, eq=False)
class Reduced:
    """Moments on the host, with either their scatter matrix or a factor R with R'R = scatter.

    A float64 scatter matrix holds more than float32 rows did, so those are always `squarable`.
    Other rows leave one only while it is well conditioned, since squaring loses half the digits
    of a small component. No array is ever changed.
    """

    moments: Moments
    factor: np.ndarray | None = None
    floor: np.ndarray | float = 0.0  # the scatter is known to exceed diag(floor ** 2). Not saved.

    @classmethod
    def of(cls, block: Block, backend: Backend, center: bool, squarable: bool) -> "Reduced":
        n, d = block.shape
        multiplies_quickly = block.sparse or block.on_device or block.dtype.itemsize == 1
        scatter = (n > FEW * d or multiplies_quickly) if squarable else n > TALL * d
        moments = Survey(backend, center, FLOAT64, scatter).of_block(block)
        if scatter:
            squared = cls(replace(moments, scatter=np.ascontiguousarray(to_host(moments.scatter))))
            if kept := squared._if_precise(squarable):
                return kept
            moments = replace(moments, scatter=None)
        centring = Centring.of(moments, moments.origin, moments.unit, backend, FLOAT64)
        rows_of = CentredRows.factor if n > TALL * d else CentredRows.dense
        factor = centring.fold(rows_of, partial(stack_factors, backend), block)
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

    def merged(self, other: "Reduced", squarable: bool) -> "Reduced":
        """Of both sets of rows."""
        first = replace(self.moments, scatter=None)
        second = replace(other.moments, scatter=None)
        moments = first.merged(second, HOST)
        between = first.between(second)
        if self._is_worth_squaring_with(other, squarable):
            scatter = _scatter_of([self, other], between, moments.unit)
            floor = np.hypot(self.floor, other.floor)
            squared = Reduced(replace(moments, scatter=scatter), floor=floor)
            if kept := squared._if_precise(squarable):
                return kept
        rows = np.vstack([self.rows(), other.rows(), between])
        is_long = len(rows) > STACKED * len(between)
        return Reduced(moments, stack_factors(HOST, rows) if is_long else rows)

    def _is_worth_squaring_with(self, other: "Reduced", squarable: bool) -> bool:
        if self.factor is None or other.factor is None:
            return True
        d = self.factor.shape[1]
        if squarable:
            return len(self.factor) + len(other.factor) > FEW * d
        # It may be refused, so it is tried as the rows reach d, 2 d, 4 d and so on.
        before = max(self.moments.rows, other.moments.rows)
        after = self.moments.rows + other.moments.rows
        return (after // (d + 1)).bit_length() > (before // (d + 1)).bit_length()

    def _if_precise(self, squarable: bool) -> "Reduced | None":
        """Itself, if its scatter matrix has lost nothing that matters."""
        moments = self.moments
        needed = np.sqrt(SQUARABLE * moments.summed) / moments.unit
        if squarable or (self.floor >= needed).all():
            return self
        assert moments.scatter is not None
        if eigenvalues_exceed(HEADROOM * SQUARABLE, moments.scatter, moments.summed):
            return replace(self, floor=np.sqrt(HEADROOM) * needed)
        return None


def _scatter_of(parts: list[Reduced], between: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """A new matrix, from one product of all the rows, and the parts that are squared already."""
    rows = np.vstack([*(part.factor for part in parts if part.factor is not None), between])
    rows *= unit
    scatter = rows.T @ rows if len(rows) > 1 else rows.T * rows  # NumPy's matmul is slow for one
    for part in parts:
        if part.factor is None:
            scatter += part.scatter_in(unit)
    return scatter
