"""The GPU benchmark's matrices, and a result's errors against float64. All on the device."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
import numpy as np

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
