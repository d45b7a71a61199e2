"""The sparse products: each allocates its buffers, and runs a kernel on the threads."""

from functools import partial

import numpy as np

from ...centred import Centred
from ...threads import Span, run
from ..buffers import padded, padded_copy
from ..mirror import mirror
from . import division, kernels

_EMPTY = np.empty((0, 0))


def moments(z: Centred, n_threads: int) -> np.ndarray:
    """Two rows: each column's sum of z * roots, and of z ** 2."""
    matrix = kernels.csr(z)
    spans = division.split_rows(z.x, n_threads)
    outs = np.zeros((len(spans), z.x.shape[1], 2))

    def work(group: int) -> None:
        kernels.add_moments(matrix, spans[group], z.scale, outs[group])

    run(work, range(len(spans)), n_threads)
    return outs.sum(axis=0).T


def scatter(z: Centred, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    """z.T @ z, and `moments(z)`."""
    d = z.x.shape[1]
    matrix = kernels.csr(z)
    plan = division.plan_scatter(z.x, n_threads)
    outs = np.zeros((plan.groups, d, d))

    def work(group: int) -> None:
        for slab in plan.slabs[group :: plan.groups]:
            first_entry = matrix.indptr[slab.start]
            indptr = matrix.indptr[slab.start : slab.stop + 1] - first_entry
            indices = matrix.indices[first_entry:]
            values = np.empty(indptr[-1])
            kernels.write_values(matrix, slab, z.scale, values)
            add_band = partial(kernels.add_band, values, indices, indptr, outs[group])
            run(add_band, plan.bands, n_threads)

    run(work, range(plan.groups), n_threads)
    out = outs[0] if plan.groups == 1 else outs.sum(axis=0)
    mirror(out)
    return out, moments(z, n_threads)


def _scaled(z: Centred, v: np.ndarray) -> np.ndarray:
    """v for the kernels. Scaling its rows is cheaper than scaling z's columns."""
    return padded_copy(v * z.scale[:, None], np.float64)


def project(z: Centred, v: np.ndarray, offset: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    """out = z @ v + offset."""
    matrix = kernels.csr(z)
    b = _scaled(z, v)
    width = v.shape[1]

    def work(rows: Span) -> None:
        y = padded((rows.stop - rows.start, width), np.float64)
        kernels.multiply(matrix, rows, b, y, _EMPTY)
        np.add(y[:, :width], offset, out=out[rows.start : rows.stop], casting="same_kind")

    run(work, division.row_tasks(z.x, width, n_threads), n_threads)


def _sum_over_rows(
    z: Centred, v: np.ndarray, y: np.ndarray, width: int, n_threads: int
) -> np.ndarray:
    """z.T @ y if v is empty, and z.T @ (z @ v) if y is. `width` leaves out their padding."""
    matrix = kernels.csr(z)
    spans = division.row_groups(z.x, width, n_threads)
    outs = padded((len(spans), z.x.shape[1], width), np.float64)

    def work(group: int) -> None:
        kernels.multiply(matrix, spans[group], v, y, outs[group])

    run(work, range(len(spans)), n_threads)
    return outs[..., :width].sum(axis=0) * z.scale[:, None]


def back_project(z: Centred, y: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ y."""
    return _sum_over_rows(z, _EMPTY, padded_copy(y, np.float64), y.shape[1], n_threads)


def times(z: Centred, v: np.ndarray, n_threads: int) -> np.ndarray:
    """z.T @ (z @ v), in one read of z."""
    return _sum_over_rows(z, _scaled(z, v), _EMPTY, v.shape[1], n_threads)
