"""Centring and covariance accumulation of dense blocks on a GPU."""

from typing import Any

import cupy
import numpy as np

from ..centred import Centred
from .launch import THREADS, WARP, attributes, gemm, launch
from .source import working_dtype

RUN = 8  # rows that a thread of `centre` takes at a time
BAND = 512  # rows of the triangle in one gemm: it wastes half a band's square on the diagonal
NARROW = 64  # columns whose triangle fits the registers of a warp
NARROW_WARPS = 8  # as many as then fit a multiprocessor
GAIN_ROWS = 256
GAIN = 8.0  # where float16 puts those rows' typical size: 8,000 times more or less still fits


def _groups(columns: int, rows: int) -> int:
    return max(1, min(THREADS // columns, -(-rows // RUN)))


def _centre(
    z: Centred, out: Any = None, moments: Any = None, gain: Any = None, seed: int = 0
) -> None:
    x = z.x.T if z.transposed else z.x
    groups = _groups(z.shape[1], z.shape[0]) if moments is None else len(moments)
    dtype = np.float64 if out is None else out.dtype
    real = working_dtype(dtype)
    roots = None if z.roots is None else cupy.asarray(z.roots, real)
    launch(
        "centre",
        groups * z.shape[1],
        *(x, *x.shape, *(step // x.itemsize for step in x.strides)),
        *(cupy.asarray(z.affine(real)), roots, z.transposed, gain, seed),
        *(out, 0 if out is None else out.shape[1], moments, groups),
        out=dtype,
    )


def _sizes(z: Centred) -> np.ndarray:
    """The root mean square of each column's first rows."""
    rows, moments = min(GAIN_ROWS, z.shape[0]), cupy.zeros((8, 3, z.shape[1]))
    _centre(z.rows(slice(0, rows)), None, moments)
    return np.sqrt(moments.get()[:, 1].sum(axis=0) / rows)


def _is_narrow(z: Centred) -> bool:
    """Whether the kernel that reads X only once can take it."""
    plain = (
        not (z.sparse or z.transposed)
        and z.roots is None
        and z.x.strides[1] == z.x.itemsize <= z.x.strides[0]
    )
    return plain and z.shape[1] <= NARROW and int(cupy.cuda.Device().compute_capability) >= 80


def explicit(z: Centred, dtype: Any) -> Any:
    """z written out, in the memory order of its values."""
    flip = (abs(z.x.strides[0]) < abs(z.x.strides[1])) != z.transposed
    out = cupy.empty(z.shape[::-1] if flip else z.shape, dtype)
    _centre(z.T if flip else z, out)
    return out.T if flip else out


class Accumulator:
    """Sums over blocks of z: its columns' moments and, with a dtype for the products, z.T @ z.

    float16 products run on tensor cores, ten times faster than float32. Their operands are
    rounded at random, so that error falls as 1 / sqrt(rows). Their float32 sums are truncated,
    so that error grows with the rows summed before they move to float64.
    """

    def __init__(self, z: Centred, dtype: Any = None, sizes: np.ndarray | None = None) -> None:
        (rows, self.size), self.sizes = z.shape, sizes
        self.dtype, self.pitch, self.seed, self.gain = dtype, -(-self.size // 8) * 8, 0, None
        self.fused = dtype == np.float16 and _is_narrow(z)
        # Wide matrices pay the most for moving sums to float64, and spread the error thinnest.
        self.depth = min(1024 if self.size <= 512 else 2048 if self.size <= 2048 else 4096, rows)
        groups = max(1, min(THREADS // self.pitch**2, rows // self.depth))
        if self.fused:
            groups = min(
                NARROW_WARPS * attributes(cupy.cuda.Device().id)["MultiProcessorCount"], rows // 512
            )
        self.sums = cupy.zeros(
            (4 * groups if self.fused else _groups(self.size, rows), 3, self.size)
        )
        self.totals: Any = None if dtype is None else cupy.zeros((groups, self.pitch, self.pitch))

    def add(self, z: Centred) -> None:
        if self.dtype is None:
            return _centre(z, None, self.sums)
        if self.dtype == np.float16 and self.gain is None:
            sizes = _sizes(z) if self.sizes is None else self.sizes
            exponents = np.frexp(np.where(sizes > 0, sizes, sizes.max()))[1]
            self.gain = cupy.asarray(np.ldexp(GAIN, -exponents.clip(-100, 100)))
        rows, pitch, groups = z.shape[0], self.pitch, len(self.totals)
        if self.fused:
            matrix = (
                z.x,
                *z.shape,
                z.x.strides[0] // z.x.itemsize,
                cupy.asarray(z.affine(np.float32)),
                self.gain,
            )
            launch(
                "narrow",
                WARP * groups,
                *matrix,
                self.seed,
                self.totals,
                pitch,
                self.sums,
                groups,
                out=np.float16,
            )
            self.seed += z.x.size
            return
        batch = -(-rows // self.depth)
        depth = min(self.depth, -(-rows // (8 * batch)) * 8)
        scratch = (cupy.empty if pitch == self.size else cupy.zeros)(
            (batch * depth, pitch), self.dtype
        )
        if rows < len(scratch):
            scratch[rows:].fill(0)
        _centre(z, scratch, self.sums, self.gain, self.seed)
        self.seed += scratch.size
        stack = scratch.reshape(batch, depth, pitch)
        for corner in range(0, pitch, BAND):
            band, rest = stack[:, :, corner : corner + BAND], stack[:, :, corner:]
            parts = cupy.empty((batch, band.shape[2], rest.shape[2]), working_dtype(self.dtype))
            gemm(band.transpose(0, 2, 1), rest, parts)
            launch(
                "accumulate",
                groups * parts[0].size,
                parts,
                *parts.shape,
                self.totals,
                groups,
                pitch,
                corner,
            )

    def moments(self) -> np.ndarray:
        return (
            (cupy.ones(len(self.sums)) @ self.sums.reshape(len(self.sums), -1)).get().reshape(3, -1)
        )

    def scatter(self) -> Any:
        out = cupy.empty((self.size, self.size))
        launch(
            "finish", out.size, self.totals, len(self.totals), self.pitch, self.gain, self.size, out
        )
        return out
