"""Where blocks of rows come from."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from .arrays import as_matrix
from .edited import Edited, weighted
from .output import check_out, file_of
from .source import Block, Matrix, Source, epsilon, result_dtype
from .stream import Batches

__all__ = [
    "Block",
    "Edited",
    "Matrix",
    "Source",
    "as_matrix",
    "as_source",
    "check_out",
    "epsilon",
    "result_dtype",
    "weighted",
]


def as_source(data: Any) -> Source:
    if type(data) is np.ndarray:
        return as_matrix(data)
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        raise ValueError(
            f"X is the text {str(data)[:80]!r}. To read a file, pass fastpca.open_data(path)."
        )
    if hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None:
        from .lazy import Lazy

        return Lazy(data if hasattr(data, "_meta") else data.data)
    if type(data).__module__.partition(".")[0] in ("h5py", "zarr") and hasattr(data, "dtype"):
        from .stored import Stored

        return Stored(lambda: nullcontext(data), file_of(data))
    if isinstance(data, Iterator) or callable(data):
        return Batches(data)
    return as_matrix(data)
