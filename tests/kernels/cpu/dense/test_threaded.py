"""Each dense product against the NumPy line that it replaces."""

import numpy as np
import pytest
from hypothesis import given

from fastpca_kernels.cpu import dense

from ..matrices import (
    THREADS,
    WIDTHS,
    assert_close,
    dense_matrices,
    moments_of,
    normal,
    uncentred,
    written_out,
)

pytestmark = pytest.mark.usefixtures("small_tasks", "check_guards")


@given(z=dense_matrices(), n_threads=THREADS)
def test_scatter(check_guards, z, n_threads):
    values = written_out(z)
    scatter, moments = dense.scatter(z, n_threads)
    _, moments_alone = dense.scatter(z, n_threads, product=False)
    assert_close(scatter, values.T @ values, z)
    for sums, squares in moments, moments_alone:
        expected_sums, expected_squares = moments_of(z)
        assert_close(sums, expected_sums, z)
        assert_close(squares, expected_squares, z)
    check_guards()


@given(z=dense_matrices(), width=WIDTHS, n_threads=THREADS)
def test_project(check_guards, z, width, n_threads):
    v = normal(z.shape[1], width)
    offset = np.arange(width, dtype=float)
    out = np.empty((z.shape[0], width))
    dense.project(z, v, offset, out, n_threads)
    assert_close(out, written_out(z) @ v + offset, z)
    check_guards()


@given(z=dense_matrices(), width=WIDTHS, n_threads=THREADS)
def test_times(check_guards, z, width, n_threads):
    values = written_out(z)
    v = normal(z.shape[1], width)
    assert_close(dense.times(z, v, n_threads), values.T @ (values @ v), z)
    check_guards()


def test_8_bit_products_are_exact():
    x = np.random.default_rng(0).choice(np.array([-128, 127], "i1"), (70_001, 35))
    z = uncentred(x, np.float64)._replace(shift=np.full(35, 127.0))
    integers = x.astype("i8") - 127
    scatter, _ = dense.scatter(z, n_threads=2)
    assert np.array_equal(scatter, integers.T @ integers)
