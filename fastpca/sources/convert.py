"""From what a user hands over as X to a source."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..blocks import Block, as_block_unless_large, restorer
from .annotated import annotated, is_anndata
from .base import Source
from .batches import Batches
from .converted import Converted
from .memory import InMemory
from .reachable import is_stored_array


def as_source(data: Any) -> Source:
    if type(data) is np.ndarray:
        return _in_memory(data)
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        raise ValueError(
            f"X is the text {str(data)[:80]!r}. To read a file, pass fastpca.open_data(path)."
        )
    if is_anndata(data):
        return annotated(data, as_source)
    if hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None:
        from .dask_array import DaskArray
        from .dask_frame import DaskFrame

        if hasattr(data, "to_dask_array"):
            return DaskFrame(data)
        return DaskArray(data if hasattr(data, "_meta") else data.data)
    if is_stored_array(data):
        from .files.trees import open_array

        return open_array(data)
    if isinstance(data, Iterator) or callable(data):
        return Batches(data)
    return _in_memory(data)


def _in_memory(data: Any) -> Source:
    found = as_block_unless_large(data)
    restore = restorer(data)
    if isinstance(found, Block):
        return InMemory(found, restore, given=data)
    return Converted(found, restore)
