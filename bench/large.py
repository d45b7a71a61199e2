"""A file larger than its memory limit, incremental fits, and Dask."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastpca

from . import workloads
from .measure import best_seconds, peak_resident

BLOCK_BYTES = 10**8  # the file is copies of a block of this size
GPT2_BATCHES = 13  # of about 5 d rows, as is scikit-learn's default
GPT2_CHUNK_ROWS = 6300  # eight chunks


def _fit_file(path: Path, streamed: bool) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    data = fastpca.open_data(path) if streamed else np.load(path)
    pca = fastpca.PCA(10, memory_limit="256MB" if streamed else None)
    fit = partial(pca.fit, data)
    _, _, peak = peak_resident(fit)
    return best_seconds(fit, budget=3), peak / 1e6


def _write_npy(path: Path, columns: int, gigabytes: int) -> None:
    block = workloads.dense(BLOCK_BYTES // (4 * columns), columns, "float32")
    copies = gigabytes * 10**9 // BLOCK_BYTES
    header = {"descr": "<f4", "fortran_order": False, "shape": (copies * len(block), columns)}
    with path.open("wb") as out:
        np.lib.format.write_array_header_1_0(out, header)
        for _ in range(copies):
            block.tofile(out)
        os.fsync(out.fileno())  # or writing it back would compete with the fit


def file(columns: int, gigabytes: int = 8) -> dict[str, float]:
    """A fit of a file that is streamed, and of the same in memory, each in a new process."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.npy")
        _write_npy(path, columns, gigabytes)
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            seconds, peak = pool.apply(_fit_file, (path,), {"streamed": True})
            in_memory, _ = pool.apply(_fit_file, (path,), {"streamed": False})
    print(
        f"{gigabytes} GB .npy, {columns} columns: {seconds:.2f} s and {peak:.0f} MB resident; in "
        f"memory {in_memory:.2f} s; {seconds / in_memory:.2f}x"
    )
    return {"seconds": seconds, "megabytes": peak, "in memory": in_memory}


def _beside(title: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> dict[str, float]:
    seconds = best_seconds(ours, budget=2)
    peer = best_seconds(theirs, budget=2)
    print(f"{title}: {seconds:.2f} s against {peer:.2f} s; {peer / seconds:.1f}x", flush=True)
    return {"fastpca": seconds, "peer": peer}


def _fit_in_batches(estimator: type, x: np.ndarray) -> np.ndarray:
    pca = estimator(64)
    for batch in np.array_split(x, GPT2_BATCHES):
        pca.partial_fit(batch)
    return pca.components_


def run() -> dict[str, Any]:
    import dask.array as da
    from dask_ml.decomposition import PCA as DaskPCA
    from sklearn.decomposition import IncrementalPCA

    x = workloads.gpt2()
    lazy = da.from_array(x, chunks=(GPT2_CHUNK_ROWS, -1))
    results = {
        "partial_fit": _beside(
            "partial_fit on gpt2",
            ours=partial(_fit_in_batches, fastpca.IncrementalPCA, x),
            theirs=partial(_fit_in_batches, IncrementalPCA, x),
        ),
        "dask": _beside(
            "Dask on gpt2",
            ours=partial(fastpca.PCA(64).fit, lazy),
            theirs=partial(DaskPCA(64, svd_solver="full").fit, lazy),
        ),
    }
    for columns in 64, 768:
        results[f"file of {columns} columns"] = file(columns)
    return results
