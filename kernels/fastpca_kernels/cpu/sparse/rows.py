"""Sums over some rows of a CSR matrix: their moments, and their products with vectors."""

from typing import Any

import numpy as np

from ...threads import Span
from ..jit import helper, inlined, kernel
from ..simd import LINE_BYTES
from ..simd.vectors import (
    add_to,
    lanes,
    load,
    load_like,
    multiply_add,
    prefetch_at,
    splat,
    splat_line,
    store,
)
from .entries import Csr, prefetch_entries, root_of, value_of

LINE_VALUES = LINE_BYTES // 8


@kernel
def add_moments(z: Csr, rows: Span, scale: np.ndarray, out: np.ndarray) -> None:
    """Add each scaled column's weighted sum and sum of squares to its row of out."""
    for row in range(rows.start, rows.stop):
        weight = root_of(z, row) ** 2
        for entry in range(z.indptr[row], z.indptr[row + 1]):
            prefetch_entries(z, entry)
            column = z.indices[entry]
            value = value_of(z, entry) * scale[column]
            out[column, 0] += weight * value
            out[column, 1] += weight * value * value


@inlined
def _gather(z: Csr, row: int, v: np.ndarray, first: int, second: int) -> tuple[Any, Any]:
    """The vectors of (row's shifted values) @ v that start at two columns."""
    a = splat(0.0)
    b = splat(0.0)
    for entry in range(z.indptr[row], z.indptr[row + 1]):
        value = splat(value_of(z, entry))
        column = z.indices[entry]
        a = multiply_add(value, load(v, (column, first)), a)
        b = multiply_add(value, load(v, (column, second)), b)
    return a, b


@inlined
def _spread(z: Csr, row: int, a: Any, b: Any, out: np.ndarray, first: int, second: int) -> None:
    """Add the outer products of the row's shifted values with a and b to out, at two columns."""
    for entry in range(z.indptr[row], z.indptr[row + 1]):
        value = splat(value_of(z, entry))
        column = z.indices[entry]
        add_to(out, (column, first), value * a)
        if second != first:
            add_to(out, (column, second), value * b)


@kernel
def multiply(z: Csr, rows: Span, v: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """One of three products, chosen by the array that is empty. The others are padded.

    out is empty:  y += z[rows] @ v
    v is empty:    out += z[rows].T @ y[rows]
    y is empty:    out += z[rows].T @ (z[rows] @ v)
    """
    width = lanes(v)
    columns = max(v.shape[1], y.shape[1])
    for row in range(rows.start, rows.stop):
        root = splat(root_of(z, row))
        # Two vectors at a time, so that one's additions hide the other's latency.
        for first in range(0, columns, 2 * width):
            second = min(first + width, columns - width)  # a last, odd vector pairs with itself
            if v.size:
                a, b = _gather(z, row, v, first, second)
                a = a * root
                b = b * root
            else:
                a = load(y, (row, first))
                b = load(y, (row, second))
            if out.size:
                _spread(z, row, a * root, b * root, out, first, second)
            else:
                add_to(y, (row - rows.start, first), a)
                if second != first:
                    add_to(y, (row - rows.start, second), b)


@helper
def _line_of(z: Csr, entry: int) -> np.int64:
    """Where the row for an entry's column starts, in an array whose rows are cache lines."""
    return np.int64(z.indices[entry]) * LINE_VALUES


@helper
def _plus_entry(z: Csr, entry: int, v: np.ndarray, total: Any, out: np.ndarray) -> Any:
    """total + the entry's product with v. It prefetches the row of out that the entry adds to."""
    line = _line_of(z, entry)
    prefetch_at(out, line)
    return multiply_add(splat_line(value_of(z, entry)), load_like(v, line, total), total)


@kernel
def times_one_line(z: Csr, rows: Span, v: np.ndarray, out: np.ndarray) -> None:
    """out += z[rows].T @ (z[rows] @ v), where v's rows are one cache line each."""
    one = np.uint64(1)
    last = np.uint64(len(z.indices)) - one
    for row in range(rows.start, rows.stop):
        start = np.uint64(z.indptr[row])
        stop = np.uint64(z.indptr[row + 1])
        # Two sums, so that one's additions hide the other's latency.
        even = odd = splat_line(0.0)
        entry = start
        while entry + one < stop:
            prefetch_entries(z, entry)
            even = _plus_entry(z, entry, v, even, out)
            odd = _plus_entry(z, entry + one, v, odd, out)
            entry += one + one
        if entry < stop:
            even = _plus_entry(z, entry, v, even, out)
        score = (even + odd) * splat_line(root_of(z, row) ** 2)
        for each in range(start, stop):
            line = _line_of(z, each)
            value = splat_line(value_of(z, each))
            store(out, line, multiply_add(value, score, load_like(out, line, score)))
            in_next_row = min(each + stop - start, last)
            prefetch_at(v, _line_of(z, in_next_row))
