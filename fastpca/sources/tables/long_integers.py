"""Columns of integers with more digits than float64 holds, such as nanosecond counters."""

import numpy as np
import pyarrow as pa

from ...blocks.remainders import Remainders, long_columns, of_column
from .numbers import Notation


def remainders_of(values: np.ndarray, columns: list[pa.Array], notation: Notation) -> Remainders:
    """What those columns lost on being read as these floats."""
    if all(pa.types.is_floating(column.type) for column in columns):
        return {}
    found = {}
    for index in long_columns(values):
        integers = _integers(values[:, index], columns[index], notation)
        if integers is not None:
            found[index] = of_column(integers, values[:, index])
    return found


def _integers(values: np.ndarray, cells: pa.Array, notation: Notation) -> np.ndarray | None:
    """Of the cells that are not missing."""
    present = cells.filter(pa.array(~np.isnan(values)))
    if notation.integers(present[:1]) is None:  # failing on every cell is slow
        return None
    return notation.integers(present)
