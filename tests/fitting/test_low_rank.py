"""Components beyond the rank of float32 data take a few thin passes, and only if they are null."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA
from tests.contract import assert_contract

RANK = 6
RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=(4000, RANK))
LOADINGS = RNG.normal(size=(RANK, 60))
LOW_RANK = SCORES @ LOADINGS
FAINT = RNG.normal(size=(4000, 1))


@pytest.mark.parametrize("k", [RANK + 1, 20, None])
@pytest.mark.parametrize("scale", [False, True])
def test_null_components_need_no_second_solve(backend, k, scale):
    x = LOW_RANK.astype("f4")
    pca = PCA(k, scale=scale, whiten=True, backend=backend).fit(x)
    assert_contract(pca, x)
    assert (pca.fit_report_.rank, pca.noise_variance_) == (RANK, 0)
    assert pca.fit_report_.passes <= 3
    assert not pca.explained_variance_[RANK:].any()
    scores = pca.transform(x)
    assert_allclose(np.cov(scores[:, :RANK].T), np.eye(RANK), atol=1e-4)
    assert not scores[:, RANK:].any()


@pytest.mark.parametrize("solver", ["covariance_eigh", "lanczos", "randomized"])
def test_data_that_was_computed_in_float32(backend, solver):
    x = SCORES.astype("f4") @ LOADINGS.astype("f4")
    pca = PCA(10, svd_solver=solver, backend=backend).fit(x)
    assert_contract(pca, x)
    assert pca.fit_report_.rank == RANK
    assert not pca.explained_variance_[RANK:].any()


HIDDEN = {
    "a faint direction": LOW_RANK + 3e-7 * FAINT * RNG.normal(size=60),
    "a faint cell": LOW_RANK + 1e-3 * np.eye(4000, 60, k=59),
    "a column in small units": np.c_[LOW_RANK, 3e-7 * FAINT],
    "a small column that is nearly explained": np.c_[LOW_RANK, 1e-2 * SCORES[:, :1] + 3e-7 * FAINT],
}


@pytest.mark.parametrize("case", HIDDEN)
def test_what_float32_products_hide_is_not_null(backend, case):
    x = HIDDEN[case].astype("f4")
    pca = PCA(10, backend=backend).fit(x)
    exact = PCA(10, svd_solver="full").fit(x)
    assert_contract(pca, x)
    assert pca.fit_report_.rank == exact.fit_report_.rank == RANK + 1
    assert pca.explained_variance_[RANK] == pytest.approx(exact.explained_variance_[RANK], 1e-3, 0)


def test_rounding_above_the_floor_is_still_measured(backend):
    x = (LOW_RANK + 1e4).astype("f4")
    pca = PCA(10, backend=backend).fit(x)
    assert_contract(pca, x)
    assert pca.fit_report_.rank == RANK


def test_a_rough_head_is_refined_first(backend):
    x = (SCORES * 0.4 ** np.arange(RANK) @ LOADINGS).astype("f4")
    pca = PCA(10, backend=backend).fit(x)
    assert_contract(pca, x)
    assert pca.fit_report_.rank == RANK
    assert not pca.explained_variance_[RANK:].any()
