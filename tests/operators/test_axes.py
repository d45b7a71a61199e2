"""Axes of wide data, whose images are left as they are only if they are orthogonal."""

import numpy as np
import pytest
import scipy.sparse as sp

from fastpca import PCA
from fastpca.backends import Backend
from fastpca.operators import axes
from tests.contract import assert_contract, gaussian, sparse_counts

HOST = Backend(n_threads=2, memory_limit=None)
COUNT = 300
BASIS = np.linalg.qr(np.random.default_rng(0).normal(size=(2500, COUNT)))[0].T
COSINE = {"f4": 3e-6, "f8": 1e-12}
ROUNDING = {"f4": 1e-6, "f8": 1e-14}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("count", [10, COUNT])
@pytest.mark.parametrize("leak", [0, 3e-5, 0.1, 3])
def test_each_is_made_orthogonal_to_those_before(dtype, order, count, leak):
    images = BASIS[:count] / np.arange(1, count + 1)[:, None] ** 0.2
    images[-1] += leak * images[3]
    found = axes.orthonormalised(HOST, images.astype(dtype, order), COSINE[dtype]).astype(float)
    np.testing.assert_allclose(abs(found @ BASIS[:count].T), np.eye(count), atol=ROUNDING[dtype])


def test_a_small_cosine_with_a_large_value_is_removed():
    images = BASIS.copy()
    images[-1] += 1e-6 * images[0]
    images[0] *= 100
    found = axes.orthonormalised(HOST, images.astype("f4"), COSINE["f4"])
    assert abs(found[-1] @ BASIS[0]) < 1e-7


@pytest.mark.parametrize("count", [10, COUNT])
@pytest.mark.parametrize("outside", [1, 1e-4, 1e-9, 0])
def test_images_that_are_rounding_leave_the_others_as_they_are(monkeypatch, count, outside):
    if outside > 1e-5:
        monkeypatch.delattr(np.linalg, "qr")
    real = count - 3
    images = BASIS[:count].copy()
    mixtures = np.random.default_rng(0).normal(size=(3, real))
    images[real:] = 1e-16 * (mixtures @ BASIS[:real] + outside * BASIS[real:count])
    found = axes.orthonormalised(HOST, images, COSINE["f8"])
    np.testing.assert_allclose(found @ found.T, np.eye(count), rtol=0, atol=1e-12)
    np.testing.assert_allclose(abs(found[:real]), abs(BASIS[:real]), rtol=0, atol=1e-14)


def test_images_that_are_zero_get_a_direction():
    images = BASIS.astype("f4")
    images[-2:] = 0
    found = axes.orthonormalised(HOST, images, COSINE["f4"])
    np.testing.assert_allclose(found @ found.T, np.eye(COUNT), atol=1e-6)


@pytest.mark.parametrize("count", [80, None])
@pytest.mark.parametrize("decay", [0, 1, 2])
@pytest.mark.parametrize("unit", [1e-17, 1e17])
def test_many_float32_axes_meet_the_contract(backend, count, decay, unit):
    x = unit * (gaussian(120, np.arange(1.0, 901) ** -decay) + 0.1)
    x[:, 5] = unit
    x = x.astype("f4")
    weights = np.arange(120) % 3 + 1
    pca = PCA(count, svd_solver="gram_eigh", backend=backend).fit(x, sample_weight=weights)
    assert_contract(pca, x, weights)


@pytest.mark.parametrize("count", [5, None])
@pytest.mark.parametrize("center", [True, False])
def test_what_the_shift_leaves_of_the_mean_stays_out_of_the_axes(backend, count, center):
    x = sparse_counts(90, 700).toarray()
    x[1:, :3] += 20
    x[-10:] = x[:10]
    x = sp.csr_array(x)
    pca = PCA(count, svd_solver="gram_eigh", center=center, backend=backend).fit(x)
    assert_contract(pca, x)
    assert pca.components_.flags.c_contiguous
