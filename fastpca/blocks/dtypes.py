"""What follows from the type that values are stored in."""

import numpy as np

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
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
