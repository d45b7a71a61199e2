"""The variables behind an alarm."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastpca import PCA, analysis
from fastpca._utils.matrices import to_numpy
from tests.analysis.test_gaps import some_gaps
from tests.analysis.test_rates import simulate
from tests.contract import decaying

PAIRS = [
    (analysis.spe_contributions, analysis.spe),
    (analysis.t2_contributions, analysis.hotelling_t2),
]


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}, {"scale": "pareto"}])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, np.float32])
def test_contributions_match_their_definitions(form, options, backend):
    x = decaying(200, 12)
    pca = PCA(3, backend=backend, **options).fit(x)
    z = (x - pca.mean_) / (1 if pca.scale_ is None else pca.scale_)
    axes = pca.components_
    scores = z @ axes.T
    definitions = (z - scores @ axes) ** 2, z * (scores / pca.explained_variance_ @ axes)
    for (table, _), expected in zip(PAIRS, definitions, strict=True):
        actual = table(pca, form(x))
        assert actual.dtype == form(x).dtype
        tolerance = 1e-4 if form is np.float32 else 1e-10
        assert_allclose(actual, expected, rtol=0, atol=tolerance * expected.max())


@pytest.mark.parametrize("missing", ["mean", "em"])
@pytest.mark.parametrize("k", [2, None])
def test_rows_sum_to_their_statistic_and_gaps_have_no_part(k, missing, backend):
    x = decaying(120, 6)
    x = np.c_[x, x[:, 0] + x[:, 1], np.full(120, 7.0)]
    fitted = x if k is None else some_gaps(x)
    pca = PCA(k, scale=True, whiten=True, missing=missing, backend=backend).fit(fitted)
    new = some_gaps(x + np.random.default_rng(0).normal(size=x.shape) / 10)
    new[0] = np.nan
    new[1, 1:] = np.nan
    for table, statistic in PAIRS:
        parts = table(pca, new)
        assert_allclose(parts.sum(axis=1), statistic(pca, new), rtol=1e-8, atol=1e-14)
        has_cells = ~np.isnan(new).all(axis=1, keepdims=True)
        assert not parts[np.isnan(new) & has_cells].any()


def test_a_faulty_sensor_leads_with_or_without_gaps():
    x = simulate(400, 30, "strong", np.random.default_rng(0))
    pca = PCA(3, missing="mean").fit(x)
    for faulty in x.copy(), some_gaps(x):
        faulty[:, 4] = x[:, 4] + 15
        assert np.all(analysis.spe_contributions(pca, faulty).argmax(axis=1) == 4)


@pytest.mark.parametrize("names", [list("abcd"), [1100.0, 1102.0, 1104.0, 1106.0]])
def test_frames_keep_their_labels(names):
    x = pd.DataFrame(decaying(30, 4), np.arange(30) + 100, names)
    for table, _ in PAIRS:
        parts = table(PCA(2).fit(x), x)
        assert parts.index.equals(x.index) and parts.columns.equals(x.columns)


@pytest.mark.parametrize("library", ["torch", "dask.array"])
def test_tables_come_back_in_their_kind(library):
    x = decaying(50, 5)
    given = pytest.importorskip(library).asarray(x)
    pca = PCA(2).fit(x)
    for table, _ in PAIRS:
        assert type(table(pca, given)) is type(given)
        assert_allclose(to_numpy(table(pca, given)), table(pca, x))


def test_only_the_result_is_as_large_as_the_data():
    x = decaying(5000, 200)
    pca = PCA(5, missing="mean", backend="numpy", memory_limit="4MB").fit(x)
    tracemalloc.start()
    analysis.t2_contributions(pca, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes + 4e6


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN at row 3"), (np.inf, "row 3")])
def test_a_value_that_is_not_finite_is_named(value, message):
    x = decaying(30, 4)
    pca = PCA(2).fit(x)
    x[3, 1] = value
    for table, _ in PAIRS:
        with pytest.raises(ValueError, match=message):
            table(pca, x)


def test_threads_give_the_same_tables():
    x = decaying(11_000, 100)
    x[::50, 3] = np.nan
    one, two = (PCA(2, missing="mean", backend="numpy").fit(x[:200]) for _ in range(2))
    one.n_threads = 1
    two.n_threads = 2
    for table in analysis.spe_contributions, analysis.hotelling_t2, PCA.project:
        assert_allclose(table(two, x), table(one, x), rtol=1e-9, atol=1e-12)
    x[-1, 7] = np.inf
    for table in analysis.spe_contributions, analysis.t2_contributions, PCA.project:
        with pytest.raises(ValueError, match="infinity at row 10999, column 7"):
            table(two, x)


@pytest.mark.parametrize("unit", [1, 1e-15])
@pytest.mark.parametrize("scale", [False, True])
def test_float32_rows_sum_to_their_statistic_far_from_0_and_near_the_span(scale, unit):
    x = (decaying(900, 30) + 1000) * unit
    pca = PCA(3, scale=scale).fit(x.astype("f4"))
    x[:10] = pca.denoise(x[:10])
    for rows in x[10:].astype("f4"), x.astype("f4"):
        for table, statistic in PAIRS:
            sums = table(pca, rows).sum(axis=1, dtype=float)
            assert_allclose(sums, statistic(pca, rows.astype(float)), rtol=1e-4, atol=1e-40)
