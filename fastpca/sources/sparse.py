"""Any SciPy or CuPy sparse matrix as checked, canonical CSR. The caller's is never modified."""

from typing import Any

import numpy as np


def canonical_csr(x: Any, label: str) -> Any:
    """Canonical CSR shares the caller's memory. Any other form costs one sparse copy."""
    _check_indices(x, label)
    x = x.tocsr()
    # A new wrapper, because a stored flag may be stale and asking for one sets it.
    stored = int(x.indptr[-1])
    x = type(x)((x.data[:stored].ravel(), x.indices[:stored].ravel(), x.indptr.ravel()), x.shape)
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x


def _check_indices(x: Any, label: str) -> None:
    """Kernels, SciPy's included, trust the indices and would write out of bounds."""
    if x.format == "coo":
        ranges = [(x.row, x.shape[0]), (x.col, x.shape[1])]
        sound = len(x.row) == len(x.col) == len(x.data)
    elif x.format in ("csr", "csc", "bsr"):
        shape = np.floor_divide(x.shape, getattr(x, "blocksize", 1)).tolist()
        major, minor = shape[::-1] if x.format == "csc" else shape
        sound = (
            len(x.indptr) == major + 1
            and x.indptr[0] == 0
            and x.indptr[-1] <= min(len(x.indices), len(x.data))
            and (x.indptr[1:] >= x.indptr[:-1]).all()
        )
        ranges = [(x.indices[: int(x.indptr[-1])], minor)] if sound else []
    else:
        return
    if not sound:
        raise ValueError(f"{label} is a malformed sparse matrix: its index arrays disagree.")
    for indices, size in ranges:
        if len(indices) and not 0 <= indices.min() <= indices.max() < size:
            raise ValueError(
                f"{label} is a malformed sparse matrix: an index is outside 0..{size - 1}."
            )
