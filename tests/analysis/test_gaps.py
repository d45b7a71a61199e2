"""Rows with gaps. Their false alarms are in test_rates.py."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastpca import PCA, Rows, analysis, load
from fastpca._utils.matrices import to_numpy
from fastpca.analysis.gaps import GapModel
from tests.analysis.test_rates import simulate, with_gaps
from tests.contract import decaying

ROW_TABLES = [analysis.hotelling_t2, analysis.spe, analysis.cos2, analysis.contributions]


def some_gaps(x, kind="30%"):
    return with_gaps(x, kind, np.random.default_rng(1))


@pytest.mark.parametrize("missing", ["mean", "em"])
@pytest.mark.parametrize("k", [2, 8])
def test_t2_is_the_mahalanobis_distance_of_the_cells_less_their_error(k, missing, backend):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(8, k))
    covariance = signal @ signal.T + np.eye(8)
    pca = PCA(k, missing=missing, backend=backend).fit_covariance(covariance, np.zeros(8))
    x = rng.normal(size=(20, 8))
    for row in x:
        row[rng.choice(8, 3, replace=False)] = np.nan
    expected = []
    for row in x:
        seen = ~np.isnan(row)
        distance = row[seen] @ np.linalg.solve(covariance[np.ix_(seen, seen)], row[seen])
        scores, _, rank, _ = np.linalg.lstsq(signal[seen], row[seen])
        distance -= np.sum((row[seen] - signal[seen] @ scores) ** 2)
        expected.append((np.sqrt(distance) + np.sqrt(k) - np.sqrt(rank)) ** 2)
    assert_allclose(analysis.hotelling_t2(pca, x), expected, rtol=1e-6)


@pytest.mark.parametrize("missing", ["mean", "em"])
def test_complete_rows_keep_their_values_and_one_gap_changes_little(missing, backend):
    x = simulate(300, 200, "moderate", np.random.default_rng(0))
    pca = PCA(3, missing=missing, backend=backend).fit(x[:200])
    gappy = x[200:].copy()
    gappy[::2, 7] = np.nan
    for table in ROW_TABLES:
        actual, complete = table(pca, gappy), table(pca, x[200:])
        assert_allclose(actual[1::2], complete[1::2], rtol=1e-9)
        assert_allclose(actual[::2], complete[::2], atol=0.05 * complete.max())


@pytest.mark.parametrize("missing", ["mean", "em"])
def test_gaps_do_not_shrink_a_row(missing):
    x = simulate(300, 200, "strong", np.random.default_rng(0))
    pca = PCA(3, missing=missing).fit(x)
    for table in analysis.hotelling_t2, analysis.cos2, analysis.contributions:
        assert_allclose(table(pca, some_gaps(x)).sum(axis=0), table(pca, x).sum(axis=0), rtol=0.01)


def test_regression_is_least_squares_on_the_cells_present(backend):
    x = some_gaps(decaying(50, 12))
    pca = PCA(3, scale=True, missing="mean", backend=backend).fit(x)

    def scores(rows):
        parts = [slab.regression(pca.model_).scores for _, slab in rows.slabs(pca.model_)]
        return rows.xp.concatenate(parts)

    for row, actual in zip((x - pca.mean_) / pca.scale_, pca.map_rows(scores, x, 3), strict=True):
        seen = ~np.isnan(row)
        assert_allclose(actual, np.linalg.lstsq(pca.components_.T[seen], row[seen])[0], atol=1e-6)


def test_regression_absorbs_each_cells_noise_by_its_leverage(backend):
    x = some_gaps(decaying(50, 12))
    pca = PCA(3, missing="mean", backend=backend).fit(x)
    noise = np.arange(12.0) ** 2

    def absorbed(rows):
        fits = [slab.regression(pca.model_, noise=noise) for _, slab in rows.slabs(pca.model_)]
        return rows.xp.concatenate([fit.absorbed for fit in fits])[:, None]

    for seen, actual in zip(~np.isnan(x), pca.map_rows(absorbed, x, 1), strict=True):
        axes = pca.components_.T[seen]
        assert_allclose(actual, np.diag(axes @ np.linalg.pinv(axes)) @ noise[seen], rtol=1e-6)


@pytest.mark.parametrize("k", [8, None])
def test_collinear_columns_need_only_a_solve_the_size_of_the_gaps(k, backend, monkeypatch):
    x = decaying(200, 8)
    x = np.c_[x, x[:, 0] + x[:, 1], 2 * x[:, 2], np.full(200, 7.0)]
    pca = PCA(k, missing="mean", backend=backend).fit(x)
    faulty = some_gaps(x + np.random.default_rng(0).normal(size=x.shape) * 0.01)
    with monkeypatch.context() as patch:
        patch.setattr(GapModel, "null_axes", None)
        by_regression = analysis.t2_and_spe(pca, faulty)
    monkeypatch.delattr(Rows, "regression")
    t2, spe = analysis.t2_and_spe(pca, faulty)
    assert_allclose(t2, by_regression.t2, rtol=1e-3)
    assert_allclose(spe, by_regression.spe, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("missing", ["mean", "em"])
def test_limits_with_gaps_of_frames_iterators_and_rows_in_any_order(missing, recwarn):
    x = some_gaps(simulate(40, 30, "weak", np.random.default_rng(0)))
    limits = analysis.control_limits(PCA(2, missing=missing).fit(x), x)
    frame = pd.DataFrame(x).add_prefix("x")
    pca = PCA(2, missing=missing).fit(frame)
    for given in frame[::-1], iter([frame[:7], frame[7:]]):
        assert_allclose(analysis.control_limits(pca, given), limits, rtol=1e-6)
    assert not recwarn


def test_limits_of_allele_counts_with_gaps():
    x = some_gaps(np.random.default_rng(0).binomial(2, 0.3, (200, 20)))
    pca = PCA(2, scale="hwe", missing="mean").fit(x)
    divided = PCA(2, missing="mean").fit(x / pca.scale_)
    expected = analysis.control_limits(divided, x / pca.scale_)
    assert_allclose(analysis.control_limits(pca, x), expected, rtol=0.02)


def test_a_reference_that_lacks_a_column_still_sets_limits():
    x = simulate(400, 15, "strong", np.random.default_rng(0)) + 1000
    pca = PCA(3, missing="mean").fit(x[:200])
    limits = analysis.control_limits(pca, some_gaps(x[200:], "whole columns"))
    assert_allclose(limits, analysis.control_limits(pca, x[200:]), rtol=0.15)


def test_a_fault_shows_through_gaps():
    x = simulate(400, 30, "strong", np.random.default_rng(0))
    pca = PCA(3, missing="mean").fit(x)
    faulty = some_gaps(x)
    faulty[:, 0] = x[:, 0] + 15
    assert np.all(analysis.spe(pca, faulty) > analysis.control_limits(pca, x).spe)


@pytest.mark.parametrize(("missing", "rtol"), [("mean", 1e-9), ("em", 0.03)])
def test_contributions_of_fitted_rows_with_gaps_sum_to_100(missing, rtol):
    x = some_gaps(simulate(1000, 12, "moderate", np.random.default_rng(0)))
    pca = PCA(3, missing=missing).fit(x)
    assert_allclose(analysis.contributions(pca, x).sum(axis=0), 100, rtol=rtol)


@pytest.mark.parametrize("missing", ["mean", "em"])
@pytest.mark.parametrize("k", [1, 3, 4, None])
def test_rows_with_too_few_cells_are_ordinary(k, missing):
    x = np.c_[decaying(100, 4), np.full(100, 7.0)]
    pca = PCA(k, missing=missing).fit(some_gaps(x))
    few = np.full((3, 5), np.nan)
    few[1, 4] = 7
    few[2, 0] = pca.mean_[0]
    limits = analysis.control_limits(pca, some_gaps(x))
    t2, spe = analysis.t2_and_spe(pca, few)
    assert np.all(t2 < limits.t2) and np.all(spe <= limits.spe + 1e-12)
    assert_allclose(analysis.cos2(pca, few), 0, atol=1e-12)


def test_a_saved_model_judges_gaps_alike(tmp_path):
    x = some_gaps(decaying(100, 6), "by column")
    pca = PCA(2, missing="mean").fit(x)
    assert_allclose(pca.model_.column_observed, np.mean(~np.isnan(x), axis=0))
    pca.save(tmp_path / "model.pca")
    assert analysis.control_limits(load(tmp_path / "model.pca"), x) == analysis.control_limits(
        pca, x
    )


def test_a_model_of_data_that_never_varies():
    pca = PCA(2, missing="mean").fit(some_gaps(np.ones((10, 3))))
    assert_allclose(list(analysis.t2_and_spe(pca, [[3, np.nan, 1]])), [[0], [4]])
    assert not analysis.cos2(pca, [[3, np.nan, 1]]).any()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_shares_ignore_units(unit):
    x = some_gaps(decaying(100, 6))
    plain, extreme = (PCA(2, missing="mean").fit(rows) for rows in (x, x * unit))
    for table in analysis.cos2, analysis.hotelling_t2:
        assert_allclose(table(extreme, x * unit), table(plain, x), atol=1e-9)


@pytest.mark.parametrize("form", ["float32", "sparse", "batches", "dask"])
def test_every_kind_of_input_agrees(form, backend):
    x = decaying(700, 8)
    x[300:] = some_gaps(x[300:])
    given = {
        "float32": lambda: x.astype("f4"),
        "sparse": lambda: sp.csr_array(x),
        "batches": lambda: lambda: iter(np.array_split(x, [1, 120])),
        "dask": lambda: pytest.importorskip("dask.array").from_array(x, chunks=(250, 8)),
    }[form]()
    pca = PCA(3, missing="mean", backend=backend).fit(x)
    for table in ROW_TABLES:
        assert_allclose(to_numpy(table(pca, given)), table(pca, x), rtol=1e-4, atol=1e-5)
    assert_allclose(analysis.control_limits(pca, given), analysis.control_limits(pca, x), 1e-4)
    results = [
        analysis.parallel_analysis(rows, missing="mean", n_draws=5, backend=backend)
        for rows in (given, x)
    ]
    assert_allclose(results[0].thresholds, results[1].thresholds, rtol=1e-4)


def test_gaps_keep_to_the_memory_limit():
    x = some_gaps(decaying(10_000, 200))
    pca = PCA(10, missing="mean", backend="numpy", memory_limit="8MB").fit(x)
    tracemalloc.start()
    analysis.t2_and_spe(pca, x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8e6 < x.nbytes


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("kind", ["30%", "by column", "by row", "in a block"])
@pytest.mark.parametrize("shape", [(600, 20), (80, 100)])
def test_parallel_analysis_finds_the_rank_through_gaps(shape, kind, scale):
    x = some_gaps(simulate(*shape, "moderate", np.random.default_rng(0)), kind)
    assert analysis.parallel_analysis(x, scale=scale, missing="em", n_draws=20).n_components == 3


def test_parallel_analysis_gives_the_variances_of_the_filled_rows():
    x = some_gaps(decaying(100, 6))
    filled = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    result = analysis.parallel_analysis(x, missing="mean")
    assert_allclose(result.variances, analysis.parallel_analysis(filled).variances)
    assert_array_equal(result.thresholds, analysis.parallel_analysis(x, missing="em").thresholds)
