"""Whether an array may be given as `out`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..backends import on_device
from .source import Source


def file_of(array: Any) -> Path | None:
    """Where a memmap, or a view of one, an HDF5 dataset or a Zarr array is kept."""
    while isinstance(getattr(array, "base", None), np.ndarray) and not getattr(
        array, "filename", None
    ):
        array = array.base
    name = getattr(getattr(array, "file", array), "filename", None)
    if root := getattr(getattr(array, "store", None), "root", None):
        name = Path(root, array.path)
    return Path(name) if isinstance(name, str | Path) else None


def check_out(out: Any, source: Source, width: int) -> None:
    shape, dtype = tuple(getattr(out, "shape", ())), getattr(out, "dtype", type(out).__name__)
    if "float" not in str(getattr(dtype, "name", dtype)):
        raise ValueError(f"out must be an array of floats, not {dtype}.")
    if len(shape) != 2 or shape[1] != width or source.rows not in (None, shape[0]):
        raise ValueError(
            f"out must have shape ({source.rows or 'n_samples'}, {width}), not {shape}."
        )
    while hasattr(source, "inner"):
        source = source.inner
    paths, shared = list(source.paths), False
    for x in source.arrays():
        paths += filter(None, [file_of(x)])
        shared |= _overlap(x, out)
    target = file_of(out)
    if target and target.exists():
        shared |= any(
            path.exists() and (path.samefile(target) or path.resolve() in target.resolve().parents)
            for path in paths
        )
    if shared:
        raise ValueError(
            "out shares memory or a file with X, which would be overwritten as it is read."
        )


def _overlap(x: Any, out: Any) -> bool:
    if on_device(x):
        cupy = sys.modules["cupy"]
        return hasattr(out, "__cuda_array_interface__") and cupy.may_share_memory(
            x, cupy.asarray(out)
        )
    in_memory = hasattr(out, "__dlpack__") and not hasattr(out, "__cuda_array_interface__")
    return in_memory and isinstance(x, np.ndarray) and np.may_share_memory(x, np.asarray(out))
