"""Independent Gaussian columns with the shape, the variances and the gaps of some data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import BasePCA
from .._utils.matrices import Matrix
from .._utils.spans import spans
from .masks import packed_gaps, unpacked_seen

TALL = 10  # with more rows for each column, only the overlaps of the columns' gaps matter
BLOCK_CELLS = 1 << 20  # of a draw, or of the mask, at a time


class Complete(NamedTuple):
    """Bartlett's triangle has the spectrum of a Gaussian matrix, without its many rows."""

    degrees: int
    deviations: np.ndarray
    scale: bool

    def triangle(self, rng: np.random.Generator, columns: slice) -> np.ndarray:
        """Some columns of T, where T'T is a draw of the covariance of columns with unit variance.

        They are either the first, and reach past the diagonal, or all beyond it.
        """
        size = min(self.degrees, len(self.deviations))
        triangle = rng.standard_normal((size, columns.stop - columns.start))
        if not columns.start:
            triangle = np.triu(triangle)
            np.fill_diagonal(triangle, np.sqrt(rng.chisquare(self.degrees - np.arange(size))))
        triangle /= _norms(triangle) if self.scale else np.sqrt(self.degrees)
        return triangle

    def variances(self, rng: np.random.Generator) -> np.ndarray:
        d = len(self.deviations)
        size = min(self.degrees, d)
        gram = np.zeros((size, size))
        for columns in _column_spans(size, d):
            triangle = self.triangle(rng, columns)
            triangle *= self.deviations[columns]
            gram += triangle @ triangle.T
        return np.linalg.eigvalsh(gram)[::-1]


class Masked(NamedTuple):
    """Each draw has every row, with the data's gaps filled with means."""

    complete: Complete
    seen: np.ndarray

    def variances(self, rng: np.random.Generator) -> np.ndarray:
        n, d = self.seen.shape
        blocks = (self._draw(rng, columns) for columns in _column_spans(n, d))
        gram = sum(x @ x.T if n < d else x.T @ x for x in blocks)
        return np.linalg.eigvalsh(gram)[::-1][: self.complete.degrees]

    def _draw(self, rng: np.random.Generator, columns: slice) -> np.ndarray:
        _, deviations, scale = self.complete
        seen = self.seen[:, columns]
        counts = seen.sum(axis=0)
        x = rng.standard_normal(seen.shape)
        x -= np.einsum("ij,ij->j", x, seen) / counts
        x *= seen
        x *= deviations[columns] / (_norms(x) if scale else np.sqrt(counts - 1))
        return x


class Overlapping(NamedTuple):
    """Each covariance of a complete draw strays as far as the rows with both columns allow."""

    complete: Complete
    stretch: np.ndarray  # the standard error of each correlation, over that of complete columns

    def variances(self, rng: np.random.Generator) -> np.ndarray:
        deviations = self.complete.deviations
        triangle = self.complete.triangle(rng, slice(0, len(deviations)))
        identity = np.eye(len(deviations))
        covariance = identity + (triangle.T @ triangle - identity) * self.stretch
        return np.linalg.eigvalsh(covariance * deviations * deviations[:, None])[::-1]


def _column_spans(rows: int, columns: int) -> Iterator[slice]:
    """One, unless there are more columns than rows."""
    return spans(columns, max(rows, BLOCK_CELLS // max(1, rows)))


def _norms(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", matrix, matrix))


def noise_like(pca: BasePCA, X: Matrix) -> Complete | Masked | Overlapping:
    """For the columns that vary in X, to which the estimator was fitted."""
    model = pca.model_
    varies = model.column_deviations > 0
    n = int(model.n_samples or 0)
    complete = Complete(
        degrees=n - 1, deviations=model.column_deviations[varies], scale=model.scale is not None
    )
    d = len(complete.deviations)
    if model.observed == 1 or not d:
        return complete
    packed = packed_gaps(pca, X, varies)
    if n <= TALL * d:
        return Masked(complete, seen=unpacked_seen(packed, d))
    overlaps = np.zeros((d, d))
    for span in spans(n, max(d, BLOCK_CELLS // d)):
        seen = unpacked_seen(packed[span], d).astype(np.float64)
        overlaps += seen.T @ seen
    counts = overlaps.diagonal()
    return Overlapping(complete, stretch=np.sqrt(n * overlaps / np.outer(counts, counts)))
