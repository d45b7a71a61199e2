"""PCA as an expert writes it: BLAS syrk on the smaller side, then LAPACK.

Every product uses SciPy's BLAS, since NumPy's idle threads would spin against it. Data that needs
a cast or centring gets it a slab at a time, so the matrix is never copied.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, get_blas_funcs

from .workloads import Components

SLAB_VALUES = 1 << 20  # stays in cache between its centring and its product
MIN_SLAB_ROWS = 1024  # deep enough for syrk's full rate
SUBSET_SHARE = 1 / 8  # of the eigenpairs: for more, divide and conquer finds them all sooner


class Fitted(NamedTuple):
    """A result, under scikit-learn's names."""

    explained_variance_: np.ndarray
    components_: np.ndarray


def blas_dtype(x: np.ndarray) -> type:
    return np.float64 if x.dtype == np.float64 else np.float32


def times(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b, with no copy of `a` in either memory order."""
    transposed = not a.flags.f_contiguous
    stored = a.T if transposed else a
    if b.ndim == 1:
        return get_blas_funcs("gemv", [a])(1, stored, b, trans=transposed)
    return get_blas_funcs("gemm", [a])(1, stored, b, trans_a=transposed)


def _tall(x: np.ndarray) -> np.ndarray:
    return x if x.shape[0] >= x.shape[1] else x.T


def _slab_rows(x: np.ndarray) -> Iterator[slice]:
    step = max(MIN_SLAB_ROWS, SLAB_VALUES // min(x.shape))
    return (slice(start, start + step) for start in range(0, max(x.shape), step))


def _slabs(x: np.ndarray) -> Iterable[np.ndarray]:
    """Rows of the tall one of x and x.T: all at once if BLAS can take them as they are."""
    if x.dtype == blas_dtype(x):
        return [_tall(x)]
    return (_tall(x)[rows].astype(blas_dtype(x)) for rows in _slab_rows(x))


def _centred_slabs(x: np.ndarray) -> Iterator[np.ndarray]:
    if x.shape[0] >= x.shape[1]:
        mean = sum(map(_column_sums, _slabs(x))) / len(x)
        for rows in _slab_rows(x):
            yield np.subtract(x[rows], mean, dtype=blas_dtype(x))
    else:
        for columns in _slab_rows(x):
            slab = x[:, columns].astype(blas_dtype(x))
            slab -= _column_sums(slab) / len(x)
            yield slab.T


def _column_sums(a: np.ndarray) -> np.ndarray:
    return times(a.T, np.ones(len(a), a.dtype))


def _zero_scatter(x: np.ndarray) -> np.ndarray:
    return np.zeros((min(x.shape), min(x.shape)), blas_dtype(x), order="F")


def _add_scatter(scatter: np.ndarray, slab: np.ndarray) -> None:
    """Add slab.T @ slab to the lower triangle."""
    transposed = slab.flags.f_contiguous
    stored = slab if transposed else slab.T
    syrk = get_blas_funcs("syrk", [scatter])
    syrk(1, stored, beta=1, c=scatter, trans=transposed, lower=True, overwrite_c=True)


def _leading_eigenpairs(scatter: np.ndarray, k: Components) -> tuple[np.ndarray, np.ndarray]:
    size = len(scatter)
    if isinstance(k, int) and k <= SUBSET_SHARE * size:
        options = {"subset_by_index": (size - k, size - 1)}
    else:
        options = {"driver": "evd"}
    values, vectors = eigh(scatter, lower=True, overwrite_a=True, check_finite=False, **options)
    values = values[::-1]
    if isinstance(k, float):
        k = int(np.searchsorted(values.cumsum(), k * values.sum(), side="right")) + 1
    return values[:k], vectors[:, ::-1][:, :k]


def _diagonalise(x: np.ndarray, scatter: np.ndarray, k: Components) -> Fitted:
    """The fit from the lower triangle of the centred scatter or Gram matrix."""
    values, vectors = _leading_eigenpairs(scatter, k)
    if x.shape[0] < x.shape[1]:
        # The Gram matrix's vectors sum to zero, so this product needs no centring.
        lengths = np.sqrt(np.maximum(values, np.finfo(values.dtype).eps * values[0]))
        weights = np.asfortranarray((vectors - vectors.mean(axis=0)) / lengths, blas_dtype(x))
        parts = [times(slab, weights) for slab in _slabs(x)]
        vectors = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return Fitted(explained_variance_=values / (len(x) - 1), components_=vectors.T)


def _scatter_centred_late(x: np.ndarray) -> np.ndarray:
    scatter = _zero_scatter(x)
    sums = np.zeros(len(scatter), scatter.dtype)
    for slab in _slabs(x):
        _add_scatter(scatter, slab)
        sums += _column_sums(slab)
    syr = get_blas_funcs("syr", [scatter])
    return syr(-1 / len(x), sums, a=scatter, lower=True, overwrite_a=True)


def _gram_centred_late(x: np.ndarray) -> np.ndarray:
    gram = _zero_scatter(x)
    for slab in _slabs(x):
        _add_scatter(gram, slab)
    symv, syr2 = get_blas_funcs(["symv", "syr2"], [gram])
    ones = np.ones(len(x), gram.dtype)
    means = symv(1 / len(x), gram, ones, lower=True)
    return syr2(-1, means - means.mean() / 2, ones, a=gram, lower=True, overwrite_a=True)


def centred_late(x: np.ndarray, k: Components) -> Fitted:
    """Multiply the data as it is, then centre and diagonalise the product in the same dtype."""
    product = _scatter_centred_late if x.shape[0] >= x.shape[1] else _gram_centred_late
    return _diagonalise(x, product(x), k)


def centred_first(x: np.ndarray, k: Components) -> Fitted:
    """Centre, multiply in the data's dtype, and diagonalise in float64."""
    scatter = _zero_scatter(x)
    for slab in _centred_slabs(x):
        _add_scatter(scatter, slab)
    return _diagonalise(x, scatter.astype(np.float64, copy=False), k)
