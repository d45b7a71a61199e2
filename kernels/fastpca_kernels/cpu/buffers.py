"""Arrays that vector code may read and write in whole, aligned vectors."""

import math
from typing import Any

import numpy as np

from .simd import VECTOR_BYTES

SCRATCH_BYTES = 48 << 20  # what all threads together may spend on accumulators of their own
_LINE = 64


def padded(shape: tuple[int, ...], dtype: Any, multiple: int = 0, zero: bool = True) -> np.ndarray:
    """An array that starts on a cache line, with rows rounded up to a multiple (of one vector)."""
    itemsize = np.dtype(dtype).itemsize
    multiple = multiple or VECTOR_BYTES // itemsize
    shape = (*shape[:-1], -(-shape[-1] // multiple) * multiple)
    size = math.prod(shape) * itemsize
    raw = (np.zeros if zero else np.empty)(size + _LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _LINE)


def padded_copy(values: np.ndarray, dtype: Any) -> np.ndarray:
    copy = padded(values.shape, dtype)
    copy[:, : values.shape[1]] = values
    return copy
