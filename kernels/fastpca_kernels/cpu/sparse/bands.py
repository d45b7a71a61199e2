"""The part of a sparse z.T @ z that is summed a product at a time, in bands of the output."""

from typing import NamedTuple

import numpy as np

from ...threads import Span
from ..jit import kernel
from .entries import Csr, prefetch_entries, scaled_value, search


class Picked(NamedTuple):
    """Some of the entries in each of a slab's rows."""

    values: np.ndarray
    indices: np.ndarray
    spans: np.ndarray  # where each row's start and stop


def allocate_picked(rows: int, entries: int) -> Picked:
    return Picked(
        values=np.empty(entries),
        indices=np.empty(entries, np.uint32),
        spans=np.empty((rows, 2), np.uint64),
    )


@kernel
def pick(
    z: Csr, slab: Span, rows: Span, scale: np.ndarray, wanted: np.ndarray, out: Picked
) -> None:
    """Write the entries of z * scale that are in these rows, and whose column's `wanted` is 1."""
    place = np.uint64(z.indptr[rows.start] - z.indptr[slab.start])
    for row in range(rows.start, rows.stop):
        out.spans[row - slab.start, 0] = place
        for entry in range(z.indptr[row], z.indptr[row + 1]):
            prefetch_entries(z, entry)
            # An unwanted entry is overwritten, since a branch here would be mispredicted.
            out.values[place] = scaled_value(z, row, entry, scale)
            out.indices[place] = z.indices[entry]
            place += wanted[z.indices[entry]]
        out.spans[row - slab.start, 1] = place


@kernel
def add_band(x: Picked, out: np.ndarray, band: Span) -> None:
    """out[band] += x[:, band].T @ x on and above the diagonal."""
    values, indices, spans = x
    for row in range(len(spans)):
        start = spans[row, 0]
        stop = spans[row, 1]
        if band.start:
            start = search(indices, start, stop, band.start)
        for entry in range(start, stop):
            if indices[entry] >= band.stop:
                break
            target = out[indices[entry]]
            value = values[entry]
            for other in range(entry, stop):
                target[indices[other]] += value * values[other]
