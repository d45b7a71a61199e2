"""Packing floats as int16, which multiply twice as fast as float32.

Each column of a panel has a step of its own: the finest at which no sum of products overflows.
Values are dithered before they are rounded. Their errors are then unbiased and independent, so
they average out even where a column has only two values, and the diagonal is a fair sample of them.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...threads import Span
from ..jit import helper, inlined
from ..simd import MAX_LANES
from ..simd.formats import store_rounded
from ..simd.vectors import cast, lanes, load, maximum, multiply_add, splat, sqrt, store, widen
from .packing import DEPTH
from .strips import Floats, Panel, allocate_staging, measure_strip, pack_strips

LONGEST_NORM = 46_000  # in steps: under sqrt(2 ** 31), with room for what rounding adds
LARGEST_VALUE = 32_759.5  # under 2 ** 15, and not whole, or an outlier would show no rounding
FINEST_STEP = 1e-18  # so that a column of zeros has one, and its gain is within float32
DITHER_STARTS = 1 << 12  # places in the table where a strip's dither may start
HASH_MODULUS = 2**31 - 1  # a prime


class Rounded(NamedTuple):
    """A matrix to be packed in fixed point, by one thread."""

    y: Floats
    staging: np.ndarray  # a few strips, before they are rounded
    dither: np.ndarray


@cache
def _dither(dtype: np.dtype) -> np.ndarray:
    """Evenly spaced values within half a step of 0, shuffled. They repeat, for the last strips."""
    spaced = (np.arange(DITHER_STARTS) + 0.5) / DITHER_STARTS - 0.5
    shuffled = np.random.default_rng(0).permutation(spaced)
    return np.resize(shuffled, DITHER_STARTS + DEPTH * MAX_LANES).astype(dtype)


def rounded(y: Floats, columns: int) -> Rounded:
    dtype = y.z.affine.dtype
    return Rounded(y, staging=allocate_staging(columns, DEPTH, dtype), dither=_dither(dtype))


@inlined
def _dither_start(row: int, column: int) -> int:
    """A hash of where a strip is."""
    key = (row * 48_271 + column * 1_103_515_245 + 12_345) % HASH_MODULUS
    return key * key % HASH_MODULUS % DITHER_STARTS


@helper
def _in_float64(value: float, floats: np.ndarray) -> Any:
    """A value for each column of a strip."""
    return widen(splat(floats.dtype.type(value)))


@inlined
def _gains(squares: Any, largest: Any, floats: np.ndarray) -> Any:
    """The reciprocals of a strip's steps, in its dtype."""
    by_norm = sqrt(squares) / _in_float64(LONGEST_NORM, floats)
    by_value = widen(largest) / _in_float64(LARGEST_VALUE, floats)
    steps = maximum(maximum(by_norm, by_value), _in_float64(FINEST_STEP, floats))
    return cast(_in_float64(1, floats) / steps, floats)


@inlined
def _round_strip(
    floats: np.ndarray, depth: int, gains: Any, dither: np.ndarray, out: np.ndarray, lane: int
) -> None:
    """Into a strip of the panel, from a lane on: one of float64 fills only half of them."""
    width = lanes(floats)
    for pair in range((depth + 1) // 2):
        even = 2 * pair * width
        odd = even + width
        first = multiply_add(gains, load(floats, even), load(dither, even))
        second = multiply_add(gains, load(floats, odd), load(dither, odd))
        store_rounded(out, pair * lanes(out) + lane, first, second)


def pack_rounded(matrix: Rounded, rows: Span, columns: Span, panel: Panel) -> None:
    """`pack_floats`, in fixed point. The moments are those of the values before rounding."""
    y, staging, dither = matrix
    width = lanes(staging)
    run = len(staging) * width
    for start in range(columns.start, columns.stop, run):
        stop = min(start + run, columns.stop)
        pack_strips(y, rows, Span(start, stop), staging)
        for left in range(start, stop, width):
            floats = staging[(left - start) // width]
            squares, largest = measure_strip(y, rows, floats, panel.moments, left)
            gains = _gains(squares, largest, floats)
            store(panel.steps, left, _in_float64(1, floats) / widen(gains))
            strip, lane = divmod(left, lanes(panel.strips))
            own_dither = dither[_dither_start(rows.start, left) :]
            _round_strip(
                floats, rows.stop - rows.start, gains, own_dither, panel.strips[strip], lane
            )
