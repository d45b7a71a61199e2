"""fit_covariance holds to the contract, and takes matrices as people have them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA
from tests.contract import assert_contract, decaying, gaussian

X = decaying(400, 7)
FRAME = pd.DataFrame(X, columns=list("abcdefg"))


@pytest.mark.parametrize("solver", ["auto", "covariance_eigh", "full", "lanczos", "randomized"])
@pytest.mark.parametrize("unit", [1e5, 1e9, 1e-9])
def test_a_column_in_other_units(backend, solver, unit):
    x = X * np.r_[1, 1, unit, 1, 1, 1, 1]
    pca = PCA(svd_solver=solver, backend=backend).fit_covariance(np.cov(x.T), n_samples=len(x))
    assert_contract(pca, x)
    assert_allclose(pca.explained_variance_, PCA().fit(x).explained_variance_, rtol=1e-5)


def test_nanoseconds_beside_fractions():
    x = X * np.r_[1e-3, 1, 1, 1, 1, 1, 1e17]
    pca = PCA().fit_covariance(np.cov(x.T))
    assert pca.fit_report_.rank == 7
    assert_allclose(pca.explained_variance_, PCA().fit(x).explained_variance_, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("d", [6, 400])
def test_rank(dtype, d):
    matrix = np.cov(gaussian(500, np.pad([3, 2, 1], (0, d - 3))).T).astype(dtype)
    for k in 5, None:
        pca = PCA(k).fit_covariance(matrix)
        assert pca.fit_report_.rank == 3
        assert pca.noise_variance_ == 0


def printed():
    return np.corrcoef(gaussian(9, np.ones(15)).T).round(3)


def pairwise():
    x = gaussian(40, np.r_[5, 4, 3, np.full(9, 0.2)])
    return pd.DataFrame(x).mask(np.random.default_rng(0).random(x.shape) < 0.15).cov().to_numpy()


@pytest.mark.parametrize("solver", ["auto", "full", "lanczos", "power"])
@pytest.mark.parametrize("make", [printed, pairwise])
def test_kept_variances_that_stand_clear_of_negative_ones(make, solver):
    values = np.linalg.eigvalsh(matrix := make())[::-1]
    assert values[-1] < -1e-4
    pca = PCA(3, svd_solver=solver).fit_covariance(matrix)
    assert_allclose(pca.explained_variance_, values[:3], rtol=1e-8)


def test_kept_variances_that_do_not():
    with pytest.raises(ValueError, match=r"eigenvalue -0.00\d+\. .*at most 8 components"):
        PCA().fit_covariance(printed())
    assert PCA(8).fit_covariance(printed()).fit_report_.rank == 8


@pytest.mark.parametrize(
    "form", [lambda s: s[::-1], lambda s: s.to_frame().T.iloc[:, ::-1], list, np.array]
)
def test_mean_and_scale_are_matched_by_name(form):
    pca = PCA(2).fit_covariance(FRAME.corr(), mean=form(FRAME.mean()), scale=form(FRAME.std()))
    assert_allclose(pca.transform(FRAME), PCA(2, scale=True).fit_transform(FRAME), atol=1e-10)


def test_a_mean_of_other_columns():
    with pytest.raises(ValueError, match="labels of mean"):
        PCA(2).fit_covariance(FRAME.cov(), mean=FRAME.mean().rename(str.upper))


def test_a_matrix_that_would_not_fit_is_refused_before_it_is_read():
    with pytest.raises(MemoryError, match="1,000 x 1,000 covariance matrix needs about 16 MB"):
        PCA(2, memory_limit="4MB").fit_covariance(np.broadcast_to(np.nan, (1000, 1000)))


def test_symmetry_is_checked_and_restored_far_from_the_diagonal():
    matrix = np.cov(np.random.default_rng(0).normal(size=(150, 400)))
    skew = np.zeros_like(matrix)
    skew[3, 140] = 2.0**-30
    skew -= skew.T
    expected = PCA(3).fit_covariance(matrix).explained_variance_
    found = PCA(3).fit_covariance(matrix + skew).explained_variance_
    np.testing.assert_allclose(found, expected, rtol=1e-14)
    with pytest.raises(ValueError, match=r"symmetric, but C\[3, 140\]"):
        PCA(3).fit_covariance(matrix + 1e6 * skew)
