"""`batched_pca`, against a float64 SVD of each matrix."""

import subprocess
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp

from fastpca import PCA, batched_pca
from fastpca.backends import get_backend
from fastpca.blocks import on_device, to_host
from fastpca.fitting import batched
from tests.contract import LIMITS, as_analysed, assert_axes, decaying, gaussian, result_dtype


def assert_each(x, result):
    tol, floor = LIMITS[result_dtype(x)]
    assert all(part.dtype == result_dtype(x) for part in result)
    for matrix, components, variances, mean in zip(x, *result, strict=True):
        singular_values = np.sqrt(variances.astype(float) * (len(matrix) - 1))
        assert_axes(as_analysed(matrix), components, singular_values)
        exact = matrix.astype(float)
        assert np.all(abs(mean - exact.mean(axis=0)) <= floor * abs(exact).max(axis=0))
        sizes = abs(components)
        leading = (sizes >= (1 - 10 * tol) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
        assert np.all(components[np.arange(len(components)), leading] > 0)
        # An axis is either a constant column, or has no loading on any.
        on_constant = sizes[:, np.all(matrix == matrix[0], axis=0)]
        assert np.all((on_constant == 0) | (on_constant == 1))


def stack_of(count, n, d, dtype="f8"):
    return np.array([decaying(n, d, dtype, seed) for seed in range(count)])


def hard_matrices(n, d, dtype):
    """Ordinary ones lie between the others, so that a slab has some of each."""
    plain = decaying(n, d)
    rank_2 = gaussian(n, np.r_[3, 1, np.zeros(d - 2)])
    outlier = plain.copy()
    outlier[0] *= 1e6
    tied = np.eye(n, d) - np.eye(n, d)[::-1]
    extreme = 1e15 if dtype == "f4" else 1e140
    matrices = [
        plain,
        plain + (1e4 if dtype == "f4" else 1e10),
        plain * np.logspace(-9, 3, d),
        gaussian(n, np.logspace(0, -12, d)),
        gaussian(n, np.logspace(0, -3, d)),
        rank_2,
        rank_2 + 100,
        np.full((n, d), 0.1),
        np.where(np.arange(d) % 3 == 1, 0.7, plain),
        np.where(np.arange(d) == 0, 1 / 3, rank_2),
        tied,
        outlier,
        np.sign(plain) / 3,
        plain * extreme,
        plain / extreme,
        decaying(n, d, seed=1),
    ]
    return np.array(matrices, dtype)


@pytest.mark.parametrize("shape", [(30, 3), (9, 9), (6, 21), (70, 50), (1100, 24)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("k", [2, None])
def test_hard_matrices(backend, k, dtype, shape):
    x = hard_matrices(*shape, dtype)
    before = x.copy()
    assert_each(x, batched_pca(x, k, backend=backend))
    assert np.array_equal(x, before)


def test_small_components_of_wide_matrices(backend):
    x = np.array([gaussian(17, np.r_[np.ones(2), np.full(35, 2e-4)], seed) for seed in range(9)])
    assert_each(x, batched_pca(x, 3, backend=backend))


@pytest.mark.parametrize("dtype", ["f2", "u1"])
def test_narrow_dtypes(backend, dtype):
    x = stack_of(9, 20, 5, dtype)
    assert_each(x, batched_pca(x, 5, backend=backend))


@pytest.mark.parametrize("dtype", [bool, "i2", ">f4", np.longdouble, ml_dtypes.bfloat16])
def test_other_dtypes(dtype):
    x = stack_of(3, 20, 5, dtype)
    assert_each(x, batched_pca(x, 5))


@pytest.mark.parametrize("shape", [(20, 4), (4, 20)], ids=str)
def test_long_integers_keep_their_last_digits(shape):
    x = stack_of(3, *shape, "i8") + np.array([0, 2**52, 2**62])[:, None, None]
    assert_each(x, batched_pca(x, 2))


def test_axes_of_values_whose_variance_is_out_of_range(backend):
    x = stack_of(1, 20, 4) * np.array([1, 2.0**1020, 2.0**-1000])[:, None, None]
    components, variances, _ = batched_pca(x, 2, backend=backend)
    np.testing.assert_allclose(components, components[[0, 0, 0]], atol=1e-12)
    assert np.all(variances[1] == np.inf)


@pytest.mark.parametrize("is_large", [False, True])
def test_it_equals_pca_and_stays_on_the_device(backend, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(batched, "LARGE_CELLS", 1)
    x = stack_of(9, 25, 6)
    result = batched_pca(get_backend(backend).xp.asarray(x), 3, ddof=0, backend=backend)
    for name, part in result._asdict().items():
        assert on_device(part) == (backend == "cupy")
        expected = [getattr(PCA(3, ddof=0).fit(matrix), f"{name}_") for matrix in x]
        np.testing.assert_allclose(to_host(part), expected, atol=1e-10)


def test_tensors_give_tensors():
    torch = pytest.importorskip("torch")
    x = stack_of(4, 20, 3, "f4")
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        result = batched_pca(torch.tensor(x, device=device), 2)
        assert all(part.device.type == device for part in result)
        assert_each(x, [part.cpu().numpy() for part in result])


def test_views_lists_and_stored_arrays(tmp_path):
    h5py = pytest.importorskip("h5py")
    x = stack_of(5, 20, 4)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"] = x
        for data in np.asfortranarray(x), x.repeat(2, 2)[..., ::2], x.tolist(), list(x), file["x"]:
            assert_each(x, batched_pca(data, 2))


@pytest.mark.parametrize("chunks", [(7, -1, -1), (-1, 10, 2)])
@pytest.mark.parametrize("is_large", [False, True])
def test_dask_arrays(chunks, is_large, monkeypatch):
    da = pytest.importorskip("dask.array")
    if is_large:
        monkeypatch.setattr(batched, "LARGE_CELLS", 1)
    x = stack_of(40, 30, 4)
    assert_each(x, batched_pca(da.from_array(x, chunks), 2, memory_limit="100KB"))
    masked = np.ma.masked_array(x)
    masked[33, 2, 1] = np.ma.masked
    with pytest.raises(ValueError, match=r"X\[33\]"):
        batched_pca(da.from_array(masked, chunks, asarray=False), 2, memory_limit="100KB")


def test_a_dask_array_is_read_once_and_never_whole():
    da = pytest.importorskip("dask.array")
    chunk = stack_of(50, 500, 4)
    reads = []

    def read(block_id):
        reads.append(block_id)
        return chunk.copy()

    x = da.map_blocks(read, chunks=((50,) * 40, (500,), (4,)), meta=chunk[:0])
    tracemalloc.start()
    result = batched_pca(x, 1, memory_limit="8MB", backend="numpy", n_threads=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert len(reads) == 40
    assert_each(chunk, batched.BatchedPCA(*(field[-50:] for field in result)))


def test_a_result_that_would_not_fit_is_refused():
    with pytest.raises(MemoryError, match="fewer matrices"):
        batched_pca(np.broadcast_to(np.float32(1), (10**9, 100, 100)))


def test_an_empty_stack():
    shapes = [part.shape for part in batched_pca(np.empty((0, 5, 3)), 2)]
    assert shapes == [(0, 2, 3), (0, 2), (0, 3)]


@pytest.mark.parametrize("shape", [(3000, 40, 5), (300, 10, 200), (2, 30_000, 10)], ids=str)
def test_memory_limit_and_progress(shape, capsys):
    x = np.random.default_rng(0).normal(size=shape)
    x[..., 0] = 0  # which takes the SVD, and so the most memory
    expected = batched_pca(x, backend="numpy", progress=True)
    assert "rows/s" in capsys.readouterr().err
    tracemalloc.start()
    result = batched_pca(x, backend="numpy", memory_limit="2MB")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak - sum(part.nbytes for part in result) < 2e6
    np.testing.assert_allclose(result.explained_variance, expected.explained_variance, atol=1e-10)


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_the_first_matrix_that_is_not_finite_is_named(backend, value, name, k):
    x = np.tile(stack_of(1, 8, 8), (2000, 1, 1))
    x[[917, 1003, 1500], 4, 2] = value
    with pytest.raises(ValueError, match=rf"X\[917\] contains {name} at row 4, column 2"):
        batched_pca(x, k, backend=backend)


ONES = np.ones((3, 4, 2))


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (ONES[0], {}, r"shape \(matrices, rows, columns\), but has shape \(4, 2\)"),
        (sp.csr_array(ONES[0]), {}, "dense array"),
        (ONES[:, :1], {}, "Each matrix has 1 row"),
        (ONES[..., :0], {}, "0 feature"),
        (ONES, {"ddof": 4}, "more than ddof=4"),
        (ONES, {"k": 3}, r"min\(n_samples, n_features\)=2"),
        (ONES, {"k": 0.9}, "'k' parameter must be a positive integer"),
        (ONES * 1j, {}, "Complex"),
        (np.ma.masked_equal(np.arange(24).reshape(3, 4, 2), 11), {}, r"X\[1\] .* masked cell"),
    ],
)
def test_errors(x, options, message):
    with pytest.raises(ValueError, match=message):
        batched_pca(x, **options)


def test_small_jobs_import_neither_numba_nor_scikit_learn():
    code = """import sys, numpy, fastpca
x = numpy.random.default_rng(0).random((1000, 30, 3))
fastpca.batched_pca(x, 2)
fastpca.svd(x[0], 2)
assert not {"numba", "sklearn"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
