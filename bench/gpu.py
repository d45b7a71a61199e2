"""The checks that need a GPU, `auto` beside baselines, and each solver, all in ten minutes.

Each part has a share of the time. What does not fit is left out, and listed.
"""

import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from statistics import geometric_mean
from time import monotonic
from typing import Any

import cupy

from fastpca import PCA
from fastpca.solvers import SOLVERS

from . import gpu_measure, truth, workloads
from .gpu_baselines import Fit, baselines
from .gpu_measure import Peak, release, seconds
from .gpu_workloads import WORKLOADS, Errors, judge
from .measure import best_seconds
from .peers import estimator

# Seconds from the start by which each part stops. What it has begun by then, it finishes.
CHECKS_END = 220
WORKLOADS_END = 480
SOLVERS_END = 540
CHECKS = (
    "tests/solvers",
    "tests/accuracy",
    "tests/backends/test_gpu.py",
    "tests/fitting",
    "tests/moments",
    "tests/analysis",
    "tests/estimators",
    "-k",
    "cupy or test_gpu.py",
)
SOLVERS_SHAPE = (100_000, 256)
SOLVERS_K = 4

Row = dict[str, Any]


def run(names: Sequence[str]) -> dict[str, Any]:
    """Everything, or only the workloads that are named."""
    start = monotonic()
    results: dict[str, Any] = {}
    if not names:
        results["checks"] = check(timeout=CHECKS_END)
    results["card"] = gpu_measure.card()
    results["ceilings"] = gpu_measure.ceilings()
    results["workloads"] = compare_all(names or list(WORKLOADS), start + WORKLOADS_END)
    if not names:
        results["solvers"] = solvers(start + SOLVERS_END)
    summarise(results)
    return results


def check(timeout: float) -> str:
    """Run the cross-check and the hard inputs. Nothing is timed if they fail."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *CHECKS]
    try:
        subprocess.run(command, check=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return "UNFINISHED: they ran out of time"
    return "passed"


def summarise(results: dict[str, Any]) -> None:
    rates = {name: round(rate) for name, rate in results["ceilings"].items()}
    print(f"\n{results['card']}\n{rates}\nChecks: {results.get('checks', 'not run')}")
    for title, result in results["workloads"].items():
        milliseconds = 1e3 * result["rows"]["fastpca"]["seconds"]
        left_out = f"  (no time for {', '.join(result['left_out'])})" if result["left_out"] else ""
        print(f"{title:17}{milliseconds:9.1f} ms{result['ratio']:6.1f}x {result['best']}{left_out}")
    ratios = [result["ratio"] for result in results["workloads"].values()]
    print(f"Geometric mean: {geometric_mean(ratios) if all(ratios) else 0:.1f}x")


def compare_all(titles: Sequence[str], deadline: float) -> dict[str, Any]:
    """Each workload may use an equal share of the time that is left."""
    results = {}
    for index, title in enumerate(titles):
        share = (deadline - monotonic()) / (len(titles) - index)
        results[title] = compare(title, monotonic() + share)
        release()
    return results


def compare(title: str, deadline: float) -> dict[str, Any]:
    """fastpca and each baseline at its best. The ratio is 0 if fastpca is not accurate."""
    make, k = WORKLOADS[title]
    x = make()
    measure = partial(_measure, x=x, k=k, errors_of=judge(x))
    ours = measure(partial(estimator, "fastpca"))
    _show(title, "fastpca", ours)
    rows = {}
    left_out = []
    for baseline, settings in baselines(x).items():
        for setting, fit in settings.items():
            name = f"{baseline}, {setting}"
            if monotonic() > deadline:
                left_out.append(name)
                break
            try:
                rows[name] = measure(fit)
            except Exception as error:  # a baseline may refuse the data, or run out of memory
                print(f"{title:17}{name:46}{type(error).__name__}: {str(error)[:60]}", flush=True)
                continue
            _show(title, name, rows[name])
            if rows[name]["accurate"]:
                break
    accurate = [(row["seconds"], name) for name, row in rows.items() if row["accurate"]]
    best_time, best = min(accurate, default=(float("nan"), "none is accurate"))
    return {
        "rows": {"fastpca": ours, **rows},
        "best": best,
        "ratio": best_time / ours["seconds"] if ours["accurate"] else 0.0,
        "left_out": left_out,
    }


def _measure(fit: Fit, x: Any, k: int, errors_of: Callable[[Any, Any], Errors]) -> Row:
    """Memory, accuracy and time. An inaccurate fit has only the time of its first, cold run."""
    release()
    start = monotonic()
    with Peak() as peak:
        values, axes = fit(x, k)
    cupy.cuda.runtime.deviceSynchronize()
    row = {"seconds": monotonic() - start, "megabytes": peak.megabytes()}
    release()
    errors = errors_of(values, axes)
    accurate = truth.is_accurate(*errors)
    if accurate:
        release()
        fit(x, k)  # to fill the memory pools again
        row["seconds"] = seconds(partial(fit, x, k))
    return row | {"errors": errors, "accurate": accurate}


def _show(title: str, name: str, row: Row) -> None:
    figures = f"{1e3 * row['seconds']:9.1f} ms{row['megabytes']:8.0f} MB"
    verdict = "" if row["accurate"] else "  inaccurate"
    print(f"{title:17}{name:46}{figures}{_format_errors(row['errors'])}{verdict}", flush=True)


def _format_errors(errors: Errors) -> str:
    variance_error, residual = errors
    return f"{variance_error:8.0e}{residual:8.0e}"


def _solver_seconds(pca: PCA, x: Any) -> float:
    fit = partial(pca.fit, x)
    if pca.backend == "numpy" and pca.svd_solver in ("power", "gradient"):
        return best_seconds(fit, budget=1e-9, least=1)  # hundreds of passes: once is enough
    fit()
    return seconds(fit, budget=0.1)


def solvers(deadline: float) -> dict[str, Any]:
    """Time and errors of each solver on each backend. The data is transposed for gram_eigh."""
    tall = workloads.dense(*SOLVERS_SHAPE, "float32")
    table = {}
    for backend in "cupy", "numba", "numpy":
        for solver in SOLVERS:
            if monotonic() > deadline:
                print(f"{solver:17}{backend:8}left out for lack of time")
                continue
            host = tall.T.copy() if solver == "gram_eigh" else tall
            device = cupy.asarray(host)
            pca = PCA(SOLVERS_K, svd_solver=solver, backend=backend)
            time = _solver_seconds(pca, device if backend == "cupy" else host)
            errors = judge(device)(pca.explained_variance_, pca.components_)
            table[f"{solver} on {backend}"] = {"seconds": time, "errors": errors}
            print(f"{solver:17}{backend:8}{1e3 * time:9.1f} ms{_format_errors(errors)}", flush=True)
    return table
