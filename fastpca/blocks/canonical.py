"""Any sparse matrix as checked, canonical CSR."""

from typing import Any

import numpy as np

from .arrays import Array, Sparse


def canonical_csr(x: Any, label: str) -> Sparse:
    """Any SciPy or CuPy sparse matrix as canonical CSR. The caller's is never modified.

    Canonical CSR shares the caller's memory. Any other form costs one sparse copy.
    """
    _check_indices(x, label)
    x = x.tocsr()
    # A new wrapper, because a stored flag may be stale and asking for one sets it.
    count = int(x.indptr[-1])
    x = type(x)((x.data[:count].ravel(), x.indices[:count].ravel(), x.indptr.ravel()), x.shape)
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x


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
