import numpy as np
import pytest
from sklearn.datasets import load_iris

from fastpca import PCA
from tests.contract import SOLVERS

IRIS = load_iris().data


@pytest.mark.parametrize("solver", SOLVERS)
def test_iris(solver, backend):
    pca = PCA(svd_solver=solver, backend=backend).fit(IRIS)
    axes = [
        [0.36138659, -0.08452251, 0.85667061, 0.3582892],
        [0.65658877, 0.73016143, -0.17337266, -0.07548102],
    ]
    assert pca.explained_variance_ == pytest.approx(
        [4.22824171, 0.24267075, 0.0782095, 0.02383509], abs=1e-5
    )
    assert pca.explained_variance_ratio_[:2] == pytest.approx([0.92461872, 0.05306648], abs=1e-5)
    assert pca.components_[:2] == pytest.approx(np.array(axes), abs=1e-5)
    assert pca.set_params(n_components=0.95).fit(IRIS).n_components_ == 2
    assert pca.set_params(n_components="mle").fit(IRIS).n_components_ == 3


@pytest.mark.parametrize("solver", [name for name in SOLVERS if name != "gram_eigh"])
def test_li_hang(solver, backend):
    """Example 16.1 of Li Hang, Statistical Learning Methods, 2nd edition; good to 0.01."""
    correlation = [
        [1, 0.44, 0.29, 0.33],
        [0.44, 1, 0.35, 0.32],
        [0.29, 0.35, 1, 0.6],
        [0.33, 0.32, 0.6, 1],
    ]
    pca = PCA(2, svd_solver=solver, backend=backend).fit_covariance(correlation)
    axes = [[0.46, 0.476, 0.523, 0.537], [0.574, 0.486, -0.476, -0.456]]
    assert pca.explained_variance_ == pytest.approx([2.17, 0.87], abs=0.01)
    assert pca.explained_variance_ratio_ == pytest.approx([0.543, 0.218], abs=0.01)
    assert pca.components_ == pytest.approx(np.array(axes), abs=0.01)
    assert pca.components_[0] * np.sqrt(pca.explained_variance_[0]) == pytest.approx(
        [0.678, 0.701, 0.77, 0.791], abs=0.01
    )
