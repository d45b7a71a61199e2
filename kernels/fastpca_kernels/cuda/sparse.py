"""Products of a canonical CSR matrix on a GPU."""

from typing import Any

import cupy
import numpy as np

from ..centred import Centred
from .launch import DEVICE_THREADS, WARP, DeviceArray, launch

FIXED_POINT = 2.0**62  # what the largest possible sum is scaled to, with room to spare in int64
TINY = 1e-300  # stands in for a divisor of zero
LARGEST_TASKS = 4 * DEVICE_THREADS  # enough to fill any GPU; each loops over the stored values


def _launch(name: str, x: Any, rows: slice, arguments: dict[str, Any], tasks: int) -> None:
    """Run a kernel whose first arguments are the CSR matrix x[rows]."""
    matrix = {
        "data": x.data,
        "indices": x.indices,
        "indptr": x.indptr[rows.start :],
        "rows": rows.stop - rows.start,
    }
    launch(name, matrix | arguments, tasks, index=x.indices.dtype)


def densify(z: Centred, span: slice) -> Centred:
    """z.rows(span) with dense values. Only full columns are shifted, so the shift still holds."""
    n, d = z.x.shape
    rows = slice(0, n) if z.transposed else span
    columns = span if z.transposed else slice(0, d)
    out = cupy.zeros((rows.stop - rows.start, columns.stop - columns.start), z.x.dtype)
    arguments = {"first": columns.start, "columns": out.shape[1], "out": out}
    _launch("densify", z.x, rows, arguments, tasks=WARP * len(out))
    roots = None if z.roots is None else z.roots[rows]
    return z._replace(x=out, shift=z.shift[columns], scale=z.scale[columns], roots=roots)


def _weighted(z: Centred, y: DeviceArray) -> DeviceArray:
    return y if z.roots is None else y * cupy.asarray(z.roots)[:, None]


def _gather(z: Centred, v: DeviceArray) -> DeviceArray:
    """((x - shift) * scale) @ v."""
    n = z.x.shape[0]
    width = v.shape[1]
    scaled = cupy.ascontiguousarray(v * cupy.asarray(z.scale)[:, None])
    out = cupy.empty((n, width))
    arguments = {"shift": cupy.asarray(z.shift), "v": scaled, "width": width, "out": out}
    _launch("gather", z.x, slice(0, n), arguments, tasks=out.size)
    return out


def _spread(z: Centred, y: DeviceArray, power: int = 1) -> DeviceArray:
    """(((x - shift) * scale) ** power).T @ y.

    It is summed in fixed point, so that the order of the threads' additions does not matter. For
    that, x's columns are scaled to at most 1, and y's to absolute sums of FIXED_POINT.
    """
    n, width = y.shape
    d = z.x.shape[1]
    rows = slice(0, n)
    shift = cupy.asarray(z.shift)
    largest = cupy.zeros(d)
    out = cupy.zeros((d, width), np.int64)
    _launch("largest", z.x, rows, {"shift": shift, "out": largest}, tasks=LARGEST_TASKS)
    unit = cupy.maximum(cupy.ones(n) @ abs(y) / FIXED_POINT, TINY)
    arguments = {
        "shift": shift,
        "scale": 1 / cupy.maximum(largest, TINY),
        "power": power,
        "y": cupy.ascontiguousarray(y / unit),
        "width": width,
        "out": out,
    }
    _launch("spread", z.x, rows, arguments, tasks=n * max(width, WARP))
    column_units = (largest * cupy.asarray(z.scale)) ** power
    return out * unit * column_units[:, None]


def multiply(z: Centred, v: DeviceArray) -> DeviceArray:
    """z @ v."""
    if z.transposed:
        return _spread(z, _weighted(z, v))
    return _weighted(z, _gather(z, v))


def moments(z: Centred) -> DeviceArray:
    """Two rows: each column's sum of z * roots, and of z ** 2."""
    weights = _weighted(z, cupy.ones((z.shape[0], 1))) ** 2
    sums = _spread(z, weights)
    squares = _spread(z, weights, power=2)
    return cupy.concatenate([sums.T, squares.T])
