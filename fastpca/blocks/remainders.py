"""The last digits of integers beyond 2^53, which they lose on becoming float64.

A block keeps them beside its values, and adds them back once a shift has made room for them.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from .arrays import Array, Sparse, is_sparse, namespace, to_host
from .dtypes import EXACT_INTEGERS, FLOAT64, difference, is_long_integer

Remainders: TypeAlias = Mapping[int, np.ndarray]  # by column: each cell's integer less its float
LONG = EXACT_INTEGERS / 2  # from here on, float64 has no digits to spare for an integer


def long_columns(values: Any) -> list[int]:
    """The columns of a dense or sparse matrix in which an integer may have been rounded."""
    if values.dtype != FLOAT64:
        return []
    if is_sparse(values):
        return np.unique(to_host(values.indices[abs(values.data) >= LONG])).tolist()
    squares = to_host(namespace(values).einsum("ij,ij->j", values, values))  # a quick first sieve
    suspects = np.flatnonzero(~(squares < LONG**2)).tolist()
    return [index for index in suspects if (abs(values[:, index]) >= LONG).any()]


def column_of(values: Array | Sparse, index: int) -> np.ndarray:
    """Dense, and on the host."""
    if is_sparse(values):
        return to_host(values)[:, [index]].toarray()[:, 0]
    return to_host(values[:, index])


def of_column(integers: np.ndarray, rounded: np.ndarray) -> np.ndarray:
    """`integers` are those cells of `rounded` that are not gaps. A gap has no remainder."""
    present = ~np.isnan(rounded)
    if present.all():
        return difference(integers, rounded)
    remainders = np.zeros(len(rounded))
    remainders[present] = difference(integers, rounded[present])
    return remainders


def of_matrix(exact: Array | Sparse, rounded: Array | Sparse) -> Remainders:
    """Of a matrix of any dtype. `rounded` may have gaps where it had none."""
    if not is_long_integer(exact.dtype):
        return {}
    found = {}
    for index in long_columns(rounded):
        floats = column_of(rounded, index)
        found[index] = of_column(column_of(exact, index)[~np.isnan(floats)], floats)
    return found


def of_objects(cells: np.ndarray, rounded: np.ndarray) -> Remainders:
    """Of those cells that are integers."""
    return {
        index: np.fromiter(map(_of_object, cells[:, index]), np.float64)
        for index in long_columns(rounded)
        if any(isinstance(cell, Integral) for cell in cells[:, index])
    }


def _of_object(cell: object) -> int:
    return int(cell) - int(float(cell)) if isinstance(cell, Integral) else 0


def concatenated(parts: Sequence[Remainders], heights: Sequence[int]) -> Remainders:
    """Of blocks of these heights, one below another."""
    found = {}
    for index in {index for part in parts for index in part}:
        pieces = zip(parts, heights, strict=True)
        found[index] = np.concatenate([part.get(index, np.zeros(n)) for part, n in pieces])
    return found


def transposed(remainders: Remainders, shape: tuple[int, int]) -> Remainders:
    """Those of the transpose of a matrix of this shape."""
    if not remainders:
        return {}
    by_row = np.zeros(shape)
    for column, cells in remainders.items():
        by_row[:, column] = cells
    return {row: by_row[row] for row in np.flatnonzero(by_row.any(axis=1)).tolist()}
