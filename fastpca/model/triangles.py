"""Stacks of small symmetric matrices, each packed as its lower triangle.

The first axis runs through the stack. It also lies along memory, so that NumPy's loops are long.
"""

from functools import cache

import numpy as np

from ..blocks import Array, Namespace

FEWEST_MATRICES = 100  # with fewer, LAPACK has inverted them before NumPy is through its calls


class Triangle:
    """The entries are in order of rows, so a leading submatrix's come first."""

    def __init__(self, side: int) -> None:
        self.side = side
        self.rows, self.columns = np.tril_indices(side)
        self.size = len(self.rows)
        self.places = np.zeros((side, side), int)
        self.places[self.rows, self.columns] = np.arange(self.size)
        self.places[self.columns, self.rows] = np.arange(self.size)
        self.diagonal = self.places.diagonal().copy()
        self.copies = np.where(self.rows == self.columns, 1.0, 2.0)  # of each entry, in a matrix

    def outer(self, vectors: Array, xp: Namespace) -> Array:
        """Of each row with itself."""
        entries = xp.ascontiguousarray(vectors.T)
        packed = entries.take(xp.asarray(self.rows), axis=0)
        packed *= entries.take(xp.asarray(self.columns), axis=0)
        return packed.T

    def pack(self, matrices: Array, xp: Namespace) -> Array:
        return matrices.T[xp.asarray(self.columns), xp.asarray(self.rows)].T

    def unpack(self, packed: Array, xp: Namespace) -> Array:
        return packed.T.take(xp.asarray(self.places), axis=0).T

    def inverses(self, packed: Array, xp: Namespace) -> Array:
        """Of matrices that have no eigenvalue below 1."""
        if not self.side:
            return packed
        if xp is not np or len(packed) < FEWEST_MATRICES:
            inverses = xp.linalg.inv(self.unpack(packed, xp))
            # Either triangle alone is a far worse inverse of an ill-conditioned matrix.
            return self.pack(inverses + inverses.swapaxes(1, 2), xp) / 2
        factors = self._inverse_cholesky(packed.T)
        inverses = np.empty((self.size, len(packed)))
        for j in range(self.side):
            np.einsum("an,abn->bn", factors[j:, j], factors[j:, : j + 1], out=inverses[_row(j)])
        return inverses.T

    def _inverse_cholesky(self, entries: np.ndarray) -> np.ndarray:
        """The inverse of each lower factor L, a row at a time. The stack's axis is last."""
        factors = np.zeros((self.side, self.side, entries.shape[1]))
        for j in range(self.side):
            row = entries[_row(j)]
            known = factors[:j, :j]
            row_of_l = np.einsum("abn,bn->an", known, row[:j])
            pivots = row[j] - np.einsum("an,an->n", row_of_l, row_of_l)
            factors[j, j] = 1 / np.sqrt(np.maximum(pivots, 1))  # only rounding makes one less
            np.einsum("an,abn->bn", row_of_l * -factors[j, j], known, out=factors[j, :j])
        return factors


triangle = cache(Triangle)


def _row(index: int) -> slice:
    """Where that row of a matrix is among its packed entries."""
    start = index * (index + 1) // 2
    return slice(start, start + index + 1)
