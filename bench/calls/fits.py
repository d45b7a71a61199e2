"""Fits of data in memory, beside scikit-learn, SciPy, dask-ml or the usual lines of NumPy."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse.linalg import svds
from sklearn import decomposition
from sklearn.decomposition import PCA as SklearnPCA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastpca import PCA, IncrementalPCA, TruncatedSVD, batched_pca, svd

from .. import workloads
from ..peers import ARPACK_TOL
from .pairs import Case, Pair, same_method

# For each shape of matrix, how many make a small stack and a large one.
STACKS = {(30, 3): (1_000, 200_000), (100, 16): (100, 10_000), (4_096, 64): (2, 96)}
SVDS_TOL = {"float32": ARPACK_TOL, "float64": 1e-3}  # ARPACK is its quicker solver for these
BATCHES = 10


def pairs(case: Case) -> Iterator[Pair]:
    for group in _inputs, _options, _beyond_scikit_learn, _incremental, _svds, _batched:
        yield from group(case)


def _fits(name: str, ours: Any, theirs: Any, data: Any) -> Pair:
    return same_method(name, "fit", ours, theirs, data)


def _inputs(case: Case) -> Iterator[Pair]:
    k = case.k
    yield _fits("fit", PCA(k), SklearnPCA(k), case.x)
    inputs = {
        "fit_transform": case.x,
        "fit_transform, pandas": case.frame,
        "fit_transform, Polars": pl.DataFrame(case.x),
        "fit_transform, CSR": case.counts,
        "fit_transform, CSC": case.counts.tocsc(),
    }
    for name, data in inputs.items():
        yield same_method(name, "fit_transform", PCA(k), SklearnPCA(k), data)


def _options(case: Case) -> Iterator[Pair]:
    """Those that scikit-learn has too, or has a pipeline for."""
    x = case.x
    k = case.k
    for count in 0.9, None, "mle":
        yield _fits(f"fit, n_components={count!r}", PCA(count), SklearnPCA(count), x)
    for solver in "covariance_eigh", "full", "randomized", "arpack":
        ours = PCA(k, svd_solver=solver)
        yield _fits(f"fit, {solver}", ours, SklearnPCA(k, svd_solver=solver), x)
    for solver in "lanczos", "power", "gradient":
        arpack = SklearnPCA(2, svd_solver="arpack", tol=ARPACK_TOL)
        yield _fits(f"fit, {solver}, k=2", PCA(2, svd_solver=solver), arpack, x)
    scaled = make_pipeline(StandardScaler(), SklearnPCA(k))
    yield _fits("fit, scale", PCA(k, scale=True), scaled, x)
    imputed = make_pipeline(SimpleImputer(), SklearnPCA(k))
    yield _fits("fit, missing='mean'", PCA(k, missing="mean"), imputed, case.gappy)
    imputed = make_pipeline(IterativeImputer(), SklearnPCA(5))
    corner = case.gappy[:3000, :40].copy()
    yield _fits("fit, missing='em' (3,000 x 40)", PCA(5, missing="em"), imputed, corner)
    narrow = case.gappy[:, :6].copy()
    imputed = make_pipeline(IterativeImputer(), SklearnPCA(2))
    yield _fits("fit, missing='em', 6 columns", PCA(2, missing="em"), imputed, narrow)


def _beyond_scikit_learn(case: Case) -> Iterator[Pair]:
    import dask.array as da
    from dask_ml.decomposition import PCA as DaskPCA

    x = case.x
    k = case.k
    weights = np.random.default_rng(0).random(len(x))
    yield Pair(
        "fit, weights",
        ours=partial(PCA(k).fit, x, sample_weight=weights),
        theirs=lambda: np.linalg.eigh(np.cov(x.T, aweights=weights)),
    )
    lazy = da.from_array(x, chunks=(len(x) // 4, -1), name=False)
    yield _fits("fit, Dask", PCA(k), DaskPCA(k, svd_solver="full"), lazy)
    covariance = np.cov(x[:3000].T)
    yield Pair(
        "fit_covariance",
        ours=partial(PCA(k).fit_covariance, covariance),
        theirs=partial(np.linalg.eigh, covariance),
    )


def _incremental(case: Case) -> Iterator[Pair]:
    """scikit-learn cannot merge, so its estimator reads the other's rows."""
    k = case.k
    ours = partial(IncrementalPCA, k)
    theirs = partial(decomposition.IncrementalPCA, k)
    yield _fits("IncrementalPCA.fit", ours(), theirs(), case.x)
    batches = np.array_split(case.x, BATCHES)

    def fed(estimator: Any, batches: list[np.ndarray]) -> np.ndarray:
        for batch in batches:
            estimator.partial_fit(batch)
        return estimator.components_

    yield Pair(
        f"partial_fit, {BATCHES} batches",
        ours=lambda: fed(ours(), batches),
        theirs=lambda: fed(theirs(), batches),
    )
    first, second = (ours().fit(batch) for batch in batches[:2])
    started = theirs().partial_fit(batches[0][: 2 * k])
    yield Pair(
        "merge",
        ours=lambda: ours().merge(first).merge(second).components_,
        theirs=partial(started.partial_fit, batches[1]),
    )


def _svds(case: Case) -> Iterator[Pair]:
    """Beside scikit-learn's defaults, and `svds` at the loosest `tol` that meets the contract."""
    x = case.x
    k = case.k
    counts = case.counts
    yield _fits("TruncatedSVD.fit, CSR", TruncatedSVD(k), decomposition.TruncatedSVD(k), counts)
    tol = SVDS_TOL[x.dtype.name]
    inputs = {"tall": x, "wide": x.T.copy(), "CSR": counts, "wide CSR": counts.T.tocsr()}
    for name, data in inputs.items():
        theirs = partial(svds, data, k, tol=tol, rng=0)
        yield Pair(f"svd, {name}", ours=partial(svd, data, k), theirs=theirs)


def _stacked_eigh(stack: np.ndarray) -> Any:
    centred = stack - stack.mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred.swapaxes(1, 2) @ centred / (stack.shape[1] - 1))


def _batched(case: Case) -> Iterator[Pair]:
    """Beside NumPy's stacked `eigh`."""
    for (n, d), (few, many) in STACKS.items():
        yield _of_stack((few if case.is_small else many, n, d), case)


def _of_stack(shape: tuple[int, int, int], case: Case) -> Pair:
    count, n, d = shape
    stack = cache(lambda: workloads.dense(count * n, d, case.x.dtype.name).reshape(shape))
    return Pair(
        f"batched_pca, {n:,} x {d}",
        ours=lambda: batched_pca(stack(), min(case.k, d)),
        theirs=lambda: _stacked_eigh(stack()),
        prepare=stack,
    )
