"""Sums down each column of a matrix, in one read of it: its moments, or a tally of its gaps."""

from typing import NamedTuple

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ...threads import Span, run
from ..buffers import aligned
from ..jit import by_class, kernel
from ..simd import MAX_LANES
from ..simd.vectors import (
    add_to,
    lanes,
    load,
    load_like,
    maximum,
    minimum,
    splat,
    store,
    where_nan,
    widen,
)
from . import division, integers
from .packing import DEPTH, in_memory_order
from .strips import Floats, allocate_staging, measure_strip, pack_strips

PRESENT, PRESENT_SUMS, LEAST, MOST = range(4)  # the rows of a tally


class _Moments(NamedTuple):
    totals: np.ndarray


class _Tally(NamedTuple):
    totals: np.ndarray


def _add_moments(to: _Moments, y: Floats, rows: Span, strip: np.ndarray, left: int) -> None:
    measure_strip(y, rows, strip, to.totals, left)


def _add_tally(to: _Tally, y: Floats, rows: Span, strip: np.ndarray, left: int) -> None:
    zero = splat(strip.dtype.type(0))
    one = splat(strip.dtype.type(1))
    present = zero
    sums = widen(zero)
    least = splat(strip.dtype.type(np.inf))
    most = zero - least
    for row in range(rows.stop - rows.start):
        value = load(strip, (row, 0))
        present += where_nan(value, zero, one)
        sums += widen(where_nan(value, zero, value))
        least = minimum(value, least)
        most = maximum(value, most)
    add_to(to.totals, (PRESENT, left), present)
    add_to(to.totals, (PRESENT_SUMS, left), sums)
    least_before = load_like(to.totals, (LEAST, left), least)
    most_before = load_like(to.totals, (MOST, left), most)
    store(to.totals, (LEAST, left), minimum(widen(least), least_before))
    store(to.totals, (MOST, left), maximum(widen(most), most_before))


_add_strip = by_class({_Moments: _add_moments, _Tally: _add_tally})


@kernel
def _sum_columns(
    to: _Moments | _Tally, y: Floats, rows: Span, columns: Span, staging: np.ndarray
) -> None:
    width = lanes(staging)
    run = len(staging) * width
    for top in range(rows.start, rows.stop, DEPTH):
        slab = Span(top, min(top + DEPTH, rows.stop))
        for start in range(columns.start, columns.stop, run):
            stop = min(start + run, columns.stop)
            pack_strips(y, slab, Span(start, stop), staging)
            for left in range(start, stop, width):
                _add_strip(to, y, slab, staging[(left - start) // width], left)


def _by_groups(
    z: Centred, kind: type[_Moments | _Tally], start: list[float], n_threads: int
) -> np.ndarray:
    """For each group of rows, some rows of totals, which began as the values in `start`."""
    n, d = z.shape
    y = Floats(*in_memory_order(z))
    row_products = d * division.PACKING_PRODUCTS
    workers = division.count_workers(n * row_products, n_threads)
    groups, spans = division.column_tasks(n, d, workers)
    totals = aligned((groups, len(start), round_up(d, MAX_LANES)), np.float64, zero=False)
    totals[:] = np.array(start)[:, None]

    def work(task: tuple[int, Span, Span]) -> None:
        group, rows, columns = task
        staging = allocate_staging(d, DEPTH, np.dtype(z.dtype))
        _sum_columns(kind(totals[group]), y, rows, columns, staging)

    for row_spans in division.row_groups(n, row_products, workers, groups):
        tasks = [(*group, columns) for columns in spans for group in enumerate(row_spans)]
        run(work, tasks, workers)
    return totals[:, :, :d]


def moments(z: Centred, n_threads: int) -> np.ndarray:
    """Two rows: each column's sum of z * roots, and of z ** 2."""
    if integers.suits(z) and z.scale[0] == 1:
        z = z._replace(dtype=np.float32)  # which holds these values exactly, in half the space
    return _by_groups(z, _Moments, [0, 0], n_threads).sum(axis=0)


def tally(z: Centred, n_threads: int) -> np.ndarray:
    """Four rows, of the cells that are not NaN: each column's count, sum, least and most."""
    totals = _by_groups(z, _Tally, [0, 0, np.inf, -np.inf], n_threads)
    present, sums, least, most = totals.swapaxes(0, 1)
    return np.array([present.sum(axis=0), sums.sum(axis=0), least.min(axis=0), most.max(axis=0)])
