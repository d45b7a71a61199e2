import numpy as np
import pytest

from fastpca_kernels.cpu.mirror import mirror

from .matrices import normal


@pytest.mark.parametrize("size", [1, 8, 21, 700])
def test_mirror(size):
    out = normal(size, size)
    expected = np.triu(out) + np.triu(out, 1).T
    mirror(out, n_threads=3)
    assert np.array_equal(out, expected)
