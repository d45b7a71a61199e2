"""The kernel for products with at most four vectors, at about the rate that memory delivers z.

`thin` gives each vector a lane, so four cost as much as sixteen. Here the lanes run along z's rows,
which are centred in registers and never packed.
"""

from typing import Any, NamedTuple

import numpy as np

from ...threads import Span
from ..jit import helper, kernel
from ..simd.stored import ONE_LOAD, address_of, prefetch
from ..simd.tile import Prefetch
from ..simd.vectors import add_to, lanes, load, multiply_add, splat, store, total
from .packing import DEPTH, Shifted, affine_of_columns, affine_of_row, centred

VECTORS = 4
RUN = 1024  # columns at a time: their part of the vectors stays in L1 while a slab's rows pass
SLAB_BYTES = 256 << 10  # of z's rows, which the second product finds in L2
FEWEST_SLAB_ROWS = 8  # with fewer, the time goes on loading the vectors and storing the sums
MOST_SLAB_ROWS = 32


class Run(NamedTuple):
    """Columns that are read alike."""

    start: int
    stop: int
    values: int  # in each vector, as `read` counts them


def slab_rows(x: np.ndarray) -> int:
    return min(max(SLAB_BYTES // x[0].nbytes, FEWEST_SLAB_ROWS), MOST_SLAB_ROWS)


@helper
def _centred(z: Shifted, row: int, left: int, count: int) -> Any:
    """One vector of a row, before weights. `count` is `read`'s."""
    affine = affine_of_row(z.affine, row) if z.by_row else affine_of_columns(z.affine, left)
    return centred(z, row, left, count, affine)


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
    z: Shifted, slab: Span, run: Run, b: np.ndarray, scores: np.ndarray, ahead: Prefetch
) -> None:
    """scores += z[slab, run] @ b[:, run].T. Two rows share each load of b."""
    zero = splat(b.dtype.type(0))
    address = ahead.address
    for upper in range(slab.start, slab.stop, 2):
        lower = min(upper + 1, slab.stop - 1)
        upper_sums = lower_sums = (zero, zero, zero, zero)
        for left in range(run.start, run.stop, lanes(b)):
            part = (load(b, (0, left)), load(b, (1, left)), load(b, (2, left)), load(b, (3, left)))
            upper_sums = _plus_products(upper_sums, _centred(z, upper, left, run.values), part)
            lower_sums = _plus_products(lower_sums, _centred(z, lower, left, run.values), part)
            prefetch(address)
            prefetch(address + ahead.step)
            address += 2 * ahead.step
        for j in range(VECTORS):
            scores[upper - slab.start, j] += total(upper_sums[j])
            if lower != upper:
                scores[lower - slab.start, j] += total(lower_sums[j])


@helper
def _add_rows(
    z: Shifted, slab: Span, run: Run, scores: np.ndarray, out: np.ndarray, ahead: Prefetch
) -> None:
    """out[:, run] += scores.T @ z[slab, run]. Two vectors share each load of the scores."""
    width = lanes(scores)
    zero = splat(scores.dtype.type(0))
    address = ahead.address
    for left in range(run.start, run.stop, 2 * width):
        right = left + width if left + width < run.stop else left
        left_sums = right_sums = (zero, zero, zero, zero)
        for row in range(slab.start, slab.stop):
            own = scores[row - slab.start]
            factors = (splat(own[0]), splat(own[1]), splat(own[2]), splat(own[3]))
            left_sums = _plus_products(left_sums, _centred(z, row, left, run.values), factors)
            right_sums = _plus_products(right_sums, _centred(z, row, right, run.values), factors)
            prefetch(address)
            prefetch(address + ahead.step)
            address += 2 * ahead.step
        for j in range(VECTORS):
            store(out, (j, left), load(out, (j, left)) + left_sums[j])
            if right != left:
                store(out, (j, right), load(out, (j, right)) + right_sums[j])


@helper
def _move_sums(recent: np.ndarray, out: np.ndarray) -> None:
    for j in range(VECTORS):
        for left in range(0, out.shape[1], lanes(recent)):
            add_to(out, (j, left), load(recent, (j, left)))
    recent.fill(0)


@helper
def _sweep(
    z: Shifted,
    rows: Span,
    height: int,
    b: np.ndarray,
    scores: np.ndarray,
    recent: np.ndarray,
    out: np.ndarray,
) -> None:
    is_fused = b.size > 0 and out.size > 0
    columns = z.x.shape[1]
    width = lanes(b)
    whole = columns // width * width
    tail = Run(whole, columns, columns - whole)
    # The next slab is prefetched at an even pace, half of it by each product.
    pace = z.x.itemsize * width // (2 if is_fused else 1)
    for top in range(rows.start, rows.stop, height):
        slab = Span(top, min(top + height, rows.stop))
        slab_scores = scores[:height] if is_fused else scores[top : slab.stop]
        address = address_of(z.x, slab.stop, 0)
        if b.size:
            slab_scores.fill(0)
            for start in range(0, whole, RUN):
                run = Run(start, min(start + RUN, whole), ONE_LOAD)
                _add_scores(z, slab, run, b, slab_scores, Prefetch(address, pace))
                address += height * (run.stop - start) // width * pace
            _add_scores(z, slab, tail, b, slab_scores, Prefetch(address, 0))
        if is_fused and z.roots.size:
            for row in range(top, slab.stop):
                for j in range(VECTORS):
                    slab_scores[row - top, j] *= z.roots[row] * z.roots[row]
        if out.size:
            _add_rows(
                z, slab, Run(0, whole, ONE_LOAD), slab_scores, recent, Prefetch(address, pace)
            )
            _add_rows(z, slab, tail, slab_scores, recent, Prefetch(address, 0))
            if slab.stop == rows.stop or (slab.stop - rows.start) % DEPTH < height:
                _move_sums(recent, out)


@kernel
def sweep(
    z: Shifted,
    rows: Span,
    height: int,
    b: np.ndarray,
    scores: np.ndarray,
    recent: np.ndarray,
    out: np.ndarray,
) -> None:
    """scores = z[rows] @ b.T, then out += scores.T @ z[rows], `height` rows at a time.

    An empty b skips the first product, and an empty out the second. With both, `scores` need
    only hold one slab, and z's roots weight the rows. Otherwise the caller applies the roots.
    `recent` is zeros of out's shape in b's dtype, where about DEPTH rows are summed first.
    """
    x, affine, fill, roots, by_row = z
    # Two copies of the loops: asking this inside them takes a quarter longer.
    if by_row:
        _sweep(Shifted(x, affine, fill, roots, True), rows, height, b, scores, recent, out)
    else:
        _sweep(Shifted(x, affine, fill, roots, False), rows, height, b, scores, recent, out)
