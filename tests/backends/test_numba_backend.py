"""The transposed sparse primitives, which the backend puts together from several kernels."""

import numpy as np
import pytest

from fastpca.backends import get_backend
from fastpca_kernels.centred import Centred
from tests.contract import sparse_counts

ROWS = 37
COLUMNS = 400


@pytest.fixture(params=[1, 3], ids=["1 thread", "3 threads"])
def numba(request):
    return get_backend("numba", n_threads=request.param)


@pytest.fixture(params=["plain", "shifted, scaled and weighted"])
def matrix(request):
    """z, and the same written out."""
    rng = np.random.default_rng(0)
    x = sparse_counts(ROWS, COLUMNS).tolil()
    x[:, 5] = 100 + rng.random((ROWS, 1))  # only a full column may be shifted
    x = x.tocsr()
    if request.param == "plain":
        return Centred.plain(x, np.float64).T, x.toarray().T
    shift = np.zeros(COLUMNS)
    shift[5] = 100
    scale = rng.uniform(0.5, 2, COLUMNS)
    roots = np.sqrt(np.arange(ROWS) % 3)
    z = Centred(x, shift, scale=scale, roots=roots, dtype=np.float64)
    return z.T, ((x.toarray() - shift) * scale * roots[:, None]).T


def vectors(count):
    return np.random.default_rng(1).normal(size=(ROWS, count))


def assert_close(found, expected, tol=1e-13):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tol * abs(expected).max())


def test_scatter(numba, matrix):
    z, dense = matrix
    product, (sums, squares, drift) = numba.scatter(z)
    assert_close(product, dense.T @ dense)
    assert_close(sums, dense.sum(axis=0))
    assert_close(squares, (dense**2).sum(axis=0))
    assert not drift.any()


@pytest.mark.parametrize("count", [1, 19])
@pytest.mark.parametrize("dtype, tol", [(np.float64, 1e-13), (np.float32, 1e-7)])
def test_project(numba, matrix, count, dtype, tol):
    z, dense = matrix
    offset = np.arange(1.0, count + 1)
    scores = numba.project(z, vectors(count), offset, dtype)
    assert scores.dtype == dtype
    assert_close(scores, dense @ vectors(count) + offset, tol)


@pytest.mark.parametrize("count", [1, 19])
def test_times(numba, matrix, count):
    z, dense = matrix
    assert_close(numba.times(z, vectors(count)), dense.T @ (dense @ vectors(count)))
