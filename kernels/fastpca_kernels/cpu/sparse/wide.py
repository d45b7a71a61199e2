"""z.T @ v and z @ (z.T @ v) for a wide CSR matrix, a band of columns at a time.

All of z.T @ v would not stay in cache. A band's share does, and is used as soon as it is summed.
"""

import numpy as np

from ...threads import Span
from ..jit import inlined, kernel
from ..simd.vectors import add_to, lanes, load, multiply_add, prefetch_at, splat, store
from .division import WIDE_BAND_ENTRIES
from .entries import Csr, root_of, search, value_of

START, STOP = range(2)  # the columns of `entries`: where each row's part of a band lies
ROWS_AHEAD = 6  # whose parts are prefetched: each is too short a run for the CPU to foresee
ENTRY_STEP = 8  # entries, of which a cache line holds at least so many


@inlined
def _seek(z: Csr, column: int, entries: np.ndarray) -> None:
    """As if a band had just stopped before this column."""
    for row in range(len(entries)):
        start = np.uint64(z.indptr[row])
        entries[row, STOP] = search(z.indices, start, np.uint64(z.indptr[row + 1]), column)


@inlined
def _next_band(left: int, right: int, entries: np.ndarray) -> Span:
    """Its entries start where the last one's stopped."""
    for row in range(len(entries)):
        entries[row, START] = entries[row, STOP]
    return Span(left, right)


@inlined
def _prefetch_part(z: Csr, row: int, entries: np.ndarray) -> None:
    """A later row's part of the band, as far as the usual length."""
    start = np.int64(entries[min(row + ROWS_AHEAD, len(entries) - 1), START])
    for entry in range(start, start + WIDE_BAND_ENTRIES + ENTRY_STEP, ENTRY_STEP):
        prefetch_at(z.data, entry)
        prefetch_at(z.indices, entry)


@inlined
def _sum_band(
    z: Csr, band: Span, v: np.ndarray, first: int, entries: np.ndarray, scores: np.ndarray
) -> None:
    """scores = z[:, band].T @ (v's vector from column `first` on). It finds where rows stop."""
    for column in range(band.stop - band.start):
        store(scores, (column, 0), splat(0.0))
    left = np.uint64(band.start)
    right = np.uint64(band.stop)
    for row in range(len(v)):
        _prefetch_part(z, row, entries)
        weights = load(v, (row, first)) * splat(root_of(z, row))
        entry = entries[row, START]
        end = np.uint64(z.indptr[row + 1])
        while entry < end and z.indices[entry] < right:
            place = (z.indices[entry] - left, 0)
            total = multiply_add(splat(value_of(z, entry)), weights, load(scores, place))
            store(scores, place, total)
            entry += np.uint64(1)
        entries[row, STOP] = entry


@inlined
def _multiply_band(
    z: Csr, band: Span, scores: np.ndarray, first: int, entries: np.ndarray, out: np.ndarray
) -> None:
    """Add z[:, band] @ scores to out's vector from column `first` on."""
    left = np.uint64(band.start)
    for row in range(len(out)):
        _prefetch_part(z, row, entries)
        sums = splat(0.0)
        for entry in range(entries[row, START], entries[row, STOP]):
            score = load(scores, (z.indices[entry] - left, 0))
            sums = multiply_add(splat(value_of(z, entry)), score, sums)
        add_to(out, (row, first), sums * splat(root_of(z, row)))


@kernel
def times(
    z: Csr,
    columns: Span,
    scale: np.ndarray,
    v: np.ndarray,
    entries: np.ndarray,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """out += y @ (y.T @ v), for y = (z * scale)[:, columns].

    The scratch is `entries`, with a row for each of z's, and `scores`, with a vector for each
    column of a band.
    """
    _seek(z, columns.start, entries)
    for left in range(columns.start, columns.stop, len(scores)):
        band = _next_band(left, min(left + len(scores), columns.stop), entries)
        for first in range(0, v.shape[1], lanes(v)):
            _sum_band(z, band, v, first, entries, scores)
            for column in range(band.stop - left):
                factor = splat(scale[left + column])  # twice, since its square may overflow
                store(scores, (column, 0), load(scores, (column, 0)) * factor * factor)
            _multiply_band(z, band, scores, first, entries, out)


@kernel
def back_project(
    z: Csr,
    columns: Span,
    scale: np.ndarray,
    v: np.ndarray,
    offset: np.ndarray,
    entries: np.ndarray,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[columns] = (z * scale)[:, columns].T @ v + offset, with the scratch of `times`."""
    _seek(z, columns.start, entries)
    for left in range(columns.start, columns.stop, len(scores)):
        band = _next_band(left, min(left + len(scores), columns.stop), entries)
        for first in range(0, len(offset), lanes(v)):
            _sum_band(z, band, v, first, entries, scores)
            for column in range(band.start, band.stop):
                for lane in range(min(lanes(v), len(offset) - first)):
                    score = scores[column - left, lane] * scale[column]
                    out[column, first + lane] = score + offset[first + lane]
