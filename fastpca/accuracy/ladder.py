"""The precisions that products can have, cheapest first. A fit climbs until the contract holds."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fastpca_kernels.centred import Centred

from ..blocks import Block, result_dtype
from .contract import Contract
from .spectrum import Spectrum


class Precision(NamedTuple):
    """A rung of the ladder."""

    name: str
    dtype: type  # of a product's operands
    scatter_dtype: type  # the same in a covariance or Gram matrix
    tightest_tol: float  # it is not tried for a lower `tol`
    smallest_rest: float  # a smaller share of the variance, left over, is lost in its rounding
    widest_multiplier: float  # that it can apply to a column or a row

    @property
    def eps(self) -> float:
        return float(np.finfo(self.dtype).eps)

    def suits(self, stored: np.dtype, tol: float | None, offered: Collection[type]) -> bool:
        """Whether it is worth trying on a backend that multiplies in the `offered` dtypes."""
        if self.scatter_dtype not in offered or self.dtype_for(stored) != self.dtype:
            return False
        return Contract.of(result_dtype(stored), tol).tol >= self.tightest_tol

    def dtype_for(self, stored: np.dtype) -> type:
        return self.dtype if result_dtype(stored) == np.float32 else np.float64

    def dtype_of(self, block: Block) -> type:
        """A block may be stored more precisely than its source's first, or have extreme weights."""
        if block.roots is not None and not self.can_apply(block.roots[block.roots > 0] ** 2):
            return np.float64
        return self.dtype_for(block.dtype)

    def for_scatter(self, z: Centred) -> Centred:
        """z as this rung multiplies it by itself, unless z has been given a wider dtype."""
        return z._replace(dtype=self.scatter_dtype) if z.dtype == self.dtype else z

    def can_apply(self, multiplier: np.ndarray) -> bool:
        widest = self.widest_multiplier
        return bool(1 / widest < multiplier.min(initial=1) and multiplier.max(initial=1) < widest)

    def shows_the_rest(self, spectrum: Spectrum, total: float, rank: int) -> bool:
        """Whether what the eigenpairs leave of the total needs no higher rung."""
        if len(spectrum.values) >= rank or spectrum.rest is not None:
            return True
        return 1 - spectrum.values.sum() / total > self.smallest_rest


INT16 = Precision(
    name="int16",
    dtype=np.float32,
    scatter_dtype=np.int16,
    tightest_tol=1e-4,
    smallest_rest=1e-2,
    widest_multiplier=1e30,
)
# For float64 results. Its eigenpairs are measured and corrected by an exact pass.
CORRECTED_INT16 = Precision(
    name="int16",
    dtype=np.float64,
    scatter_dtype=np.int16,
    tightest_tol=1e-6,
    smallest_rest=0.0,
    widest_multiplier=np.inf,
)
FLOAT32 = Precision(
    name="float32",
    dtype=np.float32,
    scatter_dtype=np.float32,
    tightest_tol=1e-5,
    smallest_rest=1e-3,
    widest_multiplier=1e30,
)
FLOAT64 = Precision(
    name="float64",
    dtype=np.float64,
    scatter_dtype=np.float64,
    tightest_tol=0.0,
    smallest_rest=0.0,
    widest_multiplier=np.inf,
)
LADDER = (FLOAT32, FLOAT64)  # int16 goes before them only where a forecast is in its favour


def fixed_point_rung(stored: np.dtype) -> Precision:
    return INT16 if result_dtype(stored) == np.float32 else CORRECTED_INT16


def ladder(stored: np.dtype, tol: float | None, offered: Collection[type]) -> tuple[Precision, ...]:
    """The rungs that suit a fit. The last is float64."""
    return tuple(rung for rung in LADDER if rung.suits(stored, tol, offered))
