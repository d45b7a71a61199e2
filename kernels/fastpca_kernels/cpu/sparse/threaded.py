"""The sparse products: each allocates its buffers, and runs a kernel on the threads."""

from functools import reduce
from operator import iadd

import numpy as np

from ...centred import Centred
from ...threads import Span, run
from ..buffers import aligned, padded, padded_copy
from ..mirror import mirror
from . import division, wide
from .entries import csr
from .popular import LANES
from .rows import LINE_VALUES, add_moments, multiply, times_one_line
from .triangle import Triangle

_EMPTY = np.empty((0, 0))


def moments(z: Centred, n_threads: int) -> np.ndarray:
    """Two rows: each column's sum of z * roots, and of z ** 2."""
    matrix = csr(z)
    spans = division.split_rows(z.x, n_threads)
    outs = np.zeros((len(spans), z.x.shape[1], 2))

    def work(group: int) -> None:
        add_moments(matrix, spans[group], z.scale, outs[group])

    run(work, range(len(spans)), n_threads)
    return outs.sum(axis=0).T


def scatter(z: Centred, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    """z.T @ z, and `moments(z)`."""
    d = z.x.shape[1]
    ranking = division.rank_columns(z.x)
    plan = division.plan_scatter(z.x, ranking, n_threads)
    outs = np.zeros((plan.groups, d, d))

    def work(group: int) -> None:
        triangle = Triangle(z, ranking, plan.bands, outs[group], n_threads // plan.groups)
        for slab in plan.slabs[group :: plan.groups]:
            triangle.add(slab)
        triangle.finish()

    run(work, range(plan.groups), n_threads)
    out = outs[0] if plan.groups == 1 else outs.sum(axis=0)
    mirror(out)
    return out, moments(z, n_threads)


def _scaled(z: Centred, v: np.ndarray) -> np.ndarray:
    """v for the kernels. Scaling its rows is cheaper than scaling z's columns."""
    return _scale_rows(padded_copy(v, np.float64), z.scale)


def _scale_rows(matrix: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """In place. NumPy is slow along short rows, so it is not asked to multiply by ones."""
    if np.count_nonzero(scale != 1):
        matrix *= scale[:, None]
    return matrix


def project(z: Centred, v: np.ndarray, offset: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    """out = z @ v + offset."""
    matrix = csr(z)
    b = _scaled(z, v)
    width = v.shape[1]

    def work(rows: Span) -> None:
        y = padded((rows.stop - rows.start, width), np.float64)
        multiply(matrix, rows, b, y, _EMPTY)
        np.add(y[:, :width], offset, out=out[rows.start : rows.stop], casting="same_kind")

    run(work, division.row_tasks(z.x, width, n_threads), n_threads)


def _sum_over_rows(
    z: Centred, v: np.ndarray, y: np.ndarray, width: int, n_threads: int
) -> np.ndarray:
    """z.T @ y if v is empty, and z.T @ (z @ v) if y is. `width` leaves out their padding."""
    matrix = csr(z)
    spans = division.row_groups(z.x, width, n_threads)
    outs = [_EMPTY] * len(spans)

    def work(group: int) -> None:
        outs[group] = padded((z.x.shape[1], width), np.float64)  # cleared in this thread's cache
        if v.shape[1] == LINE_VALUES:
            times_one_line(matrix, spans[group], v, outs[group])
        else:
            multiply(matrix, spans[group], v, y, outs[group])

    run(work, range(len(spans)), n_threads)
    return _scale_rows(reduce(iadd, outs), z.scale)[:, :width]


def _band_scratch(z: Centred, columns: Span) -> tuple[np.ndarray, np.ndarray]:
    """The `entries` and the `scores` of the `wide` kernels."""
    band = min(division.band_columns(z.x), columns.stop - columns.start)
    entries = np.empty((z.x.shape[0], 2), np.uint64)
    return entries, aligned((band, LANES), np.float64, zero=False)


def _sum_over_columns(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """x @ (x.T @ v), where x is z as it is stored."""
    matrix = csr(z)
    b = padded_copy(v, np.float64)
    spans = division.column_groups(z.x, v.shape[1], n_threads)
    outs = [padded(v.shape, np.float64) for _ in spans]

    def work(group: int) -> None:
        entries, scores = _band_scratch(z, spans[group])
        wide.times(matrix, spans[group], z.scale, b, entries, scores, outs[group])

    run(work, range(len(spans)), n_threads)
    return reduce(iadd, outs)[:, : v.shape[1]]


def back_project(
    z: Centred, y: np.ndarray, offset: np.ndarray, out: np.ndarray, n_threads: int
) -> None:
    """out = z.T @ y + offset, where z is as it is stored."""
    n, d = z.x.shape
    b = padded_copy(y, np.float64)
    if n >= d:
        np.add(_sum_over_rows(z, _EMPTY, b, y.shape[1], n_threads), offset, out=out)
        return
    matrix = csr(z)

    def work(columns: Span) -> None:
        wide.back_project(matrix, columns, z.scale, b, offset, *_band_scratch(z, columns), out)

    run(work, division.column_groups(z.x, 1, n_threads), n_threads)


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ (z @ v), in one read of z."""
    if z.transposed:
        return _sum_over_columns(z, v, n_threads)
    return _sum_over_rows(z, _scaled(z, v), _EMPTY, v.shape[1], n_threads)
