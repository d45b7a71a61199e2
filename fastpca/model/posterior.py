"""What the cells that a row has say about its factors z. Rows with the same gaps share a solve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._utils.spans import spans
from ..backends import Backend
from ..blocks import Array, Block, Namespace, to_host
from .factors import Factors
from .triangles import triangle

WORK_BYTES = 32 << 20  # for one slab on the host
MEMORY_PARTS = 4  # the slabs that are being worked on may take one of these
CACHED_CELLS = 1 << 17  # a slab of about this many stays in cache
FEWEST_ROWS = 512  # unless that leaves too few to share the columns' outer products
CELL_BYTES = 48  # held for each cell of a slab
FACTOR_BYTES = 40  # and for each of its rows times q ** 2
OUTER_VALUES = 1 << 19  # of the loadings' outer products at a time
WORD_BYTES = 8


def slabs(
    block: Block, count: int, backend: Backend, workers: int = 1, within: slice = slice(None)
) -> Iterator[Block]:
    """The block's rows, in parts that are small enough for a `Posterior` with `count` factors."""
    n, d = block.shape
    row_bytes = CELL_BYTES * d + FACTOR_BYTES * count**2
    rows = min(n, max(WORK_BYTES, backend.slab_bytes) // row_bytes)
    if backend.xp is np:
        rows = min(rows, max(FEWEST_ROWS, CACHED_CELLS // (d + count**2)))
    if not backend.has_room(MEMORY_PARTS * workers * rows * row_bytes):
        rows = backend.memory // (MEMORY_PARTS * workers * row_bytes)
    start, stop, _ = within.indices(n)
    for span in spans(stop - start, rows):
        yield block.rows(slice(start + span.start, start + span.stop))


class Patterns(NamedTuple):
    """The distinct sets of gaps among some rows."""

    columns: np.ndarray  # the indices of those that have any gap
    seen: Array  # patterns x those columns: 1 where the cell is present, and else 0
    of_row: Array  # the index of each row's pattern

    @classmethod
    def of(cls, gaps: Array, xp: Namespace) -> "Patterns":
        gaps = to_host(gaps)
        columns = np.flatnonzero(gaps.any(axis=0))
        if len(columns) < gaps.shape[1]:
            gaps = gaps[:, columns]
        # Each row's bits as one item. Integers are sorted quickest.
        packed = np.packbits(gaps, axis=1)
        bits = np.zeros((len(gaps), max(WORD_BYTES, packed.shape[1])), np.uint8)
        bits[:, : packed.shape[1]] = packed
        keys = bits.view(np.uint64 if bits.shape[1] == WORD_BYTES else f"V{bits.shape[1]}").ravel()
        _, firsts, of_row = np.unique(keys, return_index=True, return_inverse=True)
        return cls(columns, xp.asarray(~gaps[firsts]).astype(np.float64), xp.asarray(of_row))

    def gram(self, vectors: np.ndarray, xp: Namespace) -> Array:
        """For each pattern, V'V packed, over the rows of V (d x q) whose cells are present.

        Adding what is present, and not subtracting what is absent, keeps small ones accurate.
        """
        lower = triangle(vectors.shape[1])
        always_seen = np.delete(vectors, self.columns, axis=0)
        packed = xp.empty((lower.size, len(self.seen)))
        packed[:] = xp.asarray(lower.pack(always_seen.T @ always_seen, np))[:, None]
        for span in spans(len(self.columns), OUTER_VALUES // max(1, lower.size)):
            outer = lower.outer(xp.asarray(vectors[self.columns[span]]), xp)
            packed += outer.T @ self.seen[:, span].T
        return packed.T

    def for_rows(self, packed: Array) -> Array:
        """A packed triangle for each row, from one for each pattern."""
        return packed.T.take(self.of_row, axis=1).T


class Posterior:
    """Of a slab of rows, in float64 and in the backend's arrays.

    Attributes
    ----------
    seen : rows x d
        1 where the cell is present, and else 0.
    values, residuals : rows x d
        (x - mean) / scale, and what loadings @ scores leaves of it. Both are 0 at the gaps.
    scores : rows x q
        The expected z.
    patterns : Patterns
    packed_covariances : rows x q (q + 1) / 2
        Of z, as packed triangles.
    """

    def __init__(self, factors: Factors, slab: Block, xp: Namespace) -> None:
        self.factors = factors
        self.xp = xp
        x = xp.asarray(slab.dense().values).astype(np.float64)
        gaps = xp.isnan(x)
        x -= xp.asarray(factors.mean)
        x /= xp.asarray(factors.scale)
        self.values = xp.where(gaps, 0.0, x)
        self.seen = (~gaps).astype(np.float64)
        self.patterns = Patterns.of(gaps, xp)

        self._lower = triangle(factors.loadings.shape[1])
        self._precisions = self.patterns.gram(factors.loadings / np.sqrt(factors.noise), xp)
        self._precisions[:, xp.asarray(self._lower.diagonal)] += 1
        self._inverses = self._lower.inverses(self._precisions, xp)
        self.packed_covariances = self.patterns.for_rows(self._inverses)

        loadings = xp.asarray(factors.loadings)
        matrices = self._lower.unpack(self.packed_covariances, xp)
        self.scores = _times(matrices, self.values @ loadings / factors.noise, xp)
        self.residuals = self._residuals(loadings)
        # One round of refinement, since a row with few cells has an ill-conditioned precision.
        self.scores += _times(matrices, self.residuals @ loadings / factors.noise - self.scores, xp)
        self.residuals = self._residuals(loadings)

    @property
    def covariances(self) -> Array:
        """Of z: patterns x q x q."""
        return self._lower.unpack(self._inverses, self.xp)

    def _residuals(self, loadings: Array) -> Array:
        residuals = self.scores @ -loadings.T
        residuals += self.values
        residuals *= self.seen
        return residuals

    def absorbed(self, variances: np.ndarray) -> Array:
        """For each row, each present cell's leverage times its column's variance, summed."""
        _, _, loadings, noise = self.factors
        gram = self.patterns.gram(loadings * np.sqrt(variances / noise)[:, None], self.xp)
        traces = (self._inverses * gram) @ self.xp.asarray(self._lower.copies)
        return traces[self.patterns.of_row]

    def log_likelihoods(self) -> Array:
        """Of each row's present cells, in the data's units."""
        xp = self.xp
        _, scale, loadings, noise = self.factors
        by_cell = np.log(2 * np.pi * noise) + 2 * np.log(scale)
        total = self.seen @ xp.asarray(by_cell)
        total += xp.einsum("ij,ij->i", self.residuals, self.residuals) / noise
        if loadings.shape[1]:
            _, log_determinants = xp.linalg.slogdet(self._lower.unpack(self._precisions, xp))
            total += log_determinants[self.patterns.of_row] + (self.scores**2).sum(axis=1)
        return -total / 2


def _times(matrices: Array, vectors: Array, xp: Namespace) -> Array:
    """Each symmetric matrix times its vector."""
    if xp is not np:
        return (matrices @ vectors[:, :, None])[:, :, 0]
    return np.einsum("abn,bn->an", matrices.T, np.ascontiguousarray(vectors.T)).T
