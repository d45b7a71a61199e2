"""What the cells that a row has say about its factors z. Rows with the same gaps share a solve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._utils.spans import spans
from ..backends import Backend
from ..blocks import Array, Block, Namespace, to_host
from .factors import Factors

WORK_BYTES = 32 << 20  # for one slab on the host
MEMORY_PARTS = 4  # the slabs that are being worked on may take one of these
CACHED_CELLS = 1 << 17  # a slab of about this many stays in cache
FEWEST_ROWS = 512  # unless that leaves too few to share the columns' outer products
CELL_BYTES = 48  # held for each cell of a slab
FACTOR_BYTES = 40  # and for each of its rows times q ** 2
OUTER_VALUES = 1 << 19  # of the loadings' outer products at a time


def slabs(
    block: Block, count: int, backend: Backend, workers: int = 1, within: slice = slice(None)
) -> Iterator[Block]:
    """The block's rows, in parts that are small enough for a `Posterior` with `count` factors."""
    n, d = block.shape
    row_bytes = CELL_BYTES * d + FACTOR_BYTES * count**2
    room = min(max(WORK_BYTES, backend.slab_bytes), n * row_bytes)
    if not backend.has_room(MEMORY_PARTS * workers * room):
        room = backend.memory // (MEMORY_PARTS * workers)
    rows = room // row_bytes
    if backend.xp is np:
        rows = min(rows, max(FEWEST_ROWS, CACHED_CELLS // d))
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
        # Each row's bits as one item, with a spare byte so that it is never empty.
        bits = np.zeros((len(gaps), len(columns) // 8 + 2), np.uint8)
        packed = np.packbits(gaps, axis=1)
        bits[:, : packed.shape[1]] = packed
        keys = bits.view(f"V{bits.shape[1]}").ravel()
        _, firsts, of_row = np.unique(keys, return_index=True, return_inverse=True)
        return cls(columns, xp.asarray(~gaps[firsts]).astype(np.float64), xp.asarray(of_row))

    def gram(self, vectors: np.ndarray, xp: Namespace) -> Array:
        """For each pattern, V'V over the rows of V (d x q) whose cells are present.

        Adding what is present, and not subtracting what is absent, keeps small ones accurate.
        """
        q = vectors.shape[1]
        always_seen = np.delete(vectors, self.columns, axis=0)
        upper = Triangle(q)
        packed = xp.zeros((len(self.seen), upper.size))
        for span in spans(len(self.columns), OUTER_VALUES // max(1, upper.size)):
            packed += self.seen[:, span] @ upper.outer(xp.asarray(vectors[self.columns[span]]), xp)
        return upper.unpack(packed, xp) + xp.asarray(always_seen.T @ always_seen)


class Triangle:
    """Stacks of symmetric matrices as rows of their upper triangles, which halves the products."""

    def __init__(self, side: int) -> None:
        self.side = side
        self.rows, self.columns = np.triu_indices(side)
        self.size = len(self.rows)
        self.places = np.zeros((side, side), int)
        self.places[self.rows, self.columns] = np.arange(self.size)
        self.places[self.columns, self.rows] = np.arange(self.size)

    def outer(self, vectors: Array, xp: Namespace) -> Array:
        """Of each row with itself."""
        left = vectors.take(xp.asarray(self.rows), axis=1)
        return left * vectors.take(xp.asarray(self.columns), axis=1)

    def pack(self, matrices: Array, xp: Namespace) -> Array:
        flat = matrices.reshape(len(matrices), self.side**2)
        return flat.take(xp.asarray(self.rows * self.side + self.columns), axis=1)

    def unpack(self, packed: Array, xp: Namespace) -> Array:
        return packed.take(xp.asarray(self.places), axis=1)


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
    covariances : patterns x q x q
        Of z.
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

        q = factors.loadings.shape[1]
        loadings = xp.asarray(factors.loadings)
        precisions = self.patterns.gram(factors.loadings / np.sqrt(factors.noise), xp) + xp.eye(q)
        self.covariances = xp.linalg.inv(precisions) if q else precisions
        self._precisions = precisions
        self.scores = self._solve(self.values @ loadings / factors.noise)
        self.residuals = self._residuals(loadings)
        # One round of refinement, since a row with few cells has an ill-conditioned precision.
        self.scores += self._solve(self.residuals @ loadings / factors.noise - self.scores)
        self.residuals = self._residuals(loadings)

    def _solve(self, right_sides: Array) -> Array:
        return (self.covariances[self.patterns.of_row] @ right_sides[:, :, None])[:, :, 0]

    def _residuals(self, loadings: Array) -> Array:
        residuals = self.scores @ -loadings.T
        residuals += self.values
        residuals *= self.seen
        return residuals

    def absorbed(self, variances: np.ndarray) -> Array:
        """For each row, each present cell's leverage times its column's variance, summed."""
        _, _, loadings, noise = self.factors
        gram = self.patterns.gram(loadings * np.sqrt(variances / noise)[:, None], self.xp)
        return self.xp.einsum("pij,pij->p", self.covariances, gram)[self.patterns.of_row]

    def log_likelihoods(self) -> Array:
        """Of each row's present cells, in the data's units."""
        xp = self.xp
        _, scale, loadings, noise = self.factors
        by_cell = np.log(2 * np.pi * noise) + 2 * np.log(scale)
        total = self.seen @ xp.asarray(by_cell)
        total += xp.einsum("ij,ij->i", self.residuals, self.residuals) / noise
        if loadings.shape[1]:
            _, log_determinants = xp.linalg.slogdet(self._precisions)
            total += log_determinants[self.patterns.of_row] + (self.scores**2).sum(axis=1)
        return -total / 2
