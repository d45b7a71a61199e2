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
    weighted,
    written_out,
)

pytestmark = pytest.mark.usefixtures("small_tasks", "check_guards")


@given(z=dense_matrices(), n_threads=THREADS)
def test_scatter(check_guards, z, n_threads):
    values = written_out(z)
    scatter, moments = dense.scatter(z, n_threads)
    moments_alone = dense.moments(z, n_threads)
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


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("transposed", [False, True])
def test_gaps_are_filled_as_they_are_read(order, transposed):
    rng = np.random.default_rng(0)
    x = np.array(normal(300, 150), "f4", order=order)
    x[rng.random(x.shape) < 0.1] = np.nan
    z = weighted(x, np.float32, rng)._replace(fill=normal(150), roots=None, transposed=transposed)
    values = written_out(z)
    v = normal(z.shape[1], 5)
    assert_close(dense.scatter(z, n_threads=1)[0], values.T @ values, z)
    assert_close(dense.times(z, v, n_threads=1), values.T @ (values @ v), z)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1, 1), (515, 21), (9, 4100)])
def test_tally(shape, order):
    x = np.array(normal(*shape), "f4", order=order)
    x[np.random.default_rng(1).random(shape) < 0.3] = np.nan
    x[:, -1] = np.nan
    present, sums, least, most = dense.tally(uncentred(x), n_threads=3)
    assert np.array_equal(present, np.isfinite(x).sum(axis=0))
    np.testing.assert_allclose(sums, np.nansum(x, axis=0, dtype="f8"), atol=1e-12)
    assert np.array_equal(least, np.fmin.reduce(x, initial=np.inf))
    assert np.array_equal(most, np.fmax.reduce(x, initial=-np.inf))


@pytest.mark.parametrize("shape", [(8, 1), (9, 257), (131, 600)])
@pytest.mark.parametrize("width", [1, 32, 50])
def test_project_reads_a_plain_matrix_in_place(shape, width):
    n, d = shape
    z = uncentred(normal(n, d + 3)[::-1, :d], np.float64)
    v = normal(d, width)
    offset = np.arange(width, dtype=float)
    out = np.empty((n, width))
    dense.project(z, v, offset, out, n_threads=3)
    assert_close(out, z.x @ v + offset, z)
