"""A strict stand-in for CuPy, for machines with no GPU. A pass on it is no GPU result.

Its arrays refuse to mix with NumPy's, fresh memory is poisoned, and the real CUDA kernels run
as host code. Use it as a pytest plugin: `pytest -p tests.cupy_double -k cupy`.
"""

import ctypes
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import scipy.sparse as sp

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
card = SimpleNamespace(free=1 << 30, largest_allocation=1 << 40, uploaded=0)


def _unwrap(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrap, value))
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("a host array was mixed with device arrays")
    return value.host if isinstance(value, ndarray) else value


def _wrap(value):
    if isinstance(value, tuple):
        return tuple(map(_wrap, value))
    if not isinstance(value, np.ndarray | np.generic):
        return value
    array = object.__new__(ndarray)
    array.host = np.asarray(value)
    return array


def _on_device(function):
    def call(*arguments, **options):
        with np.errstate(all="ignore"):
            return _wrap(
                function(*_unwrap(arguments), **{k: _unwrap(v) for k, v in options.items()})
            )

    return call


def _view(address, size):
    return np.frombuffer((ctypes.c_char * size).from_address(address), "u1")


class Pointer:
    def __init__(self, ptr, owner=None):
        self.ptr, self.owner = ptr, owner

    def __add__(self, offset):
        return Pointer(self.ptr + offset)

    def copy_from_host_async(self, address, size, stream):
        card.uploaded += size
        ctypes.memmove(self.ptr, address, size)


class Device(nullcontext):
    id, compute_capability = 0, "75"  # before the matrix instruction, which a host cannot run
    attributes = dict(MultiProcessorCount=132, SingleToDoublePrecisionPerfRatio=2)  # noqa: C408, RUF012


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    device, __cuda_array_interface__ = Device(), None
    data = property(lambda self: Pointer(self.host.ctypes.data, self.host))

    def __init__(self, shape, dtype, memory):
        self.host = np.ndarray(shape, dtype, memory.owner)

    def __array__(self, *_, **__):
        raise TypeError("a device array was converted implicitly")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        value = getattr(self.host, name)
        return _on_device(value) if callable(value) else _wrap(value)

    def __getitem__(self, key):
        return _wrap(self.host[_unwrap(key)])

    def __setitem__(self, key, value):
        self.host[_unwrap(key)] = _unwrap(value)

    def __dlpack_device__(self):
        return 2, 0

    def get(self, out=None):
        return self.host.copy() if out is None else np.copyto(out, self.host, "no")


for _name in "__len__", "__bool__", "__float__", "__int__":
    setattr(ndarray, _name, lambda self, name=_name: getattr(self.host, name)())


def asarray(value, dtype=None):
    return (
        value.astype(dtype or value.dtype, copy=False)
        if isinstance(value, ndarray)
        else _wrap(np.array(value, dtype))
    )


def empty(shape, dtype=float):
    array = np.empty(shape, dtype)
    if array.nbytes > card.largest_allocation:
        raise MemoryError("out of device memory")
    array.reshape(-1).view("u1").fill(255)
    return _wrap(array)


class csr_matrix:
    format, ndim = "csr", 2

    def __init__(self, parts, shape=None):
        self.host = parts if sp.issparse(parts) else sp.csr_matrix(_unwrap(parts), shape)
        for name in "data", "indices", "indptr", "shape", "nnz", "dtype", "has_canonical_format":
            setattr(self, name, _wrap(getattr(self.host, name)))

    def __getitem__(self, key):
        return csr_matrix(self.host[key])

    def toarray(self):
        return _wrap(self.host.toarray())

    def copy(self):
        return csr_matrix(self.host.copy())

    def tocsr(self):
        return self

    def get(self):
        return self.host.copy()


@cache
def _library(code):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernels.so")
        subprocess.run(
            ["g++", "-O1", "-shared", "-fPIC", "-xc++", "-", "-o", path],
            input=SHIM + code,
            text=True,
            check=True,
        )
        return ctypes.CDLL(path)


def RawKernel(code, name):
    def run(grid, block, arguments):
        assert len(arguments) == _arity(code, name)
        assert all(isinstance(a, ndarray | np.int64) for a in arguments)
        words = [a.data.ptr if isinstance(a, ndarray) else a for a in arguments]
        getattr(_library(code), name)(*map(ctypes.c_int64, words))

    return run


def _arity(code, name):
    parameters = code.split(f"KERNEL {name}(")[1].split(")")[0]
    return parameters.count(",") + 1 + 3 * parameters.count("CSR")


def gemmStridedBatchedEx(_, flip_a, flip_b, m, n, k, one, *rest):
    def stack(address, kind, pitch, step, rows, columns, flip=False):
        rows, columns = (columns, rows) if flip else (rows, columns)
        assert pitch >= rows
        dtype = np.dtype({2: "f2", 0: "f4", 1: "f8"}[kind])
        memory = _view(
            address, dtype.itemsize * ((batch - 1) * step + (columns - 1) * pitch + rows)
        )
        x = np.ndarray(
            (batch, rows, columns),
            dtype,
            memory,
            strides=np.array([step, 1, pitch]) * dtype.itemsize,
        )
        return x.transpose(0, 2, 1) if flip else x

    batch = rest[13]
    out = stack(*rest[9:13], m, n)
    with np.errstate(all="ignore"):
        out[:] = stack(*rest[:4], m, k, flip_a).astype(out.dtype) @ stack(
            *rest[4:8], k, n, flip_b
        ).astype(out.dtype)


class Stream:
    def __init__(self, **_):
        self.synchronize = self.wait_event = lambda *_: None
        self.record = lambda *_: self


def _module(name, like=None, **members):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __path__=[])
    if like:
        module.__getattr__ = lambda name: _on_device(
            getattr(like, name if name[0] != "_" else "missing")
        )
    return module


_runtime = SimpleNamespace(
    getDeviceCount=lambda: 1,
    pointerGetAttributes=lambda _: SimpleNamespace(type=0),
    memGetInfo=lambda: (card.free, card.free),
)
_cuda = SimpleNamespace(
    runtime=_runtime,
    Device=Device,
    Stream=Stream,
    Event=Stream,
    get_current_stream=Stream,
    alloc_pinned_memory=bytearray,
    device=SimpleNamespace(get_cublas_handle=int),
)
_module(
    "cupy",
    np,
    ndarray=ndarray,
    asarray=asarray,
    empty=empty,
    RawKernel=RawKernel,
    cuda=_cuda,
    linalg=_module("cupy.linalg", np.linalg),
    get_default_memory_pool=lambda: SimpleNamespace(free_bytes=int),
    is_double=True,
)
_module("cupyx", errstate=lambda **_: nullcontext())
_module("cupyx.scipy.sparse", csr_matrix=csr_matrix, issparse=lambda x: isinstance(x, csr_matrix))
_constants = {
    f"CUBLAS_{name}": 0
    for name in ("COMPUTE_32F", "COMPUTE_32F_PEDANTIC", "COMPUTE_64F", "GEMM_DEFAULT")
}
_module(
    "cupy_backends.cuda.libs",
    cublas=SimpleNamespace(gemmStridedBatchedEx=gemmStridedBatchedEx, **_constants),
)
