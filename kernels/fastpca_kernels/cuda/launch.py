"""Calls into the kernels and cuBLAS. Neither checks its arguments."""

from functools import cache
from typing import Any

import cupy
import numpy as np

from .source import source

WARP = 32
BLOCK_THREADS = 256
THREADS = 1 << 18  # about as many as the largest GPUs run at once
_CUDA_TYPES = {2: 2, 4: 0, 8: 1}  # CUDA_R_16F, CUDA_R_32F and CUDA_R_64F, by item size


@cache
def attributes(device: int) -> dict[str, int]:
    return cupy.cuda.Device(device).attributes


@cache
def _kernel(name: str, stored: Any, out: Any, index: Any) -> Any:
    return cupy.RawKernel(source(stored, out, index), name)


def launch(
    name: str, tasks: int, *arguments: Any, out: Any = np.float64, index: Any = np.int32
) -> None:
    """Run a kernel whose `In` is its first argument's type. None is a null pointer."""
    values = tuple(a if isinstance(a, cupy.ndarray) else np.int64(a or 0) for a in arguments)
    blocks = max(1, min(-(-tasks // BLOCK_THREADS), 1 << 20))
    _kernel(name, arguments[0].dtype, np.dtype(out), np.dtype(index))(
        (blocks,), (BLOCK_THREADS,), values
    )


def gemm(a: Any, b: Any, out: Any) -> None:
    """out = a @ b for stacks of matrices with a unit stride each, summed in out's type.

    Unlike `@`, it copies nothing, sums float16 in float32, and never uses TF32.
    """
    from cupy_backends.cuda.libs import cublas

    def operand(x: Any) -> tuple[int, tuple[int, ...]]:
        batch_step, row_step, column_step = (step // x.itemsize for step in x.strides)
        by_rows = column_step == 1 and row_step >= x.shape[2]
        pitch = row_step if by_rows else max(column_step, x.shape[1])
        return int(not by_rows), (x.data.ptr, _CUDA_TYPES[x.itemsize], pitch, batch_step)

    (batch, rows, columns), one, zero = out.shape, np.ones(1, out.dtype), np.zeros(1, out.dtype)
    # cuBLAS is column-major, so it is asked for out.T = b.T @ a.T.
    (flip_b, b_place), (flip_a, a_place) = operand(b), operand(a)
    compute = {
        2: cublas.CUBLAS_COMPUTE_32F,
        4: cublas.CUBLAS_COMPUTE_32F_PEDANTIC,
        8: cublas.CUBLAS_COMPUTE_64F,
    }
    cublas.gemmStridedBatchedEx(
        cupy.cuda.device.get_cublas_handle(),
        *(flip_b, flip_a, columns, rows, a.shape[2]),
        *(one.ctypes.data, *b_place, *a_place),
        *(zero.ctypes.data, *operand(out)[1]),
        *(batch, compute[a.itemsize], cublas.CUBLAS_GEMM_DEFAULT),
    )
