"""Packing 8-bit data that holds only 0, 1 and 2, such as genotypes or booleans, as CODES.

That is for CPUs without VNNI, which multiplies any bytes about as fast.
"""

from typing import NamedTuple

import numpy as np

from ...threads import Span
from ..buffers import aligned
from ..simd import VECTOR_BYTES
from ..simd.codes import LARGEST_CODED, store_codes
from ..simd.formats import QUADS
from ..simd.vectors import lanes, load
from . import integers
from .integers import Bytes, pack_byte_strips
from .strips import SPARE_ROWS, Panel

TERMS = 2 * integers.TERMS  # of a panel: a term of QUADS makes two
FEWEST_COLUMNS = 8 * VECTOR_BYTES  # with fewer, such wide tiles waste too much on the diagonal
STAGED_COLUMNS = 256


class Coded(NamedTuple):
    """A matrix to be packed as CODES, by one thread."""

    u: Bytes
    staging: np.ndarray  # a few strips of QUADS


def suits(u: Bytes, columns: int) -> bool:
    return u.largest <= LARGEST_CODED and columns >= FEWEST_COLUMNS


def coded(u: Bytes) -> Coded:
    width = VECTOR_BYTES // QUADS.itemsize
    shape = (STAGED_COLUMNS // width, integers.TERMS + SPARE_ROWS, width)
    return Coded(u, staging=aligned(shape, QUADS, zero=False))


def pack_coded(matrix: Coded, rows: Span, columns: Span, panel: Panel) -> None:
    """`pack_bytes`, as CODES."""
    u, staging = matrix
    width = lanes(staging)
    for start in range(columns.start, columns.stop, STAGED_COLUMNS):
        stop = min(start + STAGED_COLUMNS, columns.stop)
        pack_byte_strips(u, rows, Span(start, stop), staging, panel.moments)
        for left in range(start, stop, width):
            quads = staging[(left - start) // width]
            strip, lane = divmod(left, VECTOR_BYTES)
            codes = panel.strips[strip]
            for term in range(integers.TERMS):
                store_codes(codes, 2 * term * VECTOR_BYTES + lane, load(quads, term * width))
