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

SLAB_VALUES = 1 << 27


def dense(n: int, d: int, host: bool = False) -> Any:
    """`workloads.dense`, drawn on the device."""
    rng, rank = cupy.random.default_rng(0), min(n, d, 1024)
    deviations = cupy.arange(1, rank + 1, dtype="f4") ** -0.5
    axes = (cupy.linalg.qr(rng.standard_normal((d, rank), dtype="f4"))[0] * deviations).T
    mean = (2 * rng.random(d, dtype="f4") - 1) * cupy.sqrt(
        (deviations**2).sum() / d + deviations[-1] ** 2
    )
    out, step = (np if host else cupy).empty((n, d), "f4"), SLAB_VALUES // d
    for start in range(0, n, step):
        part = out[start : start + step]
        block = rng.standard_normal((len(part), rank), dtype="f4") @ axes + mean
        block += rng.standard_normal(block.shape, dtype="f4") * deviations[-1]
        block.get(out=part) if host else cupy.copyto(part, block)
    return out


def counts(n: int, d: int, density: float) -> Any:
    """log1p counts in 40 clusters, with skewed column popularity."""
    from cupyx.scipy import sparse

    rng = np.random.default_rng(0)
    rates = rng.gamma(0.4, 1, d) * np.exp(rng.standard_normal((40, d)))
    for _ in range(30):
        rates *= density / -np.expm1(-rates).mean()
    rates, draw = cupy.asarray(rates), cupy.random.RandomState(0)
    parts = (draw.poisson(rates[draw.randint(0, 40, n // 50)]) for _ in range(50))
    x = sparse.vstack([sparse.csr_matrix(cupy.log1p(part.astype("f4"))) for part in parts], "csr")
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
    cupy.cuda.runtime.deviceSynchronize()
    return best_seconds(lambda: (call(), cupy.cuda.runtime.deviceSynchronize()), budget)


def card() -> str:
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    cuda = cupy.cuda.runtime.runtimeGetVersion()
    return f"{name}, CUDA {cuda}, CuPy {cupy.__version__}, PyTorch {torch.__version__}"


def ceilings() -> dict[str, float]:
    size, result = 1 << 30, {}
    a, b, pinned = (
        cupy.ones(size, "u1"),
        cupy.empty(size, "u1"),
        cupy.cuda.alloc_pinned_memory(size),
    )
    result["copy, GB/s read and written"] = (
        2 * size / 1e9 / seconds(lambda: b.data.copy_from_device(a.data, size))
    )
    result["pinned transfer, GB/s"] = (
        size / 1e9 / seconds(lambda: b.data.copy_from_host(pinned.ptr, size))
    )
    for dtype, total in ("f2", "f4"), ("f4", "f4"), ("f8", "f8"):
        x = cupy.random.default_rng(0).standard_normal((1, 8192, 8192)).astype(dtype)
        product = partial(gemm, x, x, cupy.empty(x.shape, total))
        result[f"{x.dtype} gemm, TFLOP/s"] = 2 * 8192**3 / 1e12 / seconds(product)
    return result


def _slabs(x: Any) -> Iterator[Any]:
    step = SLAB_VALUES // x.shape[1]
    for start in range(0, x.shape[0], step):
        part = x[start : start + step]
        yield (part.toarray() if hasattr(part, "indptr") else cupy.asarray(part)).astype("f8")


def judge(x: Any) -> Callable[[Any, Any], tuple[float, float]]:
    """A function from (variances, axes) to their largest errors against float64."""
    n, d = x.shape
    mean = sum(cupy.ones(len(z)) @ z for z in _slabs(x)) / n
    if n >= d:
        matrix = sum((z := slab - mean).T @ z for slab in _slabs(x)) / (n - 1)
    else:
        matrix = sum(
            (z := slab - slab.mean(axis=1, keepdims=True)).T @ z for slab in _slabs(x.T)
        ) / (n - 1)
    exact = cupy.linalg.eigvalsh(matrix)[::-1]

    def errors(values: Any, axes: Any) -> tuple[float, float]:
        v, w = exact[: len(values)], cupy.asarray(axes).astype("f8").T
        images = (
            matrix @ w
            if n >= d
            else sum((z := slab - mean).T @ (z @ w) for slab in _slabs(x)) / (n - 1)
        )
        return float(abs(cupy.asarray(values) / v - 1).max()), float(
            (cupy.linalg.norm(images - w * v, axis=0) / v).max()
        )

    return errors


class _Peak(cupy.cuda.MemoryHook):
    """The most device memory that CuPy and PyTorch had in use, beyond what they had before."""

    def __init__(self) -> None:
        self.pool, self.torch = cupy.get_default_memory_pool(), torch.cuda
        self.torch.reset_peak_memory_stats()
        self.most = self.pool.used_bytes()
        self.before = self.most + self.torch.memory_allocated()

    def malloc_postprocess(self, **_: Any) -> None:
        self.most = max(self.most, self.pool.used_bytes())

    def megabytes(self) -> float:
        return (self.most + self.torch.max_memory_allocated() - self.before) / 1e6


def _release() -> None:
    cupy.get_default_memory_pool().free_all_blocks()
    cupy.get_default_pinned_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()


def compare(title: str) -> dict[str, Any]:
    make, k = WORKLOADS[title]
    x, rows = make(), {}
    errors = judge(x)
    for name, fit in contenders(x).items():
        _release()
        try:
            with _Peak() as peak:
                result = fit(x, k)
            row = {"megabytes": peak.megabytes(), "seconds": seconds(partial(fit, x, k))}
            _release()
            row["errors"] = errors(*result)
        except Exception as error:
            print(f"{title:17}{name:22}{type(error).__name__}: {str(error)[:70]}")
            continue
        row["accurate"], rows[name] = truth.is_accurate(*row["errors"]), row
        figures = "{:9.1f} ms{:8.0f} MB{:8.0e}{:8.0e}".format(
            1e3 * row["seconds"], row["megabytes"], *row["errors"]
        )
        print(
            f"{title:17}{name:22}{figures}{'' if row['accurate'] else '  inaccurate'}", flush=True
        )
    peers = [
        (row["seconds"], name)
        for name, row in rows.items()
        if row["accurate"] and name != "fastpca"
    ]
    best, name = min(peers, default=(float("nan"), "none"))
    return {
        "rows": rows,
        "best": name,
        "ratio": best / rows["fastpca"]["seconds"] * rows["fastpca"]["accurate"],
    }


def solvers() -> dict[str, Any]:
    """Milliseconds and errors on 100,000 x 256 (transposed for gram_eigh), k=4."""
    tall, table = workloads.dense(100_000, 256, "float32"), {}
    for solver in SOLVERS:
        host = tall.T.copy() if solver == "gram_eigh" else tall
        errors = judge(cupy.asarray(host))
        for backend in "numpy", "numba", "cupy":
            x, pca = (
                cupy.asarray(host) if backend == "cupy" else host,
                PCA(4, svd_solver=solver, backend=backend),
            )
            if backend == "numpy" and solver in (
                "power",
                "gradient",
            ):  # hundreds of passes: once is enough
                time = best_seconds(partial(pca.fit, x), 1e-9, 1)
            else:
                time = seconds(partial(pca.fit(x).fit, x), 0.1)
            table[f"{solver} on {backend}"] = {
                "seconds": time,
                "errors": errors(pca.explained_variance_, pca.components_),
            }
            print(
                f"{solver:17}{backend:8}{1e3 * time:9.1f} ms"
                + "{:8.0e}{:8.0e}".format(*table[f"{solver} on {backend}"]["errors"])
            )
    return table
