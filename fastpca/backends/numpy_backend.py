"""The block primitives in plain NumPy. Other backends override only those they do faster."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastpca_kernels.centred import Centred

from .._utils.spans import spans
from ..blocks import Array, Block, Namespace, to_host
from .blas import blas_threads
from .costs import HOST_EIGH, SUBSET_SHARE, Speeds
from .host import host_memory

SLAB_BYTES = 1 << 20  # a centred slab stays in cache while it is multiplied
SLAB_ROWS = 64  # at least, or BLAS runs far below its rate
SCATTER_ROWS = 1024  # enough that adding a slab's product to the total costs little
SPARSE_SLAB = 1 << 21  # stored values
SPARSE_VALUE_BYTES = 128  # of the memory for each: SciPy makes several copies
DENSE_SHARE = 0.06  # SciPy multiplies a pair of stored values as slowly as BLAS does 300 pairs
LONG_ROW = 8192  # NumPy's buffer: shorter rows are copied through it
UNCOUNTED_BYTES = 64 << 20  # any machine has this much, so it is not asked
THREADED_LAPACK = 1000  # smaller matrices gain less from BLAS threads than their spinning costs
SUBSET_SIZE = 40  # a smaller matrix is diagonalised whole
FLOATS = (np.float32, np.float64)
SYEVR_WORK = 70  # for each row: enough for its blocked reduction


class Backend:
    """Primitives on a `Centred` block. Results are float64 unless a dtype is asked for."""

    name = "numpy"
    streams = False  # whether host data crosses a bus in every pass
    shifts_for_free = False  # as it reads, without a copy
    failures: tuple[type[Exception], ...] = ()  # what a fault of its library or hardware raises

    def __init__(self, n_threads: int, memory_limit: int | None) -> None:
        self.n_threads = n_threads
        self.memory_limit = memory_limit

    # What it has

    @property
    def xp(self) -> Namespace:
        return np

    @property
    def speeds(self) -> Speeds:
        return Speeds(
            products=dict.fromkeys((1, 4, 8), 3e10 * self.n_threads),
            thin_products=dict.fromkeys((4, 8), 1e10 * self.n_threads),
            read=4e9,
            sparse_pairs=1e8,
            sparse_products=2e9,
            eigh=HOST_EIGH,
            latency=2e-4,
        )

    def product_dtypes(self, sparse: bool) -> tuple[type, ...]:
        """float64, and the narrower types that it multiplies in faster."""
        return (np.float64,)

    @property
    def memory(self) -> int:
        """Bytes that a method may work in."""
        return self.memory_limit or host_memory()

    def has_room(self, size: float) -> bool:
        """Whether a method may use this many bytes."""
        if self.memory_limit is None and size < UNCOUNTED_BYTES:
            return True
        return size <= self.memory

    @property
    def slab_bytes(self) -> int:
        return SLAB_BYTES

    def slab_rows(self, width: int) -> int:
        """How many rows of float64 to work on at a time."""
        return max(1, self.slab_bytes // (8 * max(1, width)))

    # Where work runs

    def check(self, device: Any = None) -> None:
        """Raise if it cannot work on this machine, given the device that holds the data."""

    def active(self, device: Any = None, side: int = 0) -> AbstractContextManager[Any]:
        """The context of a job, given the device that holds its data and its smaller dimension."""
        return blas_threads(self.n_threads)

    def interleaved(self) -> AbstractContextManager[None]:
        """The context for a loop that alternates this backend's products with small LAPACK calls.

        A backend with threads of its own keeps BLAS's from spinning on their cores.
        """
        return nullcontext()

    def reach(self, block: Block) -> Block:
        """The block, where this backend can read it once."""
        return block.on_host()

    def place(self, block: Block) -> Block:
        """The block, where this backend reads it fastest."""
        return block.on_host()

    def holding(self, array: Array) -> "Backend":
        """The backend to go on with an array. `scatter` may have left a small one on the host."""
        return self

    def download(self, *arrays: Array) -> Sequence[np.ndarray]:
        """Small float64 arrays of this backend's, on the host. A GPU is waited for only once."""
        return arrays

    # Primitives on blocks

    def explicit(self, z: Centred, dtype: DTypeLike = np.float64) -> Any:
        """z written out. It may stay sparse if it is sparse."""
        if z.sparse:
            values = z.x.astype(np.float64)
            if np.count_nonzero(z.shift):
                values.data -= z.shift[values.indices]
            if np.count_nonzero(z.scale != 1):
                values.data *= z.scale[values.indices]
            if z.roots is not None:
                values.data *= np.repeat(z.roots, np.diff(values.indptr))
        elif _stays_float32(z, dtype):
            high, scale, low = z.affine(dtype)
            values = _subtract_rows(z.x, high, np.empty_like(z.x))
            if np.count_nonzero(scale != 1):
                values *= scale
            _subtract_rows(values, -low, values)
        else:
            values = _shifted(z.x, z.shift)
            if z.fill is not None:
                np.copyto(values, z.fill - z.shift, where=np.isnan(values))
            if np.count_nonzero(z.scale != 1):
                values *= z.scale
            if z.roots is not None:
                values *= z.roots[:, None]
        return (values.T if z.transposed else values).astype(dtype, copy=False)

    def densified(self, z: Centred) -> Array:
        """z written out, with its zeros."""
        values = self.explicit(z)
        return values.toarray() if z.sparse else values

    def slabs(
        self, z: Centred, at_least: int = SLAB_ROWS, dtype: DTypeLike = np.float64
    ) -> Iterable[tuple[slice, Any]]:
        """z written out a few rows at a time. A slab may be the caller's memory: only read it."""
        n, d = z.shape
        if z.is_plain(dtype):
            return [(slice(0, n), z.x)]
        step = max(at_least, self.slab_rows(d))
        if z.sparse:
            step = n if z.transposed else max(1, n * self._sparse_slab() // max(1, z.x.nnz))
        if step >= n:
            return [(slice(0, n), self.explicit(z, dtype))]
        return ((span, self.explicit(z.rows(span), dtype)) for span in spans(n, step))

    def _sparse_slab(self) -> int:
        """How many stored values to write out at a time."""
        if self.memory_limit is None:
            return SPARSE_SLAB
        return min(SPARSE_SLAB, self.memory_limit // SPARSE_VALUE_BYTES)

    def _as_stored(self, z: Centred) -> Any:
        """z, if SciPy can multiply it as it is stored: writing it out takes as long. Else None."""
        if not z.sparse or z.x.nnz > self._sparse_slab() or z.x.dtype not in FLOATS:
            return None
        if z.transposed:
            return z.x.T if z.T.is_unchanged else None
        return z.x if z.is_unchanged else None

    def moments(self, z: Centred) -> np.ndarray:
        """Two rows on the host: each column's sum of z * roots, and of z ** 2."""
        total = np.zeros((2, z.shape[1]))
        sums, squares = total
        for span, slab in self.slabs(z, at_least=1):
            sums += slab.T @ _roots(z, span)
            if z.sparse:
                squares += slab.power(2).T @ np.ones(slab.shape[0])
            else:
                squares += self.row_squares(slab.T)
        return total

    def tally(self, z: Centred) -> np.ndarray:
        """Four rows: each column's count, sum, least and most, but for NaN. z is dense."""
        total = np.zeros((4, z.shape[1]))
        present, sums, least, most = total
        least[:] = np.inf
        most[:] = -np.inf
        for span in spans(z.shape[0], self.slab_rows(z.shape[1])):
            slab = self.explicit(z.rows(span))
            if len(slab) > slab.shape[1]:
                slab = np.asfortranarray(slab)  # NumPy is slow along short rows
            np.fmin(least, np.fmin.reduce(slab), out=least)
            np.fmax(most, np.fmax.reduce(slab), out=most)
            present += len(slab) - np.isnan(slab).sum(axis=0, dtype=np.int32)
            # Both turn NaN into 0, without the branch that makes `where` slow on scattered gaps.
            sums += np.fmax(slab, 0).sum(axis=0) + np.fmin(slab, 0).sum(axis=0)
        return total

    def scatter(self, z: Centred) -> tuple[Array, np.ndarray]:
        """z.T @ z, and `moments(z)` with a third row: what rounding z added to its squares.

        The squares are exact enough to show the error on the product's diagonal.
        """
        d = z.shape[1]
        matrix = np.zeros((d, d))
        sums = np.zeros(d)
        for span, slab in self.slabs(z, at_least=min(2 * d, SCATTER_ROWS)):
            matrix += _sparse_scatter(slab) if z.sparse else slab.T @ slab
            sums += slab.T @ _roots(z, span)
        return matrix, np.array([sums, matrix.diagonal(), np.zeros(d)])

    def project(self, z: Centred, v: Array, offset: np.ndarray, dtype: DTypeLike) -> Array:
        """z @ v + offset, on the side of the bus where z lives."""
        out = np.empty((z.shape[0], v.shape[1]), dtype)
        if z.sparse:
            x = self._as_stored(z)
            for span, slab in self.slabs(z) if x is None else [(slice(None), x)]:
                _subtract_rows(slab @ v.astype(np.float64, copy=False), -offset, out[span])
            return out
        v = v.astype(z.dtype, copy=False)
        for span, slab in self.slabs(z, dtype=z.dtype):
            np.matmul(slab, v, out[span], casting="same_kind")
        if np.count_nonzero(offset):
            _subtract_rows(out, -offset.astype(dtype), out)
        return out

    def times(self, z: Centred, v: Array) -> Array:
        """z.T @ (z @ v)."""
        if (x := self._as_stored(z)) is not None:
            return x.T @ (x @ v)
        return sum(slab.T @ (slab @ v) for _, slab in self.slabs(z))  # type: ignore[return-value]

    # Primitives on float64 matrices. On the host, `matmul` and `eigh` take float32 too.

    def matmul(self, a: Array, b: Array) -> Array:
        """a @ b, where a is large and b has few columns."""
        return a @ b

    def eigh(
        self, matrix: Array, count: int, needed: Callable[[np.ndarray], int] | None = None
    ) -> tuple[np.ndarray, Array]:
        """At least the `count` leading eigenvalues, on the host, and their vectors as rows.

        It may stop at fewer, if `needed` of the values found so far says that those are enough.
        """
        size = len(matrix)
        if size > SUBSET_SIZE and count < size // SUBSET_SHARE:
            pairs = _leading_eigenpairs(matrix, count)
            if pairs is not None:
                return pairs
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1], vectors.T[::-1]

    def row_squares(self, matrix: Array) -> Array:
        return np.einsum("ij,ij->i", matrix, matrix)

    def diagonal(self, matrix: Array) -> np.ndarray:
        return to_host(matrix.diagonal())

    def set_diagonal(self, matrix: Array, values: np.ndarray) -> None:
        xp = self.holding(matrix).xp
        indices = xp.arange(len(matrix))
        matrix[indices, indices] = xp.asarray(values)

    def subtract_outer(self, matrix: Array, left: Array, right: Array) -> None:
        """matrix -= outer(left, right), with no temporary of its size."""
        backend = self.holding(matrix)
        left = backend.xp.asarray(left)
        right = backend.xp.asarray(right)
        for span in spans(len(matrix), backend.slab_rows(4 * len(right))):
            matrix[span] -= left[span, None] * right

    def rescale(self, matrix: Array, factors: np.ndarray) -> None:
        """Multiply the rows and the columns of a square matrix by factors."""
        if (factors != 1).any():
            factors = self.holding(matrix).xp.asarray(factors)
            matrix *= factors
            matrix *= factors[:, None]

    # Primitives on stacks of small matrices, which are this backend's arrays. Each uses one thread.

    def stacked_centred(self, x: Array) -> tuple[Array, Array]:
        """Each matrix's mean, and the matrix less that. A constant column becomes exactly 0."""
        n = x.shape[1]
        origin = x[:, :1].astype(np.float64)
        z = x.astype(np.float64, order="C")
        z -= origin
        offset = self.xp.full((1, n), 1 / n) @ z
        z -= offset
        return (origin + offset)[:, 0], z

    def stacked_scatter(self, x: Array, dtype: DTypeLike) -> tuple[Array, Array, Array]:
        """Each matrix's mean; z.T @ z for the matrix less that; and its diagonal, summed exactly.

        A backend may multiply in dtype, if that is one of its `product_dtypes`.
        """
        mean, z = self.stacked_centred(x)
        scatters = z.swapaxes(1, 2) @ z
        return mean, scatters, scatters.diagonal(axis1=1, axis2=2)

    def stacked_eigh(self, matrices: Array, count: int) -> tuple[Array, Array]:
        """Each matrix's `count` leading eigenvalues, and their vectors as rows."""
        values, vectors = self.xp.linalg.eigh(matrices)
        return values[:, ::-1][:, :count], vectors.swapaxes(1, 2)[:, ::-1][:, :count]


HOST = Backend(n_threads=1, memory_limit=None)  # for small matrices that are on the host


def _stays_float32(z: Centred, dtype: DTypeLike) -> bool:
    """Whether it can be shifted in float32, as the kernels do it, and is large enough to gain."""
    is_simple = z.fill is None and z.roots is None
    return z.x.size >= LONG_ROW and is_simple and z.x.dtype == dtype == np.float32


def _shifted(x: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """x - shift in float64."""
    return _subtract_rows(x, shift.astype(np.float64, copy=False), np.empty_like(x, np.float64))


def _subtract_rows(x: np.ndarray, row: np.ndarray, out: np.ndarray) -> np.ndarray:
    """out = x - row. NumPy is slow along short rows, so it is given several as one."""
    together = min(LONG_ROW // max(1, len(row)), len(x) // 16)  # or repeating it would not pay
    is_laid_out = x.flags.c_contiguous and out.flags.c_contiguous
    if together < 2 or x.size < LONG_ROW or not is_laid_out:
        return np.subtract(x, row, out)
    most = len(x) - len(x) % together
    repeated = row[None].repeat(together, axis=0).ravel()
    long_rows = (-1, len(repeated))
    np.subtract(x[:most].reshape(long_rows), repeated, out[:most].reshape(long_rows))
    np.subtract(x[most:], row, out[most:])
    return out


def _sparse_scatter(slab: Any) -> np.ndarray:
    """slab.T @ slab. Unless the slab is very sparse, BLAS is quicker even with all its zeros."""
    n, d = slab.shape
    if slab.nnz < DENSE_SHARE * n * d:
        return (slab.T @ slab).toarray()
    matrix = np.zeros((d, d))
    rows = slab.tocsr()
    for span in spans(n, max(SCATTER_ROWS, SLAB_BYTES // (8 * d))):
        dense = rows[span].toarray()
        matrix += dense.T @ dense
    return matrix


def _roots(z: Centred, span: slice) -> np.ndarray:
    return np.ones(span.stop - span.start) if z.roots is None or z.transposed else z.roots[span]


def _leading_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """None if LAPACK finds too few, as it may in a tight cluster."""
    from scipy.linalg import get_lapack_funcs

    syevr = get_lapack_funcs("syevr", dtype=matrix.dtype)
    size = len(matrix)
    # SciPy has a BLAS of its own, whose threads would spin against NumPy's.
    with blas_threads(1) if size < THREADED_LAPACK else nullcontext():
        values, vectors, found, _, failed = syevr(
            matrix.T, range="I", il=size - count + 1, iu=size, lwork=SYEVR_WORK * size
        )
    if failed or found != count:
        return None
    return values[:count][::-1], vectors.T[::-1]
