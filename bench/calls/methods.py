"""The methods of a fitted estimator, beside scikit-learn's or the usual lines of NumPy."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData
from sklearn.decomposition import PCA as SklearnPCA
from sklearn.decomposition import TruncatedSVD as SklearnSVD
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastpca import PCA, TruncatedSVD

from .pairs import Case, Pair, same_method

FITTED_ROWS = 3_000  # for a model whose fit is not what is timed
GAPPY_ROWS = {True: 300, False: 10_000}  # by whether the case is small


def pairs(case: Case) -> Iterator[Pair]:
    for group in _of_scikit_learn, _transforms, _options, _projections, _edits:
        yield from group(case)


def _of_scikit_learn(case: Case) -> Iterator[Pair]:
    ours = case.pca
    theirs = case.peer
    x = case.x
    for method in "transform", "score", "score_samples":
        yield same_method(method, method, ours, theirs, x)
    yield same_method("inverse_transform", "inverse_transform", ours, theirs, ours.transform(x))
    for method in "get_covariance", "get_precision", "get_feature_names_out", "get_params":
        yield same_method(method, method, ours, theirs)
    yield Pair(
        "denoise",
        ours=partial(ours.denoise, x),
        theirs=lambda: theirs.inverse_transform(theirs.transform(x)),
    )
    yield Pair(
        "map_rows",
        ours=partial(ours.map_rows, lambda rows: abs(rows.scores(ours.model_)), x, case.k),
        theirs=lambda: abs(theirs.transform(x)),
    )


def _transforms(case: Case) -> Iterator[Pair]:
    k = case.k
    yield same_method("transform, one row", "transform", case.pca, case.peer, case.x[:1])
    inputs = {"pandas": case.frame, "CSR": case.counts, "CSC": case.counts.tocsc()}
    for name, data in inputs.items():
        ours = PCA(k).fit(data[:FITTED_ROWS])
        theirs = SklearnPCA(k).fit(data[:FITTED_ROWS])
        yield same_method(f"transform, {name}", "transform", ours, theirs, data)
    ours = TruncatedSVD(k).fit(case.counts[:FITTED_ROWS])
    theirs = SklearnSVD(k).fit(case.counts[:FITTED_ROWS])
    yield same_method("TruncatedSVD.transform, CSR", "transform", ours, theirs, case.counts)
    out = np.empty((len(case.x), k), case.x.dtype)
    yield Pair(
        "transform, out",
        ours=partial(case.pca.transform, case.x, out),
        theirs=lambda: np.copyto(out, case.peer.transform(case.x)),
    )


def _options(case: Case) -> Iterator[Pair]:
    k = case.k
    scaled = make_pipeline(StandardScaler(), SklearnPCA(k, whiten=True))
    framed = [estimator(k).set_output(transform="pandas") for estimator in (PCA, SklearnPCA)]
    imputed = make_pipeline(SimpleImputer(), SklearnPCA(k))
    options = {
        "scale and whiten": (PCA(k, scale=True, whiten=True), scaled, case.x),
        "set_output": (*framed, case.frame),
        "missing='mean'": (PCA(k, missing="mean"), imputed, case.gappy),
    }
    for name, (ours, theirs, data) in options.items():
        ours.fit(data[:FITTED_ROWS])
        theirs.fit(data[:FITTED_ROWS])
        yield same_method(f"transform, {name}", "transform", ours, theirs, data)


def _least_squares(peer: SklearnPCA, rows: np.ndarray) -> np.ndarray:
    """Each row's scores, from the cells that it has."""
    scores = np.empty((len(rows), peer.n_components_))
    for index, row in enumerate(rows - peer.mean_):
        seen = ~np.isnan(row)
        scores[index] = np.linalg.lstsq(peer.components_.T[seen], row[seen], rcond=None)[0]
    return scores


def _projections(case: Case) -> Iterator[Pair]:
    for name, count in ("rows", GAPPY_ROWS[case.is_small]), ("one row", 1):
        rows = case.gappy[:count]
        yield Pair(
            f"project, {name} with gaps",
            ours=partial(case.pca.project, rows),
            theirs=partial(_least_squares, case.peer, rows),
        )
    frame = case.frame
    named = PCA(case.k).fit(frame[:FITTED_ROWS])
    order = np.random.default_rng(0).permutation(frame.shape[1])
    shuffled = frame.iloc[:, order].copy()
    yield Pair(
        "project, shuffled frame",
        ours=partial(named.project, shuffled),
        theirs=lambda: case.peer.transform(shuffled[frame.columns].to_numpy()),
    )
    cells = AnnData(case.counts)
    genes = np.random.default_rng(0).permutation(cells.var_names)[: cells.n_vars * 2 // 3]
    reference = cells[:FITTED_ROWS, genes].copy()
    ours = PCA(case.k).fit(reference)
    theirs = SklearnPCA(case.k).fit(reference.X)
    yield Pair(
        "project, shuffled AnnData",
        ours=partial(ours.project, cells),
        theirs=lambda: theirs.transform(cells[:, genes].X),
    )


def _edits(case: Case) -> Iterator[Pair]:
    peer = case.peer

    def affine() -> tuple[np.ndarray, np.ndarray]:
        matrix = peer.components_.T.astype(np.float64, order="C")
        return matrix, -peer.mean_ @ matrix

    def cut(estimator: Any) -> Any:
        estimator = deepcopy(estimator)
        for name in "components", "explained_variance", "explained_variance_ratio":
            setattr(estimator, f"{name}_", getattr(estimator, f"{name}_")[:2])
        return estimator

    def truncate() -> SklearnPCA:
        estimator = cut(peer)
        estimator.singular_values_ = peer.singular_values_[:2]
        estimator.n_components = estimator.n_components_ = 2
        total = peer.explained_variance_[0] / peer.explained_variance_ratio_[0]
        rest = total - estimator.explained_variance_.sum()
        estimator.noise_variance_ = rest / (min(case.x.shape) - 2)
        return estimator

    yield Pair("affine", ours=case.pca.affine, theirs=affine)
    yield Pair("truncate", ours=partial(case.pca.truncate, 2), theirs=truncate)
    for name, rows in ("transform", case.x), ("transform of one row", case.x[:1]):
        yield same_method(f"{name}, edited", "transform", cut(case.pca), cut(peer), rows)
