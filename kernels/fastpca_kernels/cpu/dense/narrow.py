"""The kernel for products with at most four vectors, at about the rate that memory delivers z.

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
SLAB_BYTES = 256 << 10  # of z's rows, which the second product finds in L2
FEWEST_SLAB_ROWS = 8  # with fewer, the time goes on loading the vectors and storing the sums
MOST_SLAB_ROWS = 32


class Run(NamedTuple):
    """Columns that are read alike."""

    start: int
    stop: int
    values: int  # in each vector, as `read` counts them


class Rows(NamedTuple):
    """The matrix. Its flags are constants, since asking in the loops takes a quarter longer."""

    z: Shifted
    is_scaled: bool  # if not, its scale is 1 and its low is 0


class Scratch(NamedTuple):
    """One task's working memory, in the product's dtype."""

    scores: np.ndarray  # of one slab
    recent: np.ndarray  # zeros like the output, where about DEPTH rows are summed first


def allocate_scratch(z: Shifted, side: int) -> Scratch:
    height = min(max(SLAB_BYTES // z.x[0].nbytes, FEWEST_SLAB_ROWS), MOST_SLAB_ROWS)
    dtype = z.affine.dtype
    return Scratch(scores=aligned((height, VECTORS), dtype), recent=aligned((VECTORS, side), dtype))


@helper
def _centred(y: Rows, row: int, left: int, count: int) -> Any:
    """One vector of a row, before weights. `count` is `read`'s."""
    z = y.z
    affine = affine_of_row(z.affine, row) if z.by_row else affine_of_columns(z.affine, left)
    if y.is_scaled:
        return centred(z, row, left, count, affine)
    return filled(z, row, left, count) - affine[HIGH]


@helper
def _prefetch_turn(y: Rows, address: int, step: int) -> int:
    """For a turn of a loop, which reads two vectors. It returns the next turn's address."""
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
def _move_sums(recent: np.ndarray, out: np.ndarray) -> None:
    for j in range(VECTORS):
        for left in range(0, out.shape[1], lanes(recent)):
            add_to(out, (j, left), load(recent, (j, left)))
    recent.fill(0)


@inlined
def _tail(y: Rows) -> Run:
    """The columns after the last whole vector."""
    columns = y.z.x.shape[1]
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


@kernel
def sweep(
    z: Shifted,
    by_row: Flag,
    is_scaled: Flag,
    rows: Span,
    b: np.ndarray,
    scores: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """scores = z[rows] @ b.T, then out += scores.T @ z[rows], a slab at a time.

    An empty b skips the first product, and an empty out the second. With both, `scores` is
    empty, and z's roots weight the rows. Otherwise the caller applies the roots.
    """
    y = Rows(Shifted(z.x, z.affine, z.fill, z.roots, by_row is not None), is_scaled is not None)
    height = len(scratch.scores)
    is_fused = scores.size == 0
    # The next slab is prefetched at an even pace, half of it by each product.
    step = z.x.itemsize * lanes(b) // (2 if is_fused else 1)
    for top in range(rows.start, rows.stop, height):
        slab = Span(top, min(top + height, rows.stop))
        slab_scores = scratch.scores if is_fused else scores[top : slab.stop]
        address = address_of(z.x, slab.stop, 0)
        if b.size:
            address = _score_slab(y, slab, b, slab_scores, Prefetch(address, step))
        if is_fused:
            _weight(slab_scores, z.roots[top : slab.stop])
        if out.size:
            _add_slab(y, slab, slab_scores, scratch.recent, Prefetch(address, step))
            if slab.stop == rows.stop or (slab.stop - rows.start) % DEPTH < height:
                _move_sums(scratch.recent, out)
