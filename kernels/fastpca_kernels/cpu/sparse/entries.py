"""A CSR matrix as the kernels take it, and how they read its entries."""

from typing import NamedTuple

import numpy as np

from ...centred import Centred
from ..jit import helper, inlined
from ..simd.stored import readable
from ..simd.vectors import prefetch_at

ENTRIES_AHEAD = 512  # are prefetched: the CPU loses track of a stream among scattered reads


class Csr(NamedTuple):
    """(stored values - shift) * roots: a sparse `Centred` without its scale, for the kernels."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    shift: np.ndarray  # for each column; empty where all are zero
    roots: np.ndarray  # for each row; empty where there are no weights


def _unsigned(indices: np.ndarray) -> np.ndarray:
    """A view that spares Numba its check for negative indices."""
    return readable(indices.view(f"u{indices.itemsize}"))


def csr(z: Centred) -> Csr:
    """z's values as they are stored, whatever z.transposed says."""
    return Csr(
        data=readable(z.x.data),
        indices=_unsigned(z.x.indices),
        indptr=_unsigned(z.x.indptr),
        shift=z.shift if z.shift.any() else np.empty(0),
        roots=np.empty(0) if z.roots is None else z.roots,
    )


@helper
def value_of(z: Csr, entry: int) -> float:
    value = np.float64(z.data[entry])
    if z.shift.size:
        value -= z.shift[z.indices[entry]]
    return value


@helper
def prefetch_entries(z: Csr, entry: int) -> None:
    """Those that come a little after this one."""
    prefetch_at(z.data, np.int64(entry) + ENTRIES_AHEAD)
    prefetch_at(z.indices, np.int64(entry) + ENTRIES_AHEAD)


@helper
def root_of(z: Csr, row: int) -> float:
    return z.roots[row] if z.roots.size else 1.0


@helper
def scaled_value(z: Csr, row: int, entry: int, scale: np.ndarray) -> float:
    return value_of(z, entry) * scale[z.indices[entry]] * root_of(z, row)


@inlined
def search(indices: np.ndarray, low: np.uint64, high: np.uint64, column: int) -> np.uint64:
    """The first entry from low to high that is in this column or a later one."""
    one = np.uint64(1)  # with a signed 1, the sums would be float64
    while low < high:
        middle = (low + high) >> one
        if indices[middle] < column:
            low = middle + one
        else:
            high = middle
    return low
