"""Calls into the kernels and cuBLAS. Neither checks its arguments."""

from functools import cache
from typing import Any, NamedTuple

import cupy
import numpy as np
from numpy.typing import DTypeLike

from ..sizes import ceil_div
from .source import source

DeviceArray = Any  # a cupy.ndarray

WARP = 32
BLOCK_THREADS = 256  # as `narrow` is compiled for, in kernels.cu
MAX_BLOCKS = 1 << 20  # the threads of a larger job loop over its tasks
DEVICE_THREADS = 1 << 18  # about as many as the largest GPUs run at once
_CUDA_TYPES = {2: 2, 4: 0, 8: 1}  # CUDA_R_16F, CUDA_R_32F and CUDA_R_64F, by item size


@cache
def attributes(device: int) -> dict[str, int]:
    """A device's attributes, which CuPy would query again each time."""
    return cupy.cuda.Device(device).attributes


def steps(x: DeviceArray) -> tuple[int, ...]:
    """An array's strides in elements."""
    return tuple(stride // x.itemsize for stride in x.strides)


@cache
def _kernel(name: str, stored: np.dtype, out: np.dtype, index: np.dtype) -> Any:
    return cupy.RawKernel(source(stored, out, index), name)


def _as_argument(value: DeviceArray | int | None) -> DeviceArray | np.int64:
    """Every parameter of a kernel is a pointer or a 64-bit integer. None is a null pointer."""
    if isinstance(value, cupy.ndarray):
        return value
    return np.int64(0 if value is None else value)


def launch(
    name: str,
    arguments: dict[str, DeviceArray | int | None],
    tasks: int,
    out: DTypeLike = np.float64,
    index: DTypeLike = np.int32,
) -> None:
    """Run a kernel with a thread for each task.

    The arguments are in the kernel's order, under its names for them. Its type `In` is the first
    one's dtype, and its types `Out` and `Index` are `out` and `index`.
    """
    values = [_as_argument(value) for value in arguments.values()]
    blocks = max(1, min(ceil_div(tasks, BLOCK_THREADS), MAX_BLOCKS))
    kernel = _kernel(name, values[0].dtype, np.dtype(out), np.dtype(index))
    kernel((blocks,), (BLOCK_THREADS,), tuple(values))


class _Stack(NamedTuple):
    """A stack of matrices, in the order of cuBLAS's arguments."""

    pointer: int
    cuda_type: int
    leading_dimension: int
    matrix_step: int


def _describe(x: DeviceArray) -> tuple[_Stack, bool]:
    """x for cuBLAS, and whether its matrices are column-major."""
    matrix_step, row_step, column_step = steps(x)
    _, rows, columns = x.shape
    row_major = column_step == 1 and row_step >= columns
    stack = _Stack(
        pointer=x.data.ptr,
        cuda_type=_CUDA_TYPES[x.itemsize],
        leading_dimension=row_step if row_major else max(column_step, rows),
        matrix_step=matrix_step,
    )
    return stack, not row_major


def gemm(a: DeviceArray, b: DeviceArray, out: DeviceArray) -> None:
    """out = a @ b for stacks of matrices with a unit stride each, summed in out's type.

    Unlike `@`, it copies nothing, sums float16 in float32, and never uses TF32.
    """
    from cupy_backends.cuda.libs import cublas

    compute_types = {  # by item size
        2: cublas.CUBLAS_COMPUTE_32F,
        4: cublas.CUBLAS_COMPUTE_32F_PEDANTIC,
        8: cublas.CUBLAS_COMPUTE_64F,
    }
    count, rows, columns = out.shape
    depth = a.shape[2]
    alpha = np.ones(1, out.dtype)
    beta = np.zeros(1, out.dtype)
    # cuBLAS is column-major, so it is asked for out.T = b.T @ a.T. It sees a row-major matrix as
    # its transpose already, and has to transpose only a column-major one.
    a_stack, transpose_a = _describe(a)
    b_stack, transpose_b = _describe(b)
    out_stack, _ = _describe(out)
    cublas.gemmStridedBatchedEx(
        cupy.cuda.device.get_cublas_handle(),
        int(transpose_b),
        int(transpose_a),
        columns,
        rows,
        depth,
        alpha.ctypes.data,
        *b_stack,
        *a_stack,
        beta.ctypes.data,
        *out_stack,
        count,
        compute_types[a.itemsize],
        cublas.CUBLAS_GEMM_DEFAULT,
    )
