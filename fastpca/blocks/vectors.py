"""A column with a vector in each row, of Arrow, Polars or pandas, as a matrix."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from .._utils.extras import require
from .dtypes import FLOAT64
from .remainders import Remainders

NULL = -1  # as the length of a vector
VECTOR_TYPES = (np.ndarray, list, tuple)
SAMPLE_ROWS = 32  # that show how sparse Spark's vectors are


class VectorColumn(ABC):
    """It is read as a `Frame` is. A null vector is a row of missing values."""

    names = None
    storage = None
    dtype: np.dtype
    density: float | None = None

    def __init__(self, table: Any, lengths: np.ndarray, label: str) -> None:
        self.table = table
        present = lengths[lengths != NULL]
        self.width = int(present[0]) if len(present) else 0
        odd = np.flatnonzero((lengths != self.width) & (lengths != NULL))
        if len(odd):
            raise ValueError(
                f"{label} has {lengths[odd[0]]} values at row {odd[0]}, counting from 0, but "
                f"{self.width} in its first vector."
            )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table), self.width

    def rows(self, span: slice) -> Self:
        """They keep the width, even if all of them are null."""
        part = copy(self)
        part.table = self.table[span]
        return part

    def is_one_array(self) -> bool:
        """Whether `values` is a view."""
        return False

    def remainders(self, values: Any) -> Remainders:
        return {}

    def values(self) -> Any:
        return self._values() if self.width else np.empty(self.shape)

    @abstractmethod
    def _values(self) -> Any: ...


class ArrowVectors(VectorColumn):
    """A chunked array of lists, tensors or Spark ML vectors."""

    def __init__(self, column: Any, label: str) -> None:
        from . import vector_types

        lengths = np.concatenate([np.empty(0, int), *map(vector_types.lengths, column.chunks)])
        super().__init__(column, lengths, label)
        self.dtype = np.dtype(vector_types.value_dtype(column.type))
        if self.width:
            sample = column[:SAMPLE_ROWS].combine_chunks()
            self.density = vector_types.density(sample, self.width)

    def is_one_array(self) -> bool:
        from . import vector_types

        return self.table.num_chunks == 1 and vector_types.is_matrix(self.table.chunk(0))

    def _values(self) -> Any:
        from . import vector_types
        from .join import stack

        is_sparse = self.density is not None
        return stack(vector_types.as_matrix(x, self.width, is_sparse) for x in self.table.chunks)


class ObjectVectors(VectorColumn):
    """An array of objects, which are arrays or lists, as in a pandas Series."""

    def __init__(self, cells: np.ndarray, is_null: np.ndarray, label: str) -> None:
        cells = np.where(is_null, None, cells)  # type: ignore[call-overload]
        super().__init__(cells, np.fromiter(_lengths(cells, label), int), label)
        dtypes = {getattr(cell, "dtype", FLOAT64) for cell in cells[~is_null]}
        self.dtype = np.result_type(*dtypes)

    def _values(self) -> np.ndarray:
        gap = np.full(self.width, np.nan, self.dtype if self.dtype.kind in "fV" else FLOAT64)
        values = np.array([gap if cell is None else cell for cell in self.table])
        return values.astype(np.result_type(values.dtype, self.dtype), copy=False)


def _lengths(cells: np.ndarray, label: str) -> Iterator[int]:
    for row, cell in enumerate(cells):
        if cell is None:
            yield NULL
        elif isinstance(cell, VECTOR_TYPES) and getattr(cell, "ndim", 1) == 1:
            yield len(cell)
        else:
            raise ValueError(f"{label} has no vector at row {row}, counting from 0: {cell!r:.60}.")


def is_column(data: object) -> bool:
    """Whether it is one column of Arrow, Polars or pandas, whatever it holds."""
    library = type(data).__module__.partition(".")[0]
    if library == "pyarrow":
        return hasattr(data, "null_count")
    return library in ("polars", "pandas") and type(data).__name__ == "Series"


def as_vectors(data: Any, label: str) -> VectorColumn | None:
    """None unless the data is a column of vectors."""
    if isinstance(data, VectorColumn):
        return data
    if not is_column(data):
        return None
    if hasattr(data, "iloc") and not hasattr(data.dtype, "pyarrow_dtype"):
        return _of_objects(data, label)
    if hasattr(data, "to_arrow") and not data.dtype.is_nested():
        return None
    return _of_arrow(data, label)


def _of_objects(series: Any, label: str) -> ObjectVectors | None:
    if series.dtype != object:
        return None
    cells = series.to_numpy()
    first = next((cell for cell in cells if not _may_be_null(cell)), None)
    if not isinstance(first, VECTOR_TYPES):
        return None
    return ObjectVectors(cells, series.isna().to_numpy(), label)


def _may_be_null(cell: object) -> bool:
    if isinstance(cell, float):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ == "NAType"


def _of_arrow(data: Any, label: str) -> ArrowVectors | None:
    arrow = require("pyarrow", "io")
    from .vector_types import value_dtype

    column = data.to_arrow() if hasattr(data, "to_arrow") else data
    if hasattr(column, "iloc"):
        column = arrow.array(column)
    if not hasattr(column, "chunks"):
        column = arrow.chunked_array([column])
    return None if value_dtype(column.type) is None else ArrowVectors(column, label)
