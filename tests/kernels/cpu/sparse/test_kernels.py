import numpy as np
import scipy.sparse as sp

from fastpca_kernels.cpu.sparse import kernels
from fastpca_kernels.threads import Span

from ..matrices import assert_close, normal, weighted, written_out

DENSE = normal(40, 30)
Z = weighted(sp.csr_array(DENSE * (DENSE > 0.5)), np.float64, np.random.default_rng(0))


def test_write_values():
    expected = sp.csr_array(written_out(Z)[10:25]).data
    out = np.empty_like(expected)
    kernels.write_values(kernels.csr(Z), Span(10, 25), Z.scale, out)
    assert_close(out, expected, Z)


def test_a_band_adds_its_rows_of_the_triangle_and_nothing_else():
    matrix = kernels.csr(Z)
    out = np.ones((30, 30))
    kernels.add_band(Z.x.data, matrix.indices, matrix.indptr.copy(), out, Span(7, 19))
    expected = np.ones((30, 30))
    expected[7:19] += np.triu((Z.x.T @ Z.x).toarray())[7:19]
    assert_close(out, expected, Z)
