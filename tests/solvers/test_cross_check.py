"""Solver x backend x dtype x shape, against a float64 SVD."""

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp

from fastpca import PCA
from tests.contract import (
    SOLVERS,
    assert_contract,
    assert_scores,
    decaying,
    gaussian,
    sparse_counts,
)

SHAPES = {"tall": (701, 19), "square": (67, 67), "wide": (23, 311), "one column": (50, 1)}


def check(x, k, **options):
    before = x.copy()
    pca = PCA(k, **options)
    scores = pca.fit_transform(x)
    assert_contract(pca, x)
    assert_scores(pca, x, scores)
    assert np.array_equal(scores, pca.transform(x))
    assert (before != x).sum() == 0
    return pca


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_dense(solver, backend, dtype, shape):
    pca = check(decaying(*shape, dtype), min(4, shape[1]), svd_solver=solver, backend=backend)
    assert pca.fit_report_.backend == backend
    assert solver in ("auto", pca.fit_report_.solver)


@pytest.mark.parametrize("shape", [(600, 40), (40, 300)], ids=["tall", "wide"])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("solver", SOLVERS)
def test_sparse(solver, backend, scale, shape):
    check(
        sparse_counts(*shape, "f4" if scale else "f8"),
        3,
        svd_solver=solver,
        backend=backend,
        scale=scale,
    )


@pytest.mark.parametrize(
    "dtype", [bool, "i1", "i2", "u2", "i4", "u8", ">f4", np.longdouble, ml_dtypes.bfloat16]
)
def test_other_dtypes(backend, dtype):
    check(decaying(300, 21, dtype), 3, backend=backend)


@pytest.mark.parametrize("solver", ["covariance_eigh", "gram_eigh", "lanczos"])
@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda x: x[::-1],
        lambda x: x[:, ::-1],
        lambda x: x[::2, 1::3],
        lambda x: x[:, 3:40],
    ],
)
def test_memory_layouts(backend, solver, layout):
    check(layout(decaying(300, 50, "f4")), 3, backend=backend, svd_solver=solver)


def _unsorted_halves(x):
    """Each value stored twice, as halves, with the columns of a row in falling order."""
    flipped = sp.csr_array(x[:, ::-1].toarray())
    columns = x.shape[1] - 1 - flipped.indices.astype("i8")
    return sp.csr_array(
        (np.repeat(flipped.data / 2, 2), np.repeat(columns, 2), 2 * flipped.indptr.astype("i8")),
        x.shape,
    )


def _long_indices(x):
    return sp.csr_array((x.data, x.indices.astype("i8"), x.indptr.astype("i8")), x.shape)


@pytest.mark.parametrize(
    "form",
    [
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_matrix,
        sp.lil_array,
        _long_indices,
        _unsorted_halves,
        lambda x: _unsorted_halves(x).tocoo(),
        lambda x: _unsorted_halves(x).tocsc(),
        lambda x: x.astype("i2"),
        lambda x: x > 0,
    ],
)
def test_sparse_forms(backend, form):
    x = form(sparse_counts(300, 30))
    stored = x.data.copy()
    pca = PCA(0.6, backend=backend).fit(x)
    scores = pca.transform(x)
    assert np.array_equal(x.data, stored)
    assert_contract(pca, x)
    assert_scores(pca, x, scores)


@pytest.mark.parametrize("shape", [(200, 12), (12, 90)], ids=["tall", "wide"])
@pytest.mark.parametrize("solver", SOLVERS)
class TestEverySolver:
    def test_keeps_all_components(self, solver, backend, shape):
        pca = check(decaying(*shape), None, svd_solver=solver, backend=backend)
        assert pca.n_components_ == min(shape)

    def test_reaches_a_fraction(self, solver, backend, shape):
        ratios = check(
            decaying(*shape), 0.9, svd_solver=solver, backend=backend
        ).explained_variance_ratio_
        assert ratios[:-1].sum() <= 0.9 < ratios.sum()

    def test_scales_without_centring(self, solver, backend, shape):
        check(
            decaying(*shape),
            3,
            svd_solver=solver,
            backend=backend,
            scale=True,
            center=False,
            ddof=0,
        )

    def test_copes_with_deficient_rank(self, solver, backend, shape):
        x = gaussian(shape[0], np.pad([3, 2, 1], (0, shape[1] - 3))) + 1
        assert check(x, 6, svd_solver=solver, backend=backend).fit_report_.rank == 3


@pytest.mark.parametrize("solver", ["auto", "lanczos", "randomized"])
def test_finds_every_copy_of_a_repeated_value(backend, solver):
    rng = np.random.default_rng(0)
    left = rng.normal(size=(900, 600))
    left, right = (
        np.linalg.qr(left - left.mean(axis=0))[0],
        np.linalg.qr(rng.normal(size=(600, 600)))[0],
    )
    check(
        left * np.r_[np.full(70, 9.0), 3 / np.arange(1, 531)] @ right,
        74,
        svd_solver=solver,
        backend=backend,
    )


def test_lanczos_restarts_on_a_flat_spectrum(backend):
    pca = check(
        np.random.default_rng(0).normal(size=(1500, 1000)), 5, svd_solver="lanczos", backend=backend
    )
    assert pca.n_iter_ > 14


def test_restarts_keep_machine_precision(backend):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 300)) * rng.random(300)
    pca = PCA(10, svd_solver="arpack", backend=backend).fit(x)
    axes = pca.components_
    residuals = axes @ np.cov(x.T) - pca.explained_variance_[:, None] * axes
    assert np.linalg.norm(residuals, axis=1).max() < 2e-14 * pca.explained_variance_[0]


@pytest.mark.parametrize("shape", [(40_000, 37), (3000, 830), (300, 9000)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i1"])
def test_threads_and_repeats(shape, dtype):
    x = decaying(*shape, dtype)
    one, many, again = (PCA(7, n_threads=n, backend="numba").fit(x) for n in (1, 5, 5))
    assert_contract(many, x)
    assert np.array_equal(many.components_, again.components_)
    np.testing.assert_allclose(one.components_, many.components_, atol=1e-4)
