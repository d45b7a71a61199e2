"""Threaded float64 products of canonical CSR whose stored values are shifted and scaled."""

from functools import partial
from itertools import pairwise

import numpy as np

from ..centred import Centred
from ..threads import run, split
from .buffers import SCRATCH_BYTES, padded, padded_copy
from .jit import helper, kernel
from .panels import Span, mirror
from .simd import add_to, lanes, load, multiply_add, readable, splat

BAND_BYTES = 512 << 10  # rows of the Gram matrix that one task keeps in L2
SLAB_ENTRIES = 1 << 20  # stored values that stay in L3 while every band passes them
TASK_ENTRIES = 1 << 15  # less is not worth waking a thread for

Rows = tuple[np.ndarray, ...]  # data, indices, indptr, shift or nothing, roots or nothing


def _rows(z: Centred) -> Rows:
    # Unsigned indices spare Numba its check for negative ones.
    indices, indptr = (a.view(f"u{a.itemsize}") for a in (z.x.indices, z.x.indptr))
    shift = z.shift if z.shift.any() else np.empty(0)
    roots = np.empty(0) if z.roots is None else z.roots
    return readable(z.x.data), readable(indices), readable(indptr), shift, roots


def _spans(z: Centred, parts: int) -> list[Span]:
    """Rows in at most `parts` spans of about equal numbers of stored values."""
    parts = max(1, min(parts, z.x.nnz // TASK_ENTRIES))
    cuts = (z.x.nnz * np.arange(1, parts) // parts).astype(z.x.indptr.dtype)
    return list(pairwise([0, *np.searchsorted(z.x.indptr, cuts).tolist(), z.x.shape[0]]))


@helper
def _value(z: Rows, at: int) -> float:
    return np.float64(z[0][at]) - z[3][z[1][at]] if z[3].size else np.float64(z[0][at])


@helper
def _root(z: Rows, row: int) -> float:
    return z[4][row] if z[4].size else 1.0


@kernel
def _moments(z: Rows, rows: Span, scale: np.ndarray, out: np.ndarray) -> None:
    indices, indptr = z[1], z[2]
    for row in range(rows[0], rows[1]):
        weight = _root(z, row) ** 2
        for at in range(indptr[row], indptr[row + 1]):
            value = _value(z, at) * scale[indices[at]]
            out[indices[at], 0] += weight * value
            out[indices[at], 1] += weight * value * value


@kernel
def _scale(z: Rows, rows: Span, scale: np.ndarray, first: int, out: np.ndarray) -> None:
    indices, indptr = z[1], z[2]
    for row in range(rows[0], rows[1]):
        for at in range(indptr[row], indptr[row + 1]):
            out[at - indptr[first]] = _value(z, at) * scale[indices[at]] * _root(z, row)


@kernel
def _scatter(
    values: np.ndarray, indices: np.ndarray, indptr: np.ndarray, out: np.ndarray, band: Span
) -> None:
    for row in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        high = stop if band[0] else start
        while start < high:
            middle = (start + high) >> np.uint64(1)
            if indices[middle] < band[0]:
                start = middle + np.uint64(1)
            else:
                high = middle
        for p in range(start, stop):
            if indices[p] >= band[1]:
                break
            target, value = out[indices[p]], values[p]
            for q in range(p, stop):
                target[indices[q]] += value * values[q]


@kernel
def _multiply(z: Rows, rows: Span, v: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """y += z @ v, out += z.T @ y, or, with an empty y, out += z.T @ (z @ v)."""
    indices, indptr, pitch = z[1], z[2], max(v.shape[1], y.shape[1])
    width = lanes(v)
    for row in range(rows[0], rows[1]):
        root = splat(_root(z, row))
        # Two vectors at a time, so that one's additions hide the other's latency.
        for j in range(0, pitch, 2 * width):
            second = width if j + width < pitch else 0
            a = b = splat(0.0)
            if v.size:
                for at in range(indptr[row], indptr[row + 1]):
                    value, place = splat(_value(z, at)), np.int64(indices[at]) * pitch + j
                    a = multiply_add(value, load(v, place), a)
                    b = multiply_add(value, load(v, place + second), b)
                a, b = a * root, b * root
            else:
                a, b = load(y, row * pitch + j), load(y, row * pitch + j + second)
            if out.size:
                a, b = a * root, b * root
                for at in range(indptr[row], indptr[row + 1]):
                    value, place = splat(_value(z, at)), np.int64(indices[at]) * pitch + j
                    add_to(out, place, value * a)
                    if second:
                        add_to(out, place + second, value * b)
            else:
                add_to(y, (row - rows[0]) * pitch + j, a)
                if second:
                    add_to(y, (row - rows[0]) * pitch + j + second, b)


_NOTHING = np.empty((0, 0))


def moments(z: Centred, n_threads: int) -> np.ndarray:
    """Two rows: each column's sum of z * roots, and of z ** 2."""
    rows, spans = _rows(z), _spans(z, n_threads)
    outs = np.zeros((len(spans), z.x.shape[1], 2))
    run(lambda part: _moments(rows, spans[part], z.scale, outs[part]), range(len(spans)), n_threads)
    return outs.sum(axis=0).T


def scatter(z: Centred, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    """z.T @ z, and `moments(z)`."""
    rows, (n, d) = _rows(z), z.x.shape
    # Threads share the output by bands of its rows, but every band has to search every row of z.
    # So where those are short and the output is small, each thread has an output of its own.
    bands = split(d, min(max(4 * n_threads, 4 * d * d // BAND_BYTES), z.x.nnz // (2 * n)))
    private = (
        len(bands) < 4 * n_threads or 4 * d * d <= BAND_BYTES
    ) and 8 * d * d * n_threads <= SCRATCH_BYTES
    slabs = _spans(z, max(n_threads if private else 1, z.x.nnz // SLAB_ENTRIES))
    outs = np.zeros((min(n_threads, len(slabs)) if private else 1, d, d))

    def add(group: int) -> None:
        for start, stop in slabs[group :: len(outs)]:
            indptr = rows[2][start : stop + 1] - rows[2][start]
            values, indices = np.empty(indptr[-1]), rows[1][rows[2][start] :]
            _scale(rows, (start, stop), z.scale, start, values)
            work = partial(_scatter, values, indices, indptr, outs[group])
            run(work, [(0, d)] if private else bands, n_threads)

    run(add, range(len(outs)), n_threads)
    out = outs[0] if len(outs) == 1 else outs.sum(axis=0)
    mirror(out)
    return out, moments(z, n_threads)


def project(z: Centred, v: np.ndarray, offset: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    """out = z @ v + offset."""
    rows, b = _rows(z), padded_copy(v * z.scale[:, None], np.float64)

    def work(span: Span) -> None:
        y = padded((span[1] - span[0], b.shape[1]), np.float64)
        _multiply(rows, span, b, y, _NOTHING)
        np.add(y[:, : v.shape[1]], offset, out=out[span[0] : span[1]], casting="same_kind")

    run(work, _spans(z, max(4 * n_threads, 8 * out.size // BAND_BYTES)), n_threads)


def _spread(z: Centred, v: np.ndarray, y: np.ndarray, width: int, n_threads: int) -> np.ndarray:
    rows, d = _rows(z), z.x.shape[1]
    # An accumulator is worth its memory, and its clearing, only to a thread with as many values.
    spans = _spans(
        z, min(n_threads, max(SCRATCH_BYTES // (8 * d * width), z.x.nnz // (d * width), 2))
    )
    outs = padded((len(spans), d, width), np.float64)
    run(lambda part: _multiply(rows, spans[part], v, y, outs[part]), range(len(spans)), n_threads)
    return outs[..., :width].sum(axis=0) * z.scale[:, None]


def back_project(z: Centred, y: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ y."""
    return _spread(z, _NOTHING, padded_copy(y, np.float64), y.shape[1], n_threads)


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ (z @ v), in one read of z."""
    b = padded_copy(v * z.scale[:, None], np.float64)
    return _spread(z, b, _NOTHING, v.shape[1], n_threads)
