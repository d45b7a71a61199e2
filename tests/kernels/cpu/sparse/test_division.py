import numpy as np
import pytest
import scipy.sparse as sp

from fastpca_kernels.cpu.sparse import division

pytestmark = pytest.mark.usefixtures("small_tasks")


def test_rows_are_split_by_their_entries():
    x = sp.csr_array(np.vstack([np.ones((2, 4)), np.eye(4), np.eye(4)]))
    assert division.split_rows(x, 2) == [(0, 2), (2, 10)]


def test_threads_share_a_large_output_by_bands():
    plan = division.plan_scatter(sp.csr_array(np.ones((10, 1000))), n_threads=2)
    assert plan.groups == 1
    assert plan.bands == [(start, start + 125) for start in range(0, 1000, 125)]


def test_threads_have_their_own_outputs_where_rows_are_short():
    plan = division.plan_scatter(sp.eye_array(1000, format="csr"), n_threads=2)
    assert plan == division.ScatterPlan(groups=2, slabs=[(0, 500), (500, 1000)], bands=[(0, 1000)])
