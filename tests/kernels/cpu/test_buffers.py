import numpy as np
import pytest

from fastpca_kernels.cpu.buffers import padded_copy
from fastpca_kernels.cpu.simd import LINE_BYTES, VECTOR_BYTES

from .matrices import normal


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_padded_copy_is_aligned_and_filled_with_zeros_to_whole_vectors(dtype):
    values = normal(3, 3)
    copy = padded_copy(values, dtype)
    assert copy.ctypes.data % LINE_BYTES == 0
    assert copy.strides[0] == VECTOR_BYTES
    assert np.array_equal(copy[:, :3], values.astype(dtype))
    assert not copy[:, 3:].any()
