"""The block primitives in plain NumPy. Other backends override only those they do faster."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from fastpca_kernels.centred import Centred

from ..costs import HOST_EIGH, Speeds
from .host import blas_threads, host_memory

Array = Any  # of the backend's own kind
LONG_ROW = 8192  # NumPy's buffer: shorter rows are copied through it


def spans(size: int, step: int) -> Iterator[slice]:
    step = max(1, step)
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def on_device(x: Any) -> bool:
    return hasattr(x, "get")


def to_host(x: Any) -> Any:
    return x.get() if on_device(x) else x


def _shifted(x: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """x - shift in float64. NumPy is slow along short rows, so it is given several as one."""
    together = LONG_ROW // max(1, len(shift))
    if together < 2 or len(x) < 4 * together or not x.flags.c_contiguous:
        return np.subtract(x, shift, dtype=np.float64)
    out, most, width = np.empty(x.shape), len(x) - len(x) % together, together * len(shift)
    repeated = shift[None].repeat(together, axis=0).ravel()
    np.subtract(x[:most].reshape(-1, width), repeated, out[:most].reshape(-1, width))
    np.subtract(x[most:], shift, out[most:])
    return out


def _roots(z: Centred, span: slice) -> np.ndarray:
    return np.ones(span.stop - span.start) if z.roots is None or z.transposed else z.roots[span]


class Backend:
    """Primitives on a `Centred` block. Results are float64 unless a dtype is asked for."""

    name = "numpy"
    slab_bytes = 1 << 20  # a centred slab stays in cache while it is multiplied
    streams = False  # whether host data crosses a bus in every pass
    shifts_for_free = False  # as it reads, without a copy
    narrow_products = narrow_sparse_products = False  # whether float32 data has a faster product

    def __init__(self, n_threads: int, memory_limit: int | None) -> None:
        self.n_threads, self.memory_limit = n_threads, memory_limit

    @property
    def memory(self) -> int:
        """Bytes that a method may work in."""
        return self.memory_limit or host_memory()

    @property
    def xp(self) -> Any:
        return np

    @property
    def speeds(self) -> Speeds:
        products = dict.fromkeys((1, 4, 8), 3e10 * self.n_threads)
        thin = dict.fromkeys((4, 8), 1e10 * self.n_threads)
        return Speeds(products, thin, 4e9, 1e8, 2e9, HOST_EIGH, 2e-4)

    def active(self, device: Any = None, side: int = 0) -> AbstractContextManager[Any]:
        """The context of a job, given the device that holds its data and its smaller dimension."""
        return blas_threads(self.n_threads)

    def interleaved(self) -> AbstractContextManager[None]:
        """The context for a loop that alternates this backend's products with small LAPACK calls.

        Idle BLAS threads spin, and would take the cores from the backend's own.
        """
        return nullcontext() if self.name == "numpy" else blas_threads(1)

    def reach(self, x: Any) -> Any:
        """The matrix, where this backend can read it once."""
        return to_host(x)

    def place(self, x: Any) -> Any:
        """The matrix, where this backend reads it fastest."""
        return to_host(x)

    def holding(self, array: Array) -> "Backend":
        """The backend to go on with an array. `scatter` may have left a small one on the host."""
        return self

    def slab_rows(self, width: int) -> int:
        return max(1, self.slab_bytes // (8 * max(1, width)))

    def explicit(self, z: Centred, dtype: Any = np.float64) -> Array:
        """z written out: dense, or sparse if it is sparse."""
        if z.sparse:
            values = z.x.astype(np.float64)
            values.data = (values.data - z.shift[values.indices]) * z.scale[values.indices]
            if z.roots is not None:
                values.data *= np.repeat(z.roots, np.diff(values.indptr))
        else:
            values = _shifted(z.x, z.shift)
            if np.count_nonzero(z.scale != 1):
                values *= z.scale
            if z.roots is not None:
                values *= z.roots[:, None]
        return (values.T if z.transposed else values).astype(dtype, copy=False)

    def slabs(
        self, z: Centred, at_least: int = 64, dtype: Any = np.float64
    ) -> Iterable[tuple[slice, Array]]:
        """z written out a few rows at a time. A slab may be the caller's memory: only read it."""
        n, d = z.shape
        if z.is_plain(dtype):
            return [(slice(0, n), z.x)]
        step = n if z.sparse else max(at_least, self.slab_rows(d))
        if step >= n:
            return [(slice(0, n), self.explicit(z, dtype))]
        return ((span, self.explicit(z.rows(span), dtype)) for span in spans(n, step))

    def moments(self, z: Centred) -> np.ndarray:
        """Two rows on the host: each column's sum of z * roots, and of z ** 2."""
        total = np.zeros((2, z.shape[1]))
        for span, slab in self.slabs(z, 1):
            total[0] += _roots(z, span) @ slab
            total[1] += (
                np.ravel(slab.power(2).sum(axis=0)) if z.sparse else self.row_squares(slab.T)
            )
        return total

    def scatter(self, z: Centred) -> tuple[Array, np.ndarray]:
        """z.T @ z, and `moments(z)` with a third row: what rounding z added to its squares.

        The squares are exact enough to show the error on the product's diagonal.
        """
        total, sums = np.zeros((z.shape[1],) * 2), np.zeros(z.shape[1])
        for span, slab in self.slabs(z, min(2 * len(total), 1024)):
            total += (slab.T @ slab).toarray() if z.sparse else slab.T @ slab
            sums += _roots(z, span) @ slab
        return total, np.array([sums, total.diagonal(), 0 * sums])

    def project(self, z: Centred, v: Array, offset: np.ndarray, dtype: Any) -> Array:
        """z @ v + offset, on the side of the bus where z lives."""
        out = np.empty((z.shape[0], v.shape[1]), dtype)
        if z.sparse:
            return np.add(self.explicit(z) @ v, offset, out=out, casting="same_kind")
        v = v.astype(z.dtype, copy=False)
        for span, slab in self.slabs(z, dtype=z.dtype):
            np.matmul(slab, v, out[span], casting="same_kind")
        if np.count_nonzero(offset):
            out += offset.astype(dtype)
        return out

    def times(self, z: Centred, v: Array) -> Array:
        """z.T @ (z @ v)."""
        return sum(slab.T @ (slab @ v) for _, slab in self.slabs(z))

    def matmul(self, a: Array, b: Array) -> Array:
        """a @ b, where a is large and b has few columns."""
        return a @ b

    def eigh(self, matrix: Array, count: int) -> tuple[np.ndarray, Array]:
        """At least the `count` leading eigenvalues, on the host, and their vectors as rows."""
        size = len(matrix)
        if size > 40 and count < size // 6:  # past a sixth, divide and conquer wins
            from scipy.linalg.lapack import dsyevr

            # SciPy has a BLAS of its own, whose threads would spin against NumPy's.
            with blas_threads(1) if size < 1000 else nullcontext():
                values, vectors, found, _, failed = dsyevr(
                    matrix.T, range="I", il=size - count + 1, iu=size, lwork=70 * size
                )
            if found == count and not failed:  # it may find too few in a tight cluster
                return values[:count][::-1], vectors.T[::-1]
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1], vectors.T[::-1]

    def row_squares(self, matrix: Array) -> Array:
        return np.einsum("ij,ij->i", matrix, matrix)

    def diagonal(self, matrix: Array) -> np.ndarray:
        return to_host(matrix.diagonal())

    def mend_diagonal(self, matrix: Array, moments: np.ndarray) -> np.ndarray:
        """Make the diagonal of a `scatter` exact, and return two rows of the errors that it showed.

        The first is from rounding sums, and scales with an entry. The second is what an entry
        gets whatever its size: from rounding operands, which counts double in a square, or else
        from partial sums, which in 256 mixed signs are a sixteenth of what they are in squares.
        """
        summing = self.diagonal(matrix) - moments[1] - moments[2]
        if np.count_nonzero(summing):
            xp = self.holding(matrix).xp
            matrix[(xp.arange(len(matrix)),) * 2] = xp.asarray(moments[1])
        return np.array([summing, np.where(moments[2], moments[2] / 2, summing / 16)])

    def subtract_outer(self, matrix: Array, left: np.ndarray, right: np.ndarray) -> None:
        """matrix -= outer(left, right), with no temporary of its size."""
        backend = self.holding(matrix)
        left, right = backend.xp.asarray(left), backend.xp.asarray(right)
        for span in spans(len(matrix), backend.slab_rows(4 * len(right))):
            matrix[span] -= left[span, None] * right

    def rescale(self, matrix: Array, factors: np.ndarray) -> None:
        """Multiply the rows and the columns of a square matrix by factors."""
        if (factors != 1).any():
            factors = self.holding(matrix).xp.asarray(factors)
            matrix *= factors
            matrix *= factors[:, None]
