"""Each way in which a GPU can be unusable, raised on the test double as CuPy's own exception."""

import sys

import numpy as np
import pytest

from fastpca import PCA
from fastpca.backends import BackendUnavailable
from fastpca.planning import dispatching
from tests.contract import assert_contract, assert_scores, decaying

X = decaying(1500, 150)  # wide enough for cuSOLVER
INSUFFICIENT_DRIVER = 35  # cudaErrorInsufficientDriver
MEMORY_ALLOCATION = 2  # cudaErrorMemoryAllocation

# What fails, how, and a part of the message. Only cuBLAS's and cuSOLVER's libraries can name their
# status codes, so their exceptions are made without one.
FAULTS = {
    "old driver": (
        "cupy.cuda.runtime.getDeviceCount",
        lambda real: real.CUDARuntimeError(INSUFFICIENT_DRIVER),
        "driver version is insufficient",
    ),
    "no room for a context": (
        "cupy.cuda.runtime.memGetInfo",
        lambda real: real.CUDARuntimeError(MEMORY_ALLOCATION),
        "out of memory",
    ),
    "old card": (
        "cupy.ones",
        lambda real: real.CompileException("invalid value for --gpu-architecture", "", "", ()),
        "gpu-architecture",
    ),
    "a kernel does not compile": (
        "fastpca_kernels.cuda.launch._kernel",
        lambda real: real.CompileException("cannot open source file", "", "", ()),
        "cannot open source file",
    ),
    "unwritable kernel cache": (
        "fastpca_kernels.cuda.launch._kernel",
        lambda real: PermissionError("kernel_cache"),
        "kernel_cache",
    ),
    "missing library": (
        "cupy.linalg.eigh",
        lambda real: ImportError('Failure finding "libcusolver.so.12"'),
        "libcusolver",
    ),
    "cuBLAS": (
        "cupy.cuda.device.get_cublas_handle",
        lambda real: RuntimeError.__new__(real.CUBLASError, "CUBLAS_STATUS_NOT_INITIALIZED"),
        "CUBLASError: CUBLAS_STATUS_NOT_INITIALIZED",
    ),
    "cuSOLVER": (
        "cupy.linalg.eigh",
        lambda real: RuntimeError.__new__(real.CUSOLVERError, "CUSOLVER_STATUS_INVALID_VALUE"),
        "CUSOLVERError: CUSOLVER_STATUS_INVALID_VALUE",
    ),
    "cuSOLVER's status": (
        "cupy.linalg.eigh",
        lambda real: np.linalg.LinAlgError("Error reported by xsyevd in cuSOLVER"),
        "xsyevd",
    ),
    "out of memory": ("cupy.zeros", lambda real: real.OutOfMemoryError(10**9, 0), "Out of memory"),
}
NOTHING_TO_INSTALL = {"cuSOLVER's status": np.linalg.LinAlgError, "out of memory": MemoryError}


@pytest.fixture
def inject(double, monkeypatch):
    from fastpca.backends import cupy_backend
    from tests.cupy_double import real

    def make_fail(fault):
        target, make_error, words = FAULTS[fault]
        module, _, name = target.rpartition(".")

        def fail(*arguments, **options):
            raise make_error(real)

        monkeypatch.setitem(vars(sys.modules[module]), name, fail)
        cupy_backend._try_out.cache_clear()
        return words

    return make_fail


@pytest.fixture
def gpu_is_worthwhile(monkeypatch):
    """For host data, however small."""
    monkeypatch.setattr(dispatching, "SMALL_JOB", 0)
    monkeypatch.setattr(dispatching, "GPU_WORK", 0)
    monkeypatch.setattr(dispatching, "_cpu_seconds", lambda source, settings: 60)


@pytest.mark.parametrize("where", ["host", "device"])
@pytest.mark.parametrize("fault", FAULTS)
def test_auto_finishes_on_the_cpu_and_says_why(inject, gpu_is_worthwhile, cupy, fault, where):
    words = inject(fault)
    pca = PCA(40).fit(cupy.asarray(X) if where == "device" else X)
    assert_contract(pca, X)
    assert pca.fit_report_.backend == "numba"
    assert pca.fit_report_.notes[0].startswith("The GPU could not be used")
    assert words in pca.fit_report_.notes[0]


@pytest.mark.parametrize("fault", FAULTS)
def test_by_name_it_gives_the_cause_and_the_package(inject, fault):
    words = inject(fault)
    with pytest.raises(NOTHING_TO_INSTALL.get(fault, BackendUnavailable), match=words) as caught:
        PCA(40, backend="cupy").fit(X)
    assert fault in NOTHING_TO_INSTALL or "pip install '.[cuda12]'" in str(caught.value)


def test_a_full_card(double, gpu_is_worthwhile):
    assert PCA(3).fit(X).fit_report_.backend == "cupy"
    double.free = 10**6
    pca = PCA(3).fit(X)
    assert_contract(pca, X)
    assert "The GPU is full" in pca.fit_report_.notes[0]
    with pytest.raises(MemoryError, match="The GPU is full"):
        PCA(3, backend="cupy").fit(X)


@pytest.mark.parametrize("fault", ["old driver", "old card"])
def test_one_pass_over_device_batches(inject, cupy, fault):
    words = inject(fault)
    with pytest.warns(UserWarning, match=words):
        pca = PCA(3).fit(map(cupy.asarray, np.split(X, 3)))
    assert_contract(pca, X)
    with pytest.warns(UserWarning, match=words):
        scores = pca.transform(map(cupy.asarray, np.split(X, 3)))
    assert_scores(pca, X, scores.get())


@pytest.mark.parametrize("kind", [RuntimeError, OSError, MemoryError])
def test_the_users_own_error_is_raised_at_once(double, cupy, kind):
    passes = []

    def batches():
        passes.append(None)
        yield cupy.asarray(X)
        raise kind("the user's own")

    with pytest.raises(kind, match=r"^the user's own"):
        PCA(3).fit(batches)
    assert len(passes) == 1


def test_memory_of_eigh_includes_the_workspace(double):
    """Six copies of a 1,300 x 1,300 matrix are 81 MB, however few pairs are wanted."""
    double.free = 80 * 10**6
    with pytest.raises(MemoryError, match="needs about 81 MB"):
        PCA(1, backend="cupy", svd_solver="covariance_eigh").fit(np.eye(1300))
