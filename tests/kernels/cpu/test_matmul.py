import numpy as np
import pytest

from fastpca_kernels.cpu import matmul


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("shape", [(3, 40), (64, 256), (101, 613)])
@pytest.mark.parametrize(("width", "n_threads"), [(1, 1), (16, 3), (53, 2)])
def test_it_is_the_product(monkeypatch, check_guards, dtype, transposed, shape, width, n_threads):
    monkeypatch.setattr(matmul, "TASK_PRODUCTS", 1)
    monkeypatch.setattr(matmul, "BLOCK_BYTES", 20_000)
    rng = np.random.default_rng(0)
    surrounded = np.full((shape[0] + 2, shape[1] + 3), np.nan, dtype)
    a = surrounded[1:-1, 1:-2]
    a[:] = rng.integers(-9, 10, shape)
    a = a.T if transposed else a
    b = rng.integers(-9, 10, (a.shape[1], width)).astype(dtype)
    assert np.array_equal(matmul.matmul(a, b, n_threads), a @ b)


def test_other_layouts_are_left_alone():
    a = np.zeros((1000, 1000))
    b = np.zeros((1000, 8))
    assert matmul.suits(a, b)
    assert not matmul.suits(a[::-1], b)
    assert not matmul.suits(a[:, ::2], b[::2])
