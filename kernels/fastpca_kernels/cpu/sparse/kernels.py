"""Loops over the stored values of some rows of a CSR matrix."""

from typing import Any, NamedTuple

import numpy as np

from ...centred import Centred
from ...threads import Span
from ..jit import helper, inlined, kernel
from ..simd import LINE_BYTES
from ..simd.stored import readable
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

LINE_VALUES = LINE_BYTES // 8
ENTRIES_AHEAD = 512  # are prefetched: the CPU loses track of a stream among scattered reads


class Csr(NamedTuple):
    """(stored values - shift) * roots: a sparse `Centred` without its scale, for the kernels."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    shift: np.ndarray  # for each column; empty where all are zero
    roots: np.ndarray  # for each row; empty where there are no weights


def _unsigned(indices: np.ndarray) -> np.ndarray:
    """A view that spares Numba its check for negative indices."""
    return readable(indices.view(f"u{indices.itemsize}"))


def csr(z: Centred) -> Csr:
    """z's values as they are stored, whatever z.transposed says."""
    return Csr(
        data=readable(z.x.data),
        indices=_unsigned(z.x.indices),
        indptr=_unsigned(z.x.indptr),
        shift=z.shift if z.shift.any() else np.empty(0),
        roots=np.empty(0) if z.roots is None else z.roots,
    )


@helper
def value_of(z: Csr, entry: int) -> float:
    value = np.float64(z.data[entry])
    if z.shift.size:
        value -= z.shift[z.indices[entry]]
    return value


@helper
def prefetch_entries(z: Csr, entry: int) -> None:
    """Those that come a little after this one."""
    prefetch_at(z.data, np.int64(entry) + ENTRIES_AHEAD)
    prefetch_at(z.indices, np.int64(entry) + ENTRIES_AHEAD)


@helper
def root_of(z: Csr, row: int) -> float:
    return z.roots[row] if z.roots.size else 1.0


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


@helper
def scaled_value(z: Csr, row: int, entry: int, scale: np.ndarray) -> float:
    return value_of(z, entry) * scale[z.indices[entry]] * root_of(z, row)


class Picked(NamedTuple):
    """Some of the entries in each of a slab's rows."""

    values: np.ndarray
    indices: np.ndarray
    spans: np.ndarray  # where each row's start and stop


def allocate_picked(rows: int, entries: int) -> Picked:
    return Picked(
        values=np.empty(entries),
        indices=np.empty(entries, np.uint32),
        spans=np.empty((rows, 2), np.uint64),
    )


@kernel
def pick(
    z: Csr, slab: Span, rows: Span, scale: np.ndarray, wanted: np.ndarray, out: Picked
) -> None:
    """Write the entries of z * scale that are in these rows, and whose column's `wanted` is 1."""
    place = np.uint64(z.indptr[rows.start] - z.indptr[slab.start])
    for row in range(rows.start, rows.stop):
        out.spans[row - slab.start, 0] = place
        for entry in range(z.indptr[row], z.indptr[row + 1]):
            prefetch_entries(z, entry)
            # An unwanted entry is overwritten, since a branch here would be mispredicted.
            out.values[place] = scaled_value(z, row, entry, scale)
            out.indices[place] = z.indices[entry]
            place += wanted[z.indices[entry]]
        out.spans[row - slab.start, 1] = place


@inlined
def search(indices: np.ndarray, low: np.uint64, high: np.uint64, column: int) -> np.uint64:
    """The first entry from low to high that is in this column or a later one."""
    one = np.uint64(1)  # with a signed 1, the sums would be float64
    while low < high:
        middle = (low + high) >> one
        if indices[middle] < column:
            low = middle + one
        else:
            high = middle
    return low


@kernel
def add_band(x: Picked, out: np.ndarray, band: Span) -> None:
    """out[band] += x[:, band].T @ x on and above the diagonal."""
    values, indices, spans = x
    for row in range(len(spans)):
        start = spans[row, 0]
        stop = spans[row, 1]
        if band.start:
            start = search(indices, start, stop, band.start)
        for entry in range(start, stop):
            if indices[entry] >= band.stop:
                break
            target = out[indices[entry]]
            value = values[entry]
            for other in range(entry, stop):
                target[indices[other]] += value * values[other]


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
