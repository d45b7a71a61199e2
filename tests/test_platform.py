"""One fit through each family of CPU kernels: few enough to run on an emulated processor."""

import numpy as np
import pytest

from fastpca import PCA
from tests.contract import assert_contract, assert_scores, decaying, sparse_counts

FITS = {
    "float32": (lambda: decaying(9000, 131, "f4"), "covariance_eigh"),
    "float64": (lambda: decaying(700, 37), "covariance_eigh"),
    "float16": (lambda: decaying(700, 37, "f2"), "covariance_eigh"),
    "bytes": (lambda: decaying(700, 37, "u1"), "covariance_eigh"),
    "genotypes": (lambda: (decaying(60, 700) > 0.5).astype("i1") * 2, "gram_eigh"),
    "thin products": (lambda: decaying(700, 131, "f4"), "randomized"),
    "narrow products": (lambda: decaying(700, 131, "f4"), "lanczos"),
    "sparse covariance": (lambda: sparse_counts(700, 37, "f4"), "covariance_eigh"),
    "sparse products": (lambda: sparse_counts(700, 131, "f4"), "lanczos"),
}


@pytest.mark.parametrize("case", FITS)
def test_kernels_meet_the_contract(case):
    make, solver = FITS[case]
    x = make()
    pca = PCA(3, svd_solver=solver, backend="numba")
    scores = pca.fit_transform(x)
    assert_contract(pca, x)
    assert_scores(pca, x, scores)


def test_gaps_are_filled_with_the_mean():
    x = decaying(700, 37, "f4")
    x[::7, ::3] = np.nan
    pca = PCA(3, missing="mean", backend="numba").fit(x)
    assert_contract(pca, np.where(np.isnan(x), np.nanmean(x, axis=0), x))
