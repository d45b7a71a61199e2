"""A strict stand-in for CuPy, for machines with no GPU. A pass on it is no GPU result.

Its arrays refuse to mix with NumPy's, fresh memory is poisoned, and the real CUDA kernels run
as host code. Importing it replaces the real CuPy, which must be installed: that says which
functions there are and what they take. Use it as a plugin: `pytest -p tests.cupy_double -k cupy`.
"""

import sys
from contextlib import nullcontext
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy as np

from . import arrays, cuda, kernels, real
from .card import card

__all__ = ["MODULES", "card"]

MODULES = {}  # by name


def _module(name, **members):
    module = ModuleType(name)
    vars(module).update(members, __path__=[], __spec__=ModuleSpec(name, loader=None))
    MODULES[name] = module
    return module


def _borrow(module, numpy_module):
    """Give a module each of NumPy's functions that CuPy has too."""
    cupy_module = real.module(module.__name__)

    def member(name):
        if name.startswith("_"):
            raise AttributeError(name)
        theirs = getattr(cupy_module, name)
        ours = getattr(numpy_module, name)
        if ours is theirs:  # dtypes, constants, and what runs on the host
            return ours
        if not callable(ours):
            raise AttributeError(f"the test double has no {module.__name__}.{name}")
        return arrays.like(theirs, ours, name)

    module.__getattr__ = member
    return module


def errstate(*, linalg=None):
    return nullcontext()


_runtime = _module(
    "cupy.cuda.runtime",
    deviceSynchronize=cuda.deviceSynchronize,
    getDeviceCount=cuda.getDeviceCount,
    memGetInfo=cuda.memGetInfo,
    pointerGetAttributes=cuda.pointerGetAttributes,
)
_cuda = _module(
    "cupy.cuda",
    Device=cuda.Device,
    Event=cuda.Event,
    MemoryPointer=cuda.MemoryPointer,
    MemoryPool=cuda.MemoryPool,
    Stream=cuda.Stream,
    alloc_pinned_memory=cuda.alloc_pinned_memory,
    compiler=_module("cupy.cuda.compiler", CompileException=real.CompileException),
    device=_module("cupy.cuda.device", get_cublas_handle=cuda.get_cublas_handle),
    get_current_stream=cuda.get_current_stream,
    runtime=_runtime,
)
_cupy = _module(
    "cupy",
    RawKernel=kernels.RawKernel,
    asarray=arrays.asarray,
    asnumpy=arrays.asnumpy,
    cuda=_cuda,
    empty=arrays.empty,
    get_default_memory_pool=cuda.get_default_memory_pool,
    is_double=True,
    linalg=_borrow(_module("cupy.linalg"), np.linalg),
    ndarray=arrays.ndarray,
)
_borrow(_cupy, np)
_sparse = _module("cupyx.scipy.sparse", csr_matrix=arrays.csr_matrix, issparse=arrays.issparse)
_module("cupyx", errstate=errstate, scipy=_module("cupyx.scipy", sparse=_sparse))
_cublas = _module(
    "cupy_backends.cuda.libs.cublas",
    gemmStridedBatchedEx=kernels.gemmStridedBatchedEx,
    CUBLAS_COMPUTE_32F="COMPUTE_32F",
    CUBLAS_COMPUTE_32F_PEDANTIC="COMPUTE_32F_PEDANTIC",
    CUBLAS_COMPUTE_64F="COMPUTE_64F",
    CUBLAS_GEMM_DEFAULT="GEMM_DEFAULT",
)
_module("cupy_backends.cuda.libs", cublas=_cublas)
sys.modules.update(MODULES)
