"""missing="em" is maximum likelihood, and estimates the complete data's PCA."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from fastpca import PCA, IncrementalPCA
from fastpca.backends import get_backend
from fastpca.fitting.gaps.condensed import condensed
from fastpca.model.posterior import Patterns
from fastpca.sources import as_source


def low_rank(n, d, strengths, noise):
    rng = np.random.default_rng(7)
    signal = (rng.normal(size=(n, len(strengths))) * strengths) @ rng.normal(
        size=(len(strengths), d)
    )
    return 10 + signal + noise * rng.normal(size=(n, d))


def hide(x, share):
    return np.where(np.random.default_rng(8).random(x.shape) < share, np.nan, x)


X = low_rank(1500, 12, [3, 2], 2)
GAPPY = hide(X, 0.35)


def log_densities(x, mean, covariance):
    seen = ~np.isnan(x)
    densities = np.zeros(len(x))
    for pattern in np.unique(seen[seen.any(axis=1)], axis=0):
        rows = (seen == pattern).all(axis=1)
        normal = multivariate_normal(mean[pattern], covariance[pattern][:, pattern])
        densities[rows] = normal.logpdf(x[rows][:, pattern])
    return densities


def test_it_is_the_maximum_that_a_general_optimiser_finds():
    x = hide(low_rank(300, 4, [2], 1), 0.25)

    def unpack(theta):
        return theta[:4], np.outer(theta[4:8], theta[4:8]) + np.exp(theta[8]) * np.eye(4)

    start = np.r_[np.full(4, 10), np.ones(4), 0]
    best = minimize(lambda theta: -log_densities(x, *unpack(theta)).mean(), start, tol=1e-7)
    mean, covariance = unpack(best.x)
    pca = PCA(1, missing="em", ddof=0).fit(x)
    assert_allclose(pca.mean_, mean, atol=1e-4)
    assert_allclose(pca.get_covariance(), covariance, atol=1e-3)


@pytest.mark.parametrize("k", [2, None])
def test_scores_are_densities_of_the_present_cells(backend, k):
    pca = PCA(k, missing="em", scale=True, backend=backend).fit(GAPPY)
    expected = log_densities(GAPPY[:40], pca.mean_, pca.get_covariance())
    assert_allclose(pca.score_samples(GAPPY[:40]), expected, rtol=1e-9)


def assert_estimates(pca, x, rtol):
    complete = PCA(pca.n_components_, scale=pca.scale, center=pca.center).fit(x)
    assert pca.fit_report_.converged
    for name in "explained_variance_", "explained_variance_ratio_", "noise_variance_", "scale_":
        if getattr(complete, name) is not None:
            assert_allclose(getattr(pca, name), getattr(complete, name), rtol=rtol)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(pca.n_components_), atol=1e-6)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("k", [1, 2, 4, 0.8, None])
def test_it_estimates_the_complete_data(k, scale):
    """Variances of noise have a sampling error of their own, so those are compared as a sum."""
    pca = PCA(k, missing="em", scale=scale).fit(GAPPY)
    complete = PCA(pca.n_components_, scale=scale).fit(X)
    for name in "explained_variance_", "explained_variance_ratio_":
        found, expected = getattr(pca, name), getattr(complete, name)
        assert_allclose(found[:2], expected[:2], rtol=0.03)
        assert_allclose(found[2:].sum(), expected[2:].sum(), rtol=0.08)
    assert_allclose(pca.noise_variance_, complete.noise_variance_, rtol=0.08)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(pca.n_components_), atol=1e-9)


CASES = {
    "nine cells in ten": (low_rank(1500, 200, [1] * 6, 0.1), 0.9, 6, {}),
    "wide": (low_rank(60, 700, [3, 2, 1], 1), 0.3, 8, {}),
    "not centred": (X, 0.3, 3, {"center": False}),
    "float32 in huge units": ((X * 1e15).astype("f4"), 0.3, 2, {}),
    "beside a timestamp": (np.c_[X, 1.8e12 + 1e6 * np.arange(1500)], 0.2, 3, {}),
    "iris": (load_iris().data, 0.1, 2, {"scale": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_kinds_of_data(backend, case):
    x, share, k, options = CASES[case]
    pca = PCA(k, missing="em", backend=backend, **options).fit(hide(x, share))
    assert_estimates(pca, x, rtol=0.1)


@pytest.mark.parametrize("rule", ["mle", "gavish-donoho"])
def test_rules_find_the_rank(rule):
    assert PCA(rule, missing="em").fit(GAPPY).n_components_ == 2


def test_fewer_components_than_the_data_has():
    """One factor alone would predict the largest column badly, and overstate its variance."""
    x = load_wine().data
    pca = PCA(1, missing="em")
    scores = pca.fit_transform(hide(x, 0.2))
    assert_allclose(pca.explained_variance_, PCA(1).fit(x).explained_variance_, rtol=0.05)
    assert scores.var() < pca.explained_variance_[0]


def test_gaps_that_depend_on_another_column():
    gappy = X.copy()
    gappy[X[:, 0] > np.median(X[:, 0]), 6:] = np.nan
    pca = PCA(2, missing="em").fit(gappy)
    assert_estimates(pca, X, rtol=0.05)
    assert_allclose(pca.mean_, X.mean(axis=0), atol=0.2)


@pytest.mark.parametrize("cells", [2, 3, 5])
def test_a_column_with_few_cells_does_not_take_over(cells):
    gappy = X.copy()
    gappy[cells:, 4] = np.nan
    variances = PCA(2, missing="em").fit(gappy).explained_variance_
    assert np.all(variances > 0.99 * PCA(2).fit(np.delete(X, 4, axis=1)).explained_variance_)
    assert np.all(variances < 1.05 * PCA(2).fit(X).explained_variance_)


@pytest.mark.parametrize("k", [2, 5, None])
def test_one_gap_changes_little(k):
    gappy = X.copy()
    gappy[3, 3] = np.nan
    assert_estimates(PCA(k, missing="em").fit(gappy), X, rtol=3e-3)


@pytest.mark.parametrize("k", [3, 5, None])
def test_data_with_no_noise_is_recovered(k):
    x = low_rank(200, 20, [3, 2, 1], 0)
    pca = PCA(k, missing="em").fit(gappy := hide(x, 0.3))
    assert pca.fit_report_.rank == 3
    assert pca.noise_variance_ == 0
    assert_allclose(pca.denoise(gappy), x, atol=1e-4)


@pytest.mark.parametrize(
    "form, options",
    [
        (sp.csr_array, {}),
        (lambda x: lambda: np.split(x, 5), {}),
        (np.array, {"memory_limit": "300KB"}),
        (np.array, {"n_threads": 5}),
        (lambda x: x[::-1], {}),
        (lambda x: pytest.importorskip("dask.array").from_array(x, (400, -1)), {}),
    ],
)
def test_the_same_answer_from_every_input(form, options):
    pca = PCA(2, missing="em", **options).fit(form(GAPPY))
    expected = PCA(2, missing="em").fit(GAPPY)
    assert_allclose(pca.explained_variance_, expected.explained_variance_, rtol=1e-6)
    assert_allclose(pca.components_, expected.components_, atol=1e-6)


@pytest.mark.parametrize("missing", ["mean", "em"])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_weights_are_repeated_rows(missing, form):
    weights = np.arange(len(X)) % 3
    pca = PCA(2, missing=missing).fit(form(GAPPY), sample_weight=weights)
    expected = PCA(2, missing=missing).fit(np.repeat(GAPPY, weights, axis=0))
    assert_allclose(pca.explained_variance_, expected.explained_variance_, rtol=1e-6)
    only_weightless = np.where((weights == 0)[:, None], GAPPY, X)
    pca.fit(form(only_weightless), sample_weight=weights)
    assert_allclose(pca.components_, PCA(2).fit(X, sample_weight=weights).components_, atol=1e-9)


def test_incremental_fit_agrees_and_carries_on():
    pca = IncrementalPCA(2, missing="em").fit(GAPPY)
    assert np.array_equal(pca.transform(GAPPY), PCA(2, missing="em").fit_transform(GAPPY))
    pca.set_params(missing="raise").partial_fit(X[:300])
    assert pca.n_samples_ == 1800
    assert_estimates(pca, np.r_[X, X[:300]], rtol=0.05)


@pytest.mark.parametrize("estimator", [PCA, IncrementalPCA])
def test_the_warning_names_the_loop(estimator):
    with pytest.warns(ConvergenceWarning, match="^missing='em' did not settle. It was still"):
        report = estimator(2, missing="em", max_iter=1).fit(GAPPY).fit_report_
    assert not report.converged
    assert report.unsettled == "missing='em'"


def test_rows_with_the_same_gaps_share_a_solve():
    gaps = np.zeros((50, 30), bool)
    gaps[10:30, 20:] = True
    gaps[25:, 3] = True
    patterns = Patterns.of(gaps, np)
    assert len(patterns.seen) == 4
    assert np.array_equal(patterns.seen[patterns.of_row] == 0, gaps[:, patterns.columns])


NARROW = hide(low_rank(2000, 4, [3, 2], 1), 0.3)  # some rows have no cells
CONDENSABLE = {
    "plain": NARROW,
    "float32": NARROW.astype("f4"),
    "huge": NARROW * 1e150,
    "a constant column": np.c_[NARROW, 0.1 + 0 * NARROW[::-1, 0]],
    "far from zero": NARROW + 1e13,
}


@pytest.mark.parametrize("case", CONDENSABLE)
def test_condensed_rows_give_the_same_fit(case):
    """A stream's rows are read as they are."""
    x = CONDENSABLE[case]
    weights = np.arange(len(x)) % 4 / 2
    pca = PCA(2, missing="em", memory_limit="200KB").fit(x, sample_weight=weights)
    expected = PCA(2, missing="em").fit(lambda: [x], sample_weight=weights)
    tol = 1e-6 if case in ("float32", "far from zero") else 1e-10
    for name in "explained_variance_", "noise_variance_", "mean_", "components_":
        assert_allclose(getattr(pca, name), getattr(expected, name), rtol=tol)


def test_rows_are_condensed_only_if_few_are_left():
    backend = get_backend("numpy", 1, 200_000)
    assert condensed(as_source(NARROW), backend).rows <= 2**4 * 10
    scattered = as_source(GAPPY)
    assert condensed(scattered, backend) is scattered


def test_too_many_factors_for_the_limit():
    with pytest.raises(MemoryError, match=r"missing='em' with \d+ factors.*missing='mean'"):
        PCA(40, missing="em", memory_limit="1MB").fit(hide(low_rank(900, 100, [1] * 40, 0.1), 0.05))
