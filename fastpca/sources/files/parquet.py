"""A Parquet column of equal-length lists, as a matrix."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ..._utils.extras import require
from .errors import Unreadable, choose
from .stored import Stored


def parquet(path: Path, key: str | None) -> Stored | None:
    """A column of equal-length lists of numbers. None if it has none: then it is a table."""
    library, types = require("pyarrow.parquet", "io"), require("pyarrow", "io").types
    with library.ParquetFile(path) as file:
        lists = {
            field.name: field.type.value_type
            for field in file.schema_arrow
            if types.is_nested(field.type) and hasattr(field.type, "value_type")
            if types.is_floating(field.type.value_type) or types.is_integer(field.type.value_type)
        }
        if not lists and key is None:
            return None
        rows, head = file.metadata.num_rows, next(file.iter_batches(1, columns=list(lists)), None)
        shapes = {name: (rows, len(head[name][0].as_py() or ()) if head else 0) for name in lists}
    name = choose(path, key, shapes)
    column = _ListColumn(library, path, name, shapes[name], np.dtype(lists[name].to_pandas_dtype()))
    return Stored(lambda: nullcontext(column), path)


class _ListColumn:
    def __init__(
        self, library: Any, path: Path, name: str, shape: tuple[int, int], dtype: np.dtype
    ) -> None:
        self.library, self.path, self.name, self.shape, self.dtype = (
            library,
            path,
            name,
            shape,
            dtype,
        )

    def batches(self, rows: int) -> Iterable[np.ndarray]:
        start, width = 0, self.shape[1]
        with self.library.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
            # Decoding takes several times the memory of what it gives.
            for batch in file.iter_batches(max(1, rows // 4), columns=[self.name]):
                lengths = batch[0].value_lengths().fill_null(0).to_numpy()
                if len(odd := np.flatnonzero(lengths != width)):
                    raise Unreadable(
                        f"{self.path} has {lengths[odd[0]]} values at row {start + odd[0]}, but "
                        f"{width} at row 0."
                    )
                yield batch[0].flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
                start += len(batch)
