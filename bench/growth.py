"""The time and the memory of calls, with ten times the rows and with ten times the columns."""

import pickle
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import xarray as xr
from anndata import AnnData

from fastpca import PCA, IncrementalPCA, TruncatedSVD, analysis, batched_pca, integrations, svd

from . import workloads
from .measure import best_seconds

BASE = (10_000, 300)
GROWTH = {"Base": (1, 1), "Rows x 10": (10, 1), "Columns x 10": (1, 10)}
K = 10
STACKED_ROWS = 50  # of each matrix in a stack
GAP_SHARE = 0.05
BATCH_ROWS = 100
BUDGET_SECONDS = 0.05


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak, beyond the input and the result


def extra_megabytes(call: Callable[[], object]) -> float:
    """At the peak, less what the result holds."""
    tracemalloc.start()
    _result = call()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return (peak - held) / 1e6


def _streamed(x: np.ndarray) -> np.ndarray:
    pca = IncrementalPCA(K)
    for batch in np.array_split(x, len(x) // BATCH_ROWS):
        pca.partial_fit(batch)
    return pca.components_


def _calls(n: int, d: int) -> dict[str, Callable[[], Any]]:
    x = workloads.dense(n, d, "float32", decay=2)
    counts = workloads.counts(n, 10 * d, "float32", density=0.01, clusters=2 * K)
    gappy = np.where(np.random.default_rng(0).random(x.shape, "f4") < GAP_SHARE, np.nan, x)
    pca = PCA(K).fit(x)
    of_counts = PCA(K).fit(counts)
    filling = PCA(K, missing="mean").fit(gappy)
    calls = {
        "svd": partial(svd, x, K),
        "svd, CSR": partial(svd, counts, K),
        "TruncatedSVD.fit_transform, CSR": partial(TruncatedSVD(K).fit_transform, counts),
        "batched_pca": partial(batched_pca, x.reshape(-1, STACKED_ROWS, d), K),
        "fit, missing='mean'": partial(PCA(K, missing="mean").fit, gappy),
        "partial_fit, 100 rows at a time": partial(_streamed, x),
        "transform, CSC": partial(of_counts.transform, counts.tocsc()),
        "project, with gaps": partial(pca.project, gappy),
        "denoise": partial(pca.denoise, x),
        "score": partial(pca.score, x),
        "truncate and pickle": lambda: pickle.dumps(pca.truncate(2)),
        "t2_and_spe, CSR": partial(analysis.t2_and_spe, of_counts, counts),
        "t2_and_spe, with gaps": partial(analysis.t2_and_spe, filling, gappy),
        "rotate": partial(analysis.rotate, pca, "promax"),
        "cross_validate": partial(analysis.cross_validate, x, K, n_folds=3),
        "scanpy.pca, scaled": partial(integrations.scanpy.pca, AnnData(counts), K, scale=True),
        "xarray.eof": partial(integrations.xarray.eof, xr.DataArray(x, dims=["time", "cell"]), K),
    }
    for name in "cos2", "spe_contributions", "t2_contributions", "control_limits":
        calls[name] = partial(getattr(analysis, name), pca, x)
    return calls


def _cost(call: Callable[[], Any]) -> Cost:
    call()  # imports and compiles
    return Cost(
        seconds=best_seconds(call, BUDGET_SECONDS, least=1), megabytes=extra_megabytes(call)
    )


def growth() -> dict[str, Any]:
    """By call and size. It prints them as a table."""
    table: dict[str, dict[str, Cost]] = {}
    n, d = BASE
    for size, (taller, wider) in GROWTH.items():
        for name, call in _calls(taller * n, wider * d).items():
            table.setdefault(name, {})[size] = _cost(call)
    print(f"| Call on {n:,} x {d}: ms, and MB beyond the result | {' | '.join(GROWTH)} |")
    print(f"|---|{'---|' * len(GROWTH)}")
    for name, row in table.items():
        cells = (f"{1e3 * seconds:,.1f}, {megabytes:.0f}" for seconds, megabytes in row.values())
        print(f"| {name} | {' | '.join(cells)} |")
    return {
        name: {size: cost._asdict() for size, cost in row.items()} for name, row in table.items()
    }


def refusals() -> dict[str, Callable[[], Any]]:
    """Requests that no machine has the memory for."""
    huge = sp.eye_array(1_000_000, format="csr")
    pca = PCA(1).fit(huge[:3])
    return {
        "all components": partial(PCA().fit, huge),
        "svd, k=500,000": partial(svd, huge, 500_000),
        "get_covariance": pca.get_covariance,
        "denoise": partial(pca.denoise, huge),
        "spe_contributions": partial(analysis.spe_contributions, pca, huge),
        "parallel_analysis": partial(analysis.parallel_analysis, huge),
        "cross_validate, 500,000": partial(analysis.cross_validate, huge, 500_000),
    }
