"""The accuracy contract of docs/accuracy.md as assertions, and matrices to try it on."""

import numpy as np
import scipy.sparse as sp

from fastpca.solvers import SOLVERS as NAMED

SOLVERS = ["auto", *NAMED]
LIMITS = {np.dtype("f4"): (1e-4, 1e-6), np.dtype("f8"): (1e-6, 1e-13)}


def gaussian(n, deviations, seed=0):
    """Rows with these deviations along random axes."""
    rng, d = np.random.default_rng(seed), len(deviations)
    axes = np.linalg.qr(rng.normal(size=(d, min(n, d))))[0]
    return rng.normal(size=(n, axes.shape[1])) * np.asarray(deviations)[: axes.shape[1]] @ axes.T


def decaying(n, d, dtype="f8", seed=0):
    x = gaussian(n, 0.8 ** np.minimum(np.arange(d), 12) / np.arange(1, d + 1) ** 0.3, seed)
    x = x / x.std() + np.linspace(-1, 2, d)
    if np.dtype(dtype).kind in "iu":
        x = np.rint(x * 9 + (100 if np.dtype(dtype).kind == "u" else 0))
    return (x > 0.5 if np.dtype(dtype) == np.dtype(bool) else x).astype(dtype)


def sparse_counts(n, d, dtype="f8", seed=0):
    rng = np.random.default_rng(seed)
    rates = rng.exponential(0.15, (5, d)) * rng.exponential(1, d)
    return sp.csr_array(rng.poisson(rates[rng.integers(0, 5, n)]).astype(dtype))


def result_dtype(x):
    """What the input calls for, whatever the result turns out to be."""
    dtype = np.dtype((x if sp.issparse(x) else np.asarray(x)).dtype)
    return np.dtype("f4" if dtype.kind in "fV" and dtype.itemsize <= 4 else "f8")


def as_analysed(x, center=True, scale=False, ddof=1, weights=None):
    """Centred and scaled in float64, with integers subtracted exactly first."""
    z = x.toarray() if sp.issparse(x) else np.asarray(x)
    weights = np.ones(len(z)) if weights is None else np.asarray(weights, float)
    means = weights @ z.astype(float) / weights.sum() if isinstance(scale, str) else None
    if center and z.dtype.kind in "iu" and z.itemsize == 8:
        z = z.astype(object) - z[weights.argmax()].astype(object)
    z = z.astype(float)
    if center:
        typical = np.quantile(z, 0.5, axis=0, weights=weights, method="inverted_cdf")
        z = z - typical
        for _ in range(2):
            z -= (weights / weights.sum()) @ z
    if np.ndim(scale):
        z = z / np.asarray(scale, float)
    elif scale == "hwe":
        z = z / np.where(z.any(axis=0), np.sqrt(means * (1 - means / 2)), 1)
    elif scale == "pareto":
        z = z / np.where(z.any(axis=0), weights @ (z * z) / (weights.sum() - ddof), 1) ** 0.25
    elif scale:
        sizes = abs(z[weights > 0]).max(axis=0)
        z = z / np.where(sizes, sizes, 1)
        z /= np.where(sizes, np.sqrt(weights @ (z * z) / (weights.sum() - ddof)), 1)
    return z


def assert_contract(pca, x, weights=None):
    """Singular values, axes and ratios against a float64 SVD."""
    z = as_analysed(x, pca.center, pca.scale, pca.ddof, weights)
    if weights is not None:
        z *= np.sqrt(weights, dtype=float)[:, None]
    assert pca.components_.dtype == result_dtype(x)
    assert pca.fit_report_.converged
    ratios = assert_axes(z, pca.components_, pca.model_.singular_values)
    tol, floor = LIMITS[result_dtype(x)]
    np.testing.assert_allclose(pca.explained_variance_ratio_, ratios, rtol=3 * tol, atol=floor)


def assert_axes(z, components, singular_values):
    """Against a float64 SVD of z. It returns each one's exact share of z's squares."""
    size = abs(z).max() or 1
    z = z / size
    tol, floor = LIMITS[components.dtype]
    everything = np.linalg.svd(z, compute_uv=False)
    s = everything[: len(components)]
    w = components.astype(float)
    allowed = tol * s + floor * everything[0]
    scores = z @ w.T
    assert np.all(abs(singular_values / size - s) <= allowed)
    assert np.all(abs(np.linalg.norm(scores, axis=0) - s) <= allowed)
    residuals = np.linalg.norm(scores.T @ z - s[:, None] ** 2 * w, axis=1)
    assert np.all(residuals <= tol * s**2 + floor * everything[0] ** 2)
    np.testing.assert_allclose(w @ w.T, np.eye(len(w)), rtol=0, atol=tol)
    return s**2 / (np.sum(everything**2) or 1)


def assert_scores(pca, x, scores):
    """Each component's, against its own size and the rounding of the terms that it sums."""
    z = as_analysed(x, pca.center, pca.scale, pca.ddof)
    axes = pca.components_.T.astype(float)
    expected = z @ axes
    tol, floor = LIMITS[result_dtype(x)]
    allowed = tol * abs(expected).max(axis=0) + floor * (abs(z) @ abs(axes)).max(axis=0)
    assert scores.dtype == result_dtype(x)
    assert np.all(abs(scores - expected).max(axis=0) <= allowed)
