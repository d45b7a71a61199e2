"""Tensors reach the kernels as PyTorch would show them."""

import numpy as np
import pytest

from fastpca import PCA
from fastpca.blocks import as_block
from tests.blocks.shown import GAPPY, GAPS, X, assert_read_as

torch = pytest.importorskip("torch")
pytestmark = [
    pytest.mark.usefixtures("either_way"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
SPARSE = np.where(abs(X) > 30, X, 0)


def test_lazy_flags():
    negated = torch.tensor(1j * X).conj().imag
    assert negated.is_neg()
    assert_read_as(negated, -X)
    with pytest.raises(ValueError, match="Complex"):
        PCA(2).fit(torch.tensor(1j * X).conj())


def test_lazy_flags_on_weights():
    weights = np.arange(120.0)
    pca = PCA(2).fit(X, sample_weight=torch.tensor(-1j * weights, requires_grad=True).conj().imag)
    np.testing.assert_allclose(pca.mean_, np.average(X, axis=0, weights=weights))


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x.to_sparse_csr(),
        lambda x: x.to_sparse_csc(),
        lambda x: x.to_sparse_coo(),
        lambda x: x.to_sparse_bsr((2, 2)),
        lambda x: x.to_sparse(sparse_dim=1),
    ],
    ids=["csr", "csc", "coo", "bsr", "whole rows"],
)
@pytest.mark.parametrize("dtype", ["float64", "int32", "bfloat16"])
def test_sparse(layout, dtype):
    x = layout(torch.tensor(SPARSE).to(getattr(torch, dtype)))
    assert_read_as(x, SPARSE, "f4" if dtype == "bfloat16" else "f8")
    assert isinstance(PCA(2).fit_transform(x), torch.Tensor)


def test_sparse_duplicates_are_summed_and_rounding_is_kept():
    x = torch.sparse_coo_tensor([[0, 0, 1], [1, 1, 0]], [1.0, 2.0, 4.0], (2, 2)).half()
    block = as_block(x)
    assert block.values.toarray().tolist() == [[0, 3], [4, 0]]
    assert block.storage == ["f2", "f2"]


def test_quantised():
    x = torch.tensor(X, dtype=torch.float32)
    assert_read_as(torch.quantize_per_tensor(x, 0.5, 3, torch.qint8), X, "f4")
    scales = torch.tensor([0.5, 1, 2, 4])
    by_column = torch.quantize_per_channel(x, scales, torch.zeros(4, dtype=int), 1, torch.qint8)
    assert_read_as(by_column, by_column.dequantize().numpy(), "f4")


def test_masked():
    assert_read_as(torch.masked.masked_tensor(torch.tensor(X), torch.tensor(~GAPS)), GAPPY)


def test_out():
    pca = PCA(2).fit(X)
    out = torch.empty(120, 2, dtype=torch.float64)
    np.testing.assert_array_equal(pca.transform(X, out=out), pca.transform(X))
    for unfit in (1j * out).conj().imag, out.clone().requires_grad_():
        with pytest.raises(ValueError, match="plain, dense tensor"):
            pca.transform(X, out=unfit)
