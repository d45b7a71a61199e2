"""Device arrays. Each wraps a NumPy array, which nothing but `get` gives to the host."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from . import real
from .card import card
from .cuda import Device, MemoryPointer

DLPACK_CUDA = 2
POISON = 0xFF  # in every byte, it makes a float NaN
# How often a function makes the host wait: for values, for the size of its result, or for the
# status of each cuSOLVER routine, which is read under `cupyx.errstate(linalg="raise")`.
SYNCHRONISATIONS = {
    **dict.fromkeys(["item", "tolist"], 1),
    **dict.fromkeys(["argwhere", "bincount", "flatnonzero", "nonzero", "unique"], 1),
    **dict.fromkeys(["cholesky", "eigh", "eigvalsh", "svd"], 1),
    **dict.fromkeys(["inv", "qr", "solve"], 2),
}
# CuPy's packbits raises if it is given an axis, and its unique then sorts in a Python loop.
WITHOUT_AXIS = ("packbits", "unique", "unpackbits")


def _unwrap(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrap, value))
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("a host array was mixed with device arrays")
    return value._host if isinstance(value, ndarray) else value


def _wrap(value):
    if isinstance(value, list | tuple):
        parts = [_wrap(part) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    array = object.__new__(ndarray)
    array._host = np.asarray(value)
    return array


def _run(function, *arguments, **options):
    """One of NumPy's functions, on device arrays."""
    arguments = _unwrap(arguments)
    options = {name: _unwrap(value) for name, value in options.items()}
    with np.errstate(all="ignore"):
        result = function(*arguments, **options)
    if "out" in options or not _is_view(result, arguments):
        card.operations += 1
    return _wrap(result)


def _is_view(result, arguments):
    if not arguments or not isinstance(result, np.ndarray):
        return False
    return isinstance(arguments[0], np.ndarray) and np.may_share_memory(result, arguments[0])


def like(cupy_function, numpy_function, name):
    """NumPy's function on device arrays, for the calls that CuPy's would accept."""

    def call(*arguments, **options):
        bound = real.signature(cupy_function).bind(*arguments, **options)
        if name in WITHOUT_AXIS and bound.arguments.get("axis") is not None:
            raise NotImplementedError(f"cupy.{name} is of no use with an axis")
        card.synchronisations += SYNCHRONISATIONS.get(name, 0)
        return _run(numpy_function, *arguments, **options)

    return call


def _count_masks(key):
    """The host waits for the number of cells that a mask picks."""
    for index in key if isinstance(key, tuple) else [key]:
        if isinstance(index, ndarray) and index.dtype == bool:
            card.synchronisations += 1


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    device = Device()
    __cuda_array_interface__ = None

    def __init__(self, shape, dtype, memptr):
        self._host = np.ndarray(shape, dtype, memptr.mem)

    @property
    def data(self):
        return MemoryPointer(self._host, 0)

    def get(self, *, out=None):
        card.synchronisations += 1
        if out is None:
            return self._host.copy()
        np.copyto(out, self._host, casting="no")
        return out

    def __getattr__(self, name):
        """NumPy's attributes and methods, where CuPy's arrays have them too."""
        if name.startswith("_"):
            raise AttributeError(name)
        theirs = getattr(real.cupy.ndarray, name)
        if callable(theirs):
            return partial(like(theirs, getattr(np.ndarray, name), name), self)
        return _wrap(getattr(self._host, name))

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a device array was converted implicitly")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        if not hasattr(real.cupy, ufunc.__name__) or "where" in options:
            return NotImplemented
        return _run(getattr(ufunc, method), *inputs, **options)

    def __getitem__(self, key):
        _count_masks(key)
        return _run(np.ndarray.__getitem__, self, key)

    def __setitem__(self, key, value):
        _count_masks(key)
        _run(np.ndarray.__setitem__, self, key, value)

    def __len__(self):
        return len(self._host)

    def __bool__(self):
        return bool(self.get())

    def __float__(self):
        return float(self.get())

    def __int__(self):
        return int(self.get())

    def __dlpack_device__(self):
        return DLPACK_CUDA, self.device.id


def asarray(a, dtype=None):
    """CuPy uploads through pinned memory, without waiting."""
    if isinstance(a, ndarray):
        return a.astype(dtype or a.dtype, copy=False)
    return _wrap(np.array(a, dtype))


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


def empty(shape, dtype=float):
    array = np.empty(shape, dtype)
    if array.nbytes > card.largest_allocation:
        raise real.OutOfMemoryError(array.nbytes, 0)
    array.reshape(-1).view("u1").fill(POISON)
    return _wrap(array)


class csr_matrix:
    """From (data, indices, indptr) on the device, or from one of SciPy's matrices."""

    format = "csr"
    ndim = 2

    def __init__(self, arg1, shape=None):
        self._host = arg1 if sp.issparse(arg1) else sp.csr_matrix(_unwrap(arg1), shape)
        for name in "data", "indices", "indptr", "shape", "nnz", "dtype", "has_canonical_format":
            setattr(self, name, _wrap(getattr(self._host, name)))

    def __getitem__(self, key):
        card.synchronisations += 1  # for the number of values in those rows
        return csr_matrix(self._host[key])

    def toarray(self):
        return _run(self._host.toarray)

    def copy(self):
        return csr_matrix(self._host.copy())

    def tocsr(self):
        return self

    def get(self):
        card.synchronisations += 3  # one for each of its arrays
        return self._host.copy()


def issparse(x):
    return isinstance(x, csr_matrix)
