"""Products of a canonical CSR matrix on a GPU."""

from typing import Any

import cupy
import numpy as np

from ..centred import Centred
from .launch import THREADS, WARP, launch

FIXED_POINT = 2.0**62  # what the largest possible sum is scaled to


def _launch(name: str, tasks: int, x: Any, rows: slice, *arguments: Any) -> None:
    matrix = x.data, x.indices, x.indptr[rows.start :], rows.stop - rows.start
    launch(name, tasks, *matrix, *arguments, index=x.indices.dtype)


def densify(z: Centred, span: slice) -> Centred:
    """z.rows(span) with dense values. Only full columns are shifted, so the shift still holds."""
    rows, columns = (
        (slice(0, z.x.shape[0]), span) if z.transposed else (span, slice(0, z.x.shape[1]))
    )
    out = cupy.zeros((rows.stop - rows.start, columns.stop - columns.start), z.x.dtype)
    _launch("densify", WARP * len(out), z.x, rows, columns.start, out.shape[1], out)
    roots = None if z.roots is None else z.roots[rows]
    return z._replace(x=out, shift=z.shift[columns], scale=z.scale[columns], roots=roots)


def _weighted(z: Centred, y: Any) -> Any:
    return y if z.roots is None else y * cupy.asarray(z.roots)[:, None]


def _spread(z: Centred, y: Any, power: int = 1) -> Any:
    rows, shift, (_, d), width = slice(0, len(y)), cupy.asarray(z.shift), z.x.shape, y.shape[1]
    largest, out = cupy.zeros(d), cupy.zeros((d, width), np.int64)
    _launch("largest", 4 * THREADS, z.x, rows, shift, largest)
    unit = cupy.maximum(cupy.ones(len(y)) @ abs(y) / FIXED_POINT, 1e-300)
    scale, y = 1 / cupy.maximum(largest, 1e-300), cupy.ascontiguousarray(y / unit)
    _launch("spread", len(y) * max(width, WARP), z.x, rows, shift, scale, power, y, width, out)
    return out * unit * ((largest * cupy.asarray(z.scale)) ** power)[:, None]


def multiply(z: Centred, v: Any) -> Any:
    """z @ v."""
    if z.transposed:
        return _spread(z, _weighted(z, v))
    v, out = (
        cupy.ascontiguousarray(v * cupy.asarray(z.scale)[:, None]),
        cupy.empty((z.shape[0], v.shape[1])),
    )
    _launch("gather", out.size, z.x, slice(0, len(out)), cupy.asarray(z.shift), v, v.shape[1], out)
    return _weighted(z, out)


def moments(z: Centred) -> Any:
    """Two rows: each column's sum of z * roots, and of z ** 2."""
    weights = _weighted(z, cupy.ones((z.shape[0], 1))) ** 2
    return cupy.concatenate([_spread(z, weights, power).T for power in (1, 2)])
