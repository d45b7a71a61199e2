"""A dense block's cells as numbers that kernels read, with NaN for those that are missing."""

import datetime
import sys
from dataclasses import replace

import numpy as np

from .dense import DenseBlock
from .dtypes import FLOAT64
from .remainders import of_objects

OBJECT_KINDS = "OUST"  # of dtypes: Python objects, and NumPy's three kinds of text
TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def readable_dtype(dtype: np.dtype, gaps: bool = False) -> np.dtype:
    """Kernels read numbers of up to 8 bytes, in the machine's byte order. Gaps need floats."""
    if dtype.kind in OBJECT_KINDS or dtype.itemsize > 8 or (gaps and dtype.kind in "iub"):
        return FLOAT64
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def as_numbers(block: DenseBlock) -> DenseBlock:
    """The block in its readable dtype. Its values may be a masked array, or objects."""
    values = block.values
    if isinstance(values, np.ma.MaskedArray):
        unmasked = replace(block, values=values.data, masked=bool(np.ma.is_masked(values)))
        block = unmasked.with_floats(_with_gaps(values))
    if block.dtype.kind in OBJECT_KINDS:
        numbers = _numbers_from_objects(block)
        return replace(block, values=numbers).with_remainders(of_objects(block.values, numbers))
    dtype = readable_dtype(block.dtype)
    return block if dtype == block.dtype else replace(block, values=block.values.astype(dtype))


def _with_gaps(masked: np.ma.MaskedArray) -> np.ndarray:
    values = np.asarray(masked)
    if not np.ma.is_masked(masked):
        return values
    is_numeric = values.dtype.kind not in OBJECT_KINDS
    values = values.astype(readable_dtype(values.dtype, gaps=True) if is_numeric else object)
    np.copyto(values, np.nan, casting="unsafe", where=masked.mask)
    return values


def _numbers_from_objects(block: DenseBlock) -> np.ndarray:
    cells = block.values.astype(object, copy=False)
    present = set(map(type, cells.flat))
    for what, kinds in _refused_types().items():
        if any(issubclass(kind, kinds) for kind in present):
            row, column = next(at for at, cell in np.ndenumerate(cells) if isinstance(cell, kinds))
            raise ValueError(block.describe(f"{what}, {cells[row, column]!r},", row, column))
    nulls = present & _null_types()
    if nulls:
        is_null = np.vectorize(lambda cell: type(cell) in nulls, otypes=[bool])
        cells = np.where(is_null(cells), np.nan, cells)
    return cells.astype(np.float64)


def _refused_types() -> dict[str, tuple[type, ...]]:
    refused: dict[str, tuple[type, ...]] = {
        "text": (str, bytes),
        "a complex number": (complex, np.complexfloating),
        "a date, time or duration": TIMES,
    }
    if pandas := sys.modules.get("pandas"):
        refused["a period or interval"] = (pandas.Period, pandas.Interval)
    return refused


def _null_types() -> set[type]:
    """Besides None, which NumPy itself turns into NaN."""
    nulls: set[type] = {type(np.ma.masked)}
    if pandas := sys.modules.get("pandas"):
        nulls.add(type(pandas.NA))
    return nulls
