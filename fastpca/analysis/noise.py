"""Independent Gaussian columns with the shape, the variances and the gaps of some data."""

from typing import NamedTuple

import numpy as np

from .. import BasePCA
from .._utils.matrices import Matrix
from .._utils.spans import spans
from .masks import packed_gaps, unpacked_seen

TALL = 10  # with more rows for each column, only the overlaps of the columns' gaps matter
UNPACKED_CELLS = 1 << 20  # of the mask at a time


class Complete(NamedTuple):
    """Bartlett's triangle has the spectrum of a Gaussian matrix, without its many rows."""

    degrees: int
    deviations: np.ndarray
    scale: bool

    def triangle(self, rng: np.random.Generator) -> np.ndarray:
        """T'T is a draw of the covariance of columns with unit variance."""
        size = min(self.degrees, len(self.deviations))
        triangle = np.triu(rng.standard_normal((size, len(self.deviations))))
        np.fill_diagonal(triangle, np.sqrt(rng.chisquare(self.degrees - np.arange(size))))
        triangle /= np.linalg.norm(triangle, axis=0) if self.scale else np.sqrt(self.degrees)
        return triangle

    def variances(self, rng: np.random.Generator) -> np.ndarray:
        triangle = self.triangle(rng)
        triangle *= self.deviations
        return np.linalg.eigvalsh(triangle @ triangle.T)[::-1]


class Masked(NamedTuple):
    """Each draw has every row, with the data's gaps filled with means."""

    complete: Complete
    seen: np.ndarray

    def variances(self, rng: np.random.Generator) -> np.ndarray:
        degrees, deviations, scale = self.complete
        counts = self.seen.sum(axis=0)
        x = rng.standard_normal(self.seen.shape)
        x -= x.sum(axis=0, where=self.seen) / counts
        x *= self.seen
        x *= deviations / (np.linalg.norm(x, axis=0) if scale else np.sqrt(counts - 1))
        gram = x @ x.T if len(x) < len(deviations) else x.T @ x
        return np.linalg.eigvalsh(gram)[::-1][:degrees]


class Overlapping(NamedTuple):
    """Each covariance of a complete draw strays as far as the rows with both columns allow."""

    complete: Complete
    stretch: np.ndarray  # the standard error of each correlation, over that of complete columns

    def variances(self, rng: np.random.Generator) -> np.ndarray:
        deviations = self.complete.deviations
        triangle = self.complete.triangle(rng)
        identity = np.eye(len(deviations))
        covariance = identity + (triangle.T @ triangle - identity) * self.stretch
        return np.linalg.eigvalsh(covariance * deviations * deviations[:, None])[::-1]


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
    for span in spans(n, max(d, UNPACKED_CELLS // d)):
        seen = unpacked_seen(packed[span], d).astype(np.float64)
        overlaps += seen.T @ seen
    counts = overlaps.diagonal()
    return Overlapping(complete, stretch=np.sqrt(n * overlaps / np.outer(counts, counts)))
