"""The ladder's lowest rung, on data that is unkind to it."""

import numpy as np
import pytest

from fastpca import PCA, open_data
from fastpca.backends import get_backend
from fastpca.planning import Settings, fixed_point, planner
from fastpca.solvers import COVARIANCE_EIGH, LANCZOS
from fastpca.sources import InMemory
from fastpca_kernels.cpu import dense
from fastpca_kernels.cpu.simd import HAS_AVX2
from tests.contract import assert_contract, gaussian

pytestmark = pytest.mark.skipif(not HAS_AVX2, reason="int16 products need AVX2")


def mixed(n=12_000, d=64, seed=0):
    axes, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(d, d)))
    return (gaussian(n, np.arange(1, d + 1) ** -0.5, seed=seed) @ axes).astype("f4")


def replaced(x, index, values):
    x[index] = values
    return x


UNKIND = {
    "heavy tails": lambda x, rng: x * rng.standard_t(2, x.shape),
    "a lone outlier": lambda x, rng: replaced(x, (77, 5), 3e3),
    "an outlying row": lambda x, rng: replaced(x, 77, 1e4 * x[77]),
    "nearly constant columns": lambda x, rng: replaced(x, np.s_[:, ::3], 5 + 1e-4 * x[:, ::3]),
    "duplicated columns": lambda x, rng: x[:, rng.integers(0, 12, x.shape[1])],
    "duplicated rows": lambda x, rng: x[np.arange(len(x)) % 256],
    "two values": lambda x, rng: 0.37 * (x > x.mean()),
    "one-hot rows": lambda x, rng: np.eye(x.shape[1])[rng.zipf(1.3, len(x)) % x.shape[1]],
    "sorted rows": lambda x, rng: x[np.argsort(x[:, 0])],
    "tiny values": lambda x, rng: 1e-25 * x,
    "a huge value": lambda x, rng: replaced(x, (77, 5), 3e18),
}


@pytest.fixture
def product_dtypes(monkeypatch):
    """Of each matrix that is written out. Small jobs are let onto the rung."""
    dtypes = []
    scatter = dense.scatter

    def recorded(z, n_threads):
        dtypes.append(z.dtype)
        return scatter(z, n_threads)

    monkeypatch.setattr(dense, "scatter", recorded)
    monkeypatch.setattr(fixed_point, "FEWEST_PRODUCTS", 0)
    return dtypes


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"n_components": 0.7}])
@pytest.mark.parametrize("wide", [False, True])
def test_ordinary_data_needs_one_product(product_dtypes, options, wide):
    x = mixed().T if wide else mixed()
    pca = PCA(**{"n_components": 8} | options, backend="numba").fit(x)
    assert product_dtypes == [np.int16]
    assert_contract(pca, x)


def test_a_direct_method_that_takes_over_from_lanczos_uses_it(product_dtypes, monkeypatch):
    def out_of_time(job, backend, settings, rungs):
        return planner.Plan(LANCZOS, rungs, fallback=COVARIANCE_EIGH, time_budget=0)

    monkeypatch.setattr(planner, "_choose", out_of_time)
    x = mixed()
    pca = PCA(8, backend="numba").fit(x)
    assert product_dtypes == [np.int16]
    assert_contract(pca, x)


@pytest.mark.parametrize("options", [{"tol": 1e-5}, {"n_components": 60}])
def test_a_plan_counts_on_it_only_where_it_will_be_used(product_dtypes, options):
    source = InMemory.of(mixed())
    backend = get_backend("numba")
    settings = Settings(**{"n_components": 8} | options)
    plain = planner.plan(source, backend, settings)
    assert planner.plan(source, backend, settings, fixed_point=True).seconds < plain.seconds
    assert fixed_point.plan_with_forecast(source, backend, settings) == plain


@pytest.mark.parametrize("kind", UNKIND)
@pytest.mark.parametrize("wide", [False, True])
def test_the_contract_holds_even_if_the_forecast_is_wrong(product_dtypes, monkeypatch, kind, wide):
    monkeypatch.setattr(fixed_point, "_is_promising", lambda *_: True)
    x = UNKIND[kind](mixed(), np.random.default_rng(1)).astype("f4")
    x = x.T if wide else x
    pca = PCA(14, backend="numba").fit(x)
    assert product_dtypes[0] == np.int16
    assert_contract(pca, x)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (mixed()[:, :6] @ mixed(6), {"n_components": 8}),  # beyond the rank
        (mixed(), {"n_components": None}),
        (mixed(), {"n_components": 0.999}),
        (mixed(), {"n_components": 8, "tol": 1e-5}),
        (mixed().astype("f8"), {"n_components": 8}),
        (gaussian(300, np.ones(200)).astype("f4"), {"n_components": 40}),  # too few rows
    ],
)
def test_no_pass_is_spent_where_it_would_be_refused(product_dtypes, x, options):
    assert_contract(PCA(**options, backend="numba").fit(x), x)
    assert np.int16 not in product_dtypes


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinit")])
@pytest.mark.parametrize("row", [0, 77])
def test_values_that_are_not_finite_are_named(product_dtypes, value, word, row):
    with pytest.raises(ValueError, match=word):
        PCA(8, backend="numba").fit(replaced(mixed(), (row, 5), value))


def test_weights_gaps_and_files_reach_the_rung(product_dtypes, tmp_path):
    rng = np.random.default_rng(0)
    x = mixed()
    options = {"backend": "numba", "svd_solver": "covariance_eigh"}
    weights = rng.integers(0, 3, len(x))
    assert_contract(PCA(4, **options).fit(x, sample_weight=weights), x.repeat(weights, axis=0))
    np.save(tmp_path / "x.npy", x)
    assert_contract(PCA(4, **options).fit(open_data(tmp_path / "x.npy")), x)
    x[rng.random(x.shape) < 0.1] = np.nan
    filled = np.where(np.isnan(x), np.nanmean(x, axis=0, dtype="f8").astype("f4"), x)
    assert_contract(PCA(4, missing="mean", **options).fit(x), filled)
    assert product_dtypes == [np.int16] * 3


@pytest.mark.parametrize(("k", "dtype"), [(4, np.int16), (40, np.float64)])
def test_float64_data_reaches_the_rung_for_a_few_axes(product_dtypes, k, dtype):
    x = mixed(d=192).astype("f8")
    assert_contract(PCA(k, backend="numba", svd_solver="covariance_eigh").fit(x), x)
    assert product_dtypes == [dtype]
