"""Everything that users call, on a small and a large input, beside what they would use instead."""

import re
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
from sklearn import decomposition
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastpca import PCA, IncrementalPCA, analysis, open_data, plot

from . import workloads
from .grid import SPIN
from .measure import best_seconds

SIZES = {"small": (3_000, 40, "float64", 5), "large": (120_000, 300, "float32", 20)}
Pair = tuple[str, Callable[[], Any], Callable[[], Any] | None]
Sklearn = decomposition.PCA


def shared_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """Those that scikit-learn has too."""
    ours, theirs = PCA(k).fit(x), Sklearn(k).fit(x)
    scores, gappy = (
        ours.transform(x),
        np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x),
    )
    for method, data in {
        "fit": x,
        "fit_transform": x,
        "transform": x,
        "inverse_transform": scores,
        "score": x,
    }.items():
        yield method, *(partial(getattr(pca, method), data) for pca in (ours, theirs))
    yield "transform, one row", partial(ours.transform, x[:1]), partial(theirs.transform, x[:1])
    yield "get_covariance", ours.get_covariance, theirs.get_covariance
    yield "get_precision", ours.get_precision, theirs.get_precision
    yield "denoise", partial(ours.denoise, x), lambda: theirs.inverse_transform(theirs.transform(x))
    counts = workloads.counts(len(x), 10 * x.shape[1], x.dtype.name, 0.02)
    inputs = {
        "pandas": pd.DataFrame(x).add_prefix("c"),
        "Polars": pl.DataFrame(x),
        "CSR": counts,
        "CSC": counts.tocsc(),
    }
    for name, data in inputs.items():
        yield (
            f"fit_transform, {name}",
            *(partial(kind(k).fit_transform, data) for kind in (PCA, Sklearn)),
        )
    for count in 0.9, None, "mle":
        yield (
            f"fit, n_components={count!r}",
            *(partial(kind(count).fit, x) for kind in (PCA, Sklearn)),
        )
    for solver in "covariance_eigh", "full", "randomized", "arpack":
        yield (
            f"fit, {solver}",
            *(partial(kind(k, svd_solver=solver).fit, x) for kind in (PCA, Sklearn)),
        )
    yield (
        "fit, scale",
        partial(PCA(k, scale=True).fit, x),
        partial(make_pipeline(StandardScaler(), Sklearn(k)).fit, x),
    )
    yield (
        "fit, missing='mean'",
        partial(PCA(k, missing="mean").fit, gappy),
        partial(make_pipeline(SimpleImputer(), Sklearn(k)).fit, gappy),
    )
    yield (
        "IncrementalPCA.fit",
        *(partial(kind(k).fit, x) for kind in (IncrementalPCA, decomposition.IncrementalPCA)),
    )


def file_calls(x: np.ndarray, k: int, folder: Path) -> Iterator[Pair]:
    """Beside reading the whole file with its own library, then scikit-learn."""
    import h5py
    import zarr
    from pyarrow import FixedSizeListArray, parquet, table
    from safetensors.numpy import load_file, save_file

    def write_hdf5(path: Path) -> None:
        with h5py.File(path, "w") as file:
            file["x"] = x

    frame, vectors = (
        pl.DataFrame(x),
        table({"x": FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])}),
    )
    formats = {
        "x.npy": (lambda path: np.save(path, x), np.load),
        "sparse.npz": (
            lambda path: sp.save_npz(path, workloads.counts(*x.shape, "float32", 0.1)),
            sp.load_npz,
        ),
        "x.h5": (write_hdf5, lambda path: h5py.File(path)["x"][:]),
        "x.zarr": (lambda path: zarr.create_array(path, data=x), lambda path: zarr.open(path)[:]),
        "x.safetensors": (
            lambda path: save_file({"x": x}, path),
            lambda path: load_file(path)["x"],
        ),
        "lists.parquet": (
            partial(parquet.write_table, vectors),
            lambda path: pl.read_parquet(path)["x"].to_numpy(),
        ),
        "columns.parquet": (frame.write_parquet, pd.read_parquet),
        "x.csv": (frame.write_csv, pd.read_csv),
    }
    for name, (write, read) in formats.items():
        write(path := folder / name)
        yield (
            f"open_data, {name}",
            lambda p=path: PCA(k).fit(open_data(p)),
            lambda p=path, read=read: Sklearn(k).fit(read(p)),
        )


def own_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """Beside the usual lines of NumPy, dask-ml or matplotlib, where there are any."""
    import dask.array as da
    from dask_ml.decomposition import PCA as DaskPCA
    from matplotlib.figure import Figure

    pca, theirs, weights = PCA(k).fit(x), Sklearn(k).fit(x), np.random.default_rng(0).random(len(x))
    few = np.where(
        np.random.default_rng(0).random(x[:3000, :40].shape) < 0.1, np.nan, x[:3000, :40]
    )
    lazy = da.from_array(x, (len(x) // 4, -1))

    def drawn(draw: Callable[[Any], Any]) -> Callable[[], None]:
        def call() -> None:
            draw((figure := Figure()).subplots())
            figure.savefig(BytesIO())

        return call

    yield (
        "fit, weights",
        partial(pca.fit, x, sample_weight=weights),
        lambda: np.linalg.eigh(np.cov(x.T, aweights=weights)),
    )
    yield (
        "fit, missing='em' (3,000 x 40)",
        partial(PCA(5, missing="em").fit, few),
        partial(make_pipeline(IterativeImputer(), Sklearn(5)).fit, few),
    )
    yield "fit, Dask", partial(PCA(k).fit, lazy), partial(DaskPCA(k, svd_solver="full").fit, lazy)
    for solver in "lanczos", "power", "gradient":
        yield (
            f"fit, {solver}, k=2",
            partial(PCA(2, svd_solver=solver).fit, x),
            partial(Sklearn(2, svd_solver="arpack").fit, x),
        )
    pca.fit(x)
    yield (
        "hotelling_t2",
        partial(analysis.hotelling_t2, pca, x),
        lambda: (theirs.transform(x) ** 2 / theirs.explained_variance_).sum(axis=1),
    )
    yield (
        "spe",
        partial(analysis.spe, pca, x),
        lambda: ((x - theirs.inverse_transform(theirs.transform(x))) ** 2).sum(axis=1),
    )
    yield (
        "cos2",
        partial(analysis.cos2, pca, x),
        lambda: theirs.transform(x) ** 2 / ((x - theirs.mean_) ** 2).sum(axis=1)[:, None],
    )
    yield (
        "plot.scores",
        drawn(lambda ax: plot.scores(pca, x, ax=ax)),
        drawn(lambda ax: ax.scatter(*theirs.transform(x)[:, :2].T)),
    )
    for function in analysis.summary, analysis.loadings, analysis.correlations, analysis.varimax:
        yield function.__name__, partial(function, pca), None
    for function in analysis.contributions, analysis.control_limits:
        yield function.__name__, partial(function, pca, x), None
    yield "parallel_analysis", partial(analysis.parallel_analysis, x), None
    for function, *data in (
        (plot.scree,),
        (plot.correlation_circle,),
        (plot.biplot, x),
        (plot.t2_spe, x),
    ):
        yield (
            f"plot.{function.__name__}",
            drawn(lambda ax, f=function, data=data: f(pca, *data, ax=ax)),
            None,
        )


def _seconds(call: Callable[[], Any] | None) -> float:
    time.sleep(SPIN)
    return float("nan") if call is None else best_seconds(call, 0.25)


def run(only: str = "") -> dict[str, Any]:
    warnings.simplefilter("ignore")
    table: dict[str, dict[str, tuple[float, float]]] = {}
    ratios = []
    for size, (n, d, dtype, k) in SIZES.items():
        x = workloads.dense(n, d, dtype, seed=1)
        with tempfile.TemporaryDirectory() as folder:
            for index, calls in enumerate(
                [shared_calls(x, k), file_calls(x, k, Path(folder)), own_calls(x, k)]
            ):
                for name, ours, theirs in calls:
                    if re.search(only, name):
                        ours()  # imports and compiles
                        row = table.setdefault(name, {})[size] = _seconds(ours), _seconds(theirs)
                        ratios += [row[1] / row[0]] * (index == 0)
    print("| Call | Small (ms) | Ratio | Large (ms) | Ratio |\n|---|---|---|---|---|")
    for name, row in table.items():
        cells = (
            f"{float(f'{1e3 * ours:.2g}'):g} | {theirs / ours:.1f}".replace("nan", "")
            for ours, theirs in row.values()
        )
        print(f"| {name} | {' | '.join(cells)} |")
    print(
        f"\nGeometric mean of the calls that scikit-learn has: {geometric_mean(ratios or [1]):.2f}"
    )
    return table
