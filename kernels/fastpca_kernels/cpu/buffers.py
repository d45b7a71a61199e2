"""Arrays that vector code may read and write in whole, aligned vectors."""

import math

import numpy as np
from numpy.typing import DTypeLike

from ..sizes import round_up
from .simd import LINE_BYTES, VECTOR_BYTES

SCRATCH_BYTES = 48 << 20  # what all threads together may spend on accumulators of their own


def _aligned_bytes(size: int, zero: bool) -> np.ndarray:
    allocate = np.zeros if zero else np.empty
    memory = allocate(size + LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % LINE_BYTES
    return memory[start : start + size]


def aligned(shape: tuple[int, ...], dtype: DTypeLike, zero: bool = True) -> np.ndarray:
    """An array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, _aligned_bytes(size, zero))


def padded(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Aligned zeros, with each row lengthened to whole vectors."""
    lanes = VECTOR_BYTES // np.dtype(dtype).itemsize
    return aligned((*shape[:-1], round_up(shape[-1], lanes)), dtype)


def padded_copy(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """An aligned copy, with each row lengthened to whole vectors by zeros."""
    copy = padded(values.shape, dtype)
    copy[..., : values.shape[-1]] = values
    return copy
