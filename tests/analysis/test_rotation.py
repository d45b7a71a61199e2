"""`rotate`. The varimax criterion itself is checked in test_analysis.py."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA, analysis
from tests.analysis.test_analysis import HARMAN
from tests.contract import decaying

METHODS = ["varimax", "promax"]


def test_promax_matches_r():
    """R 4.6.1's promax, after varimax(eps = 1e-15), of the first two loadings of Harman23.cor."""
    expected = [
        [0.90969, 0.95845, 0.95475, 0.91666, 0.0481, -0.01611, -0.09605, 0.08295],
        [0.05804, -0.01927, -0.05091, 0.02521, 0.89978, 0.86659, 0.88476, 0.75056],
    ]
    rotated = analysis.rotate(PCA(4).fit_covariance(HARMAN), "promax", n_components=2)
    assert_allclose(rotated.loadings.T, expected, rtol=0, atol=1e-5)
    assert_allclose(rotated.correlations[0, 1], 0.4385474, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}])
@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("method", METHODS)
def test_rotated_scores_and_loadings_describe_the_same_rows(method, k, options, backend):
    x = decaying(200, 12)
    pca = PCA(6, backend=backend, **options).fit(x)
    rotated = analysis.rotate(pca, method, k)
    scores = rotated.transform(x)
    assert_allclose(rotated.loadings, analysis.loadings(pca)[:, :k] @ rotated.rotation, atol=1e-12)
    rows = scores @ rotated.loadings.T * (pca.scale_ if options else 1) + pca.mean_
    assert_allclose(rows, pca.truncate(k).denoise(x), atol=1e-9)
    assert_allclose(scores.T @ scores / 199, rotated.correlations, atol=1e-9)
    assert_allclose(rotated.correlations.diagonal(), 1)
    assert_allclose(rotated.variances.sum(), pca.explained_variance_[:k].sum())
    assert np.all(np.diff(rotated.variances) <= 0)


def test_the_default_is_varimax_of_every_component():
    pca = PCA(4).fit(decaying(100, 9))
    rotated = analysis.rotate(pca)
    assert_allclose(rotated.loadings, analysis.varimax(pca))
    assert_allclose(rotated.correlations, np.eye(4), atol=1e-12)
    assert_allclose(rotated.variances, np.sum(rotated.loadings**2, axis=0))


@pytest.mark.parametrize("method", METHODS)
def test_null_components_and_large_units(method):
    x = decaying(50, 3)
    x = np.c_[x, x[:, 0] + x[:, 1], np.full(50, 7.0)]
    rotated = analysis.rotate(PCA().fit(x), method)
    assert not rotated.loadings[:, 3:].any() and not rotated.transform(x)[:, 3:].any()
    large = analysis.rotate(PCA().fit(x * 1e200), method)
    assert_allclose(large.rotation, rotated.rotation, atol=1e-6)


def test_a_rotation_is_labelled_and_outlives_its_fit():
    x = pd.DataFrame(decaying(30, 4), np.arange(30) + 100, list("abcd"))
    pca = PCA(2).fit(x)
    rotated = analysis.rotate(pca, "promax")
    scores = rotated.transform(x)
    assert list(rotated.loadings.index) == list("abcd") and scores.index.equals(x.index)
    assert list(rotated.loadings) == list(scores) == ["RC1", "RC2"]
    pca.components_[0] *= -1
    pca.fit(x**2)
    assert pickle.loads(pickle.dumps(rotated)).transform(x).equals(scores)


def test_bad_input():
    pca = PCA(2).fit(decaying(30, 4))
    with pytest.raises(ValueError, match="'varimax' or 'promax'"):
        analysis.rotate(pca, "oblimin")
    for count in 0, 3, 1.5:
        with pytest.raises(ValueError, match="from 1 to the 2"):
            analysis.rotate(pca, n_components=count)
