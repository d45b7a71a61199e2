"""Dask data frames. Each partition is converted as it is, whatever dtypes the first one had."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array

from ..blocks import Array, Block, check_form, readable_dtype
from ..blocks.arrays import cupy
from ..blocks.frames import CudfFrame, as_frame
from .dask_chunks import DaskChunks


class DaskFrame(DaskChunks):
    def __init__(self, table: Any) -> None:
        declared = as_frame(table._meta, "X")
        if declared is None:
            raise ValueError("X must be 2-D, but is a Series. Reshape your data: X.to_frame().")
        check_form(declared, "X", allow_no_rows=True)
        super().__init__(table)
        self.rows = None
        self.columns = declared.shape[1]
        self.dtype = readable_dtype(declared.dtype, gaps=True)
        self.names = declared.names
        self.device = cupy().cuda.Device() if isinstance(declared, CudfFrame) else None

    def _count_rows(self) -> Sequence[int]:
        return dask.compute(*map(dask.delayed(len), self._chunks()))

    def map(self, function: Callable[[Block], Array], width: int) -> Any:
        reader = self._reader()

        def results(partition: Any, partition_info: Any = None) -> Array:
            return reader.map(function, width, partition, partition_info["number"])

        meta = self._no_results(width)
        lazy = self.collection.map_partitions(results, meta=meta, enforce_metadata=False)
        if self.heights is None:
            return lazy
        return dask.array.Array(lazy.dask, lazy.name, (tuple(self.heights), (width,)), meta=meta)
