"""From what a user hands over as X to a source."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from .base import Source
from .batches import Batches
from .memory import InMemory
from .output import file_of


def as_source(data: Any) -> Source:
    if type(data) is np.ndarray:
        return InMemory.of(data)
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        raise ValueError(
            f"X is the text {str(data)[:80]!r}. To read a file, pass fastpca.open_data(path)."
        )
    if hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None:
        from .dask_array import DaskArray

        return DaskArray(data if hasattr(data, "_meta") else data.data)
    if type(data).__module__.partition(".")[0] in ("h5py", "zarr") and hasattr(data, "dtype"):
        from .files.stored import Stored

        return Stored(lambda: nullcontext(data), file_of(data))
    if isinstance(data, Iterator) or callable(data):
        return Batches(data)
    return InMemory.of(data)
