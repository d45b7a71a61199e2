"""Householder reduction of a symmetric matrix to a tridiagonal one, from the last row up.

A step passes over the lower triangle once: it applies the last reflector, and multiplies the result
by the next. Threads take parts of the rows, and keep theirs in cache from one step to the next.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...sizes import ceil_div, round_up
from ...threads import Span, run, split
from ..buffers import aligned
from ..jit import helper, inlined, kernel
from ..simd import LINE_BYTES
from ..simd.flags import add_to_flag, raise_flag_to, read_flag
from ..simd.vectors import lanes, load, multiply_add, splat, store, total
from .dot import dot

BAND = 4  # rows at a time, which share the loads of the vectors
PART_BYTES = 128 << 10  # of the triangle, at least: a smaller part costs more to hand over
COPIED_ROWS = 256  # at a time, so that little more than the triangle is copied
MOST_PARTS = 8  # adding up their products is serial

# The rows of `vectors`. A reflector is I - vv', and applying it adds vw' + wv'.
LAST = 0  # v
UPDATE = 1  # w
NEXT = 2  # the v after that
PRODUCTS = 3  # from here on, each part's share of the matrix times NEXT

# The flags, each with cache lines of its own.
FLAG_STEP = 2 * LINE_BYTES // 8
STARTED = 0  # steps
FINISHED = FLAG_STEP  # parts of the step in hand
TAKEN = 2 * FLAG_STEP  # from here on, the last step in which each part was taken


class Reduction(NamedTuple):
    """matrix = Q T Q', where Q is the product of the reflectors I - vv', the last first."""

    diagonal: np.ndarray  # of T, in float64
    couplings: np.ndarray  # T[i, i - 1], and 0 at both ends: one more than T has rows
    reflectors: np.ndarray  # row i is a v that is 0 from column i on. Zeros pad it to whole bands.


def reduce(matrix: np.ndarray, scale: float, n_threads: int) -> Reduction:
    """Of scale * matrix, whose entries should be about 1 at most."""
    size = len(matrix)
    dtype = matrix.dtype
    per_line = LINE_BYTES // matrix.itemsize
    pitch = (ceil_div(size, per_line) | 1) * per_line  # or the rows of a band may alias in cache
    a = aligned((round_up(size, BAND), pitch), dtype)
    workers = min(n_threads, MOST_PARTS, max(1, a.nbytes // (2 * PART_BYTES)))

    def copy_rows(span: Span) -> None:
        rows = slice(*span)
        reach = min(size, round_up(span.stop, per_line))
        np.multiply(matrix[rows, :reach], scale, out=a[rows, :reach])

    run(copy_rows, split(size, ceil_div(size, COPIED_ROWS)), workers)
    vectors = aligned((PRODUCTS + workers, pitch), dtype)
    flags = aligned((TAKEN + workers * FLAG_STEP,), np.int64)
    found = Reduction(diagonal=np.empty(size), couplings=np.zeros(size + 1), reflectors=a)
    run(partial(take_steps, found, vectors, flags, PART_BYTES), range(workers), workers)
    return found


@kernel
def take_steps(
    found: Reduction, vectors: np.ndarray, flags: np.ndarray, part_bytes: int, worker: int
) -> None:
    """A worker takes its own part, then any that is left, so it never waits for one that is absent.

    Whoever finishes a step's last part starts the next step. The first step has no rows to pass.
    """
    a = found.reflectors
    size = len(found.diagonal)
    workers = len(vectors) - PRODUCTS
    step = -1
    while True:
        seen = step
        while step == seen:
            step = read_flag(flags, STARTED)
        rows = size - step
        parts = min(workers, max(1, rows * rows * a.itemsize // (2 * part_bytes)))
        if rows == 0 or worker >= parts:
            return
        for turn in range(parts):
            part = (worker + turn) % parts
            if raise_flag_to(flags, TAKEN + part * FLAG_STEP, step + 1) > step:
                continue
            if step:
                _pass_over_part(a, vectors, rows, part, parts)
            if add_to_flag(flags, FINISHED, 1) == parts - 1:
                add_to_flag(flags, FINISHED, -parts)
                _find_update(vectors, rows, parts)
                _eliminate(found, vectors, rows - 1)
                add_to_flag(flags, STARTED, 1)


@helper
def _pass_over_part(a: np.ndarray, vectors: np.ndarray, rows: int, part: int, parts: int) -> None:
    """Parts have equal areas. Every other step goes backwards, to start on what is in cache."""
    product = PRODUCTS + part
    for j in range(0, rows, lanes(a)):
        store(vectors, (product, j), splat(a.dtype.type(0)))
    bands = (rows + BAND - 1) // BAND
    first = int(bands * np.sqrt(part / parts))
    stop = int(bands * np.sqrt((part + 1) / parts))
    for band in range(first, stop):
        top = BAND * (band if rows % 2 else first + stop - 1 - band)
        _pass_over_band(a, vectors, top, product)


@inlined
def _pass_over_band(a: np.ndarray, vectors: np.ndarray, top: int, product: int) -> None:
    """The square on the diagonal is kept whole. Entries left of it stand for their mirror too."""
    row0 = _loadings(vectors, top)
    row1 = _loadings(vectors, top + 1)
    row2 = _loadings(vectors, top + 2)
    row3 = _loadings(vectors, top + 3)
    sum0 = sum1 = sum2 = sum3 = splat(a.dtype.type(0))
    for j in range(0, top + 1, lanes(a)):
        columns = load(vectors, (LAST, j)), load(vectors, (UPDATE, j)), load(vectors, (NEXT, j))
        mirrored = load(vectors, (product, j))
        sum0, mirrored = _update_and_multiply(a, (top, j), row0, columns, sum0, mirrored)
        sum1, mirrored = _update_and_multiply(a, (top + 1, j), row1, columns, sum1, mirrored)
        sum2, mirrored = _update_and_multiply(a, (top + 2, j), row2, columns, sum2, mirrored)
        sum3, mirrored = _update_and_multiply(a, (top + 3, j), row3, columns, sum3, mirrored)
        if j + lanes(a) <= top:
            store(vectors, (product, j), mirrored)
    vectors[product, top] += total(sum0)
    vectors[product, top + 1] += total(sum1)
    vectors[product, top + 2] += total(sum2)
    vectors[product, top + 3] += total(sum3)


@helper
def _loadings(vectors: np.ndarray, i: int) -> tuple[Any, Any, Any]:
    return splat(vectors[LAST, i]), splat(vectors[UPDATE, i]), splat(vectors[NEXT, i])


@helper
def _update_and_multiply(
    a: np.ndarray, place: tuple[int, int], row: Any, columns: Any, along: Any, mirrored: Any
) -> tuple[Any, Any]:
    entries = multiply_add(row[LAST], columns[UPDATE], load(a, place))
    entries = multiply_add(row[UPDATE], columns[LAST], entries)
    store(a, place, entries)
    return multiply_add(entries, columns[NEXT], along), multiply_add(entries, row[NEXT], mirrored)


@helper
def _find_update(vectors: np.ndarray, rows: int, parts: int) -> None:
    """NEXT becomes LAST, and w = (v'y / 2) v - y, where y is the matrix times v."""
    width = lanes(vectors)
    along = splat(vectors.dtype.type(0))
    for j in range(0, rows, width):
        product = load(vectors, (PRODUCTS, j))
        for part in range(1, parts):
            product += load(vectors, (PRODUCTS + part, j))
        reflector = load(vectors, (NEXT, j))
        store(vectors, (UPDATE, j), product)
        store(vectors, (LAST, j), reflector)
        along = multiply_add(product, reflector, along)
    half = splat(vectors.dtype.type(total(along) / 2))
    for j in range(0, rows, width):
        store(vectors, (UPDATE, j), half * load(vectors, (LAST, j)) - load(vectors, (UPDATE, j)))


@helper
def _eliminate(found: Reduction, vectors: np.ndarray, i: int) -> None:
    """Update row i, and replace it and NEXT by the reflector that leaves it one coupling."""
    a = found.reflectors
    width = lanes(a)
    row = _loadings(vectors, i)
    for j in range(0, i + 1, width):
        entries = multiply_add(row[LAST], load(vectors, (UPDATE, j)), load(a, (i, j)))
        store(a, (i, j), multiply_add(row[UPDATE], load(vectors, (LAST, j)), entries))
    found.diagonal[i] = a[i, i]
    for j in range(i, a.shape[1]):
        a[i, j] = 0
    for j in range(i, min(i + BAND, a.shape[1])):  # so that later passes leave the row as it is
        vectors[LAST, j] = 0
        vectors[UPDATE, j] = 0

    length = np.sqrt(np.float64(dot(a[i], a[i], i)))
    scale = 0.0
    if length**4 > np.finfo(a.dtype).tiny:  # or it is negligible, and its squares may underflow
        coupling = -np.copysign(length, np.float64(a[i, i - 1]))
        found.couplings[i] = coupling
        scale = 1 / np.sqrt(length * (length + abs(a[i, i - 1])))
        a[i, i - 1] -= coupling
    for j in range(0, i + 1, width):
        reflector = splat(a.dtype.type(scale)) * load(a, (i, j))
        store(a, (i, j), reflector)
        store(vectors, (NEXT, j), reflector)
