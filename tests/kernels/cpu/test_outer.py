import numpy as np
import pytest

from fastpca_kernels.cpu.outer import subtract_outer

from .matrices import normal


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (700, 601)])
def test_subtract_outer(shape, order):
    matrix = np.array(normal(*shape), order=order)
    left = normal(shape[0], 2)[:, 0]
    right = normal(shape[1])
    expected = matrix - np.outer(left, right)
    subtract_outer(matrix, left, right, n_threads=3)
    assert np.array_equal(matrix, expected)
