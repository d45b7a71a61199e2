"""The part of a sparse z.T @ z that involves its popular columns, which are made dense.

Columns are ranked by their number of entries. A panel holds a few popular ones, for a strip of
rows, with their zeros. An entry of any column of later rank then multiplies a whole row of the
panel in a few vector instructions, where `bands.add_band` would add each product to memory.
"""

from typing import Any, NamedTuple

import numpy as np

from ...sizes import ceil_div
from ...threads import Span
from ..jit import helper, kernel
from ..simd import VECTOR_BYTES
from ..simd.vectors import add_to, load_like, multiply_add, splat, widen
from .entries import Csr, prefetch_entries, scaled_value

LANES = VECTOR_BYTES // 8
PANEL_COLUMNS = 8 * LANES  # eight sums are enough to hide the latency of an addition
STRIP_ROWS = (256 << 10) // (8 * PANEL_COLUMNS)  # so that a panel stays in L2


class Strips(NamedTuple):
    """A slab's entries. Within each strip of rows, they are sorted by their columns' ranks."""

    starts: np.ndarray  # of each strip's entries of each rank, then their end and a spare
    rows: np.ndarray  # within the strip
    values: np.ndarray


def allocate_strips(rows: int, columns: int, entries: int, dtype: np.dtype) -> Strips:
    return Strips(
        starts=np.zeros((ceil_div(rows, STRIP_ROWS), columns + 2), np.uint64),
        rows=np.empty(entries, np.uint16),
        values=np.empty(entries, dtype),
    )


@kernel
def sort_strips(
    z: Csr, slab: Span, rows: Span, scale: np.ndarray, ranks: np.ndarray, out: Strips
) -> None:
    """A counting sort of the strips that hold these of the slab's rows."""
    one = np.uint64(1)
    for top in range(rows.start, rows.stop, STRIP_ROWS):
        bottom = min(top + STRIP_ROWS, rows.stop)
        # Each rank is counted two places on, and filled through the place after its own.
        starts = out.starts[(top - slab.start) // STRIP_ROWS]
        counts = starts[2:]
        cursors = starts[1:]
        starts[0] = cursors[0] = z.indptr[top] - z.indptr[slab.start]
        for entry in range(z.indptr[top], z.indptr[bottom]):
            prefetch_entries(z, entry)
            counts[ranks[z.indices[entry]]] += one
        for rank in range(len(counts)):
            counts[rank] += cursors[rank]
        for row in range(top, bottom):
            for entry in range(z.indptr[row], z.indptr[row + 1]):
                rank = ranks[z.indices[entry]]
                place = cursors[rank]
                cursors[rank] = place + one
                out.rows[place] = row - top
                out.values[place] = scaled_value(z, row, entry, scale)


@helper
def _plus_products(sums: Any, value: Any, panel: np.ndarray, index: int) -> Any:
    """sums + value * the four vectors of the panel from an index on."""
    return (
        multiply_add(value, widen(load_like(panel, index, value)), sums[0]),
        multiply_add(value, widen(load_like(panel, index + LANES, value)), sums[1]),
        multiply_add(value, widen(load_like(panel, index + 2 * LANES, value)), sums[2]),
        multiply_add(value, widen(load_like(panel, index + 3 * LANES, value)), sums[3]),
    )


@kernel
def add_panel(strips: Strips, first: int, panel: np.ndarray, out: np.ndarray) -> None:
    """out += z[:, first:].T @ z[:, first : first + PANEL_COLUMNS], with z's columns by rank.

    `panel` is scratch. It holds zeros before and after.
    """
    zero = splat(0.0)
    width = min(PANEL_COLUMNS, len(out))
    for strip in range(len(strips.starts)):
        starts = strips.starts[strip, first:]
        for column in range(width):
            for entry in range(starts[column], starts[column + 1]):
                panel[strips.rows[entry], column] = strips.values[entry]
        for column in range(len(out)):
            if starts[column] == starts[column + 1]:
                continue
            left = right = (zero, zero, zero, zero)
            for entry in range(starts[column], starts[column + 1]):
                value = splat(np.float64(strips.values[entry]))
                index = np.int64(strips.rows[entry]) * PANEL_COLUMNS
                left = _plus_products(left, value, panel, index)
                right = _plus_products(right, value, panel, index + 4 * LANES)
            for j in range(4):
                add_to(out, (column, j * LANES), left[j])
                add_to(out, (column, (j + 4) * LANES), right[j])
        panel.fill(0)


@kernel
def place_panel(products: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Add `add_panel`'s products to out's upper triangle. `columns` are those of their rows."""
    for j in range(len(products)):
        for i in range(min(j + 1, PANEL_COLUMNS)):
            out[min(columns[i], columns[j]), max(columns[i], columns[j])] += products[j, i]
