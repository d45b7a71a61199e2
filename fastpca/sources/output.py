"""The array that is given as `out`: whether it may be, and writing to it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..blocks import Array, as_array, on_device, to_host
from ..blocks.arrays import cupy
from ..blocks.tensors import is_encoded, is_tensor, tensor_namespace
from .base import Source
from .overlap import overlaps


def write(out: Any, parts: Iterable[Array]) -> None:
    """Fill out with the parts, one below the other."""
    start = 0
    for part in parts:
        stop = start + len(part)
        if stop > out.shape[0]:
            raise ValueError(f"out has {out.shape[0]} rows, but the data has more.")
        _put(_writable(out), slice(start, stop), part)
        start = stop
    if start != out.shape[0]:
        raise ValueError(f"out has {out.shape[0]} rows, but the data has {start}.")


def check_out(out: Any, source: Source, width: int) -> None:
    shape = tuple(getattr(out, "shape", ()))
    dtype = getattr(out, "dtype", type(out).__name__)
    if "float" not in str(getattr(dtype, "name", dtype)):
        raise ValueError(f"out must be an array of floats, not {dtype}.")
    if len(shape) != 2 or shape[1] != width or source.rows not in (None, shape[0]):
        rows = source.rows or "n_samples"
        raise ValueError(f"out must have shape ({rows}, {width}), not {shape}.")
    if is_encoded(out) or getattr(out, "requires_grad", False):
        raise ValueError("out must be a plain, dense tensor that does not require a gradient.")
    if overlaps(source, _writable(out)):
        raise ValueError(
            "out shares memory or a file with X, which would be overwritten as it is read."
        )


def _writable(out: Any) -> Any:
    """NumPy's or CuPy's view of out, or out itself if it is not in memory.

    A tensor on a GPU goes through DLPack, which makes CuPy's current stream wait for what the
    tensor's library has queued. PyTorch's `__cuda_array_interface__` names no stream to wait for.
    """
    is_gpu_tensor = is_tensor(out) and tensor_namespace(out) is not np
    if is_gpu_tensor or hasattr(out, "__cuda_array_interface__"):
        return as_array(out, "out")
    return np.asarray(out) if hasattr(out, "__dlpack__") else out


def _put(target: Any, span: slice, values: Array) -> None:
    if not on_device(target):
        target[span] = to_host(values)
        return
    with target.device:
        target[span] = cupy().asarray(values)
        cupy().cuda.get_current_stream().synchronize()  # out's owner may read it on any stream
