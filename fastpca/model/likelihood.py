"""A model read as probabilistic PCA (Tipping and Bishop, 1999), in the data's own units."""

import numpy as np

from ..backends import Backend
from ..blocks import Array, Block, result_dtype
from .distances import scores_and_errors
from .model import Model


def covariance(model: Model) -> np.ndarray:
    variances, noise = _variances(model)
    return _matrix(model, variances, noise, model.scale)


def precision(model: Model) -> np.ndarray:
    """The inverse of the covariance, which is the pseudo-inverse where there is no noise."""
    variances, noise = _variances(model)
    inverses = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0)
    scale = None if model.scale is None else model.multiplier
    return _matrix(model, inverses, 1 / noise if noise else 0.0, scale)


def log_likelihood(model: Model, block: Block, backend: Backend) -> Array:
    """Of each row, as a column. A model with a direction of no variance has no density: -inf."""
    xp = backend.xp
    k, d = model.components.shape
    dtype = result_dtype(block.dtype)
    variances, noise = _variances(model)
    scores, errors = scores_and_errors(model, block, backend)
    if not variances.all() or (k < d and not noise):
        return xp.full((len(block), 1), -np.inf, dtype)
    scores *= scores
    distances = scores @ xp.asarray(1 / variances)
    log_volume = d * np.log(2 * np.pi) + np.log(variances).sum()
    if k < d:
        distances += errors / noise
        log_volume += (d - k) * np.log(noise)
    if model.scale is not None:
        log_volume += 2 * np.log(model.scale).sum()
    return (-(distances + log_volume) / 2).astype(dtype)[:, None]


def _variances(model: Model) -> tuple[np.ndarray, float]:
    """The variance along each axis, and that in every other direction."""
    noise = model.noise_deviation**2
    return np.maximum(np.where(model.null, 0, model.deviations**2), noise), noise


def _matrix(
    model: Model, along_axes: np.ndarray, elsewhere: float, scale: np.ndarray | None
) -> np.ndarray:
    """The symmetric matrix with these eigenvalues, with its rows and columns scaled."""
    axes = model.components.astype(np.float64)
    matrix = (axes.T * (along_axes - elsewhere)) @ axes
    matrix.flat[:: len(matrix) + 1] += elsewhere
    if scale is not None:
        matrix *= scale * scale[:, None]
    return matrix.astype(model.components.dtype, copy=False)
