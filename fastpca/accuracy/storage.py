"""How much of a column's variance may be the rounding of its stored values."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..blocks import Array, Namespace, epsilon, to_host

# One rounding has the variance spacing ** 2 / 12. This many are allowed for, by a float's bytes:
# 16-bit values are cast from wider ones, but the others have usually been computed on.
ROUNDINGS = {2: 3, 4: 9, 8: 48}
COVARIANCE_ROUNDINGS = 4  # times epsilon, that computing a covariance leaves in an entry
LONGEST_STEP = 16  # times the deviation of rounding: values further apart really differ


class _Format(NamedTuple):
    spacing: float  # of its values from 1 to 2
    smallest_normal: float
    variance: float  # of its rounding, in squared spacings
    is_float: bool


@cache
def _format(dtype: np.dtype) -> _Format:
    """Integers are exact. They round only in float64, after their mean is subtracted."""
    is_float = dtype.kind in "fV"
    return _Format(
        spacing=epsilon(dtype),
        smallest_normal=float(np.finfo(dtype).smallest_normal) if dtype.kind == "f" else 0.0,
        variance=ROUNDINGS[dtype.itemsize if is_float else 8] / 12,
        is_float=is_float,
    )


def rounding_deviations(
    stored: np.dtype | Sequence[np.dtype], means: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    """The standard deviation of each column's rounding, given one dtype or one for each."""
    if isinstance(stored, np.dtype):
        kind = _format(stored)
    else:
        kind = _Format(*np.array([_format(np.dtype(dtype)) for dtype in stored]).T)
    largest = abs(means) * kind.is_float + 2 * deviations  # of the typical values
    _, exponents = np.frexp(np.maximum(largest, kind.smallest_normal))
    spacings = np.ldexp(kind.spacing / 2, exponents)
    return np.where(largest > 0, np.sqrt(kind.variance) * spacings, 0.0)


def is_constant(deviations: np.ndarray, steps: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """Whether rounding explains each column's deviation, and the steps between its values.

    A real step in rows of very low weight adds less to the deviation than rounding does.
    """
    return (deviations <= rounding) & (steps <= LONGEST_STEP * rounding)


class StorageRounding(NamedTuple):
    """What storage may have added to the eigenvalues."""

    by_column: np.ndarray  # to the squares of each column that varies
    rows: float | None  # None if it is a covariance matrix that was stored
    arithmetic: float = 0.0  # the share of that matrix's rounding which products with it add again

    @classmethod
    def of_covariance(
        cls, stored: np.dtype, variances: np.ndarray, seen: float
    ) -> "StorageRounding":
        """`seen` is the relative rounding that its negative eigenvalues have shown."""
        relative = max(COVARIANCE_ROUNDINGS * epsilon(stored), seen)
        in_float64 = COVARIANCE_ROUNDINGS * float(np.finfo(np.float64).eps)
        return cls(relative * variances, rows=None, arithmetic=in_float64 / relative)

    def largest(self) -> float:
        """Along any direction."""
        return float(self.by_column.max(initial=0) * self._edge(3 * len(self.by_column)))

    def along(self, vectors: Array, xp: Namespace) -> np.ndarray:
        """Only the columns that a vector loads on count against it."""
        terms = vectors * vectors * xp.asarray(self.by_column)
        typical = terms.sum(axis=1, keepdims=True)
        shares = terms / (typical + np.finfo(float).tiny)
        # The squares of Gaussian loadings are as uneven as those of a third as many equal ones.
        columns = 3 / to_host((shares * shares).sum(axis=1)).clip(1 / max(1, len(self.by_column)))
        return to_host(typical)[:, 0] * self._edge(columns)

    def _edge(self, columns: np.ndarray | float) -> np.ndarray | float:
        """The largest eigenvalue of rounding in that many columns, over the typical one."""
        if self.rows is None:
            return np.sqrt(columns) + self.arithmetic * 3 * len(self.by_column)
        return (1 + np.sqrt(columns / self.rows)) ** 2
