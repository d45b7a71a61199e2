"""Large matrices that `as_block` would have to copy, and how to take a few of their rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._utils.spans import spans
from .arrays import is_sparse, on_device
from .block import Block
from .canonical import canonical_view
from .cells import OBJECT_KINDS, readable_dtype
from .convert import as_array, as_block, check_form
from .dtypes import FLOAT64
from .frames import Frame, as_frame, is_frame
from .sparse import SparseBlock
from .sparse_batches import COMPRESSED, ByCells
from .tensors import is_encoded, is_strided, is_tensor, tensor_storage
from .vectors import VectorColumn, is_column

LARGE = 1 << 21  # stored values: a copy of fewer, 16 MB in float64, counts as scratch


@dataclass(frozen=True, kw_only=True)
class Unconverted:
    """A matrix on the host. `as_block` takes `data`, and each of `batches(rows)`."""

    data: Any
    shape: tuple[int, int]
    dtype: np.dtype  # once it is converted
    batches: Callable[[int], Iterator[Any]]
    names: Sequence[Any] | None = None
    density: float | None = None
    has_objects: bool = False  # whether each cell is converted from a Python object
    column_batches: Callable[[int], Iterator[Any]] | None = None  # its transpose's, if quicker


def as_block_unless_large(data: Any, label: str = "X", start: int = 0) -> Block | Unconverted:
    """As `as_block`, unless that would copy a large matrix."""
    found: Block | Unconverted | None
    if isinstance(data, np.ndarray):
        found = _of_array(data, label)
    elif isinstance(data, list | tuple):
        found = _of_list(data)
    elif is_column(data) or _has_one_column(data):
        found = _of_column(data, label, start)
    elif not _may_be_large(data) or on_device(data):
        found = None
    elif frame := as_frame(data, label):
        found = _of_frame(frame)
    elif is_sparse(data):
        found = _of_sparse(data, label, start)
    elif _copies_when_read(data, label):
        found = _of_sliceable(data, label)
    elif tensor_storage(data) is None:
        return as_block_unless_large(as_array(data, label), label, start)
    else:
        found = None
    return as_block(data, label, start) if found is None else found


def _may_be_large(data: Any) -> bool:
    shape = getattr(data, "shape", ())
    return len(shape) == 2 and math.prod(shape) >= LARGE


def _has_one_column(data: Any) -> bool:
    return is_frame(data) and tuple(data.shape)[1:] == (1,)


def _of_column(data: Any, label: str, start: int) -> Block | Unconverted | None:
    """Its cells may be vectors, so its own shape does not show how large it is."""
    frame = as_frame(data, label)
    if frame is not None and _may_be_large(frame) and (found := _of_frame(frame)):
        return found
    return as_block(frame, label, start) if isinstance(frame, VectorColumn) else None


def _slices(take: Callable[[slice], Any], count: int, rows: int) -> Iterator[Any]:
    return map(take, spans(count, rows))


def _of_array(x: np.ndarray, label: str) -> Unconverted | None:
    if x.size < LARGE:
        return None
    check_form(x, label)
    gaps = bool(np.ma.is_masked(x))
    dtype = readable_dtype(x.dtype, gaps)
    if dtype == x.dtype and not gaps:
        return None
    return Unconverted(
        data=x,
        shape=x.shape,
        dtype=dtype,
        batches=partial(_slices, x.__getitem__, len(x)),
        has_objects=x.dtype.kind in OBJECT_KINDS,
    )


def _of_list(rows: Sequence[Any]) -> Unconverted | None:
    if not rows or not isinstance(rows[0], list | tuple | np.ndarray):
        return None
    if len(rows) * np.size(rows[0]) < LARGE or np.ndim(rows[0]) != 1:
        return None
    dtypes = {row.dtype if isinstance(row, np.ndarray) else FLOAT64 for row in rows}
    return Unconverted(
        data=rows,
        shape=(len(rows), len(rows[0])),
        dtype=readable_dtype(np.result_type(*dtypes), gaps=True),
        batches=partial(_slices, rows.__getitem__, len(rows)),
        has_objects=not isinstance(rows[0], np.ndarray),
    )


def _of_frame(frame: Frame | VectorColumn) -> Unconverted | None:
    if not frame.shape[1] or frame.is_one_array():
        return None
    return Unconverted(
        data=frame.rows(slice(0, frame.shape[0])),
        shape=frame.shape,
        dtype=readable_dtype(frame.dtype),
        batches=partial(_slices, frame.rows, frame.shape[0]),
        names=frame.names,
        density=frame.density,
        has_objects=frame.dtype.kind in OBJECT_KINDS,
    )


def _of_sparse(x: Any, label: str, start: int) -> Block | Unconverted | None:
    if x.nnz < LARGE:
        return None
    check_form(x, label)
    view = canonical_view(x, label)
    if view is not None:
        return SparseBlock(view, label=label, start=start)
    if x.format in COMPRESSED:
        stored = COMPRESSED[x.format](x.shape, x.data, x.indices, x.indptr)
    elif x.format == "coo":
        stored = ByCells(x.shape, x.data, x.row, x.col)
    else:
        return None
    return Unconverted(
        data=x,
        shape=x.shape,
        dtype=readable_dtype(x.dtype),
        batches=stored.batches,
        density=x.nnz / math.prod(x.shape),
        column_batches=stored.T.batches if x.format == "csc" else None,
    )


def _copies_when_read(data: Any, label: str) -> bool:
    """Whether its rows are decoded, or fetched from a file, each time that they are asked for."""
    if is_tensor(data):
        return is_encoded(data) and is_strided(data) and data.is_cpu
    if hasattr(data, "__cuda_array_interface__") or hasattr(data, "tocsr"):
        return False
    if not hasattr(data, "__array__") or not hasattr(data, "__getitem__"):
        return False
    return not np.may_share_memory(as_array(data[0:1], label), as_array(data[0:1], label))


def _of_sliceable(data: Any, label: str) -> Unconverted:
    head = as_array(data[0:1], label)
    check_form(head, label)
    return Unconverted(
        data=data,
        shape=tuple(data.shape),
        dtype=readable_dtype(head.dtype, gaps=True),
        batches=partial(_slices, data.__getitem__, data.shape[0]),
    )
