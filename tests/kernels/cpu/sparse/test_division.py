import numpy as np
import pytest
import scipy.sparse as sp

from fastpca_kernels.cpu.sparse import division

pytestmark = pytest.mark.usefixtures("small_tasks")


def test_rows_are_split_by_their_entries():
    x = sp.csr_array(np.vstack([np.ones((2, 4)), np.eye(4), np.eye(4)]))
    assert division.split_rows(x, 2) == [(0, 2), (2, 10)]


def unranked(x):
    return division.Ranking(np.arange(x.shape[1]), popular=0, other_entries=x.nnz)


def test_only_columns_with_many_entries_are_made_dense():
    shares = np.where(np.arange(640) % 10 == 3, 0.9, 0.005)
    x = sp.csr_array(np.random.default_rng(0).random((1000, 640)) < shares)
    ranking = division.rank_columns(x)
    assert sorted(ranking.columns[: ranking.popular]) == list(range(3, 640, 10))
    assert division.rank_columns(x[:, shares < 0.5]).popular == 0


def test_threads_share_a_large_output_by_bands():
    x = sp.csr_array(np.ones((10, 1000)))
    plan = division.plan_scatter(x, unranked(x), n_threads=2)
    assert plan.groups == 1
    assert plan.bands == [(start, start + 125) for start in range(0, 1000, 125)]


def test_threads_have_their_own_outputs_where_rows_are_short():
    x = sp.eye_array(1000, format="csr")
    plan = division.plan_scatter(x, unranked(x), n_threads=2)
    assert plan == division.ScatterPlan(groups=2, slabs=[(0, 500), (500, 1000)], bands=[(0, 1000)])
