import numpy as np
import pytest

from fastpca_kernels.cpu.buffers import SCRATCH_BYTES
from fastpca_kernels.cpu.dense import division

THREADS = [1, 2, 64]


@pytest.mark.parametrize("n_threads", THREADS)
@pytest.mark.parametrize("shape", [(10**6, 16), (10**5, 800), (300, 800), (10**4, 3000)])
def test_blocks_cover_the_triangle_once_within_the_scratch_memory(shape, n_threads):
    n, d = shape
    plan = division.plan_scatter(n, d, n_threads, product=True)
    covered = np.zeros((d, d), np.int8)
    for left, right in plan.blocks:
        covered[slice(*left), slice(*right)] += 1
    assert np.array_equal(np.triu(covered), np.triu(np.ones_like(covered)))
    assert plan.groups == 1 or plan.groups * 8 * plan.side**2 <= SCRATCH_BYTES
    assert plan.groups * len(plan.blocks) >= plan.workers


@pytest.mark.parametrize("workers", THREADS)
def test_rows_are_covered_once_and_in_order(workers):
    n = 100_003
    row_products = 10**8
    rounds = list(division.row_groups(n, row_products, workers, groups=workers))
    assert len(rounds) > 1
    assert all(len(spans) <= workers for spans in rounds)
    in_rounds = [span for spans in rounds for span in spans]
    for spans in in_rounds, division.row_tasks(n, row_products, workers):
        assert np.array_equal(np.concatenate([np.arange(*span) for span in spans]), np.arange(n))
