import ml_dtypes
import numpy as np
import pytest

from fastpca_kernels.cpu import dense
from fastpca_kernels.cpu.simd.stored import readable

from ..matrices import uncentred


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_16_bit_float(check_guards, dtype):
    row = np.arange(1 << 16, dtype="u2").view(dtype)
    expected = row.astype("f4")
    sums, _ = dense.moments(uncentred(row[None]), n_threads=1)
    assert np.array_equal(sums, expected, equal_nan=True)


@pytest.mark.parametrize("dtype", [bool, "i2", "f2", "f4"])
def test_the_callers_array_stays_writable_and_is_not_copied(dtype):
    x = np.ones((2, 3), dtype)
    view = readable(x)
    assert view.base is x
    assert x.flags.writeable
    assert not view.flags.writeable
