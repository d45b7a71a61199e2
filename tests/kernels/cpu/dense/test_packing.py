"""Packing is compiled into the kernels, so these tests reach it through them."""

import ctypes
import math
import mmap
import sys

import numpy as np
import pytest

from fastpca_kernels.cpu import dense

from ..matrices import uncentred

pytestmark = pytest.mark.usefixtures("check_guards")


def ones_before_an_unreadable_page(shape, dtype):
    size = np.dtype(dtype).itemsize * math.prod(shape)
    end = math.ceil(size / mmap.PAGESIZE) * mmap.PAGESIZE
    x = np.ndarray(shape, dtype, mmap.mmap(-1, end + mmap.PAGESIZE), offset=end - size)
    next_page = ctypes.c_void_p(x.ctypes.data + size)
    no_access = 0
    assert ctypes.CDLL(None).mprotect(next_page, mmap.PAGESIZE, no_access) == 0
    x[:] = 1
    return x


@pytest.mark.skipif(sys.platform != "linux", reason="needs mprotect")
@pytest.mark.parametrize("shape", [(300, 3), (9, 17), (1, 5), (40, 300)])
@pytest.mark.parametrize(("stored", "dtype"), [("f4", np.float32), ("i1", np.float64)])
def test_nothing_is_read_past_the_input(shape, stored, dtype):
    """A stray load would end the process."""
    x = ones_before_an_unreadable_page(shape, stored)
    for view in x, x.T, x[::-1]:
        for z in uncentred(view, dtype), uncentred(view, dtype).T:
            n, d = z.shape
            scatter, _ = dense.scatter(z, n_threads=1)
            assert (scatter == n).all()
            assert (dense.times(z, np.ones((d, 1)), n_threads=1) == n * d).all()
