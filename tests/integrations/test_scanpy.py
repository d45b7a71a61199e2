"""Against what scanpy.pp.scale and scanpy.pp.pca compute, written out in float64."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastpca import PCA, IncrementalPCA, TruncatedSVD, integrations, svd
from tests.contract import sparse_counts

anndata = pytest.importorskip("anndata", exc_type=ImportError)  # as under the double of CuPy
pca = integrations.scanpy.pca

COUNTS = sparse_counts(400, 40).toarray()
COUNTS[:, 1] = 0
COUNTS[5:, 2] += 20  # a gene whose zeros are clipped upwards
X = np.log1p(COUNTS).astype("f4")
MASK = np.arange(40) % 4 != 3
FORMS = {"dense": np.array, "csr": sp.csr_matrix, "csc": sp.csc_array}


def cells(x):
    adata = anndata.AnnData(x)
    adata.var_names = [f"gene{number}" for number in range(adata.n_vars)]
    adata.var["highly_variable"] = MASK
    return adata


def backed(adata, folder, mode="r"):
    adata.write_h5ad(folder / "cells.h5ad")
    return anndata.read_h5ad(folder / "cells.h5ad", backed=mode)


def assert_as_scanpy(adata, x=X, mask=MASK, zero_center=True, scale=False, max_value=None):
    z = x[:, mask].astype(float)
    if scale:
        z = (z - z.mean(axis=0) if zero_center else z) / np.where(z.any(0), z.std(0, ddof=1), 1)
    if max_value:
        z = z.clip(-max_value if zero_center else None, max_value)
    z = z - z.mean(axis=0) if zero_center else z
    axes = np.linalg.svd(z, full_matrices=False).Vh[:3]
    axes *= np.sign(np.sum(axes * adata.varm["PCs"][mask].T, axis=1))[:, None]
    scores = z @ axes.T
    assert adata.obsm["X_pca"].dtype == "f4"
    assert_allclose(adata.obsm["X_pca"], scores, atol=1e-4)
    assert_allclose(adata.varm["PCs"][mask], axes.T, atol=1e-5)
    assert not adata.varm["PCs"][~mask].any()
    found = adata.uns["pca"]
    assert_allclose(found["variance"], scores.var(axis=0, ddof=int(zero_center)), rtol=1e-4)
    assert_allclose(found["variance_ratio"], scores.var(axis=0) / z.var(axis=0).sum(), rtol=1e-4)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "steps",
    [
        {},
        {"scale": True},
        {"scale": True, "max_value": 3},
        {"zero_center": False},
        {"zero_center": False, "scale": True, "max_value": 3},
    ],
    ids=str,
)
def test_in_memory_in_batches_and_backed(form, steps, tmp_path):
    adata = cells(FORMS[form](X))
    runs = [(adata, None), (adata.copy(), "200kB"), (backed(adata, tmp_path), None)]
    for given, limit in runs:
        assert pca(given, 3, memory_limit=limit, **steps) is None
        assert_as_scanpy(given, **steps)
    assert_array_equal(sp.csr_array(adata.X).toarray(), X)


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
def test_dask(form):
    lazy = pytest.importorskip("dask.array").from_array(X, chunks=(150, -1)).map_blocks(form)
    adata = cells(lazy)
    pca(adata, 3, scale=True, max_value=3)
    assert_as_scanpy(adata, scale=True, max_value=3)


def test_clipping_keeps_the_data_sparse():
    x = sp.random_array((20_000, 500), density=0.005, format="csr", dtype="f4", rng=0)
    adata = anndata.AnnData(x)
    tracemalloc.start()
    pca(adata, 2, scale=True, max_value=10, backend="numpy")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * 20_000 * 500 / 2


def test_layers_masks_keys_and_copies(tmp_path):
    adata = cells(sp.csr_matrix(X))
    adata.layers["counts"] = sp.csr_matrix(COUNTS.astype(int))
    copy = pca(adata, 3, layer="counts", mask_var=None, scale=True, max_value=2.5, copy=True)
    assert_as_scanpy(copy, COUNTS, np.ones(40, bool), scale=True, max_value=2.5)
    assert not adata.obsm and copy.uns["pca"]["params"]["layer"] == "counts"
    pca(adata, 3, mask_var=~MASK)
    assert_as_scanpy(adata, mask=~MASK)
    pca(adata, key_added="all")
    assert adata.obsm["all"].shape == (400, 29) and adata.varm["all"].shape == (40, 29)
    params = {"zero_center": True, "use_highly_variable": True, "mask_var": "highly_variable"}
    assert backed(adata, tmp_path).uns["all"]["params"] == params


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_a_writable_file_whose_genes_share_a_name(tmp_path):
    adata = cells(sp.csr_matrix(X))
    adata.var_names = ["gene"] * 40
    adata = backed(adata, tmp_path, "r+")
    pca(adata, 3)
    assert_as_scanpy(adata)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask_var": "marker"}, "'marker' is not a column of adata.var"),
        ({"mask_var": np.arange(40)}, "True or False for each of 40 genes"),
        ({"mask_var": MASK[1:]}, "True or False for each of 40 genes"),
        ({"max_value": 10}, "needs scale=True"),
        ({"n_comps": 31}, "n_components=31"),
        ({"memory_limit": "much"}, "'memory_limit' parameter"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ValueError, match=message):
        pca(cells(X), **options)


@pytest.mark.parametrize("form", FORMS)
def test_fit_and_project_take_an_anndata(form, tmp_path):
    adata = cells(FORMS[form](X))
    expected = PCA(3).fit(X)
    genes = np.random.default_rng(0).permutation(40)[:30]
    axes = expected.components_.T[genes].astype(float)
    scores = np.linalg.lstsq(axes, (X - expected.mean_)[:, genes].T)[0].T
    for given in adata, backed(adata, tmp_path):
        fitted = PCA(3).fit(given)
        assert list(fitted.feature_names_in_) == list(adata.var_names)
        assert_allclose(fitted.transform(given), expected.transform(X), atol=1e-4)
        assert_allclose(IncrementalPCA(3).fit(given).components_, expected.components_, atol=1e-4)
        assert_allclose(TruncatedSVD(3).fit(given).components_, svd(X, 3).Vt, atol=1e-4)
        assert_allclose(svd(given, 3).U, svd(X, 3).U, atol=1e-4)
        assert_allclose(fitted.project(adata[:, genes]), scores, atol=1e-4)
        for part in adata[:, genes], adata[:, genes[:10]]:
            few = PCA(3).fit(part)
            assert_allclose(few.project(given), few.transform(part), atol=1e-4)
    with pytest.raises(ValueError, match="has no X"):
        PCA().fit(anndata.AnnData(shape=(3, 2)))
