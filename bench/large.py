"""A file larger than its memory limit, incremental fits, and Dask."""

import multiprocessing
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastpca

from . import workloads
from .measure import best_seconds, peak_resident


def _fit_file(path: Path, streamed: bool) -> tuple[float, float]:
    data = fastpca.open_data(path) if streamed else np.load(path)
    pca = fastpca.PCA(10, memory_limit="256MB" if streamed else None)
    peak = peak_resident(partial(pca.fit, data))[2]
    return best_seconds(partial(pca.fit, data), 3), peak / 1e6


def file(columns: int, gigabytes: int = 8) -> dict[str, Any]:
    block = workloads.dense(10**8 // 4 // columns, columns, "float32")
    with tempfile.TemporaryDirectory() as folder:
        path, repeats = Path(folder, "x.npy"), 10 * gigabytes
        with path.open("wb") as out:
            header = {
                "descr": "<f4",
                "fortran_order": False,
                "shape": (repeats * len(block), columns),
            }
            np.lib.format.write_array_header_1_0(out, header)
            for _ in range(repeats):
                block.tofile(out)
            os.fsync(out.fileno())  # or writing it back would compete with the fit
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            (seconds, peak), (memory, _) = (
                pool.apply(_fit_file, (path, streamed)) for streamed in (True, False)
            )
    print(
        f"{gigabytes} GB .npy, {columns} columns: {seconds:.2f} s and {peak:.0f} MB resident; in "
        f"memory {memory:.2f} s; {seconds / memory:.2f}x"
    )
    return {"seconds": seconds, "megabytes": peak, "in memory": memory}


def _beside(title: str, ours: Any, theirs: Any) -> dict[str, float]:
    row = {"fastpca": best_seconds(ours, 2), "peer": best_seconds(theirs, 2)}
    print(
        f"{title}: {row['fastpca']:.2f} s against {row['peer']:.2f} s; "
        f"{row['peer'] / row['fastpca']:.1f}x",
        flush=True,
    )
    return row


def run() -> dict[str, Any]:
    import dask.array as da
    from dask_ml.decomposition import PCA as DaskPCA
    from sklearn.decomposition import IncrementalPCA

    def in_batches(kind: Any) -> Any:
        pca = kind(64)
        for batch in np.array_split(x, 13):  # scikit-learn's default of 5 d rows
            pca.partial_fit(batch)
        return pca.components_

    x = workloads.gpt2()
    lazy = da.from_array(x, (6300, -1))
    return {
        "partial_fit": _beside(
            "partial_fit on gpt2",
            partial(in_batches, fastpca.IncrementalPCA),
            partial(in_batches, IncrementalPCA),
        ),
        "dask": _beside(
            "Dask on gpt2",
            partial(fastpca.PCA(64).fit, lazy),
            partial(DaskPCA(64, svd_solver="full").fit, lazy),
        ),
        **{f"file of {columns} columns": file(columns) for columns in (64, 768)},
    }
