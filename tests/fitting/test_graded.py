"""A few columns in huge units need no second pass, and the small components keep their digits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA, IncrementalPCA
from tests.contract import as_analysed, assert_contract, decaying

ROWS = 3000
BASE = decaying(ROWS, 40)
TIME = 1.7e12 + np.sort(np.random.default_rng(1).integers(0, 3e10, ROWS))
OTHER = np.random.default_rng(2).normal(size=ROWS)
DRIFT = (TIME - TIME.mean()) / TIME.std()


def assert_own_digits(pca, x, rtol=1e-8):
    """Against Householder QR and a Jacobi SVD, which the columns' units do not affect."""
    assert_contract(pca, x)
    exact = PCA(pca.n_components, svd_solver="full").fit(x.astype(float))
    assert_allclose(pca.explained_variance_, exact.explained_variance_, rtol=rtol)
    assert_allclose(pca.noise_variance_, exact.noise_variance_, rtol=max(rtol, 1e-6))
    assert pca.fit_report_.rank == exact.fit_report_.rank
    scores = as_analysed(x) @ pca.components_.T / np.sqrt(pca.explained_variance_)
    assert_allclose(np.atleast_2d(np.cov(scores.T)), np.eye(pca.n_components_), atol=100 * rtol)


SEPARABLE = {
    "milliseconds": np.c_[TIME, BASE],
    "seconds, last": np.c_[BASE, TIME / 1e3],
    "nanoseconds": np.c_[BASE[:, :7], TIME * 1e6, BASE[:, 7:]],
    "columns that drift": np.c_[TIME, BASE + 30 * DRIFT[:, None]],
    "two large columns": np.c_[TIME, BASE, TIME + 1e9 * OTHER],
    "three sizes": np.c_[1e6 * OTHER, BASE, TIME * 1e3],
    "a constant column": np.c_[np.ones(ROWS), TIME, BASE],
}


@pytest.mark.parametrize("k", [2, 5, 41])
@pytest.mark.parametrize("case", SEPARABLE)
def test_one_pass_is_enough(backend, case, k):
    x = SEPARABLE[case]
    pca = PCA(k, backend=backend).fit(x)
    assert (pca.fit_report_.solver, pca.fit_report_.passes) == ("covariance_eigh", 1)
    assert_own_digits(pca, x)


@pytest.mark.parametrize("case", SEPARABLE)
def test_a_summary_or_a_given_covariance_needs_no_svd(case):
    x = SEPARABLE[case]
    streamed = IncrementalPCA(5).fit(x[:1000]).partial_fit(x[1000:])
    assert_own_digits(streamed, x)
    given = PCA(5).fit_covariance(np.cov(x.T), n_samples=ROWS)
    assert_allclose(given.explained_variance_, streamed.explained_variance_, rtol=1e-8)
    assert streamed.fit_report_.solver == given.fit_report_.solver == "covariance_eigh"


def test_the_noise_beside_a_timestamp_takes_no_pass(backend):
    x = SEPARABLE["milliseconds"]
    pca = PCA(1, backend=backend).fit(x)
    assert pca.fit_report_.passes == 1
    assert_own_digits(pca, x)


def test_float32_takes_one_more_pass(backend):
    x = SEPARABLE["milliseconds"].astype("f4")
    pca = PCA(5, backend=backend).fit(x)
    assert pca.fit_report_.solver == "covariance_eigh"
    assert pca.fit_report_.passes <= 2
    assert_own_digits(pca, x, rtol=1e-6)


def test_the_covariance_matrix_takes_over_from_lanczos():
    x = np.c_[TIME[:1300], decaying(1300, 1200)]
    pca = PCA(2, backend="numba").fit(x)
    assert "lanczos" in pca.fit_report_.notes[0]
    assert pca.fit_report_.solver == "covariance_eigh"
    rows = as_analysed(x)
    time = rows[:, :1] / np.linalg.norm(rows[:, 0])
    detrended = rows[:, 1:] - time @ (time.T @ rows[:, 1:])
    expected = np.linalg.eigvalsh(detrended.T @ detrended)[-1] / (len(x) - 1)
    assert pca.explained_variance_[1] == pytest.approx(expected, rel=1e-8)


INSEPARABLE = {
    "a start and an end": np.c_[TIME, TIME + 100 * OTHER, BASE],
    "a counter that follows the time": np.c_[TIME * 1e6, 1e9 * DRIFT + 20 * OTHER, BASE],
}


@pytest.mark.parametrize("case", INSEPARABLE)
def test_what_the_matrix_has_lost_is_found_in_the_data(backend, case):
    x = INSEPARABLE[case]
    pca = PCA(5, backend=backend).fit(x)
    assert pca.fit_report_.solver == "full"
    assert_own_digits(pca, x, rtol=1e-6)
    assert_own_digits(IncrementalPCA(5, backend=backend).fit(x), x, rtol=1e-6)
