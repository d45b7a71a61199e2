"""fastpca and its CPU peers at their best, each as a function of (x, k)."""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import joblib
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, svds
from threadpoolctl import threadpool_info

from . import by_hand
from .by_hand import Fitted, blas_dtype
from .workloads import Components, Matrix

Fit = Callable[[Matrix, Components], Any]  # gives a `Fitted`, or an estimator with its attributes

LARGEST_COVARIANCE = 12_000  # columns; past that, a d x d method takes many minutes
KRYLOV_SIDE = 4_000  # past this, Krylov methods are the likelier winners
FAISS_COLUMNS = 128  # it wins only on narrower data
ARPACK_TOL = 1e-2  # `svds` squares it
PROPACK_TOL = 1e-4
# PROPACK does not restart, and fails when it runs out of steps.
PROPACK_STEPS = 400
PROPACK_STEPS_PER_COMPONENT = 40
OVERSAMPLES = 10  # scikit-learn's default


def fitted(module: str, x: Matrix, k: Components, **options: Any) -> Any:
    """That module's `PCA`, fitted."""
    return import_module(module).PCA(k, **options).fit(x)


def estimator(module: str, x: Any, k: Components, **options: Any) -> tuple[Any, Any]:
    """The variances and axes from that module's `PCA`."""
    pca = fitted(module, x, k, **options)
    return pca.explained_variance_, pca.components_


fastpca = partial(fitted, "fastpca")
sklearn = partial(fitted, "sklearn.decomposition")
arpack = partial(sklearn, svd_solver="arpack", tol=ARPACK_TOL, random_state=0)
# Its own choice of solver can be scikit-learn's randomized one, which it does not speed up.
intelex = partial(fitted, "sklearnex.decomposition", svd_solver="covariance_eigh")


def _floating(x: Matrix) -> Matrix:
    return x.astype(blas_dtype(x), copy=False)


def _in_float32(fit: Callable[..., Any], x: np.ndarray, k: Components) -> Any:
    return fit(x.astype("f4"), k, copy=False)


def torch_lowrank(x: np.ndarray, k: int) -> Fitted:
    import torch

    width = min(k + OVERSAMPLES, *x.shape)
    _, singular, axes = torch.pca_lowrank(torch.from_numpy(_floating(x)), width)
    return Fitted(
        explained_variance_=singular[:k].numpy() ** 2 / (len(x) - 1),
        components_=axes[:, :k].numpy().T,
    )


@cache
def _faiss() -> ModuleType:
    """faiss, on the kernels that NumPy's OpenBLAS chose: its own is too old to know new CPUs."""
    for library in threadpool_info():
        if library["internal_api"] == "openblas":
            os.environ.setdefault("OPENBLAS_CORETYPE", library["architecture"])
    return import_module("faiss")


def faiss_pca(x: np.ndarray, k: int) -> Fitted:
    faiss = _faiss()
    pca = faiss.PCAMatrix(x.shape[1], k)
    pca.max_points_per_d = len(x)  # or it subsamples
    pca.train(np.ascontiguousarray(x, "f4"))
    return Fitted(
        explained_variance_=faiss.vector_to_array(pca.eigenvalues)[:k] / (len(x) - 1),
        components_=faiss.vector_to_array(pca.A).reshape(k, -1),
    )


def propack(x: Matrix, k: int) -> Fitted:
    x = _floating(x)
    transposed = x.T
    times = (lambda a, b: a @ b) if sp.issparse(x) else by_hand.times
    rows = x.shape[0]
    mean = times(transposed, np.ones(rows, x.dtype)) / rows
    centred = LinearOperator(
        x.shape,
        matvec=lambda v: times(x, v.ravel()) - (mean * v.ravel()).sum(),
        rmatvec=lambda u: times(transposed, u.ravel()) - mean * u.sum(),
        dtype=x.dtype,
    )
    _, singular, axes = svds(
        centred,
        k,
        solver="propack",
        tol=PROPACK_TOL,
        maxiter=max(PROPACK_STEPS, PROPACK_STEPS_PER_COMPONENT * k),
        return_singular_vectors="vh",
        random_state=0,
    )
    return Fitted(explained_variance_=singular[::-1] ** 2 / (rows - 1), components_=axes[::-1])


def scranpy_pca(x: Matrix, k: int) -> Fitted:
    import scranpy

    if x.dtype == np.float16:  # which it cannot read
        x = _floating(x)
    result = scranpy.run_pca(x.T, number=k, num_threads=joblib.cpu_count())
    return Fitted(
        explained_variance_=np.asarray(result["variance_explained"]),
        components_=np.asarray(result["rotation"]).T,
    )


def _with_casts(x: Matrix, estimators: dict[str, Fit]) -> dict[str, Fit]:
    """The estimators, and before them the same on a float32 cast if they would cast to float64."""
    if x.dtype == blas_dtype(x):
        return estimators
    casts = {f"{name}, float32": partial(_in_float32, fit) for name, fit in estimators.items()}
    return casts | estimators


def _direct_peers(x: Matrix) -> dict[str, Fit]:
    dense = not sp.issparse(x)
    table: dict[str, Fit] = {}
    if dense and min(x.shape) <= LARGEST_COVARIANCE:
        table["by hand"] = by_hand.centred_late
        table["by hand, centred first"] = by_hand.centred_first
    if x.shape[1] <= LARGEST_COVARIANCE:
        covariance_eigh = partial(sklearn, svd_solver="covariance_eigh")
        table |= _with_casts(x, {"scikit-learn covariance_eigh": covariance_eigh})
        if dense:
            table |= _with_casts(x, {"intelex": intelex})
    return table


def peers(x: Matrix, k: Components) -> dict[str, Fit]:
    """Those that can take this job. Likely winners are first, so that the rest stop early."""
    dense = not sp.issparse(x)
    direct = _direct_peers(x)
    default = _with_casts(x, {"scikit-learn": sklearn})
    if not isinstance(k, int) or k == min(x.shape):
        return direct | default
    krylov = {"PROPACK": propack} | _with_casts(x, {"scikit-learn arpack": arpack})
    others = default | {"scranpy": scranpy_pca}
    if dense:
        others["torch.pca_lowrank"] = torch_lowrank
    if dense and min(x.shape) <= LARGEST_COVARIANCE:
        others["faiss"] = faiss_pca
    if dense and min(x.shape) <= KRYLOV_SIDE:
        return direct | krylov | others
    return krylov | direct | others


def likeliest(x: Matrix, k: Components) -> dict[str, Fit]:
    """Only the peers that have been the fastest on a job of this kind."""
    names = {"by hand", "by hand, centred first", "PROPACK"}
    if sp.issparse(x):
        names |= {"scikit-learn arpack", "scikit-learn covariance_eigh"}
    elif x.shape[1] <= FAISS_COLUMNS:
        names.add("faiss")
    return {name: fit for name, fit in peers(x, k).items() if name in names}
