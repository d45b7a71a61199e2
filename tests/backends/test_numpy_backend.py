"""The NumPy backend's routes for sparse data, against the dense lines that they stand for."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastpca.backends import HOST
from fastpca_kernels.centred import Centred


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("scale", [1.0, 0.5])
@pytest.mark.parametrize("density", [0.01, 0.3])
def test_sparse_products_are_those_of_the_dense_matrix(density, scale, transposed):
    x = sp.random(2500, 130, density=density, format="csr", random_state=0)
    z = Centred.plain(x, np.float64)._replace(scale=np.full(130, scale), transposed=transposed)
    dense = scale * (x.T if transposed else x).toarray()
    v = np.random.default_rng(0).random((dense.shape[1], 3))

    matrix, (sums, squares, _) = HOST.scatter(z)

    assert_allclose(matrix, dense.T @ dense, rtol=1e-13)
    assert_allclose([sums, squares], [dense.sum(axis=0), (dense**2).sum(axis=0)], rtol=1e-13)
    assert_allclose(HOST.moments(z), [sums, squares], rtol=1e-13)
    assert_allclose(HOST.times(z, v), dense.T @ (dense @ v), rtol=1e-13)
