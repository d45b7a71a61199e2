"""What a user would otherwise run on the GPU, each from (x, k) to (variances, axes).

A baseline has several settings, cheapest first. Its best is the first that is accurate.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import cupy
import numpy as np

from .gpu_workloads import SLAB_VALUES
from .peers import OVERSAMPLES, estimator

Fit = Callable[[Any, int], tuple[Any, Any]]

POWER_ITERATIONS = (2, 4, 7, 12, 20)
SVDS_TOLS = (1e-2, 1e-3, 1e-4, 1e-5, 0)  # 0 is machine precision
SVDS_STEPS = 2000

torch: Any = import_module("torch") if find_spec("torch") else None
if torch and not torch.cuda.is_available():
    torch = None


def _scatter(xp: Any, z: Any, dtype: Any) -> Any:
    """z.T @ z. A wider dtype is taken a slab at a time, since the whole might not fit."""
    if z.dtype == dtype:
        return z.T @ z
    step = SLAB_VALUES // z.shape[1]
    slabs = (xp.asarray(z[start : start + step], dtype=dtype) for start in range(0, len(z), step))
    return sum(slab.T @ slab for slab in slabs)


def _eigh_method(xp: Any, z: Any, k: int, dtype: Any) -> Any:
    """Multiply centred data, and diagonalise in full; on the Gram matrix if it is wide."""
    wide = len(z) < z.shape[1]
    values, vectors = xp.linalg.eigh(_scatter(xp, z.T if wide else z, dtype))
    values = cupy.asarray(values)[::-1][:k]
    axes = cupy.asarray(vectors).T[::-1][:k]
    if wide:
        z = cupy.asarray(z)
        axes = axes.astype(z.dtype) @ z / cupy.sqrt(values)[:, None]
    return values / (len(z) - 1), axes


def _mean(x: Any) -> Any:
    """As a product, which cuBLAS or cuSPARSE does."""
    return x.T @ cupy.ones(x.shape[0], x.dtype) / x.shape[0]


def _tensor(x: Any) -> Any:
    return torch.as_tensor(x, device="cuda")


def cupy_eigh(x: Any, k: int, products: str) -> Any:
    x = cupy.asarray(x)
    return _eigh_method(cupy, x - _mean(x), k, np.dtype(products))


def torch_eigh(x: Any, k: int, products: str) -> Any:
    x = _tensor(x)
    dtype = torch.float64 if products == "float64" else torch.float32
    torch.backends.cuda.matmul.allow_tf32 = products == "TF32"
    try:
        return _eigh_method(torch, x - x.mean(0), k, dtype)
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False


def torch_lowrank(x: Any, k: int, niter: int) -> Any:
    _, singular, axes = torch.pca_lowrank(_tensor(x), q=k + OVERSAMPLES, niter=niter)
    return singular[:k] ** 2 / (len(x) - 1), axes[:, :k].T


def sklearn_on_cupy(x: Any, k: int, **options: Any) -> Any:
    import sklearn

    with sklearn.config_context(array_api_dispatch=True):
        return estimator("sklearn.decomposition", cupy.asarray(x), k, **options)


def svds(x: Any, k: int, tol: float) -> Any:
    """The operator is scaled to give variances, so that an absolute tol would suit it too."""
    from cupyx.scipy.sparse import linalg

    x = cupy.asarray(x) if isinstance(x, np.ndarray) else x
    xt = x.T
    mean = _mean(x)
    root = (x.shape[0] - 1) ** 0.5
    centred = linalg.LinearOperator(
        shape=x.shape,
        matvec=lambda v: (x @ v.ravel() - mean @ v.ravel()) / root,
        rmatvec=lambda u: (xt @ u.ravel() - mean * u.sum()) / root,
        matmat=lambda v: (x @ v - mean @ v) / root,
        rmatmat=lambda u: (xt @ u - mean[:, None] * u.sum(axis=0)) / root,
        dtype=x.dtype,
    )
    _, singular, axes = linalg.svds(centred, k, tol=tol, maxiter=SVDS_STEPS)
    order = cupy.argsort(-singular)
    return singular[order] ** 2, axes[order]


def _settings(fit: Callable[..., Any], option: str, *values: Any) -> dict[str, Fit]:
    return {f"{option}={value}": partial(fit, **{option: value}) for value in values}


def baselines(x: Any) -> dict[str, dict[str, Fit]]:
    """Those that can take x, the likeliest winners first, and the settings of each."""
    is_dense = not hasattr(x, "indptr")
    table = {}
    if find_spec("cuml"):
        table["cuML"] = {"default": partial(estimator, "cuml")}
    if is_dense and torch:
        table["PyTorch eigh"] = _settings(torch_eigh, "products", "TF32", "float32", "float64")
    if is_dense:
        table["CuPy eigh"] = _settings(cupy_eigh, "products", "float32", "float64")
    table["cupyx svds"] = _settings(svds, "tol", *SVDS_TOLS)
    if is_dense and torch:
        table["torch.pca_lowrank"] = _settings(torch_lowrank, "niter", *POWER_ITERATIONS)
    if is_dense:
        randomized = partial(
            sklearn_on_cupy,
            svd_solver="randomized",
            power_iteration_normalizer="QR",
            random_state=0,
        )
        table["scikit-learn eigh"] = _settings(sklearn_on_cupy, "svd_solver", "covariance_eigh")
        table["scikit-learn random"] = _settings(randomized, "iterated_power", *POWER_ITERATIONS)
    return table
