"""NumPy's and CuPy's arrays, and how to tell them apart without importing CuPy."""

import sys
from typing import Any, TypeAlias

import numpy as np

from .._utils.extras import require

Array: TypeAlias = np.ndarray  # or CuPy's, which has the same interface
Sparse: TypeAlias = Any  # a CSR matrix of SciPy's or CuPy's
Namespace: TypeAlias = Any  # the module numpy or cupy


def _is_sparse_in(module: str, x: object) -> bool:
    return module in sys.modules and sys.modules[module].issparse(x)


def is_sparse(x: object) -> bool:
    if isinstance(x, np.ndarray):
        return False
    return _is_sparse_in("scipy.sparse", x) or _is_sparse_in("cupyx.scipy.sparse", x)


def on_device(x: object) -> bool:
    """Whether x is a CuPy array or sparse matrix."""
    if isinstance(x, np.ndarray) or sys.modules.get("cupy") is None:
        return False
    return isinstance(x, sys.modules["cupy"].ndarray) or _is_sparse_in("cupyx.scipy.sparse", x)


def is_host_csc(x: Any) -> bool:
    return is_sparse(x) and x.format == "csc" and not on_device(x)


def to_host(x: Any) -> Any:
    return x.get() if on_device(x) else x


def cupy() -> Namespace:
    """CuPy, for data that another library holds on a GPU."""
    return require("cupy", "cuda13")


def namespace(x: object) -> Namespace:
    return cupy() if on_device(x) else np
