import numpy as np
import pytest

from fastpca_kernels.cpu import stacked

pytestmark = pytest.mark.usefixtures("check_guards")


@pytest.mark.parametrize("shape", [(3, 2, 1), (4, 30, 3), (2, 300, 17), (2, 515, 67)], ids=str)
@pytest.mark.parametrize(
    ("dtype", "tol", "view"),
    [("f4", 1e-5, ...), ("f8", 1e-13, ...), ("f8", 1e-13, np.s_[::-1, ::-1])],
    ids=["float32", "float64", "reversed"],
)
def test_scatter(dtype, tol, view, shape):
    x = np.random.default_rng(0).normal(1000, 1, shape).astype("f4")[view]
    means, scatters, squares = stacked.scatter(x, dtype)
    z = x - x.mean(axis=1, keepdims=True, dtype=float)
    np.testing.assert_allclose(means, x.mean(axis=1, dtype=float), rtol=1e-14)
    np.testing.assert_allclose(scatters, z.swapaxes(1, 2) @ z, rtol=0, atol=tol * shape[1])
    np.testing.assert_allclose(squares, (z * z).sum(axis=1), rtol=tol)


@pytest.mark.parametrize("size", [1, 2, 3, 17, 48])
def test_eigh(size):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(11, size + 2, size)) * np.logspace(-45, 45, 11)[:, None, None]
    z[4, 1:] = 0
    matrices = z.swapaxes(1, 2) @ z
    matrices[2] = 0
    matrices[5] = np.eye(size)
    count = min(size, 5)
    values, vectors = stacked.eigh(matrices, count)
    exact = np.linalg.eigvalsh(matrices)[:, ::-1][:, :count]
    residuals = abs(vectors @ matrices - values[:, :, None] * vectors).max(axis=2)
    assert np.all(np.maximum(abs(values - exact), residuals) <= 1e-14 * exact[:, :1])
    assert abs(vectors @ vectors.swapaxes(1, 2) - np.eye(count)).max() < 1e-13
