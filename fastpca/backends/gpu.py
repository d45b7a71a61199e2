"""The CuPy backend. Blocks may be on the device, or on the host and streamed through it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import cupy
import cupyx
import numpy as np

from fastpca_kernels.centred import Centred
from fastpca_kernels.cuda import dense, sparse
from fastpca_kernels.cuda.launch import attributes, gemm

from ..costs import Speeds
from .reference import Array, Backend, on_device, spans, to_host
from .transfer import upload

SLAB_BYTES = 1 << 30  # enough work to hide the launches
RESIDENT_SHARE = 0.6  # of the memory, that uploaded data may take
TENSOR_CORE_ROWS = 8192  # fewer rows do not average out float16's rounding, and cost little anyway
HOST_EIGH_SIZE = 140  # below this, one core finishes a matrix sooner than launches and cuSOLVER


def _speeds(device: int) -> Speeds:
    """An H100's, scaled to a card's size and float64 rate."""
    card = attributes(device)
    size = card["MultiProcessorCount"] / 132
    double = 2.4e13 * size * min(1, 2 / card["SingleToDoublePrecisionPerfRatio"])
    products, thin = {1: double, 4: 2e14 * size, 8: double}, {4: double / 4, 8: double / 4}
    eigh = 9e-6, 1e-9, 26 / double, 1
    return Speeds(products, thin, 8e11 * size, None, 3e11 * size, eigh, 1e-3)


class CupyBackend(Backend):
    name = "cupy"
    streams = shifts_for_free = narrow_products = narrow_sparse_products = True

    def __init__(self, n_threads: int, memory_limit: int | None) -> None:
        super().__init__(n_threads, memory_limit)
        if not cupy.cuda.runtime.getDeviceCount():
            raise RuntimeError("no GPU was found")

    @property
    def xp(self) -> Any:
        return cupy

    @cached_property
    def memory(self) -> int:
        free = cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()
        return min(self.memory_limit or free, free * 9 // 10)

    @cached_property
    def slab_bytes(self) -> int:  # type: ignore[override]
        return min(SLAB_BYTES, self.memory // 16)

    @property
    def speeds(self) -> Speeds:
        return _speeds(cupy.cuda.Device().id)

    @contextmanager
    def active(self, device: Any = None, side: int = 0) -> Iterator[None]:
        with device or cupy.cuda.Device(), cupyx.errstate(linalg="raise"), self.interleaved():
            yield

    def reach(self, x: Any) -> Any:
        return x

    def place(self, x: Any) -> Any:
        """On the device if it fits, so that it is uploaded once however many passes follow."""
        if on_device(x):
            return x
        if hasattr(x, "indptr"):
            fits = 12 * x.nnz <= RESIDENT_SHARE * self.memory and x.nnz < 2**31
            return self._upload_sparse(x) if fits else x
        return self._upload(x) if x.nbytes <= RESIDENT_SHARE * self.memory else x

    def holding(self, array: Array) -> Backend:
        return self if on_device(array) else Backend(1, None)

    def _upload(self, x: np.ndarray) -> Array:
        memory = cupy.empty(x.nbytes, np.uint8).data
        return upload(x, memory, cupy.cuda.get_current_stream().record(), self.n_threads)

    def _stream(self, blocks: list[np.ndarray]) -> Iterator[Array]:
        """Two device buffers take turns: one is uploaded while kernels still read the other."""
        compute = cupy.cuda.get_current_stream()
        buffers = [cupy.empty(block.nbytes, np.uint8).data for block in blocks[:2]]
        free = [compute.record()] * 2
        for index, block in enumerate(blocks):
            yield upload(block, buffers[index % 2], free[index % 2], self.n_threads)
            free[index % 2] = compute.record()

    def _upload_sparse(self, x: Any) -> Any:
        from cupyx.scipy.sparse import csr_matrix

        data = x.data if x.dtype == np.float32 else x.data.astype(np.float64, copy=False)
        parts = data, x.indices.astype(np.int32, copy=False), x.indptr.astype(np.int32, copy=False)
        return csr_matrix(
            tuple(self._upload(a[:, None])[:, 0] if len(a) else cupy.asarray(a) for a in parts),
            x.shape,
        )

    def _dense_parts(self, z: Centred, itemsize: int = 8) -> Iterator[tuple[slice, Centred]]:
        """Rows of z, dense and on the device, few enough to write out with this item size."""
        host, width = not on_device(z.x), z.shape[1]
        itemsize = max(itemsize, z.x.dtype.itemsize) if host or z.sparse else itemsize
        step = max(1, self.slab_bytes // (width * itemsize))
        cuts = list(spans(z.shape[0], step))
        if z.sparse:
            for span in cuts:
                yield (
                    span,
                    sparse.densify(
                        *(
                            (self._uploaded(z.rows(span)), slice(0, span.stop - span.start))
                            if host
                            else (z, span)
                        )
                    ),
                )
        elif host:
            for values, span in zip(
                self._stream([z.rows(span).x for span in cuts]), cuts, strict=True
            ):
                yield span, z.rows(span)._replace(x=values)
        else:
            yield from ((span, z.rows(span)) for span in cuts)

    def _sparse_parts(self, z: Centred) -> Iterator[tuple[slice, Centred]]:
        """Rows of a sparse z on the device."""
        if on_device(z.x):
            yield slice(0, z.shape[0]), z
        else:
            for span in spans(z.shape[0], self.slab_bytes * z.shape[0] // (12 * z.x.nnz + 1)):
                yield span, self._uploaded(z.rows(span))

    def _uploaded(self, z: Centred) -> Centred:
        return z._replace(x=self._upload_sparse(z.x))

    def explicit(self, z: Centred, dtype: Any = np.float64) -> Array:
        slabs = [slab for _, slab in self.slabs(z, dtype=dtype)]
        return slabs[0] if len(slabs) == 1 else cupy.concatenate(slabs)

    def slabs(
        self, z: Centred, at_least: int = 1, dtype: Any = np.float64
    ) -> Iterator[tuple[slice, Array]]:
        return (
            (span, dense.explicit(part, dtype))
            for span, part in self._dense_parts(z, np.dtype(dtype).itemsize)
        )

    def moments(self, z: Centred) -> np.ndarray:
        if z.sparse:
            return to_host(sum(sparse.moments(part) for _, part in self._sparse_parts(z)))
        return self._accumulate(z, None).moments()[:2]

    def scatter(self, z: Centred) -> tuple[Array, np.ndarray]:
        narrow = (
            z.dtype == np.float32
            and z.shape[0] >= TENSOR_CORE_ROWS
            and not (z.sparse and z.transposed)
        )
        if not (narrow and z.sparse):
            total = self._accumulate(z, np.float16 if narrow else np.float64)
            matrix = total.scatter()
            return matrix if len(matrix) >= HOST_EIGH_SIZE else to_host(matrix), total.moments()
        # Dense slabs can shift their zeros too, which float16 needs. The mean goes back in float64.
        sums, squares = self.moments(z)
        weight = z.shape[0] if z.roots is None else z.roots @ z.roots
        mean = sums / weight
        total = self._accumulate(
            z._replace(shift=z.shift + mean / z.scale), np.float16, np.sqrt(squares / z.shape[0])
        )
        matrix, (_, centred, drift) = total.scatter(), total.moments()
        self.subtract_outer(matrix, -sums, mean)
        return matrix, np.array([sums, np.where(squares > 0, centred + sums * mean, 0), drift])

    def _accumulate(self, z: Centred, dtype: Any, sizes: Any = None) -> dense.Accumulator:
        total = dense.Accumulator(z, dtype, sizes)
        whole = total.fused and on_device(z.x)  # it needs no scratch memory
        for _, part in (
            [(None, z)] if whole else self._dense_parts(z, 8 if dtype == np.float64 else 2)
        ):
            total.add(part)
        return total

    def project(self, z: Centred, v: Array, offset: np.ndarray, dtype: Any) -> Array:
        out = (cupy if on_device(z.x) else np).empty((z.shape[0], v.shape[1]), dtype)
        work = np.dtype(np.float64 if z.sparse else dtype)
        v, offset = cupy.ascontiguousarray(cupy.asarray(v), work), cupy.asarray(offset, work)
        for span, part in (
            self._sparse_parts(z) if z.sparse else self._dense_parts(z, work.itemsize)
        ):
            scores = out[span] if on_device(out) else cupy.empty((part.shape[0], v.shape[1]), dtype)
            if z.sparse:
                scores[:] = sparse.multiply(part, v) + offset
            else:
                gemm(
                    (part.x if part.is_plain(work) else dense.explicit(part, work))[None],
                    v[None],
                    scores[None],
                )
                scores += offset
            if not on_device(out):
                scores.get(out=out[span])
        return out

    def times(self, z: Centred, v: Array) -> Array:
        if not z.sparse:
            return super().times(z, v)
        return sum(
            sparse.multiply(part.T, sparse.multiply(part, v)) for _, part in self._sparse_parts(z)
        )

    def row_squares(self, matrix: Array) -> Array:
        return (matrix * matrix) @ cupy.ones(matrix.shape[1])

    def eigh(self, matrix: Array, count: int) -> tuple[np.ndarray, Array]:
        if len(matrix) < HOST_EIGH_SIZE:
            values, vectors = super().eigh(to_host(matrix), count)
            return values, cupy.asarray(np.ascontiguousarray(vectors[:count]))
        values, vectors = cupy.linalg.eigh(matrix)
        return to_host(values)[::-1], vectors.T[::-1]
