"""From what a user or a library hands over to a block, without a copy where that is possible."""

from numbers import Integral
from typing import Any

import numpy as np

from .arrays import cupy, is_sparse
from .block import Block
from .canonical import canonical_csr
from .cells import OBJECT_KINDS, as_numbers
from .dense import DenseBlock
from .frames import as_frame
from .remainders import long_columns
from .sparse import SparseBlock
from .tensors import is_tensor, tensor_storage, tensor_values


def as_block(data: Any, label: str = "X", start: int = 0) -> Block:
    """An array, list, sparse matrix, data frame or tensor as checked rows of real numbers.

    Messages call the data `label`, and count its rows from `start`.
    """
    names = None
    storage = None
    frame = None
    if type(data) is np.ndarray:
        values = data
    elif frame := as_frame(data, label):
        names = frame.names
        storage = frame.storage
        values = frame.values()
    else:
        values = as_array(data, label)
        storage = tensor_storage(data)
        if isinstance(data, list | tuple) and _may_have_rounded(values):
            values = np.array(data, object)
    check_form(values, label)
    fields: dict[str, Any] = {"label": label, "start": start, "names": names, "storage": storage}
    block: Block
    if is_sparse(values):
        block = SparseBlock(canonical_csr(values, label), **fields)
    else:
        block = as_numbers(DenseBlock(values, **fields))
    return block.with_remainders(frame.remainders(block.values)) if frame else block


def as_row(values: Any, label: str) -> Block:
    """A number for each column, as a block of one row. A series' index names the columns."""
    if hasattr(values, "to_frame") and hasattr(values, "index"):
        values = values.to_frame().T
    elif not hasattr(values, "columns"):
        values = values.reshape(1, -1) if hasattr(values, "reshape") else [values]
    return as_block(values, label)


def _may_have_rounded(values: np.ndarray) -> bool:
    """Whether NumPy may have made these floats of a list's long integers."""
    return type(values) is np.ndarray and values.ndim == 2 and bool(long_columns(values))


def as_array(data: Any, label: str) -> Any:
    """What the data's own library would show, of any shape: a plain, masked or sparse array."""
    if is_sparse(data):
        return data
    if is_tensor(data):
        return tensor_values(data)
    if isinstance(data, list | tuple):
        return _from_rows(data, label)
    if hasattr(data, "__cuda_array_interface__"):
        return cupy().asarray(data)
    if hasattr(data, "tocsr"):
        return data.tocsr()
    is_array = hasattr(data, "__array__") or isinstance(data, memoryview)
    if hasattr(data, "shape") and not is_array:
        # NumPy would take it apart item by item, which for an AnnData never ends.
        raise ValueError(
            f"{label} is of type {type(data).__name__}, not an array. Pass the matrix that it "
            "holds, such as an AnnData's X, or fastpca.open_data(path) for its file."
        )
    values = np.asanyarray(data)
    return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def _from_rows(rows: list[Any] | tuple[Any, ...], label: str) -> np.ndarray:
    """NumPy alone would drop the masks of rows that have them."""
    if set(map(type, rows)) <= {list, tuple, np.ndarray, float, int}:
        return np.asarray(rows)
    arrays = [as_array(row, label) for row in rows]
    return np.ma.stack(arrays) if any(map(np.ma.is_masked, arrays)) else np.asarray(arrays)


def has_no_rows(data: Any) -> bool:
    """Whether a batch of any kind is empty. It then need not have columns, or a dtype."""
    if isinstance(data, list | tuple):
        return not data
    shape = tuple(getattr(data, "shape", ()))
    is_counted = bool(shape) and isinstance(shape[0], Integral)  # a Dask frame's count is lazy
    return is_counted and shape[0] == 0


def check_form(x: Any, label: str, allow_no_rows: bool = False) -> None:
    """Raise unless x, which needs only a shape and a dtype, is a matrix of real numbers."""
    if len(x.shape) != 2:
        raise ValueError(
            f"{label} must be 2-D, with a row for each sample, but has shape {x.shape}. Reshape "
            f"your data: {_ways_to_reshape(len(x.shape))}."
        )
    no_rows = x.shape[0] == 0 and not allow_no_rows
    if no_rows or x.shape[1] == 0:
        what = "sample(s)" if no_rows else "feature(s)"
        raise ValueError(
            f"{label} has 0 {what} (shape={x.shape}) while a minimum of 1 is required."
        )
    if x.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {label} is {x.dtype}.")
    if x.dtype.kind not in f"fiub{OBJECT_KINDS}" and x.dtype.name != "bfloat16":
        raise ValueError(f"{label} must hold real numbers, not {x.dtype}.")


def _ways_to_reshape(dimensions: int) -> str:
    if dimensions < 2:
        return "reshape(1, -1) for one sample, or reshape(-1, 1) for one feature"
    return (
        "reshape(-1, X.shape[-1]) if the last axis holds the variables, as for activations, or "
        "reshape(len(X), -1) if each item is one sample, as for images"
    )
