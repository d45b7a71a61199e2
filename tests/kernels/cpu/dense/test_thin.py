import numpy as np
import pytest

from fastpca_kernels.cpu.buffers import aligned, padded_copy
from fastpca_kernels.cpu.dense import thin
from fastpca_kernels.cpu.dense.packing import shifted
from fastpca_kernels.threads import Span

from ..matrices import assert_close, normal, weighted, written_out

pytestmark = [
    pytest.mark.usefixtures("check_guards"),
    pytest.mark.parametrize("flip", [False, True]),
]

Z = weighted(normal(304, 272), np.float64, np.random.default_rng(0))
ROWS = Span(16, 147)


def test_project_writes_its_rows_and_no_others(flip):
    y = written_out(Z.T if flip else Z)
    v = normal(y.shape[1], 5)
    b = padded_copy(v, np.float64)
    offset = np.arange(5.0)
    out = np.ones((len(y), 5))
    thin.project(shifted(Z, transpose=False), flip, ROWS, b, offset, thin.allocate_scratch(b), out)
    expected = np.ones_like(out)
    expected[16:147] = y[16:147] @ v + offset
    assert_close(out, expected, Z)


def test_times_adds_the_product_of_its_rows(flip):
    y = written_out(Z.T if flip else Z)[16:147]
    b = padded_copy(normal(y.shape[1], 5), np.float64)
    scratch = thin.allocate_scratch(b)
    scores = aligned(scratch.sums.shape, b.dtype)
    out = aligned(b.shape, np.float64)
    out[:] = 1
    thin.times(shifted(Z, transpose=False), flip, ROWS, b, scratch, scores, out)
    assert_close(out, 1 + y.T @ (y @ b), Z)
