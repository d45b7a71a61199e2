"""The smallest kernel, which shows whether Numba can compile SIMD code on this machine."""

import numba
import numpy as np

from .jit import kernel
from .simd import MAX_LANES
from .simd.vectors import load, multiply_add, store


def require_compiler() -> None:
    """Raise if kernels cannot run. It compiles once, and then takes microseconds."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError("NUMBA_DISABLE_JIT is set")
    _square_and_add(np.ones(MAX_LANES))


@kernel
def _square_and_add(values: np.ndarray) -> None:
    vector = load(values, 0)
    store(values, 0, multiply_add(vector, vector, vector))
