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


@dataclass(frozen=True, eq=False)
class Reduced:
    """Moments on the host, with either their scatter matrix or a factor R with R'R = scatter.

    A float64 scatter matrix holds more than float32 rows did. Other rows leave a factor, because
    squaring would lose half their digits.
    """

    moments: Moments
    factor: np.ndarray | None

    @classmethod
    def of(cls, block: Block, backend: Backend, center: bool, squared: bool) -> "Reduced":
        n, d = block.shape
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

    def merged(self, other: "Reduced") -> "Reduced":
        """Of both sets of rows. It overwrites both scatter matrices: see `copied`."""
        if self.factor is None and other.factor is None:
            return Reduced(self.moments.merged(other.moments, HOST), factor=None)
        first = replace(self.moments, scatter=None)
        second = replace(other.moments, scatter=None)
        factor = np.vstack([self.rows(), other.rows(), first.between(second)])
        if len(factor) > STACKED * factor.shape[1]:
            factor = stack_factors(HOST, factor)
        return Reduced(first.merged(second, HOST), factor)

    def copied(self) -> "Reduced":
        """With a scatter matrix of its own."""
        if self.moments.scatter is None:
            return self
        return Reduced(replace(self.moments, scatter=np.array(self.moments.scatter)), factor=None)
