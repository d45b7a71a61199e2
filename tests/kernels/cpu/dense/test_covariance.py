"""The two ways in which threads divide z.T @ z."""

import numpy as np
import pytest

from fastpca_kernels.cpu import dense
from fastpca_kernels.cpu.dense import division

from ..matrices import assert_close, moments_of, normal, weighted, written_out

pytestmark = pytest.mark.usefixtures("check_guards", "small_tasks")

Z = weighted(normal(1301, 530), np.float64, np.random.default_rng(0))


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("own_bytes", [0, 1 << 30])
def test_with_outputs_of_their_own_or_one_between_them(monkeypatch, own_bytes, n_threads):
    monkeypatch.setattr(division, "OWN_OUTPUTS_BYTES", own_bytes)
    values = written_out(Z)
    product, moments = dense.scatter(Z, n_threads)
    assert_close(product, values.T @ values, Z)
    assert_close(moments, moments_of(Z), Z)


def test_the_order_in_which_threads_take_blocks_changes_no_bit(monkeypatch):
    monkeypatch.setattr(division, "OWN_OUTPUTS_BYTES", 0)
    monkeypatch.setattr(division, "ROUND_PRODUCTS", 1 << 26)  # several slabs in each round
    first, *others = (dense.scatter(Z, n_threads=4) for _ in range(3))
    for other in others:
        assert all(map(np.array_equal, first, other))
