"""Threads, forks, cold starts, signals and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

from fastpca import PCA
from tests.contract import decaying, sparse_counts

X = decaying(5000, 230, "f4")


def axes(n_threads=None, solver="lanczos"):
    return PCA(4, backend="numba", svd_solver=solver, n_threads=n_threads).fit(X).components_


def python(code, **environment):
    command = [sys.executable, "-c", f"import sys, numpy as np, fastpca\n{code}"]
    return subprocess.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_many_threads_leave_blas_as_it_was():
    expected = axes()
    before = threadpool_info()
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(axes, [1, 2, None, 4] * 6, ["auto", "lanczos", "randomized"] * 8):
            np.testing.assert_allclose(result, expected, atol=1e-3)
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    expected = axes(2)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for result in pool.map_async(axes, [2, 2]).get(60):
            assert np.array_equal(result, expected)


def test_in_a_parallel_grid_search():
    x = decaying(900, 5) @ decaying(5, 12) + 0.01 * np.random.default_rng(0).normal(size=(900, 12))
    search = GridSearchCV(PCA(backend="numba"), {"n_components": [2, 5, 11]}, cv=2, n_jobs=2)
    assert search.fit(x).best_params_ == {"n_components": 5}


def test_processes_share_a_cold_cache(tmp_path):
    code = "print(fastpca.PCA(1, backend='numba').fit(np.eye(3) * 2).explained_variance_.round(9))"
    runs = [python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(3)]
    assert [run.communicate()[0] for run in runs] == ["[2.]\n"] * 3
    assert list(tmp_path.rglob("*.nbc"))


def test_no_writable_cache():
    code = """
import numba.core.caching
numba.core.caching._CacheLocator.ensure_cache_path = lambda self: open('/', 'w')
print(fastpca.PCA(1, backend='numba').fit(np.eye(3) * 2).explained_variance_.round(9))"""
    assert python(code).communicate()[0] == "[2.]\n"


def test_small_jobs_import_neither_numba_nor_cupy():
    code = """
x = np.random.rand(2000, 64)
fastpca.PCA(5).fit(x).transform(x)
print(sorted({'numba', 'cupy'} & set(sys.modules)))"""
    assert python(code).communicate()[0] == "[]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals")
def test_ctrl_c_stops_a_pass_that_would_take_an_hour():
    code = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.broadcast_to(np.arange(500, dtype='f4'), (2 * 10**9, 500))
pca = fastpca.PCA(1, backend='numba', svd_solver='covariance_eigh')
pca.fit(x[:9])
print(flush=True)
pca.fit(x)"""
    run = python(code)
    try:
        run.stdout.readline()
        time.sleep(0.3)
        run.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in run.communicate(timeout=60)[0]
    finally:
        run.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="needs rlimit")
def test_refusal_under_a_memory_cap():
    code = """
import resource, scipy.sparse
resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))
for n in 200_000, 15_000:
    try:
        fastpca.PCA(backend='numba').fit(scipy.sparse.eye_array(n, format='csr'))
    except MemoryError as error:
        print(error)"""
    assert python(code, OMP_NUM_THREADS="1").communicate()[0].count("ask for fewer components") == 2


@pytest.mark.parametrize(
    "make, options",
    [
        (lambda: np.tile(X, (10, 1)), {"scale": True}),
        (lambda: np.tile(X, (10, 1)).T, {}),
        (lambda: np.tile(decaying(5000, 230, "u1"), (30, 1)), {"svd_solver": "lanczos"}),
        (lambda: sparse_counts(2000, 500)[np.arange(100_000) % 2000], {"svd_solver": "lanczos"}),
    ],
)
def test_the_data_is_never_copied(make, options):
    x, pca = make(), PCA(3, backend="numba", n_threads=2, **options)
    pca.fit_transform(x)
    tracemalloc.start()
    try:
        pca.fit_transform(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (x.nbytes if isinstance(x, np.ndarray) else x.data.nbytes) / 2
