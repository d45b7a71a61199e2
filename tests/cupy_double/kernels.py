"""fastpca's CUDA kernels, compiled as host code that one thread runs, and cuBLAS's gemm."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from .arrays import ndarray
from .card import card

SHIM = """
#include <cmath>
#include <cstring>
#define __global__
#define __device__ inline
static const struct { unsigned x; } blockIdx{0}, threadIdx{0}, blockDim{1}, gridDim{1};
template <class To, class From> To cast(From a) { To b; memcpy(&b, &a, sizeof b); return b; }
#define __uint_as_float cast<float>
#define __float_as_uint cast<unsigned>
#define __double_as_longlong cast<long long>
#define atomicAdd(p, v) (*(p) += (v))
#define atomicMax(p, v) (*(p) = *(p) > (v) ? *(p) : (v))
"""
CSR_PARAMETERS = 4  # that the macro CSR of kernels.cu stands for
CUDA_TYPES = {2: np.float16, 0: np.float32, 1: np.float64}  # CUDA_R_16F, CUDA_R_32F, CUDA_R_64F


@cache
def _library(code):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernels.so")
        command = ["g++", "-O1", "-shared", "-fPIC", "-xc++", "-", "-o", path]
        subprocess.run(command, input=SHIM + code, text=True, check=True)
        return ctypes.CDLL(path)


class RawKernel:
    def __init__(self, code, name):
        self.code = code
        self.name = name

    def __call__(self, grid, block, args):
        assert len(args) == self._parameter_count()
        card.launches += 1
        getattr(_library(self.code), self.name)(*map(_word, args))

    def _parameter_count(self):
        parameters = self.code.split(f"KERNEL {self.name}(")[1].split(")")[0].split(",")
        return sum(CSR_PARAMETERS if "CSR" in parameter else 1 for parameter in parameters)


def _word(argument):
    assert isinstance(argument, ndarray | np.int64)
    return ctypes.c_int64(argument.data.ptr if isinstance(argument, ndarray) else argument)


def gemmStridedBatchedEx(
    handle,
    transa,
    transb,
    m,
    n,
    k,
    alpha,
    A,
    Atype,
    lda,
    strideA,
    B,
    Btype,
    ldb,
    strideB,
    beta,
    C,
    Ctype,
    ldc,
    strideC,
    batchCount,
    computeType,
    algo,
):
    """C = A @ B: alpha is taken to be 1, and beta 0."""
    card.launches += 1
    a = _stack(A, Atype, lda, strideA, (batchCount, m, k), transa)
    b = _stack(B, Btype, ldb, strideB, (batchCount, k, n), transb)
    c = _stack(C, Ctype, ldc, strideC, (batchCount, m, n), transposed=False)
    with np.errstate(all="ignore"):
        c[:] = a.astype(c.dtype) @ b.astype(c.dtype)


def _stack(address, cuda_type, leading_dimension, matrix_step, shape, transposed):
    """A view of column-major matrices, or of their transposes, which has that shape."""
    count, rows, columns = shape
    if transposed:
        rows, columns = columns, rows
    assert leading_dimension >= rows
    dtype = np.dtype(CUDA_TYPES[cuda_type])
    length = (count - 1) * matrix_step + (columns - 1) * leading_dimension + rows
    memory = (ctypes.c_char * (length * dtype.itemsize)).from_address(address)
    strides = [step * dtype.itemsize for step in (matrix_step, 1, leading_dimension)]
    stack = np.ndarray((count, rows, columns), dtype, memory, strides=strides)
    return stack.transpose(0, 2, 1) if transposed else stack
