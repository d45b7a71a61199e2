"""A model read as probabilistic PCA (Tipping and Bishop, 1999), in the data's own units."""

import numpy as np

from ..backends import Backend
from ..blocks import Array, Block, result_dtype, stack
from ..planning.mapping import require_room_for
from .distances import scores_and_errors
from .factors import Factors
from .model import Model
from .posterior import Posterior, slabs


def covariance(model: Model) -> np.ndarray:
    unit = model.squarable_unit
    variances, noise = _variances(model, unit)
    return _matrix(model, variances, noise, unit / model.multiplier)


def precision(model: Model) -> np.ndarray:
    """The inverse of the covariance, which is the pseudo-inverse where there is no noise."""
    unit = model.squarable_unit
    variances, noise = _variances(model, unit)
    inverses = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 0)
    return _matrix(model, inverses, 1 / noise if noise else 0.0, model.multiplier / unit)


def log_likelihood(model: Model, block: Block, backend: Backend) -> Array:
    """Of each row, as a column. A model with a direction of no variance has no density: -inf."""
    xp = backend.xp
    k, d = model.components.shape
    dtype = result_dtype(block.dtype)
    model = model.in_units(model.squarable_unit)
    variances, noise = _variances(model, unit=1)
    scores, errors = scores_and_errors(model, block, backend)
    if _is_singular(model):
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


def marginal_log_likelihood(model: Model, block: Block, backend: Backend) -> Array:
    """Of the cells that each row has, as a column."""
    xp = backend.xp
    k, d = model.components.shape
    dtype = result_dtype(block.dtype)
    if _is_singular(model):
        return xp.full((len(block), 1), -np.inf, dtype)
    variances, noise = _variances(model, unit=model.total_deviation)
    factors = Factors.of(model, k, noise if k < d else variances.min())
    parts = (Posterior(factors, slab, xp).log_likelihoods() for slab in slabs(block, k, backend))
    return stack(parts).astype(dtype)[:, None]


def _variances(model: Model, unit: float) -> tuple[np.ndarray, float]:
    """The variance along each axis, and that in every other direction, over unit ** 2."""
    noise = (model.noise_deviation / unit) ** 2
    return np.maximum(np.where(model.null, 0, (model.deviations / unit) ** 2), noise), noise


def _is_singular(model: Model) -> bool:
    k, d = model.components.shape
    variances, noise = _variances(model, model.squarable_unit)
    return not variances.all() or (k < d and not noise)


def _matrix(
    model: Model, along_axes: np.ndarray, elsewhere: float, scale: np.ndarray
) -> np.ndarray:
    """The symmetric matrix with these eigenvalues, with its rows and columns scaled."""
    dtype = model.components.dtype
    require_room_for((len(scale), len(scale)), dtype, "work with components_, which it is made of")
    excess = (along_axes - elsewhere)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        factor = (model.components * np.sqrt(abs(excess)) * scale).astype(dtype, copy=False)
        matrix = factor.T @ (factor * np.sign(excess).astype(dtype))
        matrix.ravel()[:: len(matrix) + 1] += elsewhere * scale * scale
    return matrix
