"""The machine's ceilings, cold starts, a very wide matrix, a refusal, and growth with the rows."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from functools import partial

import numpy as np
import scipy.sparse as sp

from fastpca import PCA

from . import workloads
from .measure import best_seconds


def _cold(module: str, shape: tuple[int, int], cache: str, k: int = 5) -> float:
    """A new process that imports PCA and fits once."""
    matrix = f"np.random.rand{shape} / np.arange(1, {shape[1]} + 1)"
    code = f"import numpy as np; from {module} import PCA; PCA({k}).fit({matrix})"
    options = {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}  # an install has bytecode
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | options, check=True)
    return time.perf_counter() - start


def _refused() -> None:
    with suppress(MemoryError):
        PCA().fit(sp.eye_array(200_000, format="csr"))
        raise AssertionError("it was not refused")


def _ceilings() -> dict[str, float]:
    """BLAS's rate, and the memory's as gemv on 2 GB sees it."""
    square, tall = np.ones((6000, 6000), "f4") / 3, np.ones((500_000, 1024), "f4")
    return {
        "float32 gemm (GFLOP/s)": 2
        * 6000**3
        / 1e9
        / best_seconds(partial(np.matmul, square, square.copy()), 2),
        "memory (GB/s)": tall.nbytes / 1e9 / best_seconds(partial(np.matmul, tall, tall[0])),
    }


def run() -> dict[str, float]:
    results = _ceilings()
    with tempfile.TemporaryDirectory() as cache:
        for module in ("fastpca", "sklearn.decomposition") * 7:
            name = f"cold 2,000 x 64, {module} (s)"
            results[name] = min(results.get(name, np.inf), _cold(module, (2000, 64), cache))
        compiled, cached = (_cold("fastpca", (4000, 3000), cache) for _ in range(2))
        results["first compile, for a job that needs every dense kernel (s)"] = compiled - cached
    results["100 x 500,000, k=10 (s)"] = best_seconds(
        partial(PCA(10).fit, workloads.dense(100, 500_000, "float64"))
    )
    results["refusing all of 200,000 x 200,000 sparse (s)"] = best_seconds(_refused, 0.1)
    for name, x in (
        ("dense", workloads.dense(100_000, 200, "float32")),
        ("CSR", workloads.counts(50_000, 20_000, "float32", 0.002)),
    ):
        for times in 1, 10:
            call = partial(
                PCA(10).fit,
                sp.vstack([x] * times, "csr") if name == "CSR" else np.tile(x, (times, 1)),
            )
            results[f"{name}, {times * x.shape[0]:,} rows (s)"] = best_seconds(call)
            tracemalloc.start()
            call()
            results[f"{name}, {times * x.shape[0]:,} rows (extra MB)"] = (
                tracemalloc.get_traced_memory()[1] / 1e6
            )
            tracemalloc.stop()
    for name, value in results.items():
        print(f"{name:64}{value:8.3f}")
    return results
