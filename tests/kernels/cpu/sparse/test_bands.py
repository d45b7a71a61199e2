import numpy as np
import scipy.sparse as sp

from fastpca_kernels.cpu.sparse import bands
from fastpca_kernels.cpu.sparse.entries import csr
from fastpca_kernels.threads import Span

from ..matrices import assert_close, normal, weighted, written_out

DENSE = normal(40, 30)
Z = weighted(sp.csr_array(DENSE * (DENSE > 0.5)), np.float64, np.random.default_rng(0))


def test_a_band_adds_its_rows_of_the_triangle_of_what_was_picked():
    wanted = (np.arange(30) % 3 > 0).astype(np.uint8)
    slab = Span(10, 25)
    picked = bands.allocate_picked(15, Z.x[10:25].nnz)
    for rows in Span(18, 25), Span(10, 18):
        bands.pick(csr(Z), slab, rows, Z.scale, wanted, picked)
    out = np.ones((30, 30))
    bands.add_band(picked, out, Span(7, 19))
    values = written_out(Z)[10:25] * wanted
    expected = np.ones((30, 30))
    expected[7:19] += np.triu(values.T @ values)[7:19]
    assert_close(out, expected, Z)
