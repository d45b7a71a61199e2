"""Each sparse product against the NumPy line that it replaces."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given

from fastpca_kernels.cpu import sparse
from fastpca_kernels.cpu.sparse import division

from ..matrices import (
    THREADS,
    WIDTHS,
    assert_close,
    moments_of,
    normal,
    sparse_matrices,
    uncentred,
    weighted,
    written_out,
)

pytestmark = pytest.mark.usefixtures("small_tasks")


@given(z=sparse_matrices(), n_threads=THREADS)
def test_scatter_and_moments(z, n_threads):
    values = written_out(z)
    scatter, (sums, squares) = sparse.scatter(z, n_threads)
    expected_sums, expected_squares = moments_of(z)
    assert_close(scatter, values.T @ values, z)
    assert_close(sums, expected_sums, z)
    assert_close(squares, expected_squares, z)


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("scratch_bytes", [100_000, 1 << 30])  # room for few panels, and for all
@pytest.mark.parametrize("densest", [1, 3])
def test_scatter_with_popular_columns(monkeypatch, n_threads, scratch_bytes, densest):
    monkeypatch.setattr(division, "SCRATCH_BYTES", scratch_bytes)
    monkeypatch.setattr(division, "SLAB_ENTRIES", 30_000)
    rng = np.random.default_rng(0)
    is_stored = rng.random((1300, 150)) < densest * rng.random(150) ** 2
    z = weighted(sp.csr_array(normal(1300, 150) * is_stored), np.float64, rng)
    assert division.rank_columns(z.x).popular
    values = written_out(z)
    scatter, _ = sparse.scatter(z, n_threads)
    assert_close(scatter, values.T @ values, z)


def test_float32_values_are_multiplied_in_float64():
    x = sp.csr_array(normal(1300, 70).astype("f4"))
    assert division.rank_columns(x).popular
    z = uncentred(x, np.float64)
    values = written_out(z)
    assert_close(sparse.scatter(z, 2)[0], values.T @ values, z)


@given(z=sparse_matrices(), width=WIDTHS, n_threads=THREADS)
def test_thin_products(check_guards, z, width, n_threads):
    values = written_out(z)
    v = normal(z.shape[1], width)
    y = normal(z.shape[0], width)
    offset = np.arange(width, dtype=float)
    out = np.empty_like(y)
    sparse.project(z, v, offset, out, n_threads)
    assert_close(out, values @ v + offset, z)
    out = np.empty_like(v)
    sparse.back_project(z, y, offset, out, n_threads)
    assert_close(out, values.T @ y + offset, z)
    assert_close(sparse.times(z, v, n_threads), values.T @ (values @ v), z)
    assert_close(sparse.times(z.T, y, n_threads), values @ (values.T @ y), z)
    check_guards()


@pytest.mark.parametrize("n_threads", [1, 3])
def test_wide_product_in_many_bands(monkeypatch, check_guards, n_threads):
    monkeypatch.setattr(division, "WIDE_BAND_BYTES", 1)
    monkeypatch.setattr(division, "WIDE_BAND_ENTRIES", 2)
    rng = np.random.default_rng(0)
    is_stored = rng.random((40, 500)) < rng.random(500) ** 4
    z = weighted(sp.csr_array(normal(40, 500) * is_stored), np.float64, rng)
    values = written_out(z)
    v = normal(40, 19)
    assert_close(sparse.times(z.T, v, n_threads), values @ (values.T @ v), z)
    offset = np.arange(19.0)
    out = np.empty((500, 19))
    sparse.back_project(z, v, offset, out, n_threads)
    assert_close(out, values.T @ v + offset, z)
