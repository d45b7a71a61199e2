"""The product of two vectors that are padded with zeros."""

import numpy as np

from ..jit import helper
from ..simd.vectors import lanes, load, multiply_add, splat, total


@helper
def dot(left: np.ndarray, right: np.ndarray, length: int) -> float:
    """Of their first entries: that many, and the others in the last register."""
    sums = splat(left.dtype.type(0))
    for j in range(0, length, lanes(left)):
        sums = multiply_add(load(left, j), load(right, j), sums)
    return total(sums)
