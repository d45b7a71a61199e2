"""The variables of a pandas, cuDF, Polars or Arrow table."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, Sparse
from .cells import readable_dtype
from .dtypes import FLOAT64, is_long_integer
from .remainders import Remainders, column_of, long_columns, of_column
from .vectors import VectorColumn, as_vectors, is_column

OBJECT = np.dtype(object)
# In all these libraries' names for a type, also where it is that of a categorical's values.
TIME_TYPES = re.compile("date|time|duration|period|interval", re.IGNORECASE)
NUMBER_TYPES = re.compile(r"(u?int|float)(8|16|32|64)|bool")


class Frame(ABC):
    """A table, whichever library's it is. It refuses columns that hold times."""

    def __init__(
        self, table: Any, label: str, names: list[Hashable], kinds: Iterable[Hashable]
    ) -> None:
        self.table = table
        self.names = names
        self.shape = (len(table), len(names))
        self.kinds: list[Any] = list(kinds)  # the library's own types
        dtypes = {}
        for kind in dict.fromkeys(self.kinds):
            if _holds_times(kind):
                name = names[self.kinds.index(kind)]
                raise ValueError(f"{label} must hold real numbers, but column {name!r} is {kind}.")
            dtypes[kind] = self._numpy_dtype(kind)
        self.dtypes = dtypes  # NumPy's for each of them, or OBJECT

    @cached_property
    def dtype(self) -> np.dtype:
        """The one that holds every column."""
        common = np.result_type(*self.dtypes.values()) if self.dtypes else FLOAT64
        return FLOAT64 if common.kind in "iub" and self._has_nulls() else common

    @property
    def storage(self) -> list[np.dtype] | None:
        """Each column's dtype, unless they are all one."""
        if len(set(self.dtypes.values())) <= 1:
            return None
        readable = {kind: readable_dtype(dtype) for kind, dtype in self.dtypes.items()}
        return [readable[kind] for kind in self.kinds]

    @property
    def density(self) -> float | None:
        """The share of cells that are stored, if all the columns are sparse."""
        return None

    def rows(self, span: slice) -> Any:
        """A table of the same library."""
        return self.table[span]

    def is_one_array(self) -> bool:
        """Whether `values` is a view."""
        return False

    def remainders(self, values: Array | Sparse) -> Remainders:
        """What its columns of integers lost on becoming these values."""
        long_kinds = {kind for kind, dtype in self.dtypes.items() if is_long_integer(dtype)}
        if values.dtype != FLOAT64 or not long_kinds:
            return {}
        candidates = [index for index, kind in enumerate(self.kinds) if kind in long_kinds]
        first = candidates[0]
        long = {first + place for place in long_columns(values[:, first : candidates[-1] + 1])}
        rounded = long.intersection(candidates)
        return {
            index: of_column(self._integers(index), column_of(values, index)) for index in rounded
        }

    @abstractmethod
    def column(self, index: int) -> Any:
        """As its library holds one."""

    @abstractmethod
    def _integers(self, index: int) -> np.ndarray:
        """A column of integers, without its nulls."""

    @abstractmethod
    def values(self) -> Any:
        """An array with NaN for nulls, or a sparse matrix if all the columns are sparse."""

    @abstractmethod
    def _numpy_dtype(self, kind: Any) -> np.dtype: ...

    @abstractmethod
    def _has_nulls(self) -> bool: ...


def _holds_times(kind: Any) -> bool:
    if isinstance(kind, np.dtype):
        return kind.kind in "mM"
    return bool(TIME_TYPES.search(str(kind)))


class PandasFrame(Frame):
    def __init__(self, table: Any, label: str) -> None:
        kinds = table.dtypes.tolist()
        distinct = set(kinds)
        self.is_all_numpy = all(isinstance(kind, np.dtype) for kind in distinct)
        self.has_categoricals = any(hasattr(kind, "categories") for kind in distinct)
        if self.has_categoricals:
            kinds = map(_of_categories, kinds)
        super().__init__(table, label, table.columns.tolist(), kinds)

    @property
    def density(self) -> float | None:
        is_sparse = {getattr(kind, "fill_value", None) == 0 for kind in self.dtypes} == {True}
        return self.table.sparse.density if is_sparse and len(self.table) else None

    def rows(self, span: slice) -> Any:
        return self.table.iloc[span]

    def is_one_array(self) -> bool:
        if not self.is_all_numpy or readable_dtype(self.dtype) != self.dtype:
            return False
        head = self.rows(slice(0, 1))
        return np.may_share_memory(head.to_numpy(), head.to_numpy())

    def values(self) -> Any:
        if self.is_all_numpy:
            return self.table.to_numpy(self.dtype)
        if self.density is not None:
            return self.table.sparse.to_coo()
        if self.dtype == OBJECT or self.has_categoricals:
            return self._by_column()
        if self.dtype.kind in "iub":
            return self.table.to_numpy(self.dtype)
        return self.table.to_numpy(self.dtype, na_value=np.nan)

    def column(self, index: int) -> Any:
        return self.table.iloc[:, index]

    def _integers(self, index: int) -> np.ndarray:
        return self.column(index).dropna().to_numpy(self.dtypes[self.kinds[index]])

    def _by_column(self) -> np.ndarray:
        values = np.empty(self.shape, self.dtype, order="F")
        for index, (_, column) in enumerate(self.table.items()):
            values[:, index] = column.astype(object).to_numpy(na_value=np.nan)
        return values

    def _numpy_dtype(self, kind: Any) -> np.dtype:
        if isinstance(kind, np.dtype):
            return kind
        return np.dtype(getattr(kind, "numpy_dtype", kind.type)) if kind.kind in "fiub" else OBJECT

    def _has_nulls(self) -> bool:
        return not self.is_all_numpy and any(column.hasnans for _, column in self.table.items())


def _of_categories(kind: Any) -> Any:
    """For a categorical, the type of its values."""
    return kind.categories.dtype if hasattr(kind, "categories") else kind


class CudfFrame(PandasFrame):
    def is_one_array(self) -> bool:
        return True  # it is not, but it is converted on its device in one call

    def values(self) -> Any:
        if self._has_nulls():
            return self.table.astype(self.dtype).to_cupy(na_value=np.nan)
        return self.table.to_cupy()

    def _has_nulls(self) -> bool:
        return bool(self.table.isna().any().any())


class PolarsFrame(Frame):
    def __init__(self, table: Any, label: str) -> None:
        super().__init__(table, label, table.columns, table.dtypes)

    def is_one_array(self) -> bool:
        try:
            self.table.to_numpy(allow_copy=False)
        except RuntimeError:
            return False
        return True

    def values(self) -> np.ndarray:
        if self.dtype == OBJECT:
            return _side_by_side(self, (column.to_list() for column in self.table))
        # Polars gives float32 for short integers with nulls, which holds them exactly.
        return self.table.to_numpy().astype(self.dtype, copy=False)

    def column(self, index: int) -> Any:
        return self.table.to_series(index)

    def _integers(self, index: int) -> np.ndarray:
        return self.column(index).drop_nulls().to_numpy()

    def _numpy_dtype(self, kind: Any) -> np.dtype:
        number = NUMBER_TYPES.match(str(kind).lower())
        return np.dtype(number[0]) if number else OBJECT

    def _has_nulls(self) -> bool:
        return any(self.table.null_count().row(0))


class ArrowFrame(Frame):
    """Without the columns in which pandas has kept its index."""

    def __init__(self, table: Any, label: str) -> None:
        names = table.column_names
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        variables = [position for position, name in enumerate(names) if name not in index]
        if len(variables) < len(names):
            table = table.select(variables)
            names = table.column_names
        super().__init__(table, label, names, map(_arrow_type, table.schema))

    def values(self) -> np.ndarray:
        return _side_by_side(self, map(self._decoded, self.table.columns, self.kinds))

    def column(self, index: int) -> Any:
        return self.table.column(index)

    def _integers(self, index: int) -> np.ndarray:
        return self._decoded(self.column(index).drop_null(), self.kinds[index])

    def _decoded(self, column: Any, kind: Any) -> np.ndarray:
        if hasattr(column.type, "index_type"):
            column = column.cast(kind)
        return column.to_numpy(zero_copy_only=False)

    def _numpy_dtype(self, kind: Any) -> np.dtype:
        from pyarrow import types

        is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
        return np.dtype(kind.to_pandas_dtype()) if is_number else OBJECT

    def _has_nulls(self) -> bool:
        return any(column.null_count for column in self.table.columns)


def _arrow_type(field: Any) -> Any:
    """For a dictionary, the type of its values.

    Until pandas has registered its periods, they are integers with their type's name beside them.
    """
    kind = field.type
    extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if TIME_TYPES.search(extension):
        return extension
    return kind.value_type if hasattr(kind, "index_type") else kind


def _side_by_side(frame: Frame, columns: Iterable[Any]) -> np.ndarray:
    values = np.empty(frame.shape, frame.dtype, order="F")
    for index, column in enumerate(columns):
        values[:, index] = column
    return values


def _frame_class(data: object) -> Any:
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return CudfFrame if hasattr(data, "to_cupy") else PandasFrame
    if hasattr(data, "column_names") and hasattr(data, "schema"):
        return ArrowFrame
    return PolarsFrame if hasattr(data, "iter_columns") else None


def is_frame(data: object) -> bool:
    """Whether it is a table, or a column of one."""
    return _frame_class(data) is not None or is_column(data) or isinstance(data, VectorColumn)


def as_frame(data: object, label: str) -> Frame | VectorColumn | None:
    """None if the data is neither a table nor a column of vectors."""
    frame_class = _frame_class(data)
    if frame_class is None:
        return as_vectors(data, label)
    frame = frame_class(data, label)
    return _only_vectors(frame, label) or frame


def _only_vectors(frame: Frame, label: str) -> VectorColumn | None:
    """A table's column of vectors, if it has one. That must then be all that it has."""
    if OBJECT not in frame.dtypes.values():
        return None
    for index, kind in enumerate(frame.kinds):
        vectors = as_vectors(frame.column(index), label) if frame.dtypes[kind] == OBJECT else None
        if vectors is None:
            continue
        if len(frame.names) > 1:
            name = frame.names[index]
            raise ValueError(
                f"{label} has vectors in the column {name!r}, beside other columns. Pass "
                f"{label}[{name!r}] alone, or the table without it."
            )
        return vectors
    return None
