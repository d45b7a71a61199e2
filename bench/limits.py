"""The machine's ceilings, cold starts, a very wide matrix, refusals, and growth with the size."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastpca import PCA

from . import ceilings, workloads
from .growth import extra_megabytes, refusals
from .measure import best_seconds

COLD_REPEATS = 7


def _cold_seconds(module: str, shape: tuple[int, int], cache: str) -> float:
    """A new process that imports PCA and fits once."""
    matrix = f"np.random.rand{shape} / np.arange(1, {shape[1]} + 1)"
    code = f"import numpy as np; from {module} import PCA; PCA(5).fit({matrix})"
    options = {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}  # an install has bytecode
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | options, check=True)
    return time.perf_counter() - start


def _cold_starts() -> dict[str, float]:
    results: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(COLD_REPEATS):
            for module in "fastpca", "sklearn.decomposition":
                name = f"cold 2,000 x 64, {module} (s)"
                seconds = _cold_seconds(module, (2000, 64), cache)
                results[name] = min(seconds, results.get(name, np.inf))
        compiling = _cold_seconds("fastpca", (4000, 3000), cache)
        cached = _cold_seconds("fastpca", (4000, 3000), cache)
    results["first compile, for a job that needs every dense kernel (s)"] = compiling - cached
    return results


def _ceilings() -> dict[str, float]:
    machine = ceilings.measure()
    return {"float32 gemm (GFLOP/s)": machine.gemm / 1e9, "memory (GB/s)": machine.memory / 1e9}


def _refused(request: Callable[[], object]) -> None:
    with suppress(MemoryError):
        request()
        raise AssertionError("it was not refused")


def _warm_seconds(fit: Callable[[], object]) -> float:
    fit()  # compiles
    return best_seconds(fit)


def _extremes() -> dict[str, float]:
    wide = workloads.dense(100, 500_000, "float64")
    results = {"100 x 500,000, k=10 (s)": _warm_seconds(partial(PCA(10).fit, wide))}
    for name, request in refusals().items():
        seconds = best_seconds(partial(_refused, request), budget=0.1)
        results[f"refusing {name} of 1M x 1M sparse (s)"] = seconds
    return results


def _growth_of_fits() -> dict[str, float]:
    """Time and memory for a matrix, and for ten copies of it."""
    matrices = {
        "dense": workloads.dense(100_000, 200, "float32"),
        "CSR": workloads.counts(50_000, 20_000, "float32", density=0.002),
    }
    results = {}
    for name, x in matrices.items():
        for copies in 1, 10:
            tall = sp.vstack([x] * copies, "csr") if sp.issparse(x) else np.tile(x, (copies, 1))
            fit = partial(PCA(10).fit, tall)
            title = f"{name}, {tall.shape[0]:,} rows"
            results[f"{title} (s)"] = _warm_seconds(fit)
            results[f"{title} (extra MB)"] = extra_megabytes(fit)
    return results


def run() -> dict[str, Any]:
    results = _ceilings() | _cold_starts() | _extremes() | _growth_of_fits()
    for name, value in results.items():
        print(f"{name:64}{value:8.3f}")
    return results
