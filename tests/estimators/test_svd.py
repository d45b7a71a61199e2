"""`svd` and `TruncatedSVD`, against a float64 SVD and scikit-learn."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning

from fastpca import PCA, TruncatedSVD, load, open_data, svd
from fastpca.backends import get_backend
from fastpca.blocks import on_device, to_host
from tests.contract import LIMITS, as_analysed, decaying, gaussian, result_dtype, sparse_counts

ATTRIBUTES = "components_", "singular_values_", "explained_variance_", "explained_variance_ratio_"


def assert_svd(x, result):
    z = as_analysed(x, center=False)
    size = abs(z).max() or 1
    z /= size
    tol, floor = LIMITS[result_dtype(x)]
    assert all(part.dtype == result_dtype(x) for part in result)
    u, s, vt = (part.astype(float) for part in result)
    s /= size
    exact = np.linalg.svd(z, compute_uv=False)[: len(s)]
    assert np.all(abs(s - exact) <= tol * exact + floor * exact[0])
    for basis in u.T, vt:
        np.testing.assert_allclose(basis @ basis.T, np.eye(len(s)), rtol=0, atol=floor)
    assert np.all(np.linalg.norm(z @ vt.T - u * s, axis=0) <= 2 * (tol * s + floor * s[0]))
    residuals = np.linalg.norm(u.T @ z - s[:, None] * vt, axis=1)
    assert np.all(s * residuals <= tol * s**2 + floor * s[0] ** 2)


MATRICES = {
    "tall": lambda dtype: decaying(701, 19, dtype),
    "wide": lambda dtype: decaying(23, 311, dtype),
    "sparse, tall": lambda dtype: sparse_counts(600, 40, dtype),
    "sparse, wide": lambda dtype: sparse_counts(40, 300, dtype),
}


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("solver", ["auto", "lanczos", "full"])
def test_svd(backend, solver, dtype, matrix):
    x = MATRICES[matrix](dtype)
    assert_svd(x, svd(x, 4, svd_solver=solver, backend=backend))


RANK_2 = gaussian(40, [3, 1, 0, 0, 0, 0])
HARD = {
    "zeros": np.zeros((6, 6)),
    "ones": np.ones((9, 6), "f4"),
    "identity": np.eye(6),
    "rank 2": RANK_2,
    "rank 2, wide": RANK_2.T,
    "rank 2, float32": RANK_2.astype("f4"),
    "rank 2, float16": RANK_2.astype("f2"),
    "repeated rows": np.tile(decaying(2, 6), (3, 1)),
    "empty columns": sp.csr_array(decaying(30, 6) * [1, 0, 1, 0, 0, 1]),
    "graded": gaussian(50, 100.0 ** -np.arange(6)),
    "graded columns": (decaying(50, 6) * 100.0 ** -np.arange(6)).astype("f4"),
    "large mean": decaying(50, 6) + 1e7,
    "huge": decaying(50, 6) * 1e200,
    "tiny": decaying(50, 6, "f4") * np.float32(1e-30),
    "bytes": decaying(50, 6, "u1"),
}


@pytest.mark.parametrize("name", HARD)
def test_vectors_are_orthonormal_beyond_the_rank(backend, name):
    assert_svd(HARD[name], svd(HARD[name], 6, backend=backend))


def test_svd_stays_on_the_device(backend):
    x = RANK_2.astype("f4")
    result = svd(get_backend(backend).xp.asarray(x), 4, backend=backend)
    assert all(on_device(part) == (backend == "cupy") for part in result)
    assert_svd(x, [to_host(part) for part in result])


def test_svd_of_a_tensor_is_tensors():
    torch = pytest.importorskip("torch")
    x = decaying(30, 6, "f4")
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        result = svd(torch.tensor(x, device=device, requires_grad=True), 3)
        assert all(part.device.type == device for part in result)
        assert_svd(x, [part.cpu().numpy() for part in result])


@pytest.mark.parametrize("kind", ["file", "dask", "batches"])
def test_data_in_blocks(kind, tmp_path):
    x = decaying(90, 6) + 50
    if kind == "file":
        np.save(tmp_path / "x.npy", x)
        data = open_data(tmp_path / "x.npy")
    elif kind == "dask":
        data = pytest.importorskip("dask.array").from_array(x, (25, 6))
    else:
        data = np.split(x, 3).__iter__
    assert_svd(x, svd(data, 3))
    assert_same_fit(TruncatedSVD(3).fit(data), TruncatedSVD(3).fit(x))


def assert_same_fit(ours, theirs, rtol=1e-6):
    np.testing.assert_allclose(ours.components_, theirs.components_, rtol=0, atol=10 * rtol)
    for name in ATTRIBUTES[1:]:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=rtol)


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scikit_learns_numbers(backend, dtype, matrix):
    x = MATRICES[matrix](dtype)
    tol, _ = LIMITS[x.dtype]
    ours = TruncatedSVD(4, backend=backend).fit(x)
    theirs = decomposition.TruncatedSVD(4, algorithm="arpack").fit(x.astype(float))
    assert_same_fit(ours, theirs, tol)
    assert all(getattr(ours, name).dtype == dtype for name in ATTRIBUTES)
    scores = theirs.transform(x)
    np.testing.assert_allclose(ours.transform(x), scores, atol=tol * abs(scores).max())
    rows = theirs.inverse_transform(scores)
    np.testing.assert_allclose(ours.inverse_transform(scores), rows, atol=tol * abs(rows).max())


@pytest.mark.parametrize(("dtype", "mean"), [("f4", 1e4), ("f8", 1e9)])
def test_variances_do_not_cancel_under_a_large_mean(backend, dtype, mean):
    x = (decaying(300, 8) + mean).astype(dtype)
    x[:, 3] = mean
    lsa = TruncatedSVD(3, backend=backend).fit(x)
    z = as_analysed(x)
    variances = (z @ lsa.components_.T).var(axis=0)
    np.testing.assert_allclose(lsa.explained_variance_, variances, rtol=1e-6)
    np.testing.assert_allclose(lsa.explained_variance_ratio_, variances / z.var(axis=0).sum(), 1e-6)


def test_tied_singular_values_are_in_order():
    values = TruncatedSVD(8).fit(np.linalg.qr(decaying(30, 8))[0]).singular_values_
    assert np.all(np.diff(values) <= 0)
    np.testing.assert_allclose(values, 1)


def test_save_load_pickle_and_truncate(tmp_path):
    x = sparse_counts(60, 12, "f4")
    lsa = TruncatedSVD(4, algorithm="arpack", n_iter=3).fit(x)
    lsa.save(tmp_path / "lsa.pca")
    load(tmp_path / "lsa.pca", scikit_learn=False).save(tmp_path / "again.pca")
    for copy in load(tmp_path / "again.pca"), pickle.loads(pickle.dumps(lsa)):
        assert type(copy) is TruncatedSVD
        assert copy.get_params() == lsa.get_params()
        assert np.array_equal(copy.transform(x), lsa.transform(x))
        for name in ATTRIBUTES:
            assert np.array_equal(getattr(copy, name), getattr(lsa, name))
        assert_same_fit(copy.truncate(2), TruncatedSVD(2).fit(x), rtol=1e-4)


def test_cut_attributes_are_saved(tmp_path):
    x = decaying(40, 6) + 5
    lsa = TruncatedSVD(4).fit(x)
    lsa.components_ = lsa.components_[:2]
    lsa.explained_variance_ = lsa.explained_variance_[:2]
    lsa.save(tmp_path / "lsa.pca")
    assert_same_fit(load(tmp_path / "lsa.pca"), TruncatedSVD(2).fit(x))


def test_it_has_no_covariance_model():
    for name in "score", "score_samples", "get_covariance", "get_precision", "fit_covariance":
        assert hasattr(PCA(), name) and not hasattr(TruncatedSVD(), name)


def test_too_few_iterations_warn():
    x = gaussian(200, np.ones(60))
    with pytest.warns(ConvergenceWarning):
        TruncatedSVD(algorithm="randomized", n_iter=1).fit(x)
    with pytest.warns(UserWarning, match="did not reach"):
        svd(x, 2, svd_solver="randomized", max_iter=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: svd(RANK_2, 0.5), "'k' parameter must be a positive integer"),
        (lambda: svd(RANK_2, 7), r"min\(n_samples, n_features\)=6"),
        (lambda: svd(iter([RANK_2]), 1), "function that returns the iterator"),
        (lambda: svd([[1, 2], [np.nan, 3]], 1), "NaN at row 1, column 0"),
        (lambda: TruncatedSVD(0.5).fit(RANK_2), "'n_components' parameter must be a positive"),
        (lambda: TruncatedSVD(algorithm="propack").fit(RANK_2), "'algorithm' parameter"),
        (lambda: TruncatedSVD(n_iter=-1).fit(RANK_2), "'n_iter' parameter"),
        (lambda: TruncatedSVD().fit(iter([RANK_2])), "function that returns the iterator"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
