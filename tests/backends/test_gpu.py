"""What only the CuPy backend does. The cross-check covers its solvers."""

import numpy as np
import pytest

from fastpca import PCA, IncrementalPCA, analysis
from fastpca.backends import get_backend
from fastpca.planning import dispatching
from tests.conftest import needs_gpu
from tests.contract import assert_contract, assert_scores, decaying, gaussian, sparse_counts

pytestmark = needs_gpu
X = decaying(20_000, 70, "f4")


def device_csr(cupy, x):
    from cupyx.scipy.sparse import csr_matrix

    return csr_matrix(tuple(map(cupy.asarray, (x.data, x.indices, x.indptr))), x.shape)


@pytest.mark.parametrize("backend", ["auto", "numba"])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-2, 3::2], np.s_[:50]])
def test_device_arrays_stay_on_the_device(cupy, backend, view):
    x, pca = cupy.asarray(X)[view], PCA(5, backend=backend)
    scores = pca.fit_transform(x)
    assert pca.fit_report_.backend == backend.replace("auto", "cupy")
    assert_contract(pca, X[view])
    assert_scores(pca, X[view], scores.get())
    for result in pca.inverse_transform(scores), pca.denoise(x), pca.score_samples(x):
        assert isinstance(result, cupy.ndarray)
    np.testing.assert_allclose(pca.denoise(x).get(), pca.denoise(X[view]), atol=1e-4)


@pytest.mark.parametrize("solver", ["auto", "lanczos", "gram_eigh", "full"])
def test_device_sparse(cupy, solver):
    x = sparse_counts(900, 60, "f4")
    pca = PCA(4, svd_solver=solver)
    scores = pca.fit_transform(device_csr(cupy, x))
    assert_contract(pca, x)
    assert_scores(pca, x, scores.get())


def test_device_nan_is_located(cupy):
    x = cupy.asarray(X)
    x[15_000, 7] = np.nan
    with pytest.raises(ValueError, match="NaN at row 15000, column 7"):
        PCA(2).fit(x)


TENSOR_CORE_CASES = {
    "smooth": lambda: X,
    "two values": lambda: np.where(X > 0.5, 0.7, 0.1).astype("f4"),
    "heavy tails": lambda: X**7,
    "growing": lambda: X * np.geomspace(1e-6, 1, len(X), dtype="f4")[:, None],
    "64 columns": lambda: X[:, :64].copy(),
    "a few columns of a view": lambda: X[7:, 3:54],
    "narrow and far from zero": lambda: (X[:, :57] + 300).astype("f2"),
    "wide": lambda: X.T,
    "several bands": lambda: decaying(8200, 700, "f2"),
    "sparse": lambda: sparse_counts(90_000, 50, "f4"),
}


@pytest.mark.parametrize("k", [3, 50])
@pytest.mark.parametrize("case", TENSOR_CORE_CASES)
def test_tensor_core_products(case, k):
    x = TENSOR_CORE_CASES[case]()
    first, second = (PCA(k, backend="cupy").fit(x) for _ in range(2))
    assert_contract(first, x)
    assert k > 3 or case in ("heavy tails", "growing") or not first.fit_report_.notes
    assert np.array_equal(first.components_, second.components_)


@pytest.mark.parametrize("solver", ["auto", "lanczos", "full"])
@pytest.mark.parametrize(
    "x", [X, np.asfortranarray(X), X.T, sparse_counts(30_000, 70)], ids=["C", "F", "wide", "sparse"]
)
def test_host_data_streams_under_a_memory_limit(x, solver):
    pca = PCA(3, backend="cupy", svd_solver=solver, memory_limit="2MB")
    scores = pca.fit_transform(x)
    assert_contract(pca, x)
    assert_scores(pca, x, scores)
    assert "streamed" in pca.fit_report_.notes[0]


def test_data_that_fits_is_uploaded_once(double):
    double.uploaded = 0
    assert PCA(3, backend="cupy", svd_solver="randomized").fit(X).fit_report_.passes > 3
    assert double.uploaded == X.nbytes


def slowly_decaying(n, d):
    return gaussian(n, np.arange(1, d + 1) ** -0.5).astype("f4")


# The table of docs/gpu.md: the data, k, the solver, and the most synchronisations and launches.
COUNTED_FITS = {
    "covariance": (lambda: slowly_decaying(9000, 70), 3, "covariance_eigh", 3, 5),
    "Lanczos": (lambda: slowly_decaying(1500, 600), 10, "lanczos", 19, 8),
    "sparse Lanczos": (lambda: sparse_counts(2000, 300, "f4"), 10, "lanczos", 36, 34),
    "small Gram": (lambda: slowly_decaying(9000, 70).T, 3, "gram_eigh", 6, 8),
    "Gram by cuSOLVER": (lambda: slowly_decaying(9000, 300).T, 10, "gram_eigh", 12, 8),
    "Gram by Lanczos": (lambda: slowly_decaying(2000, 1500).T, 10, "gram_eigh", 28, 11),
}


@pytest.mark.parametrize("case", COUNTED_FITS)
def test_synchronisations_and_launches(cupy, double, case):
    make, k, solver, synchronisations, launches = COUNTED_FITS[case]
    x = make()
    on_device = cupy.asarray(x) if isinstance(x, np.ndarray) else device_csr(cupy, x)
    get_backend("cupy").check()  # it waits once in a process
    double.synchronisations = 0
    double.launches = 0
    PCA(k, svd_solver=solver).fit(on_device)
    assert double.synchronisations <= synchronisations
    assert double.launches <= launches


def test_out_of_memory(cupy, double):
    x, double.largest_allocation = cupy.asarray(X), 1000
    pca = PCA(3).fit(x)
    assert_contract(pca, X)
    assert pca.fit_report_.backend == "numba"
    assert "OutOfMemoryError" in pca.fit_report_.notes[0]
    with pytest.raises(MemoryError):
        PCA(3, backend="cupy").fit(x)


def test_auto_weighs_the_transfer(monkeypatch):
    monkeypatch.setattr(dispatching, "GPU_WORTHWHILE", 0)
    assert PCA(2, n_threads=16).fit(decaying(400_000, 4, "f4")).fit_report_.backend == "numba"
    assert (
        PCA(2, n_threads=1).fit(np.tile(decaying(3000, 700), (12, 1))).fit_report_.backend == "cupy"
    )


@pytest.mark.parametrize("weight", [None, 1])
def test_auto_takes_data_that_is_converted_in_blocks(monkeypatch, weight):
    monkeypatch.setattr(dispatching, "GPU_WORTHWHILE", 0)
    x = np.tile(decaying(3000, 700), (12, 1))
    pca = PCA(2, n_threads=1).fit(x.astype(x.dtype.newbyteorder()), sample_weight=weight)
    assert pca.fit_report_.backend == "cupy"
    assert_contract(pca, x)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_torch_tensors_on_their_own_stream(hardware, dtype):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.tensor(X, device="cuda").to(getattr(torch, dtype)).requires_grad_()
        torch.cuda._sleep(50_000_000)  # so that the next line is still pending when the fit starts
        x, pca = x * 2, PCA(5)
        scores = pca.fit_transform(x)
        assert scores.device == x.device
        stored = x.detach().to(torch.promote_types(x.dtype, torch.float32)).cpu().numpy()
        assert_contract(pca, stored)
        assert_scores(pca, stored, scores.cpu().numpy())


def test_pinned_input(hardware):
    import cupyx

    x = cupyx.empty_like_pinned(X)
    x[:] = X
    assert_contract(PCA(3, backend="cupy", memory_limit="3MB").fit(x), X)


def test_cupy_stream(cupy, hardware):
    with cupy.cuda.Stream(non_blocking=True):
        x, pca = cupy.tile(cupy.asarray(X), (300, 1)) * 2, PCA(5, ddof=0)
        scores = pca.fit_transform(x)[-len(X) :].get()
    assert_scores(pca, 2 * X, scores)


def test_more_than_two_billion_values(cupy, hardware):
    x = cupy.tile(cupy.asarray(X.astype("f2")), (1600, 1))
    x[-1] = 6000  # only an index past 2 ** 31 reaches it
    pca = PCA(1, ddof=0).fit(x)
    assert pca.explained_variance_[0] > 0.99 * 70 * 6000**2 / len(x)
    assert float(pca.transform(x)[-1, 0]) > 0.9 * 6000 * 70**0.5


def test_analysis_and_gaps_on_the_device(cupy):
    x = np.tile(X, (3, 1))
    pca = PCA(5).fit(x)
    for function in analysis.spe, analysis.hotelling_t2, analysis.cos2:
        np.testing.assert_allclose(
            function(pca, cupy.asarray(x)).get(), function(pca, x), rtol=2e-3, atol=1e-5
        )
    gappy, out = np.where(X[:900] > 3.5, np.nan, X[:900]), cupy.empty((900, 3), "f4")
    pca = PCA(3, missing="em").fit(cupy.asarray(gappy), sample_weight=cupy.ones(900))
    pca.transform(cupy.asarray(gappy), out=out)
    np.testing.assert_allclose(out.get(), PCA(3, missing="em").fit_transform(gappy), atol=2e-2)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_batches_on_the_device(cupy, dtype):
    x, pca = X.astype(dtype), IncrementalPCA(4)
    for batch in np.split(x, [1, 30, 9000]):
        pca.partial_fit(cupy.asarray(batch))
    assert_contract(pca, x)
    assert_contract(PCA(4).fit(lambda: map(cupy.asarray, np.split(x, 2))), x)
