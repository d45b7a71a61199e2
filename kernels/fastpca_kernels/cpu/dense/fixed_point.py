"""Packing float32 values as int16, which multiply about twice as fast.

Each column of a panel has a step of its own: the finest at which no sum of products overflows.
Values are dithered before they are rounded. Their errors are then unbiased and independent, so
they average out even where a column has only two values, and the diagonal is a fair sample of them.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...threads import Span
from ..buffers import aligned
from ..jit import inlined
from ..simd import MAX_LANES
from ..simd.formats import store_pair
from ..simd.vectors import lanes, load, maximum, multiply_add, rint, splat, sqrt, store, widen
from .packing import DEPTH, Panel, Shifted, pack_strips

LONGEST_NORM = 46_000  # in steps: under sqrt(2 ** 31), with room for what rounding adds
LARGEST_VALUE = 32_759.5  # under 2 ** 15, and not whole, or an outlier would show no rounding
FINEST_STEP = 1e-18  # its square is still a normal float32
STAGED_STRIPS = 16  # packed as floats at a time, to be rounded while they are in cache
DITHER_STARTS = 1 << 12  # places in the table where a strip's dither may start
HASH_MODULUS = 2**31 - 1  # a prime


class Rounding(NamedTuple):
    """What a task rounds with."""

    floats: np.ndarray  # a few strips, before they are rounded
    dither: np.ndarray


@cache
def _dither() -> np.ndarray:
    """Evenly spaced values within half a step of 0, shuffled. They repeat, for the last strips."""
    spaced = (np.arange(DITHER_STARTS) + 0.5) / DITHER_STARTS - 0.5
    shuffled = np.random.default_rng(0).permutation(spaced)
    return np.resize(shuffled, DITHER_STARTS + DEPTH * MAX_LANES).astype(np.float32)


def allocate_rounding(strips: np.ndarray) -> tuple[Rounding, np.ndarray]:
    """For panels in these strips, with the steps: what 1 stands for, in each of their columns."""
    count, depth, width = strips.shape
    floats = aligned((min(count, STAGED_STRIPS), 2 * depth, width), np.float32, zero=False)
    return Rounding(floats=floats, dither=_dither()), aligned((count * width,), np.float64)


@inlined
def _dither_start(row: int, column: int) -> int:
    """A hash of where a strip is, so that it is rounded alike in every task that packs it."""
    key = (row * 48_271 + column * 1_103_515_245 + 12_345) % HASH_MODULUS
    return key * key % HASH_MODULUS % DITHER_STARTS


@inlined
def _round_strip(
    rounding: Rounding, staged: int, pairs: int, dither_start: int, panel: Panel, strip: int
) -> Any:
    """Round one of the staged strips into a strip of the panel's array, and return its steps."""
    floats, dither = rounding
    width = lanes(floats)
    start = staged * floats.shape[1] * width
    squares = splat(np.float32(0))
    largest = splat(np.float32(0))
    for pair in range(pairs):
        first = load(floats, start + 2 * pair * width)
        second = load(floats, start + (2 * pair + 1) * width)
        squares += multiply_add(first, first, second * second)
        largest = maximum(largest, maximum(first * first, second * second))
    by_norm = squares / splat(np.float32(LONGEST_NORM**2))
    by_value = largest / splat(np.float32(LARGEST_VALUE**2))
    step = sqrt(maximum(maximum(by_norm, by_value), splat(np.float32(FINEST_STEP**2))))
    one = splat(np.float32(1))
    gain = one / step
    for pair in range(pairs):
        even = 2 * pair * width
        odd = even + width
        first = multiply_add(gain, load(floats, start + even), load(dither, dither_start + even))
        second = multiply_add(gain, load(floats, start + odd), load(dither, dither_start + odd))
        store_pair(panel.values, strip * panel.strip_step, width, pair, rint(first), rint(second))
    return widen(one) / widen(gain)


@inlined
def pack_rounded(
    z: Shifted,
    rows: Span,
    columns: Span,
    panel: Panel,
    moments: np.ndarray,
    measure: bool,
    rounding: Rounding,
    steps: np.ndarray,
) -> None:
    """`pack_strips`, in fixed point. The moments are those of the values before rounding."""
    count, depth, width = rounding.floats.shape
    staging = Panel(values=rounding.floats, offset=0, strip_step=depth * width, row_step=width)
    pairs = (rows.stop - rows.start + 1) // 2  # an odd row is packed with zeros after it
    strip = panel.offset // panel.strip_step
    for left in range(columns.start, columns.stop, count * width):
        stop = min(left + count * width, columns.stop)
        pack_strips(z, rows, Span(left, stop), staging, moments, measure)
        for staged, column in enumerate(range(left, stop, width)):
            dither_start = _dither_start(rows.start, column)
            step = _round_strip(rounding, staged, pairs, dither_start, panel, strip)
            store(steps, strip * width, step)
            strip += 1
