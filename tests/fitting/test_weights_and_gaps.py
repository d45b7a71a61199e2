"""sample_weight, missing and the Gavish-Donoho rule."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.impute import SimpleImputer

from fastpca import PCA, IncrementalPCA
from tests.contract import SOLVERS, assert_contract, decaying, gaussian, sparse_counts

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "x",
    [
        decaying(300, 21, "f4"),
        decaying(300, 21, "u1"),
        np.asfortranarray(decaying(40, 200)),
        sparse_counts(300, 21),
    ],
    ids=["float32", "uint8", "wide", "sparse"],
)
def test_integer_weights_equal_repeated_rows(backend, solver, x):
    weights = np.arange(x.shape[0]) * 7 % 4
    repeated = x[np.repeat(np.arange(x.shape[0]), weights)]
    pca = PCA(3, svd_solver=solver, backend=backend, scale=solver == "auto").fit(
        x, sample_weight=weights
    )
    assert_contract(pca, repeated)
    assert pca.n_samples_ == weights.sum()
    assert pca.noise_variance_ == pytest.approx(
        PCA(3, scale=pca.scale).fit(repeated).noise_variance_, rel=1e-4
    )


def test_weights_on_streams():
    x, weights = decaying(300, 6), np.arange(300) // 100
    repeated = np.repeat(x, weights, axis=0)
    assert_contract(PCA().fit(iter(np.split(x, 6)), sample_weight=weights), repeated)
    assert_contract(PCA().fit(lambda: np.split(x, 6), sample_weight=weights), repeated)
    assert_contract(
        IncrementalPCA().partial_fit(x[100:200]).partial_fit(x[200:], sample_weight=2), repeated
    )
    for wrong in weights[1:], np.r_[weights, 1]:
        with pytest.raises(ValueError, match="weight"):
            PCA().fit(iter(np.split(x, 6)), sample_weight=wrong)


def test_a_weightless_row_has_no_effect(backend):
    x = np.c_[decaying(50, 4), np.full(50, 0.1)]
    pca = PCA(scale=True, backend=backend).fit(
        np.vstack([np.full(5, 1e9), x]), sample_weight=np.arange(51) > 0
    )
    assert_contract(pca, x)


@pytest.mark.parametrize(
    "weights, message",
    [
        ([1, -1, 1, 1], "-1.0 at row 1"),
        ([1, 1, np.nan, 1], "nan at row 2"),
        ([1, 1], "2 values"),
        ([0.25] * 4, "ddof=0"),
        (list("abcd"), "real number"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit(decaying(4, 3), sample_weight=weights)


def test_normalised_weights():
    x, weights = decaying(80, 5), RNG.dirichlet(np.ones(80))
    expected = np.linalg.eigvalsh(np.cov(x.T, aweights=weights, ddof=0))[::-1]
    np.testing.assert_allclose(
        PCA(ddof=0).fit(x, sample_weight=weights).explained_variance_, expected
    )


CLEAN = gaussian(600, np.pad([9, 7, 5, 4], (0, 36))) + np.arange(40)
NOISY = CLEAN + 0.1 * RNG.normal(size=CLEAN.shape)
HIDDEN = RNG.random(CLEAN.shape) < 0.2
GAPPY = np.where(HIDDEN, np.nan, NOISY)


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        sp.csr_array,
        lambda x: np.ma.masked_equal(np.nan_to_num(x, nan=-999), -999),
        lambda x: lambda: np.split(x, 4),
    ],
)
def test_mean_equals_an_imputer(backend, form):
    filled, pca = SimpleImputer().fit_transform(GAPPY), PCA(3, missing="mean", backend=backend)
    scores = pca.fit_transform(form(GAPPY))
    assert_contract(pca, filled)
    np.testing.assert_allclose(scores, PCA(3).fit_transform(filled), atol=1e-9)


@pytest.mark.parametrize(
    "k, scale, dtype",
    [
        (4, False, "f8"),
        (4, True, "f4"),
        (8, False, "f8"),
        ("gavish-donoho", False, "f8"),
        (None, False, "f8"),
    ],
)
def test_em_recovers_hidden_cells(backend, k, scale, dtype):
    x = GAPPY.astype(dtype)
    pca = PCA(k, missing="em", scale=scale, backend=backend).fit(x)
    assert np.isnan(x).sum() == HIDDEN.sum()
    assert np.sqrt(np.mean((pca.denoise(x) - NOISY)[HIDDEN] ** 2)) < 1.2 * 0.1


@pytest.mark.parametrize("missing", ["mean", "em"])
@pytest.mark.parametrize("scale", [False, True])
def test_empty_rows_and_columns(missing, scale):
    x = GAPPY.copy()
    x[:, 3], x[5], x[::2, 9], x[1::2, 9] = np.nan, np.nan, np.nan, 0.1
    pca = PCA(4, missing=missing, scale=scale)
    scores = pca.fit_transform(x)
    assert not pca.components_[:, [3, 9]].any()
    np.testing.assert_allclose(scores[5], 0, atol=1e-9)


@pytest.mark.parametrize("missing", ["mean", "em"])
def test_what_filling_cannot_mend(missing):
    x = GAPPY.copy()
    x[8, 2] = np.inf
    with pytest.raises(ValueError, match="infinity at row 8, column 2"):
        PCA(2, missing=missing).fit(x)
    with pytest.raises(ValueError, match="more than once"):
        PCA(2, missing=missing).fit(iter([GAPPY]))


@pytest.mark.parametrize(
    "x",
    [NOISY, NOISY.T[:, :300] - NOISY.T[:, :300].mean(axis=1, keepdims=True), NOISY * 1e-20, CLEAN],
)
def test_gavish_donoho(x):
    assert PCA("gavish-donoho").fit(x).n_components_ == 4


def test_gavish_donoho_threshold():
    """For a square matrix the paper gives 2.858 times the median singular value."""
    for top, count in (2.85, 1), (2.87, 2):
        assert (
            PCA("gavish-donoho", center=False).fit(np.diag([9, top, *np.ones(20)])).n_components_
            == count
        )


@pytest.mark.parametrize("k", [2, None, "mle", "gavish-donoho"])
def test_rows_of_weight_zero_are_not_rows(k):
    x = NOISY[:, :25] if k == "mle" else NOISY
    weighted = PCA(k).fit(x, sample_weight=np.arange(600) < 30)
    expected = PCA(k).fit(x[:30])
    assert weighted.n_components_ == expected.n_components_
    assert weighted.noise_variance_ == pytest.approx(expected.noise_variance_)


@pytest.mark.parametrize("total", [1, 2, 3, 7.5])
def test_normalised_weights_may_have_any_sum(total):
    weights = np.full(600, total / 600)
    expected = PCA(2, ddof=0).fit(NOISY).noise_variance_
    assert PCA(2, ddof=0).fit(NOISY, sample_weight=weights).noise_variance_ == pytest.approx(
        expected
    )


@pytest.mark.parametrize("solver", ["auto", "full", "lanczos"])
@pytest.mark.parametrize("wide", [False, True])
def test_mean_fills_float32_as_it_is_read(backend, solver, wide):
    x = (GAPPY.T if wide else GAPPY).astype("f4")
    x[:, 1] = np.where(np.isnan(x[:, 1]), np.nan, 0.1)
    before = x.copy()
    pca = PCA(3, missing="mean", scale=True, svd_solver=solver, backend=backend).fit(x)
    means = np.nanmean(x, axis=0, dtype="f8").astype("f4")
    assert_contract(pca, np.where(np.isnan(x), means, x))
    assert not pca.components_[:, 1].any()
    assert np.array_equal(x, before, equal_nan=True)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_mean_does_not_fill_infinity(backend, dtype):
    x = GAPPY.astype(dtype)
    x[7, 2] = -np.inf
    with pytest.raises(ValueError, match="infinity at row 7, column 2"):
        PCA(2, missing="mean", backend=backend).fit(x)
