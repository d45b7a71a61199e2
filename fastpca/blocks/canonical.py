"""Any sparse matrix as checked, canonical CSR."""

from typing import Any

import numpy as np

from .arrays import Array, Sparse
from .cells import readable_dtype


def canonical_csr(x: Any, label: str) -> Sparse:
    """Any SciPy or CuPy sparse matrix as canonical CSR. The caller's is never modified.

    Canonical CSR shares the caller's memory. Any other form costs one sparse copy.
    """
    view = canonical_view(x, label)
    if view is not None:
        return view
    x = _rewrapped(x.copy() if x.format == "csr" else x.tocsr())
    x.sum_duplicates()
    return x.astype(readable_dtype(x.dtype)) if x.dtype != readable_dtype(x.dtype) else x


def canonical_view(x: Any, label: str) -> Sparse | None:
    """x on its own memory if it is canonical CSR, and otherwise None. A malformed one raises."""
    _check_indices(x, label)
    if x.format != "csr" or x.dtype != readable_dtype(x.dtype):
        return None
    x = _rewrapped(x)
    return x if x.has_canonical_format else None


def _rewrapped(x: Sparse) -> Sparse:
    """A new wrapper, because a stored flag may be stale and asking for one sets it."""
    count = int(x.indptr[-1])
    return type(x)((x.data[:count].ravel(), x.indices[:count].ravel(), x.indptr.ravel()), x.shape)


def _check_indices(x: Any, label: str) -> None:
    """Kernels, SciPy's included, trust the indices and would write out of bounds."""
    problem = f"{label} is a malformed sparse matrix:"
    if x.format == "coo":
        if not len(x.row) == len(x.col) == len(x.data):
            raise ValueError(f"{problem} its index arrays disagree.")
        _check_range(x.row, x.shape[0], problem)
        _check_range(x.col, x.shape[1], problem)
    elif x.format in ("csr", "csc", "bsr"):
        shape = np.floor_divide(x.shape, getattr(x, "blocksize", 1)).tolist()
        lines, length = shape[::-1] if x.format == "csc" else shape
        if not _has_sound_pointers(x, lines):
            raise ValueError(f"{problem} its index arrays disagree.")
        _check_range(x.indices[: int(x.indptr[-1])], length, problem)


def _has_sound_pointers(x: Any, lines: int) -> bool:
    return (
        len(x.indptr) == lines + 1
        and x.indptr[0] == 0
        and x.indptr[-1] <= min(len(x.indices), len(x.data))
        and (x.indptr[1:] >= x.indptr[:-1]).all()
    )


def _check_range(indices: Array, size: int, problem: str) -> None:
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        raise ValueError(f"{problem} an index is outside 0..{size - 1}.")
