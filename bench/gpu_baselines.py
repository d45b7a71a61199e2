"""What a user would otherwise run on the GPU, each from (x, k) to (variances, axes)."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import cupy
import numpy as np
import torch

from .peers import estimator

OVERSAMPLING = 10  # as scikit-learn's randomized SVD has


def _eigh_method(xp: Any, x: Any, k: int) -> Any:
    """Centre, multiply, and diagonalise in full; on the Gram matrix if the data is wide."""
    z = x - x.mean(0)
    wide = len(x) < x.shape[1]
    values, vectors = xp.linalg.eigh(z @ z.T if wide else z.T @ z)
    values = cupy.asarray(values)[::-1][:k]
    axes = cupy.asarray(vectors).T[::-1][:k]
    if wide:
        axes = axes @ cupy.asarray(z) / cupy.sqrt(values)[:, None]
    return values / (len(x) - 1), axes


def _tensor(x: Any) -> Any:
    return torch.as_tensor(x, device="cuda")


def cupy_eigh(x: Any, k: int) -> Any:
    return _eigh_method(cupy, cupy.asarray(x), k)


def torch_eigh(x: Any, k: int) -> Any:
    return _eigh_method(torch, _tensor(x), k)


def torch_lowrank(x: Any, k: int) -> Any:
    _, singular, axes = torch.pca_lowrank(_tensor(x), q=k + OVERSAMPLING)
    return singular[:k] ** 2 / (len(x) - 1), axes[:, :k].T


def sklearn_on_cupy(x: Any, k: int) -> Any:
    import sklearn

    with sklearn.config_context(array_api_dispatch=True):
        return estimator("sklearn.decomposition", cupy.asarray(x), k)


def svds(x: Any, k: int) -> Any:
    from cupyx.scipy.sparse import linalg

    n, d = x.shape
    xt = x.T
    mean = xt @ cupy.ones(n, x.dtype) / n
    centred = linalg.LinearOperator(
        shape=(n, d),
        matvec=lambda v: x @ v.ravel() - mean @ v.ravel(),
        rmatvec=lambda u: xt @ u.ravel() - mean * u.sum(),
        matmat=lambda v: x @ v - mean @ v,
        rmatmat=lambda u: xt @ u - mean[:, None] * u.sum(axis=0),
        dtype=x.dtype,
    )
    _, singular, axes = linalg.svds(centred, k, tol=0, maxiter=2000)
    order = cupy.argsort(-singular)
    return singular[order] ** 2 / (n - 1), axes[order]


def contenders(x: Any) -> dict[str, Callable[[Any, int], Any]]:
    table: dict[str, Any] = {"fastpca": partial(estimator, "fastpca")}
    if not hasattr(x, "indptr"):
        table["CuPy eigh"] = cupy_eigh
        table["scikit-learn on CuPy"] = sklearn_on_cupy
        table["PyTorch eigh"] = torch_eigh
        table["torch.pca_lowrank"] = torch_lowrank
    if not isinstance(x, np.ndarray):
        table["cupyx svds"] = svds
    if find_spec("cuml"):
        table["cuML"] = partial(estimator, "cuml")
    return table
