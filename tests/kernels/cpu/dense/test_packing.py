"""Packing is compiled into the kernels, so these tests reach it through them."""

import ctypes
import math
import mmap
import sys

import numpy as np
import pytest

from fastpca_kernels.cpu import dense
from fastpca_kernels.cpu.buffers import aligned
from fastpca_kernels.cpu.dense import covariance
from fastpca_kernels.cpu.dense.packing import shifted
from fastpca_kernels.threads import Span

from ..matrices import uncentred

pytestmark = pytest.mark.usefixtures("check_guards")

X = np.random.default_rng(0).integers(-128, 128, (5, 32))


def packed(z, panel_dtype):
    """Six rows of the panel of a 5 x 32 matrix, as strips x rows x lanes."""
    columns = Span(0, 32)
    strips = covariance.allocate_strips(columns, columns, depth=6, dtype=np.dtype(panel_dtype))
    moments = aligned((2, 32), np.float64)
    no_products = np.empty((0, 0))
    matrix = shifted(z, transpose=False)
    covariance.add_block(
        matrix, Span(0, 5), columns, columns, strips, None, None, moments, no_products
    )
    return strips[:, :6]


def test_a_float_panel_holds_strips_of_columns_and_an_even_number_of_rows():
    z = uncentred(X.astype("f4"))._replace(shift=np.arange(32.0), scale=np.full(32, 0.25))
    panel = np.hstack(packed(z, np.float32))
    assert np.array_equal(panel[:5], (X - z.shift) * z.scale)
    assert not panel[5].any()


def test_an_integer_panel_holds_two_rows_in_a_lane():
    z = uncentred(X.astype("i1"))._replace(shift=np.arange(32.0))
    halves = np.hstack(packed(z, np.int32))[:3].view(np.int16)
    assert np.array_equal(halves[:, 0::2], X[0::2] - z.shift)
    assert np.array_equal(halves[:2, 1::2], X[1::2] - z.shift)
    assert not halves[2, 1::2].any()


def ones_before_an_unreadable_page(shape):
    size = 4 * math.prod(shape)
    end = math.ceil(size / mmap.PAGESIZE) * mmap.PAGESIZE
    x = np.ndarray(shape, "f4", mmap.mmap(-1, end + mmap.PAGESIZE), offset=end - size)
    next_page = ctypes.c_void_p(x.ctypes.data + size)
    no_access = 0
    assert ctypes.CDLL(None).mprotect(next_page, mmap.PAGESIZE, no_access) == 0
    x[:] = 1
    return x


@pytest.mark.skipif(sys.platform != "linux", reason="needs mprotect")
@pytest.mark.parametrize("shape", [(300, 3), (9, 17), (1, 5), (40, 300)])
def test_nothing_is_read_past_the_input(shape):
    """A stray load would end the process."""
    x = ones_before_an_unreadable_page(shape)
    for view in x, x.T, x[::-1]:
        for z in uncentred(view), uncentred(view).T:
            n, d = z.shape
            scatter, _ = dense.scatter(z, n_threads=1)
            assert (scatter == n).all()
            assert (dense.times(z, np.ones((d, 1)), n_threads=1) == n * d).all()
