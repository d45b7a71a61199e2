"""Centring and covariance accumulation of dense blocks on a GPU."""

from typing import Any

import cupy
import numpy as np

from ..centred import Centred
from .launch import THREADS, gemm, launch

RUN = 8  # rows that a thread of `centre` takes at a time
BAND = 512  # rows of the triangle in one gemm: it wastes half a band's square on the diagonal
GAIN_ROWS = 1024
GAIN = 16  # where float16 puts those rows' largest value: 4,096 times more still fits


def _groups(columns: int, rows: int) -> int:
    return max(1, min(THREADS // columns, -(-rows // RUN)))


def _centre(
    z: Centred, out: Any = None, moments: Any = None, gain: Any = None, seed: int = 0
) -> None:
    x = z.x.T if z.transposed else z.x
    groups = _groups(z.shape[1], z.shape[0]) if moments is None else len(moments)
    roots = None if z.roots is None else cupy.asarray(z.roots)
    launch(
        "centre",
        groups * z.shape[1],
        *(x, *x.shape, *(step // x.itemsize for step in x.strides)),
        *(cupy.asarray(z.shift), cupy.asarray(z.scale), roots, z.transposed, gain, seed),
        *(out, 0 if out is None else out.shape[1], moments, groups),
        out=np.float64 if out is None else out.dtype,
    )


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

    def __init__(self, shape: tuple[int, int], dtype: Any = None) -> None:
        rows, self.size = shape
        self.dtype, self.pitch, self.seed, self.gain = dtype, -(-self.size // 8) * 8, 0, None
        self.sums = cupy.zeros((_groups(self.size, rows), 2, self.size))
        if dtype is not None:
            # Wide matrices pay the most for moving sums to float64, and spread the error thinnest.
            self.depth = min(
                1024 if self.size <= 512 else 2048 if self.size <= 2048 else 4096, rows
            )
            groups = max(1, min(THREADS // self.pitch**2, rows // self.depth))
            self.totals = cupy.zeros((groups, self.pitch, self.pitch))

    def add(self, z: Centred) -> None:
        if self.dtype is None:
            return _centre(z, None, self.sums)
        if self.dtype == np.float16 and self.gain is None:
            largest = abs(explicit(z.rows(slice(0, min(GAIN_ROWS, z.shape[0]))), np.float64)).max(
                axis=0
            )
            largest = cupy.where(largest > 0, largest, largest.max() + 1e-30)
            self.gain = cupy.exp2(cupy.floor(cupy.log2(GAIN / largest)))
        rows, pitch = z.shape[0], self.pitch
        batch = -(-rows // self.depth)
        depth = min(self.depth, -(-rows // (8 * batch)) * 8)
        scratch = (cupy.empty if pitch == self.size else cupy.zeros)(
            (batch * depth, pitch), self.dtype
        )
        scratch[rows:].fill(0)
        _centre(z, scratch, self.sums, self.gain, self.seed)
        self.seed += scratch.size
        stack = scratch.reshape(batch, depth, pitch)
        for corner in range(0, pitch, BAND):
            band, rest = stack[:, :, corner : corner + BAND], stack[:, :, corner:]
            parts = cupy.empty(
                (batch, band.shape[2], rest.shape[2]), np.promote_types(self.dtype, np.float32)
            )
            gemm(band.transpose(0, 2, 1), rest, parts)
            groups = len(self.totals)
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
            (cupy.ones(len(self.sums)) @ self.sums.reshape(len(self.sums), -1)).get().reshape(2, -1)
        )

    def scatter(self) -> Any:
        out = cupy.empty((self.size, self.size))
        launch(
            "finish", out.size, self.totals, len(self.totals), self.pitch, self.gain, self.size, out
        )
        return out
