"""From what a user or a library hands over to a block, without a copy where that is possible."""

from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import cupy, is_sparse
from .block import Block
from .canonical import canonical_csr
from .dense import DenseBlock
from .frames import column_names, frame_values, is_frame
from .sparse import SparseBlock
from .tensors import is_tensor, tensor_values


def as_block(data: Any, label: str = "X", start: int = 0) -> Block:
    """An array, list, sparse matrix, data frame or tensor as checked rows of real numbers.

    Messages call the data `label`, and count its rows from `start`.
    """
    names = None
    if type(data) is np.ndarray:
        values = data
    elif is_frame(data):
        names = column_names(data)
        values = frame_values(data, label)
    else:
        values = _array_values(data, label)
    check_form(values, label)
    if is_sparse(values):
        return SparseBlock(canonical_csr(values, label), label=label, start=start, names=names)
    block = DenseBlock(values, label=label, start=start, names=names)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        block = _with_gaps(block, np.ma.getmaskarray(data))
    return _in_a_readable_dtype(block)


def check_form(x: Any, label: str, allow_no_rows: bool = False) -> None:
    """Raise unless x, which needs only a shape and a dtype, is a matrix of real numbers."""
    if len(x.shape) != 2:
        raise ValueError(
            f"{label} must be 2-D, with a row for each sample, but has shape {x.shape}. Reshape "
            "your data: reshape(1, -1) for one sample, reshape(len(X), -1) for one feature or "
            "for images."
        )
    no_rows = x.shape[0] == 0 and not allow_no_rows
    if no_rows or x.shape[1] == 0:
        what = "sample(s)" if no_rows else "feature(s)"
        raise ValueError(
            f"{label} has 0 {what} (shape={x.shape}) while a minimum of 1 is required."
        )
    if x.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {label} is {x.dtype}.")
    if x.dtype.kind not in "fiubOUST" and x.dtype.name != "bfloat16":
        raise ValueError(f"{label} must hold real numbers, not {x.dtype}.")


def _array_values(data: Any, label: str) -> Any:
    if is_sparse(data):
        return data
    if is_tensor(data):
        return tensor_values(data)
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
    return np.asarray(data)


def _with_gaps(block: DenseBlock, mask: np.ndarray) -> DenseBlock:
    values = block.values.astype(object) if block.dtype.kind in "US" else block.values
    return replace(block, values=np.where(mask, np.nan, values), masked=True)


def _in_a_readable_dtype(block: DenseBlock) -> DenseBlock:
    """Kernels read numbers of up to 8 bytes, in the machine's byte order."""
    dtype = block.dtype
    if dtype.kind in "OUST":
        return replace(block, values=_numbers_from_objects(block))
    if dtype.itemsize > 8:
        return replace(block, values=block.values.astype(np.float64))
    if not dtype.isnative:
        return replace(block, values=block.values.astype(dtype.newbyteorder("=")))
    return block


def _numbers_from_objects(block: DenseBlock) -> np.ndarray:
    cells = block.values.astype(object, copy=False)
    present = set(map(type, cells.flat))
    refused = {"text": (str, bytes), "a complex number": (complex, np.complexfloating)}
    for what, kinds in refused.items():
        if any(issubclass(kind, kinds) for kind in present):
            row, column = next(at for at, cell in np.ndenumerate(cells) if isinstance(cell, kinds))
            raise ValueError(block.describe(f"{what}, {cells[row, column]!r},", row, column))
    return cells.astype(np.float64)
