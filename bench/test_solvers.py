"""Solver x backend x workload, on pytest-benchmark."""

import os
from functools import cache

import pytest

from fastpca import PCA
from fastpca.backends import NAMES, BackendUnavailable, get_backend
from fastpca.solvers import SOLVERS

from . import truth, workloads

COMPONENTS = 3
SHRINK = 5 if os.environ.get("FASTPCA_BENCH_QUICK") else 1
MATRICES = {
    "tall": lambda: workloads.dense(50_000 // SHRINK, 128, "float32"),
    "wide": lambda: workloads.dense(200, 20_000 // SHRINK, "float64"),
    "sparse": lambda: workloads.counts(20_000 // SHRINK, 500, "float32", 0.05, clusters=4),
}


@cache
def job(name):
    x = MATRICES[name]()
    return x, truth.variances(x, COMPONENTS)


@pytest.mark.parametrize("backend", NAMES)
@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
@pytest.mark.parametrize("workload", MATRICES)
def test_fit(benchmark, workload, solver, backend):
    wrong_side = "covariance_eigh" if workload == "wide" else "gram_eigh"
    if solver == wrong_side:
        pytest.skip("the larger of the two matrices")
    try:
        get_backend(backend)
    except BackendUnavailable:
        pytest.skip(f"no {backend}")
    x, exact = job(workload)
    pca = PCA(COMPONENTS, svd_solver=solver, backend=backend)
    benchmark.group = workload
    benchmark.pedantic(pca.fit, (x,), rounds=2, warmup_rounds=1)
    errors = truth.errors(x, exact, pca.explained_variance_, pca.components_)
    assert truth.is_accurate(*errors)
