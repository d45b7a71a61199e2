"""The GPU benchmark's own logic, on the test double and tiny shapes. Its times mean nothing."""

import json
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse.linalg

from tests.contract import sparse_counts

# The benchmark needs only the required libraries, pytest and Hypothesis.
ABSENT = ("dask", "distributed", "hatchling", "h5py", "polars", "pyarrow", "zarr")


def add_what_only_the_benchmark_uses(cupy, monkeypatch):
    from cupyx.scipy import sparse

    def on_host(function):
        return lambda v: function(cupy.asarray(v)).get()

    def on_device(function):
        return lambda *arguments, **options: cupy.asarray(function(*arguments, **options))

    def default_rng(seed):
        rng = np.random.default_rng(seed)
        return SimpleNamespace(
            random=on_device(rng.random), standard_normal=on_device(rng.standard_normal)
        )

    def linear_operator(shape, dtype, **products):
        products = {name: on_host(product) for name, product in products.items()}
        return scipy.sparse.linalg.LinearOperator(shape, dtype=dtype, **products)

    def svds(a, k, *, tol, maxiter):
        return map(cupy.asarray, scipy.sparse.linalg.svds(a, k, tol=tol, maxiter=maxiter))

    def add(module, **members):
        for name, member in members.items():
            monkeypatch.setitem(vars(module), name, member)

    pool = SimpleNamespace(free_bytes=int, used_bytes=int, free_all_blocks=int)
    add(cupy, get_default_memory_pool=lambda: pool, get_default_pinned_memory_pool=lambda: pool)
    add(cupy, random=SimpleNamespace(default_rng=default_rng), __version__="double")
    add(cupy.cuda, MemoryHook=type("MemoryHook", (nullcontext,), {"__enter__": lambda hook: hook}))
    add(cupy.cuda.runtime, getDeviceProperties=lambda _: {"name": b"none"}, runtimeGetVersion=int)
    add(sparse, linalg=SimpleNamespace(LinearOperator=linear_operator, svds=svds))
    csr = sparse.csr_matrix
    monkeypatch.setattr(csr, "T", property(lambda x: csr(x.get().T.tocsr())), raising=False)
    monkeypatch.setattr(csr, "__matmul__", on_device(lambda x, v: x.get() @ v.get()), raising=False)


@pytest.fixture
def gpu(cupy, double, monkeypatch):
    add_what_only_the_benchmark_uses(cupy, monkeypatch)
    from cupyx.scipy.sparse import csr_matrix

    from bench import gpu, gpu_measure, gpu_workloads

    tiny = {
        "tall": (partial(gpu_workloads.dense, 300, 20), 3),
        "wide": (partial(gpu_workloads.dense, 20, 300), 3),
        "host": (partial(gpu_workloads.dense, 300, 20, host=True), 3),
        "sparse": (lambda: csr_matrix(sparse_counts(300, 20, "f4")), 3),
    }
    monkeypatch.setattr(gpu, "WORKLOADS", tiny)
    monkeypatch.setattr(gpu, "SOLVERS_SHAPE", (100, 8))
    monkeypatch.setattr(gpu_measure, "ceilings", dict)
    monkeypatch.setattr(gpu, "seconds", lambda call, budget=0: gpu_measure.seconds(call, 1e-9))
    return gpu


def test_the_whole_run(gpu, monkeypatch):
    monkeypatch.setattr(gpu, "CHECKS", ("--version",))
    results = json.loads(json.dumps(gpu.run([])))
    assert results["checks"] == "passed"
    assert len(results["solvers"]) == 3 * len(gpu.SOLVERS)
    for title, result in results["workloads"].items():
        accurate = {name.split(",")[0] for name, row in result["rows"].items() if row["accurate"]}
        assert {"fastpca", "cupyx svds"} <= accurate
        assert title == "sparse" or "CuPy eigh" in accurate
        assert result["ratio"] > 0
        assert not result["left_out"]


def test_a_baseline_counts_at_its_first_accurate_setting(gpu, monkeypatch):
    from bench.gpu_baselines import cupy_eigh

    def rough(x, k):
        values, axes = cupy_eigh(x, k, "float32")
        return 1.001 * values, axes

    exact = partial(cupy_eigh, products="float64")
    settings = {"rough": rough, "exact": exact, "dearer": exact}
    monkeypatch.setattr(gpu, "baselines", lambda x: {"eigh": settings})
    result = gpu.compare("wide", deadline=np.inf)
    assert list(result["rows"]) == ["fastpca", "eigh, rough", "eigh, exact"]
    assert result["best"] == "eigh, exact"


def test_what_there_is_no_time_for_is_listed(gpu):
    assert gpu.check(timeout=0).startswith("UNFINISHED")
    assert gpu.compare("sparse", deadline=0)["left_out"] == ["cupyx svds, tol=0.01"]
    assert gpu.solvers(deadline=0) == {}


def test_the_checks_are_collected_on_a_bare_machine(gpu, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # Zarr has one
    code = f"""
import sys, pytest
sys.modules.update(dict.fromkeys({ABSENT}))
sys.exit(pytest.main(["-q", "--collect-only", "-p", "no:cacheprovider", *{gpu.CHECKS}]))"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
    for name in "test_cross_check.py", "test_hard_inputs.py", "test_gpu.py":
        assert name in run.stdout
