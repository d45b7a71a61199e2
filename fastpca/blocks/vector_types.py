"""The ways in which an Arrow column holds a vector in each row, and its matrix for each."""

import math
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .canonical import canonical_csr

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Values: TypeAlias = "np.ndarray | csr_array"

SPARK_FIELDS = ["type", "size", "indices", "values"]  # of a Spark ML vector
SPARK_SPARSE = 0  # as its `type`. A dense one has 1, and only `values`.


def storage_type(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def value_dtype(kind: pa.DataType) -> np.dtype | None:
    """Of the numbers in a list, a tensor or a Spark vector. None for a type that is none."""
    kind = storage_type(kind)
    if _is_spark_vector(kind):
        kind = kind.field("values").type
    if not pa.types.is_nested(kind) or not hasattr(kind, "value_type"):
        return None
    if pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type):
        return np.dtype(kind.value_type.to_pandas_dtype())
    return None


def lengths(column: pa.Array) -> np.ndarray:
    """Of each row's vector, and -1 for a null."""
    column = _storage(column)
    if _is_spark_vector(column.type):
        _, sizes, _, values = column.flatten()
        found = pc.if_else(_is_sparse(column), sizes, pc.list_value_length(values))
    else:
        found = pc.list_value_length(column)
    return np.asarray(found.fill_null(-1))


def density(column: pa.Array, width: int) -> float | None:
    """The share of cells that are stored, or None if no vector is sparse."""
    column = _storage(column)
    if not _is_spark_vector(column.type) or not _is_sparse(column).any():
        return None
    return len(column.field("values").flatten()) / (len(column) * width)


def is_matrix(column: pa.Array) -> bool:
    """Whether `as_matrix` gives a view."""
    stored = _storage(column)
    if _is_spark_vector(stored.type) or getattr(column.type, "permutation", None):
        return False
    return not (stored.null_count or stored.flatten().null_count)


def as_matrix(column: pa.Array, width: int, sparse: bool) -> Values:
    """Of vectors that all have that length. A null, or a null vector's every cell, is NaN."""
    stored = _storage(column)
    if not _is_spark_vector(stored.type):
        return _in_logical_order(_dense(stored, width), column.type)
    if sparse:
        return _spark_csr(stored, width)
    if _is_sparse(stored).any():
        return _spark_csr(stored, width).toarray()
    return _dense(stored.flatten()[-1], width)


def _storage(column: pa.Array) -> pa.Array:
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def _is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and [field.name for field in kind] == SPARK_FIELDS


def _is_sparse(vectors: pa.StructArray) -> np.ndarray:
    return np.asarray(pc.equal(vectors.flatten()[0], SPARK_SPARSE).fill_null(False))


def _cells(lists: pa.Array) -> np.ndarray:
    """Those of all lists that are not null. Integers become floats if a cell is null."""
    return lists.flatten().to_numpy(zero_copy_only=False)


def _dense(lists: pa.Array, width: int) -> np.ndarray:
    present = _cells(lists).reshape(-1, width)
    if not lists.null_count:
        return present
    dtype = present.dtype if present.dtype.kind == "f" else np.float64
    values = np.full((len(lists), width), np.nan, dtype)
    values[np.asarray(lists.is_valid())] = present
    return values


def _in_logical_order(values: np.ndarray, kind: pa.DataType) -> np.ndarray:
    """A tensor may be stored with its axes in another order."""
    if not isinstance(kind, pa.FixedShapeTensorType) or not kind.permutation:
        return values
    cells = np.arange(math.prod(kind.shape)).reshape(kind.shape)
    return values[:, cells.transpose(kind.permutation).ravel()]


def _spark_csr(vectors: pa.StructArray, width: int) -> "csr_array":
    """Dense and null vectors store all their cells."""
    from scipy.sparse import csr_array

    _, _, indices, values = vectors.flatten()
    is_sparse = _is_sparse(vectors)
    counts = np.asarray(pc.list_value_length(values).fill_null(width))
    pointers = np.concatenate([[0], np.cumsum(counts)])

    data = np.full(pointers[-1], np.nan)
    data[np.repeat(np.asarray(values.is_valid()), counts)] = _cells(values)
    columns = np.arange(pointers[-1]) - np.repeat(pointers[:-1], counts)
    sparse_indices = indices.filter(pa.array(is_sparse))
    if not np.array_equal(pc.list_value_length(sparse_indices), counts[is_sparse]):
        raise ValueError("A sparse vector has more or fewer indices than values.")
    columns[np.repeat(is_sparse, counts)] = _cells(sparse_indices)
    return canonical_csr(csr_array((data, columns, pointers), (len(vectors), width)), "It")
