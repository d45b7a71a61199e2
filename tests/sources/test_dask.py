import os
import signal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from fastpca import PCA, IncrementalPCA
from tests.conftest import needs_gpu
from tests.contract import SOLVERS, assert_contract, assert_scores, decaying, sparse_counts

da = pytest.importorskip("dask.array")
X = decaying(2000, 14) + 1e4


def unknown_rows(x):
    lazy = da.from_array(np.vstack([x, 0 * x[:900]]), (300, 5))
    return lazy[lazy[:, 0] != 0]


ARRAYS = {
    "by rows": lambda: (da.from_array(X, (130, -1)), X),
    "by columns": lambda: (da.from_array(X.astype("f4"), (-1, 3)), X.astype("f4")),
    "unknown rows": lambda: (unknown_rows(X), X),
    "wide": lambda: (da.from_array(X.T[:, :400], (4, 150)), X.T[:, :400]),
    "sparse": lambda: (
        da.from_array(x := sparse_counts(900, 20).toarray(), (200, 8)).map_blocks(sp.csr_matrix),
        x,
    ),
}


@pytest.mark.parametrize("case", ARRAYS)
def test_arrays(backend, case):
    lazy, x = ARRAYS[case]()
    pca = PCA(3, backend=backend)
    scores = pca.fit_transform(lazy)
    assert isinstance(scores, da.Array)
    assert_contract(pca, x)
    assert_scores(pca, x, scores.compute())
    assert_scores(pca, x, pca.transform(lazy, out=np.empty((len(x), 3), x.dtype)))
    np.testing.assert_allclose(
        pca.inverse_transform(scores).compute(), pca.denoise(x), rtol=1e-5, atol=1e-9
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver(solver):
    assert_contract(PCA(2, svd_solver=solver).fit(da.from_array(X[:200], (100, -1))), X[:200])


def test_weights_gaps_and_increments():
    weights = np.arange(2000) % 3
    assert_contract(
        PCA(3).fit(unknown_rows(X), sample_weight=weights), np.repeat(X, weights, axis=0)
    )
    assert_contract(IncrementalPCA(3).fit(unknown_rows(X[:900])).partial_fit(X[900:]), X)
    gappy = np.where(np.arange(X.size).reshape(X.shape) % 37 == 1, np.nan, X)
    pca = PCA(2, missing="mean")
    np.testing.assert_allclose(
        pca.fit_transform(da.from_array(gappy, 500)).compute(), pca.fit_transform(gappy), atol=1e-8
    )


def test_transform_is_lazy_and_errors_name_the_row():
    bad = X.copy()
    bad[1234, 5] = np.nan
    scores = PCA(2).fit(X).transform(da.from_array(bad, 300))
    with pytest.raises(ValueError, match="row 1234, column 5"):
        scores.compute()


@needs_gpu
def test_cupy_chunks():
    import cupy

    if "is_double" in vars(cupy):
        pytest.skip("needs hardware")
    pca = PCA(3)
    scores = pca.fit_transform(da.from_array(X, (300, 5)).map_blocks(cupy.asarray)).compute()
    assert pca.fit_report_.backend == "cupy"
    assert_contract(pca, X)
    assert_scores(pca, X, scores.get())


def test_cluster_that_loses_a_worker(tmp_path):
    from distributed import Client, LocalCluster

    def die_once(chunk, block_id=None):
        if block_id[0] == 9 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        lazy = da.from_array(X, (100, -1))
        assert_contract(PCA(3, svd_solver="lanczos").fit(lazy), X)
        pca = PCA(3).fit(lazy.map_blocks(die_once, meta=X[:0]))
        assert (tmp_path / "died").exists()
        assert_contract(pca, X)
        assert_scores(pca, X, pca.transform(lazy).compute())


def frame_of(*parts):
    """Its declared dtypes are those of the first part."""
    dd = pytest.importorskip("dask.dataframe")
    return dd.from_map(parts.__getitem__, range(len(parts)), meta=parts[0][:0])


def test_a_frame_whose_first_part_is_integers():
    frame = pd.DataFrame(X - 1e4).add_prefix("c")
    parts = [frame[:500].round().astype(int), frame[:0], frame[500:]]
    x = pd.concat(parts).to_numpy()
    weights = np.arange(2000) % 3
    pca = PCA(3)
    assert_scores(pca, x, pca.fit_transform(frame_of(*parts)).compute())
    assert_contract(pca, x)
    assert_scores(pca, x, pca.transform(frame_of(*parts), out=np.empty((2000, 3))))
    assert_contract(pca.fit(frame_of(*parts), sample_weight=weights), x.repeat(weights, axis=0))


def test_parts_are_checked():
    frame = pd.DataFrame(X).add_prefix("c")
    for second, message in [
        (frame.iloc[:, ::-1], "column 'c13' where"),
        (frame.assign(c3=pd.Timedelta(1)), "column 'c3' is timedelta"),
    ]:
        with pytest.raises(ValueError, match=message):
            PCA(2).fit(frame_of(frame, second))
    with pytest.raises(ValueError, match="Chunk 0 of X has 1999 rows"):
        PCA(2).fit(da.from_array(X, -1).map_blocks(lambda chunk: chunk[1:]))


def test_an_array_whose_declared_dtype_is_wrong():
    lazy = da.from_array(X, (500, -1)).map_blocks(np.copy, meta=np.empty((0, 0), int))
    pca = PCA(3)
    assert_scores(pca, X, pca.fit_transform(lazy).compute())
    assert_contract(pca, X)


def test_masked_chunks_and_nullable_parts():
    counts = np.rint(10 * (X - 1e4))
    gappy = np.where(counts == 3, np.nan, counts)
    expected = PCA(2, missing="mean").fit_transform(gappy)
    nullable = pd.DataFrame(gappy).astype("Int16")
    for lazy in (
        da.ma.masked_equal(da.from_array(counts.astype("i2"), (500, 5)), 3),
        frame_of(nullable[:900], nullable[900:]),
    ):
        scores = PCA(2, missing="mean").fit_transform(lazy).compute()
        np.testing.assert_allclose(scores, expected, atol=1e-8)
