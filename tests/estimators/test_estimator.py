"""What the estimator adds to scikit-learn's, and what it refuses."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning

from fastpca import PCA
from tests.conftest import HAS_GPU
from tests.contract import assert_contract, decaying, sparse_counts

pl = pytest.importorskip("polars")
X = decaying(60, 5)
NAMES = list("abcde")


def spoiled(value, dtype="f8"):
    x = X.astype(dtype)
    x[41, 1] = x[17, 3] = value
    return x


def malformed(form, field, index, value):
    x = sparse_counts(60, 5).asformat(form)
    getattr(x, field)[index] = value
    return x


BAD_DATA = {
    "nan": (spoiled(np.nan), "NaN at row 17, column 3"),
    "float16 infinity": (spoiled(-np.inf, "f2"), "infinity at row 17, column 3"),
    "sparse nan": (sp.csc_array(spoiled(np.nan)), "NaN at row 17, column 3"),
    "masked": (np.ma.masked_equal(spoiled(-9999), -9999), "masked cell at row 17, column 3"),
    "none": (spoiled(None, object).tolist(), "NaN at row 17, column 3"),
    "nullable": (
        pd.DataFrame(spoiled(np.nan), columns=NAMES).convert_dtypes(),
        r"row 17, column 3 \('d'\)",
    ),
    "polars null": (
        pl.DataFrame(spoiled(np.nan), NAMES).fill_nan(None),
        r"row 17, column 3 \('d'\)",
    ),
    "complex": (X + 1j, "Complex data"),
    "text": (spoiled("1.5", object), "text, '1.5', at row 17, column 3"),
    "text column": (
        pd.DataFrame(X, columns=NAMES).assign(c="x"),
        r"text, 'x', at row 0, column 2 \('c'\)",
    ),
    "dates": (pd.DataFrame(X, columns=NAMES).assign(c=pd.Timestamp(0)), "column 'c' is datetime"),
    "polars dates": (
        pl.DataFrame(X, NAMES).with_columns(c=pl.date(2020, 1, 1)),
        "column 'c' is Date",
    ),
    "container": (SimpleNamespace(shape=X.shape, X=X), "SimpleNamespace, not an array"),
    "one dimension": (X[0], "must be 2-D"),
    "no rows": (X[:0], "0 sample"),
    "index too large": (malformed("csr", "indices", 3, 5), "malformed"),
    "negative index": (malformed("csc", "indices", 3, -1), "malformed"),
    "falling pointer": (malformed("csr", "indptr", 3, 10**6), "malformed"),
    "row too large": (malformed("coo", "row", 3, 60), "malformed"),
}


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("case", BAD_DATA)
def test_bad_data_is_named_and_changes_nothing(backend, case):
    data, message = BAD_DATA[case]
    pca = PCA(2, backend=backend).fit(X)
    before = dict(vars(pca))
    for method in pca.fit, pca.transform, pca.score:
        with pytest.raises(ValueError, match=message):
            method(data)
    assert vars(pca).keys() == before.keys()
    assert all(vars(pca)[name] is value for name, value in before.items())


@pytest.mark.parametrize(
    "name, value",
    [
        ("n_components", -1),
        ("n_components", 1.0),
        ("n_components", True),
        ("n_components", 6),
        ("n_components", "all"),
        ("whiten", "no"),
        ("ddof", 60),
        ("svd_solver", "eig"),
        ("backend", "gpu"),
        ("tol", np.nan),
        ("max_iter", 0),
        ("n_threads", 0),
        ("memory_limit", "lots"),
        ("random_state", -1),
        ("iterated_power", -1),
    ],
)
def test_impossible_parameter(name, value):
    with pytest.raises(ValueError, match=name):
        PCA(**{name: value}).fit(X)


def test_wrong_shapes():
    pca = PCA(2).fit(X)
    with pytest.raises(ValueError, match="at least 2 rows"):
        pca.fit(X[:1])
    with pytest.raises(ValueError, match=r"4 features.*expecting 5"):
        pca.transform(X[:, 1:])
    with pytest.raises(ValueError, match=r"5 columns.*2 components"):
        pca.inverse_transform(X)


def test_too_large_a_request_is_refused():
    with pytest.raises(MemoryError, match=r"needs about [\d,]+ MB.*fewer components"):
        PCA().fit(sp.eye_array(400_000, format="csr"))


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_missing_backend_says_how_to_install_it():
    with pytest.raises(ImportError, match=r"backend='cupy' is not available: .*pip install"):
        PCA(backend="cupy").fit(X)


@pytest.mark.parametrize(
    "data",
    [
        X.tolist(),
        pd.DataFrame(X),
        pd.DataFrame(X).convert_dtypes(),
        pd.DataFrame(X, dtype=object),
        pl.DataFrame(X),
        np.ma.array(X),
    ],
)
def test_containers(data):
    np.testing.assert_allclose(PCA(2).fit_transform(data), PCA(2).fit_transform(X), atol=1e-12)


@pytest.mark.parametrize("solver", ["lanczos", "randomized", "power", "gradient"])
def test_a_named_solver_that_falls_short_warns(solver):
    with pytest.warns(ConvergenceWarning, match=solver):
        pca = PCA(3, svd_solver=solver, max_iter=2).fit(decaying(400, 300))
    assert not pca.fit_report_.converged
    assert pca.fit_report_.residuals.max() > 1e-6


def test_an_integer_iterated_power_is_obeyed():
    x = decaying(400, 300)
    with pytest.warns(ConvergenceWarning):
        few = PCA(3, svd_solver="randomized", iterated_power=1).fit(x)
    many = PCA(3, svd_solver="randomized", iterated_power=40).fit(x)
    assert many.fit_report_.passes - few.fit_report_.passes == 39


def test_auto_leaves_a_method_that_converges_slowly():
    x = np.random.default_rng(0).standard_normal((9000, 2400), "f4")
    report = PCA(12, n_threads=2, backend="numba").fit(x).fit_report_
    assert report.converged and report.solver == "covariance_eigh"
    assert "lanczos was converging slowly" in report.notes[-1]


@pytest.mark.parametrize("solver", ["auto", "lanczos", "power"])
def test_tol_zero_reaches_the_floor(backend, solver):
    x = decaying(300, 30)
    pca = PCA(5, tol=0, svd_solver=solver, backend=backend).fit(x)
    expected = np.linalg.svd(x - x.mean(axis=0), compute_uv=False)
    assert abs(pca.singular_values_ - expected[:5]).max() <= 1e-13 * expected[0]


@pytest.mark.parametrize("scale", [False, True])
def test_whitening_changes_only_the_scores(backend, scale):
    plain, white = (
        PCA(2, whiten=whiten, scale=scale, backend=backend).fit(X) for whiten in (False, True)
    )
    np.testing.assert_allclose(white.inverse_transform(white.transform(X)), plain.denoise(X))
    np.testing.assert_allclose(
        white.get_covariance() @ plain.get_precision(), np.eye(5), atol=1e-12
    )
    np.testing.assert_allclose(
        white.score_samples(X), multivariate_normal(plain.mean_, plain.get_covariance()).logpdf(X)
    )


def test_flipping_an_axis_by_hand_flips_its_scores():
    pca = PCA(2)
    scores = pca.fit_transform(X)
    pca.components_[0] *= -1
    pca.components_ = -pca.components_
    np.testing.assert_allclose(pca.transform(X), scores * [1, -1])


class TestFitCovariance:
    @pytest.mark.parametrize("k", [2, 0.9, "mle", None])
    @pytest.mark.parametrize(
        "scale, matrix, given",
        [
            (False, np.cov(X.T), None),
            (True, np.cov(X.T), None),
            (True, np.corrcoef(X.T), X.std(axis=0, ddof=1)),
        ],
    )
    def test_equals_a_fit(self, k, scale, matrix, given):
        pca = PCA(k, scale=scale).fit_covariance(matrix, X.mean(axis=0), given, len(X))
        assert_contract(pca, X)
        np.testing.assert_allclose(
            pca.transform(X), PCA(k, scale=scale).fit_transform(X), atol=1e-10
        )
        assert pca.score(X) == pytest.approx(PCA(k, scale=scale).fit(X).score(X))

    def test_finds_the_rank(self):
        assert PCA().fit_covariance(np.cov(X[:3].T)).fit_report_.rank == 2

    def test_raises_for_what_was_not_given(self):
        with pytest.raises(ValueError, match="mean"):
            PCA().fit_covariance(np.eye(5)).transform(X)
        with pytest.raises(ValueError, match="n_samples"):
            PCA("mle").fit_covariance(np.eye(5))

    @pytest.mark.parametrize(
        "matrix, message",
        [(X, "square"), ([[1, 0], [0.5, 1]], "symmetric"), ([[1, 2], [2, 1]], "semi-definite")],
    )
    def test_refuses_what_is_no_covariance(self, matrix, message):
        with pytest.raises(ValueError, match=message):
            PCA().fit_covariance(matrix)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_cpu_tensors(dtype):
    torch = pytest.importorskip("torch")
    x, pca = torch.tensor(X).to(getattr(torch, dtype)).requires_grad_(), PCA(2)
    scores, stored = pca.fit_transform(x), x.detach().double().numpy()
    assert_contract(pca, stored.astype("f4"))
    torch.testing.assert_close(scores, torch.tensor(PCA(2).fit_transform(stored)).float())
