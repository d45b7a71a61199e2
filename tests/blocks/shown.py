"""What fastpca sees of an input."""

import numpy as np

from fastpca import PCA
from fastpca.sources import as_source

X = np.random.default_rng(0).integers(-50, 50, (120, 4)).astype(float)
GAPS = np.random.default_rng(1).random(X.shape) < 0.1
GAPS[:20] = False  # so that the first rows are no guide to the rest
GAPPY = np.where(GAPS, np.nan, X)


def seen(data):
    """The values of the blocks of one pass."""
    parts = as_source(data).fold(lambda block: [block.dense().values.astype(float)], list.__add__)
    return np.vstack(parts)


def assert_read_as(data, expected, dtype="f8"):
    np.testing.assert_array_equal(seen(data), expected)
    filled = np.where(np.isnan(expected), np.nanmean(expected, axis=0), expected)
    pca = PCA(2, missing="mean" if np.isnan(expected).any() else "raise")
    scores = np.asarray(pca.fit_transform(data))
    assert scores.dtype == pca.components_.dtype == dtype
    variances = np.linalg.eigvalsh(np.cov(filled.T))[::-1][:2]
    tol = 1e-4 if dtype == "f4" else 1e-6
    np.testing.assert_allclose(pca.explained_variance_, variances, rtol=tol)
    np.testing.assert_allclose(scores.var(axis=0, ddof=1), variances, rtol=tol)
