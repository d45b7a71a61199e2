import numpy as np
import pytest

from fastpca_kernels.cpu.buffers import aligned
from fastpca_kernels.cpu.dense import covariance
from fastpca_kernels.cpu.dense.packing import shifted
from fastpca_kernels.threads import Span

from ..matrices import assert_close, moments_of, normal, weighted, written_out

pytestmark = pytest.mark.usefixtures("check_guards")

Z = weighted(normal(300, 112), np.float64, np.random.default_rng(0))
ROWS = slice(16, 291)


def add_block(left, right):
    """The output and the moments, which were ones before."""
    out = aligned((112, 112), np.float64)
    moments = aligned((2, 112), np.float64)
    out[:] = 1
    moments[:] = 1
    strips = covariance.allocate_strips(left, right, depth=128, dtype=np.dtype(np.float64))
    rows = Span(ROWS.start, ROWS.stop)
    covariance.add_block(
        shifted(Z, transpose=False), rows, left, right, strips, None, None, moments, out
    )
    return out, moments


def test_a_block_above_the_diagonal_adds_its_products_and_nothing_else():
    out, moments = add_block(Span(0, 48), Span(48, 112))
    values = written_out(Z)[ROWS]
    expected = np.ones((112, 112))
    expected[:48, 48:] += values[:, :48].T @ values[:, 48:]
    assert_close(out, expected, Z)
    assert (moments == 1).all()


def test_a_block_on_the_diagonal_adds_its_triangle_and_its_moments():
    out, moments = add_block(Span(48, 112), Span(48, 112))
    values = written_out(Z)[ROWS, 48:]
    assert_close(np.triu(out[48:, 48:]), np.triu(1 + values.T @ values), Z)
    assert_close(moments[:, 48:], 1 + moments_of(Z.rows(ROWS))[:, 48:], Z)
    assert (out[:48] == 1).all()
    assert (moments[:, :48] == 1).all()
