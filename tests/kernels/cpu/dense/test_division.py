import numpy as np
import pytest

from fastpca_kernels.cpu.buffers import SCRATCH_BYTES
from fastpca_kernels.cpu.dense import division

THREADS = [1, 2, 64]


@pytest.mark.parametrize("workers", THREADS)
@pytest.mark.parametrize("d", [16, 800, 3000])
def test_blocks_cover_the_triangle_once(d, workers):
    covered = np.zeros((d, d), np.int8)
    for top, bottom, left, right in division.output_blocks(d, 16, workers):
        covered[top:bottom, left:right] += 1
    assert np.array_equal(np.triu(covered), np.triu(np.ones_like(covered)))


@pytest.mark.parametrize("workers", THREADS)
@pytest.mark.parametrize("d", [16, 800, 3000])
def test_scratch_memory_does_not_grow_with_the_threads(d, workers):
    slab_bytes = 1024 * d
    assert 2 * division.slabs_per_round(slab_bytes, 1, workers) * slab_bytes <= SCRATCH_BYTES
    assert not division.has_own_outputs(10**6, d, workers) or workers * 8 * d**2 <= SCRATCH_BYTES


def test_there_are_blocks_enough_for_every_thread():
    assert len(division.output_blocks(800, width=16, workers=16)) >= 4 * 16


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
