import numpy as np
import pytest
import scipy.sparse as sp

from fastpca import PCA, open_data
from tests.contract import assert_contract, decaying, sparse_counts


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("limit", [None, "50KB"])
def test_fortran_order_among_several_members(tmp_path, save, limit):
    """Some releases of Python 3.12 and 3.13 seek wrongly where members share a ZipFile."""
    x = np.asfortranarray(decaying(6000, 5))
    save(tmp_path / "x.npz", x=x, after=np.arange(60_000.0), notes=np.array({"pickled": 1}))
    assert_contract(PCA(2, memory_limit=limit).fit(open_data(tmp_path / "x.npz")), x)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr"])
def test_sparse_blocks_hold_about_as_many_values(tmp_path, form):
    x = sp.vstack([np.ones((100, 40)), sparse_counts(2000, 40) * 0, sp.eye_array(40)], "csr")
    x.eliminate_zeros()
    sp.save_npz(tmp_path / "x.npz", x.asformat(form))
    source = open_data(tmp_path / "x.npz")
    source.block_bytes = 6000
    blocks = [block.values for block in source.blocks()]
    assert np.array_equal(sp.vstack(blocks).toarray(), x.toarray())
    assert form == "bsr" or max(block.data.nbytes for block in blocks) <= source.block_bytes
