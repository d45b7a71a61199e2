"""The Numba backend: threaded SIMD kernels."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np
from numba.core.errors import NumbaError
from numpy.typing import DTypeLike

from fastpca_kernels.centred import Centred
from fastpca_kernels.cpu import dense, eigen, matmul, sparse, stacked
from fastpca_kernels.cpu.dense.narrow import VECTORS
from fastpca_kernels.cpu.dense.narrow_threaded import CACHED_ROWS, SHORTEST_ROWS
from fastpca_kernels.cpu.outer import subtract_outer
from fastpca_kernels.cpu.probe import require_compiler
from fastpca_kernels.cpu.simd import HAS_AVX2, HAS_VNNI, VECTOR_BYTES

from .blas import blas_threads
from .costs import EighSpeed, NarrowKernel, Speeds
from .numpy_backend import THREADED_LAPACK, Backend

SMALLEST_EIGH = 96  # LAPACK is done with a smaller matrix in half a millisecond


class NumbaBackend(Backend):
    name = "numba"
    shifts_for_free = True
    failures = (NumbaError, RuntimeError, ImportError)  # LLVM's errors are RuntimeErrors

    @property
    def speeds(self) -> Speeds:
        cores = self.n_threads
        float32 = 1.6e9 * VECTOR_BYTES * cores
        products = {1: (3.6 if HAS_VNNI else 1.8) * float32, 4: float32, 8: float32 / 2}
        return Speeds(
            products=products,
            thin_products=products,
            read=min(8e9 * cores, 2e11),
            sparse_pairs=1.8e9 * cores,
            sparse_products=1e10 * cores,
            eigh=EighSpeed(
                linear=3e-6,
                square=6e-9,
                cube=3.4e-9 / (VECTOR_BYTES * min(cores, eigen.MOST_PARTS)),
                one_pair=0.42,
                slope=0.6,
                uncached_cube=4e-11 / min(cores, eigen.MOST_PARTS),
                copies=4,
                subset_copies=2.2,
            ),
            latency=2.5e-4,
            narrow=NarrowKernel(
                VECTORS, SHORTEST_ROWS, CACHED_ROWS, read=min(1.4e10 * cores, 2e11)
            ),
            matmul_read=min(2e10 * cores, 2e11),
            fixed_point=1.7 * float32 if HAS_AVX2 else None,
        )

    def product_dtypes(self, sparse: bool) -> tuple[type, ...]:
        if sparse:
            return (np.float64,)
        return (np.int16, np.float32, np.float64) if HAS_AVX2 else (np.float32, np.float64)

    def check(self, device: Any = None) -> None:
        require_compiler()

    def active(self, device: Any = None, side: int = 0) -> AbstractContextManager[Any]:
        return self.interleaved() if side < THREADED_LAPACK else super().active()

    def interleaved(self) -> AbstractContextManager[None]:
        return blas_threads(1)

    def moments(self, z: Centred) -> np.ndarray:
        kernels = sparse if z.sparse else dense
        return kernels.moments(z, self.n_threads)

    def tally(self, z: Centred) -> np.ndarray:
        return dense.tally(z, self.n_threads)

    def scatter(self, z: Centred) -> tuple[np.ndarray, np.ndarray]:
        if z.sparse and z.transposed:
            z = Centred.plain(self.explicit(z).tocsr(), np.float64)
        kernels = sparse if z.sparse else dense
        matrix, (sums, squares) = kernels.scatter(z, self.n_threads)
        # Sums in fixed point are exact, so all of the diagonal's error is from rounding z.
        drift = matrix.diagonal() - squares if z.dtype == np.int16 else np.zeros(len(sums))
        return matrix, np.array([sums, squares, drift])

    def project(
        self, z: Centred, v: np.ndarray, offset: np.ndarray, dtype: DTypeLike
    ) -> np.ndarray:
        out = np.empty((z.shape[0], v.shape[1]), dtype)
        if not z.sparse:
            dense.project(z, v, offset, out, self.n_threads)
        elif z.transposed:
            sparse.back_project(z, v, offset, out, self.n_threads)
        else:
            sparse.project(z, v, offset, out, self.n_threads)
        return out

    def times(self, z: Centred, v: np.ndarray) -> np.ndarray:
        kernels = sparse if z.sparse else dense
        return kernels.times(z, v, self.n_threads)

    def matmul(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if matmul.suits(a, b):
            return matmul.matmul(a, b, self.n_threads)
        # BLAS on one thread is quicker until there is work for two.
        if a.size * b.shape[1] < 2 * dense.TASK_PRODUCTS:
            return a @ b
        return self.project(Centred.plain(a, a.dtype.type), b, np.zeros(b.shape[1]), np.float64)

    def eigh(
        self, matrix: np.ndarray, count: int, needed: Callable[[np.ndarray], int] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if len(matrix) >= SMALLEST_EIGH:
            # LAPACK's tridiagonal solvers, which take tied values, may fail in a tight cluster.
            with self.interleaved(), suppress(np.linalg.LinAlgError):
                return eigen.eigh(matrix, needed or (lambda _: count), self.n_threads)
        return super().eigh(matrix, count)

    def subtract_outer(self, matrix: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
        if matrix.dtype == np.float64:
            subtract_outer(matrix, left, right, self.n_threads)
        else:
            super().subtract_outer(matrix, left, right)

    def stacked_scatter(
        self, x: np.ndarray, dtype: DTypeLike
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return stacked.scatter(x, dtype)

    def stacked_eigh(self, matrices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        if stacked.suits_jacobi(matrices):
            return stacked.eigh(matrices, count)
        return super().stacked_eigh(matrices, count)
