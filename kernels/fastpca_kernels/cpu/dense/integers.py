"""Packing 8-bit data as it is, to be multiplied exactly. The shift is applied to the product."""

from typing import NamedTuple

import numpy as np

from ...centred import Centred
from ...sizes import round_up
from ...threads import Span, run, split
from ..buffers import aligned
from ..jit import helper, inlined
from ..simd import HAS_VNNI
from ..simd.formats import (
    PAIRS,
    QUADS,
    bytes_along,
    bytes_down,
    rows_per_lane,
    rows_per_term,
)
from ..simd.stored import address_of, prefetch, readable
from ..simd.tile import Operand, tile_row
from ..simd.vectors import lanes, store, transpose
from .packing import ROWS_AHEAD, can_load_vectors, is_column_major
from .strips import Panel

TERMS = 128  # of a panel
LARGEST_SMALL = 15  # twice its square, TERMS times, fits 16 bits
LARGEST_BYTE = 255
SIGNED_OFFSET = 128  # makes uint8 of int8
GLANCED_ROWS = 16  # along memory: they usually show it if values are not small
BY_ONES, BY_SHIFTS = range(2)  # the rows of a panel's moments: sums of its columns times those


class Bytes(NamedTuple):
    """The matrix u = x + offset, of uint8, where x is stored as it is, or transposed if `flip`."""

    x: np.ndarray  # in memory order
    flip: bool
    offset: int
    largest: int  # no value or shift is above it. It is only sought where small ones are quicker.
    ones: np.ndarray  # one lane of them, in the panel's format
    shifts: np.ndarray  # likewise, for each row of u. Empty if the columns are shifted instead.


def suits(z: Centred) -> bool:
    """Whether z is one scale times 8-bit values, less values that they could have."""
    if z.x.itemsize != 1 or z.roots is not None or np.any(z.scale != z.scale[0]):
        return False
    limits = np.iinfo(readable(z.x).dtype)
    return np.array_equal(z.shift, z.shift.clip(limits.min, limits.max).round())


def _bound(x: np.ndarray, shift: np.ndarray, limit: int, n_threads: int) -> int:
    """The largest of the values and the shifts if it is within a limit, and else LARGEST_BYTE."""
    if shift.min() < 0 or max(shift.max(), x[:GLANCED_ROWS].max()) > limit:
        return LARGEST_BYTE
    largest = [shift.max()]
    run(lambda rows: largest.append(x[slice(*rows)].max()), split(len(x), n_threads), n_threads)
    return int(max(largest)) if max(largest) <= limit else LARGEST_BYTE


def _in_lanes(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Successive values, side by side in the lanes of a format, and then zeros."""
    count = rows_per_term(dtype)
    lanes = aligned((round_up(len(values), count),), f"u{dtype.itemsize // count}")
    lanes[: len(values)] = values
    return lanes.view(dtype)


def as_bytes(z: Centred, small: int | None, n_threads: int) -> Bytes:
    """In the quickest format in which this CPU can multiply z's values.

    Values up to `small` are quicker, so it looks whether they all are.
    """
    column_major = is_column_major(z.x)
    x = readable((z.x.T if column_major else z.x).view(np.uint8))
    largest = LARGEST_BYTE if small is None else _bound(x, z.shift, small, n_threads)
    is_small = largest <= LARGEST_SMALL
    offset = SIGNED_OFFSET if z.x.dtype.kind == "i" and not is_small else 0
    dtype = QUADS if HAS_VNNI or is_small else PAIRS
    return Bytes(
        x=x,
        flip=column_major != z.transposed,
        offset=offset,
        largest=largest,
        ones=_in_lanes(np.ones(rows_per_term(dtype)), dtype),
        shifts=_in_lanes(z.shift + offset if z.transposed else np.empty(0), dtype),
    )


@inlined
def _pack_one_by_one(u: Bytes, rows: Span, columns: Span, strips: np.ndarray, first: int) -> None:
    """u[rows, columns], from the panel's `first` term on. Rows that are lacking become zeros."""
    count = rows_per_lane(strips)
    width = lanes(strips)
    for term, top in enumerate(range(rows.start, rows.stop, count), first):
        for column in range(columns.start, columns.stop):
            lane = 0
            for row in range(top, min(top + count, rows.stop)):
                value = u.x[column, row] if u.flip else u.x[row, column]
                lane |= (value ^ u.offset) << (32 // count * (row - top))
            strips[(column - columns.start) // width, term, column % width] = lane


@inlined
def _pack_down(u: Bytes, rows: Span, columns: Span, strips: np.ndarray) -> int:
    """Where rows lie along memory. It returns how many terms it could pack in vectors."""
    count = rows_per_lane(strips)
    width = lanes(strips)
    terms = (rows.stop - rows.start) // count
    for term in range(terms):
        top = rows.start + term * count
        if not can_load_vectors(u.x, Span(top, top + count), columns.stop + width - 1):
            return term
        for left in range(columns.start, columns.stop, width):
            vector = bytes_down(strips, address_of(u.x, top, left), u.x.strides[0], u.offset)
            store(strips, (left - columns.start) * strips.shape[1] + term * width, vector)
            prefetch(address_of(u.x, top + ROWS_AHEAD + left // width % count, left))
    return terms


@inlined
def _pack_across(u: Bytes, rows: Span, columns: Span, strips: np.ndarray) -> int:
    """The same where columns lie along memory: in squares, which are then transposed."""
    count = rows_per_lane(strips)
    width = lanes(strips)
    terms = (rows.stop - rows.start) // (count * width) * width if u.x.strides[1] == 1 else 0
    for left in range(columns.start, columns.stop, width):
        for term in range(0, terms, width):
            square = (left - columns.start) * strips.shape[1] + term * width
            for lane in range(min(width, columns.stop - left)):
                address = address_of(u.x, left + lane, rows.start + term * count)
                store(strips, square + lane * width, bytes_along(strips, address, u.offset))
                prefetch(address + 2 * width * u.x.strides[0])
            transpose(strips, square)
    return terms


@helper
def pack_byte_strips(
    u: Bytes, rows: Span, columns: Span, strips: np.ndarray, moments: np.ndarray
) -> None:
    """Write u[rows, columns] to the first strips, and add the moments `centre_product` needs."""
    count = rows_per_lane(strips)
    width = lanes(strips)
    if u.flip:
        done = _pack_across(u, rows, columns, strips)
    else:
        done = _pack_down(u, rows, columns, strips)
    _pack_one_by_one(u, Span(rows.start + done * count, rows.stop), columns, strips, done)
    terms = (rows.stop - rows.start + count - 1) // count
    ones = Operand(values=u.ones, offset=0, step=0, depth_step=0)
    shifts = Operand(values=u.shifts, offset=rows.start // count, step=0, depth_step=1)
    for left in range(columns.start, columns.stop, width):
        offset = (left - columns.start) * strips.shape[1]
        strip = Operand(values=strips, offset=offset, step=0, depth_step=width)
        tile_row(ones, strip, terms, moments, (BY_ONES, left))
        if u.shifts.size:
            tile_row(shifts, strip, terms, moments, (BY_SHIFTS, left))


def pack_bytes(u: Bytes, rows: Span, columns: Span, panel: Panel) -> None:
    """`pack_floats`, for bytes."""
    strips = panel.strips[columns.start // lanes(panel.strips) :]
    pack_byte_strips(u, rows, columns, strips, panel.moments)
    panel.steps[columns.start : columns.stop] = 1
