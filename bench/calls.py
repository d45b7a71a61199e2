"""Everything that users call, on a small and a large input, beside what they would use instead."""

import math
import re
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
from matplotlib.figure import Figure
from scipy.sparse.linalg import svds
from sklearn import decomposition
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastpca import PCA, IncrementalPCA, TruncatedSVD, analysis, batched_pca, open_data, plot, svd

from . import workloads
from .measure import SPIN, best_seconds
from .peers import ARPACK_TOL

# Rows, columns, dtype and components.
SIZES = {"small": (3_000, 40, "float64", 5), "large": (120_000, 300, "float32", 20)}
# For each shape of matrix, how many make a small stack and a large one.
STACKS = {(30, 3): (1_000, 200_000), (100, 16): (100, 10_000), (4_096, 64): (2, 96)}
SVDS_TOL = {"float32": ARPACK_TOL, "float64": 1e-3}  # ARPACK is its quicker solver for these
GAP_SHARE = 0.1
BUDGET_SECONDS = 0.25  # for the repeats of one call
SklearnPCA = decomposition.PCA


class Pair(NamedTuple):
    """A call of ours, and what users would call instead, if there is anything."""

    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any] | None = None


def _with_gaps(x: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(x.shape) < GAP_SHARE, np.nan, x)


def _fits(name: str, ours: Any, theirs: Any, data: Any) -> Pair:
    return Pair(name, ours=partial(ours.fit, data), theirs=partial(theirs.fit, data))


def method_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """The methods of a fitted PCA, beside scikit-learn's."""
    ours = PCA(k).fit(x)
    theirs = SklearnPCA(k).fit(x)
    arguments = {
        "fit": x,
        "fit_transform": x,
        "transform": x,
        "inverse_transform": ours.transform(x),
        "score": x,
    }
    for method, data in arguments.items():
        yield Pair(
            method,
            ours=partial(getattr(ours, method), data),
            theirs=partial(getattr(theirs, method), data),
        )
    yield Pair(
        "transform, one row",
        ours=partial(ours.transform, x[:1]),
        theirs=partial(theirs.transform, x[:1]),
    )
    yield Pair("get_covariance", ours.get_covariance, theirs.get_covariance)
    yield Pair("get_precision", ours.get_precision, theirs.get_precision)
    yield Pair(
        "denoise",
        ours=partial(ours.denoise, x),
        theirs=lambda: theirs.inverse_transform(theirs.transform(x)),
    )


def input_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """Each kind of input, beside scikit-learn."""
    counts = workloads.counts(len(x), 10 * x.shape[1], x.dtype.name, density=0.02)
    inputs = {
        "pandas": pd.DataFrame(x).add_prefix("c"),
        "Polars": pl.DataFrame(x),
        "CSR": counts,
        "CSC": counts.tocsc(),
    }
    for name, data in inputs.items():
        yield Pair(
            f"fit_transform, {name}",
            ours=partial(PCA(k).fit_transform, data),
            theirs=partial(SklearnPCA(k).fit_transform, data),
        )


def option_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """The options that scikit-learn has too, or has a pipeline for."""
    for count in 0.9, None, "mle":
        yield _fits(f"fit, n_components={count!r}", PCA(count), SklearnPCA(count), x)
    for solver in "covariance_eigh", "full", "randomized", "arpack":
        ours = PCA(k, svd_solver=solver)
        yield _fits(f"fit, {solver}", ours, SklearnPCA(k, svd_solver=solver), x)
    scaled = make_pipeline(StandardScaler(), SklearnPCA(k))
    yield _fits("fit, scale", PCA(k, scale=True), scaled, x)
    imputed = make_pipeline(SimpleImputer(), SklearnPCA(k))
    yield _fits("fit, missing='mean'", PCA(k, missing="mean"), imputed, _with_gaps(x))
    yield _fits("IncrementalPCA.fit", IncrementalPCA(k), decomposition.IncrementalPCA(k), x)


def file_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """Beside reading the whole file with its own library, then scikit-learn."""
    import h5py
    import zarr
    from pyarrow import FixedSizeListArray, parquet, table
    from safetensors.numpy import load_file, save_file

    def write_hdf5(path: Path) -> None:
        with h5py.File(path, "w") as file:
            file["x"] = x

    def write_sparse(path: Path) -> None:
        sp.save_npz(path, workloads.counts(*x.shape, "float32", density=0.1))

    def fit_opened(path: Path) -> None:
        PCA(k).fit(open_data(path))

    def fit_read(read: Callable[[Path], Any], path: Path) -> None:
        SklearnPCA(k).fit(read(path))

    frame = pl.DataFrame(x)
    vectors = table({"x": FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])})
    formats = {  # how to write each, and how to read it
        "x.npy": (lambda path: np.save(path, x), np.load),
        "sparse.npz": (write_sparse, sp.load_npz),
        "x.h5": (write_hdf5, lambda path: h5py.File(path)["x"][:]),
        "x.zarr": (lambda path: zarr.create_array(path, data=x), lambda path: zarr.open(path)[:]),
        "x.safetensors": (partial(save_file, {"x": x}), lambda path: load_file(path)["x"]),
        "lists.parquet": (
            partial(parquet.write_table, vectors),
            lambda path: pl.read_parquet(path)["x"].to_numpy(),
        ),
        "columns.parquet": (frame.write_parquet, pd.read_parquet),
        "x.csv": (frame.write_csv, pd.read_csv),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, read) in formats.items():
            path = Path(folder, name)
            write(path)
            yield Pair(
                f"open_data, {name}",
                ours=partial(fit_opened, path),
                theirs=partial(fit_read, read, path),
            )


def own_fit_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """Fits that scikit-learn's PCA lacks, beside the usual lines of NumPy, dask-ml or ARPACK."""
    import dask.array as da
    from dask_ml.decomposition import PCA as DaskPCA

    weights = np.random.default_rng(0).random(len(x))
    yield Pair(
        "fit, weights",
        ours=partial(PCA(k).fit, x, sample_weight=weights),
        theirs=lambda: np.linalg.eigh(np.cov(x.T, aweights=weights)),
    )
    imputed = make_pipeline(IterativeImputer(), SklearnPCA(5))
    corner = _with_gaps(x[:3000, :40])
    yield _fits("fit, missing='em' (3,000 x 40)", PCA(5, missing="em"), imputed, corner)
    lazy = da.from_array(x, chunks=(len(x) // 4, -1))
    yield _fits("fit, Dask", PCA(k), DaskPCA(k, svd_solver="full"), lazy)
    for solver in "lanczos", "power", "gradient":
        arpack = SklearnPCA(2, svd_solver="arpack", tol=ARPACK_TOL)
        yield _fits(f"fit, {solver}, k=2", PCA(2, svd_solver=solver), arpack, x)


def svd_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """Beside scikit-learn's defaults, and `svds` at the loosest `tol` that meets the contract."""
    counts = workloads.counts(len(x), 10 * x.shape[1], x.dtype.name, density=0.02)
    yield _fits("TruncatedSVD.fit, CSR", TruncatedSVD(k), decomposition.TruncatedSVD(k), counts)
    tol = SVDS_TOL[x.dtype.name]
    inputs = {"tall": x, "wide": x.T.copy(), "CSR": counts, "wide CSR": counts.T.tocsr()}
    for name, data in inputs.items():
        theirs = partial(svds, data, k, tol=tol, rng=0)
        yield Pair(f"svd, {name}", ours=partial(svd, data, k), theirs=theirs)


def _stacked_eigh(stack: np.ndarray) -> Any:
    centred = stack - stack.mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred.swapaxes(1, 2) @ centred / (stack.shape[1] - 1))


def batched_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """Beside NumPy's stacked `eigh`, on as many matrices as `STACKS` has for this size of x."""
    for (n, d), (few, many) in STACKS.items():
        count = few if len(x) == SIZES["small"][0] else many
        stack = workloads.dense(count * n, d, x.dtype.name).reshape(count, n, d)
        ours = partial(batched_pca, stack, min(k, d))
        yield Pair(f"batched_pca, {n:,} x {d}", ours, theirs=partial(_stacked_eigh, stack))


def _drawn(draw: Callable[..., Any], *arguments: Any) -> Callable[[], None]:
    """A call that draws on a new figure, and renders it."""

    def call() -> None:
        figure = Figure()
        draw(*arguments, ax=figure.subplots())
        figure.savefig(BytesIO())

    return call


def analysis_calls(x: np.ndarray, k: int) -> Iterator[Pair]:
    """`analysis` and `plot`, beside the usual lines of NumPy or matplotlib, where there are any."""
    pca = PCA(k).fit(x)
    theirs = SklearnPCA(k).fit(x)

    def hotelling_t2() -> np.ndarray:
        return (theirs.transform(x) ** 2 / theirs.explained_variance_).sum(axis=1)

    def spe() -> np.ndarray:
        return ((x - theirs.inverse_transform(theirs.transform(x))) ** 2).sum(axis=1)

    def cos2() -> np.ndarray:
        return theirs.transform(x) ** 2 / ((x - theirs.mean_) ** 2).sum(axis=1)[:, None]

    def scatter(ax: Any) -> None:
        ax.scatter(*theirs.transform(x)[:, :2].T)

    yield Pair("hotelling_t2", partial(analysis.hotelling_t2, pca, x), hotelling_t2)
    yield Pair("spe", partial(analysis.spe, pca, x), spe)
    yield Pair("cos2", partial(analysis.cos2, pca, x), cos2)
    yield Pair("plot.scores", _drawn(plot.scores, pca, x), _drawn(scatter))
    for function in analysis.summary, analysis.loadings, analysis.correlations, analysis.varimax:
        yield Pair(function.__name__, partial(function, pca))
    for function in analysis.contributions, analysis.control_limits:
        yield Pair(function.__name__, partial(function, pca, x))
    yield Pair("parallel_analysis", partial(analysis.parallel_analysis, x))
    for function in plot.scree, plot.correlation_circle:
        yield Pair(f"plot.{function.__name__}", _drawn(function, pca))
    for function in plot.biplot, plot.t2_spe:
        yield Pair(f"plot.{function.__name__}", _drawn(function, pca, x))


GROUPS = (
    method_calls,
    input_calls,
    option_calls,
    file_calls,
    own_fit_calls,
    svd_calls,
    batched_calls,
    analysis_calls,
)


def _seconds(call: Callable[[], Any] | None) -> float:
    time.sleep(SPIN)
    return math.nan if call is None else best_seconds(call, BUDGET_SECONDS)


def _format_cells(ours: float, theirs: float) -> str:
    """Our milliseconds to two figures, and the ratio if there is one."""
    milliseconds = float(f"{1e3 * ours:.2g}")
    ratio = "" if math.isnan(theirs) else f"{theirs / ours:.1f}"
    return f"{milliseconds:g} | {ratio}"


def run(only: str = "") -> dict[str, Any]:
    """Our seconds and theirs, by call and size, for the calls whose names match a pattern."""
    warnings.simplefilter("ignore")
    table: dict[str, dict[str, tuple[float, float]]] = {}
    for size, (n, d, dtype, k) in SIZES.items():
        x = workloads.dense(n, d, dtype, seed=1)
        for group in GROUPS:
            for pair in group(x, k):
                if not re.search(only, pair.name):
                    continue
                pair.ours()  # imports and compiles
                ours = _seconds(pair.ours)
                theirs = _seconds(pair.theirs)
                table.setdefault(pair.name, {})[size] = (ours, theirs)
    print("| Call | Small (ms) | Ratio | Large (ms) | Ratio |\n|---|---|---|---|---|")
    for name, row in table.items():
        cells = " | ".join(_format_cells(*seconds) for seconds in row.values())
        print(f"| {name} | {cells} |")
    for size in SIZES:
        timed = {name: row[size] for name, row in table.items()}
        ratios = {name: theirs / ours for name, (ours, theirs) in timed.items() if theirs > 0}
        if ratios:
            worst = min(ratios, key=ratios.__getitem__)
            middle = median(ratios.values())
            print(f"\n{size}: median {middle:.2f}, worst {ratios[worst]:.2f} ({worst})")
    return table
