"""Format version 3 added the alleles of a model that was fitted on a PLINK .bed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastpca import PCA
from tests.conftest import FIXTURES
from tests.model.test_migration import opened

CALLS = np.array([[0, 1, 2], [1, 1, 0], [2, np.nan, 1], [0, 2, 2], [1, 0, 0]])


@pytest.mark.parametrize("suffix", [".fastpca", ".pickle"])
def test_genotypes(suffix):
    pca = opened(FIXTURES / "version-3" / f"genotypes{suffix}")
    assert list(pca.model_.alleles) == ["A/G", "T/C", "G/GA"]
    expected = PCA(2, scale="hwe", missing="mean").fit(CALLS)
    assert_allclose(pca.components_, expected.components_, atol=1e-5)
    assert_allclose(pca.scale_, expected.scale_, rtol=1e-5)
