"""The kernels for products with at most four vectors, at about the rate that memory delivers z.

`thin` gives each vector a lane, so four cost as much as sixteen. Here the lanes run along z's rows,
which are centred in registers and never packed.
"""

from typing import Any, NamedTuple

import numpy as np

from ...threads import Span
from ..buffers import aligned
from ..jit import Flag, helper, inlined, kernel
from ..simd import LINE_BYTES
from ..simd.stored import ONE_LOAD, address_of, prefetch
from ..simd.tile import Prefetch
from ..simd.vectors import add_to, lanes, load, multiply_add, splat, store, total
from .packing import DEPTH, HIGH, Shifted, affine_of_columns, affine_of_row, centred, filled

VECTORS = 4
RUN = 1024  # columns at a time: their part of the vectors stays in L1 while a slab's rows pass
ROWS_AHEAD = 8  # are prefetched, where a block of columns is read


class Run(NamedTuple):
    """Columns that are read alike."""

    start: int
    stop: int
    values: int  # in each vector, as `read` counts them


class Rows(NamedTuple):
    """Some columns of z. Its flags are constants: asking in the loops takes a quarter longer."""

    z: Shifted
    columns: Span
    is_scaled: bool  # if not, its scale is 1 and its low is 0
    rows_ahead: int  # if not 0, each read prefetches the same columns so far below


class Scratch(NamedTuple):
    """One task's working memory, in the product's dtype."""

    scores: np.ndarray  # of one slab
    recent: np.ndarray  # zeros like the output, where about DEPTH rows are summed first


def allocate_scratch(height: int, side: int, dtype: np.dtype) -> Scratch:
    return Scratch(scores=aligned((height, VECTORS), dtype), recent=aligned((VECTORS, side), dtype))


@helper
def _centred(y: Rows, row: int, left: int, count: int) -> Any:
    """One vector of a row, before weights. `count` is `read`'s."""
    z = y.z
    left += y.columns.start
    if y.rows_ahead:
        prefetch(address_of(z.x, row + y.rows_ahead, left))
    affine = affine_of_row(z.affine, row) if z.by_row else affine_of_columns(z.affine, left)
    if y.is_scaled:
        return centred(z, row, left, count, affine)
    return filled(z, row, left, count) - affine[HIGH]


@helper
def _prefetch_turn(y: Rows, address: int, step: int) -> int:
    """For a turn of a loop, which reads two vectors. It returns the next turn's address."""
    if y.rows_ahead:
        return address
    prefetch(address)
    if 2 * y.z.x.itemsize * lanes(y.z.affine) > LINE_BYTES:
        prefetch(address + step)
    return address + 2 * step


@helper
def _plus_products(sums: Any, value: Any, factors: Any) -> Any:
    """sums + value * factors, for the four of each."""
    return (
        multiply_add(value, factors[0], sums[0]),
        multiply_add(value, factors[1], sums[1]),
        multiply_add(value, factors[2], sums[2]),
        multiply_add(value, factors[3], sums[3]),
    )


@helper
def _add_scores(
    y: Rows, slab: Span, run: Run, b: np.ndarray, scores: np.ndarray, ahead: Prefetch
) -> None:
    """scores += y[slab, run] @ b[:, run].T. Two rows share each load of b."""
    zero = splat(b.dtype.type(0))
    address = ahead.address
    for upper in range(slab.start, slab.stop, 2):
        lower = min(upper + 1, slab.stop - 1)
        upper_sums = lower_sums = (zero, zero, zero, zero)
        for left in range(run.start, run.stop, lanes(b)):
            part = (load(b, (0, left)), load(b, (1, left)), load(b, (2, left)), load(b, (3, left)))
            upper_sums = _plus_products(upper_sums, _centred(y, upper, left, run.values), part)
            lower_sums = _plus_products(lower_sums, _centred(y, lower, left, run.values), part)
            address = _prefetch_turn(y, address, ahead.step)
        for j in range(VECTORS):
            scores[upper - slab.start, j] += total(upper_sums[j])
            if lower != upper:
                scores[lower - slab.start, j] += total(lower_sums[j])


@helper
def _add_rows(
    y: Rows, slab: Span, run: Run, scores: np.ndarray, out: np.ndarray, ahead: Prefetch
) -> None:
    """out[:, run] += scores.T @ y[slab, run]. Two vectors share each load of the scores."""
    width = lanes(scores)
    zero = splat(scores.dtype.type(0))
    address = ahead.address
    for left in range(run.start, run.stop, 2 * width):
        right = left + width if left + width < run.stop else left
        left_sums = right_sums = (zero, zero, zero, zero)
        for row in range(slab.start, slab.stop):
            own = scores[row - slab.start]
            factors = (splat(own[0]), splat(own[1]), splat(own[2]), splat(own[3]))
            left_sums = _plus_products(left_sums, _centred(y, row, left, run.values), factors)
            right_sums = _plus_products(right_sums, _centred(y, row, right, run.values), factors)
            address = _prefetch_turn(y, address, ahead.step)
        for j in range(VECTORS):
            store(out, (j, left), load(out, (j, left)) + left_sums[j])
            if right != left:
                store(out, (j, right), load(out, (j, right)) + right_sums[j])


@helper
def _move_sums(rows: Span, slab: Span, recent: np.ndarray, out: np.ndarray) -> None:
    """After the last slab of the rows, and whenever DEPTH more of them have been summed."""
    if slab.stop < rows.stop and (slab.stop - rows.start) % DEPTH >= slab.stop - slab.start:
        return
    for j in range(VECTORS):
        for left in range(0, out.shape[1], lanes(recent)):
            add_to(out, (j, left), load(recent, (j, left)))
    recent.fill(0)


@inlined
def _tail(y: Rows) -> Run:
    """The columns after the last whole vector."""
    columns = y.columns.stop - y.columns.start
    values = columns % lanes(y.z.affine)
    return Run(columns - values, columns, values)


@inlined
def _score_slab(y: Rows, slab: Span, b: np.ndarray, scores: np.ndarray, ahead: Prefetch) -> int:
    """scores = y[slab] @ b.T. It returns the address up to which it has prefetched."""
    address, step = ahead
    tail = _tail(y)
    scores.fill(0)
    for start in range(0, tail.start, RUN):
        run = Run(start, min(start + RUN, tail.start), ONE_LOAD)
        _add_scores(y, slab, run, b, scores, Prefetch(address, step))
        address += len(scores) * (run.stop - start) // lanes(b) * step
    if tail.values:
        _add_scores(y, slab, tail, b, scores, Prefetch(address, 0))
    return address


@inlined
def _add_slab(y: Rows, slab: Span, scores: np.ndarray, out: np.ndarray, ahead: Prefetch) -> None:
    """out += scores.T @ y[slab]."""
    tail = _tail(y)
    _add_rows(y, slab, Run(0, tail.start, ONE_LOAD), scores, out, ahead)
    _add_rows(y, slab, tail, scores, out, Prefetch(ahead.address, 0))


@inlined
def _weight(scores: np.ndarray, roots: np.ndarray) -> None:
    for row in range(len(roots)):
        for j in range(VECTORS):
            scores[row, j] *= roots[row] * roots[row]


@inlined
def _rows(z: Shifted, columns: Span, by_row: Flag, is_scaled: Flag, rows_ahead: int) -> Rows:
    constant = Shifted(z.x, z.affine, z.fill, z.roots, by_row is not None)
    return Rows(constant, columns, is_scaled is not None, rows_ahead)


@kernel
def sweep_rows(
    z: Shifted,
    by_row: Flag,
    is_scaled: Flag,
    rows: Span,
    b: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """out += (b @ z[rows].T) @ z[rows], a slab at a time. z's roots weight the rows."""
    y = _rows(z, Span(0, z.x.shape[1]), by_row, is_scaled, 0)
    scores, recent = scratch
    # The next slab is prefetched at an even pace, half of it by each product.
    step = z.x.itemsize * lanes(b) // 2
    for top in range(rows.start, rows.stop, len(scores)):
        slab = Span(top, min(top + len(scores), rows.stop))
        address = _score_slab(y, slab, b, scores, Prefetch(address_of(z.x, slab.stop, 0), step))
        _weight(scores, z.roots[top : slab.stop])
        _add_slab(y, slab, scores, recent, Prefetch(address, step))
        _move_sums(rows, slab, recent, out)


@inlined
def _sum_block(y: Rows, v: np.ndarray, scratch: Scratch, sums: np.ndarray) -> None:
    """sums = v.T @ y."""
    height = len(scratch.scores)
    sums.fill(0)
    for top in range(0, len(v), height):
        slab = Span(top, min(top + height, len(v)))
        _add_slab(y, slab, v[top:], scratch.recent, Prefetch(0, 0))
        _move_sums(Span(0, len(v)), slab, scratch.recent, sums)


@inlined
def _score_block(y: Rows, b: np.ndarray, scores: np.ndarray, out: np.ndarray) -> None:
    """out += y @ b.T."""
    for top in range(0, len(out), len(scores)):
        slab = Span(top, min(top + len(scores), len(out)))
        _score_slab(y, slab, b, scores, Prefetch(0, 0))
        for row in range(top, slab.stop):
            for j in range(VECTORS):
                out[row, j] += scores[row - top, j]


@kernel
def sweep_columns(
    z: Shifted,
    by_row: Flag,
    is_scaled: Flag,
    columns: Span,
    v: np.ndarray,
    scratch: Scratch,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """out += z[:, columns] @ (z[:, columns].T @ v). z's roots weight the columns.

    It takes a block of them at a time, as wide as the scratch `sums`, so that the second product
    finds them in cache.
    """
    b = scratch.recent
    for start in range(columns.start, columns.stop, sums.shape[1]):
        stop = min(start + sums.shape[1], columns.stop)
        y = _rows(z, Span(start, stop), by_row, is_scaled, ROWS_AHEAD)
        _sum_block(y, v, scratch, sums)
        for j in range(VECTORS):
            for i in range(stop - start):
                root = z.roots[start + i] if z.roots.size else 1.0
                b[j, i] = sums[j, i] * root * root
        _score_block(y, b, scratch.scores, out)
        b.fill(0)
