"""The array that is given as `out`: whether it may be, and writing to it."""

from pathlib import Path
from typing import Any

import numpy as np

from ..blocks import Array, on_device, to_host
from ..blocks.arrays import cupy
from .base import Source


def write(out: Any, start: int, values: Array) -> int:
    """Put rows in out from `start` on, and return where the next go."""
    stop = start + len(values)
    if stop > out.shape[0]:
        raise ValueError(f"out has {out.shape[0]} rows, but the data has more.")
    if _is_on_gpu(out):
        cupy().asarray(out)[start:stop] = cupy().asarray(values)
    elif _is_in_host_memory(out):
        np.asarray(out)[start:stop] = to_host(values)
    else:
        out[start:stop] = to_host(values)
    return stop


def check_out(out: Any, source: Source, width: int) -> None:
    shape = tuple(getattr(out, "shape", ()))
    dtype = getattr(out, "dtype", type(out).__name__)
    if "float" not in str(getattr(dtype, "name", dtype)):
        raise ValueError(f"out must be an array of floats, not {dtype}.")
    if len(shape) != 2 or shape[1] != width or source.rows not in (None, shape[0]):
        rows = source.rows or "n_samples"
        raise ValueError(f"out must have shape ({rows}, {width}), not {shape}.")
    if any(_shares_memory(x, out) for x in source.arrays()) or _shares_a_file(source, out):
        raise ValueError(
            "out shares memory or a file with X, which would be overwritten as it is read."
        )


def file_of(array: Any) -> Path | None:
    """Where a memmap, or a view of one, an HDF5 dataset or a Zarr array is kept."""
    while _is_plain_view(array):
        array = array.base
    name = getattr(getattr(array, "file", array), "filename", None)
    if root := getattr(getattr(array, "store", None), "root", None):
        name = Path(root, array.path)
    return Path(name) if isinstance(name, str | Path) else None


def _is_plain_view(array: Any) -> bool:
    is_view = isinstance(getattr(array, "base", None), np.ndarray)
    return is_view and not getattr(array, "filename", None)


def _is_on_gpu(out: Any) -> bool:
    return hasattr(out, "__cuda_array_interface__")


def _is_in_host_memory(out: Any) -> bool:
    return hasattr(out, "__dlpack__") and not _is_on_gpu(out)


def _shares_memory(x: Array, out: Any) -> bool:
    if on_device(x):
        return _is_on_gpu(out) and cupy().may_share_memory(x, cupy().asarray(out))
    return _is_in_host_memory(out) and np.may_share_memory(x, np.asarray(out))


def _shares_a_file(source: Source, out: Any) -> bool:
    target = file_of(out)
    if target is None or not target.exists():
        return False
    paths = [*source.paths, *filter(None, map(file_of, source.arrays()))]
    return any(
        path.exists() and (path.samefile(target) or path.resolve() in target.resolve().parents)
        for path in paths
    )
