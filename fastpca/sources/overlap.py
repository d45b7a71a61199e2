"""Whether writing to one array could change another."""

import os
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from ..blocks import namespace, on_device
from .base import Source
from .reachable import is_stored_array


def overlaps(source: Source, out: Any) -> bool:
    """`out` is an array of NumPy's or CuPy's, or one that is kept in a file or a store."""
    inputs = source.arrays()
    if any(_shares_memory(x, out) or _is_same_stored_array(x, out) for x in inputs):
        return True
    target = file_of(out)
    if target is None or not target.exists():
        return False
    files = {*source.paths, *filter(None, map(file_of, inputs))}
    if any(path.resolve() in target.resolve().parents for path in files):
        return True
    names = [name for name in inputs if isinstance(name, str | PurePath)]
    return any(os.path.exists(path) and target.samefile(path) for path in [*files, *names])


def file_of(array: Any) -> Path | None:
    """Where a memmap, or a view of one, an HDF5 dataset or a Zarr array is kept."""
    while _is_plain_view(array):
        array = array.base
    if hasattr(array, "store_path"):
        folder = _local_folder(array.store)
        return None if folder is None else Path(folder, array.path)
    name = getattr(getattr(array, "file", array), "filename", None)
    return Path(name) if isinstance(name, str | Path) else None


def _local_folder(store: Any) -> str | Path | None:
    """Of a Zarr store, which Dask opens through fsspec."""
    if hasattr(store, "fs"):
        return store.path if "file" in store.fs.protocol else None
    return getattr(store, "root", None)


def _is_plain_view(array: Any) -> bool:
    is_view = isinstance(getattr(array, "base", None), np.ndarray)
    return is_view and not getattr(array, "filename", None)


def _shares_memory(x: Any, out: Any) -> bool:
    on_host = isinstance(x, np.ndarray) and isinstance(out, np.ndarray)
    return (on_host or (on_device(x) and on_device(out))) and namespace(x).may_share_memory(x, out)


def _is_same_stored_array(x: Any, out: Any) -> bool:
    """Also where the store is in memory or on another machine."""
    if not is_stored_array(x) or type(x) is not type(out):
        return False
    return str(x.store_path) == str(out.store_path) if hasattr(x, "store_path") else x == out
