"""fastpca and its CPU peers, each as a function from (x, k) to (variances, axes)."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp

LARGEST_COVARIANCE = 12_000  # columns; past that, a d x d method takes many minutes


def estimator(module: str, x: Any, k: Any, cast: bool = False, **options: Any) -> Any:
    pca = import_module(module).PCA(k, **options).fit(x.astype("f4") if cast else x)
    return pca.explained_variance_, pca.components_


def _floating(x: Any) -> Any:
    return x if x.dtype.kind == "f" else x.astype("f4")


def torch_lowrank(x: np.ndarray, k: int) -> Any:
    import torch

    _, singular, axes = torch.pca_lowrank(torch.from_numpy(_floating(x)), min(k + 10, *x.shape))
    return singular[:k].numpy() ** 2 / (len(x) - 1), axes[:, :k].numpy().T


def faiss_pca(x: np.ndarray, k: int) -> Any:
    import faiss

    pca = faiss.PCAMatrix(x.shape[1], k)
    pca.max_points_per_d = len(x)  # or it subsamples
    pca.train(np.ascontiguousarray(x, "f4"))
    values = faiss.vector_to_array(pca.eigenvalues)[:k] / (len(x) - 1)
    return values, faiss.vector_to_array(pca.A).reshape(k, -1)


def propack(x: Any, k: int) -> Any:
    from scipy.sparse.linalg import LinearOperator, svds

    x = _floating(x)
    mean = np.asarray(x.mean(axis=0), x.dtype).ravel()
    centred = LinearOperator(
        x.shape,
        lambda v: x @ v - mean @ v,
        lambda u: x.T @ u.ravel() - mean * u.sum(),
        dtype=x.dtype,
    )
    _, singular, axes = svds(centred, k, solver="propack", maxiter=40 * k, random_state=0)
    return singular[::-1] ** 2 / (x.shape[0] - 1), axes[::-1]


def scranpy_pca(x: Any, k: int) -> Any:
    import joblib
    import scranpy

    # scranpy knows a dtype by identity, which pickling loses.
    if sp.issparse(x):
        x = sp.csr_matrix(
            tuple(a.view(a.dtype.name) for a in (x.data, x.indices, x.indptr)), x.shape
        )
    else:
        x = x.view(x.dtype.name)
    result = scranpy.run_pca(x.T, number=k, num_threads=joblib.cpu_count())
    return np.asarray(result["variance_explained"]), np.asarray(result["rotation"]).T


def contenders(x: Any, k: Any) -> dict[str, Callable[[Any, Any], Any]]:
    """Those that can take this job."""
    sklearn = partial(estimator, "sklearn.decomposition")
    narrow, dense = x.shape[1] <= LARGEST_COVARIANCE, not sp.issparse(x)
    few = isinstance(k, int) and k < min(x.shape)
    table = {
        "scikit-learn": (sklearn, dense or few),
        "scikit-learn covariance_eigh": (partial(sklearn, svd_solver="covariance_eigh"), narrow),
        "scikit-learn arpack": (partial(sklearn, svd_solver="arpack"), few and dense),
        "intelex": (partial(estimator, "sklearnex.decomposition"), dense and narrow),
    }
    if x.dtype.kind != "f":
        table |= {
            f"{name}, float32": (partial(fit, cast=True), can) for name, (fit, can) in table.items()
        }
    table |= {
        "torch.pca_lowrank": (torch_lowrank, few and dense),
        "faiss": (faiss_pca, few and dense and min(x.shape) < LARGEST_COVARIANCE / 2),
        "PROPACK": (propack, few),
        "scranpy": (scranpy_pca, few),
    }
    return {"fastpca": partial(estimator, "fastpca")} | {
        name: fit for name, (fit, can) in table.items() if can
    }
