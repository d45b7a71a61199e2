"""Wide data that is stored by columns: one pass for the Gram matrix, and one for the axes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastpca import PCA, open_data
from fastpca.backends.numba_backend import NumbaBackend
from fastpca.blocks import unconverted
from fastpca.planning import fixed_point, planner
from fastpca.sources.files.dataset import Dataset
from fastpca_kernels.cpu.simd import HAS_AVX2

from ..contract import SOLVERS, assert_contract, assert_scores, decaying, gaussian, sparse_counts

X = decaying(24, 300)
GAPPY = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


@pytest.fixture(autouse=True)
def small_blocks(tmp_path, monkeypatch):
    """No file is small enough to be loaded, and none may be read by rows."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planner, "BLOCK_BYTES", 0)
    monkeypatch.setattr(planner, "SLOW_READ", 1e-9)
    monkeypatch.setattr(planner, "REREAD_LOAD_SHARE", 0)
    monkeypatch.setattr(Dataset, "block_bytes", 10_000)
    monkeypatch.setattr(Dataset, "blocks", None)
    monkeypatch.setattr(Dataset, "whole", None)


def stored(x, **options):
    np.save("x.npy", np.ascontiguousarray(x.T))
    return open_data("x.npy", transpose=True, **options)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize("scale", [False, True])
def test_two_passes(backend, dtype, scale):
    x = decaying(24, 300, dtype)
    x[:, 40:160] = 7
    pca = PCA(3, scale=scale, backend=backend)
    scores = pca.fit_transform(stored(x))
    assert (pca.fit_report_.solver, pca.fit_report_.passes) == ("gram_eigh", 2)
    assert_contract(pca, x)
    assert_scores(pca, x, scores)


@pytest.mark.parametrize("solver", sorted(set(SOLVERS) - {"covariance_eigh"}))
def test_every_solver(backend, solver):
    assert_contract(PCA(2, svd_solver=solver, backend=backend).fit(stored(X)), X)


@pytest.mark.parametrize(
    "x",
    [
        gaussian(24, 0.1 ** np.minimum(np.arange(300), 11)),
        X * np.where(np.arange(300) < 200, 1e200, 1e199),
        X * 1e-200,
        (100 * X).astype("i8") + 2**60,
        (X + 1e4).astype("f4"),
    ],
    ids=["graded", "huge", "tiny", "long integers", "far from zero"],
)
def test_hard_values(x):
    assert_contract(PCA(10).fit(stored(x)), x)


@pytest.mark.parametrize(
    "settings",
    [{"center": False}, {"scale": "pareto"}, {"scale": np.linspace(1, 9, 150), "whiten": True}],
)
def test_chosen_columns_weights_and_gaps(backend, settings):
    columns = np.random.default_rng(0).permutation(300)[:150]
    weights = np.arange(24) % 4
    data = stored(GAPPY, columns=columns)
    pca = PCA(3, missing="mean", backend=backend, **settings).fit(data, sample_weight=weights)
    expected = PCA(3, missing="mean", **settings).fit(GAPPY[:, columns], sample_weight=weights)
    assert pca.fit_report_.passes == 2
    assert_allclose(pca.components_, expected.components_, atol=1e-9)
    assert_allclose(pca.model_.column_observed, expected.model_.column_observed)
    scores = pca.transform(data, out=np.empty((24, 3)))
    assert_allclose(scores, expected.transform(GAPPY[:, columns]), atol=1e-9)


def test_a_table():
    names = [f"g{index}" for index in range(300)]
    pd.DataFrame(X.T, names).add_prefix("s").to_csv("x.csv")
    pca = PCA(3).fit(open_data("x.csv", transpose=True))
    assert (list(pca.feature_names_in_), pca.fit_report_.passes) == (names, 2)
    assert_contract(pca, X)


def test_csc(backend, monkeypatch):
    x = sparse_counts(40, 2000).tocsc()
    sparse.save_npz("x.npz", x)
    monkeypatch.setattr(unconverted, "LARGE", 1)
    for data in open_data("x.npz"), x:
        pca = PCA(3, backend=backend, memory_limit="300kB")
        scores = pca.fit_transform(data)
        assert (pca.fit_report_.solver, pca.fit_report_.passes) == ("gram_eigh", 2)
        assert_contract(pca, x)
        assert_scores(pca, x, scores)


@pytest.mark.skipif(not HAS_AVX2, reason="fixed point needs AVX2")
def test_fixed_point_with_gaps(monkeypatch):
    dtypes = set()
    scatter = NumbaBackend.scatter
    monkeypatch.setattr(NumbaBackend, "scatter", lambda b, z: dtypes.add(z.dtype) or scatter(b, z))
    monkeypatch.setattr(fixed_point, "FEWEST_PRODUCTS", 0)
    monkeypatch.setattr(Dataset, "block_bytes", 200_000)
    x = np.random.default_rng(0).normal(size=(60, 4000)).astype("f4")
    x[::3, ::7] = np.nan
    pca = PCA(3, missing="mean", backend="numba").fit(stored(x))
    assert (pca.fit_report_.passes, dtypes) == (2, {np.int16})
    assert_contract(pca, np.where(np.isnan(x), np.nanmean(x, axis=0), x))


@pytest.mark.parametrize(
    "cell, scale, message",
    [(np.nan, False, "NaN"), (np.inf, False, "infinity"), (-9, "hwe", "-9")],
)
def test_a_bad_cell_is_placed(cell, scale, message):
    x = X.round() % 3
    pca = PCA(2, scale=scale).fit(x)
    x[5, 250] = cell
    for call in pca.transform, pca.fit:
        with pytest.raises(ValueError, match=f"x.npy contains {message} at row 5, column 250"):
            call(stored(x))


def test_the_memory_limit(monkeypatch):
    monkeypatch.setattr(Dataset, "block_bytes", 1 << 30)
    x = np.random.default_rng(0).normal(size=(400, 20_000))  # 64 MB
    x[::7, ::5] = np.nan
    data = stored(x)
    pca = PCA(2, missing="mean", memory_limit="32MB", backend="numpy")
    tracemalloc.start()
    pca.fit_transform(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 32e6
    assert pca.fit_report_.passes == 2
