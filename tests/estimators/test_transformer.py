"""`project`, `affine`, `truncate`, and gradients."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastpca import PCA, IncrementalPCA, TruncatedSVD, analysis, load, open_data
from fastpca._utils.matrices import to_numpy
from tests.contract import decaying

X = decaying(300, 12)
NAMES = list("abcdefghijkl")
GAPPY = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
GAPPY[:50] = X[:50]
SOME = [9, 2, 4, 0, 11, 7, 5, 1]
OPTIONS = [{}, {"scale": True, "whiten": True}, {"scale": "pareto", "center": False}]


def least_squares(pca, x, columns=slice(None)):
    model = pca.model_
    axes = model.components.T[columns].astype(float)
    z = (x - model.mean[columns]) * model.multiplier[columns]
    seen = ~np.isnan(z)
    scores = [np.linalg.lstsq(axes[has], row[has])[0] for row, has in zip(z, seen, strict=True)]
    return np.array(scores) / (model.deviations if pca.whiten else 1)


def named(pca):
    pca.feature_names_in_ = np.array(NAMES, object)
    return pca


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_project_is_least_squares(options, form, backend):
    pca = PCA(3, backend=backend, **options).fit(X)
    assert_array_equal(pca.project(form(X)), pca.transform(form(X)))
    assert_allclose(pca.project(form(GAPPY)), least_squares(pca, GAPPY), atol=1e-9)
    row = GAPPY[np.isnan(GAPPY).any(axis=1)][:1]
    assert_allclose(pca.project(form(row)), least_squares(pca, row), atol=1e-9)


def test_project_stays_on_the_device(backend):
    if backend != "cupy":
        pytest.skip("no device")
    import cupy

    pca = PCA(3, whiten=True).fit(X)
    scores = pca.project(cupy.asarray(GAPPY.astype("f4")))
    assert isinstance(scores, cupy.ndarray) and scores.dtype == "f4"
    assert_allclose(to_numpy(scores), least_squares(pca, GAPPY), atol=1e-5)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("x", [X, GAPPY], ids=["complete", "gappy"])
@pytest.mark.parametrize("extra", [np.inf, 1e30])
def test_project_matches_columns_by_name(pd, options, x, extra, backend):
    pca = PCA(2, backend=backend, **options).fit(pd.DataFrame(X, columns=NAMES))
    query = pd.DataFrame(x, columns=NAMES).iloc[:, SOME].copy()
    query.insert(2, "extra", extra)
    query.insert(0, "text", "Ada")
    query["date"] = pd.Timestamp(2020, 1, 1)
    assert_allclose(pca.project(query), least_squares(pca, x[:, SOME], SOME), atol=1e-8)
    assert "text" in query


def test_project_matches_another_letter_case_where_that_leaves_no_doubt(pd):
    pca = named(PCA(2).fit(X))
    frame = pd.DataFrame(X, columns=NAMES)
    query = frame.rename(columns={"a": "A", "c": "C"}).assign(B=1.0, text="Ada")
    padded = sp.csr_matrix(np.hstack([X, np.ones((300, 20))]))
    genes = pd.DataFrame(index=[*query.columns[:12], *(f"gene{i}" for i in range(20))])
    tables = [
        query,
        pytest.importorskip("polars").from_pandas(query),
        pytest.importorskip("pyarrow").table(query),
        pytest.importorskip("anndata").AnnData(padded, var=genes),
    ]
    for table in tables:
        assert_allclose(pca.project(table), pca.project(frame), atol=1e-12)
    pca = PCA(2).fit(frame.rename(columns={"a": "ph"}))
    doubtful = frame.rename(columns={"a": "pH"}).assign(PH=1.0)
    assert_allclose(pca.project(doubtful), pca.project(frame.drop(columns="a")), atol=1e-12)


def test_results_that_cannot_fit_are_refused_at_once():
    pca = PCA(1).fit(sp.eye_array(3, 1_000_000, format="csr"))
    rows = sp.eye_array(1_000_000, format="csr")
    for call in [
        pca.get_covariance,
        pca.get_precision,
        lambda: pca.denoise(rows),
        lambda: pca.inverse_transform(np.ones((1_000_000, 1))),
        lambda: analysis.spe_contributions(pca, rows),
    ]:
        with pytest.raises(
            MemoryError, match="1,000,000 x 1,000,000 values, needs about 8,000,000 MB"
        ):
            call()


def test_project_takes_every_kind_of_table(pd, tmp_path):
    pca = named(PCA(2).fit(X))
    query = pd.DataFrame(GAPPY, columns=NAMES).iloc[:, SOME].assign(extra=X[:, 3], text="Ada")
    query.to_parquet(tmp_path / "query.parquet")
    tables = [
        pytest.importorskip("polars").from_pandas(query),
        pytest.importorskip("pyarrow").table(query),
        pytest.importorskip("dask.dataframe").from_pandas(query, npartitions=2),
        open_data(tmp_path / "query.parquet"),
    ]
    expected = least_squares(pca, GAPPY[:, SOME], SOME)
    for table in tables:
        assert_allclose(to_numpy(pca.project(table)), expected, atol=1e-8)
    out = np.empty((300, 2))
    assert pca.project(query, out=out) is out
    assert_allclose(out, expected, atol=1e-8)


def test_project_matches_numeric_headings_but_not_positions(pd):
    spectra = pd.DataFrame(X, columns=np.arange(12.0) + 5)
    pca = PCA(3).fit(spectra)
    assert_allclose(pca.project(spectra.iloc[:, SOME]), least_squares(pca, X[:, SOME], SOME))
    assert_array_equal(pca.project(pd.DataFrame(X)), pca.transform(X))
    for plain in pd.DataFrame(X), pd.DataFrame(X).rename(columns=str):
        scores = PCA(3).fit(plain).project(plain.iloc[:, SOME])
        assert_allclose(scores, least_squares(pca, X[:, SOME], SOME))
    assert_allclose(PCA(3).fit(pd.DataFrame(X)).project(spectra), pca.transform(X))


def test_project_copies_no_data(pd):
    x = np.tile(X, (2000, 1))
    query = pd.DataFrame(x, columns=[*NAMES[1:], "extra"], copy=False)
    query["text"] = pd.Categorical(["Ada"] * len(x))
    pca = named(PCA(1, backend="numpy", memory_limit="20MB").fit(X))
    tracemalloc.start()
    pca.project(query)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 3


def test_project_says_what_is_wrong(pd):
    frame = pd.DataFrame(X, columns=NAMES)
    pca = PCA(3).fit(frame)
    sparse_row = frame.copy()
    sparse_row.iloc[70, 2:] = np.nan
    infinite = pd.DataFrame(GAPPY, columns=NAMES, copy=True)
    infinite.iloc[200, 3] = np.inf
    for query, message in [
        (frame.add_prefix("_"), r"no column in common.*\['_a', '_b'.*\['a', 'b'"),
        (frame[["b", "a"]], "2 of the fit's 12 columns, which are too few to determine 3 scores"),
        (sparse_row, "Row 70 of X, counting from 0, has 2 cells, which are too few"),
        (frame * np.nan, "Row 0 of X, counting from 0, has 0 cells"),
        (frame[["a", "b", "c", "a"]], "named 'a', so they cannot be matched"),
        (sparse_row[70:71], "Row 0 of X, counting from 0, has 2 cells, which are too few"),
        (infinite[200:201], "infinity at row 0, column 3"),
        (infinite, "infinity at row 200, column 3"),
        (X[:, :5], "X has 5 features, but PCA is expecting 12"),
    ]:
        with pytest.raises(ValueError, match=message):
            pca.project(query)


@pytest.mark.parametrize("options", OPTIONS)
def test_affine(options):
    x = np.column_stack([X, X[:, 0]])  # which adds a null component
    pca = PCA(**options).fit(x)
    W, b = pca.affine()
    assert_allclose(x @ W + b, pca.transform(x), atol=1e-12)
    W[:] = 0
    pca.components_ *= -1
    pca.mean_ += 1
    W, b = pca.affine()
    assert_allclose(x @ W + b, pca.transform(x), atol=1e-12)


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
@pytest.mark.parametrize(
    ("x", "weights"),
    [
        (X, None),
        (X * 1e160, None),
        (X[:8], None),
        (X[:8], [0.1, 0.9, 0.3, 0, 0.2, 0.5, 0.5, 2]),
        (X[:, :4] @ X[:4], None),
    ],
    ids=["tall", "huge", "wide", "weighted", "low rank"],
)
@pytest.mark.parametrize("fitted", [5, None])
def test_truncate_equals_a_fit(kind, x, weights, fitted):
    whole = kind(fitted, whiten=True).fit(x, sample_weight=weights)
    for k in 0, 2, 4, 5:
        few = whole.truncate(k)
        expected = kind(k, whiten=True).fit(x, sample_weight=weights)
        assert type(few) is kind and few.get_params() == expected.get_params()
        assert few.n_components_ == k and few.fit_report_.rank == expected.fit_report_.rank
        assert_allclose(few.model_.noise_deviation, expected.model_.noise_deviation, rtol=1e-9)
        assert_allclose(
            few.explained_variance_ratio_, expected.explained_variance_ratio_, atol=1e-12
        )
        assert_allclose(few.transform(x), expected.transform(x), atol=1e-9)
    assert whole.n_components == fitted and len(whole.components_) >= 5


def test_a_truncated_svd_has_them_too():
    svd = TruncatedSVD(5).fit(X).truncate(2)
    expected = TruncatedSVD(2).fit(X)
    assert_allclose(svd.singular_values_, expected.singular_values_)
    assert_allclose(svd.explained_variance_, expected.explained_variance_)
    W, b = svd.affine()
    assert_allclose(X @ W + b, expected.transform(X))
    assert_allclose(svd.project(GAPPY), least_squares(expected, GAPPY))


def test_a_truncated_estimator_is_its_own(tmp_path):
    whole = named(IncrementalPCA(5).partial_fit(X[:100]))
    few = whole.truncate(2)
    few.save(tmp_path / "few.pca")
    for copy in few, load(tmp_path / "few.pca"), pickle.loads(pickle.dumps(few)):
        assert list(copy.feature_names_in_) == NAMES and copy.noise_variance_ == few.noise_variance_
    few.components_[:] = 0
    assert whole.components_[0].any()
    del few.feature_names_in_
    assert_allclose(few.partial_fit(X[100:]).components_, PCA(2).fit(X).components_)
    assert whole.n_samples_seen_ == 100
    for bad in 6, -1, 0.5, None:
        with pytest.raises(ValueError, match="from 0 to the 5 that were fitted"):
            whole.truncate(bad)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("options", OPTIONS)
def test_gradients(torch, options):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    pca = PCA(3, **options).fit(X)
    x = torch.tensor(X[:2], device=device, requires_grad=True)
    assert torch.equal(pca.transform(x), pca.transform(x.detach()))
    assert torch.autograd.gradcheck(pca.transform, x)
    assert torch.autograd.gradcheck(pca.denoise, x)
    assert torch.autograd.gradcheck(lambda x: pca.inverse_transform(pca.transform(x).mul_(2)), x)
    assert torch.autograd.gradgradcheck(lambda x: pca.transform(x) ** 2, x)
    with torch.no_grad():
        assert not pca.transform(x).requires_grad


def test_gradients_of_half_floats_and_gaps(torch):
    pca = PCA(1, missing="mean").fit(GAPPY)
    x = torch.tensor(GAPPY, dtype=torch.bfloat16, requires_grad=True)
    pca.transform(x).sum().backward()
    assert_allclose(x.grad.float(), np.where(np.isnan(GAPPY), 0, pca.components_), rtol=1e-2)
    assert pca.transform(torch.tensor(GAPPY).to_sparse().requires_grad_()).requires_grad
    with pytest.raises(ValueError, match="no gradient for rows with gaps"):
        pca.set_params(missing="em").transform(x)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("rows", [8, 300])
def test_csc_gives_the_scores_of_its_rows(rows, options, backend):
    x = sp.csc_array(np.where(abs(X) > 0.3, X, 0)[:rows])
    pca = PCA(3, backend=backend, **options).fit(X)
    assert_allclose(pca.transform(x), least_squares(pca, x.toarray()), atol=1e-12)
    assert_array_equal(pca.fit_transform(x), pca.transform(x))


def test_csc_with_gaps_or_a_far_mean():
    with pytest.raises(ValueError, match="NaN at row 50"):
        PCA(2).fit(X).transform(sp.csc_array(GAPPY))
    filling = PCA(2, missing="mean").fit(GAPPY)
    assert_allclose(filling.transform(sp.csc_array(GAPPY)), filling.transform(GAPPY), atol=1e-12)
    far = PCA(2).fit(X + 1e9)
    assert_allclose(far.transform(sp.csc_array(X + 1e9)), far.transform(X + 1e9), atol=1e-12)
