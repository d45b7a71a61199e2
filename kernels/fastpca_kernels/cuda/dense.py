"""Centring and covariance accumulation of dense blocks on a GPU.

Rows are divided between groups of threads, and each group sums into totals of its own.
"""

import cupy
import numpy as np
from numpy.typing import DTypeLike

from ..centred import Centred
from ..sizes import ceil_div, round_up
from .launch import DEVICE_THREADS, WARP, DeviceArray, attributes, gemm, launch, steps
from .source import working_dtype

MOMENTS = 3  # for each column: its sum, its squares, and what rounding added to the squares
SQUARES = 1  # their row among those
RUN = 8  # rows that a thread of `centre` takes at a time, as in kernels.cu
ALIGNMENT = 8  # tensor cores want float16 dimensions that are multiples of 16 bytes
BAND = 512  # rows of the triangle in one gemm: it wastes half a band's square on the diagonal

NARROW_COLUMNS = 64  # their triangle fits the registers of a warp
NARROW_WARPS = 8  # as many as then fit a multiprocessor
NARROW_ROWS = 512  # what a warp sums between moves to float64, and so the least that it is given
NARROW_THREADS = 4  # of a warp, that share a column and each have moments of their own
NARROW_CAPABILITY = 80  # the first with its matrix instruction

GAIN = 8.0  # where float16 puts a column's typical size: 8,000 times more or less still fits
GAIN_ROWS = 256  # enough to tell that size
MAX_GAIN_EXPONENT = 100  # the gain itself must fit float32


def _centre_groups(rows: int, columns: int) -> int:
    """As many groups of `centre` as fill the device, if each has a run of rows."""
    return max(1, min(DEVICE_THREADS // columns, ceil_div(rows, RUN)))


def _centre(
    z: Centred,
    out: DeviceArray = None,
    moments: DeviceArray = None,
    gain: DeviceArray = None,
    seed: int = 0,
) -> None:
    """Write z * gain to out, and add its columns' moments to moments. Each may be None."""
    x = z.x.T if z.transposed else z.x
    rows, columns = x.shape
    row_step, column_step = steps(x)
    groups = _centre_groups(rows, columns) if moments is None else len(moments)
    dtype = np.float64 if out is None else out.dtype
    real = working_dtype(dtype)
    arguments = {
        "x": x,
        "rows": rows,
        "columns": columns,
        "row_step": row_step,
        "column_step": column_step,
        "affine": cupy.asarray(z.affine(real)),
        "roots": None if z.roots is None else cupy.asarray(z.roots, real),
        "by_row": z.transposed,
        "gain": gain,
        "seed": seed,
        "out": out,
        "pitch": 0 if out is None else out.shape[1],
        "moments": moments,
        "groups": groups,
    }
    launch("centre", arguments, tasks=groups * columns, out=dtype)


def explicit(z: Centred, dtype: DTypeLike) -> DeviceArray:
    """z written out, in the memory order of its values."""
    column_major = abs(z.x.strides[0]) < abs(z.x.strides[1])
    flip = column_major != z.transposed
    by_rows = z.T if flip else z
    out = cupy.empty(by_rows.shape, dtype)
    _centre(by_rows, out)
    return out.T if flip else out


def _typical_sizes(z: Centred) -> np.ndarray:
    """The root mean square of each column's first rows."""
    rows = min(GAIN_ROWS, z.shape[0])
    groups = 8  # so few rows need no more
    moments = cupy.zeros((groups, MOMENTS, z.shape[1]))
    _centre(z.rows(slice(0, rows)), moments=moments)
    return np.sqrt(moments.get()[:, SQUARES].sum(axis=0) / rows)


def _gain(sizes: np.ndarray) -> DeviceArray:
    """For each column, the power of two that brings its size near GAIN."""
    _, exponents = np.frexp(np.where(sizes > 0, sizes, sizes.max()))
    exponents = exponents.clip(-MAX_GAIN_EXPONENT, MAX_GAIN_EXPONENT)
    return cupy.asarray(np.ldexp(GAIN, -exponents))


def _is_narrow(z: Centred) -> bool:
    """Whether `narrow`, the kernel that reads x only once, can take it."""
    if z.sparse or z.transposed or z.roots is not None or z.shape[1] > NARROW_COLUMNS:
        return False
    row_stride, column_stride = z.x.strides
    row_major = column_stride == z.x.itemsize and row_stride >= z.x.itemsize
    return row_major and int(cupy.cuda.Device().compute_capability) >= NARROW_CAPABILITY


def _depth(columns: int) -> int:
    """Rows that one gemm sums before they move to float64.

    Wide matrices pay the most for that move, and spread the error thinnest.
    """
    if columns <= 512:
        return 1024
    if columns <= 2048:
        return 2048
    return 4096


class Accumulator:
    """Sums over blocks of z: its columns' moments and, with a dtype for the products, z.T @ z.

    float16 products run on tensor cores, ten times faster than float32. Their operands are
    rounded at random, so that error falls as 1 / sqrt(rows). Their float32 sums are truncated,
    so that error grows with the rows summed before they move to float64.

    `sizes` are the columns' typical sizes, for float16. By default the first rows give them.
    `fused` says that one kernel centres and multiplies, so that `add` needs no scratch memory.
    """

    def __init__(
        self, z: Centred, dtype: DTypeLike | None = None, sizes: np.ndarray | None = None
    ) -> None:
        rows, columns = z.shape
        self.fused = dtype == np.float16 and _is_narrow(z)
        self._dtype = dtype
        self._sizes = sizes
        self._columns = columns
        self._pitch = round_up(columns, ALIGNMENT)
        self._depth = min(_depth(columns), rows)
        self._gain: DeviceArray = None
        self._seed = 0  # of the random rounding: it counts the values rounded so far
        if self.fused:
            multiprocessors = attributes(cupy.cuda.Device().id)["MultiProcessorCount"]
            groups = min(NARROW_WARPS * multiprocessors, rows // NARROW_ROWS)
            moment_groups = NARROW_THREADS * groups
        else:
            groups = max(1, min(DEVICE_THREADS // self._pitch**2, rows // self._depth))
            moment_groups = _centre_groups(rows, columns)
        self._moments = cupy.zeros((moment_groups, MOMENTS, columns))
        self._totals: DeviceArray = None
        if dtype is not None:
            self._totals = cupy.zeros((groups, self._pitch, self._pitch))

    def add(self, z: Centred) -> None:
        """Take in a block of rows, which is dense and on the device."""
        if self._dtype is None:
            _centre(z, moments=self._moments)
            return
        if self._dtype == np.float16 and self._gain is None:
            self._gain = _gain(_typical_sizes(z) if self._sizes is None else self._sizes)
        if self.fused:
            self._add_narrow(z)
        else:
            self._add_products(self._centred_stack(z))

    def _add_narrow(self, z: Centred) -> None:
        rows, columns = z.shape
        groups = len(self._totals)
        arguments = {
            "x": z.x,
            "rows": rows,
            "columns": columns,
            "row_step": steps(z.x)[0],
            "affine": cupy.asarray(z.affine(np.float32)),
            "gain": self._gain,
            "seed": self._seed,
            "totals": self._totals,
            "pitch": self._pitch,
            "moments": self._moments,
            "groups": groups,
        }
        launch("narrow", arguments, tasks=WARP * groups, out=np.float16)
        self._seed += z.x.size

    def _centred_stack(self, z: Centred) -> DeviceArray:
        """Add z's moments, and write it out as a stack of equal matrices, padded with zeros."""
        rows = z.shape[0]
        count = ceil_div(rows, self._depth)
        depth = min(self._depth, round_up(ceil_div(rows, count), ALIGNMENT))
        allocate = cupy.empty if self._pitch == self._columns else cupy.zeros
        out = allocate((count * depth, self._pitch), self._dtype)
        if rows < len(out):
            out[rows:].fill(0)
        _centre(z, out, self._moments, self._gain, self._seed)
        self._seed += out.size
        return out.reshape(count, depth, self._pitch)

    def _add_products(self, stack: DeviceArray) -> None:
        """Add the upper triangle of m.T @ m, for each matrix m of a stack, a band at a time."""
        groups = len(self._totals)
        for corner in range(0, self._pitch, BAND):
            band = stack[:, :, corner : corner + BAND]
            rest = stack[:, :, corner:]
            rows = band.shape[2]
            columns = rest.shape[2]
            parts = cupy.empty((len(stack), rows, columns), working_dtype(stack.dtype))
            gemm(band.transpose(0, 2, 1), rest, parts)
            arguments = {
                "parts": parts,
                "count": len(parts),
                "rows": rows,
                "columns": columns,
                "totals": self._totals,
                "groups": groups,
                "pitch": self._pitch,
                "corner": corner,
            }
            launch("accumulate", arguments, tasks=groups * rows * columns)

    def moments(self) -> DeviceArray:
        """Three rows, on the device: the column sums, squares, and what rounding added to those."""
        groups = len(self._moments)
        total = cupy.ones(groups) @ self._moments.reshape(groups, -1)
        return total.reshape(MOMENTS, -1)

    def scatter(self) -> DeviceArray:
        """z.T @ z in float64, on the device."""
        out = cupy.empty((self._columns, self._columns))
        arguments = {
            "totals": self._totals,
            "groups": len(self._totals),
            "pitch": self._pitch,
            "gain": self._gain,
            "size": self._columns,
            "out": out,
        }
        launch("finish", arguments, tasks=out.size)
        return out
