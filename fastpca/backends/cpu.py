"""The Numba backend: threaded SIMD kernels."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from fastpca_kernels.centred import Centred
from fastpca_kernels.cpu import dense, sparse
from fastpca_kernels.cpu.simd import VECTOR_BYTES

from ..costs import HOST_EIGH, Speeds
from .reference import Backend

THREADED_LAPACK = 1000  # smaller matrices gain less from BLAS threads than their spinning costs


class NumbaBackend(Backend):
    name = "numba"
    shifts_for_free = narrow_products = True

    @property
    def speeds(self) -> Speeds:
        cores = self.n_threads
        single = 1.6e9 * VECTOR_BYTES * cores
        products = {1: 2 * single, 4: single, 8: single / 2}
        read = min(8e9 * cores, 2e11)
        return Speeds(products, products, read, 1.8e9 * cores, 1e10 * cores, HOST_EIGH, 2.5e-4)

    def active(self, device: Any = None, side: int = 0) -> AbstractContextManager[Any]:
        return self.interleaved() if side < THREADED_LAPACK else super().active()

    def moments(self, z: Centred) -> np.ndarray:
        if z.sparse:
            return sparse.moments(z, self.n_threads)
        return dense.scatter(z, self.n_threads, product=False)[1]

    def scatter(self, z: Centred) -> tuple[np.ndarray, np.ndarray]:
        if z.sparse and z.transposed:
            n = z.shape[1]
            z = Centred(self.explicit(z).tocsr(), np.zeros(n), np.ones(n), None, np.float64)
        matrix, moments = (sparse if z.sparse else dense).scatter(z, self.n_threads)
        return matrix, np.array([*moments, 0 * moments[0]])

    def project(self, z: Centred, v: np.ndarray, offset: np.ndarray, dtype: Any) -> np.ndarray:
        if z.sparse and z.transposed:
            return (sparse.back_project(z, v, self.n_threads) + offset).astype(dtype, copy=False)
        out = np.empty((z.shape[0], v.shape[1]), dtype)
        (sparse if z.sparse else dense).project(z, v, offset, out, self.n_threads)
        return out

    def times(self, z: Centred, v: np.ndarray) -> np.ndarray:
        if z.sparse and z.transposed:
            back = sparse.back_project(z, v, self.n_threads)
            return self.project(z.T, back, np.zeros(v.shape[1]), np.float64)
        return (sparse if z.sparse else dense).times(z, v, self.n_threads)

    def matmul(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if a.size * b.shape[1] < dense.TASK_PRODUCTS:
            return a @ b
        z = Centred(a, np.zeros(len(b)), np.ones(len(b)), None, np.float64)
        return self.project(z, b, np.zeros(b.shape[1]), np.float64)
