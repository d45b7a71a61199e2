"""A machine on which Numba cannot be imported, cannot compile, or cannot keep its cache."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import LoweringError

from fastpca import PCA, IncrementalPCA
from fastpca.backends import BackendUnavailable, numba_backend
from fastpca_kernels.cpu import probe
from tests.contract import assert_contract, assert_scores, decaying

X = decaying(60_000, 20, "f4")  # too large to be left to NumPy
NOTE = "Numba could not be used"


def raising(error):
    def function(*arguments, **options):
        raise error

    return function


@pytest.fixture(params=["not installed", "cannot compile", "disabled"])
def cause(request, monkeypatch):
    """Breaks Numba, and gives what a message should then say."""
    if request.param == "not installed":
        monkeypatch.setitem(sys.modules, "numba.core.errors", None)
        monkeypatch.delitem(sys.modules, numba_backend.__name__)
        return "ModuleNotFoundError"
    if request.param == "cannot compile":
        monkeypatch.setattr(probe, "_square_and_add", raising(OSError("cannot map memory")))
        return "cannot map memory"
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    return "NUMBA_DISABLE_JIT is set"


def test_auto_fits_on_numpy_and_says_why(cause):
    pca = PCA(3).fit(X)
    assert_contract(pca, X)
    assert pca.fit_report_.backend == "numpy"
    assert pca.fit_report_.notes[0].startswith(NOTE)
    assert cause in pca.fit_report_.notes[0]


def test_by_name_it_raises(cause):
    with pytest.raises(BackendUnavailable, match=f"'numba' is not available.*{cause}.*pip install"):
        PCA(3, backend="numba").fit(X)


def test_one_pass(cause):
    with pytest.warns(UserWarning, match=cause):
        pca = PCA(3).fit(iter(np.split(X, 4)))
    assert_contract(pca, X)
    with pytest.warns(UserWarning, match=cause):
        assert_scores(pca, X, pca.transform(iter(np.split(X, 4))))
    with pytest.warns(UserWarning, match=cause):
        assert_contract(IncrementalPCA(3).partial_fit(X), X)


def test_lazy_result(cause):
    dask_array = pytest.importorskip("dask.array")
    x = dask_array.from_array(X, chunks=(20_000, -1))
    pca = PCA(3).fit(x)
    with pytest.warns(UserWarning, match=cause):
        scores = pca.transform(x)
    assert_scores(pca, X, scores.compute())


def test_a_kernel_that_fails_to_compile_midway(monkeypatch):
    monkeypatch.setattr(numba_backend.dense, "scatter", raising(LoweringError("no such type")))
    pca = PCA(3).fit(lambda: np.split(X, 4))
    assert_contract(pca, X)
    assert "no such type" in pca.fit_report_.notes[0]
    with pytest.raises(BackendUnavailable, match="no such type"):
        PCA(3, backend="numba").fit(X)


def test_an_iterator_is_not_picked_up_midway(monkeypatch):
    pca = PCA(3).fit(X[:100])
    monkeypatch.setattr(numba_backend.dense, "project", raising(LoweringError("no such type")))
    with pytest.raises(BackendUnavailable, match="no such type"):
        pca.transform(iter(np.split(X, 4)))


@pytest.mark.parametrize("backend", ["auto", "numba"])
@pytest.mark.parametrize("kind", [RuntimeError, ImportError, MemoryError, LoweringError])
def test_the_users_own_error_is_raised_at_once(backend, kind):
    passes = []

    def batches():
        passes.append(None)
        yield X[:100]
        raise kind("the user's own")

    with pytest.raises(kind, match="the user's own") as caught:
        PCA(3, backend=backend).fit(batches)
    assert caught.type is kind
    assert len(passes) == 1


def test_the_users_own_error_in_a_dask_task():
    dask_array = pytest.importorskip("dask.array")
    x = dask_array.from_array(X).map_blocks(raising(RuntimeError("the user's own")), meta=X[:0])
    with pytest.raises(RuntimeError, match=r"^the user's own"):
        PCA(3, backend="numba").fit(x)


def cache_hits(folder, preamble=""):
    """Runs a kernel in a new process, and says whether it came from the cache."""
    code = f"""{preamble}
import numpy as np
from fastpca_kernels.cpu.probe import _square_and_add as kernel
values = np.full(16, 3.0)
kernel(values)
assert values[0] == 12
print(len(kernel.stats.cache_hits))"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-B", "-c", code]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return int(run.stdout)


def test_a_damaged_cache_is_written_again(tmp_path):
    assert cache_hits(tmp_path) == 0
    (index,) = tmp_path.rglob("*.nbi")
    (data,) = tmp_path.rglob("*.nbc")
    index.write_bytes(index.read_bytes()[:40])
    assert cache_hits(tmp_path) == 0
    sound = data.read_bytes()
    data.write_bytes(sound[:500] + bytes(1000) + sound[1500:])  # in the machine code
    assert cache_hits(tmp_path) == 0
    assert cache_hits(tmp_path) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs rlimit")
def test_a_full_disk(tmp_path):
    quota = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    assert cache_hits(tmp_path, quota) == 0
    assert not list(tmp_path.rglob("*.nbc"))
