"""What follows from the type that values are stored in."""

from collections.abc import Iterable

import numpy as np

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
EXACT_INTEGERS = 2**53  # float64 holds every integer up to this
LOW_BITS = 0x7FF  # of a 64-bit integer: float64 holds the other 53
BFLOAT16_EPSILON = 2.0**-7


def result_dtype(stored: np.dtype) -> np.dtype:
    """float32 for floats of 32 bits or fewer, and float64 for everything else."""
    is_float = stored.kind in "fV"  # to NumPy, bfloat16 is of kind V
    return FLOAT32 if is_float and stored.itemsize <= 4 else FLOAT64


def epsilon(stored: np.dtype) -> float:
    """The relative rounding of stored values. Integers round when they become float64."""
    if stored.kind == "V":
        return BFLOAT16_EPSILON
    return float(np.finfo(FLOAT64 if stored.kind in "iub" else stored).eps)


def coarsest(dtypes: Iterable[np.dtype]) -> np.dtype:
    """The one that rounds most. Any float rounds more than an integer."""
    return max(dtypes, key=lambda dtype: 0.0 if dtype.kind in "iub" else epsilon(dtype))


def is_long_integer(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 8


def difference(values: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """values - shift in float64, keeping the last digits of 64-bit integers."""
    if not is_long_integer(values.dtype):
        return values.astype(np.float64, copy=False) - shift
    low = values & LOW_BITS
    return ((values - low).astype(np.float64) - shift) + low.astype(np.float64)
