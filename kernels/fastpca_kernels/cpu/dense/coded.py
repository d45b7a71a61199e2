"""Packing 8-bit data that holds only 0, 1 and 2, such as genotypes or booleans.

It goes into BITS where the CPU can count them. Otherwise it goes into CODES, unless the CPU has
VNNI, which multiplies any bytes about as fast.
"""

from typing import NamedTuple

import numpy as np

from ...threads import Span
from ..buffers import aligned
from ..jit import inlined
from ..simd import HAS_POPCOUNT, VECTOR_BYTES
from ..simd.bits import BITS, BITS_ROWS, store_bits
from ..simd.codes import CODES, LARGEST_CODED, store_codes
from ..simd.formats import QUADS, rows_per_term
from ..simd.vectors import lanes, load
from . import integers
from .integers import Bytes, pack_byte_strips
from .strips import SPARE_ROWS, Panel

FORMAT = BITS if HAS_POPCOUNT else CODES
TERMS = 128 if HAS_POPCOUNT else 512  # of a panel. Tiles of CODES have many sums to add up after.
# With fewer columns, packing twice costs more than it gains, or wide tiles waste the diagonal.
FEWEST_COLUMNS = 128 if HAS_POPCOUNT else 8 * VECTOR_BYTES
QUAD_ROWS = rows_per_term(QUADS)
QUADS_IN_BITS = BITS_ROWS // QUAD_ROWS  # terms that make one
STAGED_ROWS = QUAD_ROWS * integers.TERMS
STAGED_COLUMNS = 256


class Coded(NamedTuple):
    """A matrix to be packed in FORMAT, by one thread."""

    u: Bytes
    staging: np.ndarray  # a few strips of QUADS


def suits(u: Bytes, columns: int) -> bool:
    return u.largest <= LARGEST_CODED and columns >= FEWEST_COLUMNS


def coded(u: Bytes) -> Coded:
    width = VECTOR_BYTES // QUADS.itemsize
    shape = (STAGED_COLUMNS // width, integers.TERMS + SPARE_ROWS, width)
    return Coded(u, staging=aligned(shape, QUADS, zero=False))


@inlined
def _write_codes(quads: np.ndarray, terms: int, strips: np.ndarray, top: int, left: int) -> None:
    """So many terms of a strip of QUADS, to a row and a column of the panel."""
    codes = strips[left // VECTOR_BYTES]
    start = top // 2 * VECTOR_BYTES + left % VECTOR_BYTES
    for term in range(terms):
        store_codes(codes, start + 2 * term * VECTOR_BYTES, load(quads, (term, 0)))


@inlined
def _write_bits(quads: np.ndarray, terms: int, strips: np.ndarray, top: int, left: int) -> None:
    """The same in BITS. Rows that are lacking become zeros."""
    quads[terms : terms + -terms % QUADS_IN_BITS].fill(0)
    start = left * strips.shape[1] + top // BITS_ROWS * lanes(strips)
    for term in range(0, terms, QUADS_IN_BITS):
        index = start + term // QUADS_IN_BITS * lanes(strips)
        store_bits(strips, index, quads, term * lanes(quads))


_write = _write_bits if HAS_POPCOUNT else _write_codes


def pack_coded(matrix: Coded, rows: Span, columns: Span, panel: Panel) -> None:
    """`pack_bytes`, in FORMAT."""
    u, staging = matrix
    width = lanes(staging)
    for start in range(columns.start, columns.stop, STAGED_COLUMNS):
        stop = min(start + STAGED_COLUMNS, columns.stop)
        for top in range(rows.start, rows.stop, STAGED_ROWS):
            staged = Span(top, min(top + STAGED_ROWS, rows.stop))
            pack_byte_strips(u, staged, Span(start, stop), staging, panel.moments)
            terms = (staged.stop - top - 1) // QUAD_ROWS + 1
            for left in range(start, stop, width):
                quads = staging[(left - start) // width]
                _write(quads, terms, panel.strips, top - rows.start, left)
