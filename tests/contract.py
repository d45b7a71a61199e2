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


def as_analysed(x, center=True, scale=False, ddof=1):
    z = (x.toarray() if sp.issparse(x) else np.asarray(x)).astype(float)
    if center:
        z = z - z[0]
        z -= z.mean(axis=0)
    if scale:
        sizes = abs(z).max(axis=0)
        z = z / np.where(sizes, sizes, 1)
        z /= np.where(sizes, np.sqrt((z * z).sum(axis=0) / (len(z) - ddof)), 1)
    return z


def assert_contract(pca, x):
    """Singular values, axes and ratios against a float64 SVD."""
    z = as_analysed(x, pca.center, pca.scale, pca.ddof)
    size = abs(z).max() or 1
    z /= size
    tol, floor = LIMITS[pca.components_.dtype]
    everything = np.linalg.svd(z, compute_uv=False)
    s, w = everything[: pca.n_components_], pca.components_.astype(float)
    allowed, scores = tol * s + floor * everything[0], z @ w.T
    assert pca.fit_report_.converged
    assert np.all(abs(pca.model_.singular_values / size - s) <= allowed)
    assert np.all(abs(np.linalg.norm(scores, axis=0) - s) <= allowed)
    residuals = np.linalg.norm(scores.T @ z - s[:, None] ** 2 * w, axis=1)
    assert np.all(residuals <= tol * s**2 + floor * everything[0] ** 2)
    np.testing.assert_allclose(w @ w.T, np.eye(len(w)), rtol=0, atol=tol)
    ratios = s**2 / (np.sum(everything**2) or 1)
    np.testing.assert_allclose(pca.explained_variance_ratio_, ratios, rtol=3 * tol, atol=floor)


def assert_scores(pca, x, scores):
    z = as_analysed(x, pca.center, pca.scale, pca.ddof)
    expected = z @ pca.components_.T.astype(float)
    assert scores.dtype == pca.components_.dtype
    assert abs(scores - expected).max() <= LIMITS[scores.dtype][0] * abs(expected).max()
