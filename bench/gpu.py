"""The card's ceilings, each solver on each backend, and `auto` beside baselines."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
import numpy as np
import torch

from fastpca import PCA
from fastpca.solvers import SOLVERS
from fastpca_kernels.cuda.launch import gemm

from . import truth, workloads
from .gpu_baselines import contenders
from .measure import best_seconds

SLAB_VALUES = 1 << 27  # drawn, or judged in float64, at a time
MAX_RANK = 1024  # as in `workloads.dense`
CLUSTERS = 40
SPARSE_SLABS = 50  # each is drawn dense

Errors = tuple[float, float]  # the largest relative error in a variance, and the largest residual


def dense(n: int, d: int, host: bool = False) -> Any:
    """`workloads.dense`, drawn on the device."""
    rng = cupy.random.default_rng(0)
    rank = min(n, d, MAX_RANK)
    deviations = cupy.arange(1, rank + 1, dtype="f4") ** -0.5
    basis, _ = cupy.linalg.qr(rng.standard_normal((d, rank), dtype="f4"))
    axes = (basis * deviations).T
    spread = cupy.sqrt((deviations**2).sum() / d + deviations[-1] ** 2)
    mean = (2 * rng.random(d, dtype="f4") - 1) * spread
    out = np.empty((n, d), "f4") if host else cupy.empty((n, d), "f4")
    step = SLAB_VALUES // d
    for start in range(0, n, step):
        part = out[start : start + step]
        block = rng.standard_normal((len(part), rank), dtype="f4") @ axes + mean
        block += rng.standard_normal(block.shape, dtype="f4") * deviations[-1]
        if host:
            block.get(out=part)
        else:
            cupy.copyto(part, block)
    return out


def counts(n: int, d: int, density: float) -> Any:
    """log1p counts in clusters, with skewed column popularity."""
    from cupyx.scipy import sparse

    rng = np.random.default_rng(0)
    rates = rng.gamma(0.4, 1, d) * np.exp(rng.standard_normal((CLUSTERS, d)))
    for _ in range(30):  # until that share of cells has a count
        rates *= density / -np.expm1(-rates).mean()
    rates = cupy.asarray(rates)
    device_rng = cupy.random.RandomState(0)
    slabs = []
    for _ in range(SPARSE_SLABS):
        clusters = device_rng.randint(0, CLUSTERS, n // SPARSE_SLABS)
        values = device_rng.poisson(rates[clusters]).astype("f4")
        slabs.append(sparse.csr_matrix(cupy.log1p(values)))
    x = sparse.vstack(slabs, "csr")
    x.sum_duplicates()
    return x


WORKLOADS = {
    "20M x 64": (partial(dense, 20_000_000, 64), 10),
    "10M x 256": (partial(dense, 10_000_000, 256), 32),
    "1M x 1,024": (partial(dense, 1_000_000, 1024), 64),
    "200,000 x 4,096": (partial(dense, 200_000, 4096), 100),
    "50,000 x 8,192": (partial(dense, 50_000, 8192), 50),
    "5,000 x 500,000": (partial(dense, 5_000, 500_000), 10),
    "1M x 5,000 CSR": (partial(counts, 1_000_000, 5_000, 0.05), 50),
    "8M x 768 host": (partial(dense, 8_000_000, 768, host=True), 64),
}


def seconds(call: Callable[[], Any], budget: float = 0.3) -> float:
    """The best time of a call and of the work that it leaves on the device."""

    def finish() -> None:
        call()
        cupy.cuda.runtime.deviceSynchronize()

    cupy.cuda.runtime.deviceSynchronize()
    return best_seconds(finish, budget)


def card() -> str:
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    cuda = cupy.cuda.runtime.runtimeGetVersion()
    return f"{name}, CUDA {cuda}, CuPy {cupy.__version__}, PyTorch {torch.__version__}"


def ceilings() -> dict[str, float]:
    """The rates of the card's memory, of its link to the host, and of its gemm."""
    size = 1 << 30
    source = cupy.ones(size, "u1")
    target = cupy.empty(size, "u1")
    pinned = cupy.cuda.alloc_pinned_memory(size)
    copy = seconds(lambda: target.data.copy_from_device(source.data, size))
    transfer = seconds(lambda: target.data.copy_from_host(pinned.ptr, size))
    rates = {
        "copy, GB/s read and written": 2 * size / 1e9 / copy,
        "pinned transfer, GB/s": size / 1e9 / transfer,
    }
    side = 8192
    for dtype, sum_dtype in ("f2", "f4"), ("f4", "f4"), ("f8", "f8"):
        x = cupy.random.default_rng(0).standard_normal((1, side, side)).astype(dtype)
        product = partial(gemm, x, x, cupy.empty(x.shape, sum_dtype))
        rates[f"{x.dtype} gemm, TFLOP/s"] = 2 * side**3 / 1e12 / seconds(product)
    return rates


def _slabs(x: Any) -> Iterator[Any]:
    """Rows of x, dense, in float64 and on the device."""
    step = SLAB_VALUES // x.shape[1]
    for start in range(0, x.shape[0], step):
        part = x[start : start + step]
        values = part.toarray() if hasattr(part, "indptr") else cupy.asarray(part)
        yield values.astype("f8")


def judge(x: Any) -> Callable[[Any, Any], Errors]:
    """A function from (variances, axes) to their largest errors against float64."""
    n, d = x.shape
    mean = sum(cupy.ones(len(slab)) @ slab for slab in _slabs(x)) / n

    def centred_rows() -> Iterator[Any]:
        return (slab - mean for slab in _slabs(x))

    def centred_columns() -> Iterator[Any]:
        return (slab - slab.mean(axis=1, keepdims=True) for slab in _slabs(x.T))

    tall = n >= d
    slabs = centred_rows() if tall else centred_columns()
    matrix = sum(z.T @ z for z in slabs) / (n - 1)  # the covariance, or else the Gram matrix
    spectrum = cupy.linalg.eigvalsh(matrix)[::-1]

    def covariance_times(vectors: Any) -> Any:
        if tall:
            return matrix @ vectors
        return sum(z.T @ (z @ vectors) for z in centred_rows()) / (n - 1)

    def errors(values: Any, axes: Any) -> Errors:
        exact = spectrum[: len(values)]
        vectors = cupy.asarray(axes).astype("f8").T
        variance_errors = abs(cupy.asarray(values) / exact - 1)
        residuals = cupy.linalg.norm(covariance_times(vectors) - vectors * exact, axis=0) / exact
        return float(variance_errors.max()), float(residuals.max())

    return errors


class _Peak(cupy.cuda.MemoryHook):
    """The most device memory that CuPy and PyTorch had in use, beyond what they had before."""

    def __init__(self) -> None:
        torch.cuda.reset_peak_memory_stats()
        self.pool = cupy.get_default_memory_pool()
        self.cupy_peak = self.pool.used_bytes()
        self.before = self.cupy_peak + torch.cuda.memory_allocated()

    def malloc_postprocess(self, **_: Any) -> None:
        self.cupy_peak = max(self.cupy_peak, self.pool.used_bytes())

    def megabytes(self) -> float:
        return (self.cupy_peak + torch.cuda.max_memory_allocated() - self.before) / 1e6


def _release() -> None:
    cupy.get_default_memory_pool().free_all_blocks()
    cupy.get_default_pinned_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()


def _format_errors(errors: Errors) -> str:
    variance_error, residual = errors
    return f"{variance_error:8.0e}{residual:8.0e}"


def _measure(fit: Callable[[], Any], errors: Callable[[Any, Any], Errors]) -> dict[str, Any]:
    """One contender's memory, time and accuracy."""
    _release()
    with _Peak() as peak:
        values, axes = fit()
    row: dict[str, Any] = {"megabytes": peak.megabytes(), "seconds": seconds(fit)}
    _release()
    row["errors"] = errors(values, axes)
    row["accurate"] = truth.is_accurate(*row["errors"])
    return row


def compare(title: str) -> dict[str, Any]:
    """Every contender on a workload. The ratio is 0 if fastpca is not accurate."""
    make, k = WORKLOADS[title]
    x = make()
    errors = judge(x)
    rows = {}
    for name, fit in contenders(x).items():
        heading = f"{title:17}{name:22}"
        try:
            row = _measure(partial(fit, x, k), errors)
        except Exception as error:
            print(f"{heading}{type(error).__name__}: {str(error)[:70]}")
            continue
        rows[name] = row
        figures = f"{1e3 * row['seconds']:9.1f} ms{row['megabytes']:8.0f} MB"
        verdict = "" if row["accurate"] else "  inaccurate"
        print(f"{heading}{figures}{_format_errors(row['errors'])}{verdict}", flush=True)
    peers = [
        (row["seconds"], name)
        for name, row in rows.items()
        if row["accurate"] and name != "fastpca"
    ]
    peer_seconds, peer = min(peers, default=(float("nan"), "none"))
    ours = rows["fastpca"]
    ratio = peer_seconds / ours["seconds"] if ours["accurate"] else 0.0
    return {"rows": rows, "best": peer, "ratio": ratio}


def _solver_seconds(pca: PCA, x: Any) -> float:
    fit = partial(pca.fit, x)
    if pca.backend == "numpy" and pca.svd_solver in ("power", "gradient"):
        return best_seconds(fit, budget=1e-9, least=1)  # hundreds of passes: once is enough
    fit()
    return seconds(fit, budget=0.1)


def solvers() -> dict[str, Any]:
    """Milliseconds and errors on 100,000 x 256 (transposed for gram_eigh), k=4."""
    tall = workloads.dense(100_000, 256, "float32")
    table = {}
    for solver in SOLVERS:
        host = tall.T.copy() if solver == "gram_eigh" else tall
        errors_of = judge(cupy.asarray(host))
        for backend in "numpy", "numba", "cupy":
            x = cupy.asarray(host) if backend == "cupy" else host
            pca = PCA(4, svd_solver=solver, backend=backend)
            time = _solver_seconds(pca, x)
            errors = errors_of(pca.explained_variance_, pca.components_)
            table[f"{solver} on {backend}"] = {"seconds": time, "errors": errors}
            print(f"{solver:17}{backend:8}{1e3 * time:9.1f} ms{_format_errors(errors)}")
    return table
