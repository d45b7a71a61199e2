"""The CuPy backend. Blocks may be on the device, or on the host and streamed through it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import cupy
import cupyx
import numpy as np
from numpy.typing import DTypeLike

from fastpca_kernels.centred import Centred
from fastpca_kernels.cuda import dense, sparse
from fastpca_kernels.cuda.launch import attributes, gemm

from .._utils.spans import spans
from ..blocks import Array, Block, Namespace, on_device, to_host
from .blas import blas_threads
from .costs import EighSpeed, Speeds
from .numpy_backend import HOST, Backend
from .transfer import upload_dense, upload_in_turn, upload_sparse

SLAB_BYTES = 1 << 30  # enough work to hide the launches
SLABS_IN_MEMORY = 16  # at least: a product holds several at a time
USABLE_SHARE = 0.9  # of the free memory
LEAST_FREE_BYTES = 32 << 20  # with less, slabs are too small to beat a CPU
RESIDENT_SHARE = 0.6  # of the usable memory, that uploaded data may take
SPARSE_VALUE_BYTES = 12  # a float64 and its index
TENSOR_CORE_ROWS = 8192  # fewer rows do not average out float16's rounding, and cost little anyway
HOST_EIGH_SIZE = 140  # below this, one core finishes a matrix sooner than launches and cuSOLVER
H100_MULTIPROCESSORS = 132
# The matrix, the copy that `cupy.linalg.eigh` overwrites, and four for cuSOLVER's workspace. NVIDIA
# gives no formula for that, but its 32-bit size is known to overflow from sqrt(2 ** 31 / 4) rows.
EIGH_COPIES = 6

Parts = Iterator[tuple[slice, Centred]]  # rows of a matrix, and which rows they are


class CupyBackend(Backend):
    name = "cupy"
    streams = True
    shifts_for_free = True
    failures = (
        RuntimeError,  # of the driver, the runtime, NVRTC, cuBLAS and cuSOLVER
        cupy.cuda.compiler.CompileException,
        ImportError,  # a CUDA library is loaded when it is first used
        OSError,  # from CuPy's cache of kernels
        MemoryError,
        np.linalg.LinAlgError,  # a cuSOLVER routine's own status
    )

    def __init__(self, n_threads: int, memory_limit: int | None) -> None:
        super().__init__(n_threads, memory_limit)
        if not cupy.cuda.runtime.getDeviceCount():
            raise RuntimeError("no GPU was found")

    # What it has

    @property
    def xp(self) -> Namespace:
        return cupy

    @property
    def speeds(self) -> Speeds:
        """An H100's, scaled to this card's size and float64 rate."""
        card = attributes(cupy.cuda.Device().id)
        size = card["MultiProcessorCount"] / H100_MULTIPROCESSORS
        float64 = 2.4e13 * size * min(1, 2 / card["SingleToDoublePrecisionPerfRatio"])
        return Speeds(
            products={1: float64, 4: 2e14 * size, 8: float64},
            thin_products={4: float64 / 4, 8: float64 / 4},
            read=8e11 * size,
            sparse_pairs=None,
            sparse_products=3e11 * size,
            eigh=EighSpeed(
                linear=9e-6,
                square=1e-9,
                cube=26 / float64,
                one_pair=1,
                copies=EIGH_COPIES,
                subset_copies=EIGH_COPIES,
            ),
            latency=1e-3,
        )

    def product_dtypes(self, sparse: bool) -> tuple[type, ...]:
        return (np.float32, np.float64)

    @cached_property
    def memory(self) -> int:
        free = _free_bytes()
        return min(self.memory_limit or free, int(USABLE_SHARE * free))

    @property
    def slab_bytes(self) -> int:
        return min(SLAB_BYTES, self.memory // SLABS_IN_MEMORY)

    # Where work runs

    def check(self, device: Any = None) -> None:
        with device or cupy.cuda.Device():
            free = _free_bytes()
            if free < LEAST_FREE_BYTES:
                raise MemoryError(f"The GPU is full: only {free / 1e6:.0f} MB of it is free.")
            _try_out(cupy.cuda.Device().id)

    @contextmanager
    def active(self, device: Any = None, side: int = 0) -> Iterator[None]:
        with device or cupy.cuda.Device(), cupyx.errstate(linalg="raise"), self.interleaved():
            yield

    def interleaved(self) -> AbstractContextManager[None]:
        return blas_threads(1)

    def reach(self, block: Block) -> Block:
        return block

    def place(self, block: Block) -> Block:
        """On the device if it fits, so that it is uploaded once however many passes follow."""
        if block.on_device:
            return block
        if block.sparse and block.has_long_integers():  # CuPy would hold them as floats
            return block
        room = RESIDENT_SHARE * self.memory
        count = block.stored.size
        if block.sparse and SPARSE_VALUE_BYTES * count <= room and count < 2**31:
            return replace(block, values=upload_sparse(block.values, self.n_threads))
        if not block.sparse and block.stored.nbytes <= room:
            return replace(block, values=upload_dense(block.values, self.n_threads))
        return block

    def holding(self, array: Array) -> Backend:
        return self if on_device(array) else HOST

    def download(self, *arrays: Array) -> Sequence[np.ndarray]:
        joined = cupy.concatenate([array.ravel() for array in arrays]).get()
        parts = np.split(joined, np.cumsum([array.size for array in arrays[:-1]], dtype=int))
        return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]

    def _dense_parts(self, z: Centred, itemsize: int) -> Parts:
        """Rows of z, dense and on the device, few enough to write out with this item size."""
        resident = on_device(z.x)
        if z.sparse or not resident:  # the stored values are written out too
            itemsize = max(itemsize, z.x.dtype.itemsize)
        cuts = list(spans(z.shape[0], self.slab_bytes // (z.shape[1] * itemsize)))
        if z.sparse and resident:
            for span in cuts:
                yield span, sparse.densify(z, span)
        elif z.sparse:
            for span in cuts:
                part = self._uploaded(z.rows(span))
                yield span, sparse.densify(part, slice(0, part.shape[0]))
        elif resident:
            for span in cuts:
                yield span, z.rows(span)
        else:
            uploads = upload_in_turn([z.rows(span).x for span in cuts], self.n_threads)
            for values, span in zip(uploads, cuts, strict=True):
                yield span, z.rows(span)._replace(x=values)

    def _sparse_parts(self, z: Centred) -> Parts:
        """Rows of a sparse z on the device."""
        n = z.shape[0]
        if on_device(z.x):
            yield slice(0, n), z
            return
        for span in spans(n, self.slab_bytes * n // (SPARSE_VALUE_BYTES * z.x.nnz + 1)):
            yield span, self._uploaded(z.rows(span))

    def _uploaded(self, z: Centred) -> Centred:
        return z._replace(x=upload_sparse(z.x, self.n_threads))

    # Primitives on blocks

    def explicit(self, z: Centred, dtype: DTypeLike = np.float64) -> Array:
        slabs = [slab for _, slab in self.slabs(z, dtype=dtype)]
        return slabs[0] if len(slabs) == 1 else cupy.concatenate(slabs)

    def densified(self, z: Centred) -> Array:
        return self.explicit(z)

    def slabs(
        self, z: Centred, at_least: int = 1, dtype: DTypeLike = np.float64
    ) -> Iterator[tuple[slice, Array]]:
        for span, part in self._dense_parts(z, np.dtype(dtype).itemsize):
            yield span, dense.explicit(part, dtype)

    def moments(self, z: Centred) -> np.ndarray:
        if z.sparse:
            return to_host(sum(sparse.moments(part) for _, part in self._sparse_parts(z)))
        return to_host(self._accumulate(z, dtype=None).moments())[:2]

    def scatter(self, z: Centred) -> tuple[Array, np.ndarray]:
        tensor_cores = z.dtype == np.float32 and z.shape[0] >= TENSOR_CORE_ROWS
        if z.sparse and z.transposed:
            tensor_cores = False
        if tensor_cores and z.sparse:
            return self._sparse_scatter_on_tensor_cores(z)
        total = self._accumulate(z, np.float16 if tensor_cores else np.float64)
        matrix = total.scatter()
        if len(matrix) >= HOST_EIGH_SIZE:
            return matrix, to_host(total.moments())
        matrix, moments = self.download(matrix, total.moments())
        return matrix, moments

    def _sparse_scatter_on_tensor_cores(self, z: Centred) -> tuple[Array, np.ndarray]:
        """Dense slabs can shift their zeros, as float16 needs. The mean goes back in float64."""
        sums, squares = self.moments(z)
        weight = z.shape[0] if z.roots is None else z.roots @ z.roots
        mean = sums / weight
        about_mean = z._replace(shift=z.shift + mean / z.scale)
        total = self._accumulate(about_mean, np.float16, sizes=np.sqrt(squares / z.shape[0]))
        matrix = total.scatter()
        _, centred_squares, drift = to_host(total.moments())
        self.subtract_outer(matrix, -sums, mean)
        squares = np.where(squares > 0, centred_squares + sums * mean, 0)
        return matrix, np.array([sums, squares, drift])

    def _accumulate(
        self, z: Centred, dtype: type | None, sizes: np.ndarray | None = None
    ) -> dense.Accumulator:
        total = dense.Accumulator(z, dtype, sizes)
        if total.fused and on_device(z.x):  # it needs no scratch memory
            total.add(z)
            return total
        for _, part in self._dense_parts(z, itemsize=8 if dtype == np.float64 else 2):
            total.add(part)
        return total

    def project(self, z: Centred, v: Array, offset: np.ndarray, dtype: DTypeLike) -> Array:
        resident = on_device(z.x)
        out = (cupy if resident else np).empty((z.shape[0], v.shape[1]), dtype)
        work = np.dtype(np.float64 if z.sparse else dtype)
        v = cupy.ascontiguousarray(cupy.asarray(v), work)
        offset = cupy.asarray(offset, work)
        parts = self._sparse_parts(z) if z.sparse else self._dense_parts(z, work.itemsize)
        for span, part in parts:
            scores = out[span] if resident else cupy.empty((part.shape[0], v.shape[1]), dtype)
            if z.sparse:
                scores[:] = sparse.multiply(part, v) + offset
            else:
                values = part.x if part.is_plain(work) else dense.explicit(part, work)
                gemm(values[None], v[None], scores[None])
                scores += offset
            if not resident:
                scores.get(out=out[span])
        return out

    def times(self, z: Centred, v: Array) -> Array:
        if not z.sparse:
            return super().times(z, v)
        parts = self._sparse_parts(z)
        return sum(sparse.multiply(part.T, sparse.multiply(part, v)) for _, part in parts)  # type: ignore[return-value]

    # Primitives on float64 matrices

    def row_squares(self, matrix: Array) -> Array:
        return (matrix * matrix) @ cupy.ones(matrix.shape[1])

    def eigh(
        self, matrix: Array, count: int, needed: Callable[[np.ndarray], int] | None = None
    ) -> tuple[np.ndarray, Array]:
        if len(matrix) < HOST_EIGH_SIZE:
            values, vectors = super().eigh(to_host(matrix), count)
            return values, cupy.asarray(np.ascontiguousarray(vectors[:count]))
        values, vectors = cupy.linalg.eigh(matrix)
        return to_host(values)[::-1], vectors.T[::-1]


def _free_bytes() -> int:
    return cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()


@cache
def _try_out(device: int) -> None:
    """Compile a kernel for the current device and call cuBLAS, until that has once worked."""
    ones = cupy.ones((2, 2))
    (ones @ ones).get()
