"""The options that every Numba kernel is compiled with."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Numba invalidates a cached function only when its own file changes, not a helper's.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))
# Kernels are serial and release the GIL: Numba's own threading layers abort under fork or
# concurrent callers. No fastmath, so that NaN and infinity reach the sums that reveal them.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only other kernels call."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, _nrt=False, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an entry point, cached on disk where any cache folder is writable."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return numba.njit(cache=True, _nrt=False, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(_nrt=False, **_OPTIONS)(function)
