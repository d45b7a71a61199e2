"""Poor shifts, and the verdicts "null" and "constant"."""

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastpca import PCA, IncrementalPCA, analysis
from tests.contract import assert_contract, assert_scores, gaussian, sparse_counts

BASE = gaussian(3000, [3, 2, 1, 0.5], seed=5)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_outlier_among_the_rows_that_the_shift_is_guessed_from(backend, dtype):
    x = gaussian(1_500_000, [2, 1.5, 1]).astype(dtype)
    x[0] = [4e9, -1e9, 2e9]
    assert_contract(PCA(backend=backend).fit(x), x)


@pytest.mark.parametrize("solver", ["auto", "lanczos", "full"])
@pytest.mark.parametrize("mean", [1e4, 1.7e12])
def test_a_sparse_column_far_from_zero_with_a_zero(backend, solver, mean):
    x = np.c_[sparse_counts(60_000, 6).toarray(), mean + np.tile(BASE[:, :2], (20, 1))]
    x[11, -2:] = 0
    pca = PCA(svd_solver=solver, backend=backend, memory_limit="20MB").fit(sp.csr_array(x))
    assert_contract(pca, x)
    assert_scores(pca, x, pca.transform(sp.csr_array(x)))


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("rows", [3, 3000])
def test_nanosecond_counters_keep_their_last_digits(backend, form, rows):
    small = np.rint(20 * BASE[:rows]).astype("i8")
    small[:, 3] = 0
    x = form(small + (1_800_000_000_000_000_123 - np.arange(4)))
    expected = PCA(2, scale=True).fit(small)
    pca = PCA(2, scale=True, backend=backend).fit(x)
    assert_allclose(pca.components_, expected.components_, atol=1e-9)
    assert_allclose(pca.transform(x), expected.transform(small), atol=1e-9)
    assert_allclose(analysis.spe(pca, x), analysis.spe(expected, small), atol=1e-9)


@pytest.mark.parametrize("size", [1e20, 1e100])
@pytest.mark.parametrize("solver", ["lanczos", "gram_eigh", "randomized"])
def test_a_huge_cell_that_the_sample_misses(backend, solver, size):
    x = gaussian(300, np.ones(200)).astype("f4" if size < 1e38 else "f8")
    x[7, 3] = size
    assert_contract(PCA(2, svd_solver=solver, backend=backend).fit(x), x)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("form", [np.array, sp.csr_array, lambda x: iter(np.split(x, 10))])
def test_a_sum_of_shares_is_constant_under_scaling(dtype, form):
    if dtype == "f2" and form is sp.csr_array:
        pytest.skip("SciPy has no sparse float16")
    shares = np.random.default_rng(0).dirichlet(np.ones(5), len(BASE)).astype(dtype)
    x = np.c_[BASE.astype(dtype), shares.sum(axis=1)]
    assert np.ptp(x[:, -1]) > 0
    pca = PCA(4, scale=True).fit(form(x))
    expected = PCA(4, scale=True).fit(x[:, :-1])
    assert pca.scale_[-1] == 1
    assert_allclose(pca.explained_variance_ratio_, expected.explained_variance_ratio_, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_step_in_rows_of_low_weight_is_not_constant(backend, dtype):
    x = np.c_[np.arange(3000) > 1000, BASE].astype(dtype)
    weights = 0.95 ** np.arange(3000)[::-1]
    pca = PCA(scale=True, backend=backend).fit(x, sample_weight=weights)
    assert_contract(pca, x, weights)


@pytest.mark.parametrize(
    "dtype, mean, spacing", [("f2", 600, 0.5), (ml_dtypes.bfloat16, 70, 0.5), ("f4", 3e4, 2**-9)]
)
def test_null_follows_the_real_spacing(dtype, mean, spacing):
    real = mean + spacing * gaussian(4000, [4, 2, 1.2])
    assert PCA().fit(real.astype(dtype)).fit_report_.rank == 3
    deficient = mean + spacing * gaussian(4000, [4, 2, 0])
    assert PCA().fit(deficient.astype(dtype)).fit_report_.rank == 2


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_the_rounding_of_wide_data_is_null(dtype):
    x = 50 + 400 * gaussian(12, np.pad([3, 2, 1], (0, 4997)))
    assert PCA().fit(x.astype(dtype)).fit_report_.rank == 3


@pytest.mark.parametrize("dtypes", [("f8", "f4"), ("f4", "f8"), ("f8", "f2"), ("f2", "f8")])
def test_null_whatever_the_order_of_dtypes(dtypes):
    x = 5 + gaussian(2000, [3, 2, 0, 0])
    batches = [half.astype(dtype) for half, dtype in zip(np.split(x, 2), dtypes, strict=True)]
    first, second = (IncrementalPCA().partial_fit(batch) for batch in batches)
    assert PCA().fit(lambda: batches).fit_report_.rank == 2
    assert PCA().fit(iter(batches)).fit_report_.rank == 2
    assert IncrementalPCA().merge(first).merge(second).fit_report_.rank == 2
    assert first.partial_fit(batches[1]).fit_report_.rank == 2


def test_null_in_a_frame_of_several_dtypes():
    frame = pd.DataFrame((5 + gaussian(500, [3, 2, 0])).astype("f4")).add_prefix("c")
    assert PCA().fit(frame.assign(count=np.arange(500) % 7)).fit_report_.rank == 3


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_likelihood_in_extreme_units(unit):
    expected = PCA(2).fit(BASE).score(BASE) - 4 * np.log(unit)
    assert PCA(2).fit(BASE * unit).score(BASE * unit) == pytest.approx(expected)
